"""A Lambda that is read from its bytecode computes what Keras does, before and after conversion."""

import functools
import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from tf_keras.src import backend as old_backend

from conformance import consumers
from conformance import keras_lambda_cases as cases
from conformance.consumers import assert_same, outputs_of
from conformance.keras_models import KERAS, assert_conforms, randomize
from support.cli import data_arguments, report, trueshape

K = KERAS[2].backend
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.uniform(0.1, 0.9, (2, 3, 4, 6)).astype("float32")
INPUTS = {
    "x": X,
    "y": Y,
    "z": X - Y,
    "image": X.reshape(3, 4, 2, 3),
    "ids": RANDOM.integers(0, 4, (3, 4), "int32"),
}
IDS = {"ids": np.int32([[3, 1, 8, 0, 0], [0, 7, 4, 5, 6]])}
GROUPS = {
    "portable": cases.PORTABLE,
    "tensorflow": cases.OF_TENSORFLOW,
    "only_in_keras_2": cases.ONLY_IN_KERAS_2,
    "keras_ops": cases.OF_KERAS_OPS,
    "only_in_keras_3": cases.ONLY_IN_KERAS_3,
}
# Each group, with the Keras that saves it and those that it converts to.
ROUTES = [
    ("portable", 2, [2, 3]),
    ("portable", 3, [3]),
    ("tensorflow", 2, [2, 3]),
    ("tensorflow", 3, []),
    ("only_in_keras_2", 2, [2]),
    ("keras_ops", 3, [2, 3]),
    ("only_in_keras_3", 3, [3]),
]


def function_of(source, version):
    # A few old functions are no longer public, and Keras 3 has its own copies of the others.
    backend = vars(old_backend) | (vars(tf.keras.backend) if version == 3 else {})
    names = {"K": SimpleNamespace(**backend), "keras": KERAS[version], "ops": KERAS[3].ops}
    return eval(source, {"tf": tf, "np": np, "math": math, **names})


@functools.cache
def model_of(group, version):
    """Has an output for each body in the group, whose name says which it is."""
    keras = KERAS[version]
    inputs = {n: keras.Input(x.shape[1:], dtype=x.dtype.name, name=n) for n, x in INPUTS.items()}
    outputs = []
    for number, body in enumerate(GROUPS[group]):
        indexed = re.sub(
            r"(?<![\w.])(x|y|z|image|ids)\b", lambda name: f"t[{list(INPUTS).index(name[0])}]", body
        )
        name = "_".join([f"f{number}", *re.findall(r"[a-zA-Z]\w*", body)[:4]])
        function = function_of(f"lambda t: {indexed}", version)
        outputs.append(keras.layers.Lambda(function, name=name)(list(inputs.values())))
    return keras.Model(list(inputs.values()), outputs)


def assert_close(found, expected, label):
    floats = [{n: np.float64(y) for n, y in outputs.items()} for outputs in (found, expected)]
    assert_same(*floats, label)
    assert {n: y.dtype for n, y in found.items()} == {n: y.dtype for n, y in expected.items()}


def assert_rescued(model, inputs, folder, versions, suffixes=("h5", "keras")):
    """Converts the model for each Keras, which loads it in its safe mode."""
    source = folder / "source.h5"
    model.save(source)
    expected = outputs_of(model, inputs)
    for version in versions:
        for path in (folder / f"out{version}.{suffix}" for suffix in suffixes):
            report("convert", source, "-o", path, "--keras-version", version)
            assert "Lambda" not in {layer["op"] for layer in report("inspect", path)["layers"]}
            assert_close(consumers.in_keras(version, path, inputs), expected, path.name)


def assert_runs_in_tfjs(model, inputs, folder, to="tfjs_layers_model"):
    model.save(folder / "source.h5")
    report("convert", folder / "source.h5", "--to", to, "-o", folder / to)
    assert_same(consumers.in_tfjs([(folder / to, inputs)])[0], outputs_of(model, inputs), to)


@pytest.mark.parametrize(("group", "version"), [route[:2] for route in ROUTES])
def test_each_function_computes_what_keras_does(group, version, tmp_path):
    assert_conforms(model_of(group, version), list(INPUTS.values()), tmp_path)


@pytest.mark.parametrize(("group", "version", "targets"), [route for route in ROUTES if route[2]])
def test_each_function_becomes_layers_that_keras_loads(group, version, targets, tmp_path):
    assert_rescued(model_of(group, version), INPUTS, tmp_path, targets)


def test_portable_functions_become_layers_of_tfjs(tmp_path):
    assert_runs_in_tfjs(model_of("portable", 2), INPUTS, tmp_path)


