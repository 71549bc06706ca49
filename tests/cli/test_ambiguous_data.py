"""Data that could be read in more than one way is refused."""

import json

import numpy as np
import pytest

from support.cli import ROOT, predict, report
from support.models import Layers, compiled

A, B = np.float32([[1], [2]]), np.float32([[3], [5]])


def refusal(*command, status=1):
    (finding,) = report(*command, status=status)["findings"]
    return finding["code"], finding["message"]


def linear(folder, width):
    return Layers([width]).dense("y", width, 1).save(folder / "model", training=compiled("mse"))


@pytest.fixture
def pair(tmp_path):
    """A model with the inputs `a` and `b`, and the outputs `gap` and `sum`."""
    model = Layers([1], "a").input([1], "b").add("Subtract", "gap", ["a", "b"])
    return model.add("Add", "sum", ["a", "b"]).save(tmp_path / "model", ["gap", "sum"])


@pytest.mark.parametrize("keys", ["BA", "aB"])
def test_keys_that_match_none_of_several_inputs(pair, tmp_path, keys):
    np.savez(tmp_path / "x.npz", **dict.fromkeys(keys, A))
    (tmp_path / "x.json").write_text(json.dumps(dict.fromkeys(keys, A.tolist())))
    for name in ("x.npz", "x.json"):
        code, message = refusal("run", pair, "--input", tmp_path / name)
        assert code == "input-name"
        assert f"{name}[B] names none of the inputs `a`, `b`" in message


def test_numpys_own_keys_go_in_order(pair, tmp_path):
    np.savez(tmp_path / "x.npz", A, B)
    outputs = predict(pair, [], tmp_path, "--input", tmp_path / "x.npz")
    np.testing.assert_array_equal(outputs["gap"], A - B)


def test_diff_generates_samples_for_inputs_with_other_names(pair, tmp_path):
    other = Layers([1], "c").input([1], "d").add("Subtract", "gap", ["c", "d"])
    other = other.add("Add", "sum", ["c", "d"]).save(tmp_path / "other", ["gap", "sum"])
    assert report("diff", pair, other)["verdict"] == "ok"


def test_any_key_feeds_a_single_input_or_output(tmp_path):
    np.savez(tmp_path / "x.npz", anything=A)
    data = ["--input", tmp_path / "x.npz", "--label", tmp_path / "x.npz"]
    assert not report("evaluate", linear(tmp_path, 1), *data)["findings"]


def test_keys_that_match_none_of_several_outputs(pair, tmp_path):
    np.savez(tmp_path / "x.npz", a=A, b=B)
    labels = tmp_path / "y.npz"
    command = ["evaluate", pair, "--loss", "mse", "--input", tmp_path / "x.npz", "--label", labels]
    np.savez(labels, A - B, A + B)
    assert report(*command)["figures"]["loss"] == 0
    np.savez(labels, Sum=A + B, Gap=A - B)
    code, message = refusal(*command)
    assert code == "input-name" and "`Sum`" in message


@pytest.mark.parametrize("has_label_column", [True, False])
def test_a_validation_table_with_its_columns_in_another_order(tmp_path, has_label_column):
    training, held_out, labels = (tmp_path / name for name in ("t.csv", "v.csv", "y.npy"))
    training.write_text("a,b,c\n1,2,3\n4,5,6\n")
    np.save(labels, A)
    command = ["train", linear(tmp_path, 2 if has_label_column else 3), "-o", tmp_path / "out"]
    command += ["--input", training, "--validation-input", held_out]
    if has_label_column:
        command += ["--label-column", "c"]
    else:
        command += ["--label", labels, "--validation-label", labels]
    held_out.write_text("b,a,c\n2,1,3\n5,4,6\n")
    code, message = refusal(*command)
    assert code == "bad-file"
    assert f"{held_out} has the column `b` where {training} has `a`" in message
    held_out.write_text("a,b,c\n1,2,3\n4,5,6\n")
    assert not report(*command)["findings"]


@pytest.mark.parametrize(
    ("width", "text", "cause"),
    [
        (1, 'price\n1\n""\n3\n', "row 3, column 1 (price) is empty"),
        (3, "0,1,2\n1.5,2,3\n3,4,5\n", "may be data or a header"),
        (3, "0,1,2\n10,11,12\n", "may be data or a header"),
    ],
)
def test_a_row_that_may_or_may_not_be_a_sample(tmp_path, width, text, cause):
    (tmp_path / "x.csv").write_text(text)
    code, message = refusal("run", linear(tmp_path, width), "--input", tmp_path / "x.csv")
    assert code == "bad-file" and cause in message


def test_an_empty_text_in_quotes_is_a_sample(tmp_path):
    model = Layers([1], dtype="string").add("Activation", "y", activation="linear", dtype="string")
    (tmp_path / "x.csv").write_text('text\ngood\n""\n\nbad\n')
    result = report("run", model.save(tmp_path / "model"), "--input", tmp_path / "x.csv")
    assert result["outputs"][0]["shape"] == [3, 1]


def test_a_scale_needs_an_image_file():
    examples = ROOT / "examples"
    command = ["run", examples / "shapes.keras", "--scale", "0:1", "--input"]
    code, message = refusal(*command, examples / "drawings.npz", status=2)
    assert code == "usage" and "only to image files" in message
    assert not report(*command, examples / "triangle.png")["findings"]
