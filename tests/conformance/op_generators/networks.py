"""Convolution, pooling, normalisation, and the ops that fuse them."""

import functools

import numpy as np
import tensorflow as tf

from conformance.op_harness import FLOATS, execute, fixed, generator, in_either_format, ints


def per_axis(spatial):
    return [1, *spatial, 1]


def within_reach(strides, taps):
    """In 3-D, TensorFlow pads by a negative amount if a stride far exceeds its window."""
    return strides if len(taps) < 3 else np.minimum(strides, np.add(taps, 1)).tolist()


def padding(draw, axes, reach=None):
    """Explicit margins, each less than `reach`, are drawn only where that is given."""
    if reach is None or axes != 2 or draw.flag(0.75):
        return {"padding": draw.choice("SAME", "VALID")}
    margins = [draw.integer(0, size - 1) for size in reach for _ in range(2)]
    return {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *margins, 0, 0]}


def convolution(draw, op, dtype, plain=False):
    """A valid call of a forward convolution. A plain one has neither groups nor dilation."""
    axes = 3 if "3D" in op else 2
    taps = [3] * axes if draw.flag(0.3) else draw.shape(axes, least=1, most=3)
    strides = (
        [draw.choice(1, 1, 2)] * axes
        if "Depthwise" in op or draw.flag()
        else draw.shape(axes, least=1, most=3)
    )
    strides = within_reach(strides, taps)
    dilations = (
        draw.shape(axes, least=1, most=2)
        if op == "Conv2D" and not plain and draw.flag(0.3)
        else None
    )
    most = draw.choice(3, 20) if axes == 2 and dtype.itemsize > 2 else 3
    channels, filters = draw.shape(2, least=1, most=most)
    groups = draw.choice(1, 1, 2) if op == "Conv2D" and not plain else 1
    filters = draw.choice(1, 1, 2) if "Depthwise" in op else filters * groups
    spatial = draw.shape(axes, least=5 if dilations else 3, most=9 if axes == 2 else 5)
    x = draw.with_ties(dtype, [draw.size(most=2), *spatial, channels * groups])
    kernel = draw.with_ties(dtype, [*taps, channels, filters])
    settings = {"strides": per_axis(strides), "dilations": dilations and per_axis(dilations)}
    # Winograd's transforms round even sums of whole numbers.
    return draw.call(x, kernel, **settings, **padding(draw, axes, taps)).but(
        op=op, may_free_sizes=groups == 1, slack=20 if dtype.itemsize > 2 else 1
    )


@generator("Conv2D Conv3D DepthwiseConv2dNative")
def convolve(draw):
    return in_either_format(draw, convolution(draw, draw.op, draw.dtype()))


@generator("DepthwiseConv2d")
def depthwise_of_tfjs(draw):
    call = convolution(draw, "DepthwiseConv2dNative", np.dtype("float32"))
    return call.but(op=draw.op, oracle=lambda *_: call.expected())


@generator("Conv")
def convolve_any_rank(draw):
    call = convolution(draw, draw.choice("Conv2D", "Conv3D"), np.dtype("float32"), plain=True)
    return call.but(op=draw.op, may_spoil=False)


@generator("Conv1D")
def convolve_1d(draw):
    x = draw.array("float32", [2, draw.integer(5, 9), 3])
    kernel = draw.array("float32", [draw.integer(1, 3), 3, draw.integer(1, 4)], -1, 1)
    stride, dilation = draw.choice((1, 1), (2, 1), (1, 2))
    pad = draw.choice("same", "valid")
    oracle = functools.partial(
        tf.nn.convolution, strides=stride, padding=pad.upper(), dilations=dilation
    )
    return draw.call(x, kernel, stride=stride, dilation=dilation, pad=pad).but(oracle=oracle)


@generator("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput")
@generator("Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter")
def adjoint_convolution(draw):
    forward = convolution(draw, draw.op.split("Backprop")[0], draw.dtype(), plain=True)
    x, kernel = forward.operands
    y = forward.but(
        operands=[operand.astype(np.float32) for operand in forward.operands]
    ).expected()[0]
    dy = draw.with_ties(x.dtype, y.shape)
    if "Input" in draw.op:
        call = forward.but(op=draw.op, operands=(ints(x.shape), kernel, dy))
        return in_either_format(draw, call, images=[2], shapes=[0])
    call = forward.but(op=draw.op, operands=(x, fixed(ints(kernel.shape)), dy))
    return in_either_format(draw, call, images=[0, 2], gives_image=False)


