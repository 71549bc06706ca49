"""SavedModels that hold their preprocessing, in the graphs that TensorFlow's libraries write."""

import numpy as np
import pytest
import tensorflow as tf
from tf_keras import layers

from support.cli import predict, report

RANDOM = np.random.default_rng(0)
SENTENCES = np.array([b"The cat sat, twice!", b"", "Un été  chaud".encode(), b"the THE dog"])
WORDS = np.array([[b"cat", b"dog"], [b"", b"emu"], [b"cat", b"cat"]])
NUMBERS = np.array([[3, 7], [0, 40], [7, 7]])


def floats(*shape):
    return RANDOM.random(shape, np.float32)


def text_vectorization():
    vocabulary = ["the", "cat", "dog", "the cat", "t", "é"]
    settings = {
        "padded": {},
        "fixed": {"output_sequence_length": 3},
        "ngrams": {"ngrams": 2, "output_mode": "count"},
        "hot": {"output_mode": "multi_hot"},
        "weighted": {"output_mode": "tf_idf", "idf_weights": floats(len(vocabulary))},
        "characters": {"split": "character", "standardize": "lower"},
    }
    made = {k: layers.TextVectorization(vocabulary=vocabulary, **v) for k, v in settings.items()}
    return made, lambda x: {name: layer(x) for name, layer in made.items()}, [SENTENCES]


def categories():
    made = {
        "lookup": layers.StringLookup(vocabulary=["cat", "dog"], num_oov_indices=3),
        "counts": layers.StringLookup(vocabulary=["cat", "dog"], output_mode="count"),
        "integers": layers.IntegerLookup(vocabulary=[7, 3], output_mode="multi_hot"),
    }

    def serve(words, numbers):
        return {
            "lookup": made["lookup"](words),
            "counts": made["counts"](words),
            "integers": made["integers"](numbers),
            "hashed": layers.Hashing(100, mask_value="")(words),
            "salted": layers.Hashing(100, salt=[1, 2])(numbers),
            "crossed": layers.HashedCrossing(50)((words[:, :1], numbers[:, :1])),
            "encoded": layers.CategoryEncoding(41, output_mode="count")(numbers),
            "bins": layers.Discretization([1.0, 7.0], output_mode="multi_hot")(numbers),
        }

    return made, serve, [WORDS, NUMBERS]


def feature_columns():
    column = tf.feature_column
    age = column.numeric_column("age", default_value=30)
    pet = column.categorical_column_with_vocabulary_list("pet", ["cat", "dog"], num_oov_buckets=2)
    town = column.categorical_column_with_hash_bucket("town", 20)
    ages = column.bucketized_column(age, [18, 40])
    columns = [
        age,
        ages,
        column.indicator_column(pet),
        column.embedding_column(town, 3, combiner="sqrtn"),
        column.embedding_column(column.weighted_categorical_column(pet, "love"), 2),
        column.indicator_column(column.crossed_column([ages, pet], 10)),
    ]
    layer, spec = layers.DenseFeatures(columns), column.make_parse_example_spec(columns)

    def record(**features):
        example = tf.train.Example()
        for key, values in features.items():
            kind = "bytes_list" if isinstance(values[0], bytes) else "float_list"
            getattr(example.features.feature[key], kind).value.extend(values)
        return example.SerializeToString(deterministic=True)

    records = [
        record(age=[50], pet=[b"dog", b"emu"], love=[0.3, 0.9], town=[b"Oslo"]),
        record(town=[b"Lima", b"Pune"]),
        record(age=[7], pet=[b"cat"], love=[0.7]),
    ]
    return layer, lambda x: {"features": layer(tf.io.parse_example(x, spec))}, [np.array(records)]


