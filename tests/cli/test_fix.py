"""Repairs, and the targets that call for some of them."""

import numpy as np
import pytest

from support.cli import ROOT, data_arguments, predict, report, trueshape
from support.faulty import constant, make_files, node, placeholder, write_graph
from support.models import Layers

IMAGES = np.random.default_rng(0).normal(2, 3, (4, 8, 8, 3)).astype("float32")


@pytest.fixture
def folder(tmp_path):
    make_files(tmp_path)
    return tmp_path


def faults(model, *arguments):
    findings = report("check", model, *arguments, status=None)["findings"]
    return [finding["code"] for finding in findings if finding["severity"] != "note"]


def only_output(model, data, folder):
    [output] = predict(model, [data], folder).values()
    return output


def test_stale_shapes_go(folder):
    result = report("fix", folder / "stale.pbtxt", "-o", folder / "fixed.pb")
    assert (len(result["changes"]), result["difference"]) == (1, 0)
    assert faults(folder / "fixed.pb") == []


def test_a_dry_run_writes_nothing(folder):
    before = set(folder.iterdir())
    assert "stored shapes" in trueshape("fix", folder / "stale.pbtxt", "--dry-run").stdout
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize("batch", ["batch", "3"])
def test_a_baked_batch_follows_the_input_and_a_width_stays(tmp_path, batch):
    shape = constant("shape", "INT32", "int_val: 4 int_val: 4", 2)
    flatten = node("y", "Reshape", "x", "shape", T="type: DT_FLOAT")
    model = write_graph(tmp_path / "baked.pbtxt", [placeholder(4, 2, 2), shape, flatten])
    trueshape("fix", model, "--shape", f"x={batch},2,2", "-o", tmp_path / "fixed.pb")
    data = IMAGES[:3, :2, :2, 0]
    np.testing.assert_array_equal(
        only_output(tmp_path / "fixed.pb", data, tmp_path), data.reshape(3, 4)
    )


def test_lost_statistics_are_not_made_up(folder):
    done = trueshape("fix", folder / "training.pbtxt", "-o", folder / "fixed.pb", status=1)
    assert "--calibrate" in done.stderr
    assert not (folder / "fixed.pb").exists()


def test_calibration_makes_samples_independent(folder):
    calibration = data_arguments(folder, [IMAGES], "--calibrate")
    result = report("fix", folder / "training.pbtxt", *calibration, "-o", folder / "fixed.pb")
    assert result["changes"][0]["changes_numbers"]
    mean, variance = IMAGES.mean((0, 1, 2)), IMAGES.var((0, 1, 2), ddof=1)
    expected = (IMAGES[:1] - mean) / np.sqrt(variance + 1e-4) + 1
    np.testing.assert_allclose(
        only_output(folder / "fixed.pb", IMAGES[:1], folder), expected, atol=1e-5
    )


def test_training_mode_is_spelt_out_for_a_target(folder):
    model, fixed = folder / "training.pbtxt", folder / "fixed.pb"
    assert (
        report("check", model, "--target", "tfjs-cpu", status=1)["findings"][0]["cause"] == "norm"
    )
    trueshape("fix", model, "--target", "tfjs-cpu", "-o", fixed)
    assert faults(fixed, "--target", "tfjs-cpu") == []
    np.testing.assert_allclose(
        only_output(fixed, IMAGES, folder), only_output(model, IMAGES, folder), atol=1e-5
    )


def test_dropout_is_bypassed(tmp_path):
    real = {"T": "type: DT_FLOAT"}
    nodes = [
        placeholder(-1, 8, 8, 3),
        constant("dropout/scale", "FLOAT", "float_val: 2"),
        constant("dropout/rate", "FLOAT", "float_val: 0.5"),
        node("dropout/Mul", "Mul", "x", "dropout/scale", **real),
        node("dropout/Shape", "Shape", "x"),
        node(
            "dropout/random_uniform/RandomUniform",
            "RandomUniform",
            "dropout/Shape",
            dtype=real["T"],
        ),
        node(
            "dropout/kept", "GreaterEqual", "dropout/random_uniform/RandomUniform", "dropout/rate"
        ),
        node("dropout/Cast", "Cast", "dropout/kept", DstT=real["T"]),
        node("dropout/Mul_1", "Mul", "dropout/Mul", "dropout/Cast", **real),
        node("y", "Neg", "dropout/Mul_1"),
    ]
    model = write_graph(tmp_path / "dropping.pbtxt", nodes)
    trueshape("fix", model, "--output", "y", "-o", tmp_path / "fixed.pb")
    np.testing.assert_array_equal(
        predict(tmp_path / "fixed.pb", [IMAGES], tmp_path, "--output", "y")["y"], -IMAGES
    )


