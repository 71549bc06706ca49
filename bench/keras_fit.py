"""Times `trueshape.fit` against Keras's `fit`, on five models that have Python code in them.

Each training runs in a fresh process. Its time includes tracing and compiling, but neither the
imports nor making the model and its data. `trueshape` must be importable.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.python_models import MODELS, TINY, Size


class Training(NamedTuple):
    size: Size
    batch_size: int
    epochs: int


# Each is meant to take Keras 3 about 30 seconds on two cores.
TRAININGS = {
    "transformer": Training(Size(samples=4096, side=32, width=32, depth=2), 32, 3),
    "vae": Training(Size(samples=12_800, side=28, width=32, depth=2), 128, 3),
    "siamese": Training(Size(samples=12_800, side=28, width=16, depth=2), 32, 5),
    "unet": Training(Size(samples=512, side=64, width=16, depth=3), 16, 3),
    "resnet": Training(Size(samples=8192, side=32, width=16, depth=3), 64, 4),
}


def train(name: str, trainer: str, options: argparse.Namespace) -> tuple[float, float]:
    """Returns the seconds and the last epoch's loss."""
    keras = importlib.import_module(options.keras)
    size, batch_size, epochs = Training(TINY, 4, 1) if options.tiny else TRAININGS[name]
    keras.utils.set_random_seed(0)
    task = MODELS[name](keras, size)
    fit = task.model.fit
    if trainer == "trueshape":
        fit = partial(importlib.import_module("trueshape").fit, task.model)
    start = time.perf_counter()
    history = fit(task.x, task.y, batch_size, options.epochs or epochs, verbose=0)
    return time.perf_counter() - start, float(history.history["loss"][-1])


def train_in_fresh_process(name: str, trainer: str) -> tuple[float, float]:
    command = [sys.executable, __file__, *sys.argv[1:], "--train", name, trainer]
    environment = {"TF_CPP_MIN_LOG_LEVEL": "3", **os.environ}
    seconds, loss = json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])
    return seconds, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=TRAININGS, default=[*TRAININGS])
    parser.add_argument("--keras", choices=["keras", "tf_keras"], default="keras")
    parser.add_argument("--epochs", type=int, help="instead of each model's own number")
    parser.add_argument("--tiny", action="store_true", help="only see that everything runs")
    parser.add_argument("--train", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.train:
        name, trainer = options.train
        print(json.dumps(train(name, trainer, options)))
        return
    print(f"{'model':12}{'Keras':>9}{'Trueshape':>11}{'ratio':>7}{'its loss':>11}{'our loss':>11}")
    for name in options.models:
        theirs, their_loss = train_in_fresh_process(name, "keras")
        ours, our_loss = train_in_fresh_process(name, "trueshape")
        times = f"{theirs:7.1f} s{ours:9.1f} s{ours / theirs:7.2f}"
        print(f"{name:12}{times}{their_loss:11.4f}{our_loss:11.4f}", flush=True)


if __name__ == "__main__":
    main()
