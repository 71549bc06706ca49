"""The two scripts that record a framework's inner tensors, and `diff` on what they write."""

import runpy
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

from support.cli import ROOT, report, trueshape


def save_models(folder):
    """A model, and the same with one bias changed in the layer `second`."""
    stack = [keras.layers.Dense(4, "tanh", name=name) for name in ("first", "second", "third")]
    image = keras.Input((3,), name="x")
    model = keras.Model(image, stack[2](stack[1](stack[0](image))))
    model.save(folder / "model.keras")
    stack[1].bias.assign([0, 0.5, 0, 0])
    model.save(folder / "changed.keras")


def record_in_tensorflow(model, folder, monkeypatch):
    np.save(folder / "x.npy", np.random.rand(2, 3).astype("float32"))
    script, out = ROOT / "tools" / "record_tensorflow.py", folder / "tensors.npz"
    monkeypatch.setattr(sys, "argv", list(map(str, [script, model, out, folder / "x.npy"])))
    runpy.run_path(str(script), run_name="__main__")
    return out


def record_in_tfjs(model, folder, _):
    script, out = Path(__file__).with_name("tfjs_record.mjs"), folder / "tensors.json"
    out.write_bytes(subprocess.check_output(["node", script, model]))
    return out


@pytest.mark.parametrize(
    ("form", "suffix", "record"),
    [
        ("keras_h5", ".h5", record_in_tensorflow),
        ("frozen_graph", ".pb", record_in_tensorflow),
        ("tfjs_layers_model", "", record_in_tfjs),
        ("tfjs_graph_model", "", record_in_tfjs),
    ],
)
def test_diff_finds_where_a_model_parts_from_its_recording(
    form, suffix, record, tmp_path, monkeypatch
):
    save_models(tmp_path)
    model, changed = (tmp_path / f"{name}{suffix}" for name in ("model", "changed"))
    for path in (model, changed):
        trueshape("convert", path.with_suffix(".keras"), "--to", form, "-o", path)
    recording = record(model, tmp_path, monkeypatch)

    assert report("diff", model, recording)["tensors_agreeing"] >= 3
    [finding] = report("diff", changed, recording, status=1)["findings"]
    assert finding["code"] == "outputs-differ" and "second" in finding["cause"]
