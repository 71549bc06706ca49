"""Holds each folder of src/ to the dependencies that its README.md declares.

A folder with a README.md is a module, and its subfolders belong to it unless they have their own.
The README names what the module may include: modules, groups of them such as `core`, or headers.
"""

import graphlib
import re
from collections import Counter
from pathlib import PurePosixPath

from support.cli import ROOT

SRC = ROOT / "src"
MOST_FILES_IN_A_FOLDER = 64


def name_of(path):
    return PurePosixPath(path.relative_to(SRC).as_posix())


def declared_in(readme):
    sentence = readme.read_text().partition("It may include")[2]
    return [PurePosixPath(name) for name in re.findall(r"`([^`]+)`", sentence)]


DECLARED = {name_of(readme.parent): declared_in(readme) for readme in SRC.rglob("README.md")}
FILES = {name_of(path) for path in SRC.rglob("*") if path.suffix in (".h", ".cpp", ".inc")}
INCLUDES = [
    (file, PurePosixPath(header))
    for file in sorted(FILES)
    for header in re.findall(r'^#include ["<](.+)[">]', (SRC / file).read_text(), re.MULTILINE)
]


def module_of(file):
    return next((folder for folder in file.parents if folder in DECLARED), None)


CROSSINGS = [
    (file, header)
    for file, header in INCLUDES
    if header in FILES and module_of(header) != module_of(file)
]


def covers(name, header):
    if name in DECLARED:
        return name == module_of(header)
    return header.is_relative_to(name)


def headers_used_by(top_folder):
    return {
        header
        for file, header in CROSSINGS
        if file.parts[0] == top_folder and header.parts[0] != top_folder
    }


def test_every_file_belongs_to_a_module():
    assert [str(file) for file in FILES if module_of(file) is None] == []


def test_each_module_includes_only_what_it_declares():
    undeclared = [
        f"{file} includes {header}"
        for file, header in CROSSINGS
        if not any(covers(name, header) for name in DECLARED[module_of(file)])
    ]
    assert undeclared == []


def test_each_module_uses_all_that_it_declares():
    unused = [
        f"{module} declares {name}"
        for module, names in DECLARED.items()
        for name in names
        if not any(module_of(file) == module and covers(name, header) for file, header in CROSSINGS)
    ]
    assert unused == []


def test_modules_form_no_cycle():
    order = graphlib.TopologicalSorter()
    for file, header in CROSSINGS:
        order.add(module_of(file), module_of(header))
    assert set(order.static_order()) == set(DECLARED)


def test_the_engine_knows_only_the_core():
    assert {header.parts[0] for header in headers_used_by("engine")} == {"core"}


def test_the_command_and_the_bindings_reach_models_only_through_the_api():
    allowed = {"api", "report", "core/base", "io/containers"}
    headers = headers_used_by("cli") | headers_used_by("bindings")
    others = {str(header) for header in headers if str(module_of(header)) not in allowed}
    assert others == {"train/phase.h", "train/ranks/ranks.h"}


def test_the_architecture_page_lists_every_top_folder():
    page = (ROOT / "docs" / "architecture.md").read_text()
    table = page.partition("## Layout")[2].partition("\n## ")[0]
    listed = re.findall(r"^\| `(\w+)/` \|", table, re.MULTILINE)
    assert sorted(listed) == sorted(path.name for path in SRC.iterdir())


def test_no_folder_is_too_long_to_take_in():
    counts = Counter(str(file.parent) for file in FILES)
    assert [folder for folder, count in counts.items() if count > MOST_FILES_IN_A_FOLDER] == []


def test_calls_to_the_operating_system_stay_behind_one_header():
    system = re.compile(r"sys/|unistd\.h|fcntl\.h|sched\.h|pthread\.h|dlfcn\.h|windows\.h")
    assert {str(file) for file, header in INCLUDES if system.match(str(header))} == {
        "core/base/os_posix.cpp",
        "core/base/os_process.cpp",
        "core/base/os_reading.cpp",
    }


def test_simd_stays_in_the_kernels():
    modules = {module_of(file) for file, header in INCLUDES if str(header) == "hwy/highway.h"}
    assert modules == {PurePosixPath("engine/cpu")}
