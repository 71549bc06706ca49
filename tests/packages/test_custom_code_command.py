"""The wheel's command with --custom-objects, and repairs inside a subclassed model."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import trueshape
from numpy.testing import assert_allclose

CODE = """
import keras

print("importing my layers")

class Net(keras.Model):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.hidden = keras.layers.Dense(5, name="hidden")
        self.head = keras.layers.Dense(3, "softmax", name="head")

    def call(self, x):
        return self.head(keras.ops.sin(self.hidden(x)))
"""
X = np.random.default_rng(0).normal(size=(12, 4)).astype("float32")


@pytest.fixture
def net(tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    spec = importlib.util.spec_from_file_location("mine", tmp_path / "mine.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    model = module.Net()
    model(X)
    model.compile("sgd", "sparse_categorical_crossentropy")
    model.save(tmp_path / "net.keras")
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", np.arange(12) % 3)
    return model


def command(folder, line):
    site = {"PYTHONPATH": str(Path(trueshape.__file__).parents[1])}
    words = [sys.executable, "-m", "trueshape", *line.split(), "--json"]
    done = subprocess.run(words, cwd=folder, env=os.environ | site, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)


def test_the_command_trains_a_subclassed_model(net, tmp_path):
    line = "train net.keras --input x.npy --label y.npy -o out.keras"
    status, said = command(tmp_path, line)
    assert status == 3 and "--custom-objects" in said["findings"][0]["help"]
    assert command(tmp_path, f"{line} --custom-objects mine.py")[0] == 0
    net.fit(X, np.arange(12) % 3, verbose=0)
    trained = keras.saving.load_model(tmp_path / "out.keras", {"Net": type(net)})
    assert_allclose(trained(X), net(X), atol=1e-6)


def test_a_file_of_objects_that_fails_is_named(tmp_path):
    (tmp_path / "mine.py").write_text("\nimport not_installed\n")
    status, said = command(tmp_path, "check net.keras --custom-objects mine.py")
    assert status != 0 and "mine.py:2: No module named" in said["findings"][0]["message"]


def test_the_last_layer_of_a_subclassed_model_is_repaired(net, tmp_path):
    labels = np.arange(12) % 5
    [finding] = trueshape.check(net, X, labels).findings
    assert finding.cause == "head" and "5 units" in finding.help
    model = trueshape.load(net)
    model.compile(classes=5)
    model.fit(X, labels, verbose=0)
    assert model.predict(X).shape == (12, 5)
    with pytest.raises(trueshape.Error, match="its code makes `head`"):
        model.save(tmp_path / "five.keras")
    model.save(tmp_path / "five", format="saved_model")
    assert_allclose(trueshape.load(tmp_path / "five").predict(X), model.predict(X), atol=1e-6)
