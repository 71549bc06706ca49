"""Feed-forward layers and ways to wire them, against Keras 2 and 3, in each file format."""

import numpy as np
import pytest
import tensorflow as tf

from conformance.keras_feed_forward_cases import CASES
from conformance.keras_models import KERAS, assert_conforms, randomize
from support.cli import report

BATCH = 2


def with_mask(keras, x):
    """Masked steps are not left at zero, where leaving them out would change nothing."""
    return keras.layers.Activation("sigmoid")(keras.layers.Masking()(x))


def build_all_cases(generation):
    """One model with an output for each case: saving and starting cost more than computing."""
    keras = KERAS[generation]
    inputs, outputs = {}, {}

    def tensor(shape, position, masked):
        if (shape, position) not in inputs:
            inputs[shape, position] = keras.Input(shape)
        x = inputs[shape, position]
        return with_mask(keras, x) if masked else x

    for case in CASES:
        if generation in case.generations:
            layers = (
                keras.layers if hasattr(keras.layers, case.layer) else keras.layers.experimental
            )
            layer = getattr(layers, case.layer)(*case.arguments, **case.options)
            xs = [tensor(shape, i, case.masked) for i, shape in enumerate(case.shapes)]
            outputs[str(case)] = layer(xs if len(xs) > 1 else xs[0])
    return keras.Model(list(inputs.values()), list(outputs.values())), list(outputs)


def data_for(model, random):
    arrays = [random.normal(0, 2, (BATCH, *x.shape[1:])).astype("float32") for x in model.inputs]
    for array in arrays:
        if array.ndim == 3:
            array[random.random(array.shape[:2]) < 0.3] = 0  # steps for Masking to find
    return arrays


@pytest.mark.parametrize("generation", KERAS)
def test_every_layer_with_its_options(generation, tmp_path):
    model, labels = build_all_cases(generation)
    random = np.random.default_rng(0)
    randomize(model, random)
    assert_conforms(model, data_for(model, random), tmp_path, labels=labels)


def nested_and_partly_frozen(keras):
    layers = keras.layers
    frozen = layers.Dense(4, trainable=False)
    core = keras.Sequential([frozen, layers.BatchNormalization(), layers.Dense(4), layers.PReLU()])
    a, b = keras.Input((4,)), keras.Input((4,))
    block = keras.Model([a, b], [core(a), layers.Add()([core(b), a])])
    x = keras.Input((4,))
    first, second = block([x, layers.Dense(4)(x)])
    return keras.Model(x, [first, *block([second, first])])


def shared_between_models(keras):
    shared = keras.layers.Dense(4, activation="tanh")
    a, b, x = (keras.Input((4,)) for _ in range(3))
    left = keras.Model(a, shared(a))
    right = keras.Model(b, keras.layers.Dense(3)(shared(b)))
    return keras.Model(x, right(left(x)))


def sequential_built_late(keras):
    model = keras.Sequential([keras.layers.Conv1D(3, 2), keras.layers.Flatten()])
    model.build((None, 5, 2))
    return model


def layers_as_activations(keras):
    layers = keras.layers
    return keras.Sequential(
        [
            keras.Input((4,)),
            layers.Dense(4, activation=layers.LeakyReLU(0.1)),
            layers.Dense(3, activation=layers.PReLU()),
        ]
    )


def with_constant_arguments(keras):
    x = keras.Input((4,))
    return keras.Model(x, keras.layers.Multiply()([x, tf.constant([[1.0, -2.0, 3.0, 0.5]])]))


def with_dictionaries(keras):
    x = keras.Input((4,))
    a, b = keras.Input((4,)), keras.Input((3,))
    scaled = keras.layers.Dense(2)(b)
    inner = keras.Model({"z": a, "y": b}, {"w": keras.layers.Dense(5)(a), "v": scaled})
    outputs = inner({"z": x, "y": keras.layers.Dense(3)(x)})
    return keras.Model(x, {"second": outputs["v"], "first": outputs["w"]})


