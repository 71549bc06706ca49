"""Branches, loops, arrays and calls, in each of the forms that TensorFlow gives them."""

import numpy as np
import pytest
import tensorflow as tf

from conformance.graph_files import (
    assert_same,
    fetching,
    new_graph,
    optimise,
    save_frozen,
    session,
    v1,
)
from conformance.graph_programs import PROGRAMS
from support.cli import data_arguments, predict, report

PASSES = {
    "lowered": ["function"],
    # TensorFlow.js's converter runs these.
    "optimised": ["function", "pruning", "constfold", "arithmetic", "dependency"] * 2,
}
FEEDS = [
    {"x": np.random.default_rng(n).normal(size=(rows, 3)).astype("float32"), "n": np.int32(n)}
    for rows, n in [(2, 0), (4, 1), (3, 2), (5, 4)]
]


def build(function, frames):
    with new_graph(frames) as graph:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        n = v1.placeholder(tf.int32, [], "n")
        results = [tf.identity(y) for y in tf.nest.flatten(function(x, n))]
        both_inputs = tf.size(x) + n
    return graph, [y.name for y in [*results, both_inputs]]


def tensors(feeds):
    return {f"{name}:0": value for name, value in feeds.items()}


@pytest.mark.parametrize(
    ("name", "form"), [(name, form) for name, (_, forms) in PROGRAMS.items() for form in forms]
)
def test_program_agrees_with_tensorflow(name, form, tmp_path):
    graph, outputs = build(PROGRAMS[name][0], frames=form == "frames")
    graph_def = graph.as_graph_def(add_shapes=True)
    if form in PASSES:
        graph_def = optimise(graph, outputs, PASSES[form])
    model = save_frozen(graph_def, tmp_path / "graph.pb")

    checked = report("check", model, *fetching(outputs))
    assert [f["message"] for f in checked["findings"] if f["code"] != "shape-mismatch"] == []
    with session(graph) as oracle:
        for feeds in FEEDS:
            expected = oracle.run(outputs, tensors(feeds))
            assert_same(predict(model, feeds, tmp_path, *fetching(outputs)), expected)
            for foretold, value in zip(checked["outputs"], expected, strict=True):
                sizes = zip(foretold["shape"], np.shape(value), strict=True)
                assert all(isinstance(size, str) or size == actual for size, actual in sizes)


def refusal(function, frames, folder, status=1):
    """The last finding of a run that TensorFlow or Trueshape cannot finish."""
    graph, outputs = build(function, frames)
    model = save_frozen(graph.as_graph_def(), folder / "graph.pb")
    arguments = [*fetching(outputs), *data_arguments(folder, FEEDS[-1])]
    return report("run", model, *arguments, status=status)["findings"][-1]


@pytest.mark.parametrize("frames", [True, False])
def test_failing_assertion_gives_the_graphs_own_message(frames, tmp_path):
    def asserts(x, n):
        with tf.control_dependencies([tf.debugging.Assert(n < 3, ["too many:", n])]):
            return x + 1

    finding = refusal(asserts, frames, tmp_path)
    assert finding["code"] == "assert-failed"
    assert "too many:" in finding["message"]
    assert "4" in finding["message"]


@pytest.mark.parametrize("frames", [True, False])
def test_reading_past_an_array_is_refused(frames, tmp_path):
    def reads(x, n):
        return tf.TensorArray(tf.float32, 2).write(0, x).write(1, x).read(n)

    assert refusal(reads, frames, tmp_path)["code"] == "index-range"


@pytest.mark.parametrize("frames", [True, False])
def test_branches_of_two_ranks_run_only_the_lower(frames, tmp_path):
    def varies(x, n):
        return tf.cond(n > 2, lambda: x[None], lambda: x + 1)

    assert refusal(varies, frames, tmp_path, status=3)["code"] == "unsupported-op"
    ours = predict(tmp_path / "graph.pb", FEEDS[0], tmp_path)
    np.testing.assert_array_equal(ours["Identity"], FEEDS[0]["x"] + 1)
