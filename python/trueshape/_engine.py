"""One model in the engine, and users' arguments in the forms that its calls take."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from . import _native
from ._arrays import Samples, all_to_engine
from ._report import Error, FindingWarning, Json, Report, report_of
from ._tracing.framework import is_user_function
from ._tracing.user_code import UserCode

Sizes = Sequence[int | str | None]
Shapes = Sizes | Sequence[Sizes] | Mapping[str, Sizes]


def _plain(value: Any) -> Any:
    """What JSON lacks: paths, NumPy's numbers, and Keras's own losses, metrics and optimizers."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if getattr(value, "__module__", "").partition(".")[0] in ("keras", "tf_keras"):
        if hasattr(value, "get_config") and not isinstance(value, type):
            return {"class_name": type(value).__name__, "config": value.get_config()}
        return value.__name__
    raise TypeError(f"Trueshape cannot use {value!r}: only losses and metrics may be Python code")


def spelt(choice: Any, plain: Callable[[Any], Any] = _plain) -> str:
    """A loss, a metric or an optimizer as its name or as Keras's JSON. None is an empty string."""
    if choice is None:
        return ""
    text = json.dumps(choice, default=plain, separators=(",", ":"))
    return json.loads(text) if text.startswith('"') else text


def listed(value: Any) -> list[Any]:
    """One item may stand for a list of it."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | set) else [value]


def named_shapes(shapes: Any) -> list[tuple[str, list[Any]]]:
    if shapes is None:
        return []
    if isinstance(shapes, Mapping):
        return [(name, list(shape)) for name, shape in shapes.items()]
    is_several = len(shapes) > 0 and all(isinstance(shape, list | tuple) for shape in shapes)
    return [("", list(shape)) for shape in (shapes if is_several else [shapes])]


def data_of(samples: Samples) -> "_native.LabelledData":
    return {
        "inputs": all_to_engine(samples.inputs),
        "labels": all_to_engine(samples.labels),
        "weights": all_to_engine(samples.weights),
    }


def callers_depth() -> int:
    """The `stacklevel` at which a warning names the user's line."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("trueshape."):
        depth, frame = depth + 1, frame.f_back
    return depth


class Engine(_native.Handle):
    """One model in the engine. Its calls, which _native.pyi lists, raise `Error` if refused."""

    def __init__(
        self, title: str = "", original: "Engine | None" = None, tracing: UserCode | None = None
    ) -> None:
        if original:
            super().__init__(original)
        else:
            super().__init__()
        self.title = title
        # The Python code that the model needs, which the engine knows only by numbers.
        self.tracing: UserCode | None = original.tracing if original else tracing

    def copy(self) -> "Engine":
        return Engine(self.title, self)

    def spelt(self, choice: Any, role: str) -> str:
        """A "loss" or a "metric", which may be the user's own code, as the engine takes it."""

        def plain(value: Any) -> Any:
            if not is_user_function(value):
                return _plain(value)
            self.tracing = self.tracing or UserCode()
            return self.tracing.stand_in(value, role)

        return spelt(choice, plain)

    def report(self, said: Json) -> Report:
        def draw() -> str:
            shapes = [(i["name"], i["shape"]) for i in said["inputs"] if i["shape"] is not None]
            return self.make_page(report=json.dumps(said), shapes=shapes, title=self.title)

        return report_of(said, draw if said["format"] and self.title else None)

    def _refuse(self, report: Json) -> NoReturn:
        raise Error(self.report(report))


def warn(report: Json | None) -> None:
    """Passes on a report's warnings."""
    for finding in report_of(report).findings if report else ():
        if finding.severity == "warning":
            warnings.warn(FindingWarning(finding), stacklevel=callers_depth())
