"""A file means what the release of Keras that wrote it meant."""

import json
import zipfile

import numpy as np
import pytest

from support.cli import data_arguments, predict, report
from support.releases import RELEASES, assert_as_recorded

STORED = sorted(RELEASES.glob("*/*.keras"))


def claiming(version, model, folder):
    """A copy of the model that says that another release wrote it, or does not say."""
    path = folder / model.name
    with zipfile.ZipFile(model) as source, zipfile.ZipFile(path, "w") as copy:
        for name in ("config.json", "model.weights.h5"):
            copy.writestr(name, source.read(name))
        copy.writestr("metadata.json", json.dumps({"keras_version": version} if version else {}))
    return path


def remarks(said):
    return [(f["severity"], f["message"]) for f in said["findings"] if f["code"] == "keras-version"]


def training_remarks(model, folder):
    recorded = np.load(f"{model}.npz")
    data = data_arguments(folder, recorded["inputs"])
    labels = data_arguments(folder, [recorded["labels"]], "--label")
    return remarks(report("check", model, *data, *labels))


@pytest.mark.parametrize("model", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_older_release(model, tmp_path):
    assert_as_recorded(model, tmp_path)


@pytest.mark.parametrize("version", ["2.23.0", "3.17.1", "4.0.0"])
def test_a_newer_release_gets_a_note(version, tmp_path):
    model = RELEASES / ("2.19.0" if version < "3" else "3.15.1") / "unfrozen.keras"
    assert remarks(report("check", model)) == []
    said = report("check", claiming(version, model, tmp_path))
    ((severity, message),) = remarks(said)
    assert (said["verdict"], severity) == ("ok", "note")
    assert f"Keras {version[:-2]}, which Trueshape does not know" in message


def test_the_spelling_dates_a_configuration_without_a_version(tmp_path):
    model = RELEASES / "3.15.1" / "masks.keras"
    recorded = np.load(f"{model}.npz")
    (ours,) = predict(claiming(None, model, tmp_path), recorded["inputs"], tmp_path).values()
    np.testing.assert_allclose(ours, recorded["before"], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "quirks"),
    [
        ("formulas", ["rows do not add up to 1", "swaps `alpha` and `beta`"]),
        ("modes", ["ignores the training=False"]),
    ],
)
def test_a_bug_that_is_followed_gets_a_warning(name, quirks, tmp_path):
    said = training_remarks(RELEASES / "3.15.1" / f"{name}.keras", tmp_path)
    for quirk, (severity, message) in zip(quirks, said, strict=True):
        assert severity == "warning"
        assert quirk in message
    assert training_remarks(RELEASES / "2.19.0" / f"{name}.keras", tmp_path) == []