def ragged_text():
    table = floats(16, 3)

    def serve(x):
        words = tf.strings.split(tf.strings.lower(x, "utf-8"))
        letters = tf.strings.unicode_split(words, "UTF-8")
        vectors = tf.gather(table, tf.strings.to_hash_bucket_fast(words, 16))
        return {
            "sums": tf.reduce_sum(vectors, axis=1),
            "first": words[:, :2].to_tensor("-"),
            "letters": letters.to_tensor(),
            "bytes": tf.strings.bytes_split(x).to_tensor(shape=[None, 4]),
            "joined": tf.strings.reduce_join(words, axis=-1, separator="+"),
            "framed": tf.concat([words, words[:, -1:]], 1).to_tensor(),
            "long": tf.ragged.boolean_mask(words, tf.strings.length(words) > 3).row_lengths(),
            "sparse": tf.sparse.to_dense(tf.sparse.transpose(words.to_sparse())),
        }

    return [], serve, [SENTENCES]


def encoded_images():
    def prepare(text):
        image = tf.io.decode_image(tf.io.decode_base64(text), 3, expand_animations=False)
        image = tf.image.convert_image_dtype(image, tf.float32)
        return tf.image.resize_with_pad(tf.image.central_crop(image, 0.8), 12, 12)

    def serve(texts):
        images = tf.map_fn(prepare, texts, fn_output_signature=tf.float32)
        return {
            "standard": tf.image.per_image_standardization(images),
            "grey": tf.image.rgb_to_grayscale(tf.image.rot90(images)),
            "edges": tf.image.sobel_edges(images),
            "small": tf.image.resize(images, [5, 7], "lanczos3", antialias=True),
            "labels": tf.image.resize(tf.argmax(images, -1)[..., None] + 2**60, [5, 30], "nearest"),
        }

    files = [
        tf.io.encode_jpeg(RANDOM.integers(256, size=[20, 31, 3], dtype=np.uint8)),
        tf.io.encode_png(RANDOM.integers(256, size=[17, 9, 4], dtype=np.uint8)),
    ]
    return [], serve, [np.array([tf.io.encode_base64(file).numpy() for file in files])]


def padded_images():
    """25 pixels come to 12 if they are divided by 25 / 12, but TensorFlow makes them 11."""
    return [], lambda x: {"padded": tf.image.resize_with_pad(x, 12, 12)}, [floats(25, 18, 3)]


def detections():
    def serve(boxes, scores):
        kept, count = tf.image.non_max_suppression_padded(
            boxes, scores, 6, 0.3, 0.2, pad_to_max_output_size=True
        )
        return {"kept": kept, "count": count}

    return [], serve, [floats(2, 20, 4), floats(2, 20)]


def speech():
    def serve(x):
        spectra = tf.signal.stft(x, 100, 40)
        mels = tf.abs(spectra) @ tf.signal.linear_to_mel_weight_matrix(10, 65, 8000)
        window = tf.signal.inverse_stft_window_fn(40)
        return {
            "cepstra": tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mels + 1e-3)),
            "restored": tf.signal.inverse_stft(spectra, 100, 40, window_fn=window),
            "cosines": tf.signal.mdct(x, 32),
        }

    return [], serve, [floats(2, 333) - 0.5]


@pytest.mark.parametrize(
    "make",
    [
        text_vectorization,
        categories,
        feature_columns,
        ragged_text,
        encoded_images,
        padded_images,
        detections,
        speech,
    ],
)
def test_saved_model_answers_as_tensorflow_does(make, tmp_path):
    module = tf.Module()
    module.state, serve, arrays = make()
    inputs = {f"x{i}": array for i, array in enumerate(arrays)}
    tensors = [tf.constant(array) for array in arrays]
    specs = [tf.TensorSpec([None, *x.shape[1:]], x.dtype, f"x{i}") for i, x in enumerate(tensors)]
    signature = tf.function(serve).get_concrete_function(*specs)
    tf.saved_model.save(module, str(tmp_path / "model"), signature)

    assert report("check", tmp_path / "model")["verdict"] == "ok"
    outputs = predict(tmp_path / "model", inputs, tmp_path)
    for name, tensor in signature(*tensors).items():
        expected = tensor.numpy()
        assert outputs[name].shape == expected.shape, name
        if tensor.dtype.is_floating:
            np.testing.assert_allclose(outputs[name], expected, 1e-4, 1e-4, err_msg=name)
        else:
            assert outputs[name].tolist() == expected.tolist(), name
