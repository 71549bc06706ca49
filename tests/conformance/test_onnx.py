"""SavedModels that are made of recurrent layers go on to ONNX, as Keras's own do."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from conformance.keras_models import KERAS, randomize
from support.cli import predict, trueshape

IDS = np.int32([[3, 1, 8, 0, 0], [2, 7, 4, 5, 6]])


@pytest.mark.parametrize("steps", [5, None])
def test_recurrent_layers_and_masks(steps, tmp_path):
    keras = KERAS[3]
    layers = keras.layers
    ids = keras.Input((steps,), dtype="int32", name="ids")
    plain, masked = layers.Embedding(9, 4)(ids), layers.Embedding(9, 4, mask_zero=True)(ids)
    lower = layers.LSTM(3, return_sequences=True)(masked)
    outputs = [
        layers.LSTM(3, name="last")(plain),
        layers.SimpleRNN(3, return_sequences=True, go_backwards=True, name="backwards")(plain),
        layers.GRU(2, name="stacked")(lower),
        layers.Bidirectional(layers.GRU(2, return_sequences=True), name="both")(masked),
    ]
    model = keras.Model(ids, outputs)
    randomize(model, np.random.default_rng(0))
    model.save(tmp_path / "model.keras")
    trueshape("convert", tmp_path / "model.keras", "--to", "saved_model", "-o", tmp_path / "saved")
    flags = ["--saved-model", tmp_path / "saved", "--output", tmp_path / "model.onnx"]
    subprocess.run([sys.executable, "-m", "tf2onnx.convert", *flags], check=True)

    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    expected = predict(tmp_path / "model.keras", [IDS], tmp_path)
    found = session.run(list(expected), {"ids": IDS})
    for ours, y in zip(found, expected.values(), strict=True):
        np.testing.assert_allclose(ours, y, atol=1e-5)
