"""Loss scaling under mixed_float16, where half floats overflow and underflow."""

import numpy as np
import pytest

from conformance.keras_models import KERAS
from conformance.keras_training import SAMPLES, assert_same_variables, fit, train

# Sums of a few such numbers are exact in half floats, in any order.
X = np.float32(np.random.default_rng(0).integers(1, 3, (SAMPLES, 2)))
SMALL, LARGE = np.full((SAMPLES, 1), 2**-5, "float32"), np.full((SAMPLES, 1), 12, "float32")


@pytest.fixture
def keras(version):
    KERAS[version].mixed_precision.set_global_policy("mixed_float16")
    yield KERAS[version]
    KERAS[version].mixed_precision.set_global_policy("float32")


def faint_model(keras, gain=2**-11):
    """With the default gain, the first layer's gradient is too small for a half float."""
    kernels = [keras.initializers.Constant(value) for value in (1, gain, gain)]
    layers = [keras.layers.Dense(1, use_bias=False, kernel_initializer=k) for k in kernels]
    return keras.Sequential([keras.Input([2]), *layers])


@pytest.mark.parametrize("suffix", ["h5", "keras"])
@pytest.mark.parametrize("version", KERAS)
def test_a_chosen_optimizer_is_scaled_and_stays_so(tmp_path, keras, suffix):
    model = faint_model(keras)
    model.layers[1].trainable = model.layers[2].trainable = False
    model.save(path := tmp_path / f"model.{suffix}")
    choices = ["--loss", "mse", "--optimizer", "sgd", "--learning-rate", 2**20]
    train(path, [X], [SMALL], *choices)[1].replace(path)
    _, trained = train(path, [X], [SMALL])

    model.compile(keras.optimizers.SGD(2.0**20), "mse")
    fit(model, X, SMALL, 2)
    assert model.get_weights()[0].min() > 1.1
    loaded = keras.models.load_model(trained)
    assert type(loaded.optimizer) is type(model.optimizer)
    assert_same_variables(loaded.weights, model.weights)


@pytest.mark.parametrize(
    ("version", "suffix", "family"),
    [(3, "keras", None), (3, "h5", None), (2, "keras", None), (2, "h5", None), (2, "h5", "legacy")],
)
def test_steps_that_overflow_are_skipped(tmp_path, keras, version, suffix, family):
    model = faint_model(keras, gain=1)
    optimizers = getattr(keras.optimizers, family) if family else keras.optimizers
    model.compile(optimizers.Adam(2**-6), "mse")
    model.save(path := tmp_path / f"model.{suffix}")
    _, trained = train(path, [X], [LARGE], epochs=4)
    fit(model, X, LARGE, 4)
    assert 1 < model.get_weights()[0].min() < 1 + 10 * 2**-6
    assert_same_variables(keras.models.load_model(trained).weights, model.weights)


@pytest.mark.parametrize("version", [3])
@pytest.mark.parametrize("growth_steps", [None, 2])
def test_the_scale_is_resumed_and_saved(tmp_path, keras, growth_steps):
    model = faint_model(keras, gain=1)
    optimizer = keras.optimizers.SGD(2**-12, momentum=0.5)
    if growth_steps:
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer, 256, growth_steps)
    model.compile(optimizer, "mse")
    fit(model, X, LARGE)
    model.save(path := tmp_path / "model.keras")
    _, trained = train(path, [X], [LARGE], epochs=3)
    fit(model, X, LARGE, 3)
    # The file is enough: Keras needs no global policy to go on from it.
    keras.mixed_precision.set_global_policy("float32")
    loaded = keras.models.load_model(trained)
    assert_same_variables(loaded.weights, model.weights)
    assert_same_variables(loaded.optimizer.variables, model.optimizer.variables)


@pytest.mark.parametrize("version", [3])
@pytest.mark.parametrize("factor", [None, 1024.0])
def test_a_fixed_scale_or_none(tmp_path, keras, factor):
    model = faint_model(keras)
    model.layers[1].trainable = model.layers[2].trainable = False
    model.compile(
        keras.optimizers.SGD(2.0**20, loss_scale_factor=factor), "mse", auto_scale_loss=False
    )
    model.save(path := tmp_path / "model.keras")
    _, trained = train(path, [X], [SMALL])
    fit(model, X, SMALL)
    assert (model.get_weights()[0].min() > 1) == bool(factor)
    assert_same_variables(keras.models.load_model(trained, compile=False).weights, model.weights)
