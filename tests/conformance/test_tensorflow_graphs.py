"""Models that TensorFlow saves here and now, in each of its formats."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2

from conformance.graph_files import assert_same, fetching, new_graph, save_frozen, session, v1
from support.cli import data_arguments, predict, report, trueshape

X = np.random.default_rng(0).normal(size=(5, 3)).astype("float32")
WORDS = np.array([b"pear", b"fig", b"quince", b"apple"])


def weights(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


class Module(tf.Module):
    """Captures variables of one name, a constant, an asset's table and a mutable table."""

    def __init__(self, vocabulary):
        super().__init__()
        self.kernel = tf.Variable(weights(3, 4), name="w")
        self.bias = tf.Variable(weights(4), name="w", trainable=False)
        self.scale = tf.constant(weights(200))
        self.vocabulary = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1), -1
        )
        self.prices = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, 0.5)
        self.prices.insert(["fig", "apple"], [3.0, 2.0])

    @tf.function
    def __call__(self, x, training=False):
        hidden = tf.nn.relu(x @ self.kernel + self.bias, name="hidden")
        return hidden * 0 if training else hidden * self.scale[:4]

    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")])
    def score(self, x):
        y = self(x)
        return {"total": tf.reduce_sum(y, 1), "each": y}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "words")])
    def look_up(self, words):
        return {"ids": self.vocabulary.lookup(words), "prices": self.prices.lookup(words)}


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    """A Module, and a folder in which it is saved with signatures and without."""
    folder = tmp_path_factory.mktemp("module")
    (folder / "words.txt").write_text("apple\npear\nfig\n")
    made = Module(folder / "words.txt")
    for training in (True, False):
        made.__call__.get_concrete_function(tf.TensorSpec([None, 3], name="x"), training)
    signatures = {"serving_default": made.score, "words": made.look_up}
    tf.saved_model.save(made, folder / "signed", signatures)
    tf.saved_model.save(made, folder / "bare", {})
    (folder / "words.txt").unlink()
    return made, folder


def test_signatures_of_tensorflow_2(module, tmp_path):
    made, folder = module
    ours = predict(folder / "signed", [X], tmp_path)
    assert list(ours) == ["each", "total"]
    assert_same(ours, tf.nest.flatten(made.score(X)))
    ours = predict(folder / "signed", [WORDS], tmp_path, "--signature", "words")
    assert_same(ours, tf.nest.flatten(made.look_up(WORDS)))


def test_model_without_signatures_runs_its_functions(module, tmp_path):
    made, folder = module
    assert_same(predict(folder / "bare", {"x": X}, tmp_path), [made(X)])
    ours = predict(folder / "bare", [WORDS], tmp_path, "--signature", "look_up")
    assert list(ours) == ["ids", "prices"]
    assert_same(ours, tf.nest.flatten(made.look_up(WORDS)))
    assert report("inspect", folder / "bare")["trainable_parameters"] == 12


def test_tensor_inside_a_function_is_fetched_and_fed(module, tmp_path):
    made, folder = module
    hidden = np.maximum(X @ made.kernel + made.bias, 0)
    assert_same(predict(folder / "signed", [X], tmp_path, "--output", "hidden"), [hidden])
    ours = predict(folder / "signed", {"hidden": hidden[:2]}, tmp_path)
    assert_same(ours, tf.nest.flatten(made.score(X[:2])))


def test_saved_model_as_text(module, tmp_path):
    made, folder = module
    model = shutil.copytree(folder / "signed", tmp_path / "text")
    message = saved_model_pb2.SavedModel.FromString((model / "saved_model.pb").read_bytes())
    (model / "saved_model.pbtxt").write_text(text_format.MessageToString(message))
    (model / "saved_model.pb").unlink()
    assert_same(predict(model, [X], tmp_path), tf.nest.flatten(made.score(X)))


def test_inspect_lists_what_the_saved_model_holds(module):
    model = module[1] / "signed"
    stored = saved_model_pb2.SavedModel.FromString((model / "saved_model.pb").read_bytes())
    meta_graph = stored.meta_graphs[0]
    (graph,) = report("inspect", model)["graphs"]
    assert graph["tags"] == ["serve"]
    signatures = {signature["name"]: signature for signature in graph["signatures"]}
    assert set(signatures) == set(meta_graph.signature_def)
    for name, theirs in meta_graph.signature_def.items():
        assert signatures[name]["method"] == theirs.method_name
        for role in ("inputs", "outputs"):
            listed = {key: info.name for key, info in getattr(theirs, role).items()}
            assert {info["name"]: info["tensor"] for info in signatures[name][role]} == listed
    assert [y["shape"] for y in signatures["serving_default"]["outputs"]] == [
        ["batch", 4],
        ["batch"],
    ]
    assert {"MatMul", "RestoreV2"} <= set(graph["ops"])
    text = trueshape("inspect", model).stdout
    assert "function __call__(x: float32 [?, 3], True) -> float32 [?, 4]" in text
    assert "signature words (tensorflow/serving/predict)" in text


