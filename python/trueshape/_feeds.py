"""Users' data as the batches of one epoch after another."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._arrays import Described, Samples
from ._engine import Engine, data_of, warn


class ArrayFeed:
    """Samples in memory, cut into batches."""

    def __init__(self, samples: Samples, size: int, random: np.random.Generator | None) -> None:
        if size < 1:
            raise ValueError(f"the batch size must be at least 1, not {size}")
        self.samples, self.size, self.random = samples, size, random
        self.steps: int | None = math.ceil(samples.count() / size)

    def check(self, engine: Engine, trains: bool) -> None:
        said = engine.check_samples(data=data_of(self.samples), trains=trains, batch_size=self.size)
        warn(said.get("warnings"))

    def rewind(self) -> None:
        """Every epoch has all the samples."""

    def epoch(self) -> Iterator[Samples]:
        return self.samples.batches(self.size, self.random)


def is_keras_sequence(source: object) -> bool:
    return any(
        kind.__name__ in ("PyDataset", "Sequence") and "keras" in kind.__module__
        for kind in type(source).__mro__
    )


def count_batches(source: Any) -> int | None:
    try:
        return getattr(source, "num_batches", None) or len(source)
    except (TypeError, NotImplementedError):  # a generator, or a dataset that is endless
        return None


def batches_of(source: Any, random: np.random.Generator | None = None) -> Iterator[Any]:
    """With `random`, the batches of a `PyDataset` or a `Sequence` come in a new order."""
    if random and is_keras_sequence(source) and (length := count_batches(source)):
        return (source[int(i)] for i in random.permutation(length))
    batches: Iterator[Any] = iter(source)
    return batches


def notify(source: object, hook: str) -> None:
    """A `PyDataset` or a `Sequence` is told when an epoch begins and ends."""
    if method := getattr(source, hook, None):
        method()


def require_some_steps(steps: int | None) -> None:
    if steps is not None and steps < 1:
        raise ValueError(f"the number of steps must be at least 1, not {steps}")


class StreamFeed:
    """Batches as they come. With a number of steps, an epoch goes on where the last one ended."""

    def __init__(
        self, source: Any, steps: int | None, random: np.random.Generator | None, model: Described
    ) -> None:
        require_some_steps(steps)
        self.source, self.limit, self.random, self.model = source, steps, random, model
        self.steps = steps or count_batches(source)
        self.rest: Iterator[Any] = iter(())

    def check(self, engine: Engine, trains: bool) -> None:
        """The engine checks each batch as it comes."""

    def rewind(self) -> None:
        """Has the next epoch start from the first batch."""
        self.rest = iter(())

    def epoch(self) -> Iterator[Samples]:
        notify(self.source, "on_epoch_begin")
        first = list(itertools.islice(self.rest, 1))
        if not first:
            self.rest = batches_of(self.source, self.random)
        for batch in itertools.islice(itertools.chain(first, self.rest), self.limit):
            yield Samples.of_batch(batch, self.model)
        notify(self.source, "on_epoch_end")


Feed = ArrayFeed | StreamFeed


def hold_back(samples: Samples, share: float) -> tuple[Samples, Samples]:
    """As in Keras, the last samples are for validation."""
    count = samples.count()
    kept = int(count * (1 - share))
    if not 0 < kept < count:
        raise ValueError(f"a validation_split of {share} does not part {count} samples")
    return samples.take(slice(kept)), samples.take(slice(kept, None))
