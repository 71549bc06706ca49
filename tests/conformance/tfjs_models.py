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
    tensors = [{"values": x.ravel().tolist(), "shape": x.shape} for x in inputs]
    (folder / "inputs.json").write_text(json.dumps(tensors))
    if cases:
        described = [{"layer": layer, "sources": sources} for layer, sources in cases]
        (folder / "cases.json").write_text(json.dumps(described))
    subprocess.run(["node", SCRIPT, "build" if cases else "predict", folder], check=True)
    return [np.array(y, "float32") for y in json.loads((folder / "outputs.json").read_text())]
