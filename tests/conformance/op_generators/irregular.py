"""Segments, sets, and sparse and ragged tensors."""

import math

import numpy as np

from conformance.op_generators.text import splits
from conformance.op_harness import STRING, fixed, generator, ints


def longs(values):
    return ints(values, np.int64)


def sorted_ids(draw, count, dtype=None):
    return np.sort(draw.array(dtype or draw.index_dtype(), [count], 0, 5))


@generator("SegmentSum SegmentMean SegmentProd SegmentMin SegmentMax")
def sorted_segments(draw):
    x = draw.with_ties(draw.dtype(), [draw.size(0, 7), *draw.shape(most_rank=2, least=1)])
    return draw.call(x, sorted_ids(draw, len(x)))


@generator("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax")
def unsorted_segments(draw):
    x, count = draw.with_ties(draw.dtype(), draw.shape(most_rank=3, most=3)), draw.size(0, 6)
    ids = draw.array(draw.index_dtype(), x.shape[: draw.integer(0, x.ndim)], -1, count - 1)
    return draw.call(x, ids, ints(count, draw.index_dtype()))


@generator("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN")
@generator("SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments")
@generator("SparseSegmentSqrtNWithNumSegments")
def picked_segments(draw):
    x = draw.with_ties(draw.dtype(), draw.shape(least_rank=1, most_rank=3, least=1))
    picks = draw.array(draw.index_dtype(), [draw.size(0, 9)], 0, len(x) - 1)
    count = [ints(draw.integer(6, 8))] if draw.op.endswith("Segments") else []
    return draw.call(x, picks, sorted_ids(draw, len(picks)), *count)


def weights(draw, shape):
    return draw.with_ties(draw.dtype(), draw.choice(shape, [0]))


@generator("Bincount")
def bincount(draw):
    x = draw.array("int32", draw.shape(), 0, 6)
    return draw.call(x, ints(draw.size(0, 8)), weights(draw, x.shape))


@generator("DenseBincount")
def dense_bincount(draw):
    x = draw.array(draw.index_dtype(), draw.shape(least_rank=1, most_rank=2), 0, 6)
    bins = ints(draw.size(0, 8), x.dtype)
    return draw.call(x, bins, weights(draw, x.shape), binary_output=draw.flag())


@generator("SparseBincount")
def sparse_bincount(draw):
    indices, values, shape = sparse(draw, draw.index_dtype(), draw.shape(draw.integer(1, 2)))
    operands = (indices, abs(values), shape, ints(draw.size(1, 6), values.dtype))
    return draw.call(*operands, weights(draw, values.shape), binary_output=draw.flag()).but(
        may_spoil=False
    )


@generator("RaggedBincount")
def ragged_bincount(draw):
    x = draw.array(draw.index_dtype(), [draw.size(0, 9)], 0, 6)
    operands = (splits(draw, len(x)), x, ints(draw.size(1, 8), x.dtype), weights(draw, x.shape))
    return draw.call(*operands, binary_output=draw.flag()).but(may_spoil=False)


@generator("Unique UniqueWithCounts")
def unique(draw):
    x = draw.with_extremes(draw.dtype(), [draw.size(0, 20)])
    return draw.call(x, out_idx=draw.index_dtype())


@generator("UniqueV2 UniqueWithCountsV2")
def unique_along(draw):
    x = draw.with_ties(draw.dtype(), draw.shape(least_rank=1, most_rank=3, least=1, most=3))
    axis = [] if x.ndim == 1 and draw.flag() else [draw.axis(x)]
    return draw.call(x, fixed(ints(axis, draw.index_dtype())), out_idx=draw.index_dtype())


@generator("ListDiff")
def difference(draw):
    dtype = draw.dtype()
    x, y = (draw.with_ties(dtype, [draw.size(0, most)]) for most in (12, 3))
    return draw.call(x, y, out_idx=draw.index_dtype())


@generator("LowerBound UpperBound")
def bound(draw):
    rows = np.sort(draw.with_ties(draw.dtype(), [draw.size(), draw.size(0, 9)]))
    values = draw.with_ties(rows.dtype, [len(rows), draw.size()])
    return draw.call(rows, values, out_type=draw.index_dtype()).but(may_spoil=False)


@generator("Bucketize")
def bucketize(draw):
    boundaries = draw.choice([], [0.0], [-1.5, 0.0, 0.0, 0.1, 1.0], [1.0, 0.0])
    return draw.call(draw.with_extremes(draw.dtype(), draw.shape()), boundaries=boundaries)


