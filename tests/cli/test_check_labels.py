"""What `check` says of labels, losses and gradients, word for word."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from support.cli import report, trueshape
from support.models import Layers, compiled

SPARSE, ONE_HOT, BINARY = (
    f"{kind}_crossentropy" for kind in ("sparse_categorical", "categorical", "binary")
)
FROM_LOGITS = {"class_name": "CategoricalCrossentropy", "config": {"from_logits": True}}
NUMBERS = np.arange(7) % 3
ROWS = np.eye(3)[NUMBERS]


def head(units=3, activation="softmax"):
    return Layers([5]).dense("head", 5, units, activation)


def unflattened(steps=3):
    return Layers([steps, 5]).dense("hidden", 5, 4, "tanh").dense("head", 4, 3, "softmax")


def recurrent():
    weights = {"kernel": (5, 4), "recurrent_kernel": (4, 4), "bias": (4,)}
    model = Layers([6, 5]).add("SimpleRNN", "rnn", None, weights, units=4, return_sequences=True)
    return model.dense("head", 4, 3, "softmax")


def unpadded():
    return Layers([8, 8, 1]).conv("encode", 1, 2, padding="same").conv("decode", 2, 1)


def thresholded(judge_trains):
    model = head(3, "linear").add("TFOpLambda", "rounded", function="math.round")
    model.layers[-1]["inbound_nodes"] = [["head", 0, 0, {}]]
    model.dense("judge", 3, 3)
    model.layers[-1]["config"]["trainable"] = judge_trains
    return model


def check(folder, model, loss, labels, *arguments):
    """The findings as they are printed."""
    shape = [size or 2 for size in model.layers[0]["config"]["batch_input_shape"][1:]]
    model.save(folder / "model", training=loss and compiled(loss))
    np.save(folder / "x.npy", np.zeros((7, *shape), "float32"))
    np.save(folder / "y.npy", labels)
    data = ["--input", "x.npy", "--label", "y.npy"]
    done = trueshape("check", "model", *data, *arguments, status=None, cwd=folder)
    return done.stdout.partition("\nformat ")[0]


CASES = {
    "class numbers for a one-hot loss": (head(), ONE_HOT, NUMBERS),
    "one-hot rows for a sparse loss": (head(), SPARSE, ROWS),
    "a head of another size": (head(10), ONE_HOT, ROWS),
    "another size and another loss": (head(2), ONE_HOT, NUMBERS),
    "many units for one answer": (head(4, "sigmoid"), BINARY, NUMBERS % 2),
    "no flatten": (unflattened(), SPARSE, NUMBERS),
    "no pooling over a free length": (unflattened(None), ONE_HOT, ROWS),
    "every step returned": (recurrent(), ONE_HOT, ROWS),
    "a lost border": (unpadded(), "mse", np.zeros((7, 8, 8, 1))),
    "no known cause": (head(), "mse", np.zeros((7, 2, 4))),
    "a broadcast": (head(3, "linear"), "mse", np.linspace(0, 1, 7)),
    "too few labels": (head(), SPARSE, NUMBERS[:6]),
    "labels from one": (head(), SPARSE, NUMBERS + 1),
    "too many classes": (head(), SPARSE, NUMBERS * 2),
    "a negative class": (head(), SPARSE, NUMBERS - 1),
    "fractions": (head(), SPARSE, NUMBERS / 2),
    "not probabilities": (head(1, "sigmoid"), BINARY, NUMBERS),
    "missing labels": (head(3, "linear"), "mse", np.where(ROWS, np.nan, 0)),
    "words": (head(), SPARSE, np.array(["cat", "dog", "owl"])[NUMBERS]),
    "softmax and from_logits": (head(), FROM_LOGITS, ROWS),
    "logits without from_logits": (head(3, "linear"), SPARSE, NUMBERS),
    "sigmoid for classes": (head(3, "sigmoid"), ONE_HOT, ROWS),
    "softmax over one unit": (head(1), BINARY, NUMBERS % 2),
    "one class": (head(1, "sigmoid"), ONE_HOT, NUMBERS % 2),
    "no gradient at all": (thresholded(False), "mse", ROWS),
    "no gradient for some": (thresholded(True), "mse", ROWS),
    "no loss": (head(), None, NUMBERS),
}


def expected_texts():
    sections = Path(__file__).with_suffix(".txt").read_text().split("== ")[1:]
    return dict(section.split("\n", 1) for section in sections)


@pytest.mark.parametrize("name", CASES)
def test_text(tmp_path, name):
    assert check(tmp_path, *CASES[name]).strip() == expected_texts()[name].strip()


@pytest.mark.parametrize(
    "name",
    [
        "class numbers for a one-hot loss",
        "a head of another size",
        "another size and another loss",
        "many units for one answer",
        "a negative class",
        "softmax and from_logits",
        "logits without from_logits",
        "no loss",
    ],
)
def test_the_suggested_options_cure_the_fault(tmp_path, name):
    advice = check(tmp_path, *CASES[name]).partition("help: ")[2]
    options = re.findall(r"(--\w+) '?((?<=')[^']+|\w+)", advice)
    assert options
    cured = check(tmp_path, *CASES[name], *chain(*options))
    assert not re.search(r"(error|warning)\[", cured), cured


def test_shapes_are_enough(tmp_path):
    model = unflattened().save(tmp_path, training=compiled(SPARSE))
    assert report("check", model, "--label-shape", "batch,3")["findings"] == []
    assert report("check", model, "--loss", ONE_HOT)["findings"] == []
    (finding,) = report("check", model, "--label-shape", "7,1", status=1)["findings"]
    assert (finding["code"], finding["cause"]) == ("label-shape", "hidden")


def test_each_output_has_its_own_finding(tmp_path):
    model = head().dense("other", 5, 2, reads=["x"])
    model = model.save(tmp_path, ["head", "other"], compiled([ONE_HOT, "mse"]))
    shapes = ["--label-shape", "other=7,4", "--label-shape", "head=7,5"]
    findings = report("check", model, *shapes, status=1)["findings"]
    assert [finding["cause"] for finding in findings] == ["head", "other"]


def test_an_unknown_saved_metric_does_not_stop_training(tmp_path):
    model = head().save(tmp_path, training={**compiled(SPARSE), "metrics": ["my_score"]})
    (finding,) = report("check", model, "--label-shape", "7")["findings"]
    assert (finding["severity"], finding["cause"]) == ("warning", "my_score")
