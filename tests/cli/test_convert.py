"""`convert`, and the flags of tensorflowjs_converter."""

import json
import subprocess

import numpy as np
import pytest

from support.cli import BINARY, FORMATS, predict, report, trueshape
from support.models import Layers

IMAGES = np.random.default_rng(0).normal(size=(2, 7, 9, 3)).astype("float32")


@pytest.fixture
def source(tmp_path):
    model = Layers([None, None, 3], "image").conv("conv", 3, 8)
    statistics = dict.fromkeys(["gamma", "beta", "moving_mean", "moving_variance"], (8,))
    model.add("BatchNormalization", "norm", weights=statistics, axis=[3], epsilon=1e-3)
    model.weights["norm/moving_variance"] = np.abs(model.weights["norm/moving_variance"])
    model.add("ReLU", "relu").add("GlobalAveragePooling2D", "pool").dense("scores", 8, 4)
    return model.save(tmp_path / "source")


def description(folder):
    return json.loads((folder / "model.json").read_text())


def manifest(folder):
    groups = description(folder)["weightsManifest"]
    return {weight["name"]: weight for group in groups for weight in group["weights"]}


def first_finding(*arguments, status):
    return report("convert", *arguments, status=status)["findings"][0]


@pytest.mark.parametrize("to", FORMATS)
def test_names_free_sizes_and_numbers_survive(source, tmp_path, to):
    out = tmp_path / FORMATS[to]
    result = report("convert", source, "--to", to, "-o", out)
    assert result["format"] == to
    assert result["written"]
    assert result["difference"] < 1e-5
    assert [(x["name"], x["shape"]) for x in result["inputs"]] == [
        ("image", ["batch", "h", "w", 3])
    ]
    found, expected = predict(out, [IMAGES], tmp_path), predict(source, [IMAGES], tmp_path)
    assert list(found) == ["scores"]
    np.testing.assert_allclose(found["scores"], expected["scores"], atol=1e-5)


@pytest.mark.parametrize("to", ["keras_v3", "frozen_graph"])
def test_shape_and_output_specialise_and_cut(source, tmp_path, to):
    out = tmp_path / FORMATS[to]
    part = ["--shape", "1,5,5,3", "--output", "pool", "--output", "conv"]
    result = report("convert", source, "--to", to, "-o", out, *part)
    shapes = [(y["name"], y["shape"]) for y in result["outputs"]]
    assert shapes == [("pool", [1, 8]), ("conv", [1, 3, 3, 8])]


def test_batch_norm_and_activation_fuse_for_tfjs(source, tmp_path):
    trueshape("convert", source, "--to", "tfjs_graph_model", "-o", tmp_path / "out")
    nodes = description(tmp_path / "out")["modelTopology"]["node"]
    ops = [node["op"] for node in nodes if node["op"] != "Const"]
    assert ops == ["Placeholder", "_FusedConv2D", "Mean", "Reshape", "_FusedMatMul", "Identity"]


def test_a_batch_size_in_constants_is_freed(tmp_path):
    flat = Layers([2, 3]).add("Flatten", "flat").add("RepeatVector", "twice", n=2)
    source, fixed, free = flat.save(tmp_path / "source"), tmp_path / "a.pb", tmp_path / "b.pb"
    trueshape("convert", source, "-o", fixed, "--shape", "6,2,3")
    result = report("convert", fixed, "-o", free, "--shape", "batch,2,3")
    assert (result["outputs"][0]["shape"], result["requires"]) == (["batch", 2, 6], [])


def test_a_graph_is_refused_as_layers(source, tmp_path):
    trueshape("convert", source, "-o", tmp_path / "graph.pb")
    finding = first_finding(tmp_path / "graph.pb", "-o", tmp_path / "back.h5", status=1)
    assert "no layers" in finding["message"]
    assert not (tmp_path / "back.h5").exists()


def test_a_layer_that_tfjs_lacks_is_named(tmp_path):
    source = Layers([4, 2]).add("ZeroPadding1D", "pad", padding=[1, 1]).save(tmp_path / "source")
    arguments = [source, "--to", "tfjs_layers_model", "-o", tmp_path / "out"]
    finding = first_finding(*arguments, status=1)
    assert (finding["code"], finding["cause"]) == ("target-op", "pad")
    assert "tfjs_graph_model" in finding["help"]
    assert first_finding(*arguments, "--skip_op_check", status=0)["severity"] == "warning"


def test_an_op_that_tfjs_lacks_is_named(tmp_path):
    model = Layers([4, 4, 1]).add("Resizing", "grow", height=9, width=9, interpolation="bicubic")
    arguments = [
        model.save(tmp_path / "source"),
        "--to",
        "tfjs_graph_model",
        "-o",
        tmp_path / "out",
    ]
    assert "ResizeBicubic" in first_finding(*arguments, status=1)["message"]
    assert report("convert", *arguments, "--skip_op_check")["written"]


def test_a_mismatch_leaves_no_output(tmp_path):
    # TensorFlow.js samples another grid than Keras does.
    model = Layers([4, 4, 1]).add("UpSampling2D", "grow", size=[2, 2], interpolation="bilinear")
    source = model.save(tmp_path / "source")
    arguments = [source, "--to", "tfjs_layers_model", "-o", tmp_path / "out"]
    assert first_finding(*arguments, status=1)["code"] == "outputs-differ"
    assert list(tmp_path.iterdir()) == [source]
    assert report("convert", *arguments, "--no-verify")["difference"] is None


