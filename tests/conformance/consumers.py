"""Loading a converted model in the framework that it is meant for.

Each function takes inputs by name, in the model's order, and returns outputs by name.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import tensorflow as tf

from conformance.keras_models import KERAS

SCRIPT = Path(__file__).with_name("tfjs_predict.mjs")


def outputs_of(model, inputs):
    tensors = [tf.constant(x) for x in inputs.values()]
    outputs = tf.nest.flatten(model(tensors if len(tensors) > 1 else tensors[0]))
    names = [output._keras_history[0].name for output in model.outputs]
    return dict(zip(names, map(np.asarray, outputs), strict=True))


def in_keras(version, path, inputs):
    return outputs_of(KERAS[version].models.load_model(path), inputs)


def export(folder, function, inputs, *tracked):
    """Has TensorFlow write a SavedModel of `function`, and returns its outputs."""
    module = tf.Module()
    module.tracked = list(tracked)
    specs = [
        tf.TensorSpec([None, *x.shape[1:]], tf.as_dtype(x.dtype), n) for n, x in inputs.items()
    ]
    module.serve = tf.function(function, input_signature=specs)
    tf.saved_model.save(module, str(folder), signatures=module.serve)
    return {n: np.asarray(y) for n, y in module.serve(*map(tf.constant, inputs.values())).items()}


def in_saved_model(path, inputs):
    loaded = tf.saved_model.load(str(path))
    outputs = loaded.signatures["serving_default"](**{n: tf.constant(x) for n, x in inputs.items()})
    return {name: np.asarray(y) for name, y in outputs.items()}


def in_meta_graph(path, inputs):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        meta_graph = tf.compat.v1.MetaGraphDef.FromString(path.read_bytes())
        saver = tf.compat.v1.train.import_meta_graph(meta_graph)
        saver.restore(session, str(path.with_suffix("")))
        saver.save(session, str(path.with_name("again")), write_meta_graph=False)
        session.run(tf.compat.v1.tables_initializer())
        signature = meta_graph.signature_def["serving_default"]
        feeds = {signature.inputs[name].name: x for name, x in inputs.items()}
        return session.run({key: info.name for key, info in signature.outputs.items()}, feeds)


def in_frozen_graph(path, inputs, names):
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        session.run([op for op in graph.get_operations() if op.name == "init_all_tables"])
        feeds = {f"{name}:0": x for name, x in inputs.items()}
        return session.run({name: f"{name}:0" for name in names}, feeds)


def described(name, x):
    dtype = {"f": "float32", "i": "int32", "u": "int32", "b": "bool"}.get(x.dtype.kind, "string")
    return {"name": name, "values": x.ravel().tolist(), "shape": x.shape, "dtype": dtype}


class Tfjs(subprocess.Popen):
    """One Node process that runs model after model."""

    def __init__(self):
        script = SCRIPT.with_name("tfjs_consumer.mjs")
        super().__init__(["node", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def predict(self, folder, inputs, backend="cpu", copy=None):
        """The outputs, in order. With `copy`, TensorFlow.js saves the model there."""
        job = {"folder": str(folder), "backend": backend, "copy": copy and str(copy)}
        job["inputs"] = [described(*each) for each in inputs.items()]
        print(json.dumps(job), file=self.stdin, flush=True)
        answer = json.loads(self.stdout.readline())
        assert "error" not in answer, f"on {backend}: {answer['error']}"
        return [np.array(y, "float32") for y in answer["outputs"]]


def answers_of_tfjs(jobs):
    """For each pair of a folder and its inputs, what tfjs_predict.mjs says."""
    listed = [
        {"folder": str(folder), "inputs": [described(*each) for each in inputs.items()]}
        for folder, inputs in jobs
    ]
    path = jobs[0][0] / "jobs.json"
    path.write_text(json.dumps(listed))
    subprocess.run(["node", SCRIPT, path], check=True, capture_output=True)
    answers = [json.loads((folder / "answer.json").read_text()) for folder, _ in jobs]
    for (folder, _), answer in zip(jobs, answers, strict=True):
        assert "error" not in answer, f"{folder.name}: {answer['error']}"
    return answers


def in_tfjs(jobs):
    return [
        dict(zip(answer["names"], map(np.array, answer["outputs"]), strict=True))
        for answer in answers_of_tfjs(jobs)
    ]


def assert_same(found, expected, label="", tolerance=1e-4):
    assert sorted(found) == sorted(expected), label
    for name, y in expected.items():
        bound = tolerance * np.abs(y).max()
        assert found[name].shape == y.shape, f"{label}: {name}"
        np.testing.assert_allclose(found[name], y, rtol=0, atol=bound, err_msg=f"{label}: {name}")
