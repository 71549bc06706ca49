"""What `ok` promises of a target: its limits on free sizes, on weights and on buffers."""

import numpy as np
import pytest

from support.cli import ROOT, report, trueshape
from support.faulty import constant, node, placeholder, write_graph
from support.models import Layers, unet

HALF = ["--target", "tfjs-webgl-f16"]
WEBGPU = ["--target", "tfjs-webgpu"]
REAL, WHOLE = {"T": "type: DT_FLOAT"}, {"T": "type: DT_INT32"}


def faults(model, *arguments):
    findings = report("check", model, *arguments, status=None)["findings"]
    return [(f["severity"], f["code"], f["at"]) for f in findings if f["severity"] != "note"]


def meets(requirements, **sizes):
    return all(eval(text, sizes) for text in requirements)


def largest(fits):
    """The last number that fits, by bisection."""
    found = 0
    for bit in reversed(range(34)):
        found += 2**bit if fits(found + 2**bit) else 0
    return found


@pytest.mark.parametrize("target", ["tfjs-cpu", "tfjs-wasm", "tfjs-webgl", "tfjs-webgpu"])
@pytest.mark.parametrize("batch", [1, 3000])
def test_the_bounds_end_where_the_errors_begin(tmp_path, target, batch):
    model = Layers([None, None, 3], "image").conv("a", 3, 8).pool("down").conv("b", 8, 64)
    model = model.add("Flatten", "flat").save(tmp_path)
    needs = report("check", model, "--target", target)["requires"]
    side = 7 + largest(lambda n: meets(needs, batch=batch, h=7 + n, w=7 + n))
    for extra, verdict in [(0, "ok"), (1, "error")]:
        shape = ["--shape", f"{batch},{side + extra},{side + extra},3"]
        assert report("check", model, "--target", target, *shape, status=None)["verdict"] == verdict


def test_bounds_that_follow_from_others_are_left_out(tmp_path):
    model = Layers([None, None, 3], "image").conv("a", 3, 8, padding="same").pool("down")
    model = model.conv("b", 8, 16, padding="same").add("GlobalMaxPooling2D", "end").save(tmp_path)
    needs = report("check", model, "--target", "tfjs-webgl")["requires"]
    bounds = [text for text in needs if "<=" in text]
    assert bounds == [f"batch*h*w <= {2**30 // 8}", f"batch <= {2**30 // 16}"]


def test_a_free_batch_alone_gets_one_bound():
    assert report("check", ROOT / "examples" / "shapes.keras", *HALF)["requires"] == [
        f"batch <= {2**30 // (14 * 14 * 16)}"
    ]


def test_the_model_s_own_requirements_stay(tmp_path):
    assert "h % 4 == 0" in report("check", unet(2).save(tmp_path), *HALF)["requires"]


def test_a_count_is_bounded_by_what_half_floats_hold():
    model = ROOT / "examples" / "failures" / "half-float" / "model"
    needs = report("check", model, *HALF)["requires"]
    for height, width in [(120, 120), (8, 1816), (136, 136), (8, 1832), (768, 1024)]:
        fails = faults(model, *HALF, "--shape", f"1,{height},{width},3") != []
        assert meets(needs, h=height, w=width) != fails


def grid(*then):
    """The numbers up to the length of `x`, and nodes that use them."""
    numbers = [constant(name, "INT32", f"int_val: {n}") for n, name in enumerate(["0", "1", "2"])]
    shape = [node("shape", "Shape", "x", **REAL), node("length", "Unpack", "shape", num="i: 1")]
    return [placeholder(-1), *numbers, *shape, node("grid", "Range", "0", "length", "1"), *then]


def test_indices_made_from_sizes_are_bounded(tmp_path):
    nodes = grid(
        node("even", "Mul", "grid", "2", **WHOLE), node("y", "AddV2", "even", "1", **WHOLE)
    )
    model = write_graph(tmp_path / "grid.pbtxt", nodes)
    assert report("check", model, *HALF, "--shape", "n")["requires"] == ["n <= 1024"]
    assert faults(model, *HALF, "--shape", "1024") == []
    assert faults(model, *HALF, "--shape", "1025") == [("error", "target-precision", "y")]


