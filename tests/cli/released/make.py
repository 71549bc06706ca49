"""Stores a small, half-trained model in each format, with a release's own answers for it.

Run it once for each format version, with the command of the release that first wrote that version:
    TRUESHAPE_BIN=path/to/trueshape PYTHONPATH=tests python tests/cli/released/make.py 1
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from support.cli import FORMATS, data_arguments, predict, report, trueshape
from support.models import Layers, compiled

LOSS = "sparse_categorical_crossentropy"
# Graphs store no loss.
SETTINGS = ["--loss", LOSS, "--no-shuffle", "--batch-size", "4", "--epochs", "3"]


def untrained(folder):
    statistics = dict.fromkeys(["gamma", "beta", "moving_mean", "moving_variance"], (2,))
    model = Layers([4, 4, 1]).conv("conv", 1, 2)
    model.add("BatchNormalization", "norm", weights=statistics, axis=[3])
    model.weights["norm/moving_variance"] = np.ones(2, "float32")
    model.add("Flatten", "flat").dense("head", 8, 3, "softmax")
    return model.save(folder / "untrained", training=compiled(LOSS, "Adam", 0.02))


def store(home, scratch):
    x = np.random.default_rng(0).normal(size=(8, 4, 4, 1)).astype("float32")
    home.mkdir()
    np.savez(home / "data.npz", x=x, y=np.arange(8) % 3)
    data = data_arguments(scratch, [x]) + data_arguments(scratch, [np.arange(8) % 3], "--label")
    answers = {"settings": SETTINGS}
    for format, name in FORMATS.items():
        start, stored = scratch / format / name, home / format / name
        for path in (start, stored):
            path.parent.mkdir()
        trueshape("convert", untrained(scratch), "--to", format, "-o", start)
        trueshape("train", start, *data, *SETTINGS, "-o", stored)
        [scores] = predict(stored, [x], scratch).values()
        resumed = report("train", stored, *data, *SETTINGS, "-o", start.with_stem("resumed"))
        answers[format] = {"scores": scores.tolist(), "resumed_loss": resumed["history"]["loss"]}
    (home / "answers.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        store(Path(__file__).parent / f"version-{sys.argv[1]}", Path(temporary))
