"""Holding Trueshape to what `record.py`, in RELEASES, has recorded of a release of Keras."""

import json

import numpy as np

from support.cli import ROOT, data_arguments, predict, trueshape

RELEASES = ROOT / "tests" / "frontends" / "keras" / "releases"


def assert_as_recorded(model, folder):
    """It predicts the same, has the same loss in training, and predicts the same after that."""
    recorded = np.load(f"{model}.npz")
    inputs = list(recorded["inputs"])
    trained, history = folder / f"trained{model.suffix}", folder / "history.json"
    data = data_arguments(folder, inputs) + data_arguments(folder, [recorded["labels"]], "--label")
    done = trueshape(
        "train", model, *data, "--no-shuffle", "-o", trained, "--history", history, status=None
    )
    # What the newest Keras would compute differently is saved for its own, and says so.
    assert done.returncode == (3 if "is saved as it is" in done.stderr else 0), done.stderr
    (before,), (after,) = (predict(path, inputs, folder).values() for path in (model, trained))
    ours = {"before": before, "loss": json.loads(history.read_text())["loss"], "after": after}
    for name, value in ours.items():
        np.testing.assert_allclose(value, recorded[name], rtol=1e-4, atol=1e-5, err_msg=name)
