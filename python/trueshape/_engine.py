"""Calls to the engine: a verb, JSON and arrays go in, and JSON and arrays come back."""

import json
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _native
from ._arrays import Named, Samples, from_engine, to_engine
from ._report import Error, FindingWarning, Json, Report, report_of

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
    raise TypeError(f"Trueshape runs no Python code, so it cannot use {value!r}")


_encode = json.JSONEncoder(default=_plain, check_circular=False).encode


def listed(value: Any) -> list[Any] | None:
    """One item may stand for a list of it."""
    if value is None:
        return None
    return list(value) if isinstance(value, list | tuple | set) else [value]


def named_shapes(shapes: Any) -> list[tuple[str, list[Any]]] | None:
    if shapes is None:
        return None
    if isinstance(shapes, Mapping):
        return [(name, list(shape)) for name, shape in shapes.items()]
    is_several = len(shapes) > 0 and all(isinstance(shape, list | tuple) for shape in shapes)
    return [("", list(shape)) for shape in (shapes if is_several else [shapes])]


def data_of(samples: Samples) -> dict[str, Named]:
    return {role: some for role, some in vars(samples).items() if some}


def _callers_depth() -> int:
    """The `stacklevel` at which a warning names the user's line."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        depth, frame = depth + 1, frame.f_back
    return depth


class Engine:
    """One model in the engine."""

    def __init__(self, title: str = "", original: "Engine | None" = None) -> None:
        self.title = title
        self.handle: _native.Handle = (
            _native.Handle(original.handle) if original else _native.Handle()
        )

    def copy(self) -> "Engine":
        return Engine(self.title, self)

    def call(self, verb: str, data: Mapping[str, Named] | None = None, **arguments: Any) -> Json:
        """Raises `Error` if it is refused. The answer's arrays are under "arrays"."""
        arrays: list[Any] = []
        for role, some in (data or {}).items():
            pairs = arguments[role] = []
            for name, value in some:
                if isinstance(value, np.ndarray):
                    pairs.append((name, len(arrays)))
                    arrays.append(to_engine(value))
                else:
                    pairs.append((name, value))
        return self.send(verb, _encode(arguments), arrays)

    def send(self, verb: str, arguments: str, arrays: list[Any]) -> Json:
        text, results = self.handle.call(verb, arguments, arrays)
        answer: Json = json.loads(text) if text else {}
        if "refused" in answer:
            raise Error(self.report(answer))
        answer["arrays"] = [from_engine(result) for result in results]
        return answer

    def report(self, answer: Json) -> Report:
        said = answer["report"]

        def draw() -> str:
            shapes = [(i["name"], i["shape"]) for i in said["inputs"] if i["shape"] is not None]
            return str(self.call("page", report=said, shapes=shapes, title=self.title)["html"])

        return report_of(said, draw if said["format"] and self.title else None)

    def warn(self, answer: Json) -> Json:
        """Passes on the warnings of an answer, and returns it."""
        if "report" in answer:
            for finding in self.report(answer).findings:
                if finding.severity == "warning":
                    warnings.warn(FindingWarning(finding), stacklevel=_callers_depth())
        return answer
