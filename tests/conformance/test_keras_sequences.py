"""Layers for sequences, with masks, against Keras 2 and 3."""

import numpy as np
import pytest
import tensorflow as tf

from conformance import keras_sequence_cases as cases
from conformance.keras_models import KERAS, assert_conforms, randomize
from support.cli import data_arguments, trueshape

BATCH = 3


def build_all_cases(generation):
    """One model with all the outputs: saving and starting cost more than computing."""
    keras = KERAS[generation]
    inputs = cases.Inputs(
        keras.Input((cases.STEPS, cases.FEATURES)),
        keras.Input((cases.MEMORY_STEPS, cases.FEATURES)),
        keras.Input((cases.UNITS,)),
        keras.Input((cases.STEPS, 4, 4, 2)),
        keras.Input((cases.STEPS,), dtype="int32"),
    )
    labels, outputs = [], []
    for family in cases.FAMILIES:
        for label, results in family(keras.layers, inputs, generation):
            for index, result in enumerate(tf.nest.flatten(results)):
                labels.append(f"{label}, output {index}")
                outputs.append(result)
    model = keras.Model(list(inputs), outputs)
    randomize(model, np.random.default_rng(0))
    return model, labels


def data_for(model):
    """Masked steps lead in one example, trail in the next, and lie between others in the last."""
    random = np.random.default_rng(1)
    arrays = [random.normal(0, 1, (BATCH, *x.shape[1:])).astype("float32") for x in model.inputs]
    arrays[-1] = random.integers(1, cases.VOCABULARY, arrays[-1].shape, "int32")
    for array in (arrays[0], arrays[1], arrays[-1]):
        array[0, :2] = array[1, -2:] = array[2, 2] = 0
    return arrays


@pytest.mark.parametrize("generation", KERAS)
def test_every_layer_with_its_options(generation, tmp_path):
    model, labels = build_all_cases(generation)
    assert_conforms(model, data_for(model), tmp_path, labels=labels)


@pytest.mark.parametrize("generation", KERAS)
def test_the_gradient_of_every_weight(generation, tmp_path):
    """One step of plain descent at a rate of 1 takes exactly the gradient off each weight."""
    keras = KERAS[generation]
    parts, _ = build_all_cases(generation)
    joined = keras.layers.Concatenate()([keras.layers.Flatten()(y) for y in parts.outputs])
    model = keras.Model(parts.inputs, joined)
    model.compile(keras.optimizers.SGD(1.0), "mse")
    inputs = data_for(model)
    with tf.GradientTape() as tape:
        predictions = model([tf.constant(x) for x in inputs])
        # Far-off labels make the gradients large beside the rounding of the weights.
        labels = np.random.default_rng(2).normal(0, 1000, predictions.shape).astype("float32")
        loss = tf.reduce_mean(tf.square(predictions - labels))
    gradients = tape.gradient(loss, model.trainable_weights)
    before = [weight.numpy() for weight in model.trainable_weights]

    path, trained = tmp_path / "model.h5", tmp_path / "trained.h5"
    model.save(path)
    data = data_arguments(tmp_path, inputs) + data_arguments(tmp_path, [labels], "--label")
    trueshape("train", path, *data, "--epochs", 1, "-o", trained)
    model.load_weights(trained)
    for weight, old, gradient in zip(model.trainable_weights, before, gradients, strict=True):
        expected = tf.convert_to_tensor(gradient).numpy()
        allowed = 2e-4 * max(np.abs(expected).max(), 1)
        name = getattr(weight, "path", weight.name)
        np.testing.assert_allclose(old - weight.numpy(), expected, atol=allowed, err_msg=name)
