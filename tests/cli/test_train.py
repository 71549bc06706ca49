"""What `train` and `evaluate` do beyond the arithmetic, which tests/conformance holds to Keras."""

import json
import os
import pty
import struct
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from support.cli import BINARY, data_arguments, predict, report, trueshape
from support.models import Layers, compiled, read_weights

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(24, 3)).astype("float32")
CLASSES = X.argmax(axis=1)
Y = X @ RANDOM.normal(size=(3, 2)).astype("float32")
SPARSE = "sparse_categorical_crossentropy"


def regressor(folder, optimizer="SGD", rate=0.1):
    model = Layers([3]).dense("head", 3, 2)
    return model.save(folder / "model", training=compiled("mse", optimizer, rate))


def classifier(folder, dropout=0.0, loss=SPARSE):
    model = Layers([3]).dense("hidden", 3, 8, "tanh").add("Dropout", "drop", rate=dropout)
    model.dense("head", 8, 3, "softmax")
    return model.save(folder / "model", training=compiled(loss, "Adam", 0.05))


def labelled(folder, x, y):
    return data_arguments(folder, [x]) + data_arguments(folder, [y], "--label")


def train(model, data, *arguments, out="out", status=0):
    """The report, and the trained model's folder."""
    out = model.parent / out
    return report(
        "train", model, *data, "-o", out, "--threads", 1, "--force", *arguments, status=status
    ), out


def assert_same_weights(first, second):
    np.testing.assert_equal(read_weights(first), read_weights(second))


def test_gradient_descent_is_what_numpy_computes(tmp_path):
    model = regressor(tmp_path)
    kernel, bias = read_weights(model).values()
    losses = []
    for x, y in [(X[:16], Y[:16]), (X[16:], Y[16:])]:
        error = x @ kernel + bias - y
        losses.append(np.sum(error**2) / 2)
        kernel, bias = kernel - 0.1 * x.T @ error / len(x), bias - 0.1 * error.mean(axis=0)
    result, out = train(model, labelled(tmp_path, X, Y), "--batch-size", 16, "--no-shuffle")
    assert result["history"]["loss"] == pytest.approx([sum(losses) / len(X)], 1e-5)
    np.testing.assert_allclose(read_weights(out)["head/kernel"], kernel, atol=1e-6)


def test_two_trainings_add_up_to_one(tmp_path):
    model, data = classifier(tmp_path), labelled(tmp_path, X, CLASSES)
    schedule = ["--batch-size", 10, "--no-shuffle"]
    _, whole = train(model, data, *schedule, "--epochs", 2, out="whole")
    _, half = train(model, data, *schedule, out="half")
    assert_same_weights(train(half, data, *schedule)[1], whole)


