"""Variables of both generations, and hash tables."""

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from conformance.op_generators.indexing import coordinates
from conformance.op_harness import STRING, Traced, generator, ints, run_first

raw = tf.raw_ops


def numbers(draw, least_rank=1):
    dtype = draw.choice("float32", "float64", "int32", "int64")
    return draw.array(dtype, draw.shape(least_rank=least_rank, most_rank=3, least=1))


def is_on_resource(op):
    return (
        op.startswith(("Resource", "Rng", "Var")) and op not in ("Variable", "VariableV2")
    ) or op.endswith(("VariableOp", "OnRead"))


def variable(op, initial):
    """A variable of the generation that `op` works on, set before the graph runs."""
    described = {"dtype": initial.dtype, "shape": initial.shape}
    if is_on_resource(op):
        handle = raw.VarHandleOp(
            **described, shared_name=tf.compat.v1.get_default_graph().unique_name("v")
        )
        run_first(raw.AssignVariableOp(resource=handle, value=initial))
        return handle
    reference = (raw.Variable if op == "Variable" else raw.VariableV2)(**described)
    run_first(raw.Assign(ref=reference, value=initial))
    return reference


def changed_by(op, initial, *operands):
    """The case that gives a variable's value once `op` has been applied to it."""

    def change(*tensors):
        target = variable(op, initial)
        with tf.control_dependencies([apply(op, target, *tensors)]):
            if is_on_resource(op):
                return raw.ReadVariableOp(resource=target, dtype=initial.dtype)
            return tf.identity(target)

    return Traced(change, list(operands))


def apply(op, *operands, **attributes):
    names = [argument.name for argument in op_def_registry.get(op).input_arg]
    return getattr(raw, op)(**dict(zip(names, operands, strict=True)), **attributes)


@generator("Assign AssignAdd AssignSub AssignVariableOp AssignAddVariableOp AssignSubVariableOp")
def assign(draw):
    x = numbers(draw, least_rank=0)
    return changed_by(draw.op, x, draw.array(x.dtype, x.shape))


SCATTERS = [
    f"{resource}Scatter{nd}{change}"
    for resource in ("", "Resource")
    for nd in ("", "Nd")
    for change in ("Update", "Add", "Sub", "Min", "Max")
]


@generator(" ".join(SCATTERS))
def scatter(draw):
    x = numbers(draw)
    depth = draw.integer(1, x.ndim) if "Nd" in draw.op else 1
    indices = coordinates(draw, x.shape[:depth], draw.shape(least_rank=1, most_rank=2, least=1))
    indices += draw.flag(0.15)
    updates = draw.with_ties(x.dtype, indices.shape[:-1] + x.shape[depth:])
    return changed_by(draw.op, x, indices if "Nd" in draw.op else indices[..., 0], updates)


@generator("StridedSliceAssign ResourceStridedSliceAssign")
def assign_slice(draw):
    x = numbers(draw)
    begin, end, step = draw.integer(-3, 1), draw.integer(1, 5), draw.integer(1, 2)
    update = draw.array(x.dtype, x[begin:end:step].shape)
    case = changed_by(draw.op, x)
    return Traced(
        lambda begin, end, update: case.function(begin, end, [step], update),
        [ints([begin]), ints([end]), update],
    )


@generator("Variable VariableV2 IsVariableInitialized RefIdentity")
def read_reference(draw):
    x = numbers(draw, least_rank=0)

    def read():
        reference = variable(draw.op, x)
        return raw.RefIdentity(input=reference), raw.IsVariableInitialized(ref=reference)

    return Traced(read, [])


@generator("VarHandleOp ReadVariableOp VarIsInitializedOp VariableShape DisableCopyOnRead")
@generator("ResourceGather ResourceGatherNd")
def read_resource(draw):
    x = numbers(draw)

    def read(indices):
        handle = variable(draw.op, x)
        with tf.control_dependencies([raw.DisableCopyOnRead(resource=handle)]):
            return [
                raw.ReadVariableOp(resource=handle, dtype=x.dtype),
                raw.VarIsInitializedOp(resource=handle),
                raw.VariableShape(input=handle),
                raw.ResourceGather(resource=handle, indices=indices[..., 0], dtype=x.dtype),
                raw.ResourceGatherNd(resource=handle, indices=indices, dtype=x.dtype),
            ]

    indices = coordinates(draw, x.shape[: draw.integer(1, x.ndim)], draw.shape(most_rank=2))
    return Traced(read, [indices + draw.flag(0.15)])


@generator("RngReadAndSkip")
def advance_generator(draw):
    state = draw.with_extremes("int64", [3], -999, 999)

    def draw_twice():
        handle = variable(draw.op, state)
        first = raw.RngReadAndSkip(resource=handle, alg=1, delta=np.uint64(7))
        with tf.control_dependencies([first]):
            return first, raw.RngReadAndSkip(resource=handle, alg=1, delta=np.uint64(1))

    return Traced(draw_twice, [])


@generator("HashTable MutableHashTable InitializeTable LookupTableImport")
@generator("LookupTableFind LookupTableSize LookupTableExport")
@generator("HashTableV2 MutableHashTableV2 InitializeTableV2 LookupTableImportV2")
@generator("LookupTableFindV2 LookupTableSizeV2 LookupTableExportV2")
def look_up(draw):
    version = "V2" if draw.op.endswith("V2") else ""
    is_mutable = draw.op.startswith(("Mutable", "LookupTableImport"))
    key_type, value_type = draw.choice(
        (STRING, "int64"), ("int64", STRING), (STRING, "float32"), ("int64", "int64")
    )
    keys = np.unique(draw.array(key_type, [draw.integer(1, 5)]))
    values = draw.array(value_type, keys.shape)

    def find(wanted, default):
        types = {"key_dtype": wanted.dtype, "value_dtype": default.dtype}
        table = apply(("MutableHashTable" if is_mutable else "HashTable") + version, **types)
        run_first(
            apply(
                ("LookupTableImport" if is_mutable else "InitializeTable") + version,
                table,
                keys,
                values,
            )
        )
        # The order of an export is not defined, so its keys are only counted.
        exported = apply(
            f"LookupTableExport{version}", table, Tkeys=wanted.dtype, Tvalues=default.dtype
        )
        return (
            apply(f"LookupTableFind{version}", table, wanted, default),
            apply(f"LookupTableSize{version}", table),
            tf.shape(exported.keys),
        )

    return Traced(find, [draw.array(key_type, draw.shape(most_rank=2)), draw.array(value_type, [])])
