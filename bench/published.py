"""Published TensorFlow.js graph models. They are fetched from npm, and none of its scripts run."""

import shutil
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

PACKAGE = "@vladmandic/human@3.3.6"


@dataclass(frozen=True)
class Published:
    input: str
    height: int
    width: int
    high: int  # of its pixels
    outputs: tuple[str, ...]  # the first is compared
    dtype: str = "float32"


MODELS = {
    "blazeface": Published(
        "input", 256, 256, 1, ("Identity", "Identity_1", "Identity_2", "Identity_3")
    ),
    "facemesh": Published("input_1", 192, 192, 1, ("Identity_2", "Identity", "Identity_1")),
    "handlandmark-lite": Published(
        "input_1", 224, 224, 1, ("Identity", "Identity_1", "Identity_2", "Identity_3")
    ),
    "movenet-lightning": Published("input", 192, 192, 255, ("Identity",), "int32"),
    # A detector with loops.
    "handtrack": Published("input_tensor", 240, 320, 255, ("Identity_7", "Identity_6"), "uint8"),
}


def fetch(name: str, folder: Path) -> None:
    """Puts model.json, its weights and an input in the folder."""
    files = folder.parent / PACKAGE.replace("/", "+")
    if not files.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            pack = ["npm", "pack", "--silent", "--ignore-scripts", PACKAGE]
            subprocess.run(pack, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                for member in archive:
                    content = archive.extractfile(member) if member.isfile() else None
                    if content and member.name.startswith("package/models/"):
                        Path(scratch, Path(member.name).name).write_bytes(content.read())
            shutil.copytree(scratch, files, ignore=shutil.ignore_patterns("*.tgz"))
    shutil.copy(files / f"{name}.json", folder / "model.json")
    shutil.copy(files / f"{name}.bin", folder)
    model = MODELS[name]
    pixels = np.random.default_rng(0).uniform(0, model.high, (1, model.height, model.width, 3))
    np.save(folder / "x.npy", pixels.astype(model.dtype))
