"""Makes the user's layers and functions from a file's descriptions of them.

A file is data. Keras would unmarshal a function from it, or import a module that it names, so a
description reaches Keras only if all that it names is Keras's own or has been handed over.
"""

from typing import Any

from .framework import is_from_keras
from .harmless import UnsafeDescriptionError, has_keras_module, require_harmless
from .parts import Json
from .user_code import UserCode


def _name_in(description: Json) -> str:
    if not isinstance(description, dict):
        return description if isinstance(description, str) else ""
    is_function = description.get("class_name") == "function"
    return str(description.get("config") if is_function else description.get("class_name"))


def _handed_over(code: UserCode, description: Json) -> tuple[str, Any] | None:
    if isinstance(description, dict) and has_keras_module(description):
        return None
    name = _name_in(description)
    registered = description.get("registered_name") if isinstance(description, dict) else None
    known = {**code.framework.keras.saving.get_custom_objects(), **code.objects}
    # Keras registers a class as "package>Name".
    for key in (registered, name, name.rpartition(">")[2]):
        found = known.get(key) if isinstance(key, str) and key != "function" else None
        if found is not None:
            return None if is_from_keras(found) and _is_named(found, name) else (str(key), found)
    return None


def find_object(code: UserCode, description: Json) -> Any:
    """The class or function that the user has handed over under this name, or None."""
    found = _handed_over(code, description)
    return found[1] if found else None


def _is_named(thing: object, name: str) -> bool:
    return getattr(thing, "__name__", None) == name


def _made_safe_object(code: UserCode, description: dict[str, Json]) -> dict[str, Json]:
    """Keras goes by other members than we do, so all of them are made to name the same thing."""
    kind, config = description["class_name"], description.get("config")
    if found := _handed_over(code, description):
        names = {"config" if kind == "function" else "class_name": found[0]}
        no_module = {"module": None} if "module" in description else {}
        return description | names | no_module | {"registered_name": found[0]}
    is_named_lambda = (
        kind == "Lambda" and isinstance(config, dict) and names_its_function(code, config)
    )
    if not is_named_lambda:
        require_harmless(code.framework, description, _name_in(description))
    elif "module" in description:
        return description | {"module": "keras.layers", "registered_name": None}
    return description | ({"registered_name": None} if "registered_name" in description else {})


def made_safe(code: UserCode, json: Json) -> Json:
    """A copy that Keras may be given. Raises if there can be none."""
    if isinstance(json, list):
        return [made_safe(code, item) for item in json]
    if not isinstance(json, dict):
        return json
    if "lambda" in [json[key] for key in json if key.endswith("_type")]:
        raise UnsafeDescriptionError("its settings hold a lambda, which would run stored code")
    safe = _made_safe_object(code, json) if "class_name" in json else json
    return {key: made_safe(code, item) for key, item in safe.items()}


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
    settings = _with_tuples(made_safe(code, config)) if isinstance(config, dict) else {}
    framework = code.framework
    safe_mode = framework.internal("saving.serialization_lib").SafeModeScope(True)
    with safe_mode, framework.keras.saving.custom_object_scope(code.objects):
        return kind.from_config(settings)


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
    settings = {key: value for key, value in made_safe(code, config).items() if key != "fn"}
    if description.get("class_name") == "MeanMetricWrapper":
        return keras.metrics.MeanMetricWrapper(function, **settings)
    return loss_wrapper(code)(function, **settings)


def loss_wrapper(code: UserCode) -> Any:
    framework = code.framework
    return framework.internal(
        "losses.losses" if framework.is_keras3 else "losses"
    ).LossFunctionWrapper
