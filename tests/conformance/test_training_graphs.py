"""Graphs train as they do in TensorFlow, which loads the result."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from conformance.consumers import in_meta_graph, in_saved_model
from conformance.graph_files import new_graph, save_frozen, v1
from conformance.keras_models import KERAS, randomize
from conformance.keras_training import BATCH, SAMPLES, close, train
from support.cli import predict, report, trueshape

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(SAMPLES, 3)).astype("float32")
CLASSES = RANDOM.integers(0, 3, SAMPLES)
CHOICES = [
    "--loss",
    "sparse_categorical_crossentropy",
    "--optimizer",
    "sgd",
    "--learning-rate",
    0.5,
]


class Classifier(tf.Module):
    def __init__(self, rounds):
        self.kernel = tf.Variable(np.float32(RANDOM.normal(size=(3, 3))))
        self.bias = tf.Variable(np.float32(RANDOM.normal(size=3)))
        self.gain = tf.Variable(1.5, trainable=False)
        self.rounds = rounds

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")])
    def __call__(self, x):
        def layer(count, h):
            return count + 1, tf.tanh(tf.nn.bias_add(h @ self.kernel, self.bias))

        _, h = layer(0, x)
        if self.rounds:
            _, h = tf.while_loop(lambda count, _: count < self.rounds, layer, (0, h))
        return tf.nn.softmax(h * self.gain)

    def fit(self):
        for start in range(0, SAMPLES, BATCH):
            with tf.GradientTape() as tape:
                scores = self(X[start : start + BATCH])
                right = tf.gather(scores, CLASSES[start : start + BATCH], batch_dims=1)
                loss = -tf.reduce_mean(tf.math.log(right))
            weights = self.trainable_variables
            for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
                weight.assign_sub(0.5 * gradient)


@pytest.mark.parametrize("rounds", [0, 2])
def test_saved_model(tmp_path, rounds):
    model = Classifier(rounds)
    tf.saved_model.save(model, str(tmp_path / "model"))
    _, trained = train(tmp_path / "model", [X], [CLASSES], *CHOICES)
    model.fit()
    close(tf.saved_model.load(str(trained))(X), model(X), "predictions")


def test_frozen_graph(tmp_path):
    model = Classifier(0)
    frozen = convert_variables_to_constants_v2(model.__call__.get_concrete_function())
    (tmp_path / "model.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    _, trained = train(tmp_path / "model.pb", [X], [CLASSES], *CHOICES)
    model.fit()
    graph = tf.compat.v1.GraphDef.FromString(trained.read_bytes())
    wanted = [frozen.outputs[0].name]
    run = tf.function(lambda x: tf.graph_util.import_graph_def(graph, {"x:0": x}, wanted)[0])
    close(run(X), model(X), "predictions")


def test_keras_3_saved_without_export(tmp_path):
    keras = KERAS[3]
    layers = [keras.layers.Dense(4), keras.layers.BatchNormalization(), keras.layers.Dense(3)]
    model = keras.Sequential([keras.Input((3,), name="x"), *layers, keras.layers.Softmax()])
    randomize(model, RANDOM)
    tf.saved_model.save(model, str(tmp_path / "model"))
    [finding] = report("check", tmp_path / "model")["findings"]
    assert "TensorFlow Serving" in finding["message"]
    close(*predict(tmp_path / "model", [X], tmp_path).values(), model(X), "predictions")
    trueshape("convert", tmp_path / "model", "-o", tmp_path / "model.meta")
    [name] = [each["name"] for each in report("check", tmp_path / "model")["inputs"]]
    close(*in_meta_graph(tmp_path / "model.meta", {name: X}).values(), model(X), "as a checkpoint")

    _, trained = train(tmp_path / "model", [X], [CLASSES], *CHOICES)
    for start in range(0, SAMPLES, BATCH):
        rows = slice(start, start + BATCH)
        with tf.GradientTape() as tape:
            right = tf.gather(model(X[rows]), CLASSES[rows], batch_dims=1)
            loss = -tf.reduce_mean(tf.math.log(right))
        weights = model.trainable_variables
        for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
            weight.assign_sub(0.5 * gradient)
    close(*in_saved_model(trained, {name: X}).values(), model(X), "after training")


# From [samples, steps, ...] to each order, for `n` samples of 4 steps.
ORDERS = {
    "batch*steps": lambda y, n: tf.reshape(y, [4 * n if n else -1, *y.shape[2:]]),
    "steps,batch": lambda y, n: tf.transpose(y, [1, 0, *range(2, len(y.shape))]),
    "steps*batch": lambda y, n: tf.concat(tf.unstack(y, axis=1), 0),
}


@pytest.mark.parametrize("batch", [BATCH, None])
@pytest.mark.parametrize("order", ORDERS)
def test_an_output_that_does_not_start_with_the_batch(order, batch, tmp_path):
    """It learns what its twin does, which has the samples first."""
    x, classes = np.float32(RANDOM.normal(size=(8, 4, 3))), RANDOM.integers(0, 3, (8, 4))
    kernel, weights = np.float32(RANDOM.normal(size=(3, 3))), RANDOM.uniform(0.5, 2, 8)
    np.save(tmp_path / "weights.npy", weights)

    def trained_kernel(arrange, labels, name):
        with new_graph() as graph:
            steps = v1.placeholder(tf.float32, [batch, 4, 3], "x")
            tf.nn.softmax(arrange(steps, batch) @ tf.constant(kernel, name="kernel"), name="y")
        (tmp_path / name).mkdir()
        model = save_frozen(graph.as_graph_def(), tmp_path / name / "model.pb")
        weighted = ["--sample-weight", tmp_path / "weights.npy"]
        history, path = train(model, [x], [labels], *CHOICES, *weighted)
        nodes = v1.GraphDef.FromString(path.read_bytes()).node
        [value] = [node.attr["value"].tensor for node in nodes if node.name == "kernel"]
        return [*history["loss"], *tf.make_ndarray(value).flat]

    expected = trained_kernel(lambda y, n: y, classes, "twin")
    close(trained_kernel(ORDERS[order], ORDERS[order](classes, 8), "own"), expected, "own shape")
    close(trained_kernel(ORDERS[order], classes, "first"), expected, "samples first")