@generator("HistogramFixedWidth")
def histogram(draw):
    x = draw.array(draw.dtype(), draw.shape())
    limits = np.array([draw.integer(-3, 1), draw.integer(1, 3)], x.dtype)
    return draw.call(x, limits, ints(draw.integer(1, 7)), dtype=draw.index_dtype())


def sparse(draw, dtype, shape, shuffled=False):
    """Indices, values and the dense shape."""
    indices = np.argwhere(draw.numpy.random(shape) < draw.choice(0.2, 0.6))
    if shuffled:
        draw.numpy.shuffle(indices)
    return longs(indices), draw.array(dtype, [len(indices)]), longs(shape)


def any_sparse(draw, dtype=None, shuffled=False):
    return sparse(draw, dtype or draw.dtype(), draw.shape(least_rank=1, most_rank=3), shuffled)


@generator("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation")
def combine_sets(draw):
    dtype, groups = draw.dtype(), draw.shape(least_rank=1, most_rank=2, least=1)
    operands = []
    for form in draw.op.removesuffix("SetOperation").split("To"):
        shape = [*groups, draw.size(1)]
        operands += [draw.array(dtype, shape)] if form == "Dense" else sparse(draw, dtype, shape)
    operation = draw.choice("union", "intersection", "a-b", "b-a")
    return draw.call(*operands, set_operation=operation).but(may_spoil=False)


@generator("SetSize")
def set_size(draw):
    shape = draw.shape(least_rank=2, most_rank=3, least=1)
    return draw.call(*sparse(draw, draw.dtype(), shape)).but(may_spoil=False)


@generator("SparseToDense")
def to_dense(draw):
    indices, values, shape = any_sparse(draw, shuffled=draw.flag(0.3))
    if len(shape) == 1 and draw.flag():
        indices = indices[:, 0]
    dtype = draw.index_dtype()
    return draw.call(
        indices.astype(dtype),
        shape.astype(dtype),
        draw.choice(values, draw.array(values.dtype, [])),
        draw.array(values.dtype, []),
        validate_indices=draw.flag(),
    )


@generator("SparseFillEmptyRows")
def fill_empty_rows(draw):
    indices, values, shape = any_sparse(draw, shuffled=draw.flag())
    return draw.call(indices, values, shape, draw.array(values.dtype, [])).but(may_spoil=False)


@generator("SparseReshape")
def sparse_reshape(draw):
    indices, _, shape = any_sparse(draw, "int32")
    wanted = draw.choice([math.prod(shape)], [*shape[::-1], 1], [-1, shape[0]], [2, -1], [-1, -1])
    return draw.call(indices, shape, longs(wanted)).but(may_spoil=False)


@generator("SparseReorder")
def reorder(draw):
    return draw.call(*any_sparse(draw, shuffled=True)).but(may_spoil=False)


@generator("SparseSlice")
def sparse_slice(draw):
    x = any_sparse(draw)
    begin, size = (draw.array("int64", x[2].shape, 0, most) for most in (2, 4))
    return draw.call(*x, begin, size).but(may_spoil=False)


@generator("SparseConcat")
def sparse_concat(draw):
    dtype, shape = draw.dtype(), draw.shape(least_rank=1, most_rank=3)
    axis, parts = draw.integer(-len(shape), len(shape) - 1), []
    for _ in range(draw.integer(2, 3)):
        shape[axis if draw.flag(0.9) else 0] = draw.size()
        parts.append(sparse(draw, dtype, shape))
    operands = map(list, zip(*parts, strict=True))
    return draw.call(*operands, concat_dim=axis).but(may_spoil=False)


@generator("SparseTensorDenseMatMul")
def sparse_product(draw):
    dtype, (rows, depth, columns) = draw.dtype(), draw.shape(3, least=1)
    flips_a, flips_b = draw.flag(), draw.flag()
    a = sparse(draw, dtype, [depth, rows] if flips_a else [rows, depth], shuffled=True)
    b = draw.with_ties(dtype, [columns, depth] if flips_b else [depth, columns])
    return draw.call(*a, b, adjoint_a=flips_a, adjoint_b=flips_b).but(slack=4)


@generator("SparseTensorDenseAdd")
def sparse_add(draw):
    x = any_sparse(draw)
    return draw.call(*x, draw.array(x[1].dtype, x[2]))