@pytest.mark.parametrize(("dropout", "order"), [(0.0, []), (0.5, ["--no-shuffle"])])
def test_the_seed_decides_the_order_and_the_dropout(tmp_path, dropout, order):
    model, data = classifier(tmp_path, dropout), labelled(tmp_path, X, CLASSES)
    first, again, other = (
        train(model, data, "--batch-size", 8, "--seed", seed, *order)[0]["history"]
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_arrays_are_converted_batch_by_batch(tmp_path):
    model, pixels = regressor(tmp_path, rate=1e-6), RANDOM.integers(0, 256, X.shape)
    histories = [
        train(model, labelled(tmp_path, pixels.astype(dtype), Y), "--batch-size", 5)[0]["history"]
        for dtype in ("float32", "uint8", "float64", "int16")
    ]
    assert histories[1:] == histories[:1] * 3


def test_validation_is_an_evaluation_of_the_last_samples(tmp_path):
    model, metrics = classifier(tmp_path, dropout=0.5), ["--metrics", "accuracy"]
    split, out = train(model, labelled(tmp_path, X, CLASSES), "--validation-split", 0.25, *metrics)
    figures = report("evaluate", out, *labelled(tmp_path, X[18:], CLASSES[18:]), *metrics)[
        "figures"
    ]
    (scores,) = predict(out, [X[18:]], tmp_path).values()
    assert figures["accuracy"] == pytest.approx(np.mean(scores.argmax(axis=1) == CLASSES[18:]))
    assert {name: split["history"][f"val_{name}"][0] for name in figures} == figures

    held_out = data_arguments(tmp_path, [X[18:]], "--validation-input")
    held_out += data_arguments(tmp_path, [CLASSES[18:]], "--validation-label")
    files, _ = train(model, labelled(tmp_path, X[:18], CLASSES[:18]), *held_out, *metrics)
    assert files["history"] == split["history"]


def contrary(folder):
    """Validation on which each epoch is worse than the one before."""
    held_out = data_arguments(folder, [X], "--validation-input")
    return labelled(folder, X, Y) + held_out + data_arguments(folder, [-Y], "--validation-label")


def test_early_stopping_and_checkpoints_keep_the_best_epoch(tmp_path):
    model, data, best = regressor(tmp_path), contrary(tmp_path), tmp_path / "best"
    _, first = train(model, data, out="first")
    result, out = train(model, data, "--epochs", 20, "--early-stopping", 2, "--checkpoint", best)
    assert (result["end"], len(result["history"]["loss"])) == ("stopped-early", 3)
    assert_same_weights(out, first)
    assert_same_weights(best, first)


def test_early_stopping_keeps_the_best_epoch_when_the_epochs_run_out(tmp_path):
    model, data = regressor(tmp_path), contrary(tmp_path)
    result, out = train(model, data, "--epochs", 4, "--early-stopping", 10)
    assert (result["end"], len(result["history"]["loss"])) == ("completed", 4)
    assert_same_weights(out, train(model, data, out="first")[1])


def test_a_plateau_lowers_the_rate_that_is_saved(tmp_path):
    options = ["--epochs", 5, "--reduce-on-plateau", 2]
    result, out = train(regressor(tmp_path), contrary(tmp_path), *options)
    assert result["history"]["learning_rate"] == pytest.approx([0.1, 0.1, 0.1, 0.01, 0.01])
    saved = json.loads((out / "model.json").read_text())["modelTopology"]["training_config"]
    assert saved["optimizer_config"]["config"]["learning_rate"] == pytest.approx(0.001)


def test_a_new_head_trains_on_a_frozen_base(tmp_path):
    model, data = classifier(tmp_path), labelled(tmp_path, X, CLASSES + 2)
    result, out = train(model, data, "--classes", 5, "--freeze", "hid*", "--epochs", 5)
    before, after = read_weights(model), read_weights(out)
    np.testing.assert_equal(after["hidden/kernel"], before["hidden/kernel"])
    assert after["head/kernel"].shape == (8, 5)
    assert result["history"]["loss"][-1] < result["history"]["loss"][0]


def write_bmp(path, grey):
    pixels = bytes([grey]) * (4 * 4 * 3)
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, 4, 4, 1, 24)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header + pixels)


@pytest.mark.parametrize("loss", [SPARSE, "categorical_crossentropy"])
def test_a_folder_of_images_is_labelled_by_its_subfolders(tmp_path, loss):
    photos = tmp_path / "photos"
    for number in range(6):
        write_bmp(photos / "night" / f"{number}.bmp", 10 * number)
        write_bmp(photos / "day" / f"{number}.bmp", 255 - 10 * number)
    (photos / "day" / "notes.txt").write_text("not an image")
    model = Layers([2, 2, 1]).add("Flatten", "flat").dense("head", 4, 2, "softmax")
    model = model.save(tmp_path / "model", training=compiled(loss, rate=1.0))
    result, out = train(model, ["--input", photos], "--scale=-1:1", "--epochs", 5)
    told = f"{photos}: 12 images in 2 classes (0 = day, 1 = night), without 1 other file"
    assert told in result["adjustments"]
    (scores,) = predict(out, [np.float32([1, -1]).repeat(4).reshape(2, 2, 2, 1)], tmp_path).values()
    assert scores.argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(("names", "column"), [(["ant", "bee", "cat"], "kind"), ([0, 1, 2], "2")])
