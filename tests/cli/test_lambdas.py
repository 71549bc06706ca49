"""A Lambda's bytecode is read as data, whichever Python wrote it."""

import base64
import json
import struct

import numpy as np
import pytest

from support.cli import data_arguments, predict, report, trueshape
from support.lambdas import RECORDED, compiled_here, encoded
from support.models import Layers, compiled, read_weights

PYTHONS = [f"3.{minor}" for minor in range(5, 14)]
X = np.float32([[0, 1, 2, 3], [4, -5, 6.5, 7]])
Y = X[::-1] * np.float32(0.5)
SUM = X % 3 + X
# The text of each recorded function, and what it computes.
SAMPLES = {
    "scaling": ("lambda x: x / 127.5 - 1", X / 127.5 - 1),
    "distance": (
        "lambda vects: K.sqrt(K.maximum(K.sum(K.square(vects[0] - vects[1]), axis=1, "
        "keepdims=True), K.epsilon()))",
        np.linalg.norm(X - Y, axis=1, keepdims=True),
    ),
    "captured": (
        "lambda x, shift=2, power=3, gain=0.25: -x ** power * gain + shift",
        -(X**3) * 0.25 + 2,
    ),
    "slices": (
        "lambda x: x[:, ::-1][..., 1:3] * [2, 3] + x[:, -1, None] + x[1:2][0][0]",
        X[:, ::-1][..., 1:3] * [2, 3] + X[:, -1, None] + X[1, 0],
    ),
    "masking": (
        'lambda x: (x % 3 + +x) // 2 * keras.backend.cast(~(x > 2) | (x <= 0), "float32") + '
        "tensorflow.cast((x % 3 + +x) // 2 != 1, x.dtype)",
        SUM // 2 * (X <= 2) + (SUM // 2 != 1),
    ),
    "shapes": (
        "lambda x: tf.tile(tf.reshape(x, (-1, x.shape[1] // 2, 2)), [1, 2, 3]) / 5000000000",
        np.tile(X.reshape(2, 2, 2), [1, 2, 3]) / 5e9,
    ),
}


def around(function, shape=(4,), **settings):
    return Layers(shape).add("Lambda", "code", function=function, **settings)


def refusal_of(model, folder):
    """The message of the only finding."""
    (finding,) = report("check", model.save(folder), status=3)["findings"]
    assert (finding["code"], finding["cause"]) == ("unsupported-op", "code")
    return finding["message"]


def layers_of(folder):
    topology = json.loads((folder / "model.json").read_text())["modelTopology"]
    return topology.get("model_config", topology)["config"]["layers"]


@pytest.mark.parametrize("python", PYTHONS)
def test_every_python_gives_the_same_expressions_and_results(python, tmp_path):
    model = Layers([4]).input([4], "y")
    for name in SAMPLES:
        reads = ["x", "y"] if name == "distance" else ["x"]
        model.add("Lambda", name, reads, function=RECORDED[f"{python} {name}"])
    path = model.save(tmp_path / "model", outputs=SAMPLES)
    shown = {layer["name"]: layer.get("expression") for layer in report("inspect", path)["layers"]}
    outputs = predict(path, {"x": X, "y": Y}, tmp_path)
    for name, (text, expected) in SAMPLES.items():
        assert shown[name] == text
        np.testing.assert_allclose(outputs[name], expected, rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("python", PYTHONS)
def test_every_python_gives_the_same_refusals(python, tmp_path):
    assert "the global `SCALE`" in refusal_of(
        around(RECORDED[f"{python} unknown_global"]), tmp_path
    )
    assert "a condition" in refusal_of(around(RECORDED[f"{python} condition"]), tmp_path)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_newer_python_is_not_guessed_at(name, tmp_path):
    assert "Python 3.5 to 3.13" in refusal_of(around(RECORDED[f"3.14 {name}"]), tmp_path)


def test_each_way_to_save_the_function_is_read(tmp_path):
    code, defaults, captured = RECORDED["3.5 captured"]
    parts = {"code": code, "defaults": defaults, "closure": captured}
    escaped = base64.b64decode(code).decode("raw_unicode_escape")
    forms = {
        "escaped": [escaped, defaults, captured],
        "h5": {"class_name": "__tuple__", "items": [code, defaults, captured]},
        "keras3": {"class_name": "__lambda__", "config": parts},
    }
    model = Layers([4])
    for name, function in forms.items():
        model.add("Lambda", name, ["x"], function=function, arguments={"power": 2})
    for y in predict(model.save(tmp_path / "model", outputs=forms), [X], tmp_path).values():
        np.testing.assert_allclose(y, -(X**2) * 0.25 + 2)


def old_code(bytecode, constants):
    """A function of `x` as Python 3.5 to 3.7 would marshal it. `constants` is marshalled too."""
    head = b"c" + struct.pack("<5i", 1, 0, 1, 9, 0x43) + b"s" + struct.pack("<i", len(bytecode))
    return encoded(head + bytecode + constants + b")\0)\1z\1x)\0)\0z\1mz\1f\1\0\0\0s\0\0\0\0")


def test_bytecode_that_two_pythons_read_differently_is_refused(tmp_path):
    # Python 3.6 loads `x` and returns it. Python 3.5 returns constant 124, if there is one.
    bytecode = bytes([9, 100, 124, 0, 83, 0])
    report("check", around(old_code(bytecode, b")\1N")).save(tmp_path))
    message = refusal_of(around(old_code(bytecode, b")\x7d" + b"N" * 125)), tmp_path)
    assert "one thing in Python 3.5 and another in Python 3.6" in message


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("lambda x: helper(x)", "the global `helper`"),
        ("lambda x: ops.abs(x)", "the global `ops`"),
        ("lambda x: tf.py_function(x)", "calls `tf.py_function`"),
        ("lambda x: tf.reduce_sum(x, novelty=1)", "the argument `novelty`"),
        ("lambda x: np.sqrt(x)", "in place of a number"),
        ("lambda x: tf.argmax(x, 1) * 0.5", "mixes dtypes"),
        ("lambda x: tf.cast(x, 'uint8') + 256", "mixes dtypes"),
        ("lambda x: x[[0, 1]]", "indexes a tensor with a list"),
        ("lambda x, training: x * training", "uses `training`"),
        ("lambda x, n: x * n", "no value for its parameter `n`"),
        ("lambda x, n=0: x * (1 / n)", "not finite"),
        ("lambda x, n=2: x * n ** 70", "too large an integer"),
        ("lambda *x: x[0]", "`*args`"),
        ("lambda x: sum(y for y in x)", "comprehension"),
        ("lambda x: 1", "returns an integer"),
        ("def f(x):\n x.set_shape([2, 4])\n return x", "`set_shape`"),
        ("def f(x):\n a = b = [x]\n a += [x]\n return b", "changes a list in place"),
        ("def f(x):\n a = [x]\n a[0] = -x\n return a", "more than arithmetic"),
        ("def f(x):\n import os\n return x", "imports `os`"),
    ],
)
def test_what_cannot_be_read_with_certainty_is_unverified(source, reason, tmp_path):
    assert reason in refusal_of(around(compiled_here(source)), tmp_path)


