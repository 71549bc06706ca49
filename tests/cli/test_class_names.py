"""Labels that are the names of classes give what their numbers give."""

import json

import numpy as np
import pytest

from support.cli import data_arguments, report
from support.models import Layers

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