@generator("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv")
def sparse_arithmetic(draw):
    x = sparse(draw, draw.dtype(), draw.shape(least_rank=1, most_rank=3, least=1))
    dense = draw.array(x[1].dtype, draw.stretched_from(x[2].tolist()) or [1], 1, 4)
    return draw.call(*x, dense).but(may_spoil=False)


@generator("SparseReduceSum")
def sparse_sum(draw):
    indices, values, shape = any_sparse(draw)
    axes = draw.array("int32", [draw.integer(0, 2)], -len(shape), len(shape) - 1)
    values = draw.with_ties(values.dtype, values.shape)
    return draw.call(indices, values, shape, fixed(axes), keep_dims=draw.flag()).but(
        may_spoil=False
    )


@generator("SparseCross SparseCrossV2")
def cross(draw):
    rows, kinds = draw.size(1), (np.dtype("int64"), STRING)
    count = draw.integer(0, 2)
    columns = [sparse(draw, draw.choice(*kinds), [rows, draw.size(1)]) for _ in range(count)]
    dense = [
        draw.array(draw.choice(*kinds), [rows, draw.size(1, 2)])
        for _ in range(draw.integer(count == 0, 2))
    ]
    operands = [[column[part] for column in columns] for part in range(3)] + [dense]
    if draw.op == "SparseCrossV2":
        return draw.call(*operands, np.array(b"+", STRING)).but(may_spoil=False)
    hashes = draw.flag()
    has_numbers = any(x.dtype != STRING for x in operands[1] + dense)
    return draw.call(
        *operands,
        hashed_output=hashes,
        num_buckets=draw.choice(0, 100),
        hash_key=0xDECAFCAFFE,
        out_type=kinds[not hashes],
        internal_type=kinds[not has_numbers],
    ).but(may_spoil=False)


def ragged(draw, dtype, index_dtype):
    """The splits of one or two axes, outermost first, and the values."""
    values = draw.array(dtype, [draw.size(0, 9), *draw.shape(most_rank=1, least=1, most=2)])
    levels = [splits(draw, len(values), dtype=index_dtype)]
    if draw.flag():
        levels.insert(0, splits(draw, len(levels[0]) - 1, dtype=index_dtype))
    return levels, values


@generator("RaggedTensorToTensor")
def ragged_to_tensor(draw):
    levels, values = ragged(draw, draw.dtype(), draw.index_dtype())
    types, partitions = [], []
    for bounds in levels:
        if draw.flag():
            types.append("ROW_SPLITS")
            partitions.append(bounds)
            continue
        if not types:
            types.append("FIRST_DIM_SIZE")
            partitions.append(ints(len(bounds) - 1, bounds.dtype))
        types.append("VALUE_ROWIDS")
        partitions.append(
            np.repeat(np.arange(len(bounds) - 1, dtype=bounds.dtype), np.diff(bounds))
        )
    shape = [draw.choice(-1, draw.size(0, 5)) for _ in range(len(levels) + 1)]
    shape += [draw.choice(-1, size) for size in values.shape[1:]]
    filler = draw.array(values.dtype, draw.choice([], values.shape[1:]))
    return draw.call(
        longs(draw.choice(shape, shape, -1)), values, filler, partitions, row_partition_types=types
    ).but(may_spoil=False)


@generator("RaggedTensorToSparse")
def ragged_to_sparse(draw):
    return draw.call(*ragged(draw, draw.dtype(), draw.index_dtype()))


@generator("RaggedRange")
def ragged_range(draw):
    dtype, rows = draw.dtype(), draw.size()
    starts, limits, steps = (draw.array(dtype, draw.choice([], [rows]), -9, 9) for _ in range(3))
    steps = np.where(abs(steps) < 0.3, draw.choice(1, 1, 1, 0), steps).astype(dtype)
    return draw.call(starts, limits, steps, Tsplits=draw.index_dtype())


@generator("RaggedGather")
def ragged_gather(draw):
    levels, values = ragged(draw, draw.dtype("Tvalues"), draw.index_dtype())
    shape = draw.shape(least_rank=1, most_rank=2)
    picks = draw.array(draw.index_dtype(), shape, 0, len(levels[0]) - draw.choice(2, 2, 2, 1))
    rank = len(levels) + picks.ndim - 1
    return draw.call(levels, values, picks, OUTPUT_RAGGED_RANK=rank).but(may_spoil=False)
