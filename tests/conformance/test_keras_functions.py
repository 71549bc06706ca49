"""Functions applied to a model's tensors, which Keras saves as nodes between its layers."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from conformance.keras_function_cases import FUNCTIONS, ROW
from conformance.keras_models import KERAS, assert_conforms

RANDOM = np.random.default_rng(0)
DATA = [
    *(RANDOM.normal(0, 2, (2, *shape)).astype("float32") for shape in [(4, 6), (4, 6), (6, 8, 3)]),
    RANDOM.integers(0, 4, (2, 4), "int32"),
]


def model_of(generation, families):
    keras = KERAS[generation]
    inputs = [keras.Input(array.shape[1:], dtype=array.dtype.name) for array in DATA]
    return keras.Model(inputs, tf.nest.flatten([list(family(*inputs)) for family in families]))


@pytest.mark.parametrize(("generation", "suffix"), [(2, "h5"), (3, "keras")])
def test_every_function(generation, suffix, tmp_path):
    assert_conforms(model_of(generation, FUNCTIONS[generation]), DATA, tmp_path, [suffix])


@pytest.mark.parametrize(("generation", "suffix"), [(2, "keras"), (3, "h5")])
def test_arguments_as_the_other_format_spells_them(generation, suffix, tmp_path):
    def some(x, y, image, ids):
        return [1 - x[:, 1:, None], x * ROW / y, (ids > 1)[0]]

    assert_conforms(model_of(generation, [some]), DATA, tmp_path, [suffix])


def op_layer(function, *inputs):
    """The layer that TensorFlow 2.3 and earlier made of the last op in `function`."""
    with tf.Graph().as_default():
        op = tf.nest.flatten(function(*(tf.compat.v1.placeholder(x.dtype) for x in inputs)))[0].op
        constants = {i: tf.get_static_value(x) for i, x in enumerate(op.inputs)}
    constants = {i: value for i, value in constants.items() if value is not None}
    layer = tf_keras.src.engine.base_layer.TensorFlowOpLayer
    return layer(op.node_def.SerializeToString(), op.name, constants)(list(inputs))


def test_the_op_layers_of_early_tensorflow_2(tmp_path):
    x, ids = tf_keras.Input((4, 6)), tf_keras.Input((4,), dtype="int64")
    outputs = [
        op_layer(lambda x: 2 - x, x),
        op_layer(lambda x: x * ROW, x),
        op_layer(lambda ids: ids + 1, ids),
        op_layer(lambda x: x[:, 1:, 2], x),
        op_layer(lambda ids: tf.reshape(ids, [-1, 2, 2]), ids),
        op_layer(lambda x: tf.reduce_mean(x, [1], keepdims=True), x),
        op_layer(lambda a, b: tf.concat([a, b], 1), x, x),
        op_layer(lambda ids: tf.split(ids, 2, -1), ids),
        op_layer(lambda x: tf.pad(x, [[0, 0], [1, 0], [0, 2]]), x),
    ]
    model = tf_keras.Model([x, ids], tf.nest.flatten(outputs))
    assert_conforms(model, [DATA[0], DATA[3].astype("int64")], tmp_path, ["h5"])