def test_a_function_that_changed_in_tensorflow_2_needs_a_file_that_tells(tmp_path):
    model = around(compiled_here("lambda x: tf.image.resize(x, (4, 4))"), (2, 2, 1))
    report("check", model.save(tmp_path))
    model.keras_version = "2.2.4-tf"
    assert "TensorFlow 1 and 2" in refusal_of(model, tmp_path)


def test_numbers_follow_python(tmp_path):
    source = "lambda x, a=-7, b=2: x + [a // b, a % b, b ** -1 + a / b, int(a / b) + 1.5 % -1]"
    y = predict(around(compiled_here(source)).save(tmp_path / "model"), [X], tmp_path)["code"]
    np.testing.assert_array_equal(y, X + np.float32([-4, 1, -3, -3.5]))


def test_a_fault_inside_a_lambda_is_an_error_there(tmp_path):
    model = around(compiled_here("lambda x: x + x[:, :3]"))
    (finding,) = report("check", model.save(tmp_path), status=1)["findings"]
    assert finding["at"] == "code"


@pytest.mark.parametrize(
    ("function", "advice"),
    [(RECORDED["3.8 unknown_global"], "trueshape.load(keras_model)"), ("scale", "custom-objects")],
)
def test_the_output_of_an_unread_lambda_can_be_fed(function, advice, tmp_path):
    model = around(function).dense("head", 4, 2)
    path = model.save(tmp_path / "model")
    printed = trueshape("run", path, *data_arguments(tmp_path, [X]), status=3).stderr
    assert advice in printed
    assert "--input code=FILE" in printed
    expected = X @ model.weights["head/kernel"] + model.weights["head/bias"]
    np.testing.assert_allclose(predict(path, {"code": X}, tmp_path)["head"], expected, rtol=1e-5)


@pytest.mark.parametrize("python", ["3.5", "3.9", "3.13"])
def test_damaged_bytecode_gives_a_finding(python, tmp_path):
    code = base64.b64decode(RECORDED[f"{python} masking"][0])
    damaged = [code[:size] for size in range(0, len(code), 7)]
    for at in range(len(code)):
        damaged.append(code[:at] + bytes([code[at] ^ 1 << at % 8]) + code[at + 1 :])
    model = Layers([4])
    for number, marshalled in enumerate(damaged):
        model.add("Lambda", f"f{number}", ["x"], function=encoded(marshalled))
    findings = report("inspect", model.save(tmp_path), status=None)["findings"]
    assert any("Python 3.5 to 3.13" in finding["message"] for finding in findings)


@pytest.mark.parametrize("function", [None, [], [1, 2, 3], ["?", None, None], {"config": {}}])
def test_a_damaged_setting_gives_a_finding(function, tmp_path):
    assert "its function is" in refusal_of(around(function), tmp_path)


