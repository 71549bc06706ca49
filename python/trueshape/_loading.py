"""Reading a model into the engine."""

import os
from collections.abc import Sequence

from ._arrays import Path
from ._engine import Engine, Shapes, listed, named_shapes
from ._model import Model


def _engine_for(path: Path) -> Engine:
    return Engine(os.path.basename(os.path.abspath(path)))


def load_to_check(path: Path) -> Model:
    """Leaves the weights in their files, so it refuses every call once one of those has changed."""
    engine = _engine_for(path)
    return Model(engine, engine.load(path=path, only_to_check=True))


def load(
    path: Path,
    *,
    shapes: Shapes | None = None,
    outputs: str | Sequence[str] | None = None,
    signature: str | None = None,
    tags: str | Sequence[str] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Model:
    """Reads a file or a folder in any of the seven formats.

    `shapes` replaces the inputs' declared shapes: one, a list or a dictionary, in which a size may
    be a name or None. `seed` decides shuffling and dropout.
    """
    engine = _engine_for(path)
    kind = engine.load(
        path=path,
        shapes=named_shapes(shapes),
        outputs=listed(outputs),
        signature=signature,
        tags=listed(tags),
        threads=threads,
        seed=seed,
    )
    return Model(engine, kind, seed)
