"""A damaged model gives a result or a clear error. TRUESHAPE_CORRUPTIONS sets how many are tried.

A model that fails is kept in the test's folder, under its seed.
"""

import json
import os
import random
import shutil
import subprocess

import pytest

from support.cli import BINARY, FORMATS, ROOT, data_arguments, trueshape
from support.corruption import damaged
from support.faulty import node, placeholder, write_graph
from support.models import pictures, words

CORRUPTIONS = int(os.environ.get("TRUESHAPE_CORRUPTIONS", "700"))
# Far above what these models need, so that only a hang or a runaway meets them.
LIMITS = ["--max-memory", "1G", "--timeout", "60"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Each model with the flags for its data."""
    examples = ROOT / "examples"
    found = [(examples / "shapes.keras", ["--input", examples / "triangle.png"])]
    for model, data in (pictures(), words()):
        folder = tmp_path_factory.mktemp("source")
        found.append((model.save(folder), data_arguments(folder, [data])))
    return found


def outcome(*arguments):
    """The verdict of a command that ends as it should."""
    done = subprocess.run([BINARY, *arguments, *LIMITS, "--json"], capture_output=True, timeout=600)
    assert done.returncode in (0, 1, 3), f"exit {done.returncode}: {done.stderr}"
    result = json.loads(done.stdout)
    assert (done.returncode == 0) == (result["verdict"] == "ok")
    for finding in result["findings"]:
        assert finding["code"] != "internal-error", finding
        assert finding["cause"] not in LIMITS, finding
        assert finding["message"] and finding["cause"], finding
    return result["verdict"]


@pytest.mark.parametrize("to", FORMATS)
def test_a_damaged_model_gives_a_result_or_a_clear_error(sources, tmp_path, to):
    models = []
    for number, (source, data) in enumerate(sources):
        folder = tmp_path / f"model{number}"
        folder.mkdir()
        trueshape("convert", source, "--to", to, "-o", folder / FORMATS[to])
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        models.append((folder, files, data))

    verdicts, failures = set(), []
    for seed in range(-(-CORRUPTIONS // len(FORMATS))):
        folder, files, data = models[seed % len(models)]
        with damaged(files, random.Random(f"{to} {seed}")):
            try:
                verdicts.add(outcome("check", folder / FORMATS[to]))
                verdicts.add(outcome("run", folder / FORMATS[to], *data, "--threads", "1"))
            except AssertionError as failure:
                failures.append(f"{shutil.copytree(folder, tmp_path / str(seed))}: {failure}")
    assert not failures, "\n".join(failures)
    assert verdicts >= {"ok", "error"}, "some damage should get past the readers, and some not"


def test_a_fault_that_has_no_name_is_blamed_on_the_file(tmp_path):
    graph = write_graph(tmp_path / "nameless.pbtxt", [placeholder(), node("y", "AddV2", "x", "")])
    assert outcome("check", graph) == outcome("run", graph) == "error"


def test_an_embedding_that_is_called_on_a_constant(tmp_path):
    model, _ = words()
    model.layers[1]["inbound_nodes"] = [""]
    assert outcome("check", model.save(tmp_path)) != "ok"
