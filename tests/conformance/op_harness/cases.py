"""A case is a small graph, data for its inputs, and a way to ask TensorFlow for the answer."""

import dataclasses
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.eager import execute as eager
from tensorflow.python.framework import op_def_registry

AttrValue = tf.compat.v1.AttrValue


class Fixed(np.ndarray):
    """An operand that is always a constant of the graph."""


def fixed(array):
    """For an operand that decides a rank or a window, which Trueshape needs to be a constant."""
    return np.asarray(array).view(Fixed)


@dataclasses.dataclass
class Piece:
    """One case's share of a graph."""

    graph: tf.compat.v1.GraphDef
    feeds: dict
    outputs: list
    # The nodes that a loader runs.
    initializers: list = dataclasses.field(default_factory=list)


@dataclasses.dataclass(kw_only=True)
class Case:
    # Multiplies the tolerance for floats: 0 demands equality, and a long sum needs more than 1.
    slack: float = 1
    # Replaces the comparison of values, where TensorFlow's are not the only right ones. It is given
    # the lists of our outputs and of TensorFlow's, whose types and shapes are already compared.
    verify: Callable | None = None
    # How many outputs to compare, if not all.
    output_count: int | None = None

    def but(self, **changes):
        return dataclasses.replace(self, **changes)


@dataclasses.dataclass
class Call(Case):
    """One node. An operand is an array, or a list of them where the op takes any number."""

    op: str
    operands: tuple
    attributes: dict
    # Computes the answer from the operands, where TensorFlow has no such kernel for a CPU.
    oracle: Callable | None = None
    # False where TensorFlow crashes on malformed operands, or reads past their ends.
    may_spoil: bool = True
    # False where `check` has to assume something of a size that the inputs leave free.
    may_free_sizes: bool = True

    def expected(self):
        if self.oracle is None:
            return execute(self.op, *self.operands, **self.attributes)
        return [np.asarray(x) for x in tf.nest.flatten(self.oracle(*self.operands))]

    def piece(self, name, output_count, random):
        """`output_count` is None for a call that TensorFlow refuses."""
        piece = Piece(
            tf.compat.v1.GraphDef(),
            {},
            [f"{name}:{i}" for i in range(1 if output_count is None else output_count)],
        )
        share_free = 0.3 if self.may_free_sizes else 0
        inputs = []
        for number, operand in enumerate(tf.nest.flatten(self.operands)):
            inputs.append(f"{name}_{number}")
            if isinstance(operand, Fixed) or random.random() < 0.3:
                _add_node(piece, inputs[-1], "Const", dtype=operand.dtype, value=operand)
            else:
                shape = tf.TensorShape(
                    [None if n and random.random() < share_free else n for n in operand.shape]
                )
                op = random.choice(["Placeholder", "PlaceholderV2"])
                _add_node(piece, inputs[-1], op, dtype=operand.dtype, shape=shape)
                piece.feeds[inputs[-1]] = operand
        attributes = _complete(self.op, self.operands, self.attributes)
        _add_node(piece, name, self.op, **attributes).input.extend(inputs)
        return piece

    def spoilt(self, draw):
        """The call with one operand's shape or one of its integers changed, valid or not."""
        operands = tf.nest.flatten(self.operands)
        if not self.may_spoil or self.oracle or self.verify or not operands:
            return self
        chosen = draw.integer(0, len(operands) - 1)
        changed = _spoil(np.asarray(operands[chosen]), draw)
        operands[chosen] = fixed(changed) if isinstance(operands[chosen], Fixed) else changed
        return self.but(
            operands=tf.nest.pack_sequence_as(self.operands, operands), may_free_sizes=False
        )

    def cannot_be_built(self):
        """Whether TensorFlow's shape function refuses the call, whatever its kernel does."""
        if self.oracle:
            return False
        constants = self.but(operands=tf.nest.map_structure(fixed, self.operands))
        try:
            with tf.Graph().as_default():
                tf.import_graph_def(constants.piece("call", 0, None).graph)
        except ValueError:
            return True
        return False

    def __str__(self):
        parts = [_describe(x) for x in tf.nest.flatten(self.operands)]
        parts += [f"{key}={value}" for key, value in self.attributes.items() if value is not None]
        return f"{self.op}({', '.join(parts)})"


_RUN_FIRST = "run_first"


def run_first(op):
    """Marks an op of a traced graph as one that a loader runs: it fills a variable or a table."""
    tf.compat.v1.add_to_collection(_RUN_FIRST, op)


