"""A graph whose batch size is freed computes what the same graph does when it is built for another.

Each builder takes the input and the batch size. Most other sizes equal the old batch size, so that
no number tells by itself what it stands for.
"""

import numpy as np
import pytest
import tensorflow as tf

from conformance import consumers
from conformance.graph_files import new_graph, save_frozen, session, v1
from support.cli import report, trueshape

W = 4
KERNEL = np.random.default_rng(0).normal(size=(W, W)).astype("float32")


def through_transposes(x, n):
    columns = tf.reshape(tf.transpose(tf.tanh(x[:, 0] @ KERNEL)), [W, 1, n])
    rows = tf.transpose(tf.reshape(columns * KERNEL[:, :1, None], [W, n]))
    return tf.concat([tf.reshape(rows, [n, W]), tf.ones([n, W])], 1)


def left_over_hides_the_batch(x, n):
    return tf.reshape(tf.reshape(x, [n, -1]), [n, -1, 2])


def steps_after_samples(x, n):
    return tf.reshape(tf.reshape(x, [n * W, W]) @ KERNEL, [n, W, W])


def steps_before_samples(x, n):
    flat = tf.reshape(tf.transpose(x, [1, 0, 2]), [W * n, W]) @ KERNEL
    return tf.transpose(tf.reshape(flat, [W, n, W]), [1, 0, 2])


def steps_joined_by_hand(x, n):
    return tf.reshape(tf.concat(tf.unstack(x, axis=1), 0) @ KERNEL, [W, n, W])


def heads_of_attention(x, n):
    heads = tf.reshape(tf.transpose(tf.reshape(x, [n, W, 2, 2]), [0, 2, 1, 3]), [n * 2, W, 2])
    mixed = tf.nn.softmax(tf.matmul(heads, heads, transpose_b=True)) @ heads
    return tf.reshape(tf.transpose(tf.reshape(mixed, [n, 2, W, 2]), [0, 2, 1, 3]), [n, W, W])


def tiled_weights(x, n):
    bias = tf.reshape(tf.tile(KERNEL[0], [n]), [n, 1, W])
    return tf.concat([x @ tf.tile(KERNEL[None], [n, 1, 1]), bias], 1) * tf.tile(x[:, :1], [1, 5, 1])


def constants_with_a_column_for_each_sample(x, n):
    columns = tf.concat([tf.transpose(x[:, 0]), np.repeat(KERNEL[:, :1], n, 1)], 0)
    return tf.transpose(columns)


def pairs_of_samples(x, n):
    rows = x[:, 0]
    return tf.reshape(rows @ tf.transpose(rows) + tf.ones([n, n]), [n * n])


def last_steps_by_their_offsets(x, n):
    last = tf.argmax(x[:, :, 0], 1, tf.int32)
    return tf.gather(tf.reshape(x, [-1, W]), np.arange(n, dtype="int32") * W + last)


def picked_by_a_range(x, n):
    return tf.gather_nd(x, tf.stack([tf.range(n), tf.argmax(x[:, :, 0], 1, tf.int32)], 1))


def slices_of_all_samples(x, n):
    return tf.slice(x, [0, 0, 0], [n, W, 2]) + x[:n, :W, 2:]


def transposed_convolution(x, n):
    kernel = KERNEL.reshape(2, 2, W, 1)
    return tf.nn.conv2d_transpose(x[..., None], kernel, [n, 2 * W, 2 * W, W], 2)


def asserted_shapes(x, n):
    check = tf.debugging.assert_equal(tf.raw_ops.Shape(input=x), [n, W, W])
    with tf.control_dependencies([check] if check else []):
        return tf.ensure_shape(x + 1, [n, W, W])


def means_written_as_sums(x, n):
    rows = x[:, 0]
    spread = tf.matmul(rows, rows, transpose_a=True) * (1 / n)
    return (
        x
        - tf.reduce_sum(x, 0) / n
        + tf.reduce_sum(x) / (n * W * W)
        + spread
        + tf.reduce_sum(x, 1, True) / W
    )


