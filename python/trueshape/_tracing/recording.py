"""Runs a user's code on symbolic tensors, with its calls of Keras layers left as single nodes."""

import contextlib
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from . import structure
from .failures import is_generated_file, is_users_file
from .framework import Framework, is_from_keras
from .inputs import map_inputs
from .interception import HiddenOpsError, is_taped, watching
from .parts import Json, Part

# What the nodes that stand for a layer's call are named.
CALL_TOKEN = "trueshape_call:"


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


def placeholders(graph: Any, types: Sequence[Json]) -> list[Any]:
    with graph.as_default():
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


def rehearse(framework: Framework, types: Sequence[Json], run: Callable[[list[Any]], Any]) -> Any:
    """Runs code on symbols in a graph that is thrown away. Returns its results, and their types."""
    graph = tf.__internal__.FuncGraph("rehearsal")
    tensors: list[Any] = []
    with graph.as_default(), watching(framework, None):
        results = run(placeholders(graph, types))
        outputs = structure.encode(results, tensors, as_tensor)
    if any(not hasattr(outer, "numpy") for outer in graph.external_captures):
        raise HiddenOpsError("it uses a symbolic tensor from outside its arguments")
    return results, outputs, structure.types_of(tensors)


def rehearse_on_inputs(framework: Framework, model: Any, inputs: Any) -> Any:
    """Returns the graph. Some layers may be called, and so built, only in training."""
    for training in (False, True):
        graph = tf.__internal__.FuncGraph("rehearsal")
        with graph.as_default(), watching(framework, None):
            symbols = map_inputs(lambda x: tf.compat.v1.placeholder(x.dtype, x.shape), inputs)
            model(symbols, training=training)
        if all(getattr(layer, "built", True) for layer in framework.layers_within(model)):
            break
    return graph


def _by_name(layer: Any, arguments: Sequence[Any], keywords: Json) -> tuple[list[Any], Json]:
    """Returns a call's first argument in a list, and all the others by name."""
    names = [*inspect.signature(layer.call).parameters.values()]
    if any(p.kind == p.VAR_POSITIONAL for p in names[: len(arguments)]):
        return list(arguments), dict(keywords)
    named = {p.name: value for p, value in zip(names, arguments, strict=False)} | keywords
    return [named.pop(names[0].name)] if names and names[0].name in named else [], named


def _drop_mask_of_scores(layer: Any, results: Any) -> None:
    """The softmax within an attention layer leaves its mask on the scores, which no layer takes."""
    if hasattr(layer, "_masked_softmax") and is_from_keras(layer) and isinstance(results, tuple):
        results[1]._keras_mask = None


def _has_logits(result: Any) -> bool:
    made_by = getattr(getattr(result, "op", None), "type", None)
    return hasattr(result, "_keras_logits") or made_by in ("Sigmoid", "Softmax")


def _settings_of(layer: Any) -> Json:
    """The plain attributes that a caller might set between two calls."""
    return {
        name: value
        for name, value in vars(layer).items()
        if isinstance(value, int | float | str) and not name.startswith("_")
    }


