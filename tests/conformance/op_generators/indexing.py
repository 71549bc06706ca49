"""Gathers, scatters, reductions and ordering."""

import math

import numpy as np
import tensorflow as tf

from conformance.op_harness import execute, fixed, generator, ints


def coordinates(draw, sizes, shape):
    """[*shape, len(sizes)] coordinates within `sizes`."""
    highest = np.maximum(np.array(sizes, int), 1)
    return draw.numpy.integers(0, highest, [*shape, len(sizes)]).astype(draw.index_dtype())


@generator("Gather")
def gather_rows(draw):
    x = draw.array(draw.dtype("Tparams"), draw.shape(least_rank=1))
    return draw.call(x, coordinates(draw, x.shape[:1], draw.shape(most_rank=2))[..., 0])


@generator("GatherV2")
def gather(draw):
    x = draw.array(draw.dtype("Tparams"), draw.shape(least_rank=1))
    axis = draw.axis(x)
    batch_rank = draw.integer(0, axis % x.ndim)
    indices = coordinates(draw, [x.shape[axis]], [*x.shape[:batch_rank], *draw.shape(most_rank=2)])[
        ..., 0
    ]
    from_the_end = batch_rank - indices.ndim if batch_rank < indices.ndim else batch_rank
    return draw.call(
        x, indices, fixed(axis), batch_dims=draw.choice(batch_rank or None, from_the_end)
    )


@generator("GatherNd")
def gather_nd(draw):
    x = draw.array(draw.dtype("Tparams"), draw.shape(least_rank=1))
    return draw.call(
        x, coordinates(draw, x.shape[: draw.integer(0, x.ndim)], draw.shape(most_rank=2))
    )


@generator("ScatterNd TensorScatterUpdate TensorScatterAdd TensorScatterSub")
@generator("TensorScatterMin TensorScatterMax ScatterNdNonAliasingAdd")
def scatter(draw):
    x = draw.with_ties(draw.dtype(), draw.shape(least_rank=1))
    depth = draw.integer(1, x.ndim)
    indices = coordinates(draw, x.shape[:depth], draw.shape(least_rank=1, most_rank=2))
    updates = draw.with_ties(x.dtype, indices.shape[:-1] + x.shape[depth:])
    if draw.op == "ScatterNd":
        return draw.call(indices, updates, ints(x.shape, indices.dtype))
    return draw.call(x, indices, updates)


@generator("InplaceUpdate InplaceAdd InplaceSub")
def update_rows(draw):
    x = draw.array(draw.choice("float32", "int32"), draw.shape(least_rank=1, least=1))
    rows = draw.array("int32", draw.shape(1), -5, 5)
    call = draw.call(x, rows, draw.array(x.dtype, rows.shape + x.shape[1:]))
    # TensorFlow writes into the operand's own memory.
    return call.but(oracle=lambda x, *rest: execute(draw.op, x.copy(), *rest))


@generator("UnravelIndex")
def unravel_index(draw):
    sizes = ints(draw.shape(least_rank=1, least=1), draw.index_dtype())
    return draw.call(
        draw.array(sizes.dtype, draw.shape(most_rank=1), 0, sizes.prod() - 1), sizes
    ).but(may_spoil=False)


@generator("DynamicPartition")
def partition(draw):
    x, count = draw.array(draw.dtype(), draw.shape()), draw.integer(1, 3)
    return draw.call(
        x,
        draw.array("int32", x.shape[: draw.integer(0, x.ndim)], 0, count - 1),
        num_partitions=count,
    )


@generator("DynamicStitch ParallelDynamicStitch")
def stitch(draw):
    dtype, row = draw.dtype(), draw.shape(most_rank=2)
    shapes = [draw.shape(most_rank=2) for _ in range(draw.integer(1, 3))]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    # TensorFlow leaves a row that no index names uninitialised.
    parts = np.split(draw.numpy.permutation(ends[-1]).astype(np.int32), ends[:-1])
    indices = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return draw.call(indices, [draw.array(dtype, shape + row) for shape in shapes]).but(
        may_spoil=False
    )


@generator("Sum Mean Prod Min Max EuclideanNorm All Any")
def reduce(draw):
    dtype = np.dtype(bool) if draw.op in ("All", "Any") else draw.dtype()
    shape = draw.shape() if draw.flag(0.7) else [*draw.shape(most_rank=1), draw.integer(9, 40)]
    # Short floats are summed in their own precision, so only exact sums are comparable.
    make = (
        draw.with_ties
        if dtype.itemsize == 2
        else draw.with_extremes
        if draw.flag(0.2)
        else draw.array
    )
    x = make(dtype, shape)
    axes = ints(
        [axis - draw.choice(0, x.ndim) for axis in range(x.ndim) if draw.flag()], draw.index_dtype()
    )
    axes = axes.reshape([]) if axes.size == 1 and draw.flag() else axes
    return draw.call(x, fixed(axes), keep_dims=draw.choice(None, True)).but(slack=4)


@generator("L2Loss")
def l2_loss(draw):
    return draw.call(draw.with_ties(draw.dtype(), draw.shape(most_rank=3)))


@generator("Cumsum Cumprod")
def accumulate(draw):
    x = draw.array(draw.dtype(), draw.shape(least_rank=1))
    return draw.call(
        x, fixed(draw.axis(x)), exclusive=draw.choice(None, True), reverse=draw.choice(None, True)
    ).but(slack=4)


@generator("ArgMax ArgMin")
def arg_extreme(draw):
    x = draw.with_ties(draw.dtype(), draw.shape(least_rank=1, most_rank=3, most=draw.choice(4, 20)))
    return draw.call(
        x, fixed(draw.axis(x).astype(draw.index_dtype())), output_type=draw.choice(None, tf.int32)
    )


def rows_with_ties(draw):
    return draw.with_ties(
        draw.dtype(), [*draw.shape(most_rank=2), draw.size(most=draw.choice(6, 80))]
    )


@generator("TopKV2")
def top_k(draw):
    x = rows_with_ties(draw)
    return draw.call(
        x,
        ints(draw.choice(1, 2, draw.integer(0, x.shape[-1]))),
        index_type=draw.choice(None, tf.int64),
    )


@generator("TopK")
def top_k_by_attribute(draw):
    x = rows_with_ties(draw)
    k = draw.integer(0, x.shape[-1])
    return draw.call(x, k=k).but(oracle=lambda x: tf.math.top_k(x, k))


@generator("NthElement")
def nth_element(draw):
    x = rows_with_ties(draw)
    return draw.call(
        x, ints(draw.integer(0, max(x.shape[-1] - 1, 0))), reverse=draw.choice(None, True)
    )


@generator("InTopK InTopKV2")
def in_top_k(draw):
    predictions = draw.choice(draw.with_ties, draw.with_extremes)("float32", draw.shape(2))
    targets = draw.array(draw.index_dtype(), predictions.shape[:1], -1, predictions.shape[1])
    k = draw.integer(0, 3)
    if draw.op == "InTopK":
        return draw.call(predictions, targets, k=k)
    return draw.call(predictions, targets, ints(k, targets.dtype))
