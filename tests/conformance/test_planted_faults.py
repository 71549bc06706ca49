"""One fault planted in a real architecture: `check` must blame it, and `diff` must find it."""

import json
import shutil

import h5py
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from support.cli import report

ARCHITECTURES = {
    "MobileNetV2": {"input_shape": (96, 96, 3), "alpha": 0.35},
    "EfficientNetB0": {"input_shape": (96, 96, 3)},
    "ResNet50": {"input_shape": (96, 96, 3)},
    "DenseNet121": {"input_shape": (96, 96, 3)},
}
# Each gives a setting's wrong value, or None where it does not apply.
MUTATIONS = {
    "filters": lambda value: value + 8,
    "units": lambda value: value + 1,
    "kernel_size": lambda value: [value[0] + 2] * 2,
    "strides": lambda value: [3 - value[0]] * 2,
    "padding": lambda value: "valid" if value == "same" else None,
    "axis": lambda value: 1 if value == 3 else None,
}


def read_config(path):
    with h5py.File(path) as file:
        return json.loads(file.attrs["model_config"])


def write_config(path, config):
    with h5py.File(path, "r+") as file:
        file.attrs["model_config"] = json.dumps(config)


def test_the_first_finding_names_the_planted_cause(tmp_path):
    random = np.random.default_rng(0)
    outcomes = []
    for name, options in ARCHITECTURES.items():
        path = tmp_path / "model.h5"
        getattr(tf_keras.applications, name)(weights=None, classes=10, **options).save(path)
        config = read_config(path)
        layers = [layer["config"] for layer in config["config"]["layers"]]
        for key, mutate in MUTATIONS.items():
            suitable = [layer for layer in layers if key in layer and mutate(layer[key])]
            for layer in random.permutation(suitable)[:10]:
                original, layer[key] = layer[key], mutate(layer[key])
                write_config(path, config)
                layer[key] = original
                # Some changes leave a model that works.
                if findings := report("check", path, status=None)["findings"]:
                    outcomes.append((layer["name"], key, findings[0]["cause"]))
    missed = [outcome for outcome in outcomes if outcome[0] != outcome[2]]
    print(f"{len(outcomes) - len(missed)} of {len(outcomes)} named")
    assert len(outcomes) >= 100
    assert len(missed) <= 0.05 * len(outcomes), missed


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """One residual network as an .h5 file, a .keras file and a frozen graph."""
    folder, layers = tmp_path_factory.mktemp("twins"), tf_keras.layers
    tf_keras.utils.set_random_seed(0)
    x = image = tf_keras.Input((12, 12, 8))
    for n in range(10):
        y = layers.Conv2D(8, 3, padding="same", name=f"conv{n}")(x)
        y = layers.BatchNormalization(name=f"norm{n}")(y)
        y = layers.LeakyReLU(0.2, name=f"leaky{n}")(y)
        y = layers.DepthwiseConv2D(3, padding="same", activation="tanh", name=f"depth{n}")(y)
        x = layers.Add(name=f"sum{n}")([x, y])
    model = tf_keras.Model(image, x)
    model.save(folder / "model.h5")
    model.save(folder / "model.keras")
    function = tf.function(model).get_concrete_function(tf.TensorSpec([None, 12, 12, 8]))
    graph = convert_variables_to_constants_v2(function).graph.as_graph_def()
    (folder / "model.pb").write_bytes(graph.SerializeToString())
    return folder


def change_weight(path, layer, weight):
    with h5py.File(path, "r+") as file:
        stored = file[f"model_weights/{layer}/{layer}/{weight}:0"]
        values = stored[()]
        values.flat[values.size // 2] += 0.25
        stored[()] = values


def change_setting(path, layer, key, value):
    config = read_config(path)
    next(e for e in config["config"]["layers"] if e["name"] == layer)["config"][key] = value
    write_config(path, config)


CHANGES = [
    ("conv", "kernel"),
    ("conv", "bias"),
    ("norm", "gamma"),
    ("norm", "moving_mean"),
    ("depth", "depthwise_kernel"),
    ("depth", "bias"),
    ("conv", "dilation_rate", [2, 2]),
    ("norm", "epsilon", 0.1),
    ("leaky", "alpha", 0.3),
    ("depth", "activation", "sigmoid"),
]


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change[1])
def test_diff_names_the_changed_layer(twins, tmp_path, change):
    kind, what, *value = change
    for n in range(10):
        changed = shutil.copy(twins / "model.h5", tmp_path)
        (change_setting if value else change_weight)(changed, f"{kind}{n}", what, *value)
        other = twins / ("model.pb" if n % 2 else "model.keras")
        [finding] = report("diff", changed, other, status=1)["findings"]
        assert finding["cause"] == f"{kind}{n}"
        # A graph has no settings to compare with a layer's.
        assert what in finding["help"] or (value and n % 2)


@pytest.mark.parametrize("name", ["model.keras", "model.pb"])
def test_diff_finds_twins_equal(twins, name):
    assert report("diff", twins / "model.h5", twins / name)["tensors_agreeing"] == 51
