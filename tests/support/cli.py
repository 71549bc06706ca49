"""Calling the trueshape binary from tests."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("TRUESHAPE_BIN", ROOT / "build" / "trueshape")).resolve()
# Each format, with a name to write it under.
FORMATS = {
    "keras_h5": "out.h5",
    "keras_v3": "out.keras",
    "tfjs_layers_model": "out",
    "saved_model": "out",
    "frozen_graph": "out.pb",
    "meta_graph": "out.meta",
    "tfjs_graph_model": "out",
}


def trueshape(*arguments, status=0, cwd=None):
    """Runs a command, which must end with `status`; None takes any that is not a crash."""
    done = subprocess.run(
        [BINARY, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, timeout=600
    )
    allowed = range(4) if status is None else [status]
    assert done.returncode in allowed, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def report(*arguments, status=0, cwd=None):
    """What a command prints with --json."""
    return json.loads(trueshape(*arguments, "--json", status=status, cwd=cwd).stdout)


def contents(folder):
    """The bytes of all its files, by their paths within it."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def data_arguments(folder, arrays, flag="--input"):
    """Saves a list of arrays, or a dictionary of named ones, and returns the flags for them."""
    named = arrays.items() if isinstance(arrays, dict) else [(None, array) for array in arrays]
    arguments = []
    for number, (name, array) in enumerate(named):
        path = folder / f"{flag.lstrip('-')}{number}.npy"
        np.save(path, array)
        arguments += [flag, f"{name}={path}" if name else path]
    return arguments


def predict(model, inputs, folder, *arguments):
    """The outputs of `trueshape run`, by name and in order. `folder` takes the data files."""
    out = folder / "out.npz"
    trueshape("run", model, *data_arguments(folder, inputs), "-o", out, *arguments)
    with np.load(out) as outputs:
        return dict(outputs)
