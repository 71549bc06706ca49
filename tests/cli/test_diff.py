"""Finding where two models part."""

import numpy as np
import pytest

from support.cli import data_arguments, predict, report, trueshape
from support.models import Layers

X = np.random.default_rng(2).normal(size=(2, 8, 8, 3)).astype("float32")


def convnet(prefix=""):
    model = (
        Layers([8, 8, 3]).conv(f"{prefix}conv", 3, 4).add("LeakyReLU", f"{prefix}leaky", alpha=0.1)
    )
    return model.pool(f"{prefix}pool").add("Flatten", f"{prefix}flat").dense(f"{prefix}head", 36, 5)


def parting(first, second, *arguments):
    [finding] = report("diff", first, second, *arguments, status=1)["findings"]
    assert finding["code"] == "outputs-differ"
    return finding


def test_equal_models_agree_under_any_names(tmp_path):
    result = report("diff", convnet().save(tmp_path / "a"), convnet("other_").save(tmp_path / "b"))
    assert (result["tensors_agreeing"], result["largest_difference"]) == (6, 0)


def test_a_changed_weight_is_named(tmp_path):
    changed = convnet("other_")
    changed.weights["other_head/bias"][2] += 0.1
    finding = parting(convnet().save(tmp_path / "a"), changed.save(tmp_path / "b"))
    assert finding["cause"] == "head"
    assert "`other_head`" in finding["message"]
    assert "head/bias" in finding["help"]


def test_a_changed_setting_is_named(tmp_path):
    changed = convnet()
    changed.layers[2]["config"]["alpha"] = 0.3
    finding = parting(convnet().save(tmp_path / "a"), changed.save(tmp_path / "b"))
    assert (finding["cause"], finding["help"]) == ("leaky", "its `alpha` is 0.1 against 0.3")


def test_a_recording_brings_its_input(tmp_path):
    model = convnet().save(tmp_path / "a")
    tensors = predict(
        model, [X], tmp_path, "--output", "head", "--output", "pool", "--output", "conv"
    )
    np.savez(tmp_path / "same.npz", x=X, **tensors)
    assert report("diff", model, tmp_path / "same.npz")["tensors_agreeing"] == 4
    np.savez(tmp_path / "off.npz", x=X, **{**tensors, "head": -tensors["head"], "pool": X})
    assert parting(tmp_path / "off.npz", model)["cause"] == "pool"
    assert parting(tmp_path / "same.npz", tmp_path / "off.npz")["cause"] == "head"


def test_a_recording_without_the_input_asks_for_it(tmp_path):
    np.savez(tmp_path / "bare.npz", head=X)
    [finding] = report("diff", convnet().save(tmp_path), tmp_path / "bare.npz", status=1)[
        "findings"
    ]
    assert finding["code"] == "input-count"


def test_rows_with_tied_scores_may_change_places(tmp_path):
    model = Layers([4], "s").add("Activation", "scores", activation="linear").input([4, 2], "b")
    model = model.add("Activation", "boxes", activation="linear").save(
        tmp_path, ["scores", "boxes"]
    )
    scores, boxes = np.float32([[0.9, 0.5, 0.5, 0.1]]), X.ravel()[:8].reshape(1, 4, 2)
    data = data_arguments(tmp_path, [scores, boxes])
    np.savez(tmp_path / "tied.npz", scores=scores, boxes=boxes[:, [0, 2, 1, 3]])
    [note] = report("diff", model, tmp_path / "tied.npz", *data)["findings"]
    assert (note["severity"], note["cause"]) == ("note", "scores")
    np.savez(tmp_path / "untied.npz", scores=scores, boxes=boxes[:, [1, 0, 2, 3]])
    assert parting(model, tmp_path / "untied.npz", *data)["cause"] == "boxes"