def test_the_work_does_not_double_with_each_line(tmp_path):
    doubling = compiled_here("def f(x):\n" + " x = (x + x) / 2\n" * 200 + " return x")
    path = around(doubling).save(tmp_path / "model")
    assert len(report("inspect", path)["layers"][-1]["expression"]) < 600
    np.testing.assert_array_equal(predict(path, [X], tmp_path)["code"], X)
    for line, count, reason in [
        (" x = [x, x]\n", 200, "too large a list"),
        (" x = [x]\n", 200, "too deeply"),
        (" x = -x\n", 5000, "terms"),
    ]:
        function = compiled_here("def f(x):\n" + line * count + " return x")
        assert reason in refusal_of(around(function), tmp_path)


def test_constants_that_refer_to_each_other_are_bounded(tmp_path):
    # Each tuple holds the one before it four times.
    tuples = [b"\xa9\4" + (b"r" + struct.pack("<i", number)) * 4 for number in range(14)]
    function = old_code(bytes([124, 0, 83, 0]), b")\x0f\xa9\0" + b"".join(tuples))
    assert "too large a constant" in refusal_of(around(function), tmp_path)


def test_inspect_prints_the_expression(tmp_path):
    path = around(RECORDED["3.5 scaling"]).save(tmp_path)
    assert "\ncode  lambda x: x / 127.5 - 1\n" in trueshape("inspect", path).stdout


def test_diff_shows_the_expressions_that_differ(tmp_path):
    first = around(RECORDED["3.5 scaling"]).save(tmp_path / "first")
    same = around(RECORDED["3.13 scaling"]).save(tmp_path / "same")
    other = around(compiled_here("lambda x: x / 255")).save(tmp_path / "other")
    data = data_arguments(tmp_path, [X])
    trueshape("diff", first, same, *data)
    done = trueshape("diff", first, other, *data, status=1)
    assert '"lambda x: x / 127.5 - 1" against "lambda x: x / 255"' in done.stdout + done.stderr


def test_gradients_pass_through_a_lambda(tmp_path):
    model = (
        Layers([4]).dense("hidden", 4, 4).add("Lambda", "code", function=RECORDED["3.6 scaling"])
    )
    path = model.save(tmp_path / "model", training=compiled("mse", rate=100))
    data = [*data_arguments(tmp_path, [X]), *data_arguments(tmp_path, [Y], "--label")]
    trueshape("train", path, *data, "--epochs", 1, "-o", tmp_path / "out")
    error = (X @ model.weights["hidden/kernel"] + model.weights["hidden/bias"]) / 127.5 - 1 - Y
    expected = model.weights["hidden/bias"] - 100 * 2 * error.sum(0) / 127.5 / error.size
    np.testing.assert_allclose(read_weights(tmp_path / "out")["hidden/bias"], expected, rtol=1e-4)


def test_an_affine_lambda_becomes_one_rescaling(tmp_path):
    path = around(RECORDED["3.5 scaling"]).save(tmp_path / "model")
    report("convert", path, "--to", "tfjs_layers_model", "-o", tmp_path / "web")
    _, layer = layers_of(tmp_path / "web")
    assert (layer["class_name"], layer["name"]) == ("Rescaling", "code")
    assert (layer["config"]["scale"], layer["config"]["offset"]) == (1 / 127.5, -1)


def test_a_target_without_the_layer_names_one_that_works(tmp_path):
    path = around(compiled_here("lambda x: tf.exp(x)")).save(tmp_path / "model")
    done = trueshape("convert", path, "--to", "tfjs_layers_model", "-o", tmp_path / "web", status=1)
    assert "`tf.math.exp`" in done.stderr
    assert "tfjs_graph_model" in done.stderr
    assert not (tmp_path / "web").exists()
    report("convert", path, "--to", "tfjs_graph_model", "-o", tmp_path / "web")


def test_within_one_generation_a_lambda_without_an_equal_stays(tmp_path):
    path = around(compiled_here("lambda x: tf.einsum('ij,ij->i', x, x)")).save(tmp_path / "model")
    (warning,) = report("convert", path, "-o", tmp_path / "out.h5")["findings"]
    assert "the Lambda layers stay" in warning["message"]
    assert report("inspect", tmp_path / "out.h5")["layers"][-1]["op"] == "Lambda"


def test_replacing_a_lambda_never_drops_an_added_loss(tmp_path):
    model = around(RECORDED["3.5 scaling"]).add("AddLoss", "penalty", unconditional=False)
    path = model.save(tmp_path / "model", outputs=["code"])
    (warning,) = report("convert", path, "-o", tmp_path / "out.h5")["findings"]
    assert "layers that no output needs" in warning["message"]
    assert report("inspect", tmp_path / "out.h5")["layers"][-1]["op"] == "AddLoss"


def test_random_numbers_cannot_move_to_keras_3(tmp_path):
    path = around(compiled_here("lambda x: x + K.random_normal(K.shape(x))")).save(tmp_path / "m")
    done = trueshape("convert", path, "-o", tmp_path / "out.keras", "--keras-version", 3, status=1)
    assert "`tf.random.normal`" in done.stderr
    assert "saved_model" in done.stderr
    report("convert", path, "--to", "saved_model", "-o", tmp_path / "graph")
