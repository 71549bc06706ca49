"""What `train` writes, TensorFlow and TensorFlow.js load, and find the new weights in."""

import numpy as np
import pytest
import tensorflow as tf

from conformance.graph_files import assert_same, new_graph, save_frozen, save_tfjs, session, v1
from conformance.tfjs_models import predict_in_tfjs
from support.cli import data_arguments, predict, trueshape

RANDOM = np.random.default_rng(0)
X, Y, KERNEL = (RANDOM.normal(size=shape).astype("float32") for shape in [(8, 4), (8, 2), (4, 2)])
BIAS = np.float32([0.5, -0.5])


def answer_after_one_step():
    """Of x @ KERNEL + BIAS, by plain gradient descent on the mean squared error."""
    gradient = 2 * (X @ KERNEL + BIAS - Y) / Y.size
    return X @ (KERNEL - 0.01 * X.T @ gradient) + BIAS - 0.01 * gradient.sum(0)


def train(model, out, *arguments):
    data = [*data_arguments(out.parent, [X]), *data_arguments(out.parent, [Y], "--label")]
    trueshape("train", model, *data, "--loss", "mse", "--optimizer", "sgd", "-o", out, *arguments)
    assert_same(predict(out, [X], out.parent, *arguments), [answer_after_one_step()])
    return out


def assert_trained(y):
    np.testing.assert_allclose(y, answer_after_one_step(), 1e-5, 1e-5)


def test_saved_model_keeps_its_objects_and_assets(tmp_path):
    (tmp_path / "words.txt").write_text("apple\npear\n")
    module = tf.Module()
    module.kernel, module.bias = tf.Variable(KERNEL), tf.Variable(BIAS)
    module.title = tf.Variable("a line", trainable=False)
    module.words = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(tmp_path / "words.txt"), tf.string, -2, tf.int64, -1), -1
    )
    module.serve = tf.function(
        lambda x: x @ module.kernel + module.bias, input_signature=[tf.TensorSpec([None, 4])]
    )
    module.look_up = tf.function(
        lambda word: module.words[word], input_signature=[tf.TensorSpec([], "string")]
    )
    tf.saved_model.save(module, tmp_path / "model", module.serve)
    (tmp_path / "words.txt").unlink()

    loaded = tf.saved_model.load(str(train(tmp_path / "model", tmp_path / "trained")))
    assert_trained(loaded.serve(X))
    assert loaded.look_up(tf.constant("pear")) == 1
    assert loaded.title.numpy() == b"a line"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder with a graph of TensorFlow 1, whose kernel is partitioned, and its frozen twin."""
    folder = tmp_path_factory.mktemp("saved")
    with new_graph() as graph, session(graph) as oracle:
        x = v1.placeholder(tf.float32, [None, 4], "x")
        first = tf.constant(KERNEL)
        kernel = v1.get_variable(
            "w", KERNEL.shape, initializer=first, partitioner=v1.fixed_size_partitioner(2)
        )
        y = tf.nn.bias_add(x @ tf.convert_to_tensor(kernel), v1.Variable(BIAS), name="y")
        oracle.run(v1.global_variables_initializer())
        v1.train.Saver(sharded=True).save(oracle, str(folder / "model"))
        v1.saved_model.simple_save(oracle, str(folder / "exported"), {"x": x}, {"y": y})
    with new_graph() as graph:
        tf.nn.bias_add(v1.placeholder(tf.float32, [None, 4], "x") @ KERNEL, BIAS, name="y")
    save_frozen(graph.as_graph_def(), folder / "frozen.pb")
    save_tfjs(graph.as_graph_def(), folder / "web")
    return folder


def test_meta_graph(saved, tmp_path):
    trained = train(saved / "model.meta", tmp_path / "trained.meta", "--output", "y")
    with new_graph() as graph, session(graph) as oracle:
        v1.train.import_meta_graph(str(trained)).restore(oracle, str(tmp_path / "trained"))
        assert_trained(oracle.run("y:0", {"x:0": X}))


def test_saved_model_of_tensorflow_1(saved, tmp_path):
    loaded = tf.saved_model.load(str(train(saved / "exported", tmp_path / "trained")))
    assert_trained(loaded.signatures["serving_default"](tf.constant(X))["y"])


def test_frozen_graph(saved, tmp_path):
    trained = train(saved / "frozen.pb", tmp_path / "trained.pb")
    with new_graph() as graph, session(graph) as oracle:
        tf.import_graph_def(v1.GraphDef.FromString(trained.read_bytes()), name="")
        assert_trained(oracle.run("y:0", {"x:0": X}))


def test_tfjs_graph_model(saved, tmp_path):
    assert_trained(predict_in_tfjs(train(saved / "web", tmp_path / "trained"), [X])[0])
