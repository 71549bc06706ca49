"""The branches and loops of TensorFlow 1 in TensorFlow.js, which has constants ready too early."""

import numpy as np
import tensorflow as tf

from conformance import consumers
from conformance.graph_files import (
    fetching,
    new_graph,
    optimise,
    save_frozen,
    save_tfjs,
    session,
    v1,
)
from conformance.graph_programs import PROGRAMS, loop
from support.cli import report, trueshape

FEEDS = [{"x": np.float32([[1, -2, 3], [4, 5, -6]]), "n": np.int32(n)} for n in (0, 2, 3)]
ZEROS = np.zeros((2, 3), "float32")


def constant_branch(x, n):
    return tf.cond(n > 1, lambda: x * 2, lambda: tf.constant(ZEROS))


def two_constant_branches(x, n):
    return x * tf.cond(n > 1, lambda: 3.0, lambda: 7.0)


def branch_computed_from_constants(x, n):
    def joined():
        return tf.concat([tf.nn.softsign(tf.fill([1, 3], 2.0)), tf.ones([1, 3])], 0)

    return tf.cond(n > 1, joined, lambda: -x)


def branch_of_a_known_shape(x, n):
    return tf.cond(n > 1, lambda: tf.raw_ops.ZerosLike(x=x + 1), lambda: x)


def constant_inner_predicate(x, n):
    def inner():
        return tf.cond(tf.constant(1.0) > 0, lambda: tf.ones([2, 3]), lambda: tf.constant(ZEROS))

    return tf.cond(n > 1, inner, lambda: x)


def nested_constants(x, n):
    def inner():
        return tf.cond(n > 2, lambda: tf.constant(ZEROS + 1), lambda: tf.constant(ZEROS + 2))

    return tf.cond(n > 1, inner, lambda: x)


def constant_branch_in_a_loop(x, n):
    return loop(n, lambda i, y: y + tf.cond(tf.equal(i, 1), lambda: 10.0, lambda: y[0, 0]), x)


def loop_that_sets_a_constant(x, n):
    return loop(n, lambda i, y: tf.constant(ZEROS + 4), x)


def loop_with_the_same_term_each_time(x, n):
    return loop(n, lambda i, y: y + x * 2, x)


def loop_that_joins_what_is_outside(x, n):
    top, bottom = x[:1], x[1:]
    rows = x[0], x[1]
    return loop(n, lambda i, y: y + tf.concat([bottom, top], 0) * tf.stack(rows), x)


def loop_that_reads_a_longer_loop(x, n):
    late = loop(n + 3, lambda i, y: y * 0.5, x)
    return loop(n, lambda i, y: y + late * tf.cast(i, tf.float32), x)


def constant_loop_in_a_branch(x, n):
    return tf.cond(n > 1, lambda: loop(2, lambda i, y: y + 1, tf.constant(ZEROS)), lambda: x)


def branches_that_read_the_input(x, n):
    return tf.cond(n > 1, lambda: x * 2 + 1, lambda: loop(n + 1, lambda i, y: y * 3, x))


MISREAD = [
    constant_branch,
    two_constant_branches,
    constant_inner_predicate,
    nested_constants,
    constant_branch_in_a_loop,
    loop_that_sets_a_constant,
    loop_with_the_same_term_each_time,
    constant_loop_in_a_branch,
]
OTHERS = [
    branch_computed_from_constants,
    branch_of_a_known_shape,
    loop_that_joins_what_is_outside,
    loop_that_reads_a_longer_loop,
    branches_that_read_the_input,
    *(
        PROGRAMS[name][0]
        for name in (
            "nested_conditionals",
            "first_true_case",
            "nested_loops",
            "branches_in_loop",
            "loops_in_branches",
        )
    ),
]


def build(function):
    """The graph, and TensorFlow's answer to each of the feeds."""
    with new_graph() as graph, session(graph) as oracle:
        x = v1.placeholder(tf.float32, [2, 3], "x")
        y = tf.identity(function(x, v1.placeholder(tf.int32, [], "n")), "y")
        return graph, [oracle.run(y, {"x:0": feeds["x"], "n:0": feeds["n"]}) for feeds in FEEDS]


def assert_right_in_tfjs(expected_by_folder):
    for number, feeds in enumerate(FEEDS):
        answers = consumers.in_tfjs([(folder, feeds) for folder in expected_by_folder])
        for (folder, expected), found in zip(expected_by_folder.items(), answers, strict=True):
            consumers.assert_same(found, {"y": expected[number]}, folder.name)


def test_conversion_keeps_each_node_in_its_branch(tmp_path):
    expected_by_folder = {}
    for function in MISREAD + OTHERS:
        graph, expected = build(function)
        # Grappler leaves constants that wait for any node of their branch, not only for its pivot.
        forms = {"plain": graph.as_graph_def(), "folded": optimise(graph, ["y"], ["constfold"])}
        for form, graph_def in forms.items():
            web = tmp_path / f"{function.__name__}-{form}"
            source = save_frozen(graph_def, web.with_suffix(".pb"))
            trueshape("convert", source, *fetching(["y"]), "--to", "tfjs_graph_model", "-o", web)
            trueshape("check", web, "--target", "tfjs-cpu")
            expected_by_folder[web] = expected
    assert_right_in_tfjs(expected_by_folder)


def test_a_web_model_that_tfjs_misreads_is_found_and_repaired(tmp_path):
    asked = ["--output", "y", "--target", "tfjs-cpu"]
    expected_by_folder = {}
    for function in MISREAD:
        graph, expected = build(function)
        source = save_tfjs(graph.as_graph_def(), tmp_path / function.__name__)
        finding = report("check", source, *asked, status=1)["findings"][0]
        assert "TensorFlow.js ignores what" in finding["message"], function.__name__
        fixed = tmp_path / f"{function.__name__}-fixed"
        trueshape("fix", source, *asked, "-o", fixed)
        expected_by_folder[fixed] = expected
    assert_right_in_tfjs(expected_by_folder)

    sound = save_tfjs(build(branches_that_read_the_input)[0].as_graph_def(), tmp_path / "sound")
    trueshape("check", sound, *asked)
