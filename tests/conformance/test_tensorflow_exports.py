"""Graphs as libraries emit them: Keras exports, recurrent cells, feature columns, AutoGraph."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from conformance.graph_files import assert_same, fetching, new_graph, save_frozen, session, v1
from support.cli import predict, report

RANDOM = np.random.default_rng(0)
IDS = np.int32([[3, 1, 4, 1, 0], [5, 9, 0, 0, 0], [2, 6, 5, 3, 5]])
STEPS = RANDOM.normal(size=(3, 5, 4)).astype("float32")
SENTENCES = np.array([b"The cat sat.", b"a DOG, the cat and a bird", b""])


def assert_runs(model, inputs, expected, folder, *arguments):
    assert report("check", model, *arguments)["findings"] == []
    assert_same(predict(model, inputs, folder, *arguments), expected)


@pytest.fixture(scope="module")
def recurrent_model():
    layers = tf_keras.layers
    return tf_keras.Sequential(
        [
            layers.Input([None], dtype="int32"),
            layers.Embedding(10, 4, mask_zero=True),
            layers.GRU(3, return_sequences=True, go_backwards=True, dropout=0.5),
            layers.LSTM(3),
            layers.BatchNormalization(),
            layers.Dense(2),
        ]
    )


def test_recurrent_saved_model(recurrent_model, tmp_path):
    recurrent_model.export(str(tmp_path / "model"))
    assert_runs(tmp_path / "model", [IDS], [recurrent_model(IDS)], tmp_path)


@pytest.mark.parametrize("frames", [True, False])
def test_frozen_recurrent_model_keeps_its_weights(recurrent_model, frames, tmp_path):
    traced = tf.function(recurrent_model).get_concrete_function(
        tf.TensorSpec([None, None], "int32")
    )
    frozen = convert_variables_to_constants_v2(traced, frames, aggressive_inlining=True)
    model = save_frozen(frozen.graph.as_graph_def(), tmp_path / "graph.pb")
    assert_same(predict(model, [IDS], tmp_path), [recurrent_model(IDS)])
    trainable = sum(int(tf.size(weight)) for weight in recurrent_model.trainable_weights)
    assert report("inspect", model)["trainable_parameters"] == trainable


def test_text_model(tmp_path):
    words = tf_keras.layers.TextVectorization(vocabulary=["the", "cat", "dog", "a cat"], ngrams=2)
    text = tf_keras.Input([], dtype="string")
    model = tf_keras.Model(text, tf.reduce_sum(tf_keras.layers.Embedding(6, 2)(words(text)), 1))
    model.save(tmp_path / "model")
    assert_runs(tmp_path / "model", [SENTENCES], [model(SENTENCES)], tmp_path)


class Decoder(tf.Module):
    """Python's own control flow, as AutoGraph turns it into a graph."""

    def __init__(self):
        super().__init__()
        self.embedding = tf.Variable(RANDOM.normal(size=(10, 4)).astype("float32"))
        self.calls = tf.Variable(0)

    def next_token(self, memory):
        attended = tf.nn.softmax(memory[-1:] @ tf.transpose(memory)) @ memory
        scores = attended @ tf.transpose(self.embedding)
        if tf.reduce_max(scores) > 100:
            return tf.constant(0)
        return tf.argmin(scores[0], output_type=tf.int32)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def decode(self, prompt):
        memory = tf.gather(self.embedding, prompt)
        tokens = tf.TensorArray(tf.int32, 0, dynamic_size=True)
        for step in tf.range(8):
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[(memory, tf.TensorShape([None, 4]))]
            )
            token = self.next_token(memory)
            if step > 3 and token == prompt[0]:
                break
            if token % 3 == 0:
                token += 1
            self.calls.assign_add(1)
            tokens = tokens.write(step, token)
            memory = tf.concat([memory, self.embedding[token % 10][None]], 0)
        return {"calls": self.calls + 0, "memory": memory, "tokens": tokens.stack()}


