"""Saves small models whose meaning depends on the release of Keras, with what it computes.

    python tests/frontends/keras/releases/record.py keras      # or tf_keras

writes a folder beside this script that is named after the installed release. The conformance tests
record the newest releases anew, so only older ones are stored.
"""

import importlib
import sys
import zipfile
from pathlib import Path

import numpy as np

SAMPLES, STEPS, FEATURES = 4, 4, 3


def masks(keras):
    """The second input is masked at other steps than the first, and in one sample at all steps."""
    layers = keras.layers
    inputs = [keras.Input((STEPS, FEATURES)) for _ in range(2)]
    a, b = (layers.Masking()(x) for x in inputs)
    shifted = {"bias_initializer": "ones"}
    a, b, c, d, residual = (layers.Dense(FEATURES, **shifted)(x) for x in (a, b, a, b, a))
    sequences = [
        layers.LSTM(2, return_sequences=True)(a),
        layers.Bidirectional(layers.SimpleRNN(1, return_sequences=True))(a),
        layers.TimeDistributed(layers.Dense(2, **shifted))(a),
        layers.Add()([a, b]),
        layers.Multiply()([a, b]),
        layers.Maximum()([a, b]),
        layers.Attention()([a, b], use_causal_mask=True),
        layers.MultiHeadAttention(1, 2)(c, d, return_attention_scores=True)[0],
        layers.Add()([residual, layers.MultiHeadAttention(1, 2)(residual, residual)]),
    ]
    stack = [layers.Masking(), layers.GRU(2, return_sequences=True), layers.SimpleRNN(1)]
    outputs = [layers.SimpleRNN(1, **shifted)(y) for y in sequences]
    outputs.append(keras.Sequential([keras.Input((STEPS, FEATURES)), *stack])(inputs[0]))
    return keras.Model(inputs, layers.Concatenate()(outputs)), "mean_squared_error"


def modes(keras):
    """Batch norms inside, before, beside and after a call that has a `training` of its own."""
    norm = keras.layers.BatchNormalization
    x = keras.Input((STEPS, FEATURES))
    base = keras.Sequential([keras.Input((STEPS, FEATURES)), norm(momentum=0.5)])
    before = norm(momentum=0.5)(x)
    branches = [norm(momentum=0.5)(before), base(before, training=False), norm(momentum=0.5)(x)]
    after = norm(momentum=0.5)(keras.layers.Concatenate()(branches))
    return keras.Model(x, keras.layers.Flatten()(after)), "mean_squared_error"


def unfrozen(keras):
    """The last layers of a frozen base are unfrozen again."""
    layers = keras.layers
    x = keras.Input((STEPS, FEATURES))
    last = [layers.BatchNormalization(momentum=0.5), layers.Dense(FEATURES)]
    base = keras.Model(x, last[1](last[0](layers.Dense(FEATURES)(x))))
    base.trainable = False
    for layer in last:
        layer.trainable = True
    head = [layers.Flatten(), layers.Dense(2)]
    return keras.Sequential([keras.Input((STEPS, FEATURES)), base, *head]), "mean_squared_error"


def formulas(keras):
    """What a release lacks is replaced by something that all have."""
    layers = keras.layers
    sparse = "sparsemax" if hasattr(keras.activations, "sparsemax") else "softmax"
    model = keras.Sequential(
        [
            keras.Input((STEPS, FEATURES)),
            layers.Dense(3, "hard_sigmoid"),
            layers.ActivityRegularization(l2=0.05),
            layers.Dense(3, sparse),
            layers.Flatten(),
            layers.Dense(2, "sigmoid"),
        ]
    )
    has_tversky = hasattr(keras.losses, "Tversky")
    return model, keras.losses.Tversky(0.2, 0.8) if has_tversky else "mean_squared_error"


CASES = {
    "masks.keras": masks,
    "modes.keras": modes,
    "unfrozen.keras": unfrozen,
    "unfrozen.h5": unfrozen,
    "formulas.keras": formulas,
}


def deflate(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


def record(keras, path):
    """Saves the model, and beside it its data, predictions, and results of one step of training."""
    keras.utils.set_random_seed(0)
    model, loss = CASES[path.name](keras)
    model.compile(keras.optimizers.SGD(0.3), loss, run_eagerly=True)
    model.save(path)
    if path.suffix == ".keras":
        deflate(path)

    random = np.random.default_rng(0)
    inputs = np.float32(random.normal(0.5, 1.5, (2, SAMPLES, STEPS, FEATURES)))
    inputs[0, :2, 2:] = inputs[1, 1, 1] = inputs[1, 2] = 0
    inputs = inputs[: len(model.inputs)]
    x = list(inputs) if len(inputs) > 1 else inputs[0]
    before = model.predict_on_batch(x)
    labels = np.float32(random.integers(0, 2, before.shape))
    loss = model.fit(x, labels, shuffle=False, verbose=0).history["loss"]
    answers = {"before": before, "loss": loss, "after": model.predict_on_batch(x)}
    np.savez_compressed(f"{path}.npz", inputs=inputs, labels=labels, **answers)


if __name__ == "__main__":
    framework = importlib.import_module(sys.argv[1])
    folder = Path(__file__).parent / framework.__version__
    folder.mkdir(exist_ok=True)
    for name in CASES:
        if name.endswith(".keras"):  # .h5 files are large
            record(framework, folder / name)
