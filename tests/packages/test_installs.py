"""Each package, installed as a user would outside the checkout, checks and runs a model."""

import json
import re
import shutil
import sys
import tomllib
import venv

import pytest

from support.cli import BINARY, ROOT
from support.packages import EXAMPLES, built, run

MODEL, IMAGE = EXAMPLES / "shapes.keras", EXAMPLES / "triangle.png"
TRIANGLE = "class 2\n"
RUNTIMES = re.compile(r"(linux-vdso|.*ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", "--no-compile", built("*.whl"))
    return folder


def assert_is_the_command(command, folder):
    for words in (["--version"], ["check", MODEL], ["run", MODEL, "--input", IMAGE, "--json"]):
        assert run(command, *words, cwd=folder) == run(BINARY, *words)
    missing = json.loads(run(command, "check", "nothing.h5", "--json", cwd=folder, status=1))
    assert missing["findings"][0]["code"] == "bad-file"


def assert_needs_only_the_runtimes(binding):
    needed = [line.split() for line in run("ldd", binding).splitlines()]
    others = [words[2] for words in needed if not RUNTIMES.match(words[0])]
    assert others
    assert [path for path in others if not path.startswith(f"{binding.parent}/libs/")] == []


def test_the_wheel(environment):
    assert built("*.whl").stat().st_size < 10_000_000
    [binding] = environment.rglob("trueshape/_native*.so")
    assert_needs_only_the_runtimes(binding)
    installed = {path.name.split("-")[0] for path in environment.rglob("*.dist-info")}
    assert installed == {"numpy", "trueshape"}
    assert (binding.parent / "py.typed").exists()
    assert_is_the_command(environment / "bin" / "trueshape", environment)

    example = EXAMPLES / "python" / "fine_tune.py"
    printed = run(environment / "bin" / "python", example, cwd=environment)
    assert printed.startswith("error[label-shape]") and printed.endswith(TRIANGLE)


def test_the_tarball(node_project):
    package = node_project / "node_modules" / "trueshape"
    assert_needs_only_the_runtimes(package / "js" / "native" / "trueshape.node")
    assert_is_the_command(node_project / "node_modules" / ".bin" / "trueshape", node_project)

    shutil.copy(EXAMPLES / "node" / "classify.mjs", node_project)
    printed = run("node", "classify.mjs", MODEL, IMAGE, cwd=node_project)
    assert re.search(r"verdict ok\nclass \d\n$", printed)


def test_the_tarball_falls_back_on_webassembly(node_project, tmp_path):
    package = tmp_path / "trueshape"
    shutil.copytree(node_project / "node_modules" / "trueshape", package)
    (package / "js" / "native" / "trueshape.node").write_text("for another processor")
    command = ["node", package / "js" / "dist" / "node" / "command.js"]
    assert run(*command, "check", MODEL) == run(BINARY, "check", MODEL)
    run(*command, "convert", MODEL, "--to", "saved_model", "-o", "saved", cwd=tmp_path)
    assert "top:  2 " in run(*command, "run", "saved", "--input", IMAGE, cwd=tmp_path)
    assert "bad-file" in run(*command, "check", "nothing.h5", "--json", status=1)
    assert run("node", "-p", "require('./trueshape').getBackend()", cwd=tmp_path) == "wasm\n"


def test_the_tarball_has_types_for_both_kinds_of_module(node_project):
    source = """import * as tf from "trueshape";
    export async function scores(): Promise<tf.Tensor> {
      const model: tf.LayersModel = await tf.loadLayersModel("model.json");
      // @ts-expect-error: a number is not a tensor
      model.predict(1);
      return model.predict(tf.zeros([1, 2])) as tf.Tensor;
    }"""
    names = ["typed.mts", "typed.cts"]
    for name in names:
        (node_project / name).write_text(source)
    tsc = ROOT / "node_modules" / ".bin" / "tsc"
    run(
        tsc,
        "--noEmit",
        "--strict",
        "--module",
        "node16",
        "--skipDefaultLibCheck",
        *names,
        cwd=node_project,
    )


def test_find_package(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    run("cmake", "--install", ROOT / "build", "--prefix", prefix)
    run("cmake", "-S", EXAMPLES / "cpp", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    assert run(build / "classify", MODEL, IMAGE) == TRIANGLE
    assert_is_the_command(prefix / "bin" / "trueshape", tmp_path)


def test_all_have_one_version():
    version = run(BINARY, "--version").split()[1]
    assert json.loads((ROOT / "package.json").read_text())["version"] == version
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == version
