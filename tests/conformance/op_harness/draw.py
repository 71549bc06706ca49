"""The random choices that generators make."""

import functools
import random

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import kernels, op_def_registry

from .cases import Call

BFLOAT16 = np.dtype(tf.bfloat16.as_numpy_dtype)
STRING = np.dtype(object)
FLOATS = [np.dtype("float16"), BFLOAT16, np.dtype("float32"), np.dtype("float64")]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
EVERY_DTYPE = [*FLOATS, *INTEGERS, np.dtype(bool), np.dtype("complex64"), STRING]

_WORDS = [b"", b"a", b"b", b"ab", b"two words", "\u00e9t\u00e9".encode()]


def ints(values, dtype=np.int32):
    return np.array(values, dtype)


@functools.cache
def kernel_dtypes(op, attribute):
    """The types that TensorFlow can run `op` with on a CPU."""

    def allows(constraints, number):
        lists = [c.allowed_values.list.type for c in constraints if c.name == attribute]
        return all(not allowed or number in allowed for allowed in lists)

    on_cpu = [k for k in kernels.get_registered_kernels_for_op(op).kernel if k.device_type == "CPU"]
    numbers = {dtype: tf.as_dtype(dtype).as_datatype_enum for dtype in EVERY_DTYPE}
    return [
        dtype
        for dtype, number in numbers.items()
        if allows(op_def_registry.get(op).attr, number)
        and any(allows(kernel.constraint, number) for kernel in on_cpu)
    ]


class Draw:
    """The source of one case of `op`."""

    def __init__(self, op, seed):
        self.op = op
        self.random = random.Random(seed)
        self.numpy = np.random.default_rng(self.random.getrandbits(64))

    def call(self, *operands, **attributes):
        """A use of the op. Attributes that follow from the operands, or are None, are left out."""
        return Call(self.op, operands, attributes)

    def flag(self, chance=0.5):
        return self.random.random() < chance

    def integer(self, low, high):
        """Both ends are included."""
        return self.random.randint(low, high)

    def choice(self, *options):
        return self.random.choice(options)

    def dtype(self, attribute="T", among=EVERY_DTYPE, op=None):
        """A type that TensorFlow has a kernel for. Often float32, which has the tuned kernels."""
        known = [dtype for dtype in kernel_dtypes(op or self.op, attribute) if dtype in among]
        if np.dtype("float32") in known and self.flag(0.3):
            return np.dtype("float32")
        return self.random.choice(known)

    def index_dtype(self):
        return self.choice(np.dtype("int32"), np.dtype("int64"))

    def size(self, least=0, most=4):
        """Seldom zero, since one empty axis leaves nothing to compute."""
        return 0 if least == 0 and self.flag(0.06) else self.integer(max(least, 1), most)

    def shape(self, rank=None, least_rank=0, most_rank=4, least=0, most=4):
        rank = self.integer(least_rank, most_rank) if rank is None else rank
        return [self.size(least, most) for _ in range(rank)]

    def stretched_from(self, shape):
        """A shape that broadcasts to `shape`."""
        kept = shape if self.flag() else shape[self.integer(0, len(shape)) :]
        return [1 if self.flag(0.25) else size for size in kept]

    def axis(self, x, extra=0):
        """An axis of `x` as an int32 scalar, negative as often as not."""
        return ints(self.integer(-x.ndim - extra, x.ndim + extra - 1))

    def array(self, dtype, shape, low=-4, high=4):
        """Elements within [low, high], as far as the type reaches."""
        dtype = np.dtype(dtype)
        if dtype == STRING:
            return np.array(np.array(_WORDS, object)[self.numpy.integers(6, size=shape)], object)
        if dtype.kind == "b":
            return np.array(self.numpy.random(shape) < 0.5)
        if dtype.kind in "iu":
            low, high = max(int(low), np.iinfo(dtype).min), min(int(high), np.iinfo(dtype).max)
            return np.array(self.numpy.integers(low, high, shape, dtype, endpoint=True))
        values = self.numpy.uniform(low, high, shape)
        if dtype.kind == "c":
            values = values + 1j * self.numpy.uniform(low, high, shape)
        return np.array(values).astype(dtype)

    def with_ties(self, dtype, shape):
        """Small whole numbers, so that many are equal and arithmetic on them is exact."""
        dtype = np.dtype(dtype)
        if dtype == STRING or dtype.kind in "biu":
            return self.array(dtype, shape, -2, 2)
        return self.array("int32", shape, -2, 2).astype(dtype)

    def with_extremes(self, dtype, shape, low=-4, high=4):
        """Like array(), but some elements are zero, not finite, or at the ends of the type."""
        x = self.array(dtype, shape, low, high)
        if x.dtype in FLOATS:
            extremes = [0, -0.0, 1, -1, 0.5, -2.5, np.inf, -np.inf, np.nan]
        elif x.dtype in INTEGERS:
            extremes = [0, 1, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max]
        else:
            return x
        chosen = self.numpy.choice(np.array(extremes, x.dtype), shape)
        return np.where(self.numpy.random(shape) < 0.25, chosen, x).astype(x.dtype)
