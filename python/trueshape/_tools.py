"""What is done to a model rather than with it: check, fix, convert and diff."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _live
from ._arrays import Path, Samples, all_to_engine, named
from ._engine import Engine, data_of, listed
from ._loading import load, load_to_check
from ._model import Model
from ._report import Error, Report


def _loaded(model: Model | Path) -> Model:
    if _live.is_keras_model(model):
        raise TypeError("only `check` takes a live Keras model; save it, and give the path")
    return model if isinstance(model, Model) else load(model)


def check(
    model: Any,
    x: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    target: str | None = None,
) -> Report:
    """Whether a live Keras model, a `Model` or a path will run on `x`, and train with labels.

    The data is as for `fit`. Of a generator or a dataset, it takes one batch.
    """
    if _live.is_keras_model(model):
        return _live.check(model, Samples.to_check(x, y, sample_weight), target)
    try:
        subject = model if isinstance(model, Model) else load_to_check(model)
        return subject.check(x, y, sample_weight, target=target)
    except Error as error:
        if any(finding.code == "usage" for finding in error.findings):
            raise
        return error.report


@dataclass(frozen=True)
class Change:
    description: str
    changes_numbers: bool

    def __str__(self) -> str:
        return self.description + (" (this changes the outputs)" if self.changes_numbers else "")


@dataclass(frozen=True, repr=False)
class Fix:
    model: Model
    changes: tuple[Change, ...]
    report: Report
    # The largest change in an output on sample input, if both models could be run.
    difference: float | None

    def __repr__(self) -> str:
        return "\n".join(f"- {change}" for change in self.changes) or "there was nothing to repair"


def fix(
    model: Model | Path,
    x: Any = None,
    y: Any = None,
    *,
    target: str | None = None,
    format: str | None = None,
    calibration: Any = None,
    change_layers: bool = False,
) -> Fix:
    """A repaired copy, with the shapes that it was loaded with. Raises `Error` if there is none."""
    engine = _loaded(model)._engine.copy()
    result = engine.fix(
        data=data_of(Samples.to_check(x, y, None)),
        calibration=all_to_engine(named(calibration)),
        target=target,
        format=format,
        changes_layers=change_layers,
    )
    changes = tuple(Change(**change) for change in result["changes"])
    report = engine.report(result["report"])
    return Fix(Model(engine, result["kind"]), changes, report, result.get("difference"))


@dataclass(frozen=True)
class Conversion:
    report: Report = field(repr=False)
    # From the source on sample input, over the largest output; and the same after quantising.
    difference: float | None
    quantization_error: float | None


def convert(
    model: Model | Path,
    path: Path,
    format: str | None = None,
    *,
    keras_version: Literal[2, 3] | None = None,
    quantize: Literal["float16", "uint8", "uint16"] | None = None,
    include_optimizer: bool | None = None,
    verify: bool = True,
    overwrite: bool = False,
) -> Conversion:
    """Writes another format, after running it beside the source. Raises `Error` if it does not.

    The optimizer's state is left out of a model for TensorFlow.js, unless `include_optimizer`.
    """
    engine = _loaded(model)._engine
    result = engine.convert(
        path=path,
        format=format,
        keras_version=keras_version,
        quantize=quantize,
        includes_optimizer=include_optimizer,
        skips_verification=not verify,
        overwrites=overwrite,
    )
    report = engine.report(result["report"])
    return Conversion(report, result.get("difference"), result.get("quantization_error"))


@dataclass(frozen=True, repr=False)
class Comparison:
    # Where the two part, it has an `outputs-differ` error.
    report: Report
    tensors_agreeing: int
    largest_difference: float | None

    def __repr__(self) -> str:
        summary = f"tensors that agree: {self.tensors_agreeing}"
        if self.largest_difference is not None:
            summary += f"; largest difference in the outputs: {self.largest_difference:.2g}"
        return "\n".join([*map(str, self.report.findings), summary])


def diff(
    first: Path,
    second: Path | None = None,
    x: Any = None,
    *,
    outputs: str | Sequence[str] | None = None,
    tolerance: float | None = None,
) -> Comparison:
    """Finds the first tensor where two models part, or one and itself in half floats."""
    if any(isinstance(side, Model) or _live.is_keras_model(side) for side in (first, second)):
        raise TypeError("`diff` compares files; save the model, and give the path")
    engine = Engine()
    result = engine.diff(
        first=first,
        second=second,
        inputs=all_to_engine(named(x)),
        outputs=listed(outputs),
        tolerance=tolerance,
    )
    report = engine.report(result["report"])
    return Comparison(report, result["tensors_agreeing"], result.get("largest_difference"))
