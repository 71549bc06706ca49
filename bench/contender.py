"""Times Trueshape from outside, as whole processes that start from the model's own file."""

import io
import json
import math
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import published
from figures import Array, Figures, relative_error

# A child inherits its parent's peak memory, so a bare interpreter starts the measured process.
LAUNCHER = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
ms, busy_ms = (time.perf_counter() - start) * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3
print(); print(status, ms, busy_ms, usage.ru_maxrss / 1024)"""


def kernels(archive: Path) -> dict[str, Array]:
    """The weights of rank two and up in a .keras file."""
    with h5py.File(io.BytesIO(zipfile.ZipFile(archive).read("model.weights.h5"))) as file:
        names: list[str] = []
        file["layers"].visit(names.append)
        items = {name: file["layers"][name] for name in names}
        return {name: item[()] for name, item in items.items() if getattr(item, "ndim", 0) >= 2}


def moved_like_keras(folder: Path, trained: Path) -> bool:
    """Did nearly every kernel move about as far as in Keras? Deep nets are too chaotic for more."""
    start, theirs = kernels(folder / "model.keras"), kernels(folder / "trained.keras")
    ours = kernels(trained)
    moves = [(np.linalg.norm(ours[n] - w), np.linalg.norm(theirs[n] - w)) for n, w in start.items()]
    return bool(np.mean([b / 3 <= a <= b * 3 for a, b in moves]) >= 0.9)


def measure_process(program: Path, *arguments: object) -> tuple[float, float, float]:
    """Its milliseconds on the clock and of the processor, and its peak megabytes."""
    words = [sys.executable, "-S", "-c", LAUNCHER, *map(str, (program, *arguments))]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    status, ms, busy_ms, peak_mb = done.stdout.split()[-4:]
    if status != "0":
        sys.exit(f"{program.name} {arguments[0]} failed on {arguments[1]}: {done.stderr[-300:]}")
    return float(ms), float(busy_ms), float(peak_mb)


def time_process(program: Path, *arguments: object) -> tuple[float, float]:
    """Its milliseconds and its peak megabytes."""
    ms, _, peak_mb = measure_process(program, *arguments)
    return ms, peak_mb


@dataclass
class Trueshape:
    binary: Path
    threads: int

    def call(self, *arguments: object) -> tuple[float, float]:
        return time_process(self.binary, *arguments)

    def run(self, folder: Path, peer_ms: float) -> Figures:
        common: list[object] = [folder / "model.keras"]
        if model := published.MODELS.get(folder.name):
            common = [folder / "model.json", *(f"--output={name}" for name in model.outputs)]
        common += ["--input", folder / "x.npy", "--threads", self.threads]
        with tempfile.TemporaryDirectory() as scratch:
            first_ms, peak_mb = self.call("run", *common, "-o", f"{scratch}/out.npz")
            with np.load(f"{scratch}/out.npz") as out:
                error = relative_error(out[out.files[0]], np.load(folder / "expected.npy"))
        runs = max(10, int(1000 / peer_ms))
        short = min(self.call("bench", *common, "--runs", 1)[0] for _ in range(3))
        long, _ = self.call("bench", *common, "--runs", 1 + runs)
        return Figures((long - short) / runs, first_ms, peak_mb, error)

    def train(self, folder: Path) -> Figures:
        facts = json.loads((folder / "facts.json").read_text())
        with tempfile.TemporaryDirectory() as scratch:
            history = Path(scratch, "history.json")
            command = ["train", folder / "model.keras", "--threads", self.threads, "--no-shuffle"]
            command += ["--input", folder / "train_x.npy", "--label", folder / "train_y.npy"]
            command += ["--batch-size", facts["batch"], "--history", history]
            first_ms, peak_mb = min(
                self.call(*command, "--epochs", 1, "-o", f"{scratch}/{i}.keras") for i in range(2)
            )
            long, _ = self.call(*command, "--epochs", 4, "-o", f"{scratch}/long.keras")
            error = abs(json.loads(history.read_text())["loss"][0] / facts["loss"] - 1)
            if not moved_like_keras(folder, Path(scratch, "0.keras")):
                error = math.inf
        return Figures((long - first_ms) / (3 * facts["steps"]), first_ms, peak_mb, error)
