"""However a training ends, what it has learnt is kept; and what can be foreseen ends it at once."""

import json
import os
import pty
import shutil
import signal
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

from support.cli import BINARY, ROOT, contents, data_arguments, report, trueshape
from support.models import Layers, compiled, read_weights

X = np.random.default_rng(0).normal(size=(8, 3)).astype("float32")
PICTURES = ROOT / "tests" / "io" / "containers" / "fixtures"
FOR_EVER = ["--epochs", 10**9]


@pytest.fixture
def train(tmp_path):
    """A command without its output. Each epoch is one step."""
    model = Layers([3]).dense("y", 3, 3).save(tmp_path / "model", training=compiled("mse", "Adam"))
    data = data_arguments(tmp_path, [X]) + data_arguments(tmp_path, [-X], "--label")
    return ["train", model, *data, "--no-shuffle", "--threads", 1]


@contextmanager
def under_way(*arguments, **options):
    """The process, once it has finished an epoch. Its pipe holds it back until it is read."""
    words = list(map(str, [BINARY, *arguments]))
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            assert process.stdout.readline().startswith("epoch 1/")
            yield process
        finally:
            process.kill()


def assert_is_trained(model, train):
    """It has the weights of a plain training of as many steps."""
    steps, plain = int(read_weights(model)["iter"]), train[1].parent / "plain"
    trueshape(*train, "--epochs", steps, "-o", plain)
    np.testing.assert_equal(read_weights(model), read_weights(plain))


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1", "ALRM", "XCPU", "RTMIN"])
def test_a_signal_saves_the_model_so_far(train, tmp_path, name):
    number = signal.Signals[f"SIG{name}"]
    heard = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with under_way(*train, *FOR_EVER, "-o", tmp_path / "out", **heard) as process:
        for _ in range(2):  # as `timeout` sends it
            process.send_signal(number)
        process.communicate()
    assert process.returncode == 128 + number
    assert_is_trained(tmp_path / "out", train)


def test_nohup_is_respected(train, tmp_path):
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    with under_way(*train, "--epochs", 9000, "-o", tmp_path / "out", **ignoring) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert process.returncode == 0 and read_weights(tmp_path / "out")["iter"] == 9000


def test_a_closed_pipe_saves_the_model_so_far(train, tmp_path):
    with under_way(*train, *FOR_EVER, "-o", tmp_path / "out") as process:
        process.stdout.close()
        assert str(tmp_path / "out") in process.stderr.read()
        assert process.wait() == 128 + signal.SIGPIPE
    assert_is_trained(tmp_path / "out", train)


def test_a_closed_terminal_saves_the_model_so_far(train, tmp_path):
    screen, terminal = pty.openpty()
    words = list(map(str, [BINARY, *train, *FOR_EVER, "-o", tmp_path / "out"]))

    def log_in():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        os.login_tty(terminal)

    with subprocess.Popen(words, preexec_fn=log_in) as process:
        os.close(terminal)
        os.read(screen, 1)
        os.close(screen)
    assert process.returncode == 128 + signal.SIGHUP
    assert_is_trained(tmp_path / "out", train)


def test_the_timeout_saves_the_model_so_far(train, tmp_path):
    with under_way(*train, *FOR_EVER, "--timeout", 4, "-o", tmp_path / "out") as process:
        _, errors = process.communicate()
    assert process.returncode == 1 and "--timeout" in errors
    assert read_weights(tmp_path / "out")["iter"] > 0


def test_a_training_that_does_not_finish_replaces_no_model(train, tmp_path):
    good = tmp_path / "good.keras"
    trueshape(*train, "-o", good)
    before = good.read_bytes()
    diverging = ["--optimizer", "sgd", "--learning-rate", 1e9, "--epochs", 99]
    for name in ("good.last-good", "good.last-good-2"):
        result = report(*train, *diverging, "-o", good, "--force", status=1)
        assert result["model"] == str(tmp_path / name)
        assert all(np.isfinite(weight).all() for weight in read_weights(tmp_path / name).values())
    with under_way(*train, *FOR_EVER, "-o", good, "--force") as process:
        process.terminate()
        assert process.communicate()[0].endswith(f"so far to {tmp_path}/good.last-good-3\n")
    assert good.read_bytes() == before


def test_the_best_epoch_outlives_a_training_that_diverges(train, tmp_path):
    diverging = ["--optimizer", "sgd", "--learning-rate", 1e3, "--epochs", 99]
    report(*train, *diverging, "--early-stopping", 99, "-o", tmp_path / "out", status=1)
    assert read_weights(tmp_path / "out.best")["iter"] == 1
    assert report("evaluate", tmp_path / "out", *train[2:6])["figures"]["loss"] is not None


