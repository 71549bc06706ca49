"""Predictions for data that comes in batches."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Described, Samples, is_stream
from ._feeds import batches_of, require_some_steps

if TYPE_CHECKING:
    from ._native import PredictResult


def batches_to_predict(
    x: Any, model: Described, batch_size: int | None, steps: int | None
) -> Iterator[Samples]:
    """The first `steps` batches of a stream or of arrays. Labels in a batch are dropped."""
    require_some_steps(steps)
    if is_stream(x):
        inputs = (batch[0] if isinstance(batch, tuple | list) else batch for batch in batches_of(x))
        return (Samples.of(each, model=model) for each in itertools.islice(inputs, steps))
    samples = Samples.of(x, model=model)
    size = batch_size or max(1, math.ceil(samples.count() / (steps or 1)))
    return itertools.islice(samples.batches(size, None), steps)


def predict_batches(
    predict: Callable[[Samples], "PredictResult"], batches: Iterable[Samples], has_layers: bool
) -> "PredictResult":
    """Joins the results along their first axis, which in a graph has to be that of the samples."""
    results = []
    for batch in batches:
        results.append(result := predict(batch))
        for name, array in zip(result["names"], result["tensors"], strict=True):
            if array.ndim == 0 or (not has_layers and len(array) != batch.count()):
                raise ValueError(
                    f"the output `{name}` does not have a row for each sample, so the results of "
                    "several batches cannot be joined; call `predict_on_batch` for each"
                )
    if not results:
        raise ValueError("the data has no batches; a generator serves only once")
    names, joined = results[0]["names"], []
    for name, *arrays in zip(names, *(result["tensors"] for result in results), strict=True):
        if len(shapes := {array.shape[1:] for array in arrays}) > 1:
            raise ValueError(
                f"the rows of the output `{name}` have the shapes {sorted(shapes)} in different "
                "batches, so they cannot be joined; call `predict_on_batch` for each"
            )
        joined.append(np.concatenate(arrays))
    return {"names": names, "tensors": joined}
