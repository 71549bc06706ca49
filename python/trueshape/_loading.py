"""Reading a model into the engine."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _live
from ._arrays import Path
from ._engine import Engine, Shapes, listed, named_shapes
from ._model import Model
from ._tracing.user_code import UserCode, handed_over


def _engine_for(path: Path, code: UserCode | None = None) -> Engine:
    return Engine(os.path.basename(os.path.abspath(path)), tracing=code)


def load_to_check(path: Path) -> Model:
    """Leaves the weights in their files, so it refuses every call once one of those has changed."""
    engine = _engine_for(path)
    return Model(engine, engine.load(path=path, only_to_check=True))


def load(
    path: Path | Any,
    *,
    custom_objects: Mapping[str, Any] | None = None,
    shapes: Shapes | None = None,
    outputs: str | Sequence[str] | None = None,
    signature: str | None = None,
    tags: str | Sequence[str] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Model:
    """Reads a file or a folder in any of the seven formats, or copies a live Keras model.

    `custom_objects` has the classes and functions that a Keras file names, as in Keras. `shapes`
    replaces the inputs' declared shapes: one, a list or a dictionary, in which a size may be a name
    or None. `seed` decides shuffling and dropout.
    """
    options: dict[str, Any] = {
        "shapes": named_shapes(shapes),
        "outputs": listed(outputs),
        "signature": signature,
        "tags": listed(tags),
        "threads": threads,
        "seed": seed,
    }
    if _live.is_keras_model(path):
        return _live.load(path, **options)
    engine = _engine_for(path, None if custom_objects is None else UserCode(custom_objects))
    with handed_over(path, engine.tracing):
        return Model(engine, engine.load(path=path, **options), seed)