def test_greedy_decoder(tmp_path):
    decoder = Decoder()
    tf.saved_model.save(decoder, tmp_path / "model", decoder.decode)
    assert_runs(tmp_path / "model", [IDS[0]], tf.nest.flatten(decoder.decode(IDS[0])), tmp_path)


def assert_session_agrees(build, feeds, folder):
    """`build` makes a graph of TensorFlow 1 whose placeholders `feeds` names."""
    with new_graph() as graph, session(graph) as oracle:
        outputs = [tf.identity(y).name for y in tf.nest.flatten(build())]
        oracle.run([v1.global_variables_initializer(), v1.tables_initializer()])
        v1.train.Saver(allow_empty=True).save(oracle, str(folder / "model"))
        v1.train.export_meta_graph(str(folder / "model.meta"))
        expected = oracle.run(outputs, {f"{name}:0": value for name, value in feeds.items()})
    assert_runs(folder / "model.meta", feeds, expected, folder, *fetching(outputs))


def test_dynamic_recurrent_networks(tmp_path):
    from tf_keras.src.layers.rnn import legacy_cells as cells

    def build():
        x = v1.placeholder(tf.float32, [None, None, 4], "x")
        lengths = v1.placeholder(tf.int32, [None], "lengths")
        stack = cells.MultiRNNCell([cells.LSTMCell(3, use_peepholes=True), cells.GRUCell(2)])
        return v1.nn.bidirectional_dynamic_rnn(
            stack, cells.BasicRNNCell(2), x, lengths, dtype=tf.float32
        )

    assert_session_agrees(build, {"x": STEPS, "lengths": np.int32([5, 2, 0])}, tmp_path)


@pytest.mark.parametrize("training", [False, True])
def test_graph_that_is_told_whether_it_trains(training, tmp_path):
    from tf_keras.src.legacy_tf_layers.normalization import batch_normalization

    def build():
        x = v1.placeholder(tf.float32, [None, 5, 2, 2], "x")
        return batch_normalization(x, training=v1.placeholder(tf.bool, [], "training"))

    feeds = {"x": STEPS.reshape(3, 5, 2, 2), "training": np.bool_(training)}
    assert_session_agrees(build, feeds, tmp_path)


def test_feature_columns_over_examples(tmp_path):
    def example(age, *words):
        message = tf.train.Example()
        message.features.feature["age"].float_list.value.append(age)
        if words:  # an empty list may end the message in a zero byte, which NumPy would drop
            message.features.feature["words"].bytes_list.value.extend(words)
        return message.SerializeToString()

    def build():
        column = tf.feature_column
        words = column.categorical_column_with_vocabulary_list(
            "words", ["a", "b"], num_oov_buckets=2
        )
        ages = column.bucketized_column(column.numeric_column("age"), [18, 65])
        dense = [column.embedding_column(words, 3), column.indicator_column(words), ages]
        examples = v1.placeholder(tf.string, [None], "examples")
        features = tf.io.parse_example(examples, column.make_parse_example_spec(dense))
        linear = v1.feature_column.linear_model(features, [words, ages])
        return v1.feature_column.input_layer(features, dense), linear

    examples = np.array([example(30.1, b"a", b"c"), example(7.1), example(70.1, b"b")])
    assert_session_agrees(build, {"examples": examples}, tmp_path)


def test_input_pipeline_is_cut_off(tmp_path):
    with new_graph() as graph:
        batches = tf.data.Dataset.from_tensor_slices(STEPS).batch(2)
        tf.add(v1.data.make_one_shot_iterator(batches).get_next(), 1, "y")
    model = save_frozen(graph.as_graph_def(), tmp_path / "graph.pb")
    assert_same(predict(model, {"IteratorGetNext": STEPS}, tmp_path, "--output", "y"), [STEPS + 1])
    (finding,) = report("check", model, "--output", "y", status=3)["findings"]
    assert "--input IteratorGetNext" in finding["help"]
