#!/usr/bin/env python3
"""Times Trueshape beside its peers on the same float32 models, in one run.

Each peer gets a fresh process and a model converted ahead of time. Trueshape is measured as a whole
process. A time counts only if the outputs, or the loss and the movement of the weights, agree with
TensorFlow's. `make bench` installs the peers and runs this.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import published
from contender import Trueshape
from figures import Figures
from peers import NOT_INSTALLED

# For each kind of race: its models, its peers, and the job that prepares a model.
KINDS = {
    "run": (
        ["MobileNet", "MobileNetV2", "EfficientNetB0", "ResNet50", "unet", "lstm", "transformer"],
        ["tensorflow", "litert", "openvino", "onnxruntime"],
        "prepare",
    ),
    "train": (
        ["MobileNet", "MobileNetV2", "unet", "lstm", "transformer", "mlp"],
        ["keras", "keras_xla"],
        "prepare_train",
    ),
    "published": (list(published.MODELS), ["tensorflow_graph"], "prepare_graph"),
}
CONVERTING_PEERS = {"litert", "openvino", "onnxruntime"}


def run_job(job: str, folder: Path, threads: int = 1) -> str | None:
    """What a job of peers.py printed; None if it failed."""
    command = [
        sys.executable,
        str(Path(__file__).with_name("peers.py")),
        job,
        str(folder),
        str(threads),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == NOT_INSTALLED:
        sys.exit(f"{done.stderr.splitlines()[-1]}: install it, or choose peers with --peer")
    if done.returncode:
        print(f"{job} failed on {folder.name}: {done.stderr.strip()[-300:]}", file=sys.stderr)
        return None
    return done.stdout


def once(job: str, folder: Path) -> bool:
    """Runs a preparing job, unless its result is cached."""
    if not (folder / job).exists() and run_job(job, folder) is not None:
        (folder / job).touch()
    return (folder / job).exists()


def time_peer(peer: str, folder: Path, threads: int) -> Figures | None:
    if peer in CONVERTING_PEERS and not once(f"convert_{peer}", folder):
        return None
    printed = run_job(peer, folder, threads)
    return Figures(**json.loads(printed.splitlines()[-1])) if printed else None


def race(name: str, peers: list[str], options: argparse.Namespace) -> dict[str, Figures]:
    """Each engine's best figures over the rounds, in which they take turns."""
    folder = options.cache / (name if options.batch == 1 else f"{name}@{options.batch}")
    folder.mkdir(parents=True, exist_ok=True)
    ours = Trueshape(options.bin.resolve(), options.threads)
    if options.kind == "published" and not (folder / "graph.pb").exists():
        published.fetch(name, folder)
        ours.call(
            "convert", folder / "model.json", "--to", "frozen_graph", "-o", folder / "graph.pb"
        )
    if not once(KINDS[options.kind][2], folder):
        sys.exit(f"could not prepare {name}")
    best: dict[str, Figures] = {}

    def keep(engine: str, figures: Figures | None) -> None:
        if figures and figures.error > (5e-2 if options.kind == "train" else 1e-3):
            print(f"{engine} is off by {figures.error:.2g} on {name}", file=sys.stderr)
        elif figures and figures.ms > 0:
            best[engine] = figures.best(best.get(engine, figures))

    for _ in range(options.rounds):
        for peer in peers:
            keep(peer, time_peer(peer, folder, options.threads))
        if best:
            fastest = min(figures.ms for figures in best.values())
            keep(
                "trueshape",
                ours.train(folder) if options.kind == "train" else ours.run(folder, fastest),
            )
    return best


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", help="names from keras.applications, or unet, lstm, transformer, mlp")
    add("--bin", type=Path, default=os.environ.get("TRUESHAPE_BIN", "build/trueshape"))
    add("--threads", type=int, default=2)
    add("--batch", type=int, default=1, help="for inference on the Keras models")
    add("--rounds", type=int, default=3)
    add("--train", dest="kind", action="store_const", const="train", help="time a training step")
    add(
        "--published",
        dest="kind",
        action="store_const",
        const="published",
        help="time TensorFlow.js graph models from npm, beside TensorFlow",
    )
    add("--peer", action="append", help="only this peer; repeatable")
    add("--at-most", type=float, default=math.inf, help="fail above this mean ratio")
    add("--worst", type=float, default=math.inf, help="fail above this ratio on any model")
    add("--cache", type=Path, default=Path.home() / ".cache" / "trueshape-bench")
    parser.set_defaults(kind="run")
    options = parser.parse_args()
    if not options.bin.is_file():
        parser.error(f"{options.bin} is not built")
    if options.batch != 1 and options.kind != "run":
        parser.error(f"--batch does not go with --{options.kind}")
    if options.kind == "published" and not set(options.models) <= set(published.MODELS):
        parser.error(f"the published models are {', '.join(published.MODELS)}")
    return options


def main() -> int:
    options = parse_options()
    models, peers, _ = KINDS[options.kind]
    peers = options.peer or peers
    ratios, absent = [], []
    print(f"{'model':19}{'engine':17}{'ms':>10}{'first ms':>10}{'peak MB':>9}")
    for name in options.models or models:
        best = race(name, peers, options)
        for engine, f in best.items():
            print(f"{name:19}{engine:17}{f.ms:10.2f}{f.first_ms:10.0f}{f.peak_mb:9.0f}", flush=True)
        absent += [f"{peer} on {name}" for peer in peers if peer not in best]
        ours = best.pop("trueshape", None)
        ratios.append(ours.ms / min(f.ms for f in best.values()) if ours else math.inf)
    mean, worst = math.prod(ratios) ** (1 / len(ratios)), max(ratios)
    print(f"time over the fastest peer's: geometric mean {mean:.2f}, worst {worst:.2f}")
    if absent:
        print(f"no figure from {', '.join(absent)}")
    # A win means little if many peers failed to start.
    contested = len(absent) <= len(ratios) * len(peers) / 5
    holds = math.isfinite(mean) and mean <= options.at_most and worst <= options.worst
    return 0 if contested and holds else 1


if __name__ == "__main__":
    sys.exit(main())
