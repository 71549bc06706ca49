"""What differs between releases of Keras, in the newest. tests/cli has the older ones."""

import runpy

import numpy as np
import pytest

from conformance.keras_models import KERAS, assert_conforms, randomize
from conformance.keras_training import SAMPLES, assert_same_history, close, fit, train
from support.cli import data_arguments, report
from support.releases import RELEASES, assert_as_recorded

RECORDER = runpy.run_path(str(RELEASES / "record.py"))
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(SAMPLES, 3)).astype("float32")
Y = np.float32(X > 0)


def findings(code, *arguments, status=0):
    return [f for f in report(*arguments, status=status)["findings"] if f["code"] == code]


def data_in(folder, x=X, y=Y):
    return data_arguments(folder, [x]) + data_arguments(folder, [y], "--label")


@pytest.mark.parametrize("name", RECORDER["CASES"])
@pytest.mark.parametrize("version", KERAS)
def test_the_newest_release(tmp_path, version, name):
    RECORDER["record"](KERAS[version], tmp_path / name)
    assert_as_recorded(tmp_path / name, tmp_path)
    remarks = findings("keras-version", "check", tmp_path / name)
    assert not [one for one in remarks if one["severity"] == "note"], (
        "add it to frontends/keras/traits.h"
    )
    assert bool(remarks) == ((version, name) == (3, "masks.keras"))


def test_the_dropout_after_a_base_in_inference_mode_is_off(tmp_path):
    keras = KERAS[3]
    x = keras.Input([3])
    base = keras.Sequential([keras.Input([3]), keras.layers.Dense(8)])
    dropped = keras.layers.Dropout(0.5, name="dropout")(base(x, training=False))
    model = keras.Model(x, keras.layers.Dense(3)(dropped))
    model.compile("sgd", "mean_squared_error")
    model.save(path := tmp_path / "model.keras")
    assert_same_history(train(path, [X], [Y])[0], fit(model, X, Y))
    (warning,) = findings("keras-version", "check", path, *data_in(tmp_path))
    assert warning["at"] == "dropout"


def test_robust_masking_of_keras2(tmp_path):
    """Scores so large that lowering them does not hide them."""
    keras = KERAS[2]
    x, mask = keras.Input([2, 3]), keras.Input([2, 2], dtype="bool")
    attention = keras.layers.MultiHeadAttention(1, 2, softmax_robust_masking=True)
    softmax = keras.layers.Softmax(robust_masking=True)
    outputs = [attention(x, x, attention_mask=mask), softmax(x[..., :2] * 1e6, mask=mask)]
    model = keras.Model([x, mask], outputs)
    randomize(model, RANDOM)
    inputs = [np.float32(RANDOM.normal(0, 1e5, (8, 2, 3))), RANDOM.random((8, 2, 2)) < 0.5]
    assert_conforms(model, inputs, tmp_path, ["h5"])


@pytest.mark.parametrize("version", KERAS)
def test_augmentation_trains(tmp_path, version):
    layers = KERAS[version].layers
    changes = [layers.RandomFlip(), layers.RandomRotation(0.1), layers.RandomCrop(3, 3)]
    head = [layers.GlobalMaxPooling2D(), layers.Dense(3)]
    model = KERAS[version].Sequential([layers.Input([4, 4, 3]), *changes, *head])
    model.compile("sgd", "mean_squared_error")
    model.save(path := tmp_path / "model.keras")
    # No change of a plain picture changes it.
    plain = np.tile(X[:, None, None], (1, 4, 4, 1))
    assert_same_history(train(path, [plain], [Y])[0], fit(model, plain, Y))


def test_ternary_dense(tmp_path):
    keras = KERAS[3]
    layers = [keras.layers.TernaryDense(5, activation="tanh"), keras.layers.TernaryDense(3, 0.3)]
    model = keras.Sequential([keras.Input([3]), *layers])
    model.compile(keras.optimizers.SGD(0.2), "mean_squared_error")
    model.save(path := tmp_path / "model.keras")
    assert_same_history(train(path, [X], [Y], epochs=2)[0], fit(model, X, Y, 2))


def namesake(name):
    """A user's own function with the name of one of Keras's, or nearly."""

    def function(first, second=None):
        return first * 2 if second is None else first - second

    function.__name__ = name
    return function


def saved_with(keras, path, activation=None, loss="mean_squared_error", metrics=()):
    model = keras.Sequential([keras.Input([3]), keras.layers.Dense(3, activation)])
    model.compile("sgd", loss, metrics=list(metrics), run_eagerly=True)
    figures = model.evaluate(X, Y, verbose=0, return_dict=True)
    model.save(path)
    return figures


@pytest.mark.parametrize("suffix", ["h5", "keras"])
@pytest.mark.parametrize("version", KERAS)
def test_a_users_own_function_is_not_keras(tmp_path, version, suffix):
    keras, path, data = KERAS[version], tmp_path / f"model.{suffix}", data_in(tmp_path)
    own = [namesake(name) for name in ("dice", "mean_iou", "Mean_Absolute_Error", "tversky")]
    expected = saved_with(keras, path, metrics=[*own, "mae", keras.metrics.mean_squared_error])
    said = report("evaluate", path, *data)
    assert sorted(said["figures"]) == ["loss", "mae", "mean_squared_error"]
    for name, value in said["figures"].items():
        close(value, expected[name], name)
    assert len(said["findings"]) == len(own)

    for name in ["huber_loss", "kl_Divergence"] + ["dice"] * (version == 2 or suffix == "keras"):
        saved_with(keras, path, loss=namesake(name))
        assert findings("unsupported-op", "evaluate", path, *data, status=3)[0]["cause"] == name
    if version == 3:
        saved_with(keras, path, activation=namesake("leaky_relu"))
        assert findings("unsupported-op", "check", path, status=3)


def test_a_name_that_may_be_either_is_pointed_out(tmp_path):
    expected = saved_with(KERAS[3], tmp_path / "model.h5", "sigmoid", "dice")
    said = report("evaluate", tmp_path / "model.h5", *data_in(tmp_path))
    close(said["figures"]["loss"], expected["loss"], "loss")
    assert any("only the name `dice`" in line for line in said["adjustments"])
