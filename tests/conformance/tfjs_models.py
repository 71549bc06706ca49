"""Live layers models of TensorFlow.js, by way of tfjs_layers.mjs."""

import json
import subprocess
from pathlib import Path

import numpy as np

SCRIPT = Path(__file__).with_name("tfjs_layers.mjs")


def layer(make, **options):
    return {"make": make, "options": options}


def predict_in_tfjs(folder, inputs, cases=None):
    """The outputs of `folder`/model.json, which is first built if there are `cases`.

    A case is a layer and the numbers of the inputs that it takes, and gives one output.
    """
    if cases:
        described = [{"layer": layer, "sources": sources} for layer, sources in cases]
        (folder / "cases.json").write_text(json.dumps(described))
    return _call("build" if cases else "predict", folder, inputs)


def fit_in_tfjs(folder, inputs, labels, batch_size):
    """The outputs of `folder`/model.json after an epoch with its saved loss and optimizer."""
    return _call("fit", folder, [inputs, labels], str(batch_size))


def _call(command, folder, inputs, *arguments):
    tensors = [{"values": x.ravel().tolist(), "shape": x.shape} for x in inputs]
    (folder / "inputs.json").write_text(json.dumps(tensors))
    subprocess.run(["node", SCRIPT, command, folder, *arguments], check=True)
    return [np.array(y, "float32") for y in json.loads((folder / "outputs.json").read_text())]
