"""Spells a function that has its own gradient with plain ops, which the engine differentiates."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .framework import package_of

_SHAPE_READERS = ("OnesLike", "Rank", "Shape", "Size", "ZerosLike")


def _is_zero(tensor: Any) -> bool:
    value = tf.get_static_value(tensor)
    return bool(tensor.op.type == "ZerosLike" or (value is not None and not value.any()))


def _dependents_of(tensor: Any) -> set[Any]:
    """The ops whose results depend on the values of `tensor`."""
    found, waiting = {tensor.op}, [tensor]
    while waiting:
        for op in waiting.pop().consumers():
            if op not in found and op.type not in _SHAPE_READERS:
                found.add(op)
                waiting += op.outputs
    return found


def _only_scales(gradient: Any, upstream: Any) -> bool:
    """Whether each element of `gradient` is a multiple of that element of `upstream`."""
    dependents = _dependents_of(upstream)

    def scales(tensor: Any) -> bool:
        if tensor is upstream or _is_zero(tensor):
            return True
        kind, inputs = tensor.op.type, list(tensor.op.inputs)
        varying = [x for x in inputs if x.op in dependents]
        if kind in ("Add", "AddV2", "Cast", "Identity", "Neg", "Sub"):
            return all(map(scales, inputs))
        if kind in ("Select", "SelectV2"):
            return inputs[0].op not in dependents and all(map(scales, inputs[1:]))
        is_product = kind == "Mul" or (kind == "RealDiv" and inputs[0].op in dependents)
        return is_product and len(varying) == 1 and scales(varying[0])

    return gradient.shape.as_list() == upstream.shape.as_list() and scales(gradient)


def _with_gradient(result: Any, arguments: Sequence[Any], backward: Callable[..., Any]) -> Any:
    """None unless the gradient is elementwise, as in a reversal or a straight-through estimate."""
    if not isinstance(result, tf.Tensor) or result.shape.rank is None:
        return None
    ones = tf.identity(tf.ones_like(result))
    total = tf.stop_gradient(result)
    for x, slope in zip(arguments, tf.nest.flatten(backward(ones)), strict=False):
        if slope is None or not x.dtype.is_floating or x.op.type == "Const":
            continue
        is_alike = isinstance(slope, tf.Tensor) and x.shape.is_compatible_with(result.shape)
        if not is_alike or not _only_scales(slope, ones):
            return None
        zeros = tf.cast(x - tf.stop_gradient(x), result.dtype)
        # The slope may overflow where the result does not, and that must not spoil the result.
        slope = tf.where(tf.math.is_finite(slope), slope, tf.zeros_like(slope))
        total += tf.stop_gradient(tf.cast(slope, result.dtype)) * zeros
    return total


def call_with_custom_gradient(
    function: Any, arguments: Any, count_weight_uses: Callable[[], int]
) -> tuple[Any, bool]:
    """Returns the function's results, and whether they have the gradient that it defines."""
    graph = tf.compat.v1.get_default_graph()
    arguments = tf.nest.map_structure(lambda x: graph.capture(tf.convert_to_tensor(x)), arguments)
    earlier = count_weight_uses()
    results, backward = function(*arguments)
    # TensorFlow's own functions define the true gradient, only to save memory or time.
    if package_of(backward) == "tensorflow" and "pass_through" not in backward.__qualname__:
        return results, True
    if count_weight_uses() > earlier:
        return results, False
    spelt = _with_gradient(results, tf.nest.flatten(arguments), backward)
    return (results, False) if spelt is None else (spelt, True)
