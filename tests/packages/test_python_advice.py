"""Python gets advice in its own terms, and following that advice works."""

import pickle
import re

import numpy as np
import pytest
import trueshape

from support.faulty import constant, make_files, node, placeholder, write_graph

SPARSE = "sparse_categorical_crossentropy"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    make_files(folder)
    return folder


def calls_in(finding):
    return re.findall(r"`([^`]*\))`", finding.help)


def test_a_loss_is_suggested_as_a_keyword_argument(folder):
    model, x, y = trueshape.load(folder / "classifier"), folder / "photos.npy", [0, 4, 2, 1]
    [finding] = model.check(x, np.array(y)).findings
    assert finding.help == f'use `model.compile(loss="{SPARSE}")`'
    assert finding.suggestions == (
        trueshape.Suggestion("certain", ({"type": "use-loss", "loss": SPARSE},)),
    )
    assert (finding.arguments["expected"], finding.arguments["found"]) == ((4, 5), (4,))
    assert trueshape.Place("at", "loss", "categorical_crossentropy") in finding.places
    assert {pickle.loads(pickle.dumps(finding))} == {finding}
    eval(*calls_in(finding), {"model": model})
    assert model.check(x, np.array(y)).ok


def test_a_loss_with_settings_is_written_as_python(folder):
    model, x, y = trueshape.load(folder / "classifier"), folder / "photos.npy", np.eye(4, 5)
    model.compile(loss={"class_name": "CategoricalCrossentropy", "config": {"from_logits": True}})
    [finding] = model.check(x, y).findings
    eval(*calls_in(finding), {"model": model})
    assert model.check(x, y).findings == ()


def test_the_calls_for_a_target_run(folder, tmp_path):
    model = trueshape.load(folder / "keeps-axes")
    [call] = calls_in(model.check(target="tfjs-cpu").findings[0])
    assert eval(call, {"trueshape": trueshape, "model": model}).model.check(target="tfjs-cpu").ok

    model, path = trueshape.load(folder / "unit-norm"), tmp_path / "graph"
    [call] = calls_in(model.check(target="tfjs-cpu").findings[0])
    eval(call, {"trueshape": trueshape, "model": model, "path": path})
    assert trueshape.check(path, target="tfjs-cpu").ok


def test_the_calls_that_free_a_batch_size_run(tmp_path):
    sizes = constant("sizes", "INT32", "int_val: [128, 2, 3]", 3)
    nodes = [placeholder(128, 6), sizes, node("y", "Reshape", "x", "sizes")]
    path, x = write_graph(tmp_path / "model.pbtxt", nodes), np.zeros((5, 6), "float32")
    fix, load = calls_in(trueshape.check(path, x).findings[0])
    model = eval(load, {"trueshape": trueshape, "path": path})
    assert eval(fix, {"trueshape": trueshape, "model": model}).model.predict(x).shape == (5, 2, 3)


def test_errors_are_worded_for_python_too(folder):
    with pytest.raises(trueshape.Error, match=r"\(`change_layers=True` allows that\)"):
        trueshape.fix(folder / "residual")
    with pytest.raises(trueshape.Error, match="`overwrite=True` replaces it"):
        trueshape.convert(folder / "keeps-axes", folder / "classifier", "tfjs_layers_model")
    with pytest.raises(trueshape.Error) as refusal:
        trueshape.load(folder / "classifier").compile(loss="lost")
    assert refusal.value.findings[0].cause == "loss"
