"""pandas's DataFrames and Series as arrays. Only a user who has one has imported pandas."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# A model's inputs or outputs, each with its shape if that is known.
Ports = Mapping[str, tuple[Any, ...] | None]


def _is_instance(value: object, class_name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), class_name, ()))


def is_frame(value: object) -> bool:
    return _is_instance(value, "DataFrame")


def is_series(value: object) -> bool:
    return _is_instance(value, "Series")


def _quoted(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _is_text(array: Array) -> bool:
    return array.dtype.kind in "SUOT"


def column_array(column: Any) -> Array:
    """Numbers or text. If the cells hold lists or arrays of one shape, it has their axes too."""
    subject = "the Series" if column.name is None else f"the column `{column.name}`"
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiubc":
        return np.asarray(column)
    if (missing := np.asarray(column.isna())).any():
        raise ValueError(
            f"{subject} has no value in row {column.index[missing.argmax()]}; "
            "fill such cells with `fillna`, or drop their rows with `dropna`"
        )
    cells = column.tolist()
    if all(isinstance(cell, str | bytes) for cell in cells):
        return np.array(cells, object)
    if any(isinstance(cell, str | bytes) for cell in cells):
        raise ValueError(f"{subject} mixes text with other values; convert it with `astype`")
    try:
        array = np.array(cells)
    except ValueError:
        raise ValueError(f"the cells of {subject} differ in shape") from None
    if array.dtype.kind not in "fiubcSU":
        raise ValueError(f"{subject} holds {type(cells[0]).__name__}, and not numbers or text")
    return array


def _columns(frame: Any) -> list[Any]:
    return [frame.iloc[:, position] for position in range(frame.shape[1])]


def frame_array(frame: Any) -> Array:
    """One row for each of the frame's, as Keras makes it."""
    if frame.shape[1] == 0:
        raise ValueError("the DataFrame has no columns")
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes):
        return np.ascontiguousarray(frame)
    columns = [(column.name, column_array(column)) for column in _columns(frame)]
    if nested := [name for name, array in columns if array.ndim > 1]:
        raise ValueError(
            f"the cells of the column {_quoted(nested[:1])} are arrays, so it can only feed an "
            "input of its own name"
        )
    text = [name for name, array in columns if _is_text(array)]
    if 0 < len(text) < len(columns):
        raise ValueError(
            f"the DataFrame has text in {_quoted(text)} and numbers in its other columns, so it "
            "cannot be one array; drop the text, or encode it with `pandas.get_dummies`"
        )
    return np.stack([array for _, array in columns], axis=1)


def _column_for(frame: Any, name: str, shape: tuple[Any, ...] | None) -> Array:
    positions = [i for i, label in enumerate(frame.columns) if str(label) == name]
    if len(positions) > 1:
        raise ValueError(f"the DataFrame has {len(positions)} columns named `{name}`")
    array = column_array(frame.iloc[:, positions[0]])
    return array[:, None] if array.ndim == 1 and shape and len(shape) == 2 else array


def _fills_alone(column: Array, shape: tuple[Any, ...] | None) -> bool:
    """Whether a column is all that an input or an output of this shape takes."""
    return column.shape[1:] not in ((), (1,)) or (shape is not None and shape[1:] in ((), (1,)))


def split_frame(frame: Any, ports: Ports, needs_all: bool) -> list[tuple[str, Array]]:
    """The columns that are named as `ports` are, or else the whole frame for the only one."""
    labels = [str(label) for label in frame.columns]
    found = [(name, _column_for(frame, name, ports[name])) for name in ports if name in labels]
    if len(ports) <= 1:
        is_by_name = found and _fills_alone(found[0][1], ports[found[0][0]])
        return found if is_by_name else [("", frame_array(frame))]
    if needs_all and len(found) < len(ports):
        missing = [name for name in ports if name not in labels]
        raise ValueError(
            "the model has several inputs, and the DataFrame has no column for "
            f"{_quoted(missing)}; its columns are {_quoted(labels)}"
        )
    return found or [("", frame_array(frame))]
