"""Predictions by the browser's package, in headless Chromium."""

import base64
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from support.cli import ROOT
from support.packages import run


@dataclass
class Job:
    files: list[Path]  # the first lies in the folder that holds the others
    inputs: list[tuple[str, np.ndarray]]  # each name may be empty
    backend: str
    options: dict = field(default_factory=dict)
    # With 0, even the smallest work goes to the GPU.
    fewest_elements: int | None = None


@dataclass
class Answer:
    outputs: list[np.ndarray]
    steps: list[dict]
    warnings: list[str]  # other than findings about the model
    error: str | None

    def kernels_on(self, backend):
        return [step["kernel"] for step in self.steps if step["backend"] == backend]


def _describe(job, number, folder):
    inputs = []
    for i, (name, array) in enumerate(job.inputs):
        stored = "float32" if array.dtype.kind == "f" else "int32"
        array.astype(stored).tofile(folder / f"{number}-{i}")
        dtype = "bool" if array.dtype == bool else stored
        inputs.append({"name": name, "file": f"{number}-{i}", "dtype": dtype, "shape": array.shape})
    home = job.files[0].parent
    return {
        "folder": str(home),
        "files": [path.relative_to(home).as_posix() for path in job.files],
        "inputs": inputs,
        "options": job.options,
        "backend": job.backend,
        **({} if job.fewest_elements is None else {"fewestElements": job.fewest_elements}),
    }


def _answer(raw):
    outputs = [
        np.frombuffer(base64.b64decode(one["base64"]), one["dtype"]).reshape(one["shape"])
        for one in raw.get("outputs", [])
    ]
    warnings = [text for text in raw["warnings"] if not text.startswith("Trueshape: warning[")]
    return Answer(outputs, raw.get("steps", []), warnings, raw.get("error"))


def predict_in_chromium(jobs, folder):
    """An Answer for each Job. `folder` takes the data files."""
    described = [_describe(job, number, folder) for number, job in enumerate(jobs)]
    (folder / "jobs.json").write_text(json.dumps(described))
    run("node", ROOT / "tests" / "browser" / "predict.mjs", folder)
    return [_answer(raw) for raw in json.loads((folder / "answers.json").read_text())]
