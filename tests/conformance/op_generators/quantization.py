"""Ops that round floats to a few levels."""

import numpy as np
import tensorflow as tf

from conformance.op_harness import Traced, fixed, generator, ints


@generator("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def fake_quantize(draw):
    x = draw.array("float32", draw.shape(least_rank=1), -8, 8)
    low = draw.array("float32", x.shape[-1:] if draw.op.endswith("Channel") else [], -6, 1)
    high = (low + draw.array("float32", low.shape, 0.5, 9))[...]
    levels = {"num_bits": draw.choice(None, 2, 4, 12), "narrow_range": draw.choice(None, True)}
    if draw.op.endswith("Args"):
        return draw.call(x, **levels, **draw.choice({}, {"min": float(low), "max": float(high)}))
    return draw.call(x, low, high, **levels).but(may_spoil=x.ndim > 1)


def ranges(draw, x, dtype):
    """An axis or None, and the two ends of a range for each place along it."""
    axis = draw.choice(None, draw.integer(0, x.ndim - 1))
    shape = [] if axis is None else [x.shape[axis]]
    return axis, draw.array(dtype, shape, -6, 0), draw.array(dtype, shape, 0.5, 6)


@generator("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4")
def quantize_and_dequantize(draw):
    x = draw.array(draw.choice("float32", "float64"), draw.shape(least_rank=1), -8, 8)
    axis, low, high = ranges(draw, x, x.dtype)
    flags = {
        name: draw.choice(None, True, False)
        for name in ("signed_input", "range_given", "narrow_range")
    }
    bits = draw.integer(2, 8)
    x = np.abs(x) if flags["signed_input"] is False else x
    if draw.op.endswith("V3"):
        return draw.call(x, low, high, fixed(ints(bits)), axis=axis, **flags).but(may_spoil=False)
    rounding = draw.choice(None, "HALF_UP")
    if axis is not None:
        flags["range_given"] = None  # TensorFlow refuses the vectors that it documents
    return draw.call(x, low, high, num_bits=bits, round_mode=rounding, axis=axis, **flags).but(
        may_spoil=False
    )


@generator("Dequantize")
def dequantize(draw):
    name = draw.choice("uint8", "int8", "uint16", "int16")
    x = draw.array(name, draw.shape(least_rank=1, least=1), -(2**16), 2**16)
    axis, low, high = ranges(draw, x, "float32")
    mode = draw.choice("MIN_COMBINED", "SCALED", "MIN_FIRST" if axis is None else "SCALED")
    settings = {"mode": mode, "axis": -1 if axis is None else axis, "narrow_range": draw.flag()}

    def from_weights(low, high):
        weights = tf.constant(x, tf.as_dtype(f"q{name}"))
        return tf.raw_ops.Dequantize(input=weights, min_range=low, max_range=high, **settings)

    return Traced(from_weights, [low, high])
