"""The ends of a graph: decoders and pipelines before it, and a Squeeze without axes after it."""

import re
import wave

import numpy as np
import pytest

from support.cli import predict, report, trueshape
from support.faulty import constant, dims, node, placeholder, write_graph
from support.models import Layers

REAL = {"T": "type: DT_FLOAT"}
ENCODED = node("x", "Placeholder", dtype="type: DT_STRING", shape="shape { }")
SOUND = node("sound", "DecodeWav", "x", desired_channels="i: 1", desired_samples="i: 64")
KERNEL = constant("kernel", "FLOAT", "float_val: 0.5", 1, 4)
LAYER = [KERNEL, node("y", "MatMul", "sound", "kernel", **REAL)]
PIPELINE = {
    "output_types": "list { type: DT_FLOAT }",
    "output_shapes": f"list {{ shape {{ {dims(-1, 1)} }} }}",
}


def outputs_for(model, file, folder):
    trueshape("run", model, "--input", file, "-o", folder / "out.npz")
    with np.load(folder / "out.npz") as outputs:
        return outputs["y"]


def test_a_decoder_gets_a_sound_file(tmp_path):
    samples = np.arange(-32, 32, dtype="int16") * 512
    with wave.open(str(tmp_path / "x.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    model = write_graph(tmp_path / "model.pbtxt", [ENCODED, SOUND, *LAYER])
    found = outputs_for(model, tmp_path / "x.wav", tmp_path)
    np.testing.assert_array_equal(found[:, 0], samples / 65536)


@pytest.mark.parametrize("contents", [b"\x80\x00\x01\xff", b"a,b\nc,d\n"])
def test_a_decoder_of_bytes_gets_any_file(tmp_path, contents):
    nodes = [ENCODED, node("y", "DecodeRaw", "x", out_type="type: DT_UINT8")]
    (tmp_path / "data").write_bytes(contents)
    found = outputs_for(write_graph(tmp_path / "model.pbtxt", nodes), tmp_path / "data", tmp_path)
    assert found.tobytes() == contents


def test_a_model_of_words_is_not_given_a_pickle(tmp_path):
    model = write_graph(tmp_path / "model.pbtxt", [ENCODED, node("y", "StringLength", "x")])
    (tmp_path / "data").write_bytes(b"\x80\x04\x95\x00")
    assert "pickle" in trueshape("run", model, "--input", tmp_path / "data", status=1).stderr


def graph_with(*nodes):
    return lambda folder: write_graph(folder / "model.pbtxt", nodes)


def layers_with_a_resize(folder):
    model = Layers([4, 4, 1]).conv("conv", 1, 2)
    model.add("Resizing", "grow", height=9, width=9, interpolation="bicubic")
    return model.save(folder / "model")


DETERMINANT = [
    node("gram", "MatMul", "y", "y", transpose_a="b: true", **REAL),
    node("z", "MatrixDeterminant", "gram", **REAL),
]
ITERATOR = [
    node("it", "IteratorV2", **PIPELINE),
    node("sound", "IteratorGetNext", "it", **PIPELINE),
]


@pytest.mark.parametrize(
    ("make", "flags"),
    [
        (graph_with(*ITERATOR, *LAYER), "--shape sound=batch,1"),
        (graph_with(ENCODED, SOUND, *LAYER), "--shape sound=64,1"),
        (graph_with(ENCODED, SOUND, *LAYER, *DETERMINANT), "--shape sound=64,1 --output gram"),
        (layers_with_a_resize, "--output conv"),
    ],
)
def test_advice_cuts_off_the_end_that_tfjs_lacks(tmp_path, make, flags):
    command = ["convert", make(tmp_path), "--to", "tfjs_graph_model", "-o", tmp_path / "web"]
    for finding in report(*command, status=1)["findings"]:
        assert re.search("`(.*)`", finding["help"])[1] == flags
    trueshape(*command, *flags.split())


def test_a_cut_that_would_leave_nothing_is_not_advised(tmp_path):
    nodes = [placeholder(2, 2), node("y", "MatrixDeterminant", "x", **REAL)]
    command = ["convert", write_graph(tmp_path / "model.pbtxt", nodes), "-o", tmp_path / "web"]
    [finding] = report(*command, "--to", "tfjs_graph_model", status=1)["findings"]
    assert finding["help"] == "write it anyway with --skip_op_check"


@pytest.mark.parametrize("to", ["tfjs_graph_model", "saved_model"])
def test_a_squeeze_without_axes_drops_a_batch_of_one_too(tmp_path, to):
    nodes = [placeholder(-1, 5, 1), node("flat", "Squeeze", "x", **REAL)]
    nodes += [node("y", "Neg", "flat", **REAL), node("rank", "Rank", "flat", **REAL)]
    model = write_graph(tmp_path / "model.pbtxt", nodes)
    assert report("check", model)["outputs"][0]["shape"] == ["batch", 5]
    assert report("convert", model, "--to", to, "-o", tmp_path / "out")["difference"] == 0
    for batch in (1, 3):
        x = np.ones((batch, 5, 1), "float32")
        outputs = predict(tmp_path / "out", [x], tmp_path)
        assert (outputs["y"].shape, outputs["rank"]) == (x.squeeze().shape, x.squeeze().ndim)


def test_a_graph_that_squeezes_out_its_batch_requires_one(tmp_path):
    nodes = [placeholder(-1, -1, 7), node("rows", "Squeeze", "x", **REAL)]
    nodes += [constant("kernel", "FLOAT", "float_val: 1", 7, 2)]
    model = write_graph(tmp_path / "model.pbtxt", [*nodes, node("y", "MatMul", "rows", "kernel")])
    assert report("check", model)["requires"] == ["batch == 1"]
