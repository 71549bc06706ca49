"""Random tests of single ops against TensorFlow.

A generator in `op_generators/` draws one valid use of an op:

    @generator("Cumsum Cumprod")
    def cumulative(draw):
        x = draw.array(draw.dtype(), draw.shape(least_rank=1))
        return draw.call(x, fixed(draw.axis(x)), reverse=draw.flag())

The harness makes some operands constants, spoils some of the calls, and asks TensorFlow. What
TensorFlow computes, Trueshape must compute, in the shape that `check` foretold. What TensorFlow
refuses, Trueshape must refuse.
"""

from .cases import Call, Traced, execute, fixed, run_first
from .draw import BFLOAT16, EVERY_DTYPE, FLOATS, INTEGERS, STRING, Draw, ints
from .formats import in_either_format
from .registry import generator

__all__ = [
    "BFLOAT16",
    "EVERY_DTYPE",
    "FLOATS",
    "INTEGERS",
    "STRING",
    "Call",
    "Draw",
    "Traced",
    "execute",
    "fixed",
    "generator",
    "in_either_format",
    "ints",
    "run_first",
]
