"""What `convert`, `fix` and `diff` try a model on, and what they make of the outcome."""

import json

import numpy as np
import pytest

from support.cli import predict, report
from support.models import Layers

CELL = {"kernel": (4, 16), "recurrent_kernel": (4, 16), "bias": (16,)}
PADDED = np.int32([[3, 7, 1, 0, 0, 0], [2, 4, 5, 6, 8, 1]])


def embedded(rows, dtype="int32", steps=12, **settings):
    table = {"input_dim": rows, "output_dim": 4, **settings}
    return Layers([steps], "ids", dtype).add(
        "Embedding", "table", weights={"embeddings": (rows, 4)}, **table
    )


def graph(path, *nodes):
    """Each node is a name, an op, inputs, and attributes in protobuf's text."""

    def spelt(name, op, inputs, attributes):
        listed = "".join(f' input: "{each}"' for each in inputs)
        listed += "".join(f' attr {{ key: "{k}" value {{ {v} }} }}' for k, v in attributes.items())
        return f'node {{ name: "{name}" op: "{op}"{listed} }}'

    path.write_text("\n".join(spelt(*node) for node in nodes))
    return path


def number(name, value, kind="float"):
    dtype = "DT_FLOAT" if kind == "float" else "DT_INT32"
    tensor = f"tensor {{ dtype: {dtype} {kind}_val: {value} }}"
    return name, "Const", [], {"dtype": f"type: {dtype}", "value": tensor}


FLOAT = {"T": "type: DT_FLOAT"}
X = "x", "Placeholder", [], {"dtype": "type: DT_FLOAT", "shape": "shape { dim { size: -1 } }"}
LARGEST = [number("axis", 0, "int"), ("largest", "Max", ["x", "axis"], FLOAT)]


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@pytest.mark.parametrize("batch", [None, 1])
@pytest.mark.parametrize("row", [0, 1234, 4999])
def test_diff_finds_one_row_of_a_table(tmp_path, dtype, batch, row):
    model = embedded(5000, dtype).add("GlobalAveragePooling1D", "mean")
    model.layers[0]["config"]["batch_input_shape"][0] = batch
    first = model.save(tmp_path / "first")
    model.weights["table/embeddings"][row] += 1
    said = report("diff", first, model.save(tmp_path / "second"), status=1)
    assert said["findings"][0]["at"] == "table"


def test_each_column_of_ids_keeps_to_its_own_table(tmp_path):
    model = Layers([2, 1], "pairs")
    for name, rows, cropping in [("users", 700, [0, 1]), ("films", 30, [1, 0])]:
        model.add("Cropping1D", f"{name}_id", ["pairs"], cropping=cropping)
        model.add("Embedding", name, None, {"embeddings": (rows, 4)}, input_dim=rows, output_dim=4)
    first = model.add("Multiply", "liking", ["users", "films"]).save(tmp_path / "first")
    assert report("diff", first, first)["largest_difference"] == 0
    model.weights["users/embeddings"][650] += 1
    report("diff", first, model.save(tmp_path / "second"), status=1)


def test_the_error_of_quantising_is_that_of_the_worst_row(tmp_path):
    model = embedded(3000, steps=1)
    model.weights["table/embeddings"][:] = 1  # which half floats hold exactly
    model.weights["table/embeddings"][1717] = 1 + 2**-12
    flags = ["--to", "tfjs_layers_model", "--quantize_float16"]
    said = report("convert", model.save(tmp_path / "source"), "-o", tmp_path / "out", *flags)
    assert said["quantization_error"] == pytest.approx(2**-12, rel=1e-3)


def test_quantising_may_not_make_nan(tmp_path):
    # In half floats, the first divisor becomes 0.
    values = "tensor_shape { dim { size: 2 } } float_val: 1e-9 float_val: 50"
    constant = {"dtype": "type: DT_FLOAT", "value": f"tensor {{ dtype: DT_FLOAT {values} }}"}
    nodes = [X, ("divisors", "Const", [], constant), ("y", "RealDiv", ["x", "divisors"], FLOAT)]
    source = graph(tmp_path / "source.pbtxt", *nodes)
    flags = ["--to", "tfjs_graph_model", "--quantize_float16"]
    said = report("convert", source, "-o", tmp_path / "out", *flags, status=1)
    assert "NaN or infinite" in said["findings"][0]["message"]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("test", "threshold"), [("Greater", 100), ("Less", -3)])
def test_diff_takes_both_sides_of_a_branch(tmp_path, test, threshold):
    def branching(name, factor):
        return graph(
            tmp_path / name,
            X,
            *LARGEST,
            number("threshold", threshold),
            number("factor", factor),
            ("is_far", test, ["largest", "threshold"], FLOAT),
            ("fork", "Switch", ["x", "is_far"], FLOAT),
            ("scaled", "Mul", ["fork:1", "factor"], FLOAT),
            ("y", "Merge", ["fork:0", "scaled"], {**FLOAT, "N": "i: 2"}),
        )

    report("diff", branching("a.pbtxt", 2), branching("b.pbtxt", 3), status=1)


def test_diff_tries_negative_numbers_and_a_second_batch_size(tmp_path):
    plain = graph(tmp_path / "plain.pbtxt", X, ("y", "Identity", ["x"], FLOAT))
    report("diff", plain, graph(tmp_path / "abs.pbtxt", X, ("y", "Abs", ["x"], FLOAT)), status=1)
    pooled = graph(tmp_path / "max.pbtxt", X, *LARGEST, ("y", "Maximum", ["x", "largest"], FLOAT))
    report("diff", plain, pooled, status=1)


