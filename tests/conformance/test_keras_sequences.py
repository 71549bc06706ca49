"""Layers for sequences, with masks, against Keras 2 and 3."""

import numpy as np
import pytest
import tensorflow as tf

from conformance import keras_sequence_cases as cases
from conformance.keras_models import KERAS, assert_conforms, randomize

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
