"""Arithmetic, comparisons and casts."""

import numpy as np
import tensorflow as tf

from conformance.op_harness import EVERY_DTYPE, FLOATS, INTEGERS, STRING, execute, generator

NUMBERS = [dtype for dtype in EVERY_DTYPE if dtype != STRING]
COMPLEX = np.dtype("complex64")


def long_shape(draw):
    """At times with a last axis of several vectors and a remainder."""
    return [*draw.shape(most_rank=2), draw.integer(5, 40)] if draw.flag(0.3) else draw.shape()


def broadcasting(draw, count=2):
    shape = long_shape(draw)
    return [draw.stretched_from(shape) for _ in range(count)]


@generator("Abs Ceil Floor Invert Neg Rint Round Sign Square IsFinite IsInf IsNan Relu Relu6")
@generator("Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinh Tanh Erf Erfc Exp Expm1 Log Log1p")
@generator("Conj Elu Selu Sigmoid Softplus Softsign Sqrt Rsqrt Reciprocal Inv Lgamma")
def unary(draw):
    reach = draw.choice(1, 8)
    # TensorFlow's kernel rounds every integer to zero, and its Python never calls it.
    dtype = draw.dtype(among=FLOATS if draw.op == "Round" else EVERY_DTYPE)
    x = draw.with_extremes(dtype, long_shape(draw), -reach, reach)
    if draw.op == "Erf" and x.dtype == np.float64:
        x = np.where(np.isinf(x), np.sign(x) * 30, x)  # TensorFlow gives NaN for infinity
    return draw.call(x)


@generator("Tan")
def tangent(draw):
    return draw.call(draw.with_extremes(draw.dtype(), long_shape(draw), -1.4, 1.4))


@generator("LeakyRelu")
def leaky_relu(draw):
    x = draw.with_extremes(draw.dtype(), long_shape(draw))
    return draw.call(x, alpha=draw.choice(None, 0.1, 1.5, -0.5))


@generator("Add AddV2 Sub Mul MulNoNan Maximum Minimum SquaredDifference Atan2")
@generator("BitwiseAnd BitwiseOr BitwiseXor Less LessEqual Greater GreaterEqual")
def binary(draw):
    dtype = draw.dtype()
    return draw.call(*(draw.with_extremes(dtype, shape) for shape in broadcasting(draw)))


@generator("Div RealDiv DivNoNan TruncateDiv FloorDiv FloorMod Mod TruncateMod Xdivy Xlogy Xlog1py")
def division(draw):
    dtype = draw.dtype()
    x, y = (draw.array(dtype, shape, -40, 40) for shape in broadcasting(draw))
    if dtype in FLOATS and draw.flag():
        x, y = (draw.with_ties(dtype, operand.shape) for operand in (x, y))
    return draw.call(x, y)


@generator("Pow")
def power(draw):
    dtype = draw.dtype()
    base, exponent = broadcasting(draw)
    if dtype in FLOATS and draw.flag():
        return draw.call(draw.with_extremes(dtype, base), draw.with_ties(dtype, exponent))
    return draw.call(draw.array(dtype, base, -1, 4), draw.array(dtype, exponent, 0, 3))


@generator("LeftShift RightShift")
def shift(draw):
    dtype = draw.dtype()
    x, distance = broadcasting(draw)
    return draw.call(draw.with_extremes(dtype, x, -999, 999), draw.array(dtype, distance, -3, 70))


@generator("Prelu")
def prelu(draw):
    shape = long_shape(draw)
    call = draw.call(
        draw.array("float32", shape), draw.array("float32", draw.stretched_from(shape))
    )
    return call.but(oracle=lambda x, slope: tf.where(x > 0, x, x * slope))


@generator("Equal NotEqual")
def equality(draw):
    dtype = draw.dtype()
    operands = (draw.with_ties(dtype, shape) for shape in broadcasting(draw))
    return draw.call(*operands, incompatible_shape_error=draw.choice(None, False))


@generator("ApproximateEqual")
def approximate_equality(draw):
    dtype, shape = draw.dtype(), draw.shape()
    operands = draw.with_ties(dtype, shape), draw.with_ties(dtype, shape)
    return draw.call(*operands, tolerance=draw.choice(None, 1.0, 1.5))


@generator("LogicalAnd LogicalOr LogicalNot")
def logic(draw):
    shapes = broadcasting(draw, 1 if draw.op == "LogicalNot" else 2)
    return draw.call(*(draw.array(bool, shape) for shape in shapes))


@generator("Select")
def select_rows(draw):
    dtype, shape = draw.dtype(), draw.shape()
    condition = draw.array(bool, draw.choice(shape, shape[:1], []))
    return draw.call(condition, draw.with_extremes(dtype, shape), draw.array(dtype, shape))


@generator("SelectV2")
def select(draw):
    dtype = draw.dtype()
    condition, a, b = broadcasting(draw, 3)
    return draw.call(
        draw.array(bool, condition), draw.with_extremes(dtype, a), draw.array(dtype, b)
    )


@generator("AddN AccumulateNV2")
def add_all(draw):
    dtype, shape = draw.dtype(op="AddN"), long_shape(draw)
    call = draw.call([draw.array(dtype, shape) for _ in range(draw.integer(1, 4))]).but(slack=4)
    if draw.op == "AddN":
        return call
    return call.but(
        attributes={"shape": tf.TensorShape(shape)}, oracle=lambda terms: execute("AddN", terms)
    )


@generator("ClipByValue")
def clip(draw):
    dtype, shape = draw.dtype(among=FLOATS + INTEGERS), long_shape(draw)
    low, high = (draw.array(dtype, draw.choice(shape, []), *ends) for ends in [(-3, 1), (0, 3)])
    return draw.call(draw.with_extremes(dtype, shape), low, high)


@generator("Cross")
def cross(draw):
    dtype, shape = draw.dtype(), [*draw.shape(most_rank=2), 3]
    return draw.call(draw.with_ties(dtype, shape), draw.with_ties(dtype, shape))


@generator("Cast")
def cast(draw):
    source, target = draw.choice(*NUMBERS), draw.choice(*NUMBERS)
    # C++ does not define the cast of a float that the integer type cannot hold.
    if source not in INTEGERS and target in INTEGERS:
        x = draw.array(source, long_shape(draw), 0 if target.kind == "u" else -100, 100)
    else:
        x = draw.with_extremes(source, long_shape(draw), -300, 300)
    return draw.call(x, DstT=target).but(slack=0)


@generator("Bitcast")
def bitcast(draw):
    source, target = (draw.choice(*FLOATS, *INTEGERS, COMPLEX) for _ in range(2))
    shape = draw.shape(most_rank=3) + [target.itemsize // source.itemsize] * (
        target.itemsize > source.itemsize
    )
    return draw.call(draw.array(source, shape, 0, 100), type=target).but(slack=0)


@generator("Complex")
def make_complex(draw):
    return draw.call(*(draw.with_extremes("float32", shape) for shape in broadcasting(draw)))


@generator("Real Imag ComplexAbs Angle")
def complex_part(draw):
    return draw.call(draw.array(COMPLEX, draw.shape()))


@generator("BesselI0e BesselI1e Digamma Erfinv Ndtri")
def special_function(draw):
    low, high = {"Erfinv": (-1.1, 1.1), "Ndtri": (-0.1, 1.1), "Digamma": (-0.9, 9)}.get(
        draw.op, (-40, 40)
    )
    return draw.call(draw.with_extremes(draw.dtype(), long_shape(draw), low, high))
