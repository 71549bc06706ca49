"""Graphs that are very large, or wrong in their structure."""

import json

import numpy as np
import pytest

from support.cli import predict, report

X = np.float32([1, -2])


def node(name, op, *inputs, **attributes):
    fields = [f'input: "{tensor}"' for tensor in inputs]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
    return f'{{ name: "{name}" op: "{op}" {" ".join(fields)} }}'


def function(name, *nodes):
    """From `x` to the first output of the last node, which is called `y`."""
    arguments = 'input_arg { name: "x" type: DT_FLOAT } output_arg { name: "out" type: DT_FLOAT }'
    body = " ".join(f"node_def {each}" for each in nodes)
    result = 'ret { key: "out" value: "y:output:0" }'
    return f'function {{ signature {{ name: "{name}" {arguments} }} {body} {result} }}'


def call(name, callee, operand):
    return node(name, "PartitionedCall", operand, f=f'func {{ name: "{callee}" }}')


def save(folder, nodes, functions=()):
    """A graph in text, with the input `x`."""
    x = node("x", "Placeholder", dtype="type: DT_FLOAT", shape="shape { dim { size: 2 } }")
    text = "\n".join(f"node {each}" for each in [x, *nodes])
    (folder / "graph.pbtxt").write_text(f"{text}\nlibrary {{ {' '.join(functions)} }}")
    return folder / "graph.pbtxt"


def constant(name, dtype, value):
    return node(name, "Const", value=f"tensor {{ dtype: {dtype} tensor_shape {{}} {value} }}")


@pytest.mark.parametrize("start", ["x", "one"])
def test_a_long_chain_does_not_overflow_the_stack(start, tmp_path):
    count = 30_000
    nodes = [constant("one", "DT_FLOAT", "float_val: 1"), node("n0", "Identity", start)]
    nodes += [node(f"n{i + 1}", "AddV2", f"n{i}", "one") for i in range(count)]
    nodes += [node("y", "Mul", f"n{count}", "x")]
    expected = ((X if start == "x" else 1) + count) * X
    np.testing.assert_array_equal(predict(save(tmp_path, nodes), [X], tmp_path)["y"], expected)


def test_many_conditionals_in_a_row(tmp_path):
    count = 2000
    nodes = [
        constant("zero", "DT_INT32", "int_val: 0"),
        constant("one", "DT_FLOAT", "float_val: 1"),
    ]
    nodes += [node("m0", "GatherV2", "x", "zero", "zero")]
    for i in range(count):
        nodes += [
            node(f"p{i}", "Less", f"m{i}", "one"),
            node(f"s{i}", "Switch", f"m{i}", f"p{i}"),
            node(f"t{i}", "AddV2", f"s{i}:1", "one"),
            node(f"f{i}", "Neg", f"s{i}"),
            node(f"m{i + 1}", "Merge", f"f{i}", f"t{i}"),
        ]
    # 1, -1, 0, 1, ...
    assert predict(save(tmp_path, nodes), [X], tmp_path)[f"m{count}"] == [1, -1, 0][count % 3]


DOUBLING = [
    function(f"f{i}", call("a", f"f{i + 1}", "x"), call("y", f"f{i + 1}", "a:output:0"))
    for i in range(60)
] + [function("f60", node("y", "Neg", "x"))]
FOR_EVER = node(
    "y", "If", "x", "x", then_branch='func { name: "f" }', else_branch='func { name: "f" }'
)


@pytest.mark.parametrize(
    ("nodes", "functions", "mention"),
    [
        ([node("y", "Neg", "absent")], [], "`absent`"),
        ([node("y", "Neg", "x"), node("y", "Abs", "x")], [], "two nodes"),
        ([node("a", "AddV2", "x", "y"), node("y", "Neg", "a")], [], "cycle"),
        ([call("y", "absent", "x")], [], "`absent`"),
        ([call("y", "f", "x")], [function("f", call("y", "f", "x"))], "nested"),
        ([FOR_EVER], [function("f", FOR_EVER)], "recur"),
        ([call("y", "f0", "x")], DOUBLING, "nodes"),
        ([node("s", "Switch", "x", "x"), node("y", "Exit", "s")], [], "well-formed loop"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_graph_gets_one_finding(nodes, functions, mention, tmp_path):
    model = save(tmp_path, nodes, functions)
    [finding] = report("check", model, "--output", "y", status=1)["findings"]
    assert finding["code"] == "bad-file"
    assert mention in finding["message"]


def test_an_unknown_output_lists_the_likely_ones(tmp_path):
    model = save(tmp_path, [node("y", "Neg", "x")])
    [finding] = report("check", model, "--output", "z", status=1)["findings"]
    assert "its outputs are `y`" in finding["message"]


def test_a_binary_graph_that_starts_like_json(tmp_path):
    def field(number, data):
        return bytes([number << 3 | 2, len(data)]) + data

    dtype = field(5, field(1, b"dtype") + field(2, b"\x30\x01"))
    graph = field(1, field(1, b"x" * 95) + field(2, b"Placeholder") + dtype)
    assert graph.startswith(b"\n{")
    (tmp_path / "graph.pb").write_bytes(graph)
    assert report("check", tmp_path / "graph.pb")["format"] == "frozen_graph"


@pytest.mark.parametrize("by_placeholder", [False, True])
def test_a_tfjs_table_is_filled_by_the_initializer(by_placeholder, tmp_path):
    def json_node(name, op, *inputs, **dtypes):
        attributes = {key: {"type": f"DT_{dtype}"} for key, dtype in dtypes.items()}
        return {"name": name, "op": op, "input": inputs, "attr": attributes}

    table = json_node("table", "HashTableV2", key_dtype="INT64", value_dtype="INT64")
    constants = {"keys": [7, 8], "values": [70, 80], "fallback": -1}
    keys, values, fallback = (json_node(name, "Const", dtype="INT64") for name in constants)
    # Newer converters hand the table over as an input, and older ones repeat its node.
    handle = json_node("handle", "Placeholder", dtype="RESOURCE") if by_placeholder else table
    ids = json_node("ids", "Placeholder", dtype="INT64")
    find = json_node("y", "LookupTableFindV2", handle["name"], "ids", "fallback")
    fill = json_node("fill", "LookupTableImportV2", "table", "keys", "values")
    weights = [{"name": k, "shape": np.shape(v), "dtype": "int32"} for k, v in constants.items()]
    model = {
        "modelTopology": {"node": [ids, handle, fallback, find]},
        "modelInitializer": {"node": [table, keys, values, fill]},
        "weightsManifest": [{"paths": ["weights.bin"], "weights": weights}],
    }
    if by_placeholder:
        inputs = {"ids": {"name": "ids:0"}, "unknown": {"name": "handle:0", "resourceId": 5}}
        model["signature"] = {"inputs": inputs, "outputs": {"y": {"name": "y:0"}}}
        model["initializerSignature"] = {"outputs": {"t": {"name": "table:0", "resourceId": 5}}}
    (tmp_path / "model.json").write_text(json.dumps(model))
    np.hstack(list(constants.values())).astype("int32").tofile(tmp_path / "weights.bin")
    assert predict(tmp_path, [np.int64([8, 9, 7])], tmp_path)["y"].tolist() == [80, -1, 70]
