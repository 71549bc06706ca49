"""Matching data to inputs, computing outputs, and telling of them."""

import json

import numpy as np
import pytest

from support.cli import ROOT, data_arguments, predict, report, trueshape
from support.models import Layers, unet

EXAMPLES = ROOT / "examples"
A, B = np.random.default_rng(1).normal(size=(2, 70, 3)).astype("float32")


@pytest.fixture
def difference(tmp_path):
    """a - b, and a Dense layer on `b` alone."""
    model = Layers([3], "a").input([3], "b").dense("dense", 3, 2).add("Subtract", "gap", ["a", "b"])
    return model.save(tmp_path, ["gap", "dense"]), model.weights


def test_outputs_come_in_order_under_their_names(difference, tmp_path):
    model, weights = difference
    outputs = predict(model, [A, B], tmp_path)
    assert list(outputs) == ["gap", "dense"]
    np.testing.assert_array_equal(outputs["gap"], A - B)
    expected = B @ weights["dense/kernel"] + weights["dense/bias"]
    np.testing.assert_allclose(outputs["dense"], expected, atol=1e-6)


@pytest.mark.parametrize("size", [1, 64, 1000])
def test_the_batch_size_changes_nothing(difference, tmp_path, size):
    outputs = predict(difference[0], [A, B], tmp_path, "--batch-size", size)
    np.testing.assert_array_equal(outputs["gap"], A - B)


def test_names_and_keys_choose_the_input(difference, tmp_path):
    model, _ = difference
    np.testing.assert_array_equal(predict(model, {"b": B, "a:0": A}, tmp_path)["gap"], A - B)
    np.savez(tmp_path / "both.npz", b=B, labels=[1, 2], a=A.astype("float64"))
    outputs = predict(model, [], tmp_path, "--input", tmp_path / "both.npz")
    np.testing.assert_array_equal(outputs["gap"], A - B)


def test_an_output_takes_only_the_inputs_that_it_needs(difference, tmp_path):
    model, _ = difference
    expected = predict(model, [A, B], tmp_path)["dense"]
    for inputs in ([B], [A, B], {"a": A, "b": B}):
        outputs = predict(model, inputs, tmp_path, "--output", "dense")
        np.testing.assert_array_equal(outputs["dense"], expected)


@pytest.mark.parametrize(
    ("inputs", "code", "cause"),
    [
        ([], "input-count", "a"),
        ([A], "input-count", "b"),
        ([A, B, B], "input-count", "input2.npy"),
        ({"a": A, "c": B}, "input-name", "c"),
        ([A, B[:5]], "sample-count", "input1.npy"),
        ([A, B.astype("str")], "input-dtype", "input1.npy"),
        ([A, B[:, :2]], "input-shape", "input1.npy"),
    ],
)
def test_data_that_does_not_fit_is_refused(difference, tmp_path, inputs, code, cause):
    out = tmp_path / "out.npz"
    data = data_arguments(tmp_path, inputs)
    [finding] = report("run", difference[0], *data, "-o", out, status=1)["findings"]
    assert finding["code"] == code
    assert finding["cause"].endswith(cause)
    assert not out.exists()


def test_an_image_is_fitted_and_classified():
    arguments = ["run", EXAMPLES / "shapes.keras", "--input", EXAMPLES / "triangle.png"]
    done = trueshape(*arguments)
    assert "resized to 32 x 32" in done.stderr
    assert "top:  2 (0.99" in done.stdout
    [top] = report(*arguments)["outputs"][0]["top"]
    assert (len(top), top[0]["class"]) == (5, 2)


def test_an_image_is_resized_to_what_free_sizes_allow(tmp_path):
    result = report("run", unet(6).save(tmp_path), "--input", EXAMPLES / "triangle.png")
    assert result["inputs"][0]["shape"] == [1, 64, 64, 1]
    assert "resized to 64 x 64" in result["adjustments"][0]


def test_inspect_counts_parameters(difference):
    summary = report("inspect", difference[0])
    assert summary["parameters"] == summary["trainable_parameters"] == 8
    [dense] = [layer for layer in summary["layers"] if layer["name"] == "dense"]
    assert (dense["op"], dense["shapes"], dense["parameters"]) == ("Dense", [["batch", 2]], 8)


def test_bench_makes_up_data_and_runs_as_often_as_asked(tmp_path):
    model = Layers([None, None, 3]).conv("conv", 3, 4).save(tmp_path)
    result = report("bench", model, "--runs", 7, "--threads", 1)
    assert (result["runs"], result["threads"]) == (7, 1)
    assert result["inputs"][0]["shape"] == [1, 224, 224, 3]
    assert [step["name"] for step in result["steps"]] == ["conv"]


def test_records_feed_many_inputs_whatever_the_order_of_their_keys(tmp_path):
    names = [f"x{i}" for i in range(300)]
    model = Layers([1], names[0])
    for name in names[1:]:
        model.input([1], name)
    model.add("Concatenate", "y", names, axis=-1)
    values = np.arange(600, dtype="float32").reshape(2, 300)
    first, second = ([(n, [v]) for n, v in zip(names, row.tolist(), strict=True)] for row in values)
    (tmp_path / "x.json").write_text(json.dumps([dict(reversed(first)), dict(second)]))
    outputs = predict(model.save(tmp_path / "wide"), [], tmp_path, "--input", tmp_path / "x.json")
    np.testing.assert_array_equal(outputs["y"], values)