def test_nan_in_a_batch_costs_none_of_the_steps_before_it(train, tmp_path):
    data_arguments(tmp_path, [np.concatenate([X[:6], X[6:] * np.nan])])
    report(*train, "--batch-size", 2, "-o", tmp_path / "out", status=1)
    assert read_weights(tmp_path / "out")["iter"] == 3


@pytest.mark.parametrize("mishap", ["the folder goes", "a model comes"])
def test_an_output_that_goes_bad_meanwhile_does_not_cost_the_model(train, tmp_path, mishap):
    runs = tmp_path / "runs"
    runs.mkdir()
    with under_way(*train, "--epochs", 9000, "-o", runs / "out", cwd=tmp_path) as process:
        if mishap == "the folder goes":
            runs.rmdir()
        else:
            shutil.copytree(train[1], runs / "out")
        printed, _ = process.communicate()
    assert process.returncode == 1
    assert read_weights(tmp_path / printed.split()[-1])["iter"] == 9000
    assert not runs.exists() or contents(runs / "out") == contents(train[1])


@pytest.mark.parametrize("flag", ["-o", "--checkpoint", "--history", "--plot"])
@pytest.mark.parametrize("place", ["absent/out", "file/out", "x" * 300, "loop"])
def test_an_output_that_cannot_be_written_is_refused_first(train, tmp_path, flag, place):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "loop").symlink_to("loop")
    outputs = {"-o": tmp_path / "out", flag: tmp_path / place}
    done = trueshape(*train, *(word for pair in outputs.items() for word in pair), status=1)
    assert "error[bad-file]" in done.stderr and "epoch" not in done.stdout


def test_a_checkpoint_replaces_a_checkpoint_but_no_other_model(train, tmp_path):
    best, good = tmp_path / "best.h5", tmp_path / "good.h5"
    trueshape(*train, "--epochs", 3, "--checkpoint", best, "-o", good)
    assert report("check", best)["format"] == "keras_h5"
    before = good.read_bytes()
    assert not report(*train, "--checkpoint", good, "-o", tmp_path / "a", status=1)["history"]
    assert good.read_bytes() == before
    trueshape(*train, "--epochs", 2, "--checkpoint", tmp_path / "b", "-o", tmp_path / "b")
    if "user.trueshape" not in os.listxattr(best):
        with pytest.raises(OSError):
            os.setxattr(best, "user.test", b"")
        pytest.skip("this file system cannot mark a checkpoint")
    trueshape(*train, "--checkpoint", best, "-o", tmp_path / "again")
    shutil.copyfile(good, best)
    trueshape(*train, "--checkpoint", best, "-o", tmp_path / "c", status=1)


@pytest.fixture
def photos(tmp_path):
    """The arguments for a model and a folder of images."""
    for kind in ("cat", "dog"):
        (tmp_path / "photos" / kind).mkdir(parents=True)
        for number in range(4):
            shutil.copy(PICTURES / "rgb.png", tmp_path / "photos" / kind / f"{number}.png")
    model = Layers([2, 2, 1]).add("Flatten", "flat").dense("head", 4, 2, "softmax")
    model = model.save(tmp_path / "model", training=compiled("sparse_categorical_crossentropy"))
    return [model, "--input", tmp_path / "photos"]


def test_each_damaged_image_is_named_before_the_first_step(photos, tmp_path):
    png, jpeg = (PICTURES / "rgb.png").read_bytes(), next(PICTURES.glob("*.jpg")).read_bytes()
    damaged = {"cat/cut.png": png[:-30], "cat/none.JPG": b"", "dog/cut.jpg": jpeg[:-20]}
    damaged["dog/page.jpeg"] = b"<html>Not found</html>"
    held_out = shutil.copytree(photos[-1], tmp_path / "held_out")
    for name, data in damaged.items():
        (held_out / name).write_bytes(data)
    out = ["-o", tmp_path / "out"]
    for command in [
        ["check", *photos[:-1], held_out],
        ["evaluate", *photos[:-1], held_out],
        ["train", *photos[:-1], held_out, *out],
        ["train", *photos, "--validation-input", held_out, *out],
    ]:
        result = report(*command, status=1)
        assert [f["cause"] for f in result["findings"]] == [str(held_out / n) for n in damaged]
        assert not result.get("history")


def test_an_image_that_goes_missing_does_not_cost_the_model(photos, tmp_path):
    history = tmp_path / "history.json"
    outputs = ["-o", tmp_path / "out", "--history", history]
    with under_way("train", *photos, *FOR_EVER, *outputs) as process:
        (photos[-1] / "dog" / "2.png").unlink()
        _, errors = process.communicate()
    assert process.returncode == 1 and "dog/2.png" in errors
    assert read_weights(tmp_path / "out")["iter"] == len(json.loads(history.read_text())["loss"])
