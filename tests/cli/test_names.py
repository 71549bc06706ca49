"""Names from a model stay text, wherever they are shown or written."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from support.cli import data_arguments, report, trueshape
from support.faulty import node, placeholder, write_graph
from support.models import Layers

NAME = "\x1b[2J\x9b\r\u202e</script><img src=x>]]>&\"'\\"


@pytest.fixture
def model(tmp_path):
    layers = Layers([4], f"x{NAME}").dense(f"a{NAME}", 4, 2).dense(f"b{NAME}", 2, 2)
    return layers.save(tmp_path / "model", outputs=[f"a{NAME}", f"b{NAME}"])


@pytest.fixture
def data(tmp_path):
    labels = data_arguments(tmp_path, [np.ones((2, 2))] * 2, "--label")
    return data_arguments(tmp_path, [np.ones((2, 4))]), [*labels, "--loss", "mse"]


def test_in_the_terminal_and_in_json(model, data, tmp_path):
    inputs, labels = data
    commands = [
        ["inspect"],
        ["check"],
        ["check", "--shape", "1,5"],
        ["run", *inputs],
        ["bench", "--runs", 1],
        ["evaluate", *inputs, *labels],
        ["train", *inputs, *labels, "-o", tmp_path / "trained"],
        ["convert", "--force", "-o", tmp_path / "model.keras"],
    ]
    for name, *rest in commands:
        done = trueshape(name, model, *rest, status=None)
        text = done.stdout + done.stderr
        assert r"\x1b[2J\x9b\x0d\u202e" in text, name
        assert text.replace("\n", "").isprintable(), name
    assert report("check", model)["inputs"][0]["name"] == f"x{NAME}"


def test_bytes_that_are_not_utf8(tmp_path):
    graph = write_graph(tmp_path / "graph.pbtxt", [placeholder(1), node(r"y\233\342", "Neg", "x")])
    assert r"y\x9b\xe2" in trueshape("inspect", graph).stdout
    assert report("inspect", graph)["outputs"][0]["name"].startswith("y\ufffd")


def test_in_a_page(model, tmp_path):
    trueshape("check", model, "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<img" not in page
    [data] = re.findall(r'>\s*(\{"verdict".*?)</script>', page, re.S)
    assert json.loads(data)["inputs"][0]["name"] == f"x{NAME}"


def test_in_a_plot(model, data, tmp_path):
    plot = tmp_path / "plot.svg"
    trueshape("train", model, *data[0], *data[1], "-o", tmp_path / "out", "--plot", plot)
    texts = [element.text or "" for element in ElementTree.parse(plot).iter()]
    assert any("</script><img src=x>]]>&" in text for text in texts)


def test_as_an_entry_of_an_archive(tmp_path):
    model = Layers([4]).dense("../y", 4, 2).save(tmp_path)
    data = data_arguments(tmp_path, [np.ones((1, 4))])
    done = trueshape("run", model, *data, "-o", tmp_path / "out.npz", status=1)
    assert "would lead out of a zip archive" in done.stderr
    assert not (tmp_path / "out.npz").exists()