def recurrent_loop(x, n):
    def step(state, row):
        joined = tf.concat([state, row, tf.ones([n, W])], 1)
        return tf.tanh(tf.reshape(joined, [n, 3 * W]) @ np.tile(KERNEL, (3, 1)))

    return tf.transpose(tf.scan(step, tf.transpose(x, [1, 0, 2]), tf.zeros([n, W])), [1, 0, 2])


def in_a_branch(x, n):
    def joined():
        return tf.concat([tf.reshape(x, [n, -1])[:, :W], tf.zeros([n, W])], 1)

    return tf.cond(tf.reduce_max(x) > -9, joined, lambda: tf.reshape(x[:, :2], [n, -1]))


BUILDERS = [
    through_transposes,
    left_over_hides_the_batch,
    steps_after_samples,
    steps_before_samples,
    steps_joined_by_hand,
    heads_of_attention,
    tiled_weights,
    constants_with_a_column_for_each_sample,
    pairs_of_samples,
    last_steps_by_their_offsets,
    picked_by_a_range,
    slices_of_all_samples,
    transposed_convolution,
    asserted_shapes,
    means_written_as_sums,
    recurrent_loop,
    in_a_branch,
]
# With one sample, nothing shows that [0] counts the samples, or that a factor of 1 stands for them.
LOST_AT_ONE = [last_steps_by_their_offsets, means_written_as_sums]


def build(builder, n, frames=True):
    with new_graph(frames) as graph:
        tf.identity(builder(v1.placeholder(tf.float32, [n, W, W], "x"), n), "y")
    return graph


def saved(builder, n, folder, frames=True):
    return save_frozen(build(builder, n, frames).as_graph_def(add_shapes=True), folder / "old.pb")


def data_and_answer(builder, n):
    x = np.random.default_rng(n).normal(size=(n, W, W)).astype("float32")
    with session(build(builder, n)) as oracle:
        return {"x": x}, {"y": oracle.run("y:0", {"x:0": x})}


def assert_computes(path, builder, sizes):
    for n in sizes:
        inputs, expected = data_and_answer(builder, n)
        consumers.assert_same(consumers.in_frozen_graph(path, inputs, ["y"]), expected, str(n))


@pytest.mark.parametrize(
    ("builder", "old"),
    [(b, old) for b in BUILDERS for old in (W, 1) if old > 1 or b not in LOST_AT_ONE],
)
def test_fix_frees_the_batch(builder, old, tmp_path):
    asked = ["--output", "y", "--shape", f"x=batch,{W},{W}", "-o", tmp_path / "free.pb"]
    assert report("fix", saved(builder, old, tmp_path), *asked)["requires"] == []
    assert_computes(tmp_path / "free.pb", builder, [1, 3, 9])


@pytest.mark.parametrize("builder", [recurrent_loop, in_a_branch])
def test_fix_reaches_into_functions(builder, tmp_path):
    asked = ["--output", "y", "--shape", f"x=batch,{W},{W}", "-o", tmp_path / "free.pb"]
    trueshape("fix", saved(builder, W, tmp_path, frames=False), *asked)
    assert_computes(tmp_path / "free.pb", builder, [1, 9])


@pytest.mark.parametrize("command", ["convert", "fix"])
@pytest.mark.parametrize("builder", [through_transposes, left_over_hides_the_batch])
def test_another_fixed_size(command, builder, tmp_path):
    asked = ["--shape", f"x=2,{W},{W}", "-o", tmp_path / "two.pb"]
    assert report(command, saved(builder, W, tmp_path), *asked)["difference"] == 0
    assert_computes(tmp_path / "two.pb", builder, [2])


def test_convert_frees_the_batch_for_tfjs(tmp_path):
    jobs, answers = [], []
    for builder in BUILDERS:
        web = tmp_path / builder.__name__
        asked = ["--output", "y", "--shape", f"x=batch,{W},{W}", "--to", "tfjs_graph_model"]
        trueshape("convert", saved(builder, W, tmp_path), *asked, "-o", web)
        inputs, expected = data_and_answer(builder, 7)
        jobs.append((web, inputs))
        answers.append(expected)
    for (web, _), found, expected in zip(jobs, consumers.in_tfjs(jobs), answers, strict=True):
        consumers.assert_same(found, expected, web.name)