class Recording:
    """With `keeps_layers` false, the trace holds the ops of all the layers that it calls."""

    def __init__(
        self, part: Part, training: bool, trace: Callable[[Part, Json], Any], keeps_layers: bool
    ) -> None:
        self.keeps_layers = keeps_layers
        self.part = part
        self.framework = part.code.framework
        self.training = training
        self.trace = trace
        self.graph = Graph()
        self.calls: list[Json] = []
        # Each added loss, after the layer that has added it.
        self.losses: list[tuple[Any, Any]] = []
        self.metric_names: list[str] = []
        # The layers whose ops are in this trace, by `id`.
        self.inlined: dict[int, Any] = {id(part.target): part.target}
        # Whether the code defines a gradient that the ops do not have.
        self.has_hidden_gradient = False
        self._context: Any = None
        self._reads_hidden_losses = False
        # Placeholders for the logits that Keras keeps with the result of a softmax or a sigmoid.
        self._hidden_logits: list[Any] = []
        self._settings_at_calls: list[tuple[Any, Json]] = []

    def run(self, code: Callable[[], Any]) -> Any:
        with self.graph.as_default(), watching(self.framework, self):
            return code()

    def _part_called_as(self, layer: Any) -> Part | None:
        """None for a layer whose ops belong in this trace."""
        if layer is self.part.target or self.part.role != "layer" or not self.keeps_layers:
            return None
        # What a user's own `__call__` does before it calls Keras's is in this trace already.
        if is_taped() or not is_from_keras(type(layer).__call__):
            return None
        return self.part.code.layer_part(layer)

    def losses_within(self, layer: Any) -> list[Any]:
        self._reads_hidden_losses |= any("layer" in call for call in self.calls)
        within = set(map(id, self.framework.layers_within(layer)))
        return [loss for owner, loss in self.losses if id(owner) in within]

    def hides_what_code_uses(self) -> bool:
        """Whether the code has used more of a layer than a node for its call can stand for."""
        return (
            self._reads_hidden_losses
            or any(logits.consumers() for logits in self._hidden_logits)
            or any(_settings_of(layer) != earlier for layer, earlier in self._settings_at_calls)
        )

    def count_weight_uses(self) -> int:
        ops = tf.compat.v1.get_default_graph().get_operations()
        handles = [x.handle for x in self.graph._watched_variables if x.trainable]
        captured = {
            inner.op for outer, inner in self.graph.captures if any(outer is x for x in handles)
        }
        return len(self.calls) + sum(x.op in captured for op in ops for x in op.inputs)

    def penalties(self) -> list[Any]:
        """Those of Keras 2's layers that the engine does not know by their settings."""
        called = {call.get("layer") for call in self.calls}
        parts = filter(None, map(self.part.code.layer_part, self.inlined.values()))
        owners = [p.target for p in parts if p is self.part or (p.is_python and p.id not in called)]
        found = [penalty() for owner in owners for penalty in self.framework.penalties(owner)]
        return [penalty for penalty in found if penalty is not None]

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

    def call_layer(self, layer: Any, original: Any, arguments: Any, keywords: Json) -> Any:
        if part := self._part_called_as(layer):
            with contextlib.suppress(structure.NotEncodableError, HiddenOpsError):
                return self._call_as_node(part, original, arguments, keywords)
        self.inlined[id(layer)] = layer
        return original(*arguments, **keywords)

    def _call_as_node(self, part: Part, original: Any, arguments: Any, keywords: Json) -> Any:
        tensors: list[Any] = []
        first, named = _by_name(part.target, arguments, keywords)
        is_mode_given = "training" in named
        training = self._take_mode(part.target, named)
        call: Json = {
            "layer": part.id,
            "training": training,
            "arguments": {"items": [structure.encode(x, tensors, as_tensor) for x in first]},
            "keywords": structure.encode(named, tensors, as_tensor),
        }

        def run(symbols: list[Any]) -> Any:
            given = structure.decode(call["keywords"], symbols, named)
            # Keras 3 takes an explicit mode as one for the later calls, so none is made up.
            if is_mode_given:
                given["training"] = training
            results = original(*structure.decode(call["arguments"], symbols, first), **given)
            _drop_mask_of_scores(part.target, results)
            # Keras 3's attention layer removes the masks from the tensors that it is given.
            for tensor, symbol in zip(tensors, symbols, strict=True):
                if getattr(symbol, "_keras_mask", None) is None and hasattr(tensor, "_keras_mask"):
                    tensor._keras_mask = None
            return results

        types = structure.types_of(tensors)
        try:
            like, call["outputs"], call["types"] = rehearse(self.framework, types, run)
        except (structure.NotEncodableError, HiddenOpsError):
            raise
        except Exception:
            # Perhaps only tracing is impossible, and the shapes of its results can still be found.
            facts = self.trace(part, {**call, "types": types}).facts
            if "types" not in facts:
                self._add_node(call, tensors)
                raise
            like, call["outputs"], call["types"] = None, facts["outputs"], facts["types"]
        results = structure.decode(call["outputs"], self._add_node(call, tensors), like)
        self._settings_at_calls.append((part.target, _settings_of(part.target)))
        if isinstance(results, tf.Tensor) and _has_logits(like):
            results._keras_logits = tf.compat.v1.placeholder(results.dtype, results.shape)
            self._hidden_logits.append(results._keras_logits)
        return results

    def _add_node(self, call: Json, tensors: list[Any]) -> list[Any]:
        """PyFunc is the op that takes and gives any tensors. It never runs."""
        types = call.get("types", [])
        token = f"{CALL_TOKEN}{len(self.calls)}"
        self.calls.append(call)
        outputs = tf.raw_ops.PyFunc(input=tensors, token=token, Tout=[t["dtype"] for t in types])
        for output, described in zip(outputs if types else [], types, strict=True):
            output.set_shape(described["shape"])
        return list(outputs) if types else []
