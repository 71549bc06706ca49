"""Training one model both in Keras and in Trueshape."""

import json

import numpy as np

from support.cli import data_arguments, trueshape

BATCH = 4
# The last batch is a short one.
SAMPLES = 10


def close(actual, expected, label, tolerance=2e-4):
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape, label
    scale = max(np.abs(expected).max(initial=0), 1e-3)
    assert np.abs(actual - expected).max(initial=0) <= tolerance * scale, (label, actual, expected)


def fit(model, inputs, labels, epochs=1, **options):
    options = {"batch_size": BATCH, "shuffle": False, "verbose": 0, **options}
    return model.fit(inputs, labels, epochs=epochs, **options).history


def train(path, inputs, labels, *arguments, epochs=1):
    """Returns the history and the path of the trained model."""
    folder = path.parent
    trained, history = folder / f"trained{path.suffix}", folder / "history.json"
    data = data_arguments(folder, inputs) + data_arguments(folder, labels, "--label")
    schedule = ["--epochs", epochs, "--batch-size", BATCH, "--no-shuffle", "--threads", 1]
    outputs = ["-o", trained, "--history", history, "--force"]
    trueshape("train", path, *data, *schedule, *arguments, *outputs)
    return json.loads(history.read_text()), trained


def assert_same_history(ours, theirs):
    assert sorted(ours) == sorted(theirs)
    for name, series in theirs.items():
        close(ours[name], series, name)


def assert_same_variables(ours, theirs):
    for mine, expected in zip(ours, theirs, strict=True):
        close(mine.numpy(), expected.numpy(), getattr(expected, "path", expected.name))