@generator("Dilation2D ExtractImagePatches")
def slide(draw):
    x = draw.array(
        draw.dtype(), [draw.size(most=2), *draw.shape(2, least=5, most=8), draw.size(least=1)]
    )
    taps = draw.shape(2, least=1, most=3)
    settings = {
        name: per_axis(draw.shape(2, least=1, most=2)) for name in ("strides", "rates")
    } | padding(draw, 2)
    if draw.op == "Dilation2D":
        return draw.call(x, draw.array(x.dtype, [*taps, x.shape[-1]]), **settings)
    return draw.call(x, ksizes=per_axis(taps), **settings)


def pooling(draw, dtype):
    """The input and the attributes of a pooling."""
    axes = 3 if "3D" in draw.op else 2
    taps = draw.shape(axes, least=1, most=3)
    x = draw.with_ties(
        dtype,
        [
            draw.size(most=2),
            *draw.shape(axes, least=3, most=6),
            draw.size(least=1, most=draw.choice(3, 20)),
        ],
    )
    strides = within_reach(draw.shape(axes, least=1, most=3), taps)
    settings = {"ksize": per_axis(taps), "strides": per_axis(strides)}
    return x, settings | padding(draw, axes, taps if draw.op == "MaxPool" else None)


@generator("AvgPool AvgPool3D MaxPool MaxPool3D")
def pool(draw):
    x, settings = pooling(draw, draw.dtype())
    return in_either_format(draw, draw.call(x, **settings))


@generator("MaxPool")
def pool_channels(draw):
    window = [1, 1, 1, draw.integer(2, 3)]
    x = draw.array(draw.dtype(), np.multiply(draw.shape(4, least=1, most=3), window))
    return draw.call(x, ksize=window, strides=window, padding="VALID")


@generator("MaxPoolV2")
def pool_by_operands(draw):
    x, settings = pooling(draw, draw.dtype())
    return draw.call(
        x, fixed(ints(settings.pop("ksize"))), fixed(ints(settings.pop("strides"))), **settings
    ).but(may_spoil=False)


@generator("MaxPoolWithArgmax")
def pool_with_positions(draw):
    x, settings = pooling(draw, draw.dtype())
    return draw.call(x, **settings, include_batch_in_index=draw.choice(None, True))


@generator("LRN")
def local_response(draw):
    x = draw.array(draw.dtype(), [*draw.shape(3, most=2), draw.size(least=1, most=12)], -2, 2)
    settings = {"depth_radius": draw.integer(0, 3), "bias": 2.0, "alpha": 0.1, "beta": 0.75}
    return draw.call(x, **{name: draw.choice(None, value) for name, value in settings.items()}).but(
        slack=2
    )


@generator("BiasAdd BiasAddV1")
def add_bias(draw):
    x = draw.array(draw.dtype(), draw.shape(least_rank=2, most_rank=5))
    if draw.op == "BiasAdd" and draw.flag(0.3):
        return draw.call(x, draw.array(x.dtype, x.shape[1:2]), data_format="NCHW")
    return draw.call(x, draw.array(x.dtype, x.shape[-1:]))


@generator("Softmax LogSoftmax")
def softmax(draw):
    make = draw.choice(draw.array, draw.array, draw.with_extremes)
    return draw.call(make(draw.dtype(), [*draw.shape(most_rank=2), draw.size(most=40)], -9, 9)).but(
        slack=2
    )


@generator("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")
def cross_entropy(draw):
    logits = draw.array(draw.dtype(), draw.shape(2))
    if draw.op.startswith("Sparse"):
        labels = draw.array(draw.index_dtype(), logits.shape[:1], 0, max(logits.shape[1] - 1, 0))
    else:
        labels = draw.array(logits.dtype, draw.stretched_from(logits.shape), 0, 1)
    return draw.call(logits, labels).but(slack=2)


