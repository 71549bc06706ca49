"""Users' data, in the forms that Keras takes, as arrays that the engine can read in place."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._frames import Ports, column_array, frame_array, is_frame, is_series, split_frame

KERAS_BATCH_SIZE = 32

Array = NDArray[Any]
Path = str | os.PathLike[str]
# An array of strings goes to the engine as its shape and a list of its items.
EngineArray = Array | tuple[tuple[int, ...], list[bytes]]
# Each is an array or a file, with a name that may be empty.
Named = list[tuple[str, Any]]


class Described(Protocol):
    """A model, whose inputs and outputs a DataFrame's columns may be named after."""

    def _input_ports(self) -> Ports: ...
    def _output_ports(self) -> Ports: ...


def _is_one_array(value: Any) -> bool:
    is_array = hasattr(value, "__array__") and not isinstance(value, np.generic)
    return is_array or isinstance(value, os.PathLike)


def is_stream(value: Any) -> bool:
    """Whether it gives batches, as a generator or a `tf.data.Dataset` does."""
    is_data = isinstance(value, Mapping | list | tuple | str | bytes) or _is_one_array(value)
    return isinstance(value, Iterable) and not is_data


def _as_array(value: Any) -> Any:
    if type(value) is np.ndarray or isinstance(value, os.PathLike):
        return value
    if is_frame(value):
        return frame_array(value)
    if is_series(value):
        return column_array(value)
    if is_stream(value):
        raise TypeError(f"arrays are needed here, not a {type(value).__name__}")
    return np.asarray(value)


def named(data: Any) -> Named:
    """From nothing, an array, a list of arrays or a dictionary of them."""
    if type(data) is np.ndarray:
        return [("", data)]
    if data is None:
        return []
    if isinstance(data, Mapping):
        return [(str(name), _as_array(value)) for name, value in data.items()]
    if isinstance(data, list | tuple) and all(map(_is_one_array, data)):
        return [("", _as_array(value)) for value in data]
    return [("", _as_array(data))]


def _encode(item: object) -> bytes:
    if not isinstance(item, str | bytes):
        raise TypeError(f"an array of objects must hold strings, not {type(item).__name__}")
    return item.encode() if isinstance(item, str) else item


def to_engine(array: Array) -> EngineArray:
    """Copies only what is not dense, aligned and of the machine's byte order."""
    dtype, flags = array.dtype, array.flags
    if dtype.kind in "fiubc" and dtype.itemsize <= 8:
        if flags.c_contiguous and flags.aligned and dtype.isnative:
            return array
        return np.array(array, dtype.newbyteorder("="), order="C")
    if dtype.kind in "SUOT":
        return array.shape, [_encode(item) for item in array.flat]
    if dtype.name == "bfloat16":
        return np.array(array, np.float32, order="C")
    raise TypeError(f"the engine takes no arrays of {dtype}")


def all_to_engine(some: Named) -> list[tuple[str, Path | EngineArray]]:
    return [(name, to_engine(one) if isinstance(one, np.ndarray) else one) for name, one in some]


@dataclass(frozen=True)
class Samples:
    inputs: Named
    labels: Named
    weights: Named

    @staticmethod
    def of(
        x: Any, y: Any = None, sample_weight: Any = None, *, model: Described | None = None
    ) -> "Samples":
        """With a `model`, a DataFrame's columns go to the inputs or outputs of their names."""

        def for_outputs(data: Any) -> Named:
            if model is None or not is_frame(data):
                return named(data)
            return split_frame(data, model._output_ports(), needs_all=False)

        if model is None or not is_frame(x):
            inputs = named(x)
        else:
            inputs = split_frame(x, model._input_ports(), needs_all=True)
        return Samples(inputs, for_outputs(y), for_outputs(sample_weight))

    @staticmethod
    def of_batch(batch: Any, model: Described | None = None) -> "Samples":
        """From `x`, `(x, y)` or `(x, y, sample_weight)`."""
        if not isinstance(batch, tuple | list):
            return Samples.of(batch, model=model)
        if not 1 <= len(batch) <= 3:
            raise ValueError(f"a batch is (x, y) or (x, y, sample_weight), not {len(batch)} items")
        return Samples.of(*batch, model=model)

    @staticmethod
    def to_check(x: Any, y: Any, sample_weight: Any, model: Described | None = None) -> "Samples":
        """All of arrays, or the first batch of a stream."""
        if not is_stream(x):
            return Samples.of(x, y, sample_weight, model=model)
        require_no_labels(y, sample_weight)
        for batch in x:
            return Samples.of_batch(batch, model)
        raise ValueError("the data has no batches")

    def count(self) -> int:
        arrays = [array for _, array in self.inputs + self.labels + self.weights]
        if any(isinstance(array, os.PathLike) for array in arrays):
            raise TypeError("training takes arrays; numpy.load(path, mmap_mode='r') maps a file")
        for array in arrays:
            if array.ndim > 0:
                return len(array)
        raise ValueError("the data has no axis of samples")

    def take(self, rows: slice | Array) -> "Samples":
        def part(some: Named) -> Named:
            return [(name, array[rows] if array.ndim > 0 else array) for name, array in some]

        return Samples(part(self.inputs), part(self.labels), part(self.weights))

    def batches(self, size: int, random: np.random.Generator | None) -> Iterator["Samples"]:
        count = self.count()
        order = random.permutation(count) if random else None
        for start in range(0, count, size):
            rows = slice(start, start + size)
            yield self.take(rows if order is None else order[rows])


def require_no_labels(y: Any, sample_weight: Any) -> None:
    if y is not None or sample_weight is not None:
        raise ValueError("with a generator or a dataset, labels and weights come in its batches")
