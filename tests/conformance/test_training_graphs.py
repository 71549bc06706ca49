"""Graphs train as they do in TensorFlow, which loads the result."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from conformance.keras_training import BATCH, SAMPLES, close, train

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
