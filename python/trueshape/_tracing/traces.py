"""Finds or makes the trace that the engine asks for."""

import contextlib
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from . import invocation, structure
from .failures import describe
from .parts import Json, Part, Reply, find_part
from .user_code import LOCK

# After so many traces of one part, its sizes are left free, as TensorFlow does to stop retracing.
_MOST_EXACT_TRACES = 12
_UNBUILT = "it could not be built for the shapes that the model declares"


def _freed(described: Json, axes: Any) -> Json:
    shape = described["shape"]
    sizes = shape and [None if axis in axes else size for axis, size in enumerate(shape)]
    return {"dtype": described["dtype"], "shape": sizes}


def _types_to_try(part: Part, types: list[Json]) -> Iterator[list[Json]]:
    """The most general first."""
    if len(part.traces) > _MOST_EXACT_TRACES:
        yield [_freed(each, range(len(each["shape"] or ()) - 1)) for each in types]
    yield [_freed(each, each.get("free_axes", ())) for each in types]
    yield [_freed(each, ()) for each in types]


def _label_dtypes(part: Part) -> list[str]:
    """The engine holds labels as floats. Only a loss of Keras 3 is sure to be given them so."""
    if part.role == "schedule":
        return ["int64", "float32"]  # only the legacy optimizers count their steps in floats
    keeps_dtype = part.role == "metric" or (
        part.role == "loss" and not part.code.framework.is_keras3
    )
    return ["float32", "int64", "int32"] if keeps_dtype else ["float32"]


def _runner(part: Part, request: Json, label_dtype: str = "float32") -> Any:
    if part.role == "layer":
        return partial(invocation.call_layer, part, request)
    return partial(invocation.call_function, part, request, label_dtype=label_dtype)


def _sum_up(recording: Any, tensors: list[Any], losses: list[Any]) -> list[int]:
    import tensorflow as tf

    start = len(tensors)
    for loss in losses:
        total = tf.reduce_sum(each := tf.cast(loss, "float32"))
        if loss.shape.rank != 0 and not recording.framework.is_keras3:
            # Keras 2 reports the mean of such a loss, but descends on its sum.
            total = tf.stop_gradient(tf.reduce_mean(each)) + (total - tf.stop_gradient(total))
        tensors.append(total)
    return list(range(start, len(tensors)))


def _record(
    part: Part, request: Json, types: list[Json], label_dtype: str, keeps_layers: bool = True
) -> Reply:
    """A failure's facts hold the exception, under "error"."""
    import tensorflow as tf

    from .export import export
    from .recording import Recording, as_tensor, placeholders

    recording = Recording(part, request.get("training", False), trace, keeps_layers)
    inputs = placeholders(recording.graph, types)
    tensors: list[Any] = []

    def run() -> Json:
        results = _runner(part, request, label_dtype)(inputs)
        if part.role != "layer" and as_tensor(results) is None:
            raise NotImplementedError(f"it gives a {type(results).__name__}, and not a tensor")
        facts = {"outputs": structure.encode(results, tensors, as_tensor)}
        tensors[:] = map(tf.identity, tensors)  # a constant from outside joins the graph
        facts["types"] = structure.types_of(tensors)
        facts["losses"] = _sum_up(recording, tensors, [loss for _, loss in recording.losses])
        facts["penalties"] = _sum_up(recording, tensors, recording.penalties())
        if recording.training_now != recording.training:
            facts["training_left"] = recording.training_now
        return facts

    try:
        facts = recording.run(run)
    except Exception as error:
        facts = {"error": error}
    try:
        reply = export(recording, inputs, None if "error" in facts else tensors)
    except TypeError as error:
        reply = Reply({"failure": describe(error)})
    reply = Reply(reply.facts | facts, reply.graph)
    if recording.hides_what_code_uses():
        return _record(part, request, types, label_dtype, keeps_layers=False)
    # The code may have failed for want of more than a layer's results, such as a tensor it keeps.
    if _has_failed(reply) and any("layer" in call for call in recording.calls):
        whole = _record(part, request, types, label_dtype, keeps_layers=False)
        return reply if _has_failed(whole) else whole
    return reply


def _has_failed(reply: Reply) -> bool:
    return "error" in reply.facts or "failure" in reply.facts


def _record_fresh(part: Part, request: Json, types: list[Json]) -> Reply:
    import tensorflow as tf

    from .probing import variables_kept

    replies = []
    with variables_kept(part.target if part.role == "metric" else None):
        for label_dtype in _label_dtypes(part):
            if part.role == "metric":
                with tf.init_scope():
                    part.target.reset_state()
            replies.append(_record(part, request, types, label_dtype))
            if "error" not in replies[-1].facts:
                return replies[-1]
    return replies[0]


def _build(part: Part, request: Json, types: list[Json]) -> Reply:
    """Calls a layer that was made from a file, in both modes, so that it makes its weights."""
    from .recording import rehearse

    try:
        for training in (False, True):
            run = _runner(part, {**request, "training": training})
            _, outputs, results = rehearse(part.code.framework, types, run)
    except Exception as error:
        return Reply({"error": error})
    failure = {"kind": "untraceable", "message": _UNBUILT}
    return Reply({"failure": failure, "outputs": outputs, "types": results})


def _trace_on_tensorflow(part: Part, request: Json) -> Reply:
    from .probing import explain

    is_unbuilt = part.role == "layer" and part.variables is None
    call = [request.get(key) for key in ("training", "trainable", "arguments", "keywords")]
    for types in _types_to_try(part, request["types"]):
        key = json.dumps([call, types])
        if key not in part.traces:
            part.traces[key] = (_build if is_unbuilt else _record_fresh)(part, request, types)
        reply = part.traces[key]
        if "error" not in reply.facts:
            return reply
    facts = reply.facts
    if "explained" not in facts:
        facts["explained"] = explain(part, request["types"], _runner(part, request), facts["error"])
    plain = {key: value for key, value in facts.items() if key not in ("error", "explained")}
    return Reply(plain | facts["explained"], reply.graph)


def _without_tensorflow(part: Part, request: Json) -> Reply:
    framework = part.code.framework
    said = f"it is Python code, which the {framework.backend} back end cannot trace"
    facts: Json = {"failure": {"kind": "untraceable", "message": said}}
    if part.role == "layer":
        types = next(_types_to_try(part, request["types"]))
        symbols = [framework.keras.KerasTensor(each["shape"], each["dtype"]) for each in types]
        tensors: list[Any] = []
        try:
            results = invocation.call_layer(part, request, symbols)
            facts["outputs"] = structure.encode(results, tensors, lambda symbol: symbol)
        except Exception:
            return Reply(facts)
        facts["types"] = structure.types_of(tensors)
    return Reply(facts)


@contextlib.contextmanager
def _marked_trainable(flags: list[tuple[int, bool]]) -> Iterator[None]:
    """Code such as a batch norm's asks whether its layer is frozen, which the engine decides."""
    layers = [(find_part(number).target, flag) for number, flag in flags]
    changed = [layer for layer, flag in layers if getattr(layer, "_trainable", flag) != flag]
    for layer in changed:
        layer._trainable = not layer._trainable
    try:
        yield
    finally:
        for layer in changed:
            layer._trainable = not layer._trainable


def trace(part: Part, request: Json) -> Reply:
    if part.obstacle:
        return Reply({"failure": part.obstacle})
    with LOCK:
        if part.code.framework.backend != "tensorflow":
            return _without_tensorflow(part, request)
        part.target = invocation.wrapped(part)
        with _marked_trainable(request.get("trainable", [])):
            return _trace_on_tensorflow(part, request)
