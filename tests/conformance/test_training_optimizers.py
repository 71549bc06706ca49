"""Every optimizer and schedule: Trueshape takes over from Keras, and Keras takes over again."""

import json

import numpy as np
import pytest

from conformance.keras_models import KERAS
from conformance.keras_training import (
    BATCH,
    SAMPLES,
    assert_same_history,
    assert_same_variables,
    close,
    fit,
    train,
)
from conformance.tfjs_models import fit_in_tfjs, layer, predict_in_tfjs
from support.cli import predict

RANDOM = np.random.default_rng(0)
# Ids repeat within a batch, and some are missing from the last.
IDS = np.concatenate([RANDOM.integers(0, 5, (SAMPLES - 2, 3)), [[0, 0, 1], [1, 2, 0]]])
Y = RANDOM.normal(size=(SAMPLES, 2)).astype("float32")

FTRL = {"l1_regularization_strength": 0.01, "l2_shrinkage_regularization_strength": 0.1}
OF_ALL = [
    ("SGD", {"momentum": 0.8, "nesterov": True}),
    ("Adam", {"amsgrad": True, "clipnorm": 0.1}),
    ("RMSprop", {"global_clipnorm": 0.2}),
    ("RMSprop", {"momentum": 0.5, "centered": True}),
    ("Adagrad", {"clipvalue": 0.02}),
    ("Adadelta", {}),
    ("Adamax", {}),
    ("Ftrl", {**FTRL, "beta": 0.1}),
]
OF_NEW = [
    ("SGD", {"weight_decay": 0.1, "momentum": 0.5}),
    ("AdamW", {"use_ema": True, "ema_momentum": 0.7, "ema_overwrite_frequency": 4}),
    ("Lion", {}),
]
CASES = {
    "legacy": [*OF_ALL, ("SGD", {"decay": 0.1}), ("Nadam", {})],
    2: [*OF_ALL, *OF_NEW, ("Adafactor", {})],
    3: [
        *OF_ALL,
        *OF_NEW,
        ("Adam", {"gradient_accumulation_steps": 2}),
        ("Adafactor", {}),
        ("Nadam", {}),
        ("Lamb", {}),
        ("Muon", {}),
        ("ScheduleFreeAdamW", {"warmup_steps": 5}),
    ],
}
SCHEDULES = [
    ("ExponentialDecay", [0.1, 2, 0.7]),
    ("InverseTimeDecay", [0.1, 2, 0.7, True]),
    ("PiecewiseConstantDecay", [[1, 4], [0.1, 0.05, 0.2]]),
    ("PolynomialDecay", [0.1, 2, 0.01, 2.0, True]),
    ("CosineDecay", [0.01, 3, 0.1, "cosine", 0.2, 2]),
    ("CosineDecayRestarts", [0.1, 2, 1.7, 0.8, 0.1]),
]


def embedding_model(keras):
    keras.utils.set_random_seed(1)
    table = keras.layers.Embedding(7, 4, keras.initializers.RandomNormal(stddev=1))
    layers = [table, keras.layers.Flatten(), keras.layers.Dense(2)]
    return keras.Sequential([keras.Input([3]), *layers])


def variables_of(optimizer):
    return optimizer.variables() if callable(optimizer.variables) else optimizer.variables


def assert_resumes_alike(keras, optimizer, path):
    model = embedding_model(keras)
    model.compile(optimizer, "mean_squared_error", run_eagerly=True)
    fit(model, IDS, Y)
    model.save(path)
    history, trained = train(path, [IDS], [Y])
    assert_same_history(history, fit(model, IDS, Y))
    loaded = keras.models.load_model(trained)
    assert_same_variables(loaded.weights, model.weights)
    assert_same_variables(variables_of(loaded.optimizer), variables_of(optimizer))


@pytest.mark.parametrize(
    ("flavour", "name", "settings"), [(f, *case) for f, cases in CASES.items() for case in cases]
)
def test_optimizer(tmp_path, flavour, name, settings):
    keras = KERAS[3 if flavour == 3 else 2]
    family = keras.optimizers.legacy if flavour == "legacy" else keras.optimizers
    path = tmp_path / ("model.keras" if flavour == 3 else "model.h5")
    assert_resumes_alike(keras, getattr(family, name)(0.05, **settings), path)


