"""Trueshape follows a mask through the layers of TensorFlow.js to wherever that takes it."""

import collections
import json
import random

import numpy as np

from conformance import consumers
from support.cli import data_arguments, trueshape
from support.models import Layers

STEPS, WIDTH = 5, 3
INPUTS = {
    "ids": np.int32([[3, 7, 1, 0, 0], [0, 2, 4, 5, 6]]),
    "more": np.int32([[0, 0, 1, 2, 3], [8, 2, 0, 5, 0]]),
}


def random_model(seed):
    """Each layer takes any earlier sequence, and makes another of the same shape."""
    draw = random.Random(seed)
    model = Layers([STEPS], "ids", "int32").input([STEPS], "more", "int32")
    made = []
    for name in INPUTS:
        table = {"input_dim": 9, "output_dim": WIDTH, "mask_zero": draw.random() < 0.7}
        model.add("Embedding", f"{name}_table", [name], {"embeddings": (9, WIDTH)}, **table)
        made.append(f"{name}_table")

    def recurrent(name, reads, **settings):
        cell = {"kernel": (WIDTH, WIDTH), "recurrent_kernel": (WIDTH, WIDTH), "bias": (WIDTH,)}
        settings.update(units=WIDTH, activation="tanh", go_backwards=draw.random() < 0.3)
        model.add("SimpleRNN", name, reads, cell, **settings)

    for name in (f"layer{number}" for number in range(draw.randint(2, 5))):
        one, two = [draw.choice(made[-2:])], draw.sample(made, 2)
        match draw.randrange(9):
            case 0:
                model.dense(name, WIDTH, WIDTH, reads=one)
            case 1:
                model.add(draw.choice(["LeakyReLU", "ReLU", "Masking"]), name, one)
            case 2:
                model.add(draw.choice(["Add", "Multiply"]), name, two)
            case 3:
                model.add("Concatenate", f"{name}_both", two, axis=-1).dense(name, 2 * WIDTH, WIDTH)
            case 4:
                model.add("MaxPooling1D", f"{name}_fewer", one, pool_size=[2], strides=[2])
                recurrent(f"{name}_last", None)
                model.add("RepeatVector", name, n=STEPS)
            case 5:
                recurrent(f"{name}_state", two[:1])
                recurrent(name, [two[1], f"{name}_state"], return_sequences=True)
            case _:
                recurrent(name, one, return_sequences=True)
        made.append(name)
    model.add("Concatenate", "all", draw.sample(made[:2], 2), axis=-1)
    return model, draw.sample([made[-1], made[-2], "all"], 3)


def save_as_tfjs(model, outputs, folder):
    """Only the layers that the outputs need: TensorFlow.js has no place for other weights."""
    needed = {*outputs, *INPUTS}
    for layer in reversed(model.layers):
        if layer["name"] in needed:
            needed.update(read[0] for call in layer["inbound_nodes"] for read in call)
    model.layers = [layer for layer in model.layers if layer["name"] in needed]
    model.weights = {name: w for name, w in model.weights.items() if name.split("/")[0] in needed}
    path = model.save(folder, outputs) / "model.json"
    description = json.loads(path.read_text())
    description["modelTopology"]["keras_version"] = "tfjs-layers 4.22.0"
    path.write_text(json.dumps(description))
    return folder


def test_the_engine_agrees_with_tfjs_or_fails_where_that_does(tmp_path):
    data = data_arguments(tmp_path, INPUTS)
    counts = collections.Counter()
    with consumers.Tfjs() as tfjs:
        for seed in range(150):
            model, outputs = random_model(seed)
            folder = save_as_tfjs(model, outputs, tmp_path / str(seed))
            run = trueshape("run", folder, *data, "-o", folder / "out.npz", status=None)
            try:
                expected = dict(zip(outputs, tfjs.predict(folder, INPUTS), strict=True))
            except AssertionError as error:
                assert run.returncode == 1, f"seed {seed}: {error}"
                counts["failed"] += 1
                continue
            assert run.returncode == 0, f"seed {seed}: {run.stdout}{run.stderr}"
            with np.load(folder / "out.npz") as found:
                consumers.assert_same(dict(found), expected, f"seed {seed}")
            counts["agreed"] += 1
    assert counts["agreed"] > counts["failed"] > 0