def siamese(keras):
    def distance(vects):
        x, y = vects
        total = K.sum(K.square(x - y), axis=1, keepdims=True)
        return K.sqrt(K.maximum(total, K.epsilon()))

    scale = keras.layers.Lambda(lambda x: x / 127.5 - 1)
    tower = keras.Sequential([keras.Input((4, 6)), scale, keras.layers.Flatten()])
    tower.add(keras.layers.Dense(3))
    pair = [keras.Input((4, 6), name=name) for name in "xy"]
    # Keras 3 saves only the name of a function that is not called this.
    distance.__name__ = "<lambda>"
    joined = keras.layers.Lambda(distance, name="distance")([tower(x) for x in pair])
    return keras.Model(pair, joined), {"x": X * 255, "y": Y * 255}


def chained(keras):
    layers, gain = keras.layers, 0.5
    steps = [
        keras.Input((4, 6), name="x"),
        layers.Lambda(lambda x, shift, power=2: x**power * gain + shift, arguments={"shift": 3}),
        layers.TimeDistributed(layers.Lambda(lambda x: x / 255)),
        layers.Dense(3),
        layers.Lambda(lambda x: tf.reduce_mean(x, axis=1), output_shape=lambda s: (s[0], s[2])),
        layers.Dense(2, name="out"),
    ]
    return keras.Sequential(steps), {"x": X}


def shared_with_several_outputs(keras):
    x = keras.Input((4, 6), name="x")
    halves = keras.layers.Lambda(lambda x: tf.split(x, 2, axis=2))
    first, second = halves(x)
    third, _ = halves(keras.layers.Dense(6)(x))
    return keras.Model(x, keras.layers.Concatenate(name="out")([second, third, first])), {"x": X}


def dropping_a_mask(keras):
    layers = keras.layers
    ids = keras.Input((5,), dtype="int32", name="ids")
    scaled = layers.Lambda(lambda x: x * 2)(layers.Embedding(9, 3, mask_zero=True)(ids))
    return keras.Model(ids, layers.SimpleRNN(2, name="out")(scaled)), IDS


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("make", [siamese, chained, shared_with_several_outputs, dropping_a_mask])
def test_whole_models_are_rescued(make, version, tmp_path):
    model, inputs = make(KERAS[version])
    randomize(model, np.random.default_rng(0))
    assert_conforms(model, list(inputs.values()), tmp_path)
    assert_rescued(model, inputs, tmp_path, [2, 3])
    to = "tfjs_graph_model" if make is siamese else "tfjs_layers_model"
    assert_runs_in_tfjs(model, inputs, tmp_path, to)


def test_a_lambda_may_read_and_pass_on_a_mask(tmp_path):
    keras = KERAS[2]
    ids = keras.Input((5,), dtype="int32", name="ids")
    words = keras.layers.Embedding(9, 3, mask_zero=True)(ids)
    kept = keras.layers.Lambda(lambda x: x * 2, mask=lambda x, mask: mask)(words)
    read = keras.layers.Lambda(lambda x, mask: x * K.cast(mask[..., None], "float32"))(words)
    model = keras.Model(ids, [keras.layers.SimpleRNN(2)(kept), read])
    assert_conforms(model, [IDS["ids"]], tmp_path)
    refused = report(
        "convert",
        tmp_path / "model.h5",
        "-o",
        tmp_path / "out.keras",
        "--keras-version",
        3,
        status=1,
    )
    assert {finding["cause"] for finding in refused["findings"]} == {
        layer.name for layer in model.layers if isinstance(layer, keras.layers.Lambda)
    }


@pytest.mark.parametrize("version", [2, 3])
def test_inputs_are_cast_to_the_dtype_of_the_layer(version, tmp_path):
    keras = KERAS[version]
    x = keras.Input((4, 6), dtype="float64", name="x")
    outputs = [
        keras.layers.Lambda(lambda x: tf.exp(x / 3), dtype=dtype, name=dtype)(x)
        for dtype in ("float32", "float64")
    ]
    model = keras.Model(x, outputs)
    assert_conforms(model, [np.float64(X)], tmp_path)
    assert_rescued(model, {"x": np.float64(X)}, tmp_path, [version], ["keras"])


def test_training_through_a_lambda_follows_keras(tmp_path):
    keras = KERAS[2]
    model, inputs = siamese(keras)
    model.compile(keras.optimizers.SGD(0.01), "mse")
    model.save(tmp_path / "model.h5")
    labels = np.float32([[0], [1], [2]])
    model.fit(list(inputs.values()), labels, epochs=3, verbose=0)
    data = [*data_arguments(tmp_path, inputs), *data_arguments(tmp_path, [labels], "--label")]
    trueshape("train", tmp_path / "model.h5", *data, "--epochs", 3, "-o", tmp_path / "out.h5")
    report("convert", tmp_path / "out.h5", "-o", tmp_path / "rescued.h5")
    assert_same(consumers.in_keras(2, tmp_path / "rescued.h5", inputs), outputs_of(model, inputs))