@pytest.mark.parametrize("has_run", [False, True])
def test_nadam_of_keras2_as_it_is_compiled(tmp_path, has_run):
    keras, path = KERAS[2], tmp_path / "model.h5"
    model = embedding_model(keras)
    model.compile(keras.optimizers.Nadam(0.05), "mean_squared_error")
    if has_run:
        model.train_on_batch(IDS, Y)
    model.save(path)
    if has_run:
        model = keras.models.load_model(path)
    history, trained = train(path, [IDS], [Y], epochs=2)
    assert_same_history(history, fit(model, IDS, Y, 2))
    assert_same_variables(keras.models.load_model(trained).weights, model.weights)


@pytest.mark.parametrize(("name", "arguments"), SCHEDULES)
def test_schedule(tmp_path, name, arguments):
    keras = KERAS[3]
    schedule = getattr(keras.optimizers.schedules, name)(*arguments)
    assert_resumes_alike(keras, keras.optimizers.SGD(schedule), tmp_path / "model.keras")


@pytest.mark.parametrize("suffix", ["h5", "keras"])
@pytest.mark.parametrize("version", KERAS)
def test_keras_loads_the_choices_that_replace_its_own(tmp_path, version, suffix):
    keras = KERAS[version]
    model = embedding_model(keras)
    model.save(tmp_path / f"model.{suffix}")
    decay = {"initial_learning_rate": 0.1, "decay_steps": 2, "decay_rate": 0.5}
    rate = {"class_name": "ExponentialDecay", "config": decay}
    optimizer = json.dumps({"class_name": "AdamW", "config": {"learning_rate": rate}})
    loss = json.dumps({"class_name": "Huber", "config": {"delta": 0.5}})
    choices = ["--loss", "mse" if suffix == "h5" else loss, "--optimizer", optimizer]
    history, trained = train(tmp_path / f"model.{suffix}", [IDS], [Y], *choices)

    loaded = keras.models.load_model(trained)
    assert type(loaded.optimizer).__name__ == "AdamW"
    schedule = keras.optimizers.schedules.ExponentialDecay(**decay)
    model.compile(keras.optimizers.AdamW(schedule), loaded.loss, run_eagerly=True)
    assert_same_history(history, fit(model, IDS, Y))
    assert_same_variables(loaded.weights, model.weights)
    # Keras 3 never restores an optimizer's state from an .h5 file.
    if (version, suffix) != (3, "h5"):
        assert_same_variables(loaded.optimizer.variables, model.optimizer.variables)


@pytest.mark.parametrize("suffix", ["h5", "keras"])
@pytest.mark.parametrize("version", KERAS)
def test_keras_loads_a_new_head(tmp_path, version, suffix):
    keras = KERAS[version]
    layers = keras.layers
    images = keras.Input([1, 1, 3])
    scores = layers.Reshape([9])(layers.Conv2D(9, 1)(layers.Dense(4, "tanh")(images)))
    model = keras.Model(images, layers.Activation("softmax")(scores))
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.save(tmp_path / f"model.{suffix}")
    x = np.float32(IDS.reshape(-1, 1, 1, 3))
    _, trained = train(tmp_path / f"model.{suffix}", [x], [IDS[:, 0]], "--classes", 5)
    (ours,) = predict(trained, [x], tmp_path).values()
    assert ours.shape == (SAMPLES, 5)
    close(ours, keras.models.load_model(trained)(x), "predictions")


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Adam", {"epsilon": 1e-2}),
        ("RMSprop", {"momentum": 0.5, "centered": True}),
        ("SGD", {"momentum": 0.5, "nesterov": True}),
        ("Adadelta", {}),
    ],
)
def test_tfjs_resumes(tmp_path, name, settings):
    folder, x = tmp_path / "model", np.float32(IDS)
    folder.mkdir()
    predict_in_tfjs(folder, [x], [(layer("dense", units=2), [0])])
    optimizer = json.dumps({"class_name": name, "config": {"learning_rate": 0.05, **settings}})
    choices = ["--loss", "mae", "--optimizer", optimizer]
    (theirs,) = fit_in_tfjs(train(folder, [x], [Y], *choices)[1], x, Y, BATCH)
    (ours,) = predict(train(folder, [x], [Y], *choices, epochs=2)[1], [x], tmp_path).values()
    close(ours, theirs, "predictions")
