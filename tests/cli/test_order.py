"""Inputs and outputs keep their places and their keys, since programs take them by position."""

import json

import numpy as np
import pytest

from support.cli import FORMATS, predict, report, trueshape
from support.models import Layers

GRAPH_FORMATS = ["saved_model", "meta_graph", "frozen_graph", "tfjs_graph_model"]
DATA = [np.float32([[5, 7]]), np.float32([[1, 2]])]
EXPECTED = [[[4, 5]], [[6, 9]], [[5, 14]]]
OUTPUTS = {"race": "Sub", "Identity_1:0": "AddV2", "age": "Mul"}


def web_model(folder, outputs=OUTPUTS, inputs=("right", "left"), batch=-1, **more):
    """Its nodes have other names than its keys, and another order."""
    shape = {"dim": [{"size": batch}, {"size": 2}]}
    real = {"type": "DT_FLOAT"}
    declared = {"dtype": real, "shape": {"shape": shape}}
    nodes = [{"name": f"in_{key}", "op": "Placeholder", "attr": declared} for key in sorted(inputs)]
    nodes += [
        {"name": op, "op": op, "input": ["in_right", "in_left"], "attr": {"T": real}}
        for op in sorted(outputs.values())
    ]
    signature = {
        "inputs": {key: {"name": f"in_{key}:0"} for key in inputs},
        "outputs": {key: {"name": f"{op}:0"} for key, op in outputs.items()},
    }
    folder.mkdir()
    model = {"modelTopology": {"node": nodes}, "signature": signature, "weightsManifest": []}
    (folder / "model.json").write_text(json.dumps({**model, **more}))
    return folder


def description(folder):
    return json.loads((folder / "model.json").read_text())


def values(model, folder):
    return [y.tolist() for y in predict(model, DATA, folder).values()]


def test_the_json_of_check_goes_by_key_and_gives_the_positions(tmp_path):
    outputs = report("check", web_model(tmp_path / "web"))["outputs"]
    assert [(output["name"], output["position"]) for output in outputs] == [
        ("Identity_1:0", 1),
        ("age", 2),
        ("race", 0),
    ]


def test_run_follows_the_file(tmp_path):
    outputs = predict(web_model(tmp_path / "web"), DATA, tmp_path)
    assert list(outputs) == list(OUTPUTS)
    assert [y.tolist() for y in outputs.values()] == EXPECTED


def test_keys_that_are_numbers_come_first_as_in_javascript(tmp_path):
    model = web_model(tmp_path / "web", {"b": "Sub", "10": "AddV2", "9": "Mul", "01": "Maximum"})
    assert list(predict(model, DATA, tmp_path)) == ["9", "10", "b", "01"]


@pytest.mark.parametrize("to", GRAPH_FORMATS)
def test_order_survives_the_way_there_and_back(tmp_path, to):
    there = tmp_path / FORMATS[to]
    trueshape("convert", web_model(tmp_path / "web"), "--to", to, "-o", there)
    trueshape("convert", there, "--to", "tfjs_graph_model", "-o", tmp_path / "back")
    assert values(there, tmp_path) == values(tmp_path / "back", tmp_path) == EXPECTED
    trueshape("diff", tmp_path / "web", tmp_path / "back")


@pytest.mark.parametrize("to", GRAPH_FORMATS)
def test_layers_keep_their_order_as_a_graph(tmp_path, to):
    layers = Layers([2], "z").input([2], "a").add("Subtract", "race", ["z", "a"])
    layers.add("Add", "gender", ["z", "a"]).add("Multiply", "age", ["z", "a"])
    source = layers.save(tmp_path / "source", ["race", "gender", "age"])
    trueshape("convert", source, "--to", to, "-o", tmp_path / FORMATS[to])
    assert values(tmp_path / FORMATS[to], tmp_path) == EXPECTED


@pytest.mark.parametrize(
    "command",
    [
        ["convert", "--to", "tfjs_graph_model", "--quantize_float16", "*"],
        ["convert", "--to", "tfjs_graph_model", "--use_structured_outputs_names=true"],
        ["fix", "--shape", "batch,2", "--shape", "batch,2"],
    ],
)
def test_a_web_model_keeps_its_whole_interface(tmp_path, command):
    metadata = {"structuredOutputKeys": ["c", "a", "b"], "labels": ["cat"]}
    source = web_model(tmp_path / "web", batch=1, userDefinedMetadata=metadata)
    trueshape(command[0], source, "-o", tmp_path / "out", *command[1:])
    written = description(tmp_path / "out")
    assert written["userDefinedMetadata"] == metadata
    for side, listed in description(source)["signature"].items():
        found = [(key, info["name"]) for key, info in written["signature"][side].items()]
        assert found == [(key, info["name"]) for key, info in listed.items()]


def test_a_cut_drops_the_names_of_the_old_outputs(tmp_path):
    metadata = {"structuredOutputKeys": ["c", "a", "b"]}
    source = web_model(tmp_path / "web", userDefinedMetadata=metadata)
    cut = ["--to", "tfjs_graph_model", "--output", "age"]
    trueshape("convert", source, "-o", tmp_path / "out", *cut)
    assert description(tmp_path / "out")["userDefinedMetadata"] == {}


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({"outputs": dict(sorted(OUTPUTS.items()))}, "the outputs"),
        ({"inputs": ("left", "right")}, "the inputs"),
        (
            {"userDefinedMetadata": {"structuredOutputKeys": list("bac")}},
            "the names of the outputs",
        ),
    ],
)
def test_diff_notices_what_has_changed_places(tmp_path, change, what):
    named = {"userDefinedMetadata": {"structuredOutputKeys": list("abc")}}
    first = web_model(tmp_path / "first", **named)
    second = web_model(tmp_path / "second", **{**named, **change})
    [finding] = report("diff", first, second, status=1)["findings"]
    assert finding["message"].startswith(f"{what} have changed places")