def test_sizes_are_kept_out_of_half_floats(folder):
    model, fixed = folder / "counting.pbtxt", folder / "fixed.pb"
    large, half = ["--shape", "1,300,300"], ["--target", "tfjs-webgl-f16"]
    assert faults(model, *large, *half) == ["target-precision"]
    assert faults(model, *large, "--target", "tfjs-webgl") == []
    assert faults(model, "--shape", "1,40,50", *half) == []
    trueshape("fix", model, *large, *half, "-o", fixed)
    assert faults(fixed, *half) == []


def test_a_setting_that_the_target_drops_is_replaced(folder):
    target = ["--target", "tfjs-cpu"]
    assert faults(folder / "keeps-axes", *target) == ["target-config"]
    assert report("fix", folder / "keeps-axes", *target, "-o", folder / "fixed")["difference"] == 0
    assert faults(folder / "fixed", *target) == []


def test_a_fault_that_only_the_data_shows_is_not_called_repaired(tmp_path):
    model = ROOT / "examples" / "failures" / "half-float" / "model"
    data = data_arguments(tmp_path, [np.zeros((1, 768, 1024, 3), "uint8")])
    result = report("fix", model, "--target", "tfjs-webgl-f16", *data, "--dry-run", status=1)
    assert result["findings"][0]["code"] == "target-precision"


def test_the_target_must_be_able_to_train(folder):
    labels = ["--shape", "4,20,20,3", "--label-shape", "4,5"]
    assert faults(folder / "classifier", *labels, "--target", "tfjs-cpu") == []
    assert faults(folder / "classifier", *labels, "--target", "tfjs-wasm") == ["target-op"]


def test_the_loss_is_made_to_fit_the_labels(folder):
    data = ["--input", folder / "photos.npy", "--label", folder / "classes.npy"]
    assert report("fix", folder / "classifier", *data, "-o", folder / "fixed")["difference"] == 0
    assert faults(folder / "fixed", *data) == []


def test_layers_change_only_on_request(folder):
    data = ["--input", folder / "series.npy", "--label", folder / "classes.npy"]
    command = ["fix", folder / "unflattened", *data, "-o", folder / "fixed"]
    assert "--change-layers" in trueshape(*command, status=1).stderr
    assert "needs training" in trueshape(*command, "--change-layers").stdout
    assert faults(folder / "fixed", *data) == []


def test_one_repair_for_two_findings_is_made_once(tmp_path):
    layers = Layers([8, 8, 2]).conv("a", 2, 2).add("Add", "sum", ["a", "x"])
    model = layers.add("Concatenate", "both", ["a", "x"]).save(tmp_path / "m", ["sum", "both"])
    printed = trueshape("fix", model, "--change-layers", "-o", tmp_path / "fixed").stdout
    assert printed.count("change the `padding` of `a`") == 1


def test_advice_on_a_name_that_two_layers_share_is_not_applied(tmp_path):
    window = {"pool_size": [3, 3], "strides": [1, 1], "padding": "valid"}
    inner = {"name": "pool", "batch_input_shape": [None, 8, 8, 2], **window}
    layers = (
        Layers([8, 8, 2]).add("MaxPooling2D", "pool", **window).add("Add", "sum", ["pool", "x"])
    )
    layers.add("Sequential", "v", ["x"], layers=[{"class_name": "MaxPooling2D", "config": inner}])
    [finding] = report("check", layers.save(tmp_path / "m", ["sum", "v"]), status=1)["findings"]
    assert "of the first layer named `pool`" in finding["help"]
    assert finding["suggestions"] == []
