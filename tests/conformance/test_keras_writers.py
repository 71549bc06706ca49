"""Each framework loads the layers models that Trueshape writes, and predicts the same."""

import numpy as np
import pytest

from conformance.keras_models import KERAS
from conformance.layer_outputs import assert_predicts
from conformance.tfjs_models import layer, predict_in_tfjs
from support.cli import data_arguments, trueshape

RANDOM = np.random.default_rng(0)
SAMPLES, LABELS = (RANDOM.normal(size=(6, width)).astype("float32") for width in [3, 2])


def train(source, target):
    data = data_arguments(source.parent, [SAMPLES]) + data_arguments(
        source.parent, [LABELS], "--label"
    )
    trueshape("train", source, *data, "--loss", "mse", "--optimizer", "adam", "-o", target)


@pytest.mark.parametrize("suffix", ["h5", "keras"])
@pytest.mark.parametrize("generation", KERAS)
def test_keras_loads_a_trained_model(generation, suffix, tmp_path):
    keras = KERAS[generation]
    layers = keras.layers
    inner = keras.Sequential([layers.BatchNormalization(), layers.Dense(2, use_bias=False)])
    model = keras.Sequential([keras.Input((3,)), layers.Dense(4), layers.ReLU(), inner])
    source, target = tmp_path / f"model.{suffix}", tmp_path / f"trained.{suffix}"
    model.save(source)
    train(source, target)
    after = keras.models.load_model(target, compile=False)(SAMPLES).numpy()
    assert not np.allclose(after, model(SAMPLES))
    assert_predicts(target, [SAMPLES], [("trained", after)])


def test_tfjs_loads_a_trained_model(tmp_path):
    (before,) = predict_in_tfjs(tmp_path, [SAMPLES], [(layer("dense", units=2), [0])])
    train(tmp_path / "model.json", tmp_path / "trained")
    (after,) = predict_in_tfjs(tmp_path / "trained", [SAMPLES])
    assert not np.allclose(after, before)
    assert_predicts(tmp_path / "trained" / "model.json", [SAMPLES], [("trained", after)])