def test_a_column_of_a_table_holds_the_labels(tmp_path, names, column):
    rows = [f"{a},{names[kind]},{b},{c}" for (a, b, c), kind in zip(X, CLASSES, strict=True)]
    (tmp_path / "table.csv").write_text("\n".join(["a,kind,b,c", *rows]))
    model = classifier(tmp_path)
    table, _ = train(model, ["--input", tmp_path / "table.csv", "--label-column", column])
    assert table["history"] == train(model, labelled(tmp_path, X, CLASSES))[0]["history"]


def test_history_and_plot_are_written(tmp_path):
    files = ["--history", tmp_path / "history.json", "--plot", tmp_path / "plot.svg"]
    result, _ = train(regressor(tmp_path), contrary(tmp_path), "--epochs", 3, *files)
    assert json.loads((tmp_path / "history.json").read_text()) == result["history"]
    curves = ElementTree.parse(tmp_path / "plot.svg").findall(".//{*}polyline")
    heights = [[float(p.split(",")[1]) for p in curve.get("points").split()] for curve in curves]
    assert heights[0] == sorted(heights[0]) and heights[1] == sorted(heights[1], reverse=True)
    assert [len(curve) for curve in heights] == [3, 3]


def test_a_loss_that_overflows_keeps_the_last_good_weights(tmp_path):
    # It takes some hundred steps, so the way back starts from a copy and not from the file.
    model, data = regressor(tmp_path, rate=1.06), labelled(tmp_path, np.eye(3)[:1], Y[:1])
    result, out = train(model, data, "--epochs", 1000, status=1)
    finding, finished = result["findings"][0], len(result["history"]["loss"])
    assert (result["end"], finding["code"], finding["cause"]) == ("not-finite",) * 2 + ("mse",)
    assert finished > 256
    assert_same_weights(out, train(model, data, "--epochs", finished - 1, out="short")[1])


def test_the_first_op_that_makes_nan_is_named(tmp_path):
    model = Layers([3]).dense("growth", 3, 2, "exponential").dense("head", 2, 2)
    model = model.save(tmp_path / "model", training=compiled("mse"))
    x = np.concatenate([X[:-2], 1e4 * X[-1:], -1e4 * X[-1:]])
    result, out = train(
        model, labelled(tmp_path, x, Y), "--batch-size", 8, "--no-shuffle", status=1
    )
    assert result["findings"][0]["cause"] == "growth"
    assert "step 3 of epoch 1" in result["findings"][0]["message"]
    assert all(np.isfinite(weight).all() for weight in read_weights(out).values())


def test_only_a_terminal_gets_a_progress_bar(tmp_path):
    command = ["train", regressor(tmp_path), *labelled(tmp_path, X, Y), "-o", tmp_path / "out"]
    assert trueshape(*command).stderr == ""
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown:
        subprocess.run([BINARY, *command, "--batch-size=6", "--force"], stderr=terminal, check=True)
        os.close(terminal)
        assert shown.read(100).startswith(b"\repoch 1/1 [====            ] loss ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--loss", "nonsense"], "--loss"),
        (["--optimizer", "{broken"], "--optimizer"),
        (["--metrics", "accuracy,nonsense"], "--metrics"),
        (["--learning-rate=-1"], "--learning-rate"),
        (["--class-weight", "a=1"], "--class-weight"),
        (["--freeze", "absent*"], "--freeze"),
        (["--validation-split", "1"], "--validation-split"),
        (["--monitor", "val_loss"], "--monitor"),
    ],
)
def test_a_wrong_choice_is_refused_and_nothing_is_written(tmp_path, arguments, cause):
    result, out = train(classifier(tmp_path), labelled(tmp_path, X, CLASSES), *arguments, status=2)
    assert result["findings"][0]["cause"] == cause
    assert not out.exists()


def test_weights_with_too_many_axes_are_refused(tmp_path):
    data = labelled(tmp_path, X, Y) + data_arguments(tmp_path, [np.ones_like(X)], "--sample-weight")
    result, _ = train(regressor(tmp_path), data, status=1)
    assert result["findings"][0]["cause"] == "--sample-weight"
