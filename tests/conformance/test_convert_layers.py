"""A converted model of layers loads in its newest consumer, and means the same there."""

import json
import zipfile

import numpy as np
import pytest

from conformance import consumers
from conformance.consumers import assert_same, outputs_of
from conformance.keras_models import KERAS, randomize
from support.cli import data_arguments, report

IDS = {"ids": np.int32([[3, 1, 8, 0, 0], [0, 7, 4, 5, 6]])}
SIGNALS = {"signals": np.float32(IDS["ids"][..., None] * [0.1, -0.2])}


def stacked(keras):
    layers = keras.layers
    first = [
        keras.Input((None,), dtype="int32", name="ids"),
        layers.Embedding(9, 3, mask_zero=True),
    ]
    rest = [layers.LSTM(3, return_sequences=True), layers.Dropout(0.5), layers.LSTM(2, name="y")]
    return keras.Sequential(first + rest), IDS


def pooled(keras):
    layers = keras.layers
    x = keras.Input((5, 2), name="signals")
    y = layers.TimeDistributed(layers.Dense(3))(layers.Masking()(x))
    return keras.Model(x, layers.GlobalAveragePooling1D(name="y")(y)), SIGNALS


def decoder(keras):
    layers = keras.layers
    ids = keras.Input((5,), dtype="int32", name="ids")
    words = layers.Embedding(9, 3, mask_zero=True)(ids)
    y = layers.SimpleRNN(3, name="y")(words, initial_state=layers.SimpleRNN(3)(words))
    return keras.Model(ids, y), IDS


def convolved(keras):
    layers = keras.layers
    first = [keras.Input((5,), dtype="int32", name="ids"), layers.Embedding(9, 3, mask_zero=True)]
    rest = [layers.Conv1D(3, 2), layers.Bidirectional(layers.LSTM(2)), layers.Softmax(name="y")]
    return keras.Sequential(first + rest), IDS


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("make", [stacked, pooled, decoder, convolved])
def test_each_layer_gets_the_mask_that_it_had(make, version, tmp_path):
    model, inputs = make(KERAS[version])
    randomize(model, np.random.default_rng(0))
    expected, source, other = outputs_of(model, inputs), tmp_path / "source.keras", 5 - version
    model.save(source)
    for path in (tmp_path / "out.h5", tmp_path / "out.keras"):
        report("convert", source, "-o", path, "--keras-version", other)
        assert_same(consumers.in_keras(other, path, inputs), expected, path.name)
    if make is not pooled:  # TensorFlow.js cannot pool under a mask
        report("convert", source, "--to", "tfjs_layers_model", "-o", tmp_path / "web")
        assert_same(consumers.in_tfjs([(tmp_path / "web", inputs)])[0], expected)


def as_of_keras_3_4(source, path):
    """The same model as that release wrote it, when recurrent layers still handed masks on."""
    with zipfile.ZipFile(source) as new, zipfile.ZipFile(path, "w") as old:
        text = new.read("config.json").replace(b'"Orthogonal"', b'"OrthogonalInitializer"')
        config = json.loads(text)
        del config["build_config"]
        old.writestr("config.json", json.dumps(config))
        old.writestr("metadata.json", json.dumps({"keras_version": "3.4.1"}))
        old.writestr("model.weights.h5", new.read("model.weights.h5"))
    return path


@pytest.mark.parametrize("verb", ["convert", "fix", "train"])
def test_an_old_file_is_renewed_in_its_own_format(verb, tmp_path):
    model, inputs = stacked(KERAS[3])
    randomize(model, np.random.default_rng(0))
    model.save(tmp_path / "new.keras")
    # Keras 2 hands masks on as Keras 3.4 did.
    twin, _ = stacked(KERAS[2])
    twin.set_weights(model.get_weights())

    arguments = []
    if verb == "train":
        arguments += [*data_arguments(tmp_path, inputs), "--learning-rate", 0, "--loss", "mse"]
        arguments += data_arguments(tmp_path, [np.zeros((2, 2), "float32")], "--label")
        arguments += ["--optimizer", "sgd"]
    source = as_of_keras_3_4(tmp_path / "new.keras", tmp_path / "old.keras")
    report(verb, source, *arguments, "-o", tmp_path / "out.keras")
    assert_same(consumers.in_keras(3, tmp_path / "out.keras", inputs), outputs_of(twin, inputs))


def test_tfjs_loads_a_sequential_that_crops_images_of_free_size(tmp_path):
    keras = KERAS[3]
    model = keras.Sequential([keras.Input((None, None, 1), name="x"), keras.layers.Cropping2D(1)])
    model.save(tmp_path / "source.keras")
    report(
        "convert", tmp_path / "source.keras", "--to", "tfjs_layers_model", "-o", tmp_path / "web"
    )
    inputs = {"x": np.arange(20, dtype="float32").reshape(1, 4, 5, 1)}
    assert_same(consumers.in_tfjs([(tmp_path / "web", inputs)])[0], outputs_of(model, inputs))
