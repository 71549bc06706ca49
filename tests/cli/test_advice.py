"""Following the advice of a finding to the letter leads somewhere."""

import re

import numpy as np
import pytest

from support.cli import data_arguments, predict, report, trueshape
from support.faulty import constant, node, placeholder, write_graph
from support.models import Layers


@pytest.mark.parametrize("asks_with_data", [True, False])
def test_a_batch_size_in_constants_leads_to_fix(tmp_path, asks_with_data):
    sizes = constant("sizes", "INT32", "int_val: [128, 2, 3]", 3)
    nodes = [placeholder(128, 6), sizes, node("y", "Reshape", "x", "sizes")]
    model, x = write_graph(tmp_path / "model.pbtxt", nodes), np.zeros((5, 6), "float32")
    asked = data_arguments(tmp_path, [x]) if asks_with_data else ["--shape", "5,6"]
    [finding] = report("check", model, *asked, status=1)["findings"]
    command, *flags = re.search("`trueshape (.*)`", finding["help"])[1].split()
    trueshape(command, model, *flags, "-o", tmp_path / "fixed.pb")
    assert predict(tmp_path / "fixed.pb", [x], tmp_path)["y"].shape == (5, 2, 3)


def test_fix_takes_the_loss_that_it_asks_for(tmp_path):
    model = Layers([4]).dense("head", 4, 2, "softmax").save(tmp_path / "model")
    asked = ["fix", model, "--label-shape", "8,5", "--change-layers", "-o", tmp_path / "fixed"]
    assert report(*asked, status=2)["findings"][0]["cause"] == "--loss"
    fixed = report(*asked, "--loss", "categorical_crossentropy")
    assert fixed["outputs"][0]["shape"][-1] == 5


def test_diff_makes_up_data_that_suits_a_model_and_its_fix(tmp_path):
    model = Layers([None, None, 3]).conv("y", 3, 2).save(tmp_path / "model")
    trueshape("fix", model, "--shape", "2,9,7,3", "-o", tmp_path / "fixed")
    assert report("diff", model, tmp_path / "fixed")["largest_difference"] == 0


def test_conversion_does_not_hide_training_mode(tmp_path):
    nodes = [placeholder(2, 3, 3, 1), constant("one", "FLOAT", "float_val: 1", 1)]
    nodes += [constant("none", "FLOAT", "", 0)]
    norm = node("norm", "FusedBatchNorm", "x", "one", "one", "none", "none", is_training="b: true")
    model = write_graph(tmp_path / "model.pbtxt", [*nodes, norm, node("y", "Relu", "norm")])
    converted = report("convert", model, "--to", "tfjs_graph_model", "-o", tmp_path / "web")
    assert [finding["code"] for finding in converted["findings"]] == ["training-mode"]
