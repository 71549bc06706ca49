"""Ops that round floats to a few levels."""

from conformance.op_harness import generator


@generator("FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def fake_quantize(draw):
    x = draw.array("float32", draw.shape(least_rank=1), -8, 8)
    low = draw.array("float32", x.shape[-1:] if draw.op.endswith("Channel") else [], -6, 1)
    high = (low + draw.array("float32", low.shape, 0.5, 9))[...]
    levels = {"num_bits": draw.choice(None, 2, 4, 12), "narrow_range": draw.choice(None, True)}
    if draw.op.endswith("Args"):
        return draw.call(x, **levels, **draw.choice({}, {"min": float(low), "max": float(high)}))
    return draw.call(x, low, high, **levels).but(may_spoil=x.ndim > 1)
