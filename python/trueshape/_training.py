"""Feeds the engine the batches of `fit` and `evaluate`, and calls the user's callbacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Samples
from ._engine import Engine, data_of, warn
from ._feeds import Feed

if TYPE_CHECKING:
    from ._model import Model
    from ._native import NamedFigure

# Each is a number, or an array of one for each class or threshold.
Logs = dict[str, Any]


class Callback:
    """Keras's hooks. Any object that has some of them will do in its place.

    Setting `self.model.stop_training` ends the training after the current step.
    """

    model: "Model"
    params: dict[str, Any]

    def set_model(self, model: "Model") -> None:
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def on_train_begin(self, logs: Logs) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Logs) -> None: ...
    def on_train_batch_begin(self, batch: int, logs: Logs) -> None: ...
    def on_train_batch_end(self, batch: int, logs: Logs) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Logs) -> None: ...
    def on_train_end(self, logs: Logs) -> None: ...


@dataclass
class History:
    """The figures of each epoch: `history["loss"][0]`."""

    history: dict[str, list[Any]] = field(default_factory=dict)
    epoch: list[int] = field(default_factory=list)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.epoch.append(epoch)
        for name, value in logs.items():
            self.history.setdefault(name, []).append(value)


def describe(logs: Logs) -> str:
    def shown(value: Any) -> str:
        return np.array2string(value, precision=4) if np.ndim(value) else f"{value:.4g}"

    return "  ".join(f"{name} {shown(value)}" for name, value in logs.items())


class Printer(Callback):
    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        print(f"epoch {epoch + 1}/{self.params['epochs']}  {describe(logs)}", flush=True)


class Hooks:
    def __init__(self, callbacks: Sequence[object]) -> None:
        self.callbacks = callbacks

    def __call__(self, name: str, *arguments: Any) -> None:
        for callback in self.callbacks:
            if hook := getattr(callback, name, None):
                hook(*arguments)


def logs_of(figures: "list[NamedFigure]") -> Logs:
    def as_logged(value: float | list[float]) -> Any:
        return np.array(value) if isinstance(value, list) else value

    return {figure["name"]: as_logged(figure["value"]) for figure in figures}


def step(engine: Engine, batch: Samples, class_weight: Mapping[int, float] | None = None) -> Logs:
    weights = list(class_weight.items()) if class_weight else []
    result = engine.step(batch=data_of(batch), class_weights=weights)
    warn(result.get("warnings"))
    return logs_of(result["figures"])


def _feed_from_start(engine: Engine, feed: Feed) -> Logs:
    """Gives an evaluation or a validation its batches, which are the same ones each time."""
    feed.rewind()
    logs: Logs = {}
    for batch in feed.epoch():
        logs = step(engine, batch)
    if not logs:
        raise ValueError("the data to evaluate has no batches; a generator serves only once")
    return logs


def _feed_epoch(
    model: "Model", feed: Feed, epoch: int, class_weight: Mapping[int, float] | None, tell: Hooks
) -> None:
    logs: Logs | None = None
    for number, batch in enumerate(feed.epoch()):
        tell("on_train_batch_begin", number, {})
        logs = step(model._engine, batch, class_weight)
        tell("on_train_batch_end", number, logs)
        if model.stop_training:
            break
    if logs is None:
        raise ValueError(
            f"the data has no batches for epoch {epoch + 1}; a generator serves only once, "
            "so make it endless and give steps_per_epoch"
        )


def as_reported(logs: Logs, return_dict: bool) -> Any:
    """The loss, or a list of it and the metrics, or else a dictionary of them."""
    if return_dict:
        return logs
    return list(logs.values()) if len(logs) > 1 else logs["loss"]


def evaluate(engine: Engine, feed: Feed) -> Logs:
    """Works on a copy of the model, so that a training can go on afterwards."""
    copy = engine.copy()
    copy.begin_evaluation()
    feed.check(copy, trains=False)
    return _feed_from_start(copy, feed)


def fit(
    model: "Model",
    feed: Feed,
    validation: Feed | None,
    epochs: range,
    class_weight: Mapping[int, float] | None,
    tell: Hooks,
) -> None:
    """Does what the engine's loop of epochs asks for, until that has finished."""
    engine = model._engine
    feed.check(engine, trains=True)
    if validation:
        validation.check(engine, trains=False)
    engine.begin_training(
        epochs=epochs.stop, initial_epoch=epochs.start, validates=validation is not None
    )
    tell("set_model", model)
    tell("set_params", {"epochs": epochs.stop, "steps": feed.steps})
    model.stop_training = False
    tell("on_train_begin", {})
    logs: Logs = {}
    turn = engine.advance()
    while turn["phase"] != "finished":
        match turn["phase"]:
            case "training":
                tell("on_epoch_begin", turn["epoch"], {})
                _feed_epoch(model, feed, turn["epoch"], class_weight, tell)
            case "validating" if validation:
                _feed_from_start(engine, validation)
            case "epoch_ended":
                logs = logs_of(turn["figures"])
                tell("on_epoch_end", turn["epoch"], logs)
        turn = engine.advance(stop=bool(model.stop_training))
    tell("on_train_end", logs)
