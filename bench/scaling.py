#!/usr/bin/env python3
"""Times whole commands at a usual size of graph, weights, data and names, and at ten times that."""

import argparse
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from contender import measure_process

FORMATS = {"keras_h5": "m.h5", "keras_v3": "m.keras", "saved_model": "m", "tfjs_graph_model": "m"}
TRAINING = ["--loss", "mse", "--optimizer", "sgd"]

Json = dict[str, Any]
# Each command, under a label. Its files are there until the next is asked for.
Commands = Iterator[tuple[str, list[object]]]


def layer(kind: str, name: str, sources: list[str], **config: object) -> Json:
    calls = [[[source, 0, 0, {}] for source in sources]] if sources else []
    config["name"] = name
    return {"class_name": kind, "name": name, "config": config, "inbound_nodes": calls}


def write_model(folder: Path, blocks: int, width: int) -> Path:
    """A chain of residual blocks, each of three layers and a square kernel."""
    layers = [layer("InputLayer", "sum0", [], batch_input_shape=[None, width])]
    weights = []
    kernel = np.random.default_rng(0).standard_normal((width, width), "float32") / width / blocks
    folder.mkdir()
    with open(folder / "weights.bin", "wb") as shard:
        for i in range(blocks):
            layers.append(layer("Dense", f"dense{i}", [f"sum{i}"], units=width, use_bias=False))
            layers.append(layer("ReLU", f"relu{i}", [f"dense{i}"]))
            layers.append(layer("Add", f"sum{i + 1}", [f"sum{i}", f"relu{i}"]))
            weights.append({"name": f"dense{i}/kernel", "shape": kernel.shape, "dtype": "float32"})
            shard.write(kernel.data)
    ends = {"input_layers": [["sum0", 0, 0]], "output_layers": [[f"sum{blocks}", 0, 0]]}
    model = {"class_name": "Functional", "config": {"name": "chain", "layers": layers, **ends}}
    manifest = [{"paths": ["weights.bin"], "weights": weights}]
    description = {"modelTopology": {"model_config": model}, "weightsManifest": manifest}
    (folder / "model.json").write_text(json.dumps(description))
    return folder


def model_commands(scratch: Path, blocks: int, width: int) -> Commands:
    model = write_model(scratch / "model", blocks, width)
    x, out = scratch / "x.npy", scratch / "out"
    np.save(x, np.ones((1, width), "float32"))
    yield "check", ["check", model]
    yield "run", ["run", model, "--input", x]
    yield "train", ["train", model, "--input", x, "--label", x, *TRAINING, "-o", out]
    for to, name in FORMATS.items():
        shutil.rmtree(out)
        out.mkdir()
        yield f"convert to {to}", ["convert", model, "--to", to, "-o", out / name]
        yield f"run {to}", ["run", out / name, "--input", x]


def data_commands(scratch: Path, rows: int) -> Commands:
    model = write_model(scratch / "model", blocks=1, width=16)
    block = np.random.default_rng(0).random((1000, 16)).round(4)
    copies = rows // len(block)
    lines = [",".join(map(str, row)) for row in block] * copies
    x = scratch / "x.npy"
    np.save(x, np.tile(block.astype("float32"), (copies, 1)))
    x.with_suffix(".csv").write_text("\n".join(lines))
    x.with_suffix(".json").write_text("[[" + "],[".join(lines) + "]]")
    for suffix in (".npy", ".csv", ".json"):
        yield f"run on {suffix}", ["run", model, "--input", x.with_suffix(suffix)]
    yield "train", ["train", model, "--input", x, "--label", x, *TRAINING, "-o", scratch / "out"]


def name_commands(scratch: Path, count: int) -> Commands:
    """On a model with many inputs and as many outputs, whose data and losses go by name."""
    inputs, outputs = ([f"{stem}{i}" for i in range(count)] for stem in "xy")
    layers, weights = [], []
    for source, name in zip(inputs, outputs, strict=True):
        layers.append(layer("InputLayer", source, [], batch_input_shape=[None, 1]))
        layers.append(layer("Dense", name, [source], units=1, use_bias=False))
        weights.append({"name": f"{name}/kernel", "shape": [1, 1], "dtype": "float32"})
    ends = {"input_layers": inputs, "output_layers": outputs}
    config = {"name": "wide", "layers": layers} | {
        end: [[name, 0, 0] for name in names] for end, names in ends.items()
    }
    topology = {
        "model_config": {"class_name": "Functional", "config": config},
        "training_config": {"loss": dict.fromkeys(outputs, "mse"), "metrics": ["mae"]},
    }
    manifest = [{"paths": ["weights.bin"], "weights": weights}]
    model, records, x, y = (scratch / name for name in ("model.json", "x.json", "x.npz", "y.npz"))
    model.write_text(json.dumps({"modelTopology": topology, "weightsManifest": manifest}))
    np.ones(count, "float32").tofile(scratch / "weights.bin")
    records.write_text(json.dumps([{name: [1] for name in reversed(inputs)}] * 2))
    for path, names in ((x, inputs), (y, outputs)):
        arrays: Json = dict.fromkeys(reversed(names), np.ones((2, 1), "float32"))
        np.savez(path, **arrays)
    yield "run on records", ["run", model, "--input", records, "-o", scratch / "out.npz"]
    yield "evaluate on .npz", ["evaluate", model, "--input", x, "--label", y]
    graph = scratch / "graph"
    yield "convert to saved_model", ["convert", model, "--to", "saved_model", "-o", graph]
    yield "run saved_model", ["run", graph, "--input", x, "-o", scratch / "out.npz"]


SERIES: dict[str, Callable[[Path, int], Commands]] = {
    "graph": lambda scratch, scale: model_commands(scratch, 1000 * scale, width=8),
    "weights": lambda scratch, scale: model_commands(scratch, 12 * scale, width=2500),
    "data": lambda scratch, scale: data_commands(scratch, 100_000 * scale),
    "names": lambda scratch, scale: name_commands(scratch, 1000 * scale),
}


def measure(binary: Path, series: str, scale: int) -> dict[str, tuple[float, float, float]]:
    """For each command, milliseconds on the clock and of the processor, and peak megabytes."""
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        for label, words in SERIES[series](Path(scratch), scale):
            threads = [] if words[0] == "check" else ["--threads", "1"]
            figures[label] = measure_process(binary, *words, *threads)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("series", nargs="*", default=list(SERIES), help=f"any of {', '.join(SERIES)}")
    add("--bin", type=Path, default=os.environ.get("TRUESHAPE_BIN", "build/trueshape"))
    options = parser.parse_args()

    for series in options.series:
        usual, tenfold = (measure(options.bin.resolve(), series, scale) for scale in (1, 10))
        print(f"{series:30}{'clock ms':>24}{'processor ms':>24}{'peak MB':>24}")
        for label in usual:
            pairs = zip(usual[label], tenfold[label], strict=True)
            cells = "".join(f"{a:10.0f}{b:8.0f}{b / a:5.1f}x" for a, b in pairs)
            print(f"  {label:28}{cells}", flush=True)


if __name__ == "__main__":
    main()