def test_an_unknown_op_survives_unverified(tmp_path):
    typed = 'attr { key: "%s" value { type: DT_FLOAT } }'
    (tmp_path / "in.pbtxt").write_text(
        f'node {{ name: "x" op: "Placeholder" {typed % "dtype"} }}'
        f'node {{ name: "y" op: "Mystery" input: "x" {typed % "T"} }}'
    )
    out = tmp_path / "out.pbtxt"
    arguments = [tmp_path / "in.pbtxt", "--to", "frozen_graph", "-o", out]
    assert first_finding(*arguments, status=3)["code"] == "unsupported-op"
    assert "Mystery" in out.read_text()


def test_only_force_replaces_an_output_and_nothing_the_source(source, tmp_path):
    out = tmp_path / "out.h5"
    out.write_text("mine")
    assert "--force" in first_finding(source, "-o", out, status=1)["help"]
    assert out.read_text() == "mine"
    trueshape("convert", source, "-o", out, "--force")
    assert report("check", out)["format"] == "keras_h5"

    before = description(source)
    arguments = [source / "model.json", source, "--output_format=tfjs_graph_model", "--force"]
    assert first_finding(*arguments, status=2)["code"] == "usage"
    assert description(source) == before


def test_it_answers_to_the_name_of_the_official_converter(source, tmp_path):
    alias = tmp_path / "tensorflowjs_converter"
    alias.symlink_to(BINARY)
    h5, web = tmp_path / "model", tmp_path / "web"
    (tmp_path / "labels.json").write_text('["cat", "dog"]')
    subprocess.run([alias, "--input_format", "tfjs_layers_model", source, h5], check=True)
    flags = ["--weight_shard_size_bytes=500", "--split_weights_by_layer", "--control_flow_v2=True"]
    flags += ["--metadata", f"labels:{tmp_path / 'labels.json'}"]
    subprocess.run([alias, "--input_format=keras", *flags, h5, web], check=True)

    assert description(web)["userDefinedMetadata"] == {"labels": ["cat", "dog"]}
    groups = [group["paths"] for group in description(web)["weightsManifest"]]
    assert [[(web / path).stat().st_size for path in group] for group in groups] == [
        [500, 396],
        [128],
        [144],
    ]


@pytest.mark.parametrize(("dtype", "bound"), [("float16", 2e-3), ("uint8", 3e-2), ("uint16", 2e-4)])
def test_quantising_reports_its_error(source, tmp_path, dtype, bound):
    out = tmp_path / "out"
    result = report("convert", source, out, "--to", "tfjs_graph_model", f"--quantize_{dtype}")
    assert result["difference"] < result["quantization_error"] < bound
    assert manifest(out)["scores/kernel"]["quantization"]["dtype"] == dtype


def test_globs_choose_what_is_quantised(source, tmp_path):
    flags = ["--quantize_uint8", "conv/*,*/gam?a", "--quantization_bytes", "2"]
    trueshape("convert", *flags, "--output_format=tfjs_layers_model", source, tmp_path / "out")
    stored = {
        n: weight["quantization"]["dtype"] for n, weight in manifest(tmp_path / "out").items()
    }
    assert {name for name in stored if stored[name] == "uint8"} == {
        "conv/kernel",
        "conv/bias",
        "norm/gamma",
    }
    assert stored["scores/kernel"] == "uint16"


@pytest.mark.parametrize(
    "flags",
    [
        ["--to", "onnx"],
        ["--to", "saved_model", "--quantize_uint8"],
        ["--to", "keras_h5", "--keras-version", "4"],
        ["--input_format", "torch"],
        ["--strip_debug_ops=perhaps"],
    ],
)
def test_senseless_flags_are_usage_errors(source, tmp_path, flags):
    assert first_finding(source, tmp_path / "out", *flags, status=2)["code"] == "usage"
    assert not (tmp_path / "out").exists()


def test_train_writes_another_format(tmp_path):
    source = Layers([3]).dense("line", 3, 1).save(tmp_path / "source")
    np.save(tmp_path / "x.npy", IMAGES[0, 0])
    np.save(tmp_path / "y.npy", IMAGES[0, 0, :, :1])
    data = ["--input", tmp_path / "x.npy", "--label", tmp_path / "y.npy"]
    objective = ["--loss", "mse", "--optimizer", "adam"]
    trueshape("train", source, *data, *objective, "--to", "keras_v3", "-o", tmp_path / "out.keras")
    assert report("check", tmp_path / "out.keras", *data)["format"] == "keras_v3"


def test_an_operation_is_not_taken_for_the_layer_of_its_name(tmp_path):
    model = Layers([2, 3]).add("Reshape", "flat", newshape=[-1, 6])
    model.keras_version = "3.16.0"
    source = model.save(tmp_path / "source")
    finding = first_finding(source, "--to", "tfjs_layers_model", "-o", tmp_path / "out", status=1)
    assert (finding["code"], finding["cause"]) == ("target-op", "flat")


def test_a_custom_class_keeps_a_name_that_contains_a_built_in_one(tmp_path):
    source = Layers([3]).add("FrozenBatchNormalization", "norm").save(tmp_path / "source")
    trueshape("convert", source, "--to", "tfjs_layers_model", "-o", tmp_path / "out", status=3)
    assert "FrozenBatchNormalization" in (tmp_path / "out" / "model.json").read_text()
