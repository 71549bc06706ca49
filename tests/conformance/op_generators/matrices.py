"""Products of matrices, and their bands and diagonals."""

import numpy as np

from conformance.op_harness import execute, fixed, generator, ints

ALIGNMENTS = [None, "LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]


@generator("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def multiply(draw):
    dtype = draw.dtype("Tout" if draw.op == "BatchMatMulV3" else "T")
    rows, depth, columns = draw.shape(3, most=draw.choice(4, 40))
    batch = [] if draw.op == "MatMul" else draw.shape(most_rank=2, most=3)
    flips = draw.choice(None, True), draw.choice(None, True)
    operands = [
        draw.with_ties(
            dtype,
            (draw.stretched_from(batch) if "V" in draw.op else batch) + sizes[:: -1 if flip else 1],
        )
        if dtype.kind != "c"
        else draw.array(dtype, batch + sizes[:: -1 if flip else 1], -1, 1)
        for sizes, flip in zip([[rows, depth], [depth, columns]], flips, strict=True)
    ]
    names = ["transpose_a", "transpose_b"] if draw.op == "MatMul" else ["adj_x", "adj_y"]
    return draw.call(
        *operands,
        **dict(zip(names, flips, strict=True)),
        Tout=dtype if draw.op == "BatchMatMulV3" else None,
    )


@generator("Einsum")
def einsum(draw):
    dtype = draw.dtype()
    sizes = dict(zip("abcd", draw.shape(4, most=3), strict=True))
    batch = draw.shape(most_rank=2, most=2) if draw.flag(0.3) else None
    terms, operands = [], []
    for _ in range(draw.integer(1, 2)):
        labels = draw.random.choices("abcd", k=draw.integer(0, 3))
        shape = [sizes[label] for label in labels]
        if batch is not None:
            at = draw.integer(0, len(labels))
            labels[at:at], shape[at:at] = ["..."], draw.stretched_from(batch)
        terms.append("".join(labels))
        operands.append(draw.with_ties(dtype, shape))
    kept = [
        label
        for label in draw.random.sample("abcd", 4)
        if label in "".join(terms) and draw.flag(0.7)
    ]
    if batch is not None:
        kept.insert(draw.integer(0, len(kept)), "...")
    return draw.call(operands, equation=f"{','.join(terms)}->{''.join(kept)}")


@generator("MatrixBandPart")
def band_part(draw):
    x, dtype = draw.array(draw.dtype(), draw.shape(least_rank=2)), draw.index_dtype()
    return draw.call(x, *(draw.array(dtype, [], -1, size) for size in x.shape[-2:]))


@generator("MatrixDiag MatrixDiagPart Diag")
def main_diagonal(draw):
    least_rank = 2 if draw.op == "MatrixDiagPart" else 1
    return draw.call(draw.array(draw.dtype(), draw.shape(least_rank=least_rank, most_rank=3)))


@generator("DiagPart")
def diagonal_of_tensor(draw):
    return draw.call(draw.array(draw.dtype(), draw.shape(least_rank=1, most_rank=2) * 2))


@generator("MatrixSetDiag")
def set_main_diagonal(draw):
    x = draw.array(draw.dtype(), draw.shape(least_rank=2))
    return draw.call(x, draw.array(x.dtype, [*x.shape[:-2], min(x.shape[-2:])]))


@generator("MatrixDiagV2 MatrixDiagV3 MatrixDiagPartV2 MatrixDiagPartV3")
@generator("MatrixSetDiagV2 MatrixSetDiagV3")
def band(draw):
    x = draw.array(draw.dtype(), draw.shape(most_rank=2) + draw.shape(2, least=1))
    rows, columns = x.shape[-2:]
    low, high = sorted(draw.integer(1 - rows, columns - 1) for _ in range(2))
    k = fixed(ints(low if low == high and draw.flag() else [low, high]))
    longest = min(rows + min(high, 0), columns - max(low, 0))
    packed = draw.array(
        x.dtype, [*x.shape[:-2], *([high - low + 1] if low < high else []), longest]
    )
    filler = draw.array(x.dtype, [])
    if "Part" in draw.op:
        operands = x, k, filler
    elif "Set" in draw.op:
        operands = x, packed, k
    else:
        operands = (
            packed,
            k,
            *(np.array(draw.choice(size, -1), np.int32) for size in (rows, columns)),
            filler,
        )
    return draw.call(*operands, align=draw.choice(*ALIGNMENTS) if "V3" in draw.op else None)


@generator("SparseMatMul")
def multiply_sparse(draw):
    rows, depth, columns = draw.shape(3)
    a, b = (
        draw.with_ties(draw.dtype("Ta"), [rows, depth]),
        draw.with_ties(draw.dtype("Tb"), [columns, depth]),
    )
    return draw.call(a, b, transpose_b=True, a_is_sparse=draw.flag())


def well_conditioned(draw, batch):
    """Matrices with a strong diagonal."""
    size = draw.size()
    matrices = draw.array("float64", [*batch, size, size], -1, 1) + 5 * np.eye(size)
    return matrices.astype(draw.choice("float32", "float64"))


@generator("MatrixInverse MatrixDeterminant LogMatrixDeterminant Cholesky")
def factor(draw):
    matrices = well_conditioned(draw, draw.shape(most_rank=2))
    if draw.op != "Cholesky":
        matrices = draw.numpy.permutation(matrices, axis=-1)
    elif draw.flag(0.2):
        # TensorFlow then leaves the upper triangle uninitialised.
        return draw.call(-matrices).but(oracle=lambda x: np.tril(execute("Cholesky", x)[0]))
    return draw.call(matrices, adjoint=draw.flag() if draw.op == "MatrixInverse" else None)


@generator("MatrixSolve MatrixTriangularSolve")
def solve(draw):
    is_triangular = "Triangular" in draw.op
    batch = draw.shape(most_rank=2)
    matrices = well_conditioned(draw, draw.stretched_from(batch) if is_triangular else batch)
    right = draw.array(matrices.dtype, [*batch, matrices.shape[-1], draw.size()])
    return draw.call(
        matrices,
        right,
        adjoint=draw.choice(None, True),
        lower=draw.choice(None, False) if is_triangular else None,
    )
