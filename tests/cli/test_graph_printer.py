"""TRUESHAPE_PRINT_GRAPH, which docs/kernels.md describes."""

import re

import numpy as np
import pytest

from support.cli import ROOT, data_arguments, trueshape
from support.faulty import node, placeholder, write_graph
from support.models import Layers, compiled, words

PAGE = (ROOT / "docs" / "kernels.md").read_text()


@pytest.fixture
def printed(monkeypatch):
    """Runs a command, and gives the last graph that it printed after each pass."""

    def run(passes, *arguments, status=0):
        monkeypatch.setenv("TRUESHAPE_PRINT_GRAPH", passes)
        text = trueshape(*arguments, status=status).stderr
        return dict(re.findall(r"^# after (\S+)\n(.*?\n)\n", text, re.M | re.S))

    return run


@pytest.fixture
def run_arguments(tmp_path):
    model = Layers([4]).dense("hidden", 4, 16, "relu").save(tmp_path / "model")
    return ["run", model, *data_arguments(tmp_path, [np.ones((2, 4), "float32")])]


def test_the_page_shows_what_is_printed(printed, run_arguments):
    graphs = printed("lower,fuse", *run_arguments)
    assert list(graphs) == ["lower", "fuse"]
    for name, graph in graphs.items():
        assert f"# after {name}\n{graph}" in PAGE


def test_the_page_lists_the_passes_in_order(printed, run_arguments):
    table = PAGE.split("| pass |")[1].split("\n\n")[0]
    on_cpu = [name for name in re.findall(r"^\| `(\S+)` \|", table, re.M) if name != "claim"]
    assert list(printed("all", *run_arguments)) == on_cpu


def test_a_misspelt_pass_prints_the_names_of_the_passes(run_arguments, monkeypatch):
    monkeypatch.setenv("TRUESHAPE_PRINT_GRAPH", "fus")
    text = trueshape(*run_arguments).stderr
    assert "# after fuse (not printed)\n" in text
    assert "graph(" not in text


def test_printing_changes_no_result(run_arguments, monkeypatch):
    quiet = trueshape(*run_arguments)
    assert "# after" not in quiet.stderr
    monkeypatch.setenv("TRUESHAPE_PRINT_GRAPH", "all")
    assert trueshape(*run_arguments).stdout == quiet.stdout


def test_settings_symbolic_sizes_and_demands(printed, tmp_path):
    model = Layers([None, None, 1]).conv("conv", 1, 2, strides=2).save(tmp_path)
    graph = printed("lower", "check", model)["lower"]
    assert "  Require(h >= 3)  # conv (Conv2D)\n" in graph
    assert "float32[batch, (h + 1)//2 - 1, (w + 1)//2 - 1, 2] = Conv(%0, %1, " in graph
    assert "size=[3, 3], stride=[2, 2], dilation=[1, 1], padding=[0:0, 0:0], groups=1)" in graph


def test_small_values_show_their_elements(printed, tmp_path):
    model = Layers([2]).dense("head", 2, 1)
    model.weights["head/kernel"] = np.float32([[0.5], [-2]])
    assert "float32[2, 1] {0.5, -2} =" in printed("lower", "check", model.save(tmp_path))["lower"]
    graph = write_graph(tmp_path / "graph.pbtxt", [placeholder(-1, 3), node("y", "Shape", "x")])
    assert re.search(r"int32\[2\] \{[a-z]\w*, 3\} =", printed("lower", "check", graph)["lower"])


def test_a_loop_shows_its_block(printed, tmp_path):
    graph = printed("lower", "check", words()[0].save(tmp_path))["lower"]
    assert re.search(r"= Scan\(.*steps=5.*\n    block\(%.*\):\n(      %.*\n)+      return %", graph)


def test_a_training_step_names_its_phases(printed, tmp_path):
    model = Layers([4]).dense("head", 4, 1).save(tmp_path / "model", training=compiled("mse"))
    data = data_arguments(tmp_path, [np.ones((2, 4), "float32")])
    labels = data_arguments(tmp_path, [np.ones((2, 1), "float32")], "--label")
    graph = printed("simplify", "train", model, *data, *labels, "-o", tmp_path / "out")["simplify"]
    assert "# head (Dense), gradient\n" in graph
    assert ", update\n" in graph


def test_a_faulty_graph_is_printed_and_its_names_are_escaped(printed, tmp_path):
    graph = write_graph(tmp_path / "graph.pbtxt", [placeholder(1), node(r"y\033", "Nothing", "x")])
    text = printed("lower", "check", graph, status=3)["lower"]
    assert re.search(r"\[\.\.\.\] = Opaque\(\)  # y\\x1b \(Nothing\)", text)
