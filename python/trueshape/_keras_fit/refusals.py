"""What a live model may have that its saved file does not, and that changes how Keras trains it."""

import numbers
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NoReturn

from .._report import Error, Finding, Report
from .._tracing.framework import is_from_keras
from .subject import Subject

_TRAINING_METHODS = (
    "train_step",
    "compute_loss",
    "compute_metrics",
    "get_metrics_result",
    "make_train_function",
)
_VALIDATING_METHODS = ("test_step", "make_test_function", "evaluate")


def refuse(model: Any, reason: str, help: str = "train it with Keras's own `fit`") -> NoReturn:
    message = f"`{model.name}` cannot be trained as Keras would train it: {reason}"
    finding = Finding("unsupported-op", "error", message, model.name, model.name, help)
    raise Error(Report("error", (finding,)))


def _own_methods(subject: Subject, validates: bool) -> Iterator[str]:
    for name in _TRAINING_METHODS + (_VALIDATING_METHODS if validates else ()):
        owner = next((base for base in type(subject.model).__mro__ if name in vars(base)), None)
        if name in vars(subject.model) or (owner and not is_from_keras(owner)):
            yield f"it has its own `{name}`"


def _distribution(subject: Subject) -> Iterator[str]:
    model = subject.model
    strategy = getattr(
        model, "_distribute_strategy" if subject.is_keras3 else "_distribution_strategy", None
    )
    if (
        subject.uses_tensorflow
        and (distribute := sys.modules["tensorflow"].distribute).has_strategy()
    ):
        strategy = distribute.get_strategy()
    if subject.is_keras3:
        strategy = strategy or subject.keras.distribution.distribution()
    if strategy is not None:
        yield f"it is under the distribution strategy {type(strategy).__name__}"


def _optimizer(subject: Subject) -> Iterator[str]:
    outer, optimizer = subject.model.optimizer, subject.inner_optimizer
    for each in (outer, optimizer):
        if not is_from_keras(type(each)):
            yield f"its optimizer, {type(each).__name__}, is not one of Keras's own"
    schedule = subject.keras.optimizers.schedules.LearningRateSchedule
    if callable(rate := subject.rate) and not isinstance(rate, schedule):
        name = getattr(rate, "__name__", type(rate).__name__)
        yield f"its learning rate is a function, {name}, and not a LearningRateSchedule"
    exclusions = ("", "_names", "_pattern")
    if any(getattr(optimizer, f"_exclude_from_weight_decay{end}", None) for end in exclusions):
        yield "its optimizer uses `exclude_from_weight_decay`"
    if getattr(optimizer, "gradient_transformers", None):
        yield "its optimizer has `gradient_transformers`"
    if (aggregator := getattr(optimizer, "gradient_aggregator", None)) and not is_from_keras(
        aggregator
    ):
        yield "its optimizer has a `gradient_aggregator`"
    if subject.is_keras3:
        return
    if outer is not optimizer:
        yield f"Trueshape cannot update the loss scale of tf-keras's {type(outer).__name__}"
    elif type(optimizer).__name__ == "Nadam" and not subject.is_legacy_optimizer:
        yield "the steps of tf-keras's Nadam depend on how often TensorFlow has traced them"


def _loss_weights(subject: Subject) -> Iterator[str]:
    weights = subject.model._compile_config.config.get("loss_weights")
    if isinstance(weights, Mapping):
        is_by_position = subject.is_keras3 and isinstance(subject.model.loss, list | tuple)
        if is_by_position and sorted(weights) != list(subject._output_ports()):
            yield "Keras 3 pairs its list of losses with its `loss_weights` in alphabetical order"
        weights = list(weights.values())
    for weight in weights if isinstance(weights, list | tuple) else [weights]:
        if weight is not None and not isinstance(weight, numbers.Real):
            yield f"one of its `loss_weights` is a {type(weight).__name__}, and not a number"


def _setting_for(layer: Any, variable: Any, kind: str) -> Any:
    """The regularizer or the constraint that the layer's configuration has for its variable."""
    stem = variable.name.rpartition("/")[2].partition(":")[0].removesuffix("_kernel")
    if stem == "kernel" and hasattr(layer, f"depthwise_{kind}"):
        stem = "depthwise"
    return getattr(layer, f"{stem}_{kind}", None)


def _late_settings(subject: Subject, layer: Any) -> Iterator[str]:
    """Keras goes by what a layer's variables were built with, and saves what the layer has now."""
    variables = subject.framework.own_variables(layer)
    for kind in ("constraint", "regularizer") if subject.is_keras3 else ("constraint",):
        for variable in variables:
            if getattr(variable, kind, None) is not _setting_for(layer, variable, kind):
                yield f"a {kind} of `{layer.name}` was changed after that layer was built"
    if not subject.is_keras3:
        stated = [v for v in variables if _setting_for(layer, v, "regularizer") is not None]
        penalties = [penalty.args[0] for penalty in subject.framework.penalties(layer)]
        if len(stated) != sum(isinstance(penalty, partial) for penalty in penalties):
            yield f"a regularizer of `{layer.name}` was changed after that layer was built"


def _layers(subject: Subject) -> Iterator[str]:
    for layer in subject.layers():
        if vars(layer).get("stateful") or vars(layer).get("_stateful"):
            yield f"`{layer.name}` is stateful, and its states cannot be shared with Keras"
        if is_from_keras(type(layer)) and type(layer).__name__ != "Lambda":
            yield from _late_settings(subject, layer)
        elif subject.model.run_eagerly:
            yield f"with `run_eagerly`, the Python code of `{layer.name}` runs anew in each step"


def require_trainable(subject: Subject, validates: bool) -> None:
    """Raises an `Error` that names the first obstacle."""
    model = subject.model
    if not subject.is_compiled or model.optimizer is None:
        raise ValueError(f"`{model.name}` has no optimizer; call its `compile` method first")
    searches = (
        _own_methods(subject, validates),
        _distribution(subject),
        _optimizer(subject),
        _loss_weights(subject),
        _layers(subject),
    )
    for search in searches:
        for reason in search:
            refuse(model, reason)