@generator("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def batch_norm(draw):
    rank = draw.choice(4, 5) if draw.op.endswith("V3") else 4
    x = draw.array(draw.dtype(among=FLOATS), draw.shape(rank, least=draw.choice(0, 2, 2)))
    is_training, factor = draw.choice(None, False), draw.choice(None, 0.25)
    channels = x.shape[-1:]
    statistics = [0] if is_training is None and factor is None and draw.flag() else channels
    weights = [
        draw.array("float32", shape, 0.5, 2)
        for shape in (channels, channels, statistics, statistics)
    ]
    call = draw.call(
        x,
        *weights,
        is_training=is_training,
        exponential_avg_factor=factor,
        epsilon=draw.choice(None, 0.01),
        data_format="NDHWC" if rank == 5 else None,
    )
    # The other outputs are scratch space for the gradient.
    return in_either_format(draw, call.but(output_count=3 if x.size else 1, slack=4))


@generator("_FusedConv2D _FusedConv3D _FusedMatMul")
@generator("FusedDepthwiseConv2dNative _FusedDepthwiseConv2dNative")
def fused(draw):
    op = draw.op.split("Fused")[1]
    if op == "MatMul":
        rows, depth, columns = draw.shape(3, least=1, most=20)
        first = draw.call(
            draw.with_ties("float32", [rows, depth]), draw.with_ties("float32", [depth, columns])
        ).but(op=op)
    else:
        first = convolution(draw, op, np.dtype("float32"))
    y = first.expected()[0]
    bias, slope = draw.array("float32", y.shape[-1:]), draw.array("float32", y.shape[-1:])
    y = execute("BiasAdd", y, bias)[0]
    activations = {
        "Relu": tf.nn.relu,
        "Relu6": tf.nn.relu6,
        "Elu": tf.nn.elu,
        "Sigmoid": tf.sigmoid,
        "Tanh": tf.tanh,
        "LeakyRelu": lambda y: tf.nn.leaky_relu(y, 0.3),
        "Prelu": lambda y: tf.where(y > 0, y, y * slope),
        "GeluExact": tf.nn.gelu,
        "GeluApproximate": lambda y: tf.nn.gelu(y, approximate=True),
    }
    steps = draw.choice([], *([name] for name in activations))
    arguments = [bias, slope] if steps == ["Prelu"] else [bias]
    settings = {
        "fused_ops": ["BiasAdd", *steps],
        "num_args": len(arguments),
        "leakyrelu_alpha": 0.3,
    }
    return first.but(
        op=draw.op,
        operands=(*first.operands, arguments),
        attributes=first.attributes | settings,
        oracle=lambda *_: activations[steps[0]](y) if steps else y,
    )


@generator("ExtractVolumePatches")
def volume_patches(draw):
    x = draw.array(draw.dtype(), [draw.size(most=2), *draw.shape(4, least=2)])
    settings = {name: per_axis(draw.shape(3, least=1, most=2)) for name in ("ksizes", "strides")}
    return draw.call(x, **settings, **padding(draw, 3))


@generator("BatchNormWithGlobalNormalization")
def first_batch_norm(draw):
    x, scales = draw.array("float32", draw.shape(4)), draw.flag()
    weights = [draw.array("float32", x.shape[-1:], 0.5, 2) for _ in range(4)]

    def oracle(x, mean, variance, offset, scale):
        return tf.nn.batch_norm_with_global_normalization(
            x, mean, variance, offset, scale, 0.01, scales
        )

    return draw.call(x, *weights, variance_epsilon=0.01, scale_after_normalization=scales).but(
        oracle=oracle
    )


@generator("FusedPadConv2D FusedResizeAndPadConv2D")
def pad_and_convolve(draw):
    # TensorFlow gets all but the first image of a batch wrong.
    x = draw.array("float32", [1, *draw.shape(2, least=3, most=6), 3], -1, 1)
    margins = ints([[0, 0], *draw.array("int32", [2, 2], 0, 2), [0, 0]])
    kernel = draw.array("float32", [*draw.shape(2, least=1, most=3), 3, 2], -1, 1)
    settings = {
        "mode": draw.choice("REFLECT", "SYMMETRIC"),
        "strides": per_axis(draw.shape(2, least=1, most=2)),
        "padding": "VALID",
    }
    if draw.op == "FusedPadConv2D":
        return draw.call(x, margins, kernel, **settings).but(may_spoil=False)
    size = ints(draw.shape(2, least=3, most=9))
    return draw.call(x, size, margins, kernel, resize_align_corners=draw.flag(), **settings).but(
        may_spoil=False
    )
