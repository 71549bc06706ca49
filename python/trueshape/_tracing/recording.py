"""Runs a user's code on symbolic tensors, with its calls of Keras layers left as single nodes."""

import contextlib
import functools
import inspect
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from . import structure
from .failures import is_generated_file, is_users_file
from .framework import Framework
from .inputs import map_inputs
from .parts import Json, Part

# What the nodes that stand for a layer's call, and for a fresh random seed, are named.
CALL_TOKEN = "trueshape_call:"
SEED_NAME = "trueshape_seed"


class Graph(tf.__internal__.FuncGraph):  # type: ignore[misc]
    """Remembers the user's line behind each op, and an op that TensorFlow has refused."""

    def __init__(self) -> None:
        super().__init__("traced")
        self._add_control_dependencies = True  # orders the effects within branches and loops
        self.lines: dict[str, tuple[str, int]] = {}
        self.refused: tuple[str, list[Any], Any, tuple[str, int] | None] | None = None

    def _create_op_internal(self, op_type: str, inputs: Any, *rest: Any, **named: Any) -> Any:
        try:
            op = super()._create_op_internal(op_type, inputs, *rest, **named)
        except ValueError:
            attributes = rest[3] if len(rest) > 3 else named.get("attrs")
            self.refused = op_type, [self.capture(x) for x in inputs], attributes, _users_line()
            raise
        self.refused = None
        if line := _users_line():
            self.lines[op.name] = line
        return op

    def placeholders(self, types: Sequence[Json]) -> list[Any]:
        with self.as_default():
            return [tf.compat.v1.placeholder(each["dtype"], each["shape"]) for each in types]


def _users_line() -> tuple[str, int] | None:
    frame: Any = sys._getframe(2)
    while frame and frame.f_code is not Recording.run.__code__:
        if is_users_file(frame.f_code.co_filename):
            return frame.f_code.co_filename, frame.f_lineno
        if is_generated_file(frame.f_code.co_filename):
            from tensorflow.python.util.tf_stack import extract_stack

            lines = [(each.filename, each.lineno) for each in extract_stack()]
            return next((line for line in reversed(lines) if is_users_file(line[0])), None)
        frame = frame.f_back
    return None


def as_tensor(value: Any) -> Any:
    is_variable = isinstance(value, tf.Variable) or hasattr(value, "__tf_tensor__")
    if isinstance(value, tf.Tensor | np.ndarray) or is_variable:
        return tf.convert_to_tensor(value)
    return None


class _Active(threading.local):
    # The recording that takes this thread's calls of layers, if any does.
    recording: "Recording | None" = None
    # Whether this thread is running a user's code for us, so that Keras must keep nothing of it.
    is_tracing = False


_active = _Active()


@contextlib.contextmanager
def _replaced(owner: Any, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Other threads keep the original. `replacement` is given it as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*arguments: Any, **keywords: Any) -> Any:
        chosen = functools.partial(replacement, original) if _active.is_tracing else original
        return chosen(*arguments, **keywords)

    setattr(owner, name, method)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _call(original: Any, layer: Any, /, *arguments: Any, **keywords: Any) -> Any:
    recording = _active.recording
    if recording is None or not (part := recording.part_called_as(layer)):
        return original(layer, *arguments, **keywords)
    return recording.call_layer(part, functools.partial(original, layer), arguments, keywords)


def _add_loss(original: Any, layer: Any, /, *arguments: Any, **keywords: Any) -> None:
    [losses, *_] = [*arguments, *keywords.values()]
    for loss in tf.nest.flatten(losses):
        if callable(loss):
            original(layer, loss)  # Keras 2 is building the layer, and this is a regulariser
        elif _active.recording and loss is not None:
            _active.recording.losses.append(tf.convert_to_tensor(loss))


def _add_metric(_: Any, layer: Any, /, value: Any, name: str = "", **keywords: Any) -> None:
    if _active.recording:
        _active.recording.metric_names.append(name or layer.name)


def _next_seed(*_: Any, **keywords: Any) -> Any:
    """The engine draws its own random numbers, as it does for dropout."""
    return tf.identity(tf.random.uniform([2], maxval=2**31 - 1, dtype="int32"), SEED_NAME)


@contextlib.contextmanager
def watching(framework: Framework, recording: "Recording | None") -> Iterator[None]:
    """Without a recording, layers run as usual, but their losses and seeds stay untouched."""
    earlier = _active.recording, _active.is_tracing
    with contextlib.ExitStack() as stack:
        if not _active.is_tracing:
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            stack.enter_context(_replaced(framework.Layer, "__call__", _call))
            stack.enter_context(_replaced(framework.Layer, "add_loss", _add_loss))
            if framework.is_keras3:
                generator = framework.keras.random.SeedGenerator
                stack.enter_context(_replaced(generator, "next", _next_seed))
            else:
                stack.enter_context(_replaced(framework.Layer, "add_metric", _add_metric))
        _active.recording, _active.is_tracing = recording, True
        try:
            yield
        finally:
            _active.recording, _active.is_tracing = earlier