def test_half_floats_spoil_large_values(tmp_path):
    model = Layers([4]).add("Rescaling", "grow", scale=1e6).add("Rescaling", "shrink", scale=1e-6)
    [finding] = report("diff", model.save(tmp_path / "a"), "--precision", "f16", status=1)[
        "findings"
    ]
    assert finding["cause"] == "grow"
    result = report("diff", convnet().save(tmp_path / "b"), "--precision", "f16")
    assert 0 < result["largest_difference"] < 1e-2


def normed(kind="Conv2D"):
    """A layer, a batch norm that conversion folds into it, and an activation that it fuses."""
    model = Layers([3] if kind == "Dense" else [8, 8, 3])
    if kind == "Dense":
        model.dense("layer", 3, 4)
    elif kind == "Conv2D":
        model.conv("layer", 3, 4)
    else:
        weights = {"depthwise_kernel": (3, 3, 3, 1), "pointwise_kernel": (1, 1, 3, 4)}
        model.add(kind, "layer", weights=weights, filters=4, kernel_size=3, use_bias=False)
    statistics = dict.fromkeys(["gamma", "beta", "moving_mean", "moving_variance"], (4,))
    model.add("BatchNormalization", "norm", weights=statistics)
    model.weights["norm/moving_variance"] = np.abs(model.weights["norm/moving_variance"])
    return model.add("LeakyReLU", "leaky", alpha=0.1)


def as_graph(model, folder, to="tfjs_graph_model"):
    trueshape("convert", model.save(folder / "source"), "--to", to, "-o", folder / "graph")
    return folder / "graph"


@pytest.mark.parametrize("to", ["tfjs_graph_model", "saved_model"])
@pytest.mark.parametrize(
    ("kind", "weight", "hint"),
    [
        ("Conv2D", "norm/beta", "offset or mean"),
        ("Conv2D", "norm/moving_variance", "scale, variance"),
        ("Conv2D", "layer/kernel", "`layer/kernel` is off"),
        ("SeparableConv2D", "norm/gamma", "scale, variance"),
        ("SeparableConv2D", "layer/depthwise_kernel", "`layer/depthwise_kernel` is off"),
        ("Dense", "norm/moving_mean", "folded"),
    ],
)
def test_a_folded_norm_is_told_from_its_layer(tmp_path, to, kind, weight, hint):
    changed = normed(kind)
    changed.weights[weight].flat[1] += 0.5
    layers, graph = normed(kind).save(tmp_path / "a"), as_graph(changed, tmp_path, to)
    for finding in (parting(layers, graph), parting(graph, layers)):
        assert finding["cause"] == weight.split("/")[0]
        assert hint in finding["help"]


def test_a_fused_activation_is_told_from_its_layer(tmp_path):
    changed = normed()
    changed.layers[-1]["config"]["alpha"] = 0.3
    finding = parting(normed().save(tmp_path / "a"), as_graph(changed, tmp_path))
    assert finding["cause"] == "leaky"


@pytest.mark.parametrize("kind", ["Conv2D", "SeparableConv2D", "Dense"])
def test_folding_alone_is_no_difference(tmp_path, kind):
    assert report("diff", as_graph(normed(kind), tmp_path), tmp_path / "source")["findings"] == []


def test_inner_tensors_part_though_the_outputs_agree(tmp_path):
    def saturated(change):
        model = Layers([4]).dense("hidden", 4, 6, "tanh").dense("head", 6, 2, "sigmoid")
        model.weights["hidden/kernel"][0, 0] += change
        model.weights["head/bias"] += 40
        return model

    model, graph = saturated(0).save(tmp_path / "a"), as_graph(saturated(1), tmp_path)
    [warning] = report("diff", model, graph)["findings"]
    for finding in (warning, parting(model, tmp_path / "source")):
        assert finding["cause"] == "hidden"
        assert "though the outputs agree" in finding["message"]
        assert "hidden/kernel" in finding["help"]
    assert warning["severity"] == "warning"
