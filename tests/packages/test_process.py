"""What a process may do around a loaded model: change its files, fork, and exit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trueshape
from numpy.testing import assert_allclose

from support.cli import FORMATS
from support.models import Layers, compiled

WIDTH = 200
X = np.random.default_rng(0).random((3, WIDTH), "float32")
VOCABULARY_GRAPH = """meta_graphs {
  meta_info_def { tags: "serve" }
  graph_def {
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
    node { name: "table" op: "HashTableV2"
           attr { key: "key_dtype" value { type: DT_STRING } }
           attr { key: "value_dtype" value { type: DT_INT64 } } }
    node { name: "file" op: "Const" attr { key: "value" value { tensor {
           dtype: DT_STRING string_val: "words.txt" } } } }
    node { name: "fill" op: "InitializeTableFromTextFileV2" input: "table" input: "file"
           attr { key: "key_index" value { i: -2 } } attr { key: "value_index" value { i: -1 } } }
    node { name: "unknown" op: "Const" attr { key: "value" value { tensor {
           dtype: DT_INT64 int64_val: -1 } } } }
    node { name: "y" op: "LookupTableFindV2" input: "table" input: "x" input: "unknown" }
  }
}"""


@pytest.fixture
def web(tmp_path):
    layers = Layers([WIDTH]).dense("inner", WIDTH, WIDTH, "tanh").dense("y", WIDTH, WIDTH)
    return layers.save(tmp_path / "web", training=compiled("mse"))


def spoil(folder, how):
    for file in filter(Path.is_file, list(folder.rglob("*"))):
        if how == "overwrite":
            with open(file, "r+b") as opened:
                opened.write(bytes(file.stat().st_size))
        elif how == "truncate":
            os.truncate(file, 0)
        else:
            file.unlink()


@pytest.mark.parametrize("how", ["overwrite", "truncate", "delete"])
@pytest.mark.parametrize("to", FORMATS)
def test_a_model_is_independent_of_its_files(web, tmp_path, to, how):
    served = tmp_path / "served"
    served.mkdir()
    trueshape.convert(web, served / FORMATS[to], to)
    model = trueshape.load(served / FORMATS[to])
    spoil(served, how)
    model.save(tmp_path / FORMATS[to])
    expected = trueshape.load(web).predict(X)
    for each in (model, trueshape.load(tmp_path / FORMATS[to])):
        assert_allclose(each.predict(X), expected, atol=1e-5)


@pytest.mark.parametrize("how", ["overwrite", "truncate", "delete"])
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_model_keeps_its_vocabulary(tmp_path, is_packed, how):
    path = tmp_path / "served" / "model"
    (path / "assets").mkdir(parents=True)
    (path / "saved_model.pbtxt").write_text(VOCABULARY_GRAPH)
    (path / "assets" / "words.txt").write_text("zero\none\n")
    model = trueshape.load(
        shutil.make_archive(path, "tar", path) if is_packed else path, outputs="y"
    )
    spoil(path.parent, how)
    assert model.predict(np.array(["one", "two"])).tolist() == [1, -1]
    model.save(tmp_path / "out")
    assert (tmp_path / "out" / "assets" / "words.txt").read_text() == "zero\none\n"


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="it needs Linux")
def test_checking_a_path_leaves_the_weights_in_their_file(web):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    trueshape.check(web)
    before = bytes_read()
    report = trueshape.check(web)
    assert bytes_read() - before < (web / "weights.bin").stat().st_size / 2
    assert report.verdict == "ok"


def test_a_report_outlives_the_file_that_was_checked(web):
    report = trueshape.check(web)
    spoil(web, "truncate")
    assert "verdict ok" in report.html()
    assert "weights.bin was changed" in report.html()


def run_script(script, model):
    start = f"""
import multiprocessing, os, signal, sys, threading, numpy as np, trueshape
model, x = trueshape.load(sys.argv[1], threads=2), np.ones((256, {WIDTH}), "float32")

def keep_doing(work):
    '''Returns once a daemon thread has done it once, and is at it again.'''
    began = threading.Event()
    def repeat():
        while True:
            work()
            began.set()
    threading.Thread(target=repeat, daemon=True).start()
    began.wait()

sizes = iter(range(10**9))
def predict(): model.predict(x, 256)
def compile_plans(): model.predict(x[: 1 + next(sizes) % 256], 256)
def load(): trueshape.load(sys.argv[1]).check()
def fit(): model.fit(x, x, verbose=0)
"""
    site = {"PYTHONPATH": str(Path(trueshape.__file__).parents[1])}
    words = [sys.executable, "-W", "ignore", "-c", start + script, model]
    done = subprocess.run(words, env=os.environ | site, capture_output=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, b"")


WORK = ["predict", "compile_plans", "load", "fit"]


@pytest.mark.parametrize("work", WORK)
def test_exiting_while_threads_are_at_work(web, work):
    for _ in range(3):
        run_script(f"keep_doing({work}); keep_doing(predict)", web)


def test_exiting_in_the_middle_of_a_long_prediction(web):
    script = "keep_doing(lambda: model.predict(np.tile(x, (next(sizes) * 200 + 1, 1)), 1))"
    run_script(script + "; import time; time.sleep(0.1)", web)


@pytest.mark.parametrize("work", [None, *WORK])
def test_a_forked_child_predicts_trains_and_exits(web, work):
    script = f"""
predict()
if {work}: keep_doing({work})
for turn in range(8):
    if (child := os.fork()) == 0:
        signal.alarm(100)
        before = model.predict(x, 256)
        fit()
        assert (model.predict(x[:7]) != before[:7]).any()
        if turn % 2: del model
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
"""
    run_script(script, web)


def test_a_pool_of_forked_processes(web):
    script = """
expected = model.predict(x, 256)
def answer(_): return model.predict(x, 256)
keep_doing(compile_plans)
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    assert all((y == expected).all() for y in pool.map(answer, range(6)))
"""
    run_script(script, web)
