"""The forms of `check` that are meant for CI and for a browser."""

import json
import re

import numpy as np

from support.cli import data_arguments, report, trueshape
from support.faulty import node, placeholder, write_graph
from support.models import Layers


def test_strict_makes_warnings_fail(tmp_path):
    arguments = ["check", Layers([1]).dense("y", 1, 2).save(tmp_path)]
    arguments += data_arguments(tmp_path, [[[np.nan]]])
    assert "warning[not-finite]" in trueshape(*arguments).stdout
    assert "error[not-finite]" in trueshape(*arguments, "--strict", status=1).stdout


def test_sarif_locates_a_finding(tmp_path):
    Layers([4]).dense("head", 5, 2).save(tmp_path / "my model")
    log = json.loads(trueshape("check", "my model", "--sarif", status=1, cwd=tmp_path).stdout)
    [result] = log["runs"][0]["results"]
    assert (log["version"], result["level"]) == ("2.1.0", "error")
    assert log["runs"][0]["tool"]["driver"]["rules"] == [{"id": result["ruleId"]}]
    assert result["locations"] == [
        {
            "physicalLocation": {"artifactLocation": {"uri": "my%20model"}},
            "logicalLocations": [{"name": "head"}],
        }
    ]


def test_sarif_reports_a_missing_file(tmp_path):
    log = json.loads(trueshape("check", tmp_path / "absent", "--sarif", status=1).stdout)
    assert log["runs"][0]["results"][0]["ruleId"] == "bad-file"


def test_the_page_stands_alone_and_keeps_names_as_data(tmp_path):
    name = "</script><b>x"
    model = Layers([None], name).dense("head", 5, 2).save(tmp_path)
    trueshape("check", model, "--shape", "3,4", "--html", tmp_path / "page.html", status=1)
    page = (tmp_path / "page.html").read_text()
    assert name not in page
    assert not re.search(r"\b(src|href)=", page)
    data = json.loads(re.search(r'application/json">(.*?)</script>', page, re.DOTALL)[1])
    assert [layer["name"] for layer in data["layers"]] == [name, "head"]
    assert data["layers"][1]["inputs"] == [{"layer": 0, "shape": [3, 4]}]


def edges_of(model, *arguments):
    layers = report("inspect", model, *arguments, status=None)["layers"]
    return {
        (layers[i["layer"]]["name"], layer["name"]) for layer in layers for i in layer["inputs"]
    }


def test_the_picture_stays_in_one_piece_after_a_fault(tmp_path):
    layers = Layers([4]).dense("wrong", 5, 2).add("ReLU", "next").save(tmp_path)
    assert edges_of(layers) == {("x", "wrong"), ("wrong", "next")}
    nodes = [placeholder(2, 3), node("wrong", "MatMul", "x", "x"), node("next", "Relu", "wrong")]
    assert {("x", "wrong"), ("wrong", "next")} <= edges_of(write_graph(tmp_path / "g.pbtxt", nodes))


def test_the_picture_has_its_edges_after_a_loop(tmp_path):
    weights = {"kernel": (2, 3), "recurrent_kernel": (3, 3), "bias": (3,)}
    model = Layers([None, 2]).add("SimpleRNN", "rnn", weights=weights, units=3)
    source = model.add("ReLU", "relu").add("Softmax", "y").save(tmp_path / "layers")
    trueshape("convert", source, "-o", tmp_path / "graph.pb")
    layers = report("inspect", tmp_path / "graph.pb")["layers"]
    [softmax] = [layer for layer in layers if layer["op"] == "Softmax"]
    assert layers[softmax["inputs"][0]["layer"]]["op"] in ("Relu", "Maximum")
