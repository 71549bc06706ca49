"""A loaded model, with Keras's names for what it does."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from . import _native, _training
from ._arrays import Path, Samples, all_to_engine, is_stream, named, require_no_labels, to_engine
from ._engine import Engine, data_of, listed, spelt, warn
from ._report import Report, TensorInfo
from ._training import ArrayFeed, Feed, History, Hooks, Printer, StreamFeed

_KERAS_BATCH_SIZE = 32


class Optimizer:
    """What a callback may change of the optimizer."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def learning_rate(self) -> float | None:
        """None if it follows a schedule."""
        return self._engine.learning_rate().get("rate")

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        self._engine.learning_rate(new_rate=float(rate))


class Model:
    """Made by `load`. Several threads may predict with it at once."""

    def __init__(self, engine: Engine, kind: "_native.ModelKind", seed: int = 0) -> None:
        self._engine = engine
        self._has_layers = kind["has_layers"]
        self._random = np.random.default_rng(seed)
        self.format: str = kind["format"]
        self.optimizer = Optimizer(engine)
        self.stop_training = False
        # The process in which `fit` is running. A forked child is free to start its own.
        self._fitting_in: int | None = None
        # Of the latest `fit`, even if that has raised.
        self.history = History()

    @cached_property
    def _declared(self) -> Report:
        return self.check()

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._declared.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._declared.outputs

    def count_params(self) -> int:
        return self._engine.inspect()["parameters"]

    def summary(self, *, print_fn: Callable[[str], object] = print) -> None:
        """Prints the layers or nodes, with derived shapes."""
        print_fn(self._engine.inspect()["text"].rstrip())

    def check(
        self, x: Any = None, y: Any = None, sample_weight: Any = None, *, target: str | None = None
    ) -> Report:
        """Whether it will run on `x`, and with labels whether it will train. Nothing is computed.

        Of a generator or a dataset, it takes one batch.
        """
        samples = Samples.to_check(x, y, sample_weight)
        return self._engine.report(self._engine.check(data=data_of(samples), target=target))

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: object = 0,
        *,
        outputs: str | Sequence[str] | None = None,
    ) -> Any:
        """An array; for several outputs, a list of a Keras model's or a dictionary of a graph's.

        `outputs` may name inner layers or tensors. It prints nothing, whatever `verbose` is.
        """
        inputs = [("", to_engine(x))] if type(x) is np.ndarray else all_to_engine(named(x))
        result = self._engine.predict(inputs=inputs, outputs=listed(outputs), batch_size=batch_size)
        if "warnings" in result:
            warn(result["warnings"])
        arrays = result["tensors"]
        if len(arrays) == 1:
            return arrays[0]
        return arrays if self._has_layers else dict(zip(result["names"], arrays, strict=True))

    def reset_states(self) -> None:
        """Stateful recurrent layers start anew."""
        self._engine.reset_states()

    def compile(
        self,
        optimizer: Any = None,
        loss: Any = None,
        *,
        metrics: Any = None,
        learning_rate: float | None = None,
        freeze: str | Sequence[str] | None = None,
        classes: int | None = None,
    ) -> None:
        """Takes Keras's names, objects or configurations. What is left out stays as it was saved.

        `freeze` has patterns of layers to leave alone. `classes` gives the model a new last layer.
        """
        self._engine.compile(
            optimizer=spelt(optimizer),
            loss=self._engine.spelt(loss, "loss"),
            metrics=[self._engine.spelt(metric, "metric") for metric in listed(metrics)],
            learning_rate=learning_rate,
            frozen=listed(freeze),
            classes=classes,
        )
        self.__dict__.pop("_declared", None)

    def _batch_size(self, wanted: int | None) -> int:
        if wanted is not None:
            return wanted
        declared = (described.shape[0] for described in self.inputs if described.shape)
        return next((n for n in declared if isinstance(n, int) and n > 0), _KERAS_BATCH_SIZE)

    def _feed(
        self, data: Sequence[Any], batch_size: int | None, steps: int | None, shuffle: bool = False
    ) -> Feed:
        x = data[0]
        y, sample_weight = (*data[1:], None, None)[:2]
        random = self._random if shuffle else None
        if is_stream(x):
            require_no_labels(y, sample_weight)
            return StreamFeed(x, steps, random)
        if steps is not None:
            raise ValueError("a number of steps is for a generator or a dataset, not for arrays")
        samples = self._with_samples_first(Samples.of(x, y, sample_weight))
        return ArrayFeed(samples, self._batch_size(batch_size), random)

    def _with_samples_first(self, samples: Samples) -> Samples:
        """A graph's output may have its samples on any axis, and so may its labels."""
        if self._has_layers or not samples.labels:
            return samples
        moved = self._engine.put_samples_first(**data_of(samples))
        if not moved["labels"]:
            return samples
        return Samples(samples.inputs, named(moved["labels"]), named(moved["weights"]))

    def _hold_back(self, feed: Feed, share: float) -> tuple[Feed, Feed]:
        """As in Keras, the last samples are for validation."""
        if not isinstance(feed, ArrayFeed):
            raise ValueError("validation_split is for arrays; give validation_data")
        count = feed.samples.count()
        kept = int(count * (1 - share))
        if not 0 < kept < count:
            raise ValueError(f"a validation_split of {share} does not part {count} samples")
        # Cutting would hide that the labels are not as many as the inputs.
        feed.check(self._engine, trains=True)
        return (
            ArrayFeed(feed.samples.take(slice(kept)), feed.size, feed.random),
            ArrayFeed(feed.samples.take(slice(kept, None)), feed.size, None),
        )

    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: object = 1,
        callbacks: Sequence[object] | None = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[int, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
    ) -> History:
        """Trains in place on arrays, or on anything that gives batches `(x, y)`, as Keras does."""
        feed = self._feed((x, y, sample_weight), batch_size, steps_per_epoch, shuffle)
        validation = None
        if validation_data is not None:
            data = [validation_data] if is_stream(validation_data) else validation_data
            validation = self._feed(data, batch_size, validation_steps)
        elif validation_split:
            feed, validation = self._hold_back(feed, validation_split)
        if (process := os.getpid()) == self._fitting_in:
            raise RuntimeError("the model is training already")
        self._fitting_in = process
        try:
            history = self.history = History()
            hooks = Hooks([*(callbacks or []), history, *([Printer()] if verbose else [])])
            _training.fit(self, feed, validation, range(initial_epoch, epochs), class_weight, hooks)
        finally:
            self._fitting_in = None
        return history

    def evaluate(
        self,
        x: Any,
        y: Any = None,
        batch_size: int | None = None,
        verbose: object = 0,
        sample_weight: Any = None,
        steps: int | None = None,
        *,
        return_dict: bool = False,
    ) -> Any:
        """The loss, or a list of it and the metrics, in inference mode."""
        feed = self._feed((x, y, sample_weight), batch_size, steps)
        logs = _training.evaluate(self._engine, feed)
        if verbose:
            print(_training.describe(logs))
        if return_dict:
            return logs
        return list(logs.values()) if len(logs) > 1 else logs["loss"]

    def save(
        self,
        path: Path,
        overwrite: bool = True,
        *,
        format: str | None = None,
        include_optimizer: bool = True,
    ) -> None:
        """Writes `format`, or the one that the path's extension names, or else the model's own."""
        if not overwrite and os.path.lexists(path):
            raise FileExistsError(f"{os.fspath(path)} exists already")
        written = self._engine.save(
            path=path, format=format, includes_optimizer=include_optimizer, overwrites=True
        )
        warn(written["report"])

    def __repr__(self) -> str:
        return f"<trueshape.Model {self._engine.title!r}, {self.format}>"

    def _repr_html_(self) -> str:
        return self._declared._repr_html_()
