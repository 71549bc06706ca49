"""Makes the user's layers and functions from a file's descriptions of them.

A file is data. Keras would unmarshal a function from it, or import a module that it names, so a
description reaches Keras only if all that it names is Keras's own or has been handed over.
"""

import copy
from typing import Any

from .framework import is_from_keras
from .parts import Json
from .user_code import UserCode

_FUNCTION_MODULES = ("activations", "constraints", "initializers", "losses", "metrics")
# The wrappers in which Keras stores plain data.
_DATA = ("bytes", "ellipsis", "keras_tensor", "numpy", "slice", "tensor", "tuple")


class UnsafeDescriptionError(Exception):
    pass


def _name_in(description: Json) -> str:
    if not isinstance(description, dict):
        return description if isinstance(description, str) else ""
    is_function = description.get("class_name") == "function"
    return str(description.get("config") if is_function else description.get("class_name"))


def find_object(code: UserCode, description: Json) -> Any:
    """The class or function that the user has handed over under this name, or None."""
    if isinstance(description, dict) and _has_keras_module(description):
        return None
    name = _name_in(description)
    registered = description.get("registered_name") if isinstance(description, dict) else None
    known = {**code.framework.keras.saving.get_custom_objects(), **code.objects}
    # Keras registers a class as "package>Name".
    for key in (registered, name, name.rpartition(">")[2]):
        found = known.get(key) if isinstance(key, str) and key != "function" else None
        if found is not None:
            return None if is_from_keras(found) and _is_named(found, name) else found
    return None


def _is_named(thing: object, name: str) -> bool:
    return getattr(thing, "__name__", None) == name


def _has_keras_module(description: dict[str, Json]) -> bool:
    return str(description.get("module")).partition(".")[0] in ("keras", "tf_keras")


def _require_safe_object(code: UserCode, description: dict[str, Json]) -> None:
    kind = description["class_name"]
    if kind in ("Lambda", "TorchModuleWrapper", "TFSMLayer", "__lambda__"):
        config = description.get("config")
        if kind != "Lambda" or not isinstance(config, dict) or not names_its_function(code, config):
            raise UnsafeDescriptionError(f"its settings hold a {kind}, which would run stored code")
    elif kind not in [f"__{name}__" for name in _DATA] and not find_object(code, description):
        module = description.get("module")
        is_trusted = _has_keras_module(description) and (
            kind != "function" or str(module).endswith(_FUNCTION_MODULES)
        )
        if module is not None and not is_trusted:
            raise UnsafeDescriptionError(f"it needs `{_name_in(description)}` as a custom object")


def require_safe(code: UserCode, json: Json) -> None:
    if isinstance(json, dict) and "class_name" in json:
        _require_safe_object(code, json)
    if isinstance(json, dict) and "lambda" in [json.get(key) for key in json if "_type" in key]:
        raise UnsafeDescriptionError("its settings hold a lambda, which would run stored code")
    for item in json.values() if isinstance(json, dict) else json if isinstance(json, list) else ():
        require_safe(code, item)


def names_its_function(code: UserCode, config: dict[str, Json]) -> bool:
    """Whether a Lambda stores only the name of a function, and that has been handed over."""
    return find_object(code, config.get("function")) is not None


def _with_tuples(json: Json) -> Any:
    if isinstance(json, list):
        return [_with_tuples(item) for item in json]
    if not isinstance(json, dict):
        return json
    if json.get("class_name") == "__tuple__" and "items" in json:
        return tuple(_with_tuples(json["items"]))
    return {key: _with_tuples(item) for key, item in json.items()}


def instantiate(code: UserCode, kind: Any, config: Json) -> Any:
    require_safe(code, config)
    framework = code.framework
    safe_mode = framework.internal("saving.serialization_lib").SafeModeScope(True)
    with safe_mode, framework.keras.saving.custom_object_scope(code.objects):
        settings = _with_tuples(copy.deepcopy(config)) if isinstance(config, dict) else {}
        return kind.from_config(settings) if hasattr(kind, "from_config") else kind(**settings)


def find_function(code: UserCode, description: Json) -> Any:
    """The user's activation, regulariser, constraint, loss or metric, or None."""
    config = description.get("config") if isinstance(description, dict) else None
    found = find_object(code, description)
    if isinstance(found, type):
        return instantiate(code, found, config)
    if found is not None or not isinstance(config, dict) or "fn" not in config:
        return found
    function = find_object(code, config["fn"])
    if function is None:
        return None
    keras = code.framework.keras
    settings = {key: value for key, value in config.items() if key != "fn"}
    if description.get("class_name") == "MeanMetricWrapper":
        return keras.metrics.MeanMetricWrapper(function, **settings)
    return loss_wrapper(code)(function, **settings)


def loss_wrapper(code: UserCode) -> Any:
    framework = code.framework
    return framework.internal(
        "losses.losses" if framework.is_keras3 else "losses"
    ).LossFunctionWrapper
