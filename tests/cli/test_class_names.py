"""Labels that are the names of classes give what their numbers give."""

import json

import numpy as np
import pytest

from support.cli import data_arguments, report
from support.models import Layers, compiled

NAMES = ["émeu", "cat", "dog", "cat"]
NUMBERS = np.array([2, 0, 1, 0])


@pytest.fixture
def evaluate(tmp_path):
    model = Layers([2]).dense("y", 2, 3, "softmax").save(tmp_path / "model")
    inputs = data_arguments(tmp_path, [np.arange(8.0).reshape(4, 2)])

    def run(labels, loss="sparse_categorical_crossentropy", status=0):
        if isinstance(labels, bytes):
            (tmp_path / "labels").write_bytes(labels)
            flags = ["--label", tmp_path / "labels"]
        else:
            flags = data_arguments(tmp_path, [labels], "--label")
        return report("evaluate", model, *inputs, *flags, "--loss", loss, status=status)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES).encode(),
        "\r\n\r\n".join(["kind", *NAMES, ""]).encode("utf-8-sig"),
        "".join(f'"{name}";\n' for name in ["kind", *NAMES]).encode(),
        json.dumps(NAMES).encode(),
        json.dumps([{"kind": name} for name in NAMES]).encode(),
    ],
    ids=["bare", "header", "spreadsheet", "list", "records"],
)
def test_names_are_numbered_alphabetically(evaluate, text):
    expected = evaluate(NUMBERS)["figures"]
    result = evaluate(text)
    assert result["figures"] == expected
    assert "4 labels in 3 classes (0 = cat, 1 = dog, 2 = émeu)" in result["adjustments"][-1]
    assert evaluate(text, "categorical_crossentropy")["figures"] == pytest.approx(expected)


def test_names_in_a_code_page_keep_their_numbers(evaluate):
    assert evaluate("\n".join(NAMES).encode("cp1252"))["figures"] == evaluate(NUMBERS)["figures"]


@pytest.mark.parametrize(
    ("labels", "code"),
    [
        (np.array(NAMES), "input-dtype"),
        ("\n".join(["dog", *NAMES]).encode(), "sample-count"),
        (b"2\n0\ndog\n0\n", "bad-file"),
    ],
    ids=["npy", "one too many", "a word among numbers"],
)
def test_what_is_not_taken_for_names(evaluate, labels, code):
    assert evaluate(labels, status=1)["findings"][0]["code"] == code


def table_of(folder, labels, name="table.csv"):
    rows = [f"{row}.5,1,{label}" for row, label in enumerate(labels)]
    (folder / name).write_text("\n".join(["a,b,kind", *rows]))
    return folder / name


def on_table(folder, labels, units=3, loss="sparse_categorical_crossentropy"):
    """The arguments for a classifier and a table with these labels."""
    model = Layers([2]).dense("y", 2, units, "softmax" if units > 1 else "sigmoid")
    model = model.save(folder / "model", training=compiled(loss))
    return [model, "--input", table_of(folder, labels), "--label-column", "kind"]


@pytest.mark.parametrize("loss", ["sparse_categorical_crossentropy", "categorical_crossentropy"])
def test_evaluate_refuses_a_label_file_that_lacks_a_class(evaluate, loss):
    result = evaluate(b"dog\nfox\ndog\nfox\n", loss, status=1)
    assert result["findings"][0]["code"] == "label-range"
    assert "names 2 of the 3 classes of `y`" in result["findings"][0]["message"]


def test_evaluate_needs_both_names_for_one_unit(tmp_path):
    binary = {"units": 1, "loss": "binary_crossentropy"}
    (finding,) = report("evaluate", *on_table(tmp_path, ["yes"], **binary), status=1)["findings"]
    assert "table.csv[kind] names 1 of the 2 classes" in finding["message"]
    for labels in (["yes", "no"], [1]):
        assert not report("evaluate", *on_table(tmp_path, labels, **binary))["findings"]


def test_train_warns_of_a_missing_class_unless_the_head_is_new(tmp_path):
    command = ["train", *on_table(tmp_path, ["dog", "fox"]), "-o", tmp_path / "out", "--force"]
    (finding,) = report(*command)["findings"]
    assert (finding["code"], finding["severity"]) == ("label-range", "warning")
    assert not report(*command, "--classes", 5)["findings"]


def test_validation_data_may_lack_a_class(tmp_path):
    held_out = ["--validation-input", table_of(tmp_path, ["dog"], "held_out.csv")]
    result = report("train", *on_table(tmp_path, NAMES), *held_out, "-o", tmp_path / "out")
    assert not result["findings"]


@pytest.mark.parametrize("word", ["unknown", "NA", "$700"])
def test_a_word_among_the_numbers_of_a_label_column_is_named(tmp_path, word):
    (finding,) = report("evaluate", *on_table(tmp_path, [1, word, 2]), status=1)["findings"]
    assert finding["code"] == "bad-file"
    assert f"table.csv: row 3, column 3 (kind) holds `{word}`" in finding["message"]
