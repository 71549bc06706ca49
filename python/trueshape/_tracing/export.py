"""Writes a recording as the GraphDef and the facts that the engine reads."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from . import structure
from .interception import SEED_NAME
from .parts import Reply
from .recording import CALL_TOKEN, Recording

_PYTHON_OPS = ("PyFunc", "PyFuncStateless", "EagerPyFunc")
# Keras 3 draws with these ops and a fresh seed. Every graph format has the plain ones.
_PLAIN_RANDOM_OPS = {
    "StatelessRandomNormalV2": "RandomStandardNormal",
    "StatelessRandomUniformV2": "RandomUniform",
    "StatelessTruncatedNormalV2": "TruncatedNormal",
}
_RANDOM_OPS = ("Random", "Truncated", "Multinomial")


def _handle_of(variable: Any) -> Any:
    """Keras 2 lists a vocabulary among the weights. It has no handle, and stands for itself."""
    plain = variable if isinstance(variable, tf.Variable) else getattr(variable, "_value", None)
    return getattr(plain, "handle", variable)


def _handles_of(variables: Sequence[Any]) -> set[int]:
    return {id(_handle_of(variable)) for variable in variables}


class _Exporter:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.code = recording.part.code
        self.graph = recording.graph
        self.definition = self.graph.as_graph_def()
        self.nodes = {node.name: node for node in self.definition.node}
        self.metric_names = set(recording.metric_names)
        # The ops that only keep a layer's own metrics, which are not reported.
        self.unreported: set[str] = set()

    def bind_captures(self) -> None:
        framework, part = self.recording.framework, self.recording.part
        weights = {
            id(_handle_of(variable)): (owner.id, index)
            for owner in self.code.layer_parts()
            for index, variable in enumerate(owner.variables or ())
        }
        metrics = framework.tracked_metrics(part.target) if part.role == "layer" else []
        tracked = {key: metric.name for metric in metrics for key in _handles_of(metric.variables)}
        roots = [self.code.model, *self.code.made.values()]
        held = [x for root in roots for x in getattr(root, "weights", ())]
        in_model = _handles_of(held) | set(weights)
        state = _handles_of(part.target.variables) if part.role == "metric" else set()
        variables = {id(variable.handle): variable for variable in self.graph._watched_variables}

        for position, (outer, inner) in enumerate(self.graph.captures):
            node, key = self.nodes[inner.op.name], id(outer)
            if not hasattr(outer, "numpy"):
                raise TypeError("it uses a symbolic tensor from outside its arguments")
            if outer.dtype != tf.resource:
                node.op = "Const"
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(outer.numpy()))
                continue
            if key not in variables:
                raise TypeError("it uses a table or another resource that Python code has made")
            node.op = "VarHandleOp"
            node.attr["shape"].shape.CopyFrom(variables[key].shape.as_proto())
            if key in tracked:
                self.metric_names.add(tracked[key])
                self.unreported |= {op.name for op in inner.consumers()}
            if key in weights and part.role == "layer":
                node.attr["layer"].i, node.attr["index"].i = weights[key]
            elif key in in_model and key not in state and key not in tracked:
                raise TypeError(f"it uses the weight {variables[key].name} apart from its layer")
            else:
                self._bind_value(node, variables[key], position, key in state, key in tracked)

    def _bind_value(
        self, node: Any, variable: Any, position: int, is_state: bool, is_tracked: bool
    ) -> None:
        value = variable.numpy()
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value))
        if is_state:
            node.attr["is_state"].b = True
            node.attr["index"].i = position
        elif not is_tracked:
            self.code.constants[id(variable)] = variable, value

    def name_calls(self) -> None:
        functions = self.definition.library.function
        outer = [(node, True) for node in self.definition.node]
        for node, is_outer in outer + [(n, False) for each in functions for n in each.node_def]:
            if node.op not in _PYTHON_OPS:
                continue
            token = node.attr["token"].s.decode()
            if token.startswith(CALL_TOKEN):
                node.attr["call"].i = int(token.removeprefix(CALL_TOKEN))
            elif is_outer:
                node.attr["call"].i = len(self.recording.calls)
                types = structure.types_of(self.graph.get_operation_by_name(node.name).outputs)
                said = "it calls py_function or numpy_function, which cannot be traced"
                self.recording.calls.append({"untraceable": said, "types": types})
            else:
                continue
            node.op = "CallLayer"

    def make_draws_plain(self) -> None:
        seed_of: dict[str, str] = {}  # for each op that works on a fresh seed, that seed
        draws: dict[str, list[Any]] = {}
        for op in self.graph.get_operations():
            seed = next((seed_of[x.op.name] for x in op.inputs if x.op.name in seed_of), None)
            if seed is None:
                if SEED_NAME in op.name:
                    seed_of[op.name] = op.name
            elif "Get" in op.type or not op.type.startswith("Stateless"):
                if op.outputs and _is_seed(op.outputs[0]):
                    seed_of[op.name] = seed
            else:
                draws.setdefault(seed, []).append(op)
        # Draws that share a seed are meant to agree, as for an image and its mask.
        for op, *others in draws.values():
            if not others and op.type in _PLAIN_RANDOM_OPS:
                node = self.nodes[op.name]
                node.op = _PLAIN_RANDOM_OPS[op.type]
                del node.input[1:]

    def overrides_gradient(self) -> bool:
        functions = self.definition.library.function
        nodes = [*self.definition.node, *(node for each in functions for node in each.node_def)]
        return self.recording.has_hidden_gradient or any(
            "_gradient_op_type" in node.attr and not node.op.endswith("PartitionedCall")
            for node in nodes
        )

    def note_lines(self) -> None:
        for name, line in self.graph.lines.items():
            _set_line(self.nodes[name], line)

    def effects(self) -> list[str]:
        """The ops that must run whether or not their results are used, in order."""
        return [
            op.name
            for op in self.graph.get_operations()
            if op.op_def.is_stateful
            and not op.type.startswith(_RANDOM_OPS)
            and op.name not in self.unreported
        ]

    def add_refused_op(self) -> list[str]:
        if self.graph.refused is None:
            return []
        op_type, inputs, attributes, line = self.graph.refused
        node = self.definition.node.add(name="trueshape_refused", op=op_type)
        node.input.extend(x.name for x in inputs)
        for name, value in (attributes or {}).items():
            node.attr[name].CopyFrom(value)
        if line:
            _set_line(node, line)
        return [node.name]


def _is_seed(tensor: Any) -> bool:
    return bool(tensor.dtype.is_integer)


def _set_line(node: Any, line: tuple[str, int]) -> None:
    node.attr["_file"].s = line[0].encode(errors="replace")
    node.attr["_line"].i = line[1]


def export(recording: Recording, inputs: Sequence[Any], results: Sequence[Any] | None) -> Reply:
    """`results` is None if the code has raised."""
    exporter = _Exporter(recording)
    exporter.bind_captures()
    exporter.name_calls()
    exporter.make_draws_plain()
    exporter.note_lines()
    facts: dict[str, Any] = {
        "inputs": [x.name for x in inputs],
        "effects": exporter.effects() + (exporter.add_refused_op() if results is None else []),
        "results": [x.name for x in results or ()],
        "calls": recording.calls,
        "warnings": [
            f"it tracks the metric `{name}`, which is not reported"
            for name in sorted(exporter.metric_names)
        ],
    }
    if exporter.overrides_gradient():
        said = "it has a custom gradient that is not just an elementwise factor"
        if recording.part.role != "layer":
            raise TypeError(said)
        facts["untrainable"] = said
    return Reply(facts, exporter.definition.SerializeToString())
