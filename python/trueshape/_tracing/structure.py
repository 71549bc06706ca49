"""Nested arguments and results, in the form that README.md describes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .parts import Json


class NotEncodableError(TypeError):
    pass


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, bool | int | float | str)


def encode(value: Any, tensors: list[Any], as_tensor: Callable[[Any], Any]) -> Json:
    """Appends tensors and their masks to `tensors`. `as_tensor` gives None for what is none."""
    if isinstance(value, np.generic):
        value = value.item()
    if _is_plain(value):
        return {"constant": value}
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        keys = sorted(value)
        return {"keys": keys, "items": [encode(value[key], tensors, as_tensor) for key in keys]}
    if isinstance(value, list | tuple):
        return {"items": [encode(item, tensors, as_tensor) for item in value]}
    if (tensor := as_tensor(value)) is None:
        raise NotEncodableError(f"it passes on a {type(value).__name__}, which is not a tensor")
    structure = {"tensor": len(tensors)}
    tensors.append(tensor)
    if (mask := getattr(value, "_keras_mask", None)) is not None:
        structure["mask"] = len(tensors)
        tensors.append(mask)
    return structure


def decode(
    structure: Json,
    tensors: Sequence[Any],
    like: Any = None,
    read_constant: Callable[[Json], Any] = lambda constant: constant,
) -> Any:
    """`like` is a value of the same structure, whose tuples stay tuples."""
    if "tensor" in structure:
        tensor = tensors[structure["tensor"]]
        if "mask" in structure:
            tensor._keras_mask = tensors[structure["mask"]]
        return tensor
    if "constant" in structure:
        return read_constant(structure["constant"]) if like is None else like
    keys = structure.get("keys", range(len(structure["items"])))
    items = {
        key: decode(item, tensors, None if like is None else like[key], read_constant)
        for key, item in zip(keys, structure["items"], strict=True)
    }
    if "keys" in structure:
        return {key: items[key] for key in like or keys}
    if isinstance(like, tuple):
        return like._make(items.values()) if hasattr(like, "_make") else tuple(items.values())
    return list(items.values())


def types_of(tensors: Sequence[Any]) -> list[Json]:
    def sizes(shape: Any) -> list[int | None] | None:
        return None if getattr(shape, "rank", 0) is None else list(shape)

    return [{"dtype": getattr(x.dtype, "name", x.dtype), "shape": sizes(x.shape)} for x in tensors]
