"""Which of Keras's own classes and functions a model file may name."""

import sys
from typing import Any

from .framework import Framework, is_from_keras
from .parts import Json

# The wrappers in which Keras stores plain data.
_DATA = ("bytes", "ellipsis", "keras_tensor", "numpy", "slice", "tensor", "tuple")
_KINDS_OF_CLASS = {
    *("Layer", "Operation", "Initializer", "Regularizer", "Constraint", "Loss", "Metric"),
    *("DTypePolicy", "Policy", "LearningRateSchedule"),
}
_KINDS_OF_FUNCTION = ("activations", "losses", "metrics")
# These run whatever code or file their settings name.
_RUN_THEIR_SETTINGS = {
    *("Lambda", "__lambda__", "TorchModuleWrapper", "TFSMLayer", "JaxLayer", "FlaxLayer"),
    *("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer", "ClassMethod", "InstanceMethod"),
    *("InstanceProperty", "deserialize", "get"),
}


class UnsafeDescriptionError(Exception):
    pass


def has_keras_module(description: dict[str, Json]) -> bool:
    return str(description.get("module")).partition(".")[0] in ("keras", "tf_keras")


def _look_up(framework: Framework, module: str, name: str) -> Any:
    """Imports nothing."""
    steps = module.split(".")[1:]
    home: Any = sys.modules.get(".".join([framework.package, *steps]))
    return getattr(home, name, None)


def require_harmless(framework: Framework, description: dict[str, Json], name: str) -> None:
    if name in _RUN_THEIR_SETTINGS:
        raise UnsafeDescriptionError(f"its settings hold a {name}, which would run stored code")
    # Without a module, Keras looks only among its own layers, initializers and the like.
    if name in [f"__{kind}__" for kind in _DATA] or description.get("module") is None:
        return
    found = (
        _look_up(framework, description["module"], name) if has_keras_module(description) else None
    )
    if isinstance(found, type):
        is_harmless = any(base.__name__ in _KINDS_OF_CLASS for base in found.__mro__)
    else:
        home = str(getattr(found, "__module__", "")).split(".")
        is_harmless = any(kind in home for kind in _KINDS_OF_FUNCTION)
    if (
        not is_harmless
        or not is_from_keras(found)
        or getattr(found, "__name__", "") in _RUN_THEIR_SETTINGS
    ):
        raise UnsafeDescriptionError(f"it needs `{name}` as a custom object")
