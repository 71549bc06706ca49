"""Lookups, hashing, binning and text, with vocabularies that were given and that were adapted."""

import numpy as np
import pytest
import tensorflow as tf

from conformance.keras_models import KERAS, assert_conforms

DATA = {
    "words": np.array([[b"red", b"?", b"blue", b"red"], [b"", b"teal", b"green", b"[UNK]"]]),
    "word": np.array([[b"green"], [b"mauve"]]),
    "text": np.array([[b"The cat's  on\tthe MAT, the [end]!"], ["café cat".encode()]]),
    "codes": np.array([[7, -5, 0, 7], [30, 44, 12, 3]]),
    "code": np.array([[3], [1]]),
    "ids": np.array([[0, 3, 3, 1], [4, 2, 0, 4]], "int32"),
    "amounts": np.array([[-1, 0, 0.2, 0.5], [3, -0.3, 0.9, 1.4]], "float32"),
}
COLOURS, CODES, TOKENS = ["red", "green", "blue"], [30, 7, 44], ["the", "cat", "the mat", "c", "é"]
ENCODED = ["multi_hot", "count"]


def lookups():
    for layer, many, one, vocabulary, mask in [
        ("StringLookup", "words", "word", COLOURS, ""),
        ("IntegerLookup", "codes", "code", CODES, 0),
    ]:
        given = {"vocabulary": vocabulary}
        yield layer, many, given
        yield layer, many, given | {"num_oov_indices": 3, "mask_token": mask}
        yield layer, "ids", given | {"invert": True, "mask_token": mask}
        yield layer, one, given | {"output_mode": "one_hot"}
        yield layer, many, given | {"output_mode": "tf_idf", "idf_weights": [0.5, 2.0, 3.0]}
        for mode in ENCODED:
            yield layer, many, given | {"output_mode": mode, "mask_token": mask}
    padded = {"output_mode": "count", "max_tokens": 7, "pad_to_max_tokens": True}
    yield "StringLookup", "words", {"vocabulary": ["[UNK]", *COLOURS], **padded}
    yield "IntegerLookup", "ids", {"vocabulary": [4, 3, 2, 1, 0], "num_oov_indices": 0}


def texts():
    for options in [
        {},
        {"output_sequence_length": 4, "standardize": "lower"},
        {"standardize": "strip_punctuation", "ngrams": 2},
        {"split": "character", "standardize": None},
        {"output_mode": "multi_hot", "ngrams": (2, 3)},
        {"output_mode": "count", "max_tokens": 9, "pad_to_max_tokens": True},
        {"output_mode": "tf_idf", "idf_weights": [1.0, 2.0, 3.0, 4.0, 5.0]},
    ]:
        yield "TextVectorization", "text", {"vocabulary": TOKENS, **options}
    unsplit = {"vocabulary": COLOURS, "split": None}
    yield "TextVectorization", "words", unsplit
    yield "TextVectorization", "words", unsplit | {"output_sequence_length": 6}


def encodings():
    boundaries = {"bin_boundaries": [-0.5, 0.2, 1.0]}
    for mode in ["int", *ENCODED]:
        yield "Discretization", "amounts", boundaries | {"output_mode": mode}
        yield "Hashing", "words", {"num_bins": 5, "output_mode": mode, "mask_value": ""}
    for mode in ENCODED:
        yield "CategoryEncoding", "ids", {"num_tokens": 6, "output_mode": mode}
    yield "CategoryEncoding", "code", {"num_tokens": 4, "output_mode": "one_hot"}
    yield "Hashing", "codes", {"num_bins": 1000, "salt": [3, 4], "mask_value": 7}
    yield "Hashing", "word", {"num_bins": 7, "salt": 133, "output_mode": "one_hot"}
    for mode in ["int", "one_hot"]:
        yield "HashedCrossing", ["word", "code"], {"num_bins": 97, "output_mode": mode}


def only_in_keras_3():
    hashed = {"vocabulary": CODES, "num_oov_indices": 5, "oov_method": "farmhash"}
    yield "IntegerLookup", "codes", hashed
    yield "IntegerLookup", "codes", hashed | {"salt": 5}
    yield "CategoryEncoding", "ids", {"num_tokens": 4, "output_mode": "one_hot"}
    yield "Hashing", "amounts", {"num_bins": 9}


def adapted():
    yield "StringLookup", "words", {"max_tokens": 4, "mask_token": "?"}
    yield "IntegerLookup", "codes", {"num_oov_indices": 2, "output_mode": "count"}
    yield "TextVectorization", "text", {"max_tokens": 5}
    yield "TextVectorization", "text", {"output_mode": "tf_idf", "ngrams": 2}
    yield "Discretization", "amounts", {"num_bins": 3}
    yield "Normalization", "amounts", {}


def assert_cases_conform(generation, cases, folder, suffixes, adapt=False):
    keras = KERAS[generation]
    inputs, outputs = {}, {}
    for class_name, source, options in cases:
        names = tf.nest.flatten(source)
        for name in set(names) - set(inputs):
            dtype = tf.as_dtype(DATA[name].dtype).name
            inputs[name] = keras.Input(DATA[name].shape[1:], dtype=dtype)
        layer = getattr(keras.layers, class_name)(**options)
        if adapt:
            layer.adapt(tf.constant(DATA[source]))
        given = tf.nest.map_structure(inputs.get, source)
        outputs[f"{class_name}({options}) on {source}"] = layer(given)
    model = keras.Model(list(inputs.values()), list(outputs.values()))
    assert_conforms(model, [DATA[name] for name in inputs], folder, suffixes, list(outputs))


@pytest.mark.parametrize("generation", KERAS)
def test_given_vocabularies_and_bins(generation, tmp_path):
    cases = [*lookups(), *texts(), *encodings(), *(only_in_keras_3() if generation == 3 else [])]
    assert_cases_conform(generation, cases, tmp_path, ["h5", "keras"])


@pytest.mark.parametrize("generation", KERAS)
def test_adapted_vocabularies_and_bins(generation, tmp_path):
    assert_cases_conform(generation, adapted(), tmp_path, ["keras"], adapt=True)