def test_numbers_without_a_known_bound_are_unverified(tmp_path):
    model = write_graph(tmp_path / "sums.pbtxt", grid(node("y", "Cumsum", "grid", "0", **WHOLE)))
    assert report("check", model, *HALF, status=3)["findings"][0]["at"] == "y"
    assert faults(model, *HALF, "--shape", "50") == []


def test_an_input_without_a_rank_is_unverified(tmp_path):
    nodes = [node("x", "Placeholder", dtype=REAL["T"]), node("y", "Relu", "x", **REAL)]
    report("check", write_graph(tmp_path / "bare.pbtxt", nodes), *HALF, status=3)


def test_a_weight_past_half_floats_is_an_error_unless_it_is_folded_away(tmp_path):
    statistics = dict.fromkeys(["gamma", "beta", "moving_mean", "moving_variance"], (2,))
    model = Layers([3]).dense("a", 3, 2).add("BatchNormalization", "norm", weights=statistics)
    model.weights["norm/moving_variance"] = np.float32([1, 70000])
    layers = model.save(tmp_path / "layers")
    assert faults(layers, *HALF) == [("error", "target-precision", "norm")]
    assert faults(layers, "--target", "tfjs-webgl") == []
    trueshape("convert", layers, "--to", "tfjs_graph_model", "-o", tmp_path / "graph")
    assert faults(tmp_path / "graph", *HALF) == []


@pytest.mark.parametrize(
    ("op", "number", "severities"),
    [
        ("Mul", -1e9, ["error"]),
        ("AddV2", 1e-12, ["warning"]),
        ("Mul", 65504, []),
        ("Minimum", 1e9, []),
    ],
)
def test_a_graph_s_constants_are_held_to_half_floats(tmp_path, op, number, severities):
    nodes = [placeholder(2), constant("c", "FLOAT", f"float_val: {number}")]
    model = write_graph(tmp_path / "model.pbtxt", [*nodes, node("y", op, "x", "c", **REAL)])
    assert faults(model, *HALF) == [(severity, "target-precision", "c") for severity in severities]


def test_a_mask_s_low_score_is_only_a_warning(tmp_path):
    nodes = [placeholder(2), constant("low", "FLOAT", "float_val: -1e9")]
    nodes += [
        node("seen", "IsFinite", "x", **REAL),
        node("y", "SelectV2", "seen", "x", "low", **REAL),
    ]
    model = write_graph(tmp_path / "model.pbtxt", nodes)
    assert faults(model, *HALF) == [("warning", "target-precision", "low")]


def test_webgpu_binds_128_megabytes(tmp_path):
    model = write_graph(tmp_path / "model.pbtxt", [placeholder(-1), node("y", "Relu", "x", **REAL)])
    assert faults(model, *WEBGPU, "--shape", 2**25) == []
    assert faults(model, *WEBGPU, "--shape", 2**25 + 1) == [("error", "target-memory", "x")]


def test_webgpu_refuses_a_table_that_it_cannot_bind(tmp_path):
    rows = 2**20 + 1
    model = Layers([4], dtype="int32").add("Embedding", "table", input_dim=rows, output_dim=32)
    model.weights["table/embeddings"] = np.zeros((rows, 32), "float32")
    assert faults(model.save(tmp_path), *WEBGPU) == [("error", "target-memory", "table")]


def test_webgpu_has_few_workgroups_and_buffers(tmp_path):
    model = Layers([None, None, 1]).conv("conv", 1, 2, padding="same").save(tmp_path)
    assert faults(model, *WEBGPU, "--shape", "1,1080,1920,1") == []
    assert faults(model, *WEBGPU, "--shape", "1,1500,1500,1") == [
        ("error", "target-memory", "conv")
    ]
    for count, expected in [(7, []), (8, [("error", "target-op", "y")])]:
        nodes = [placeholder(2), node("y", "AddN", *["x"] * count, N=f"i: {count}", **REAL)]
        assert faults(write_graph(tmp_path / "sum.pbtxt", nodes), *WEBGPU) == expected
