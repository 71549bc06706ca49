"""Ops that read shapes, fill tensors, or move elements in a regular way."""

import math

import numpy as np
import tensorflow as tf

from conformance.op_harness import (
    FLOATS,
    INTEGERS,
    Traced,
    execute,
    fixed,
    generator,
    in_either_format,
    ints,
)


def tensor(draw, **limits):
    return draw.array(draw.dtype(), draw.shape(**limits))


@generator("Identity Snapshot DeepCopy GuaranteeConst StopGradient PreventGradient")
@generator("ZerosLike OnesLike Rank Where")
def whole_tensor(draw):
    return draw.call(draw.with_ties(draw.dtype(), draw.shape()))


@generator("IdentityN")
def several_tensors(draw):
    return draw.call([draw.array(draw.dtype(op="Identity"), draw.shape()) for _ in range(3)])


@generator("Const HostConst")
def constant(draw):
    value = draw.array(draw.dtype("dtype"), draw.shape())
    return draw.call(value=value, dtype=value.dtype).but(oracle=lambda: value)


@generator("CheckNumerics CheckNumericsV2")
def check_numerics(draw):
    make = draw.choice(draw.array, draw.with_extremes)
    return draw.call(make(draw.dtype(), draw.shape()), message="checked")


@generator("Assert NoOp ControlTrigger Print PrintV2 Placeholder PlaceholderWithDefault")
@generator("OptionalFromValue OptionalNone")
def no_change(draw):
    raw = tf.raw_ops

    def effect(x, holds):
        if draw.op == "Assert":
            return raw.Assert(condition=holds, data=[x])
        if draw.op == "PrintV2":
            return raw.PrintV2(input="", end="")
        if draw.op == "OptionalFromValue":
            return raw.OptionalFromValue(components=[x])
        return getattr(raw, draw.op if draw.op in ("ControlTrigger", "OptionalNone") else "NoOp")()

    def after_effect(x, holds):
        with tf.control_dependencies([effect(x, holds)]):
            if draw.op == "Print":
                return raw.Print(input=x, data=[x], first_n=0), holds
            return raw.PlaceholderWithDefault(input=x, shape=x.shape), holds

    return Traced(
        after_effect,
        [draw.array(draw.choice("float32", "int32"), draw.shape()), np.array(draw.flag(0.7))],
    )


@generator("Shape Size")
def shape(draw):
    return draw.call(tensor(draw), out_type=draw.choice(None, tf.int64))


@generator("ShapeN")
def shapes(draw):
    dtype = draw.dtype()
    tensors = [draw.array(dtype, draw.shape()) for _ in range(draw.integer(1, 3))]
    return draw.call(tensors, out_type=draw.choice(None, tf.int64))


@generator("Reshape")
def reshape(draw):
    x = tensor(draw)
    sizes = draw.random.sample(x.shape, x.ndim)
    cut = draw.integer(0, x.ndim)
    sizes = [*sizes[:cut], math.prod(sizes[cut:])] if draw.flag() else sizes
    if sizes and draw.flag():
        sizes[draw.integer(0, len(sizes) - 1)] = -1
    return draw.call(x, ints(sizes, draw.index_dtype()))


@generator("EnsureShape")
def ensure_shape(draw):
    x = tensor(draw)
    sizes = draw.choice(None, [draw.choice(size, None) for size in x.shape])
    return draw.call(x, shape=tf.TensorShape(sizes))


@generator("Squeeze")
def squeeze(draw):
    x = tensor(draw, most=2)
    ones = [axis - draw.choice(0, x.ndim) for axis in range(x.ndim) if x.shape[axis] == 1]
    return draw.call(x, squeeze_dims=draw.choice(None, ones[:1], ones))


@generator("ExpandDims")
def expand_dims(draw):
    x = tensor(draw)
    return draw.call(x, fixed(draw.axis(x, extra=1).astype(draw.index_dtype())))


@generator("Transpose ConjugateTranspose")
def transpose(draw):
    x = tensor(draw, most_rank=5, most=draw.choice(3, 9))
    order = draw.numpy.permutation(x.ndim).astype(draw.index_dtype())
    return draw.call(x, fixed(order)).but(may_spoil=draw.op == "Transpose")


@generator("InvertPermutation")
def invert_permutation(draw):
    return draw.call(draw.numpy.permutation(draw.size()).astype(draw.index_dtype()))


