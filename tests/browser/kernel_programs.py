"""TensorFlow programs that between them use every WGSL kernel.

Each takes an image of [2, 9, 7, channels]. With 8 channels the kernels compute four at a time.
"""

import numpy as np
import tensorflow as tf

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def weights(*shape):
    return np.random.default_rng(sum(shape)).normal(0, 0.4, shape).astype("float32")


@program
def convolutions(x, c):
    volume = tf.reshape(x, [1, 2, 9, 7, c])
    return [
        tf.nn.conv2d(x, weights(1, 1, c, c), 1, "SAME"),
        tf.nn.relu6(tf.nn.conv2d(x, weights(3, 2, c, c), 2, "SAME") * weights(c) + weights(c)) + 1,
        tf.nn.conv2d(x, weights(2, 3, c, 5), 1, "VALID", dilations=2),
        tf.nn.conv2d(x, weights(3, 3, c, c), 1, [[0, 0], [2, 0], [1, 3], [0, 0]])[:, :9, :7] + x,
        tf.nn.conv1d(tf.reshape(x, [2, 63, c]), weights(4, c, 4), 3, "SAME"),
        tf.nn.conv3d(volume, weights(2, 3, 2, c, 4), [1, 1, 2, 1, 1], "SAME"),
        tf.nn.conv2d(x, tf.reshape(x[0, :2, :2], [2, 2, c, 1]), 1, "SAME"),
    ]


@program
def tall_convolutions(x, c):
    """With this many results, a thread takes two and four rows."""
    tall = tf.tile(x, [1, 7, 5, 1])[:1, :61]
    return [tf.nn.conv2d(tall, weights(2, 1, c, n), 1, "SAME") for n in (17, 33, 64, 128)]


@program
def grouped_convolutions(x, c):
    doubled = tf.concat([x, x * x], -1)
    return [
        tf.nn.depthwise_conv2d(x, weights(3, 3, c, 1), [1, 2, 2, 1], "SAME"),
        tf.nn.depthwise_conv2d(x, weights(2, 3, c, 2), [1, 1, 1, 1], "VALID", dilations=[2, 1]),
        tf.nn.conv2d(doubled, weights(3, 3, c, 2 * c), 1, "SAME"),
    ]


@program
def transposed_convolutions(x, c):
    return [
        tf.nn.conv2d_transpose(x, weights(3, 3, c, c), [2, 18, 13, c], 2, "SAME"),
        tf.nn.conv2d_transpose(x, weights(2, 4, 5, c), [2, 26, 22, 5], 3, "VALID"),
        tf.nn.conv2d_transpose(x, weights(3, 3, 4, c), [2, 9, 7, 4], 1, "SAME"),
    ]


@program
def products(x, c):
    return [
        tf.nn.relu(tf.reshape(x, [126, c]) @ weights(c, 12) + weights(12)),
        tf.matmul(x, weights(5, c), transpose_b=True),
        tf.matmul(x, x[:1], transpose_b=True),
        tf.matmul(x[:, :1], x[:1], transpose_a=True),
    ]


@program
def pools(x, c):
    return [
        pool(x - 5, size, stride, padding)
        for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
        for size, stride, padding in (([3, 2], 2, "SAME"), (2, 1, "VALID"))
    ]


@program
def resizes(x, c):
    return [
        *(tf.image.resize(x, [13, 4], method) for method in ("nearest", "bilinear", "bicubic")),
        tf.image.resize(x, [4, 3], "lanczos3", antialias=True),
        tf.compat.v1.image.resize_bilinear(x, [17, 13], align_corners=True),
    ]


@program
def reductions(x, c):
    folds = (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
    return [
        *(fold(x - 5, axes) for fold in folds for axes in ([1, 2], [3], None)),
        tf.reduce_sum(x, [0, 2]),
        tf.reduce_prod(x, 2),
        tf.reduce_any(x > 1, 1),
        tf.reduce_all(x > -1, 3),
    ]


@program
def softmaxes(x, c):
    long = tf.reshape(x, [2, 63 * c])
    return [
        tf.nn.softmax(x * 100),
        tf.nn.log_softmax(x),
        tf.nn.softmax(long) * 2,
        tf.nn.softmax(x, 1),
    ]


@program
def movements(x, c):
    return [
        tf.transpose(x, [2, 0, 1, 3]),
        tf.transpose(x, [0, 3, 1, 2]),
        x[1:, ::-2, 1:6:2],
        x[..., 1:3],
        x[..., ::-1],
        tf.tile(x, [1, 2, 1, 2]),
        tf.broadcast_to(x[..., :1], [3, 2, 9, 7, c]),
        tf.concat([x, -x[..., :2], x], -1),
        tf.concat([x[:, i:] for i in range(9)], 1),
        tf.pad(x, [[0, 1], [2, 0], [1, 1], [0, 0]]),
        tf.pad(x, [[0, 0], [0, 0], [0, 0], [1, 3]], constant_values=2.5),
    ]


@program
def functions(x, c):
    exact = (tf.negative, tf.abs, tf.sign, tf.floor, tf.math.ceil, tf.round, tf.nn.relu6)
    curved = (tf.sigmoid, tf.tanh, tf.math.erf, tf.math.erfc, tf.nn.elu, tf.nn.softplus)
    return [
        *(function(x * 4) for function in exact),
        *(function(x * scale) for function in curved for scale in (0.1, 1, 200)),
        *(function(x * x + 0.1) for function in (tf.sqrt, tf.math.rsqrt, tf.math.log, tf.exp)),
        tf.nn.swish(x),
        tf.nn.gelu(x, approximate=True),
        tf.nn.leaky_relu(x),
        x * tf.nn.relu6(x + 3) / 6,
    ]


@program
def arithmetic(x, c):
    y = x[:, :1, :, :1]
    whole = tf.floor(x * 100)
    return [
        (x + y) * weights(9, 1, c) - x / (y * y + 1),
        tf.maximum(x, y) + tf.minimum(x, weights(c)),
        tf.where((x < y) | (x >= 1) & ~(y > 0), x, -np.inf),
        tf.cast(tf.equal(tf.round(x), 1), tf.float32) + tf.cast(tf.not_equal(x, y), tf.float32),
        tf.floor(whole * 49 / 49),
        x <= y,
        tf.where(x < y, x, tf.float32.min),
        # More operands than a shader has buffers.
        sum(x * weights(i + 1, 1, 1, 1, c)[0] for i in range(10)),
    ]


@program
def non_finite_numbers(x, c):
    y = tf.round(x) / tf.round(x[::-1])
    unary = (tf.nn.relu, tf.nn.relu6, tf.sigmoid, tf.tanh, lambda y: tf.equal(y, y))
    return [y, *(function(y) for function in unary), tf.maximum(x, y), tf.minimum(y, x)]


@program
def normalizations(x, c):
    return [tf.compat.v1.nn.fused_batch_norm(x, weights(c), weights(c) + 1, is_training=True)[0]]