@pytest.mark.parametrize("command", ["convert", "fix"])
@pytest.mark.parametrize(
    ("builder", "old", "reason"),
    [
        (lambda x, n: x[:, 0] + KERNEL, W, "still requires"),
        (lambda x, n: tf.stack([row @ KERNEL for row in tf.unstack(x)]), W, "still requires"),
        (lambda x, n: tf.reshape(x, [n // 2, 2, W, W]), W, "still requires"),
        (lambda x, n: x[0] @ KERNEL, 1, "takes only the first 1 sample"),
        (last_steps_by_their_offsets, 1, "a sample gets another `y`"),
    ],
)
def test_what_cannot_be_freed_is_not_written(command, builder, old, reason, tmp_path):
    asked = ["--shape", f"x=batch,{W},{W}", "-o", tmp_path / "free.pb"]
    result = report(command, saved(builder, old, tmp_path), *asked, status=1)
    assert reason in result["findings"][0]["message"]
    assert not (tmp_path / "free.pb").exists()


def test_another_size_that_cannot_be_freed_is_not_written(tmp_path):
    model = saved(lambda x, n: x @ KERNEL, W, tmp_path)
    asked = ["fix", model, "-o", tmp_path / "free.pb", "--shape"]
    assert "only where it is 4" in report(*asked, "4,4,w", status=1)["findings"][0]["message"]
    assert report(*asked, "4,h,4")["requires"] == []


def test_inputs_share_a_batch_on_any_axis(tmp_path):
    with new_graph() as graph:
        steps = v1.placeholder(tf.float32, [W, W, 2], "steps")
        state = v1.placeholder(tf.float32, [W, W], "state")
        rows = tf.reshape(tf.transpose(steps, [1, 0, 2]), [W, -1])
        tf.concat([rows, state, tf.ones([W, 1])], 1, "y")
    model, free = save_frozen(graph.as_graph_def(), tmp_path / "old.pb"), tmp_path / "free.pb"
    command = ["fix", model, "-o", free, "--shape", "steps=4,batch,2"]
    trueshape(*command, status=1)
    trueshape(*command, "--shape", "state=batch,4")
    inputs = {"steps": np.float32(np.arange(24).reshape(4, 3, 2)), "state": KERNEL[:3]}
    rows = inputs["steps"].transpose(1, 0, 2).reshape(3, -1)
    expected = {"y": np.hstack([rows, KERNEL[:3], np.ones((3, 1))])}
    consumers.assert_same(consumers.in_frozen_graph(free, inputs, ["y"]), expected)


def test_a_free_input_before_constants_that_are_not(tmp_path):
    with new_graph() as graph:
        tf.identity(through_transposes(v1.placeholder(tf.float32, [None, W, W], "x"), W), "y")
    model = save_frozen(graph.as_graph_def(), tmp_path / "old.pb")
    trueshape("fix", model, "--shape", f"batch,{W},{W}", "-o", tmp_path / "free.pb")
    assert_computes(tmp_path / "free.pb", through_transposes, [3])


@pytest.mark.parametrize("builder", [through_transposes, lambda x, n: tf.tanh(x @ KERNEL)])
def test_tensorflow_2_takes_the_new_batch(builder, tmp_path):
    module = tf.Module()
    spec = tf.TensorSpec([W, W, W], name="x")
    module.serve = tf.function(lambda x: {"y": builder(x, W)}, input_signature=[spec])
    tf.saved_model.save(module, str(tmp_path / "old"), module.serve)
    trueshape("fix", tmp_path / "old", "--shape", f"batch,{W},{W}", "-o", tmp_path / "free")
    inputs, expected = data_and_answer(builder, 3)
    consumers.assert_same(consumers.in_saved_model(tmp_path / "free", inputs), expected)
