"""Shapes, requirements and blame, from the forward pass."""

import numpy as np
import pytest

from support.cli import data_arguments, report
from support.models import Layers, unet


def flattening():
    """Fits images of 20 and 21 pixels a side."""
    model = Layers([None, None, 3], "image").conv("conv", 3, 4).pool("pool")
    return model.add("Flatten", "flatten").dense("head", 9 * 9 * 4, 5)


def first_finding(model, folder, *arrays, arguments=()):
    arguments = [*data_arguments(folder, arrays), *arguments]
    return report("check", model.save(folder), *arguments, status=1)["findings"][0]


def test_free_sizes_give_expressions(tmp_path):
    model = Layers([None, None, 3]).conv("a", 3, 4, strides=2, padding="same").conv("b", 4, 2)
    result = report("check", model.save(tmp_path))
    batch, height, width, channels = result["outputs"][0]["shape"]
    assert (batch, channels) == ("batch", 2)
    assert (eval(height, {"h": 15}), eval(width, {"w": 32})) == (6, 14)
    assert result["requires"] == ["h >= 5", "w >= 5"]


def test_a_unet_requires_exactly_multiples(tmp_path):
    assert report("check", unet(4).save(tmp_path))["requires"] == ["h % 16 == 0", "w % 16 == 0"]


def test_a_product_is_solved_for_square_sizes(tmp_path):
    assert report("check", flattening().save(tmp_path))["requires"] == ["20 <= h, w <= 21"]


def test_data_and_shapes_are_reported_as_given(tmp_path):
    model = unet(1).save(tmp_path)
    data = data_arguments(tmp_path, [np.zeros((2, 4, 6, 1))])
    assert report("check", model, *data)["outputs"][0]["shape"] == [2, 4, 6, 2]
    assert report("check", model, "--shape", "n,8,8,1")["outputs"][0]["shape"] == ["n", 8, 8, 2]


def test_a_size_is_blamed_where_it_enters(tmp_path):
    finding = first_finding(flattening(), tmp_path, np.zeros((1, 24, 24, 3)))
    assert (finding["code"], finding["at"]) == ("input-shape", "head")
    assert finding["cause"].endswith("input0.npy")
    assert "[1, 21, 21, 3]" in finding["help"]
    assert [step["name"] for step in finding["trace"]] == [
        "image",
        "conv",
        "pool",
        "flatten",
        "head",
    ]


def test_the_nearest_sizes_that_work_are_given(tmp_path):
    finding = first_finding(unet(4), tmp_path, arguments=["--shape", "1,40,64,1"])
    assert finding["cause"] == "image"
    assert finding["help"].endswith("[1, 32, 64, 1] or [1, 48, 64, 1]")


@pytest.mark.parametrize(
    ("shape", "advice"),
    [
        ((8, 9, 3), "x[None]"),
        ((2, 3, 8, 9), "x.transpose(0, 2, 3, 1)"),
        ((2, 8, 9, 1), "x.repeat(3, axis=-1)"),
        ((2, 216), "x.reshape(-1, 8, 9, 3)"),
        ((2, 16, 16, 3), "--shape x=2,16,16,3"),
    ],
)
def test_data_of_the_wrong_shape_gets_advice(tmp_path, shape, advice):
    finding = first_finding(Layers([8, 9, 3]).conv("y", 3, 2), tmp_path, np.zeros(shape))
    assert finding["code"] == "input-shape"
    assert finding["help"].endswith(advice)


def test_a_shape_with_other_channels_is_blamed(tmp_path):
    model = Layers([None, None, 3]).conv("y", 3, 2).save(tmp_path)
    [finding] = report("check", model, "--shape", "1,h,9,4", status=1)["findings"]
    assert (finding["code"], finding["cause"]) == ("input-shape", "x")
    assert finding["help"] == "use [1, h, 9, 3]"


def test_advice_that_would_not_work_is_not_given(tmp_path):
    assert (
        first_finding(Layers([8, 9, 3]).conv("y", 3, 2), tmp_path, np.zeros((2, 2, 2, 3)))["help"]
        == ""
    )


def test_independent_faults_are_all_reported_and_their_consequences_are_not(tmp_path):
    model = Layers([4]).dense("left", 5, 2).dense("after", 9, 2).dense("right", 6, 2, reads=["x"])
    result = report("check", model.save(tmp_path, ["after", "right"]), status=1)
    assert [finding["at"] for finding in result["findings"]] == ["left", "right"]


def test_an_unknown_layer_is_unverified(tmp_path):
    result = report("check", Layers([4]).add("Wobble", "odd").save(tmp_path), status=3)
    assert result["verdict"] == "unverified"
    assert [(f["code"], f["cause"]) for f in result["findings"]] == [("unsupported-op", "odd")]
    assert result["outputs"][0]["shape"] is None


def test_ids_past_a_table(tmp_path):
    weights = {"embeddings": (50, 2)}
    model = Layers([3]).add("Embedding", "table", weights=weights, input_dim=50, output_dim=2)
    finding = first_finding(model, tmp_path, np.array([[1, 50, 7]]))
    assert (finding["code"], finding["at"]) == ("index-range", "table")
    assert "the id 50" in finding["message"]


def test_nan_in_the_data_is_a_warning(tmp_path):
    model = Layers([2]).dense("y", 2, 2).save(tmp_path)
    [finding] = report("check", model, *data_arguments(tmp_path, [[[1, np.nan]]]))["findings"]
    assert (finding["code"], finding["severity"]) == ("not-finite", "warning")


def test_a_setting_is_blamed_where_two_ways_disagree(tmp_path):
    model = Layers([8, 8, 2]).conv("first", 2, 2, padding="same").conv("odd", 2, 2)
    model.conv("last", 2, 2, padding="same").add("Add", "sum", ["x", "last"])
    finding = first_finding(model, tmp_path)
    assert (finding["code"], finding["at"], finding["cause"]) == ("shape-mismatch", "sum", "odd")
    assert finding["help"] == 'change the `padding` of `odd` from "valid" to "same"'
