"""The Keras models of the race, with seeded weights, and Keras's answers for them."""

import json
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from figures import Array
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

VOCABULARY = 5000
TRAINING_BATCH = {"mlp": 128, "lstm": 32, "transformer": 8}


def mlp() -> Any:
    hidden = [layers.Dense(width, "relu") for width in (512, 256)]
    return keras.Sequential([keras.Input((784,)), *hidden, layers.Dense(10, "softmax")])


def lstm() -> Any:
    return keras.Sequential(
        [
            keras.Input((100,), dtype="int32"),
            layers.Embedding(VOCABULARY, 128),
            layers.LSTM(256, return_sequences=True),
            layers.LSTM(256),
            layers.Dense(10, "softmax"),
        ]
    )


def transformer() -> Any:
    ids = keras.Input((128,), dtype="int32")
    x = layers.Embedding(VOCABULARY, 256)(ids)
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 64)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(256)(layers.Dense(1024, "gelu")(x)))
    return keras.Model(ids, layers.Dense(10, "softmax")(layers.GlobalAveragePooling1D()(x)))


def unet() -> Any:
    def convolve_twice(x: Any, width: int) -> Any:
        for _ in range(2):
            x = layers.Conv2D(width, 3, padding="same", activation="relu")(x)
        return x

    image = keras.Input((128, 128, 3))
    x, skips = convolve_twice(image, 16), []
    for width in (32, 64, 128):
        skips.append(x)
        x = convolve_twice(layers.MaxPooling2D()(x), width)
    for width in (64, 32, 16):
        x = layers.Concatenate()([layers.Conv2DTranspose(width, 2, 2)(x), skips.pop()])
        x = convolve_twice(x, width)
    return keras.Model(image, layers.Conv2D(4, 1, activation="softmax")(x))


def build(name: str) -> Any:
    keras.utils.set_random_seed(0)
    own = {builder.__name__: builder for builder in (mlp, lstm, transformer, unet)}
    return own[name]() if name in own else getattr(keras.applications, name)(weights=None)


def examples(model: Any, count: int) -> Array:
    tensor = model.inputs[0]
    shape, random = (count, *tensor.shape[1:]), np.random.default_rng(0)
    if tensor.dtype == "int32":
        return random.integers(0, VOCABULARY, shape, np.int32)
    scales_itself = any(isinstance(layer, layers.Rescaling) for layer in model.layers)
    return random.uniform(0, 255 if scales_itself else 1, shape).astype(np.float32)


def calibrate(model: Any) -> None:
    """Gives batch normalisation real statistics; with its initial ones the signal dies out."""
    norms = [layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)]
    momenta = [norm.momentum for norm in norms]
    for norm in norms:
        norm.momentum = 0.0
    model(examples(model, 4), training=True)
    for norm, momentum in zip(norms, momenta, strict=True):
        norm.momentum = momentum


def load(folder: Path) -> Any:
    """The model that the folder is named after, as NAME or NAME@BATCH."""
    path = folder / "model.keras"
    if not path.exists():
        model = build(folder.name.partition("@")[0])
        calibrate(model)
        model.compile(keras.optimizers.SGD(1e-3), "sparse_categorical_crossentropy")
        model.save(path)
    return keras.saving.load_model(path)


def prepare(folder: Path) -> None:
    """Writes an input, its result, and the frozen SavedModel that the peers start from."""
    model = load(folder)
    x = examples(model, int(folder.name.partition("@")[2] or 1))
    np.save(folder / "x.npy", x)
    np.save(folder / "expected.npy", np.asarray(model(x)))
    signature = [tf.TensorSpec(x.shape, x.dtype, "x")]
    traced = tf.function(lambda x: model(x, training=False), input_signature=signature)
    frozen = convert_variables_to_constants_v2(
        traced.get_concrete_function(), lower_control_flow=False
    )
    module = tf.Module()
    module.serve = tf.function(lambda x: frozen(x)[0], input_signature=signature)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder / "saved_model"), module.serve, options)


def prepare_train(folder: Path) -> None:
    """Writes one epoch's data, and what Keras makes of it."""
    model, batch = load(folder), TRAINING_BATCH.get(folder.name, 4)
    steps = 128 if folder.name == "mlp" else 4
    x = examples(model, batch * steps)
    *shape, classes = model.outputs[0].shape
    y = np.random.default_rng(1).integers(0, classes, (len(x), *shape[1:]), np.int32)
    np.save(folder / "train_x.npy", x)
    np.save(folder / "train_y.npy", y)
    loss = model.fit(x, y, batch_size=batch, shuffle=False, verbose=0).history["loss"][0]
    model.save(folder / "trained.keras")
    (folder / "facts.json").write_text(json.dumps({"batch": batch, "steps": steps, "loss": loss}))
