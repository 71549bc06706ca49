"""Runs code that could not be traced on real tensors, to learn why and what it gives."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf

from . import structure
from .failures import describe, root_of
from .interception import watching
from .parts import Json, Part
from .recording import as_tensor

# Two values for a free batch size and for any other free size. What differs between the two runs
# is free in the results too.
_TRIAL_SIZES = ((2, 32), (3, 64))


@contextlib.contextmanager
def variables_kept(thing: Any) -> Iterator[None]:
    variables = [
        x for x in getattr(thing, "variables", ()) if hasattr(x, "assign") and not x.trainable
    ]
    with tf.init_scope():
        values = [tf.identity(variable) for variable in variables]
    try:
        yield
    finally:
        with tf.init_scope():
            for variable, value in zip(variables, values, strict=True):
                variable.assign(value)


def _sample(described: Json, batch: int, other: int) -> Any:
    sizes = [other if size is None else size for size in described["shape"]]
    if sizes and (described["shape"][0] is None or 0 in described.get("free_axes", ())):
        sizes[0] = batch
    dtype = tf.as_dtype(described["dtype"])
    return (tf.ones if dtype.is_floating or dtype.is_bool else tf.zeros)(sizes, dtype)


def _run_eagerly(part: Part, types: Sequence[Json], run: Callable[[list[Any]], Any]) -> Json:
    found = []
    with variables_kept(part.target), tf.init_scope(), watching(part.code.framework, None):
        for sizes in _TRIAL_SIZES:
            tensors: list[Any] = []
            results = run([_sample(described, *sizes) for described in types])
            outputs = structure.encode(results, tensors, as_tensor)
            found.append(structure.types_of(tensors))
    for first, second in zip(*found, strict=True):
        pairs = zip(first["shape"], second["shape"], strict=True)
        first["shape"] = [size if size == other else None for size, other in pairs]
    return {"outputs": outputs, "types": found[0]}


def explain(part: Part, types: Sequence[Json], run: Any, error: Exception) -> Json:
    """The failure, and the types of the results if the code works without tracing."""
    untraceable = describe(error, lead="it cannot be traced: ")
    try:
        return {"failure": untraceable, **_run_eagerly(part, types, run)}
    except Exception:
        root = root_of(error)
    # It fails in any case. That is certain to be the user's fault only if no free size, and nothing
    # that needs a tensor's values, can have caused it.
    needs_values = isinstance(root, NotImplementedError | tf.errors.OperatorNotAllowedInGraphError)
    has_free_sizes = any(None in (each["shape"] or [])[1:] for each in types)
    if needs_values or has_free_sizes or getattr(root, "name", None) == "numpy":
        return {"failure": untraceable}
    return {"failure": describe(error, "shape" if isinstance(root, ValueError) else "invalid")}