@pytest.mark.parametrize(
    ("name", "damage", "code"),
    [
        ("saved_model.pb", lambda data: data[: len(data) // 2], "bad-file"),
        ("variables/variables.index", lambda data: data[:-9], "bad-file"),
        ("variables/variables.index", None, "weight-missing"),
        ("variables/variables.data-00000-of-00001", lambda data: data[:20], "bad-file"),
        ("variables/variables.data-00000-of-00001", lambda data: b"?" + data[1:], "bad-file"),
        ("variables/variables.data-00000-of-00001", None, "bad-file"),
    ],
)
def test_damaged_file_is_named(module, name, damage, code, tmp_path):
    model = shutil.copytree(module[1] / "signed", tmp_path / "damaged")
    if damage:
        (model / name).write_bytes(damage((model / name).read_bytes()))
    else:
        (model / name).unlink()
    (finding,) = report("run", model, *data_arguments(tmp_path, [X]), status=1)["findings"]
    assert finding["code"] == code
    assert name in finding["message"]


def test_missing_asset_is_named(module, tmp_path):
    model = shutil.copytree(module[1] / "signed", tmp_path / "damaged")
    shutil.rmtree(model / "assets")
    (finding,) = report("check", model, "--signature", "words", status=1)["findings"]
    assert "words.txt" in finding["message"]


def test_sparse_and_ragged_signatures(tmp_path):
    @tf.function(input_signature=[tf.SparseTensorSpec([None, 3])])
    def serve(ids):
        return {"dense": tf.sparse.to_dense(ids), "rows": tf.ragged.range(ids.indices[:, 1])}

    tf.saved_model.save(tf.Module(), tmp_path / "model", serve)
    sparse = tf.sparse.from_dense(X * (X > 0))
    ours = predict(tmp_path / "model", tf.nest.flatten(sparse, expand_composites=True), tmp_path)
    assert_same(ours, tf.nest.flatten(serve(sparse), expand_composites=True))


def updates_of(variable, x):
    """Every way to change a variable, in turn, with its value after each."""
    rows, pairs = tf.IndexedSlices(x[:2], [2, 0]), [[0, 1], [2, 2]]
    changes = [
        lambda: variable.assign_add(x[:3]),
        lambda: variable.assign_sub(x[1:4] / 2),
        *(
            lambda name=name: getattr(variable, f"scatter_{name}")(rows)
            for name in ("add", "min", "sub", "max", "update")
        ),
        *(
            lambda name=name: getattr(variable, f"scatter_nd_{name}")(pairs, x[3, :2])
            for name in ("add", "sub", "update")
        ),
        lambda: variable[1:, 0].assign(x[4, :2]),
        lambda: variable.assign(x[2:] * variable),
    ]
    values = [variable * 1]
    for change in changes:
        with tf.control_dependencies(values[-1:]), tf.control_dependencies([change()]):
            values.append(variable.read_value() + 1)
    with tf.control_dependencies(values[-1:]):
        return [*values, tf.gather(variable, [1, 1]), tf.gather_nd(variable, pairs)]


@pytest.mark.parametrize("resource", [False, True])
def test_variables_change_in_order(resource, tmp_path):
    with new_graph() as graph, session(graph) as oracle:
        x = v1.placeholder(tf.float32, [5, 3], "x")
        variable = v1.Variable(weights(3, 3), use_resource=resource)
        outputs = [y.name for y in updates_of(variable, x)]
        oracle.run(variable.initializer)
        v1.train.Saver().save(oracle, str(tmp_path / "model"))
        expected = oracle.run(outputs, {x: X})
    assert_same(predict(tmp_path / "model", [X], tmp_path, *fetching(outputs)), expected)


@pytest.mark.parametrize("frames", [True, False])
def test_variable_changes_in_loops_and_branches(frames, tmp_path):
    with new_graph(frames) as graph, session(graph) as oracle:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        total = v1.Variable(weights(3), use_resource=True)

        def step(i):
            added = tf.cond(x[i, 0] > 0, lambda: total.assign_add(x[i]), total.read_value)
            with tf.control_dependencies([added]):
                return [i + 1]

        done = tf.while_loop(lambda i: i < tf.shape(x)[0], step, [0], parallel_iterations=1)
        with tf.control_dependencies(done):
            y = tf.identity(total.read_value(), "y")
        oracle.run(total.initializer)
        v1.train.Saver().save(oracle, str(tmp_path / "model"))
        expected = oracle.run([y], {x: X})
    assert_same(predict(tmp_path / "model.meta", [X], tmp_path, "--output", "y"), expected)


@pytest.fixture(scope="module")
def training_run(tmp_path_factory):
    """A graph of TensorFlow 1 with its optimizer, in three formats, and what it computes."""
    folder = tmp_path_factory.mktemp("training")
    (folder / "run").mkdir()
    with new_graph() as graph, session(graph) as oracle:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        gain = v1.placeholder_with_default(2.0, [], "gain")
        kernel = v1.get_variable("kernel", [3, 4], partitioner=v1.fixed_size_partitioner(2))
        hidden = tf.tanh(x @ tf.convert_to_tensor(kernel), "hidden")
        y = tf.multiply(hidden + v1.Variable(weights(4), use_resource=False), gain, "y")
        step = v1.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(y))
        oracle.run(v1.global_variables_initializer())
        saver = v1.train.Saver(sharded=True)
        for number in (1, 2):
            oracle.run(step, {x: X})
            saver.save(oracle, str(folder / "run" / "model"), number)
        builder = v1.saved_model.Builder(str(folder / "saved"))
        for add, tags, output in [
            (
                lambda **more: builder.add_meta_graph_and_variables(oracle, **more),
                ["train"],
                hidden,
            ),
            (builder.add_meta_graph, ["serve"], y),
        ]:
            signature = v1.saved_model.predict_signature_def({"features": x}, {"out": output})
            add(tags=tags, signature_def_map={"predict": signature})
        builder.save()
        frozen = v1.graph_util.convert_variables_to_constants(oracle, graph.as_graph_def(), ["y"])
        save_frozen(frozen, folder / "frozen.pb")
        (folder / "frozen.pbtxt").write_text(text_format.MessageToString(frozen))
        return folder, oracle.run({"y": y, "hidden": hidden}, {x: X})


@pytest.mark.parametrize(
    "name",
    ["run", "run/model-2", "run/model-2.meta", "run/model-2.index", "frozen.pb", "frozen.pbtxt"],
)
def test_graph_is_found_by_any_of_its_paths(training_run, name, tmp_path):
    folder, expected = training_run
    assert_same(predict(folder / name, [X], tmp_path, "--output", "y:0"), [expected["y"]])


def test_tags_choose_a_graph(training_run, tmp_path):
    folder, expected = training_run
    assert_same(predict(folder / "saved", {"features": X}, tmp_path), [expected["y"]])
    ours = predict(folder / "saved", {"x:0": X}, tmp_path, "--tags", "train")
    assert_same(ours, [expected["hidden"]])
    assert (
        "`train`, `serve`" in trueshape("check", folder / "saved", "--tags", "gpu", status=2).stdout
    )


def test_any_tensor_can_be_fed(training_run, tmp_path):
    folder, expected = training_run
    feeds = {"hidden": expected["hidden"], "gain": np.float32(1)}
    assert_same(predict(folder / "frozen.pb", feeds, tmp_path), [expected["y"] / 2])


def test_stored_shapes_are_compared_and_never_believed(tmp_path):
    with new_graph() as graph:
        tf.raw_ops.Shape(input=v1.placeholder(tf.float32, [8, 3], "x") + 1)
    graph_def = graph.as_graph_def(add_shapes=True)
    model = save_frozen(graph_def, tmp_path / "graph.pb")
    assert report("check", model)["findings"] == []
    assert_same(predict(model, [X], tmp_path, "--shape", "5,3"), [np.int32([5, 3])])

    graph_def.node[0].attr["shape"].shape.dim[0].size = 5
    save_frozen(graph_def, model)
    assert [f["code"] for f in report("check", model)["findings"]] == ["stale-shape"]
    assert_same(predict(model, [X], tmp_path), [np.int32([5, 3])])


def test_ops_that_reach_outside_are_never_run(tmp_path):
    with new_graph() as graph:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        with tf.control_dependencies([tf.io.write_file(str(tmp_path / "written"), "text")]):
            tf.add(x, v1.py_func(np.sin, [x], tf.float32), "y")
    model = save_frozen(graph.as_graph_def(), tmp_path / "graph.pb")
    result = report("run", model, *data_arguments(tmp_path, [X]), status=3)
    assert {f["at"] for f in result["findings"]} == {"WriteFile", "PyFunc"}
    assert "never runs it" in json.dumps(result)
    assert not (tmp_path / "written").exists()
