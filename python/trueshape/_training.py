"""The loops of `fit` and `evaluate`. The engine takes each step."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Samples
from ._engine import Engine, data_of, warn

if TYPE_CHECKING:
    from ._model import Model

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


class ArrayFeed:
    """Samples in memory, cut into batches."""

    def __init__(self, samples: Samples, size: int, random: np.random.Generator | None) -> None:
        if size < 1:
            raise ValueError(f"the batch size must be at least 1, not {size}")
        self.samples, self.size, self.random = samples, size, random
        self.steps: int | None = math.ceil(samples.count() / size)

    def begin(self, engine: Engine, trains: bool) -> None:
        begun = engine.begin(data=data_of(self.samples), trains=trains, batch_size=self.size)
        warn(begun.get("warnings"))

    def epoch(self) -> Iterator[Samples]:
        return self.samples.batches(self.size, self.random)


def _is_keras_sequence(source: object) -> bool:
    return any(
        kind.__name__ in ("PyDataset", "Sequence") and "keras" in kind.__module__
        for kind in type(source).__mro__
    )


class StreamFeed:
    """Batches as they come. With a number of steps, an epoch goes on where the last one ended.

    With `random`, the batches of a `PyDataset` or a `Sequence` come in another order on each pass.
    """

    def __init__(self, source: Any, steps: int | None, random: np.random.Generator | None) -> None:
        if steps is not None and steps < 1:
            raise ValueError(f"the number of steps must be at least 1, not {steps}")
        self.source, self.limit = source, steps
        self.steps = steps or self._length()
        self.random = random if _is_keras_sequence(source) else None
        self.rest: Iterator[Any] = iter(())

    def _length(self) -> int | None:
        try:
            return getattr(self.source, "num_batches", None) or len(self.source)
        except (TypeError, NotImplementedError):  # a generator, or a dataset that is endless
            return None

    def _open(self) -> Iterator[Any]:
        if self.random and (length := self._length()):
            return (self.source[int(i)] for i in self.random.permutation(length))
        batches: Iterator[Any] = iter(self.source)
        return batches

    def begin(self, engine: Engine, trains: bool) -> None:
        """Starts from the first batch, so that each epoch is validated on the same ones."""
        self.rest = iter(())
        engine.begin(data={}, trains=trains)

    def epoch(self) -> Iterator[Samples]:
        tell = Hooks([self.source])
        tell("on_epoch_begin")
        first = list(itertools.islice(self.rest, 1))
        if not first:
            self.rest = self._open()
        for batch in itertools.islice(itertools.chain(first, self.rest), self.limit):
            yield Samples.of_batch(batch)
        tell("on_epoch_end")


Feed = ArrayFeed | StreamFeed


def _figure(value: float | list[float]) -> Any:
    return np.array(value) if isinstance(value, list) else value


def step(
    engine: Engine, batch: Samples, first: bool, class_weight: Mapping[int, float] | None = None
) -> Logs:
    weights = list(class_weight.items()) if class_weight else []
    result = engine.step(batch=data_of(batch), class_weights=weights, begins_epoch=first)
    warn(result.get("warnings"))
    return {figure["name"]: _figure(figure["value"]) for figure in result["figures"]}


def evaluate(engine: Engine, feed: Feed) -> Logs:
    """Works on a copy of the model, so that a training can go on afterwards."""
    judge = engine.copy()
    feed.begin(judge, trains=False)
    logs: Logs = {}
    for number, batch in enumerate(feed.epoch()):
        logs = step(judge, batch, number == 0)
    if not logs:
        raise ValueError("the data to evaluate has no batches; a generator serves only once")
    return logs


def fit(
    model: "Model",
    feed: Feed,
    validation: Feed | None,
    epochs: range,
    class_weight: Mapping[int, float] | None,
    tell: Hooks,
) -> None:
    engine = model._engine
    feed.begin(engine, trains=True)
    if isinstance(validation, ArrayFeed):
        validation.begin(engine.copy(), trains=False)
    tell("set_model", model)
    tell("set_params", {"epochs": epochs.stop, "steps": feed.steps})
    model.stop_training = False
    tell("on_train_begin", {})
    logs: Logs = {}
    for epoch in epochs:
        tell("on_epoch_begin", epoch, {})
        logs = {}
        for number, batch in enumerate(feed.epoch()):
            tell("on_train_batch_begin", number, {})
            logs = step(engine, batch, number == 0, class_weight)
            tell("on_train_batch_end", number, logs)
            if model.stop_training:
                break
        if not logs:
            raise ValueError(
                f"the data has no batches for epoch {epoch + 1}; a generator serves only once, "
                "so make it endless and give steps_per_epoch"
            )
        if validation:
            logs |= {f"val_{name}": value for name, value in evaluate(engine, validation).items()}
        tell("on_epoch_end", epoch, logs)
        if model.stop_training:
            break
    engine.finish()
    tell("on_train_end", logs)
