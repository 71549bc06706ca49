"""Saving graphs in each of TensorFlow's formats, and asking TensorFlow for their answers."""

import contextlib
import json

import numpy as np
import tensorflow as tf
from google.protobuf import json_format
from tensorflow.python.grappler import tf_optimizer
from tensorflow.python.ops import control_flow_util

v1 = tf.compat.v1

SMALL_SESSION = v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
SMALL_SESSION.graph_options.rewrite_options.disable_meta_optimizer = True


@contextlib.contextmanager
def new_graph(frames=True):
    """With `frames`, control flow is made of Switch and Merge, as in TensorFlow 1."""
    before = control_flow_util.ENABLE_CONTROL_FLOW_V2
    control_flow_util.ENABLE_CONTROL_FLOW_V2 = not frames
    try:
        with tf.Graph().as_default() as graph:
            yield graph
    finally:
        control_flow_util.ENABLE_CONTROL_FLOW_V2 = before


def session(graph):
    return v1.Session(graph=graph, config=SMALL_SESSION)


def optimise(graph, outputs, passes):
    """What Grappler makes of a graph. The pass "function" also turns If and While into frames."""
    with graph.as_default():
        meta_graph = v1.train.export_meta_graph()
    meta_graph.collection_def["train_op"].node_list.value.extend(outputs)
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.optimizers.extend(passes)
    config.graph_options.rewrite_options.min_graph_nodes = -1
    return tf_optimizer.OptimizeGraph(config, meta_graph)


def save_frozen(graph_def, path):
    path.write_bytes(graph_def.SerializeToString())
    return path


def save_tfjs(graph_def, folder):
    """Lays a frozen graph of 32-bit constants out as TensorFlow.js's converter does."""
    hollow = v1.GraphDef()
    hollow.CopyFrom(graph_def)
    entries, data = [], b""
    for node in hollow.node:
        if node.op == "Const":
            tensor = node.attr["value"].tensor
            value = tf.make_ndarray(tensor)
            entries.append({"name": node.name, "shape": value.shape, "dtype": value.dtype.name})
            data += value.tobytes()
            tensor.CopyFrom(type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape))
    folder.mkdir()
    (folder / "weights.bin").write_bytes(data)
    model = {
        "format": "graph-model",
        "modelTopology": json_format.MessageToDict(hollow),
        "weightsManifest": [{"paths": ["weights.bin"], "weights": entries}],
    }
    (folder / "model.json").write_text(json.dumps(model))
    return folder


def fetching(names):
    """The flags that ask for these outputs."""
    return [part for name in names for part in ("--output", name)]


def assert_same(ours, expected, tolerance=1e-5):
    """`ours` is what `predict` returned, and `expected` TensorFlow's arrays in the same order."""
    for (name, actual), wanted in zip(ours.items(), expected, strict=True):
        wanted = np.asarray(wanted)
        if wanted.dtype.kind in "OS":
            wanted = wanted.astype(bytes)
        else:
            assert actual.dtype == wanted.dtype, name
        assert actual.shape == wanted.shape, name
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(actual, wanted, tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(actual, wanted, err_msg=name)