@generator("BroadcastTo")
def broadcast_to(draw):
    sizes = draw.shape()
    return draw.call(
        draw.array(draw.dtype(), draw.stretched_from(sizes)), ints(sizes, draw.index_dtype())
    )


@generator("BroadcastArgs")
def broadcast_arguments(draw):
    sizes, dtype = draw.shape(), draw.index_dtype()
    return draw.call(*(ints(draw.stretched_from(sizes), dtype) for _ in range(2)))


@generator("Tile")
def tile(draw):
    x = tensor(draw)
    return draw.call(x, ints(draw.shape(x.ndim, most=3), draw.index_dtype()))


@generator("Fill")
def fill(draw):
    return draw.call(ints(draw.shape(), draw.index_dtype()), tensor(draw, rank=0))


@generator("Empty")
def empty(draw):
    return draw.call(ints(draw.shape()), dtype=draw.dtype("dtype"), init=True)


@generator("Zeros Ones")
def zeros_or_ones(draw):
    dtype = draw.choice(tf.float32, tf.int32, tf.bool)
    make = tf.zeros if draw.op == "Zeros" else tf.ones
    return draw.call(ints(draw.shape()), T=dtype).but(oracle=lambda sizes: make(sizes, dtype))


@generator("Range")
def steps(draw):
    dtype = draw.dtype("Tidx")
    start, limit = draw.array(dtype, [], -9, 9), draw.array(dtype, [], -9, 9)
    step = draw.choice(1, 2, 3) if dtype in INTEGERS else draw.choice(1, 0.3, 2.5)
    return draw.call(start, limit, np.array(step if limit >= start else -step).astype(dtype)).but(
        slack=4
    )


@generator("LinSpace")
def evenly_spaced(draw):
    dtype = draw.dtype()
    return draw.call(
        draw.array(dtype, []), draw.array(dtype, []), ints(draw.size(most=9), draw.index_dtype())
    )


@generator("OneHot")
def one_hot(draw):
    dtype = draw.dtype()
    indices = draw.array(draw.dtype("TI"), draw.shape(most_rank=3), -1, 5)
    values = draw.array(dtype, []), draw.array(dtype, [])
    return draw.call(
        indices, ints(draw.size()), *values, axis=draw.choice(None, draw.integer(-1, indices.ndim))
    )


@generator("Concat ConcatV2")
def concatenate(draw):
    x = tensor(draw, least_rank=1)
    axis = draw.axis(x)
    parts = [x]
    for _ in range(draw.integer(1, 3)):
        sizes = list(x.shape)
        sizes[axis] = draw.size()
        parts.append(draw.array(x.dtype, sizes))
    return draw.call(fixed(axis), parts) if draw.op == "Concat" else draw.call(parts, fixed(axis))


@generator("Pack")
def pack(draw):
    x = tensor(draw)
    parts = [draw.array(x.dtype, x.shape) for _ in range(draw.integer(1, 3))]
    return draw.call(parts, axis=draw.choice(None, int(draw.axis(x, extra=1))))


@generator("Unpack")
def unpack(draw):
    x = tensor(draw, least_rank=1)
    axis = int(draw.axis(x))
    return draw.call(x, axis=axis, num=max(x.shape[axis], 1))


@generator("Split")
def split_evenly(draw):
    x = tensor(draw, least_rank=1, most=6)
    axis = draw.axis(x)
    return draw.call(
        fixed(axis), x, num_split=draw.choice(*(n for n in range(1, 7) if x.shape[axis] % n == 0))
    )


@generator("SplitV")
def split(draw):
    x = tensor(draw, least_rank=1, most=6)
    axis = draw.axis(x)
    cuts = sorted(draw.integer(0, x.shape[axis]) for _ in range(draw.integer(0, 3)))
    sizes = np.diff([0, *cuts, x.shape[axis]]).astype(draw.index_dtype())
    if draw.flag():
        sizes[draw.integer(0, len(cuts))] = -1
    return draw.call(x, sizes, fixed(axis), num_split=len(sizes))


@generator("Pad PadV2")
def pad(draw):
    x = tensor(draw)
    filler = [draw.array(x.dtype, [])] if draw.op == "PadV2" else []
    return draw.call(x, draw.array(draw.index_dtype(), [x.ndim, 2], 0, 2), *filler)


@generator("MirrorPad")
def mirror_pad(draw):
    x = tensor(draw, least=1)
    mode = draw.choice("REFLECT", "SYMMETRIC")
    margins = [draw.integer(0, size - (mode == "REFLECT")) for size in x.shape for _ in range(2)]
    return draw.call(x, ints(margins, draw.index_dtype()).reshape(x.ndim, 2), mode=mode)


