"""The batches of each epoch, as the user's Keras would take them from the data."""

import itertools
import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import KERAS_BATCH_SIZE, Samples, is_stream, require_no_labels
from .._engine import Engine, callers_depth
from .._feeds import (
    ArrayFeed,
    batches_of,
    count_batches,
    is_keras_sequence,
    notify,
    require_some_steps,
)
from .._frames import is_series
from .subject import Subject


def _series_as_columns(data: Any) -> Any:
    """Keras gives a Series a last axis of size 1."""
    if isinstance(data, dict):
        return {name: _series_as_columns(each) for name, each in data.items()}
    if isinstance(data, list | tuple) and any(map(is_series, data)):
        return [_series_as_columns(each) for each in data]
    if not is_series(data):
        return data
    ((_, array),) = Samples.of(data).inputs
    return array[:, None] if array.ndim == 1 else array


def _for_loss(subject: Subject, samples: Samples) -> Samples:
    return samples if subject.has_loss else replace(samples, labels=[], weights=[])


def read_arrays(subject: Subject, x: Any, y: Any = None, sample_weight: Any = None) -> Samples:
    samples = Samples.of(_series_as_columns(x), _series_as_columns(y), sample_weight, model=subject)
    count = samples.count()
    for name, array in samples.inputs + samples.labels + samples.weights:
        if array.shape[:1] != (count,):
            found = f"`{name}`" if name else "another"
            raise ValueError(
                f"one array has {count} samples, but {found} has the shape {array.shape}"
            )
    return _for_loss(subject, samples)


def read_data(subject: Subject, x: Any, y: Any = None, sample_weight: Any = None) -> Any:
    """Samples, or else the stream of batches itself."""
    if not is_stream(x):
        return read_arrays(subject, x, y, sample_weight)
    require_no_labels(y, sample_weight)
    return x


class Batches:
    """Each epoch starts from the first batch, as in a validation. `data` is from `read_data`."""

    def __init__(
        self,
        subject: Subject,
        data: Any,
        size: int | None,
        steps: int | None,
        random: np.random.Generator | None = None,
    ) -> None:
        require_some_steps(steps)
        self.subject, self.source, self.limit, self.random = subject, data, steps, random
        self.arrays: ArrayFeed | None = None
        if isinstance(data, Samples):
            usual = math.ceil(data.count() / steps) if steps else KERAS_BATCH_SIZE
            self.arrays = ArrayFeed(data, size or usual, random)
        self.length = self.arrays.steps if self.arrays else count_batches(data)
        self.steps = steps or self.length
        # The pass over the data that is under way, and how many batches it has given.
        self.rest: Iterator[Samples] | None = None
        self.taken = 0
        self.first = self._peek()

    def _read(self, batch: Any) -> Samples:
        return _for_loss(self.subject, Samples.of_batch(batch, self.subject))

    def _open(self) -> Iterator[Samples]:
        if self.arrays:
            return self.arrays.epoch()
        return map(self._read, batches_of(self.source, self.random))

    def _peek(self) -> Samples:
        """A first batch, which the first epoch does not lose."""
        if self.arrays:
            return self.arrays.samples.take(slice(self.arrays.size))
        if is_keras_sequence(self.source) and self.length != 0:
            return self._read(self.source[0])
        rest = self._open()
        for first in rest:
            self.rest = itertools.chain([first], rest)
            return first
        raise ValueError("the data has no batches")

    def check(self, engine: Engine, trains: bool) -> None:
        """Refuses unusable data before the first step, as far as it is known by then."""
        known = self.arrays or ArrayFeed(self.first, max(1, self.first.count()), None)
        known.check(engine, trains)

    def _goes_on(self) -> bool:
        """Whether the next epoch takes the rest of the pass that is under way."""
        return False

    def epoch(self) -> Iterator[Samples]:
        notify(self.source, "on_epoch_begin")
        if self.rest is None or (self.taken > 0 and not self._goes_on()):
            self.rest, self.taken = self._open(), 0
        for batch in itertools.islice(self.rest, self.limit):
            self.taken += 1
            yield batch
        notify(self.source, "on_epoch_end")


class TrainingBatches(Batches):
    """With `steps_per_epoch`, an epoch may go on where the last one ended."""

    def __init__(
        self,
        subject: Subject,
        data: Any,
        size: int | None,
        steps: int | None,
        random: np.random.Generator | None,
        epochs: int,
    ) -> None:
        super().__init__(subject, data, size, steps, random)
        # Whether the data has ended for good, which ends the training.
        self.has_run_out = False
        self.was_short = False
        if subject.is_keras3:
            notify(data, "on_epoch_end")  # as Keras 3 does before the first epoch
        elif self.arrays and steps:
            self.rest = itertools.chain.from_iterable(self._open() for _ in range(epochs))

    def _goes_on(self) -> bool:
        if self.limit is None or self.was_short:
            return False
        if self.subject.is_keras3:
            return self.taken != self.length
        return bool(self.arrays) or not (
            self.limit == self.length or is_keras_sequence(self.source)
        )

    def epoch(self) -> Iterator[Samples]:
        count = 0
        for batch in super().epoch():
            count += 1
            yield batch
        self.was_short = count < (self.limit or 1)
        if not self.was_short:
            return
        is_spent = isinstance(self.source, Iterator)
        self.has_run_out = is_spent or self.limit is None or not self.subject.is_keras3
        warnings.warn(
            f"the data has run out after {count} batches of this epoch; a generator serves only "
            "once, so make it endless, or repeat a dataset, and give `steps_per_epoch`",
            stacklevel=callers_depth(),
        )