def test_samples_are_as_long_as_the_model_needs(tmp_path):
    source = Layers([None, 1]).add("Cropping1D", "crop", cropping=[15000, 15000])
    flags = ["--to", "tfjs_graph_model", "-o", tmp_path / "out"]
    assert report("convert", source.save(tmp_path / "source"), *flags)["difference"] == 0


def picky(path):
    """It takes only numbers whose sine is nearly 1, which no made-up ones are."""
    return graph(
        path,
        X,
        number("axis", 0, "int"),
        number("enough", 0.999999),
        ("sine", "Sin", ["x"], FLOAT),
        ("least", "Min", ["sine", "axis"], FLOAT),
        ("is_fine", "Greater", ["least", "enough"], FLOAT),
        ("check", "Assert", ["is_fine", "least"], {"T": "list { type: DT_FLOAT }"}),
        ("y", "Softsign", ["x", "^check"], FLOAT),
    )


@pytest.mark.parametrize("verb", ["convert", "fix"])
def test_what_cannot_be_compared_says_why(tmp_path, verb):
    flags = ["--to", "tfjs_graph_model", "-o", tmp_path / "out"]
    said = report(verb, picky(tmp_path / "picky.pbtxt"), *flags, status=3)
    assert "not verified" in said["findings"][0]["message"]
    assert said["difference"] is None


def test_fix_compares_on_the_data_that_it_is_given(tmp_path):
    np.save(tmp_path / "x.npy", np.float32([np.pi / 2]))
    flags = ["--to", "tfjs_graph_model", "--input", tmp_path / "x.npy", "-o", tmp_path / "out"]
    assert report("fix", picky(tmp_path / "picky.pbtxt"), *flags)["difference"] < 1e-6


def test_outputs_that_are_all_nan_verify_nothing(tmp_path):
    model = Layers([3]).dense("line", 3, 2)
    model.weights["line/bias"][:] = np.nan
    said = report("convert", model.save(tmp_path / "source"), "-o", tmp_path / "out.pb", status=3)
    assert "NaN" in said["findings"][0]["message"]


def test_a_mask_is_kept_from_a_layer_that_tfjs_would_hand_it_to(tmp_path):
    model = embedded(9, steps=6, mask_zero=True).add("LSTM", "first", weights=CELL, units=4)
    model.add("RepeatVector", "again", n=6).add("LSTM", "second", weights=CELL, units=4)
    source = model.add("Softmax", "shares", axis=-1).save(tmp_path / "source")
    finding = report("check", source, "--target", "tfjs-cpu", status=1)["findings"][0]
    assert (finding["code"], finding["at"]) == ("target-config", "second")

    for verb, flags in [
        ("convert", ["--to", "tfjs_layers_model"]),
        ("fix", ["--target", "tfjs-cpu"]),
    ]:
        report(verb, source, *flags, "-o", tmp_path / verb)
        report("check", tmp_path / verb, "--target", "tfjs-cpu")
        found, expected = (predict(each, [PADDED], tmp_path) for each in (tmp_path / verb, source))
        np.testing.assert_allclose(found["shares"], expected["shares"], atol=1e-6)


def test_a_mask_that_tfjs_ignores_is_refused_by_name(tmp_path):
    model = embedded(1000, mask_zero=True).add("GlobalAveragePooling1D", "mean")
    source = model.dense("score", 4, 1).save(tmp_path / "source")
    flags = ["--to", "tfjs_layers_model", "-o", tmp_path / "out"]
    for said in [
        report("convert", source, *flags, status=1),
        report("fix", source, *flags, status=1),
        report("check", source, "--target", "tfjs-wasm", status=1),
    ]:
        assert said["findings"][0]["cause"] == "mean"
        assert "tfjs_graph_model" in said["findings"][0]["help"]
    assert not (tmp_path / "out").exists()


def test_a_web_model_has_the_state_of_its_optimizer_only_on_request(tmp_path):
    def has_state(folder):
        return '"optimizer"' in json.dumps(
            json.loads((folder / "model.json").read_text())["weightsManifest"]
        )

    np.save(tmp_path / "x.npy", np.ones((2, 3), "float32"))
    source = Layers([3]).dense("line", 3, 3).save(tmp_path / "source")
    training = ["--input", tmp_path / "x.npy", "--label", tmp_path / "x.npy", "--loss", "mse"]
    training += ["--optimizer", "adam"]
    report("train", source, *training, "-o", tmp_path / "trained.h5", "--to", "keras_h5")
    for name, arguments, expected in [
        ("plain", ["convert"], False),
        ("asked", ["convert", "--include-optimizer"], True),
        ("trained", ["train", *training], True),
    ]:
        report(
            *arguments, tmp_path / "trained.h5", "--to", "tfjs_layers_model", "-o", tmp_path / name
        )
        assert has_state(tmp_path / name) == expected, name


def test_diff_finds_a_table_that_is_too_short(tmp_path):
    long, short = (embedded(rows).save(tmp_path / str(rows)) for rows in (100, 90))
    assert report("diff", long, short, status=1)["findings"][0]["code"] == "index-range"
