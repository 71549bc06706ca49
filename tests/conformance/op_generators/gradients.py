"""The ops of TensorFlow's backward passes."""

import numpy as np

from conformance.op_generators.movement import sliced_shape, subscript
from conformance.op_generators.networks import pooling
from conformance.op_harness import FLOATS, execute, fixed, generator, in_either_format, ints


@generator("EluGrad LeakyReluGrad Relu6Grad ReluGrad SeluGrad SoftplusGrad SoftsignGrad")
@generator("InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad")
def derivative(draw):
    dtype, shape = draw.dtype(among=FLOATS), draw.shape()
    reach = 8 if "Relu" in draw.op else 1
    call = draw.call(*(draw.array(dtype, shape, -reach, reach) for _ in range(2)))
    # The others compare only the numbers of elements.
    return call.but(may_spoil="elu" in draw.op.lower())


@generator("BiasAddGrad")
def bias(draw):
    dy = draw.with_ties(draw.dtype(), draw.shape(least_rank=2))
    return draw.call(dy, data_format=draw.choice(None, "NCHW"))


@generator("AvgPoolGrad AvgPool3DGrad MaxPoolGrad MaxPool3DGrad")
def pool(draw):
    x, settings = pooling(draw, np.dtype("float32"))
    x = draw.array(x.dtype, x.shape) if "3D" in draw.op else x
    y = execute(draw.op.removesuffix("Grad"), x, **settings)[0]
    dy = draw.array(x.dtype, y.shape)
    if draw.op.startswith("Max"):
        return in_either_format(
            draw, draw.call(x, y, dy, **settings).but(may_spoil=False), images=[0, 1, 2]
        )
    return in_either_format(
        draw, draw.call(ints(x.shape), dy, **settings).but(may_spoil=False), images=[1], shapes=[0]
    )


@generator("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def batch_norm(draw):
    x = draw.array("float32", draw.shape(4, least=2))
    scale = draw.array("float32", x.shape[-1:])
    statistics = [x.mean((0, 1, 2)), x.var((0, 1, 2))] + [scale] * draw.op.endswith("V3")
    call = draw.call(
        draw.array("float32", x.shape), x, scale, *statistics, is_training=draw.choice(None, False)
    )
    return in_either_format(
        draw, call.but(output_count=3, slack=10, may_spoil=False), images=[0, 1]
    )


@generator("StridedSliceGrad")
def strided_slice(draw):
    x = draw.array(draw.dtype(), draw.shape(least_rank=1))
    operands, masks = subscript(draw, x.ndim)
    dy = draw.array(x.dtype, sliced_shape(x, operands, masks))
    return draw.call(ints(x.shape, operands[0].dtype), *operands, dy, **masks).but(may_spoil=False)


@generator("BroadcastGradientArgs")
def broadcast_axes(draw):
    shape, dtype = draw.shape(), draw.index_dtype()
    return draw.call(*(fixed(ints(draw.stretched_from(shape), dtype)) for _ in range(2))).but(
        may_spoil=False
    )


@generator("ConcatOffset")
def offsets(draw):
    shapes = np.tile(ints(draw.shape(least_rank=1)), [3, 1])
    axis = draw.integer(-shapes.shape[1], shapes.shape[1] - 1)
    shapes[:, axis] = draw.shape(3)
    return draw.call(fixed(ints(axis)), list(shapes)).but(may_spoil=False)
