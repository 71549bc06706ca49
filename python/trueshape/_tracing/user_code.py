"""The Python code that a user has handed over, and the models that it is for."""

import contextlib
import importlib.machinery
import itertools
import os
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from .framework import Framework, default_framework, framework_of, is_from_keras
from .parts import ANNOTATION, Json, Part

# Tracing changes classes of Keras for a moment, so only one thread may trace at a time.
LOCK = threading.RLock()


class UserCode:
    """A live model, or the custom objects for a file. The engine's model needs it to stay alive."""

    def __init__(self, objects: Mapping[str, Any] | None = None, model: Any = None) -> None:
        self.objects = dict(objects or {})
        self.model = model
        # The data, or the types of the data, that a model without declared inputs was called on.
        self.inputs: Any = None
        # The layers that were made from a file, by the names that lead to them.
        self.made: dict[tuple[str, ...], Any] = {}
        # Variables that are no weights of the model, with the values that traces hold of them.
        self.constants: dict[int, tuple[Any, Any]] = {}
        self.wants_keras3 = True
        self._parts: dict[tuple[int, str], Part] = {}

    @property
    def framework(self) -> Framework:
        targets = (part.target for part in self._parts.values())
        known = itertools.chain([self.model], self.objects.values(), targets)
        return next(filter(None, map(framework_of, known)), None) or default_framework(
            self.wants_keras3
        )

    def part(self, target: Any, role: str) -> Part:
        if (id(target), role) not in self._parts:
            self._parts[id(target), role] = Part(self, target, role)
        return self._parts[id(target), role]

    def layer_part(self, layer: Any) -> Part | None:
        return self._parts.get((id(layer), "layer"))

    def layer_parts(self) -> list[Part]:
        return [part for part in self._parts.values() if part.role == "layer"]

    def stand_in(self, function: Any, role: str, saved_as: Json = None) -> Json:
        """What takes a function's place in a configuration."""
        part = self.part(function, role)
        framework = self.framework
        name = framework.name_of(function)
        annotation = {"id": part.id, "name": name, "is_python": True, "is_function": True}
        annotation["is_keras3"] = framework.is_keras3
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # they are about saving, which may never happen
                annotation["saved_as"] = saved_as or framework.serialize(function)
        except Exception as error:
            annotation["unsaveable"] = str(error).strip().splitlines()[0]
        described = {"class_name": "function", "config": name, "registered_name": name}
        return {**described, ANNOTATION: annotation}

    def custom_objects(self) -> dict[str, Any]:
        """What a file that is saved from the model must be loaded with."""
        objects = dict(self.objects)
        for part in self._parts.values():
            wrapped = [getattr(part.target, name, None) for name in ("function", "fn", "_fn")]
            for thing in filter(callable, [part.target, *wrapped]):
                named = thing if hasattr(thing, "__name__") else type(thing)
                if is_from_keras(named) or (named.__name__ == "<lambda>" and part.role == "layer"):
                    continue
                name = self.framework.keras.saving.get_registered_name(named)
                if name == "<lambda>" or objects.setdefault(name, named) is not named:
                    raise TypeError(f"the name `{name}` does not tell which Python code is meant")
        return objects

    def functions(self) -> list[Any]:
        """The activations, losses and the like."""
        return [part.target for part in self._parts.values() if part.role != "layer"]

    def forget_traces(self) -> None:
        self.constants.clear()
        for part in self._parts.values():
            part.traces.clear()

    def changed_constants(self) -> list[str]:
        """The names of the variables whose values have changed since they were traced."""
        return [
            variable.name
            for variable, value in self.constants.values()
            if (variable.numpy() != value).any()
        ]


class _Handed(threading.local):
    def __init__(self) -> None:
        self.by_path: dict[str, UserCode] = {}


_handed = _Handed()
# The objects of the command's --custom-objects, and the code of each model that it has read.
_imported: list[dict[str, Any]] = []
_command_models: dict[str, UserCode] = {}


@contextlib.contextmanager
def handed_over(path: str | os.PathLike[str], code: UserCode | None) -> Iterator[None]:
    """While this lasts, the engine reads the model at `path` with this code."""
    earlier = _handed.by_path
    _handed.by_path = {**earlier, str(Path(path)): code} if code else earlier
    try:
        yield
    finally:
        _handed.by_path = earlier


def code_for(path: str) -> Any:
    if not _imported:
        return _handed.by_path.get(str(Path(path)))
    objects = {name: value for names in _imported for name, value in names.items()}
    return _command_models.setdefault(path, UserCode(objects))


def _run_as_module(path: str) -> ModuleType:
    module = ModuleType(Path(path).stem)
    module.__file__ = path
    sys.modules.setdefault(module.__name__, module)
    importlib.machinery.SourceFileLoader(module.__name__, path).exec_module(module)
    return module


def _is_users_own(thing: object, folder: Path) -> bool:
    """A model file must not reach whatever else the user's code imports, such as `os.system`."""
    if not callable(thing) or is_from_keras(thing):
        return False
    if isinstance(thing, type) and framework_of(thing):
        return True
    module = sys.modules.get(getattr(thing, "__module__", ""))
    source = getattr(getattr(thing, "__code__", None), "co_filename", None)
    file = Path(source or getattr(module, "__file__", None) or os.devnull).resolve()
    return file.is_relative_to(folder) and "site-packages" not in file.relative_to(folder).parts


def import_file(path: str) -> None:
    """Takes the file's `custom_objects` dictionary, or else its own classes and functions."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    sys.path.insert(0, str(Path(path).resolve().parent))
    # What the file prints must not get into the command's own output.
    with contextlib.redirect_stdout(sys.stderr):
        names = vars(_run_as_module(path))
    chosen = names.get("custom_objects")
    if not isinstance(chosen, Mapping):
        folder = Path(path).resolve().parent
        chosen = {name: value for name, value in names.items() if _is_users_own(value, folder)}
    _imported.append(dict(chosen))
