#!/usr/bin/env python3
"""Converts MobileNetV2 with Trueshape and with tensorflowjs_converter, each as a whole process.

That tool needs an environment of its own, which is made in the cache.
"""

import argparse
import os
import subprocess
import tempfile
import venv
from pathlib import Path

from contender import time_process

OFFICIAL = ["tensorflowjs==4.22.0", "setuptools==75.8.0", "ydf<0.12"]
ROUTES = [
    ("model.h5", "keras", "tfjs_layers_model"),
    ("saved_model", "tf_saved_model", "tfjs_graph_model"),
]
RUNS = 2


def install_official(folder: Path) -> Path:
    command = folder / "bin" / "tensorflowjs_converter"
    if not command.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *OFFICIAL], check=True)
    return command


def save_sources(folder: Path) -> None:
    import tf_keras

    model = tf_keras.applications.MobileNetV2(weights=None)
    for source, _, _ in ROUTES:
        model.save(folder / source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, default=os.environ.get("TRUESHAPE_BIN", "build/trueshape"))
    add("--cache", type=Path, default=Path.home() / ".cache" / "trueshape-bench")
    options = parser.parse_args()
    official = install_official(options.cache / "tensorflowjs")
    tools = {"trueshape": (options.bin.resolve(), ["convert"]), "official": (official, [])}

    print(f"{'to':19}{'tool':11}{'ms':>9}{'peak MB':>9}{'ms in TensorFlow.js':>21}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_sources(folder)
        for source, input_format, output_format in ROUTES:
            flags = [f"--input_format={input_format}", f"--output_format={output_format}"]
            outputs = {
                name: [folder / f"{name}-{source}-{n}" for n in range(RUNS)] for name in tools
            }
            costs = [
                min(
                    time_process(tool, *verb, *flags, folder / source, out) for out in outputs[name]
                )
                for name, (tool, verb) in tools.items()
            ]
            script = Path(__file__).with_name("tfjs_speed.mjs")
            speeds = subprocess.check_output(
                ["node", script, *(out[0] for out in outputs.values())]
            )
            for name, (ms, peak_mb), speed in zip(tools, costs, speeds.split(), strict=True):
                print(f"{output_format:19}{name:11}{ms:9.0f}{peak_mb:9.0f}{float(speed):21.1f}")


if __name__ == "__main__":
    main()