@generator("Slice")
def block(draw):
    x, dtype = tensor(draw), draw.index_dtype()
    begin = [draw.integer(0, size // 2) for size in x.shape]
    sizes = [draw.integer(-1, size - start) for start, size in zip(begin, x.shape, strict=True)]
    return draw.call(x, ints(begin, dtype), ints(sizes, dtype))


def subscript(draw, rank):
    """The three operands and the masks of a strided slice."""
    count, dtype = draw.integer(min(rank, 1), rank + draw.flag(0.2)), draw.index_dtype()
    begin = draw.array(dtype, [count], -2, 1)
    end = ints(
        [draw.choice(draw.integer(-5, 5), 4, np.iinfo(dtype).max) for _ in range(count)], dtype
    )
    strides = ints([draw.choice(1, 1, 1, 2, -1, -2) for _ in range(count)], dtype)
    chances = {"begin": 0.4, "end": 0.4, "new_axis": 0.15, "shrink_axis": 0.2}
    masks = {
        f"{name}_mask": sum(draw.flag(chance) << i for i in range(count)) or None
        for name, chance in chances.items()
    }
    masks["ellipsis_mask"] = 1 << draw.integer(0, count) if draw.flag(0.3) else None
    return (begin, end, fixed(strides)), masks


def sliced_shape(x, operands, masks):
    try:
        return execute("StridedSlice", x, *operands, **masks)[0].shape
    except tf.errors.InvalidArgumentError:
        return []


@generator("StridedSlice")
def strided_slice(draw):
    x = tensor(draw, most=5)
    operands, masks = subscript(draw, x.ndim)
    return draw.call(x, *operands, **masks)


@generator("TensorStridedSliceUpdate")
def update_strided_slice(draw):
    x = tensor(draw, most=5)
    operands, masks = subscript(draw, x.ndim)
    update = draw.array(x.dtype, draw.stretched_from(sliced_shape(x, operands, masks)))
    return draw.call(x, *operands, update, **masks).but(may_spoil=False)


@generator("Reverse ReverseV2")
def reverse(draw):
    x = tensor(draw)
    flags = draw.array(bool, [x.ndim])
    axes = np.flatnonzero(flags).astype(draw.index_dtype()) - draw.choice(0, x.ndim)
    return draw.call(x, fixed(flags if draw.op == "Reverse" else axes))


@generator("ReverseSequence")
def reverse_sequences(draw):
    x = tensor(draw, least_rank=2)
    batch, time = draw.random.sample(range(x.ndim), 2)
    lengths = draw.array(draw.index_dtype(), [x.shape[batch]], 0, x.shape[time])
    return draw.call(x, lengths, batch_dim=batch, seq_dim=time)


@generator("Roll")
def roll(draw):
    x = tensor(draw, least_rank=1)
    axes = draw.array(draw.index_dtype(), draw.shape(most_rank=1), -x.ndim, x.ndim - 1)
    return draw.call(x, draw.array(draw.index_dtype(), axes.shape, -7, 7), fixed(axes))


@generator("SpaceToDepth DepthToSpace")
def trade_depth(draw):
    side = draw.integer(2, 3)
    factors = [1, side, side, 1] if draw.op == "SpaceToDepth" else [1, 1, 1, side * side]
    x = draw.array(draw.dtype(), np.multiply(draw.shape(4, most=3), factors))
    return in_either_format(draw, draw.call(x, block_size=side))


@generator("SpaceToBatch SpaceToBatchND BatchToSpace BatchToSpaceND")
def trade_batch(draw):
    is_square = not draw.op.endswith("ND")
    block = (
        [draw.integer(2, 3)] * 2
        if is_square
        else draw.shape(least_rank=1, most_rank=3, least=1, most=3)
    )
    margins = draw.array("int32", [len(block), 2], 0, 1)
    batch, counts = draw.size(most=2), np.array(draw.shape(len(block), least=2, most=3))
    if draw.op.startswith("Space"):
        sizes = [batch, *(counts * block - margins.sum(1))]
    else:
        sizes = [batch * math.prod(block), *counts]
    x = draw.array(
        draw.dtype(among=FLOATS + INTEGERS),
        sizes + draw.shape(1 if is_square else None, most_rank=2),
    )
    return (
        draw.call(x, margins, block_size=block[0])
        if is_square
        else draw.call(x, ints(block), margins)
    )
