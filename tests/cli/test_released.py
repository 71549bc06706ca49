"""What earlier releases have stored still opens, whole. released/make.py made the files."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.cli import FORMATS, data_arguments, predict, report

VERSIONS = sorted((Path(__file__).parent / "released").glob("version-*"))


def test_the_first_version_is_among_them():
    assert VERSIONS[0].name == "version-1"


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("home", VERSIONS, ids=lambda home: home.name)
def test_a_stored_model_predicts_and_resumes_as_it_did(tmp_path, home, format):
    model, answers = (
        home / format / FORMATS[format],
        json.loads((home / "answers.json").read_text()),
    )
    with np.load(home / "data.npz") as arrays:
        x, y = arrays["x"], arrays["y"]
    checked = report("check", model)
    assert (checked["format"], checked["findings"]) == (format, [])
    [scores] = predict(model, [x], tmp_path).values()
    np.testing.assert_allclose(scores, answers[format]["scores"], atol=1e-5)

    # These losses depend on the optimizer's state too.
    data = data_arguments(tmp_path, [x]) + data_arguments(tmp_path, [y], "--label")
    resumed = report("train", model, *data, *answers["settings"], "-o", tmp_path / FORMATS[format])
    assert resumed["history"]["loss"] == pytest.approx(answers[format]["resumed_loss"], rel=1e-4)
