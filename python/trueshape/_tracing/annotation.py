"""Marks the Python parts in a model's configuration, and describes them to the engine."""

from functools import partial
from typing import Any

from . import custom_objects
from .failures import describe
from .framework import is_from_keras, is_user_function
from .inputs import declare_inputs
from .live_file import plain_configs, serializable, settings_with_rate
from .parts import ANNOTATION, Json
from .user_code import LOCK, UserCode

_FUNCTION_SETTINGS = ("activation", "regularizer", "constraint")
_OWN_STEPS = {"training": "train_step", "evaluation": "test_step"}
Scope = tuple[str, ...]


def _is_description(json: Json) -> bool:
    return isinstance(json, dict) and "class_name" in json and "config" in json


def _name_in(description: Json) -> str:
    config = description["config"]
    name = description.get("name") or (config.get("name") if isinstance(config, dict) else None)
    return str(name or "")


def _overrides(layer: Any, method: str) -> bool:
    return hasattr(layer, method) and not is_from_keras(getattr(layer, method))


class _Annotator:
    def __init__(self, code: UserCode, known_classes: set[str], unsaveable: dict[int, str]) -> None:
        self.code = code
        self.framework = code.framework
        self.known_classes = known_classes | {"Functional", "InputLayer", "Model", "Sequential"}
        self.unsaveable = unsaveable
        self.has_unbuilt_layers = False
        self._places: dict[int, str] = {}

    def is_python(self, layer: Any) -> bool:
        keras = self.framework.keras
        if not isinstance(layer, self.framework.Layer):
            return False  # a function of `keras.ops`
        if not is_from_keras(layer) or isinstance(layer, keras.layers.Lambda):
            return True
        if isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
            return not all(map(is_from_keras, self.framework.layers_within(layer)))
        if isinstance(layer, keras.Sequential) and not layer.built:
            return self.code.inputs is not None  # the data has failed to build it
        # Keras 2 makes a partial for each regulariser. No file holds any other such function.
        penalties = [penalty.args[0] for penalty in self.framework.penalties(layer)]
        is_known = type(layer).__name__ in self.known_classes
        return not is_known or not all(isinstance(penalty, partial) for penalty in penalties)

    def annotate_live(self, description: Json, layer: Any, is_own_object: bool = True) -> None:
        """`is_own_object` is false where Keras makes several layers from the one description."""
        if self.is_python(layer):
            description[ANNOTATION] = self._describe(layer)
            return
        if is_own_object:
            part = self.code.part(layer, "layer")
            part.variables = self.framework.own_variables(layer)
            description[ANNOTATION] = {"id": part.id}
        config = description["config"]
        for key, value in config.items():
            held = getattr(layer, key, getattr(layer, f"_{key}", None))
            if key == "layer" and hasattr(layer, "forward_layer"):
                self.annotate_live(value, layer.forward_layer, False)
            elif key in ("layers", "cells") and isinstance(value, list):
                self._annotate_listed(value, getattr(layer, "operations", held), is_own_object)
            elif _is_description(value) and isinstance(held, self.framework.Layer):
                self.annotate_live(value, held, is_own_object)
            elif key.endswith(_FUNCTION_SETTINGS) and is_user_function(held):
                config[key] = self.code.stand_in(held, "function", value)

    def _annotate_listed(self, descriptions: list[Json], held: Any, is_own_object: bool) -> None:
        inputs = self.framework.keras.layers.InputLayer
        layers = [layer for layer in held if not isinstance(layer, inputs)]
        by_name = {layer.name: layer for layer in layers}
        listed = [each for each in descriptions if each["class_name"] != "InputLayer"]
        for position, description in enumerate(listed):
            # A user's `get_config` may leave out the name.
            name = _name_in(description)
            if (layer := by_name.get(name) if name else layers[position]) is not None:
                self.annotate_live(description, layer, is_own_object)

    def annotate_stored(self, description: Json, scope: Scope) -> None:
        if kind := self._class_to_make(description):
            description[ANNOTATION] = self._make(kind, description, scope)
            return
        config = description["config"]
        # Before Keras 2.2.3, a Sequential's configuration was just its layers.
        for key, value in config.items() if isinstance(config, dict) else [("layers", config)]:
            if key.endswith(_FUNCTION_SETTINGS) and not self._is_layer_class(value):
                if function := custom_objects.find_function(self.code, value):
                    config[key] = self.code.stand_in(function, "function", value)
            elif key in ("layers", "layer", "activation"):
                for position, inner in enumerate(value if isinstance(value, list) else [value]):
                    if _is_description(inner):
                        self.annotate_stored(inner, (*scope, _name_in(inner) or str(position)))

    def _is_layer_class(self, description: Json) -> bool:
        found = custom_objects.find_object(self.code, description)
        return isinstance(found, type) and issubclass(found, self.framework.Layer)

    def _has_custom_layer(self, json: Json) -> bool:
        if _is_description(json) and self._is_layer_class(json):
            return True
        items = json.values() if isinstance(json, dict) else json if isinstance(json, list) else ()
        return any(map(self._has_custom_layer, items))

    def _class_to_make(self, description: Json) -> Any:
        if self._is_layer_class(description):
            return custom_objects.find_object(self.code, description)
        name, config = description["class_name"], description["config"]
        if (name == "Lambda" and custom_objects.names_its_function(self.code, config)) or (
            name in ("RNN", "Bidirectional") and self._has_custom_layer(config)
        ):
            return getattr(self.framework.keras.layers, name)
        return None

    def _make(self, kind: Any, description: Json, scope: Scope) -> Json:
        is_new = scope not in self.code.made
        if is_new:
            try:
                made = custom_objects.instantiate(self.code, kind, description["config"])
            except Exception as error:
                made = error
                self.code.part(made, "layer").obstacle = describe(error, lead="it cannot be made: ")
            self.code.made[scope] = made
        layer = self.code.made[scope]
        name = _name_in(description) or getattr(layer, "name", kind.__name__)
        if is_new or isinstance(layer, Exception):
            self.has_unbuilt_layers |= is_new
            number = self.code.part(layer, "layer").id
            empty: Json = {"weights": [], "sublayers": []}
            return {"id": number, "is_python": True, "name": name, "class": kind.__name__, **empty}
        return {**self._describe(layer), "name": name}

    def _describe(self, layer: Any) -> Json:
        part = self.code.part(layer, "layer")
        if part.variables is None:
            part.traces.clear()
        part.is_python = True
        part.variables = self.framework.own_variables(layer)
        described = {
            "id": part.id,
            "is_python": True,
            "name": layer.name,
            "class": type(layer).__name__,
            "is_model": isinstance(layer, self.framework.keras.Model),
            "trainable": bool(layer.trainable),
            "weights": [self._describe_weight(layer, variable) for variable in part.variables],
            "sublayers": self._describe_sublayers(layer),
        }
        described["own_weights_last"] = described["is_model"] and not self.framework.is_keras3
        if reason := self.unsaveable.get(id(layer)):
            described["unsaveable"] = reason
        if _overrides(layer, "save_own_variables") and part.variables:
            said = "it has its own `save_own_variables`, so its stored weights cannot be told apart"
            part.obstacle = {"kind": "untraceable", "message": said}
        return described

    def _describe_weight(self, layer: Any, variable: Any) -> Json:
        described = {
            "name": variable.name.rpartition("/")[2].partition(":")[0],
            "is_learnt": self.framework.is_learnt(layer, variable),
        }
        for key in ("regularizer", "constraint"):
            if (function := getattr(variable, key, None)) is None:
                continue
            is_users = is_user_function(function)
            described[key] = (
                self.code.stand_in(function, "function")
                if is_users
                else self.framework.serialize(function)
            )
        return described

    def _describe_sublayers(self, layer: Any) -> list[Json]:
        described = []
        for child in self.framework.children(layer):
            if self.is_python(child):
                description = {"class_name": type(child).__name__, "config": {"name": child.name}}
            elif child.built or child.weights:
                description = serializable(self.framework.serialize(child))
            else:
                continue  # it has never been called, so no file has weights for it
            place = self._place_of(child, layer)
            self.annotate_live(description, child)
            described.append({"place": place, "layer": description})
        return described

    def _place_of(self, child: Any, parent: Any) -> str:
        """Empty for a shared layer that a `.keras` file holds under another parent."""
        if id(parent) not in self._places:
            outermost = parent if self.code.model is None else self.code.model
            self._places = self.framework.places_within(outermost) | self._places
        folder = f"{self._places.get(id(parent), '')}/".lstrip("/")
        place = self._places.get(id(child), "")
        return place.removeprefix(folder) if place.startswith(folder) else ""

    def annotate_compilation(self, nested: Json, role: str) -> Json:
        if isinstance(nested, list):
            return [self.annotate_compilation(item, role) for item in nested]
        if isinstance(nested, dict) and nested.get("class_name") in (None, "__tuple__"):
            return {
                key: item if key == "class_name" else self.annotate_compilation(item, role)
                for key, item in nested.items()
            }
        function = custom_objects.find_function(self.code, nested)
        # It is spelt anew, since a `.keras` file could not hold it as an `.h5` file does.
        return nested if function is None else self.code.stand_in(function, role)

    def annotate_schedule(self, optimizer: Json) -> None:
        settings = settings_with_rate(optimizer)
        stored = settings.get("learning_rate")
        if _is_description(stored) and (rate := custom_objects.find_function(self.code, stored)):
            settings["learning_rate"] = self.code.stand_in(rate, "schedule")

    def annotate_subclass(self, description: Json) -> None:
        annotation = description[ANNOTATION]
        model = self.code.made.get((), self.code.model)
        annotation |= declare_inputs(self.code, model, description.get("build_config"))
        annotation["own_steps"] = {
            job: next(filter(partial(_overrides, model), (step, "compute_loss")), None)
            for job, step in _OWN_STEPS.items()
        }
        annotation["has_own_prediction"] = _overrides(model, "predict_step")


def annotate(code: UserCode, request: Json) -> Json:
    model, compilation = request["model"], request["compile"]
    code.wants_keras3 = request["is_keras3"]
    with LOCK, plain_configs(code) as unsaveable:
        annotator = _Annotator(code, set(" ".join(request["known_classes"]).split()), unsaveable)
        if code.model is not None:
            annotator.annotate_live(model, code.model)
        else:
            annotator.annotate_stored(model, ())
            for key in {"loss", "metrics", "weighted_metrics"} & set(compilation or ()):
                role = "loss" if key == "loss" else "metric"
                compilation[key] = annotator.annotate_compilation(compilation[key], role)
            for key in {"optimizer", "optimizer_config"} & set(compilation or ()):
                annotator.annotate_schedule(compilation[key])
        if model.get(ANNOTATION, {}).get("is_python"):
            annotator.annotate_subclass(model)
    is_unfinished = annotator.has_unbuilt_layers
    return {"model": model, "compile": compilation, "has_unbuilt_layers": is_unfinished}