def with_masks_through_merges(keras):
    layers = keras.layers
    a, b = keras.Input((9, 4)), keras.Input((9, 4))
    pairs = [[with_mask(keras, a), with_mask(keras, b)], [with_mask(keras, a), b]]
    merges = [layers.Add, layers.Multiply, layers.Maximum, layers.Concatenate]
    merged = [merge()(pair) for merge in merges for pair in pairs]
    return keras.Model([a, b], [layers.GlobalAveragePooling1D()(x) for x in merged])


def in_mixed_precision(keras):
    layers, half = keras.layers, {"dtype": "mixed_float16"}
    x = keras.Input((5, 4))
    hidden = layers.BatchNormalization(**half)(layers.Conv1D(3, 2, **half)(x))
    return keras.Model(x, layers.Dense(2, activation="tanh", **half)(hidden))


@pytest.mark.parametrize("generation", KERAS)
@pytest.mark.parametrize(
    "build",
    [
        nested_and_partly_frozen,
        shared_between_models,
        sequential_built_late,
        layers_as_activations,
        with_constant_arguments,
        with_dictionaries,
        with_masks_through_merges,
        in_mixed_precision,
    ],
)
def test_wiring_and_the_order_of_weights(build, generation, tmp_path):
    model = build(KERAS[generation])
    random = np.random.default_rng(0)
    randomize(model, random)
    assert_conforms(model, data_for(model, random), tmp_path)


def test_spectral_normalization(tmp_path):
    keras = KERAS[3]  # beside that, Keras 2's cannot be built
    wrapped = keras.layers.SpectralNormalization(keras.layers.Conv2D(3, 2))
    model = keras.Sequential([keras.Input((4, 4, 2)), wrapped])
    assert_conforms(model, data_for(model, np.random.default_rng(0)), tmp_path)


def test_warps_in_training(tmp_path):
    keras = KERAS[2]  # which keeps a call's `training`; the ranges leave nothing to chance
    x = keras.Input((7, 9, 2))
    warps = [
        keras.layers.RandomRotation((0.1, 0.1)),
        keras.layers.RandomZoom((0.2, 0.2), (-0.3, -0.3), "constant", fill_value=2.0),
        keras.layers.RandomTranslation((0.1, 0.1), (-0.3, -0.3), "wrap", "nearest"),
    ]
    model = keras.Model(x, [warp(x, training=True) for warp in warps])
    images = data_for(model, np.random.default_rng(0))
    assert not np.allclose(assert_conforms(model, images, tmp_path, ["h5"])[0], images[0])


def test_an_unpacked_folder(tmp_path):
    model = nested_and_partly_frozen(KERAS[3])
    assert_conforms(model, data_for(model, np.random.default_rng(0)), tmp_path, suffixes=[""])


@pytest.mark.parametrize("suffix", ["h5", "keras"])
def test_code_and_quantised_weights_are_unverified_and_not_errors(suffix, tmp_path):
    keras = KERAS[3]

    class Doubling(keras.layers.Layer):
        def call(self, x):
            return 2 * x

    x = keras.Input((3, 4))
    quantised = keras.layers.Dense(2, name="quantised")
    attention = keras.layers.MultiHeadAttention(1, 2, name="attention")
    outputs = [
        keras.layers.Lambda(lambda x: x if x is not None else None, name="lambda")(x),
        Doubling(name="custom")(x),
        quantised(x),
        attention(x, x),
        keras.layers.Flatten()(x),
    ]
    quantised.quantize("int8")
    attention.query_dense.quantize("int8")
    keras.Model(x, outputs).save(tmp_path / f"model.{suffix}")
    checked = report("check", tmp_path / f"model.{suffix}", status=3)
    causes = {finding["cause"] for finding in checked["findings"]}
    assert causes == {"lambda", "custom", "quantised", "attention"}
    assert checked["outputs"][-1]["shape"] == ["batch", 12]
