"""What is measured of one engine on one model."""

import math
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Figures:
    ms: float  # of a steady run, or of a training step
    first_ms: float  # from the file to the first result
    peak_mb: float
    error: float  # against TensorFlow's result

    def best(self, other: "Figures") -> "Figures":
        return Figures(*map(min, astuple(self), astuple(other)))


def relative_error(actual: Array, expected: Array) -> float:
    """The largest difference as a share of the largest expected value."""
    if actual.shape != expected.shape or not np.isfinite(actual).all():
        return math.inf
    return float(np.abs(actual - expected).max() / max(np.abs(expected).max(), 1e-6))
