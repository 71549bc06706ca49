"""Records a model's tensors as TensorFlow computes them, for `trueshape diff`.

    python record_tensorflow.py MODEL out.npz x.npy [more.npy ...]

MODEL is a Keras file, or a frozen graph whose placeholders take the arrays in order.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf


def record_layers(path: Path, arrays: list[Any]) -> dict[str, Any]:
    model = tf.keras.models.load_model(path, compile=False)
    tensors = {layer.name: layer.output for layer in model.layers}
    named = {name: tensor for name, tensor in tensors.items() if hasattr(tensor, "shape")}
    values = tf.keras.Model(model.inputs, named).predict_on_batch(arrays)
    return {x.name: array for x, array in zip(model.inputs, arrays, strict=True)} | dict(values)


def record_graph(path: Path, arrays: list[Any]) -> dict[str, Any]:
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        ops = graph.get_operations()
        placeholders = [op.outputs[0] for op in ops if op.type == "Placeholder"]
        # What lies in a branch or a loop has no one value.
        inner = set()
        for op in ops:
            follows = any(tensor.op in inner for tensor in op.inputs)
            if op.type in ("Switch", "Enter") or (follows and op.type != "Exit"):
                inner.add(op)
        wanted = {
            tensor.name: tensor
            for op in ops
            for tensor in op.outputs[: 1 if op.type.startswith("FusedBatchNorm") else None]
            if op.type != "Const" and op not in inner and tensor.dtype.is_numeric
        }
        return dict(session.run(wanted, dict(zip(placeholders, arrays, strict=True))))


if __name__ == "__main__":
    model_path, out, *inputs = map(Path, sys.argv[1:])
    record = record_graph if model_path.suffix == ".pb" else record_layers
    np.savez(out, **record(model_path, [np.load(path) for path in inputs]))
