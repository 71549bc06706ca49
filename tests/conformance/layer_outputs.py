"""Holding what Trueshape computes from a model's file to what its framework computed."""

import numpy as np

from support.cli import predict

TOLERANCE = {"float16": 4e-3, "float32": 1e-4, "float64": 1e-4}


def difference(actual, expected):
    """What is wrong with `actual`, or None."""
    if actual.shape != expected.shape:
        return f"shape {actual.shape}, not {expected.shape}"
    if expected.dtype == object:
        expected = expected.astype(bytes)
    elif actual.dtype != expected.dtype:
        return f"dtype {actual.dtype}, not {expected.dtype}"
    if expected.dtype.kind != "f":
        return None if np.array_equal(actual, expected) else f"{actual}, not {expected}"
    allowed = TOLERANCE[expected.dtype.name] * np.abs(expected).max(initial=0)
    error = np.abs(actual - expected).max(initial=0)
    return None if error <= allowed else f"off by {error}, where {allowed} is allowed"


def assert_predicts(path, inputs, expected):
    """`expected` has a label and an array for each output of the model at `path`."""
    actual = predict(path, inputs, path.parent).values()
    failures = [
        f"{label}: {wrong}"
        for got, (label, wanted) in zip(actual, expected, strict=True)
        if (wrong := difference(got, wanted))
    ]
    assert not failures, "\n".join(failures)