@dataclasses.dataclass
class Traced(Case):
    """The graph that `function` builds from one placeholder for each array."""

    function: Callable
    arrays: list

    def expected(self):
        graph, feeds, outputs = self._trace("case")
        with tf.compat.v1.Session(graph=graph, config=_SMALL_SESSION) as session:
            session.run(graph.get_collection(_RUN_FIRST))
            results = session.run(outputs, {f"{name}:0": x for name, x in feeds.items()})
        return [np.asarray(x, object if isinstance(x, bytes) else None) for x in results]

    def piece(self, name, output_count, random):
        graph, feeds, outputs = self._trace(name)
        initializers = [op.name for op in graph.get_collection(_RUN_FIRST)]
        return Piece(graph.as_graph_def(), feeds, outputs[:output_count], initializers)

    def spoilt(self, draw):
        return self

    def cannot_be_built(self):
        return False

    def _trace(self, name):
        with tf.Graph().as_default() as graph, graph.name_scope(name):
            inputs = [tf.compat.v1.placeholder(x.dtype, x.shape) for x in self.arrays]
            outputs = [tf.identity(y).name for y in tf.nest.flatten(self.function(*inputs))]
        return graph, {p.op.name: x for p, x in zip(inputs, self.arrays, strict=True)}, outputs

    def __str__(self):
        return f"{self.function.__qualname__}({', '.join(map(_describe, self.arrays))})"


_SMALL_SESSION = tf.compat.v1.ConfigProto(
    inter_op_parallelism_threads=1, intra_op_parallelism_threads=1
)
_SMALL_SESSION.graph_options.rewrite_options.disable_meta_optimizer = True


def execute(op, *operands, **attributes):
    """The outputs of TensorFlow's kernel for `op`, with no Python wrapper in between."""
    definition = op_def_registry.get(op)
    default_types = {a.name: a.default_value.type for a in definition.attr if a.default_value.type}
    attributes = default_types | _complete(op, operands, attributes)
    count = sum(
        attributes[output.number_attr]
        if output.number_attr
        else len(attributes[output.type_list_attr])
        if output.type_list_attr
        else 1
        for output in definition.output_arg
    )
    flat = tuple(part for key, value in attributes.items() for part in (key, _for_eager(value)))
    tensors = [tf.constant(np.asarray(x), tf.as_dtype(x.dtype)) for x in tf.nest.flatten(operands)]
    results = eager.execute(op.encode(), count, tensors, flat or None, context.context()) or []
    return [np.asarray(y.numpy(), y.dtype.as_numpy_dtype) for y in results]


def _complete(op, operands, attributes):
    """The attributes that are set, and the types and counts that the operands imply."""
    implied = {}
    definition = op_def_registry.get(op)
    for argument, operand in zip(
        definition.input_arg if definition else [], operands, strict=False
    ):
        members = operand if isinstance(operand, list) else [operand]
        if argument.number_attr:
            implied[argument.number_attr] = len(members)
        if argument.type_list_attr:
            implied[argument.type_list_attr] = [x.dtype for x in members]
        if argument.type_attr and members:
            implied.setdefault(argument.type_attr, members[0].dtype)
    return implied | {key: value for key, value in attributes.items() if value is not None}


def _for_eager(value):
    if isinstance(value, list):
        return [_for_eager(member) for member in value]
    return tf.as_dtype(value).as_datatype_enum if isinstance(value, np.dtype | tf.DType) else value


def _field_of(value):
    """The field of an AttrValue that holds such a value, and the value as that field takes it."""
    if isinstance(value, np.dtype | tf.DType):
        return "type", tf.as_dtype(value).as_datatype_enum
    if isinstance(value, np.ndarray):
        return "tensor", tf.make_tensor_proto(np.asarray(value), tf.as_dtype(value.dtype))
    if isinstance(value, tf.TensorShape):
        return "shape", value.as_proto()
    if isinstance(value, str):
        return "s", value.encode()
    return {bool: "b", int: "i", float: "f", bytes: "s"}[type(value)], value


def _encode(value):
    if not isinstance(value, list):
        return AttrValue(**dict([_field_of(value)]))
    fields = [_field_of(member) for member in value]
    members = {fields[0][0]: [member for _, member in fields]} if fields else {}
    return AttrValue(list=AttrValue.ListValue(**members))


def _add_node(piece, name, op, /, **attributes):
    encoded = {key: _encode(value) for key, value in attributes.items()}
    return piece.graph.node.add(name=name, op=op, attr=encoded)


def _spoil(x, draw):
    if x.dtype.kind == "i" and x.size and draw.flag(0.6):
        x = x.copy()
        x.flat[draw.integer(0, x.size - 1)] = draw.integer(-6, 6)
        return x
    if x.ndim == 0 or draw.flag(0.25):
        return np.expand_dims(x, draw.integer(0, x.ndim))
    axis = draw.integer(0, x.ndim - 1)
    if x.shape[axis] == 0:
        return x
    length = draw.choice(None, x.shape[axis] - 1, x.shape[axis] + 1)
    kept = 0 if length is None else np.arange(length) % x.shape[axis]
    return np.array(np.take(x, kept, axis), x.dtype)


def _describe(x):
    return f"{x.dtype}{list(x.shape)}" + (
        f" {x.tolist()}"[:80] if 0 < x.size <= (12 if x.dtype.kind in "iubO" else 3) else ""
    )
