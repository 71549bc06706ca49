#!/usr/bin/env python3
"""Times `trueshape check` as a whole process: on large models, and on ever larger graphs."""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from contender import Trueshape

# A small one, the one with the most weights, and the two with the most layers.
MODELS = ["MobileNetV2", "ConvNeXtXLarge", "EfficientNetV2L", "NASNetLarge"]
NODES = [1_000, 10_000, 100_000]
RUNS = 5

Json = dict[str, Any]


def saved_application(name: str, cache: Path) -> Path:
    path = cache / f"{name}.keras"
    if not path.exists():
        import keras

        cache.mkdir(parents=True, exist_ok=True)
        getattr(keras.applications, name)(weights=None).save(path)
    return path


def residual_blocks(count: int) -> Iterator[tuple[str, str, list[str]]]:
    """The name, the kind and the inputs of each node of a chain that starts from `sum0`."""
    for i in range(count // 3):
        yield f"pool{i}", "pool", [f"sum{i}"]
        yield f"relu{i}", "relu", [f"pool{i}"]
        yield f"sum{i + 1}", "sum", [f"sum{i}", f"relu{i}"]


def graph_model(count: int) -> Json:
    shape = {"dim": [{"size": size} for size in (-1, -1, -1, 8)]}
    floats = {"type": "DT_FLOAT"}
    window: Json = {
        "ksize": {"list": {"i": [1, 3, 3, 1]}},
        "strides": {"list": {"i": [1, 1, 1, 1]}},
    }
    window["padding"] = {"s": "U0FNRQ=="}  # "SAME"
    kinds = {"pool": ("MaxPool", window), "relu": ("Relu", {}), "sum": ("AddV2", {})}
    nodes: list[Json] = [
        {"name": "sum0", "op": "Placeholder", "attr": {"dtype": floats, "shape": {"shape": shape}}}
    ]
    for name, kind, inputs in residual_blocks(count):
        op, settings = kinds[kind]
        nodes.append({"name": name, "op": op, "input": inputs, "attr": {"T": floats, **settings}})
    return {"format": "graph-model", "modelTopology": {"node": nodes}}


def layers_model(count: int) -> Json:
    kinds: dict[str, tuple[str, Json]] = {
        "input": ("InputLayer", {"batch_input_shape": [None, None, None, 8]}),
        "pool": ("MaxPooling2D", {"pool_size": [3, 3], "strides": [1, 1], "padding": "same"}),
        "relu": ("ReLU", {}),
        "sum": ("Add", {}),
    }
    layers = [
        {
            "class_name": kinds[kind][0],
            "name": name,
            "config": {"name": name, **kinds[kind][1]},
            "inbound_nodes": [[[source, 0, 0, {}] for source in inputs]] if inputs else [],
        }
        for name, kind, inputs in [("sum0", "input", []), *residual_blocks(count)]
    ]
    ends = {"input_layers": [["sum0", 0, 0]], "output_layers": [[layers[-1]["name"], 0, 0]]}
    model = {"class_name": "Functional", "config": {"name": "chain", "layers": layers, **ends}}
    return {"format": "layers-model", "modelTopology": {"model_config": model}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=MODELS, help="names from keras.applications")
    add("--bin", type=Path, default=os.environ.get("TRUESHAPE_BIN", "build/trueshape"))
    add("--cache", type=Path, default=Path.home() / ".cache" / "trueshape-bench")
    options = parser.parse_args()
    ours = Trueshape(options.bin.resolve(), threads=1)

    def time_check(name: str, path: Path) -> None:
        ms, peak_mb = min(ours.call("check", path) for _ in range(RUNS))
        print(f"{name:26}{ms:10.1f}{peak_mb:9.0f}", flush=True)

    print(f"{'model':26}{'ms':>10}{'peak MB':>9}")
    for name in options.models:
        time_check(name, saved_application(name, options.cache))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.json")
        for describe in (graph_model, layers_model):
            for count in NODES:
                path.write_text(json.dumps({**describe(count), "weightsManifest": []}))
                time_check(f"{describe.__name__} of {count}", path)


if __name__ == "__main__":
    main()
