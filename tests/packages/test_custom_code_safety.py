"""A model file reaches only the Python code that the user has handed over."""

import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import keras as keras3
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
import trueshape
from numpy.testing import assert_allclose

from support.both_keras import on_both

X = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")


def double(x):
    return 2 * x


def save_edited(model, path, edit):
    """`edit` changes the description of the model's last layer."""
    model.save(str(path))
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(members["config.json"])
    edit(config["config"]["layers"][-1])
    with zipfile.ZipFile(path, "w") as archive:
        for name, contents in (members | {"config.json": json.dumps(config)}).items():
            archive.writestr(name, contents)
    return path


@on_both
def test_a_module_that_the_file_names_is_not_imported(keras, tmp_path, monkeypatch):
    (tmp_path / "bystander.py").write_text("def other(x):\n    return x\n")
    monkeypatch.syspath_prepend(tmp_path)

    def edit(layer):
        named = {"module": "bystander", "config": "other", "registered_name": "double"}
        layer["config"]["function"] = {"class_name": "function", **named}
        if keras is tf_keras:
            layer["config"]["function_type"] = "function"

    model = keras.Sequential([keras.Input((4,)), keras.layers.Lambda(double)])
    path = save_edited(model, tmp_path / "model.keras", edit)
    assert_allclose(trueshape.load(path, custom_objects={"double": double}).predict(X), 2 * X)
    assert "bystander" not in sys.modules


@pytest.mark.parametrize(
    ("module", "name"),
    [("tf_keras.src.utils.generic_utils", "func_load"), ("keras.layers", "TFOpLambda")],
)
def test_only_harmless_parts_of_keras_can_be_named(module, name, tmp_path):
    made = []

    class Holder(tf_keras.layers.Layer):
        def __init__(self, inner=None, **settings):
            super().__init__(**settings)
            made.append(inner)

    def edit(layer):
        layer["config"]["inner"] = {"module": module, "class_name": name, "config": {}}

    model = tf_keras.Sequential([tf_keras.Input((4,)), Holder()])
    path = save_edited(model, tmp_path / "model.keras", edit)
    report = trueshape.load(path, custom_objects={"Holder": Holder}).check(X)
    assert report.verdict == "unverified" and name in report.findings[0].message
    assert made == [None]


def test_a_file_cannot_mark_itself_as_traced(tmp_path):
    def edit(layer):
        layer["__traced__"] = {"id": 1, "saved_as": {"class_name": "Lambda", "config": {}}}

    model = keras3.Sequential([keras3.Input((4,)), keras3.layers.Dense(2)])
    trueshape.load(save_edited(model, tmp_path / "a.keras", edit)).save(tmp_path / "b.keras")
    assert_allclose(keras3.saving.load_model(tmp_path / "b.keras")(X), model(X))


def test_the_command_hands_over_no_imported_function_and_survives_a_fork(tmp_path):
    code = "import os\nfrom numpy import tanh\nif os.fork() == 0:\n    os._exit(0)\n"
    (tmp_path / "mine.py").write_text(code)
    keras3.Sequential([keras3.Input((4,)), keras3.layers.Dense(2, "tanh")]).save(
        tmp_path / "m.keras"
    )
    site = {"PYTHONPATH": str(Path(trueshape.__file__).parents[1])}
    line = [sys.executable, "-m", "trueshape", "check", "m.keras", "--custom-objects", "mine.py"]
    assert subprocess.run(line, cwd=tmp_path, env=os.environ | site, timeout=200).returncode == 0


@on_both
def test_code_sees_that_its_layer_has_been_frozen(keras):
    class Norm(keras.layers.BatchNormalization):
        pass

    theirs = keras.Sequential([keras.Input((4,)), Norm(name="norm"), keras.layers.Dense(4)])
    ours = trueshape.load(theirs)
    for model in (ours, theirs):
        model.get_layer("norm").trainable = False
        model.compile("sgd", "mse")
        model.fit(X, X, verbose=0)
    assert_allclose(ours.predict(X), theirs(X), atol=1e-5)


def test_an_op_is_not_taken_for_the_activation_of_its_name():
    model = keras3.Sequential([keras3.Input((4,)), keras3.layers.Activation(keras3.ops.gelu)])
    assert_allclose(trueshape.load(model).predict(2 * X), model(2 * X), atol=1e-6)


def test_draws_that_share_a_seed_agree():
    class Twice(keras3.layers.Layer):
        def __init__(self):
            super().__init__()
            self.seeds = keras3.random.SeedGenerator(1)

        def call(self, x):
            seed = tf.cast(self.seeds.next(), "int32")
            return tf.stack([tf.random.stateless_normal(tf.shape(x), seed) for _ in range(2)], 1)

    drawn = trueshape.load(keras3.Sequential([keras3.Input((4,)), Twice()])).predict(X)
    assert np.array_equal(drawn[:, 0], drawn[:, 1]) and drawn.std() > 0.5


def test_what_would_not_survive_pickling_is_refused():
    layer = keras3.layers.Lambda(lambda x: sum(x * power for power in (1, 2)))
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(trueshape.load(keras3.Sequential([keras3.Input((4,)), layer])))
    model = keras3.Sequential([keras3.Input((4,)), keras3.layers.Dense(4)])
    model.compile("sgd", lambda labels, outputs: (labels - outputs) ** 2, run_eagerly=True)
    with pytest.raises(TypeError, match="lambda"):
        pickle.dumps(trueshape.load(model))
    with pytest.raises(trueshape.Error, match="run_eagerly"):
        trueshape.fit(model, X, X, verbose=0)
