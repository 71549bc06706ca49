"""The order of folders that docs/architecture.md promises."""

import re

from support.cli import ROOT

TABLE = (ROOT / "docs" / "architecture.md").read_text().split("## Layout")[1].split("\n## ")[0]
ORDER = re.findall(r"^\| `(\w+)` \|", TABLE, re.MULTILINE)


def includes():
    for path in (ROOT / "src").rglob("*"):
        if path.suffix in (".h", ".cpp"):
            name = path.relative_to(ROOT / "src")
            for header in re.findall(r'^#include ["<](.+)[">]', path.read_text(), re.MULTILINE):
                yield name, header


def test_the_table_lists_every_folder():
    assert sorted(ORDER) == sorted(path.name for path in (ROOT / "src").iterdir())


def test_each_folder_includes_only_those_above_it():
    upward = [
        f"{name} includes {header}"
        for name, header in includes()
        if header.split("/")[0] in ORDER[ORDER.index(name.parts[0]) + 1 :]
    ]
    assert upward == []


def test_the_front_ends_reach_models_only_through_the_public_interface():
    front_ends = {"cli", "bridge"}
    hidden = set(ORDER) - {"base", "containers"} - front_ends
    # These would be public if anything but the packages had a use for them.
    unpublished = {"api/gpu_predictor.h", "api/for_packages.h"}
    reaching = [
        f"{name} includes {header}"
        for name, header in includes()
        if name.parts[0] in front_ends
        and header.split("/")[0] in hidden
        and header not in unpublished
    ]
    assert reaching == []


def test_calls_to_the_operating_system_stay_behind_one_header():
    system = re.compile(r"sys/|unistd\.h|fcntl\.h|sched\.h|pthread\.h|dlfcn\.h|windows\.h")
    assert {str(name) for name, header in includes() if system.match(header)} == {
        "base/os_posix.cpp",
        "base/os_process.cpp",
        "base/os_reading.cpp",
    }


def test_simd_stays_in_the_kernels():
    folders = {name.parts[0] for name, header in includes() if header == "hwy/highway.h"}
    assert folders == {"kernels"}
