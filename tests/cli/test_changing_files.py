"""Files that are overwritten or cut short while a command is at work on them."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.cli import BINARY, data_arguments, report
from support.models import Layers, compiled, read_weights

WIDTH = 200


def overwrite(path):
    with open(path, "r+b") as file:
        file.seek(200)
        file.write(bytes(path.stat().st_size - 200))


def truncate(path):
    os.truncate(path, 0)


def model_and_data(folder, rows):
    layers = Layers([WIDTH]).dense("frozen", WIDTH, WIDTH, "tanh").dense("y", WIDTH, WIDTH)
    x = np.random.default_rng(0).random((rows, WIDTH), "float32")
    return layers.save(folder / "model", training=compiled("mse")), data_arguments(folder, [x])[1]


def start(*arguments):
    words = [BINARY, *map(str, arguments)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, text=True)


@contextlib.contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    yield
    process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("change", [overwrite, truncate])
def test_a_training_goes_on_as_it_began(tmp_path, change):
    model, x = model_and_data(tmp_path, 100)
    arguments = [model, "--input", x, "--label", x, "--freeze", "frozen", "--epochs", 300]
    report("train", *arguments, "-o", tmp_path / "expected")
    with start("train", *arguments, "-o", tmp_path / "out") as training:
        next(line for line in training.stdout if line.startswith("epoch"))
        with stopped(training):
            change(x)
            change(model / "weights.bin")
        training.stdout.read()
    assert training.returncode == 0
    np.testing.assert_equal(read_weights(tmp_path / "out"), read_weights(tmp_path / "expected"))


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it needs Linux")
@pytest.mark.parametrize("change", [overwrite, truncate])
@pytest.mark.parametrize("victim", ["model", "data"])
def test_a_run_refuses_to_answer(tmp_path, victim, change):
    model, x = model_and_data(tmp_path, 20_000)
    changed = x if victim == "data" else model / "weights.bin"
    out = tmp_path / "out.npz"
    with start("run", model, "--input", x, "--batch-size", 1, "-o", out, "--json") as run:
        while str(x) not in Path(f"/proc/{run.pid}/maps").read_text():
            assert run.poll() is None
        with stopped(run):
            change(changed)
        [finding] = json.load(run.stdout)["findings"]
    assert (run.returncode, finding["code"], finding["cause"]) == (1, "bad-file", str(changed))
    assert "was changed while it was in use" in finding["message"]
    assert not out.exists()