def rehearse(framework: Framework, types: Sequence[Json], run: Callable[[list[Any]], Any]) -> Any:
    """Runs code on symbols in a graph that is thrown away. Returns its results, and their types."""
    graph = Graph()
    tensors: list[Any] = []
    with graph.as_default(), watching(framework, None):
        results = run(graph.placeholders(types))
        outputs = structure.encode(results, tensors, as_tensor)
    return results, outputs, structure.types_of(tensors)


def rehearse_on_inputs(framework: Framework, model: Any, inputs: Any) -> None:
    """In both modes, since some layers may be called, and so built, in only one."""
    for training in (False, True):
        with Graph().as_default(), watching(framework, None):
            symbols = map_inputs(lambda x: tf.compat.v1.placeholder(x.dtype, x.shape), inputs)
            model(symbols, training=training)


def _by_name(layer: Any, arguments: Sequence[Any], keywords: Json) -> tuple[list[Any], Json]:
    """Returns a call's first argument in a list, and all the others by name."""
    names = [*inspect.signature(layer.call).parameters.values()]
    if any(p.kind == p.VAR_POSITIONAL for p in names[: len(arguments)]):
        return list(arguments), dict(keywords)
    named = {p.name: value for p, value in zip(names, arguments, strict=False)} | keywords
    return [named.pop(names[0].name)] if names and names[0].name in named else [], named


class Recording:
    def __init__(self, part: Part, training: bool, trace: Callable[[Part, Json], Any]) -> None:
        self.part = part
        self.framework = part.code.framework
        self.training = training
        self.trace = trace
        self.graph = Graph()
        self.calls: list[Json] = []
        self.losses: list[Any] = []
        self.metric_names: list[str] = []
        self._context: Any = None

    def run(self, code: Callable[[], Any]) -> Any:
        with self.graph.as_default(), watching(self.framework, self):
            return code()

    def part_called_as(self, layer: Any) -> Part | None:
        """None for a layer whose ops belong in this trace."""
        if layer is self.part.target or self.part.role != "layer":
            return None
        return self.part.code.layer_part(layer)

    @property
    def training_now(self) -> bool:
        """In some releases, the `training` of one call holds for the later ones too."""
        return self.training if self._context is None else bool(vars(self._context).get("training"))

    def _take_mode(self, layer: Any, named: Json) -> bool:
        """Removes `training` from a call's arguments, and returns the mode that the call has."""
        if not self.framework.is_keras3:
            given = named.pop("training", None)
            mode = self.training if given is None else given
        else:
            self._context = self.framework.call_context()
            mode = getattr(self._context, "training", None)
            if mode is None:
                parameter = inspect.signature(layer.call).parameters.get("training")
                mode = parameter is not None and parameter.default is True
            mode = named.pop("training", mode)
        if not isinstance(mode, int | None):
            raise structure.NotEncodableError("`training` is a tensor")
        return bool(mode)

    def call_layer(self, part: Part, original: Any, arguments: Any, keywords: Json) -> Any:
        tensors: list[Any] = []
        try:
            first, named = _by_name(part.target, arguments, keywords)
            is_mode_given = "training" in named
            training = self._take_mode(part.target, named)
            call: Json = {
                "layer": part.id,
                "training": training,
                "arguments": {"items": [structure.encode(x, tensors, as_tensor) for x in first]},
                "keywords": structure.encode(named, tensors, as_tensor),
            }
        except structure.NotEncodableError:
            return original(*arguments, **keywords)

        def run(symbols: list[Any]) -> Any:
            given = structure.decode(call["keywords"], symbols, named)
            # Keras 3 takes an explicit mode as one for the later calls, so none is made up.
            if is_mode_given:
                given["training"] = training
            return original(*structure.decode(call["arguments"], symbols, first), **given)

        types = structure.types_of(tensors)
        try:
            like, call["outputs"], call["types"] = rehearse(self.framework, types, run)
        except structure.NotEncodableError:
            return original(*arguments, **keywords)
        except Exception:
            # Perhaps only tracing is impossible, and the shapes of its results can still be found.
            facts = self.trace(part, {**call, "types": types}).facts
            if "types" not in facts:
                self._add_node(call, tensors)
                raise
            like, call["outputs"], call["types"] = None, facts["outputs"], facts["types"]
        return structure.decode(call["outputs"], self._add_node(call, tensors), like)

    def _add_node(self, call: Json, tensors: list[Any]) -> list[Any]:
        """PyFunc is the op that takes and gives any tensors. It never runs."""
        types = call.get("types", [])
        token = f"{CALL_TOKEN}{len(self.calls)}"
        self.calls.append(call)
        outputs = tf.raw_ops.PyFunc(input=tensors, token=token, Tout=[t["dtype"] for t in types])
        for output, described in zip(outputs if types else [], types, strict=True):
            output.set_shape(described["shape"])
        return list(outputs) if types else []
