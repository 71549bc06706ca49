"""Functions applied to a model's symbolic tensors: TensorFlow's in Keras 2, keras.ops in Keras 3.

Each generator is given `x` and `y` [batch, 4, 6], `image` [batch, 6, 8, 3] and int32 `ids`
[batch, 4] from 0 to 3, and yields tensors or lists of tensors.
"""

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from keras import ops

RANDOM = np.random.default_rng(1)
ROW = RANDOM.normal(size=6).astype("float32")
MATRIX = RANDOM.normal(size=(6, 5)).astype("float32")
KERNEL = RANDOM.normal(size=(3, 2, 3, 2)).astype("float32")
POINTS = RANDOM.normal(size=(1, 1, 6, 4)).astype("float32")


def each(module, names, prefix=""):
    return [getattr(module, prefix + name) for name in names.split()]


def operators(x, y, image, ids):
    yield from [x + y, 1 - x, x * ROW, 2 / y, x // 0.7, x % 1.5, abs(x) ** 1.5, 2**x, -x]
    yield from [x < y, x <= 0, x > 1, x >= y, (x > 0) & (y > 0), (x > 0) | (y > 0), ~(x > 0)]
    yield from [ids + 1, ids // 2, ids / 2, ids % 3, x @ MATRIX]
    yield from [x[:, 1], x[..., ::-2], x[:, None, 1:-1, -1], image[:, 1:, ..., 0, None], x[0]]


def tensorflow_elementwise(x, y, image, ids):
    for function in each(
        tf.math, "sin cos tan atan sinh cosh tanh asinh exp expm1 erf erfc sigmoid softplus"
    ):
        yield function(x)
    for function in each(
        tf.math, "abs sign floor ceil round rint square negative reciprocal log_sigmoid"
    ):
        yield function(x)
    for function in each(tf.math, "sqrt rsqrt log log1p lgamma acosh"):
        yield function(abs(x) + 1)
    for function in each(tf.math, "asin acos atanh"):
        yield function(tf.tanh(x) / 2)
    for function in each(tf.math, "is_nan is_inf is_finite"):
        yield function(tf.math.log(tf.round(x)))
    for function in each(
        tf.math, "add subtract multiply divide maximum minimum atan2 squared_difference xdivy"
    ):
        yield function(x, y)
    for function in each(tf.math, "divide_no_nan multiply_no_nan equal not_equal"):
        yield function(tf.sin(x) + 2, tf.round(y))
    yield from [tf.math.logical_xor(x > 0, y > 0), tf.bitwise.bitwise_and(ids, 2)]
    yield from [tf.add_n([x, y, x]), tf.clip_by_value(x, -1, 0.5), tf.where(x > 0, y, 0.5)]
    yield from [tf.cast(x, tf.int32), tf.cast(ids, "float32"), tf.saturate_cast(x * 99, tf.uint8)]
    yield from [tf.identity(x), tf.stop_gradient(x), tf.convert_to_tensor(y), tf.scalar_mul(2.0, x)]
    yield from [tf.zeros_like(x), tf.ones_like(x, tf.int32), tf.ensure_shape(x, [None, 4, 6])]


def tensorflow_reductions(x, y, image, ids):
    for reduce in each(
        tf.math, "sum mean prod max min std variance logsumexp euclidean_norm", "reduce_"
    ):
        yield from [reduce(x, axis=1), reduce(y, [0, -1], keepdims=True)]
    yield from [tf.reduce_max(x), tf.reduce_all(x > -2, -1), tf.reduce_any(x > 2, 1)]
    yield from [tf.argmax(x, -1), tf.argmin(x, 1, tf.int32), tf.math.count_nonzero(ids, 1)]
    yield from [tf.cumsum(x, 1, reverse=True), tf.math.cumprod(x, -1, exclusive=True)]
    yield from [tf.norm(x, axis=-1), tf.norm(x, 1, 1, True), tf.math.l2_normalize(x, -1)]
    yield from [tf.nn.moments(x, [1], keepdims=True), tf.math.top_k(x, 2)]
    yield from [tf.sort(x, 1), tf.argsort(x, direction="DESCENDING")]


def tensorflow_shapes(x, y, image, ids):
    batch = tf.shape(x)[0]
    yield from [tf.reshape(x, [-1, 3, 8]), tf.reshape(x, (batch, -1)), tf.size(x), tf.rank(x)]
    yield from [tf.expand_dims(x, 1), tf.squeeze(x[:, :1], 1), tf.transpose(x, [0, 2, 1])]
    yield from [tf.transpose(x), tf.linalg.matrix_transpose(x), tf.tile(x[:1], [batch, 2, 1])]
    yield from [tf.concat([x, y], 1), tf.stack([x, y], -1), tf.unstack(x, axis=1)]
    yield from [tf.split(x, 3, -1), tf.split(x, [1, -1], 1), tf.reverse(x, [1, 2])]
    yield from [tf.roll(x, [1, -2], [1, 2]), tf.repeat(x, 2, 1), tf.repeat(x, [1, 0, 2, 1], 1)]
    margins = [[0, 0], [1, 2], [2, 0]]
    yield from [tf.pad(x, margins, constant_values=2), tf.pad(x, margins, "REFLECT")]
    yield from [tf.broadcast_to(x[:, :1], tf.shape(y)), tf.fill([batch, 2], 1.5)]
    yield from [tf.zeros((batch, 3)), tf.ones([batch], tf.int32), tf.range(tf.shape(x)[1])]
    yield from [tf.range(1, batch * 4, 2), x[:, : batch + 1], tf.slice(x, [0, 1, 2], [-1, 2, 3])]
    yield from [tf.gather(x, [2, 0], axis=2), tf.gather(x, ids, batch_dims=1), tf.one_hot(ids, 5)]
    yield from [tf.gather(MATRIX, ids), tf.gather_nd(x, [[0, 1], [1, 3]])]
    yield from [tf.gather_nd(x, ids[..., None], 1), tf.boolean_mask(x, ids > 1), tf.where(x > 1)]
    yield from [tf.sequence_mask(ids, 3), tf.linalg.band_part(x, -1, 0), tf.linalg.diag_part(x)]


def tensorflow_networks(x, y, image, ids):
    for function in each(
        tf.nn, "relu relu6 elu selu gelu silu softsign leaky_relu softmax log_softmax"
    ):
        yield function(x)
    yield from [tf.nn.gelu(x, True), tf.nn.leaky_relu(x, 0.05), tf.nn.softmax(x, axis=1)]
    yield from [tf.matmul(x, y, transpose_b=True), tf.linalg.trace(x)]
    yield from [tf.tensordot(x, MATRIX, 1), tf.linalg.matvec(x, y[:, 0]), tf.nn.bias_add(x, ROW)]
    yield tf.nn.batch_normalization(x, ROW, ROW**2, None, ROW, 0.01)
    yield from [tf.nn.conv2d(image, KERNEL, 2, "SAME"), tf.nn.conv1d(x, MATRIX[None], 1, "VALID")]
    yield tf.nn.depthwise_conv2d(image, KERNEL, [1, 1, 1, 1], "VALID", dilations=[2, 1])
    yield from [tf.nn.max_pool2d(image, 3, 2, "SAME"), tf.nn.avg_pool2d(image, 2, 1, "VALID")]
    yield from [tf.nn.max_pool(x, 2, 2, "VALID"), tf.nn.avg_pool(image, [2, 3], 2, "SAME")]
    yield tf.nn.local_response_normalization(image, 1, alpha=0.5)
    yield from [tf.nn.space_to_depth(image, 2), tf.nn.depth_to_space(x[..., None] * ROW[:4], 2)]
    yield from [tf.image.resize(image, (4, 11)), tf.image.resize(image, tf.shape(x)[1:], "nearest")]
    yield tf.image.resize(image, (3, 5), "bicubic", antialias=True)
    yield tf.compat.v1.image.resize_bilinear(image, (7, 5), align_corners=True)
    yield tf.compat.v1.image.resize_nearest_neighbor(image, (7, 5))
    yield tf.image.extract_patches(image, [1, 2, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1], "SAME")
    yield from [tf.image.rgb_to_grayscale(image), tf.image.flip_left_right(image)]
    yield from [tf.image.grayscale_to_rgb(image[..., :1]), tf.image.flip_up_down(image)]
    yield tf.image.per_image_standardization(image)


def tensorflow_others(x, y, image, ids):
    backend, chances = tf_keras.backend, tf.sigmoid(y) * 0.9
    yield from [backend.binary_crossentropy(x, chances), backend.binary_crossentropy(x, y, True)]
    yield from [backend.categorical_crossentropy(x, chances), backend.batch_flatten(x)]
    yield from [backend.dot(x, tf.constant(MATRIX)), backend.switch(x > 0, x, y)]
    yield tf_keras.applications.resnet50.preprocess_input(image)
    yield tf.image.convert_image_dtype(tf.cast(abs(image), tf.uint8), tf.float32)
    yield from [tf.image.crop_to_bounding_box(image, 1, 2, 3, 4), tf.image.sobel_edges(image)]
    yield from [tf.image.rgb_to_hsv(tf.sigmoid(image)), tf.image.hsv_to_rgb(tf.sigmoid(image))]
    spectrum = tf.signal.ifft(tf.signal.fft2d(tf.signal.fft(tf.complex(x, y))))
    yield from [tf.math.real(spectrum), tf.math.imag(spectrum), tf.math.angle(spectrum)]
    yield from [tf.abs(tf.signal.stft(backend.batch_flatten(x), 7, 3)), tf.signal.frame(x, 3, 2)]
    square = tf.matmul(x, x, transpose_b=True) + tf.linalg.diag(chances[:, :, 0] + 1)
    yield from [tf.linalg.inv(square), tf.linalg.det(square), tf.linalg.cholesky(square)]
    yield from [tf.linspace(0.0, x[0, 0, 0], 4), tf.math.unsorted_segment_sum(x, ids, 5)]
    yield tf.scatter_nd(ids[0, :, None], x[0], [5, 6])
    for scatter in [tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add]:
        yield scatter(x, [[1, 2], [0, 0]], y[:, 0])


def keras_elementwise(x, y, image, ids):
    for function in each(
        ops, "sin cos tan arctan sinh cosh tanh arcsinh exp exp2 expm1 erf sinc cbrt"
    ):
        yield function(x)
    for function in each(
        ops, "abs sign floor ceil round trunc square reciprocal deg2rad copy signbit"
    ):
        yield function(x)
    for function in each(ops, "sqrt rsqrt log log2 log10 log1p arccosh"):
        yield function(abs(x) + 1)
    for function in each(ops, "arcsin arccos arctanh"):
        yield function(ops.tanh(x) / 2)
    for function in each(ops, "isnan isinf isfinite isneginf isposinf"):
        yield function(ops.log(ops.round(x)))
    for function in each(
        ops, "divide maximum minimum arctan2 logaddexp hypot fmod heaviside isclose copysign"
    ):
        yield function(x, y)
    for function in each(ops, "divide_no_nan equal not_equal logical_and logical_xor"):
        yield function(ops.round(x), ops.round(y))
    for function in each(ops, "bitwise_and bitwise_or bitwise_xor left_shift right_shift"):
        yield function(ids, 3 - ids)
    yield from [ops.lgamma(abs(x) + 1), ops.float_power(abs(x), y), (ops.round(x) + 3) // 0.1]
    yield from [ids * 0.5, ops.sqrt(ids), x[..., 0] + ids, (x > 0) * y, ops.round(x, 1)]
    yield from [ops.clip(x, -1, 0.5), ops.where(x > 0, 1, y), ops.nan_to_num(ops.log(x), 2.0)]
    yield from [ops.cast(x, "int32"), ops.saturate_cast(x * 99, "uint8"), ops.stop_gradient(x)]
    yield from [ops.zeros_like(x), ops.ones_like(x, "int32"), ops.full_like(x, 2.5)]
    yield from [ops.digitize(x, np.array([-1.0, 0.5])), ops.select([x > 1, x > 0], [x, y], 3.0)]


def keras_reductions(x, y, image, ids):
    for reduce in each(ops, "sum mean prod max amin std var logsumexp median ptp"):
        yield from [reduce(x, axis=1), reduce(y, (1, 2), keepdims=True)]
    yield from [ops.max(x), ops.min(x, 1, initial=-1), ops.all(x > -2, -1), ops.any(ids, 1)]
    yield from [ops.mean(ids, 1), ops.sum(x > 0, 1), ops.count_nonzero(ids, 1)]
    yield from [ops.argmax(x, -1), ops.argmin(x, 1, keepdims=True), ops.argmax(x)]
    yield from [ops.cumsum(x, 1), ops.cumprod(x, -1), ops.cumsum(ids), ops.diff(x, 2)]
    yield from [ops.average(x, 2, ROW**2), ops.norm(x, axis=-1), ops.norm(x, 1, 1, True)]
    yield from [ops.normalize(x), ops.normalize(x, 1, 3), ops.moments(x, [1]), ops.top_k(x, 2)]
    yield from [ops.sort(x, 1), ops.argsort(x), ops.quantile(x, 0.3, axis=2)]


def keras_shapes(x, y, image, ids):
    yield from [ops.reshape(x, (-1, 3, 8)), ops.ravel(x), ops.expand_dims(x, (1, -1))]
    yield from [ops.squeeze(x[:, :1], 1), ops.transpose(x, [0, 2, 1]), ops.swapaxes(image, 1, 3)]
    yield from [ops.moveaxis(image, (1, 2), (-1, 1)), ops.tile(x, [2, 1])]
    yield from [ops.concatenate([x, y], 1), ops.stack([x, y], -1), ops.unstack(x, axis=1)]
    yield from [ops.hstack([x, y]), ops.vstack([x, y]), ops.append(x, y, 2), ops.flip(x, 1)]
    yield from [ops.split(x, 3, -1), ops.split(x, [1, 3], 1), ops.roll(x, -2, 2)]
    yield from [ops.repeat(x, 2, 1), ops.repeat(x, [1, 0, 2, 1], 1), ops.rot90(image, 1, (1, 2))]
    margins = [[0, 0], [1, 2], [2, 0]]
    yield from [ops.pad(x, margins, constant_values=2), ops.pad(x, margins, "symmetric")]
    yield from [ops.broadcast_to(x[:1, :1], (1, 3, 6)), ops.slice(x, [0, 1, 2], [1, 2, 3])]
    yield from [ops.slice_update(x, [0, 1, 2], y[:1, :2, :3]), ops.take(x, ids[0] - 2, 2)]
    yield from [ops.take_along_axis(x, ids[..., None], 2), ops.one_hot(ids, 5, 1)]
    yield from [ops.multi_hot(ids, 5), ops.tril(x), ops.triu(x, 1), ops.diagonal(x, 1, 1, 2)]
    yield from [ops.trace(x, 0, 1, 2), ops.extract_sequences(x, 3, 2)]


def keras_networks(x, y, image, ids):
    names = "relu relu6 elu selu gelu celu silu softsign softplus leaky_relu softmax log_softmax"
    names += " sigmoid log_sigmoid hard_sigmoid hard_silu hard_tanh hard_shrink soft_shrink glu"
    for function in each(
        ops, f"{names} tanh_shrink sparse_plus sparse_sigmoid squareplus sparsemax"
    ):
        yield function(x)
    yield from [ops.gelu(x, False), ops.elu(x, 0.5), ops.celu(x, 2.0), ops.threshold(x, 1.0, -2.0)]
    yield from [ops.softmax(x, 1), ops.glu(x, 1), ops.einsum("bij,jk->bik", x, MATRIX)]
    yield from [ops.dot(x, MATRIX), ops.tensordot(x, MATRIX, [[2], [0]]), ops.inner(x, ROW)]
    yield from [ops.outer(x[0, 0], y[0, 1]), ops.cross(image, image[:, ::-1])]
    yield ops.batch_normalization(x, ROW, ROW**2, -1, scale=ROW)
    yield from [ops.layer_normalization(x, ROW, ROW), ops.rms_normalization(x, ROW)]
    yield ops.dot_product_attention(image, image * 0.5, image + 1, is_causal=True)
    yield from [ops.conv(image, KERNEL, 2, "same"), ops.depthwise_conv(image, KERNEL)]
    yield ops.separable_conv(image, KERNEL, POINTS, dilation_rate=2)
    yield from [ops.max_pool(image, 3, 2, "same"), ops.average_pool(x, 2)]
    yield from [ops.space_to_depth(image, 2), ops.depth_to_space(x[..., None] * ROW[:4], 2)]
    yield from [ops.image.resize(image, (4, 11)), ops.image.rgb_to_grayscale(image)]
    yield ops.image.resize(image, (3, 5), "bicubic", antialias=True, crop_to_aspect_ratio=True)
    yield ops.image.extract_patches(image, (2, 3), (2, 2), padding="same")
    yield ops.image.pad_images(image, 1, 2, target_height=9, target_width=10)
    yield ops.image.crop_images(image, 1, 2, bottom_cropping=1, target_width=4)
    yield ops.stft(ops.reshape(x, (-1, 24)), 6, 3, 8)


def keras_others(x, y, image, ids):
    chances = ops.sigmoid(y) * 0.9
    yield from [ops.binary_crossentropy(x, chances), ops.categorical_crossentropy(x, y, True)]
    yield from [keras.applications.resnet50.preprocess_input(image), ops.erfinv(chances)]
    square = x @ ops.swapaxes(x, 1, 2)
    yield from [ops.inv(square), ops.det(square), ops.cholesky(square)]
    yield from [ops.segment_sum(x[0], ids[0], 5), ops.scatter(ids[0, :, None], x[0], (5, 6))]
    yield ops.scatter_update(x, [[1, 2], [0, 0]], y[:, 0])


FUNCTIONS = {
    2: [
        operators,
        tensorflow_elementwise,
        tensorflow_reductions,
        tensorflow_shapes,
        tensorflow_networks,
        tensorflow_others,
    ],
    3: [operators, keras_elementwise, keras_reductions, keras_shapes, keras_networks, keras_others],
}
