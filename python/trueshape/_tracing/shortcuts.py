"""Finds the type of a common layer's result without the slow work of making its ops."""

import contextlib
from collections.abc import Iterator
from threading import get_ident
from typing import Any

import tensorflow as tf

from .framework import is_from_keras

# Their results have the shapes that they declare, and their `call` touches no masks.
_PLAIN_LAYERS = frozenset(
    {
        "BatchNormalization",
        "Conv1D",
        "Conv2D",
        "Conv2DTranspose",
        "Conv3D",
        "Dense",
        "DepthwiseConv2D",
        "Dropout",
        "EinsumDense",
        "GRU",
        "LSTM",
        "LayerNormalization",
        "SeparableConv2D",
    }
)
# Others may change the shape, or leave logits on their results.
_PLAIN_ACTIVATIONS = ("elu", "gelu", "leaky_relu", "linear", "relu", "silu", "swish", "tanh")


def _is_plain(layer: Any) -> bool:
    activation = getattr(layer, "activation", None)
    name = getattr(activation, "__name__", None) if is_from_keras(activation) else None
    has_plain_activation = activation is None or name in _PLAIN_ACTIVATIONS
    is_listed = is_from_keras(layer) and type(layer).__name__ in _PLAIN_LAYERS
    has_one_result = not getattr(layer, "return_state", False)
    return is_listed and layer.built and has_plain_activation and has_one_result


@contextlib.contextmanager
def without_ops(layer: Any) -> Iterator[None]:
    """While this lasts, the layer may give a placeholder. Keras still checks what it is given."""
    if not _is_plain(layer):
        yield
        return
    own, original, thread = vars(layer).get("call"), layer.call, get_ident()

    def call(*arguments: Any, **keywords: Any) -> Any:
        x: Any = arguments[0] if arguments else None
        is_usual = isinstance(x, tf.Tensor) and x.shape.rank and x.dtype == layer.compute_dtype
        if not is_usual or get_ident() != thread:
            return original(*arguments, **keywords)
        return tf.compat.v1.placeholder(x.dtype, layer.compute_output_shape(tuple(x.shape)))

    vars(layer)["call"] = call
    try:
        yield
    finally:
        del vars(layer)["call"]
        if own is not None:
            vars(layer)["call"] = own
