"""A Keras model that is in memory. It is saved to a temporary file, and read like any other."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._arrays import Samples
from ._engine import Engine
from ._model import Model
from ._tracing.framework import framework_of
from ._tracing.inputs import InputType, call_on, has_declared_inputs
from ._tracing.live_file import save_live_model
from ._tracing.user_code import UserCode, handed_over


def is_keras_model(model: object) -> bool:
    framework = framework_of(model)
    return framework is not None and isinstance(model, framework.keras.Model)


def _input_types(samples: Samples) -> Any:
    types = {name or i: InputType.of(array) for i, (name, array) in enumerate(samples.inputs)}
    if any(name for name, _ in samples.inputs):
        return types
    return types[0] if len(types) == 1 else list(types.values())


def _build(code: UserCode, samples: Samples) -> None:
    """Builds the model as `fit` would. Whatever that raises, the engine will find and explain."""
    model = code.model
    code.inputs = _input_types(samples)
    takes_numbers = isinstance(code.inputs, InputType) and code.inputs.dtype != "string"
    if isinstance(model, code.framework.keras.Sequential) and not model.built and takes_numbers:
        with contextlib.suppress(Exception):
            model.build(code.inputs.shape)
    if not has_declared_inputs(model):
        with contextlib.suppress(Exception):
            call_on(code, model, code.inputs)


@contextlib.contextmanager
def as_file(model: Any, samples: Samples | None = None) -> Iterator[tuple[Path, UserCode]]:
    """While this lasts, the engine can read the model from the path."""
    code = UserCode(model=model)
    has_arrays = samples and samples.inputs and all(hasattr(x, "shape") for _, x in samples.inputs)
    if samples and has_arrays and not has_declared_inputs(model):
        _build(code, samples)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.keras")
        save_live_model(code, path)
        with handed_over(path, code):
            yield path, code


def load(model: Any, samples: Samples | None = None, **options: Any) -> Model:
    """`samples` build a model that declares no inputs. `options` go to the engine's `load`."""
    with as_file(model, samples) as (path, code):
        engine = Engine(model.name, tracing=code)
        return Model(engine, engine.load(path=path, **options), options.get("seed", 0))
