"""Live models of Keras 2 and Keras 3."""

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from conformance.layer_outputs import assert_predicts

KERAS = {2: tf_keras, 3: keras}


def randomize(model, random):
    """All different, so that none can be swapped. Variances stay positive."""
    for weight in model.weights:
        if "float" in str(weight.dtype):
            sign = 1 if "variance" in weight.name else random.choice([-1, 1], weight.shape)
            weight.assign(np.float32(sign * random.uniform(0.2, 1, weight.shape)))
    for layer in model.layers:
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()


def assert_conforms(model, inputs, folder, suffixes=("h5", "keras"), labels=None):
    """Saves the model in each format, and compares what Trueshape computes from that.

    Returns the outputs of Keras.
    """
    tensors = [tf.constant(array) for array in inputs]
    outputs = tf.nest.flatten(model(tensors if len(tensors) > 1 else tensors[0], training=False))
    labels = labels or [output._keras_history[0].name for output in model.outputs]
    expected = [(label, np.asarray(y)) for label, y in zip(labels, outputs, strict=True)]
    for suffix in suffixes:
        path = folder / f"model.{suffix}" if suffix else folder / "unpacked"
        model.save(path, **({} if suffix else {"zipped": False}))
        assert_predicts(path, inputs, expected)
    return [y for _, y in expected]
