"""The bodies of Lambdas, grouped by the targets that they can be converted to.

`x` and `y` are [batch, 4, 6], with values between 0.1 and 0.9. `z` is `x - y`, `image` is `x` as
[batch, 4, 2, 3], and `ids` is [batch, 4], with integers below 4.
"""


def calls(template, names):
    return [template.format(name) for name in names.split()]


# These have an equal in TensorFlow.js's layers, and in both generations of Keras.
PORTABLE = [
    "x / 127.5 - 1",
    "1 - (x - 0.5) / 0.25",
    "-x * [1, 2, 3, 4, 5, 6] - np.array([6, 5, 4, 3, 2, 1.5])",
    "x * math.sqrt(x.shape[-1]) / np.pi",
    "x",
    "x + y * 0.17",
    "abs(x - y)",
    "sum([x, y, z])",
    "K.sum(K.square(x - y), axis=1, keepdims=True)",
    "K.mean(z ** 2, axis=-1)",
    "K.max(image, axis=[1, 3]) + K.min(z, axis=1)[:, :2]",
    "x[:, -1, :]",
    "x[..., 1:3, None]",
    "K.concatenate([x, y[:, :, :2]])",
    "K.clip(z, -0.1, 0.2)",
    "K.clip(z, None, 0.2) + K.minimum(x, y) * tf.maximum(z, 0)",
    "K.permute_dimensions(x, (0, 2, 1))",
    "K.squeeze(K.expand_dims(K.expand_dims(x), 1), 1)",
    "K.batch_flatten(x)",
    "tf.reshape(x, [tf.shape(x)[0], -1, K.int_shape(x)[2] // 2])",
    "K.reshape(x, (-1,) + tuple(x.get_shape().as_list()[:0:-1]))",
    "tf.concat(tf.split(x, 3, axis=2)[::-1], 1)",
    "tf.split(x, [1, -1, 2], 2)[1]",
    "tf.cast(ids, tf.float32) / 4",
    "K.relu(z, alpha=0.1) + K.relu(z, max_value=0.2)",
    "tf.math.squared_difference(x, y) + tf.add_n([x, y])",
    *calls("tf.nn.{}(z)", "elu leaky_relu relu relu6 selu sigmoid silu softmax softplus softsign"),
    "tf.identity(z)",
    *calls("K.{}(z)", "abs hard_sigmoid identity sigmoid softmax softplus softsign square tanh"),
    *calls("keras.activations.{}(z)", "elu relu selu sigmoid softmax softplus swish tanh"),
]

# These have an equal in both generations of Keras.
OF_TENSORFLOW = [
    "2 / x + 2 ** x + z // 0.3 + z % 0.3",
    "K.cast((x > y) & ~(z >= 0.1) | (x < 0.2) ^ (y <= 0.5), K.floatx())",
    "tf.cast(ids // 2 == ids % 2, x.dtype) * tf.cast(ids != 3, 'float32')",
    "x @ tf.transpose(y, [0, 2, 1]) + tf.matmul(x, y, transpose_b=True)",
    "x[:, ::-2, 1::2]",
    "x * tf.constant([[1.0], [2], [3], [4]]) / K.sqrt(K.cast(K.shape(x)[-1], 'float32'))",
    "K.dot(x, K.constant([[1, 2]] * 6))",
    "K.dot(x, K.permute_dimensions(y, [0, 2, 1]))[:, :, 0]",
    "K.batch_dot(x, y, axes=2) + K.batch_dot(x, K.permute_dimensions(y, [0, 2, 1]))",
    "K.batch_dot(x[:, 0], y[:, 1]) + K.batch_dot(x[:, :, 0], y, axes=1)",
    "K.batch_dot(x, y[:, 0], axes=[2, 1])",
    "K.switch(x > y, x, z) + tf.where(z > 0, x, 0.0)",
    "K.sqrt(z) + K.pow(x, 3) + K.elu(z, 0.5) + K.stop_gradient(x)",
    "K.l2_normalize(z, axis=1) + tf.math.l2_normalize(z, -1)",
    "tf.norm(z, axis=1) + tf.norm(z, ord=1, axis=1)",
    "K.one_hot(K.cast(ids, 'int32'), 5) + tf.one_hot(tf.argmax(x, 2), depth=5)",
    "K.repeat(x[:, 0], 3)",
    "K.repeat_elements(x, 2, 1) + K.tile(x, [1, 2, 1])",
    "K.reverse(x, 1) + tf.roll(x, 2, axis=2)",
    "K.stack([x, y], 1)",
    "tf.unstack(x, axis=1)[2]",
    "tf.gather(x, [2, 0], axis=1)",
    "K.gather(K.constant([5, 6, 7, 8]), K.cast(ids, 'int32'))",
    "tf.pad(x, [[0, 0], [1, 2], [0, 0]]) + tf.pad(x, [[0, 0], [2, 1], [0, 0]], 'REFLECT')",
    "tf.pad(x, [[0, 0], [1, 0], [0, 1]], constant_values=2)",
    "tf.nn.top_k(x, k=2).values",
    "tf.tensordot(x, tf.ones([6, 2]), 1) + tf.range(2, dtype='float32')",
    "tf.image.resize(image, tf.shape(image)[1:3] * 2)",
    "tf.image.resize(image, (3, 5), method=tf.image.ResizeMethod.NEAREST_NEIGHBOR)",
    "K.resize_images(image, 2, 3, 'channels_last')",
    "K.resize_images(image, 2, 3, 'channels_last', 'bilinear')",
    "tf.image.rgb_to_grayscale(image)",
    "tf.nn.depth_to_space(tf.nn.space_to_depth(image, 2)[..., ::-1], 2)",
    "tf.concat([tf.cast(ids, tf.int32), tf.argmax(x, 2, output_type=tf.int32)], 1)",
    *calls("tf.math.{}(x)", "acos asin asinh atan atanh ceil cos cosh erf exp expm1 floor log"),
    *calls("tf.math.{}(x)", "log1p log_sigmoid negative reciprocal round rsqrt sin sinh sqrt tan"),
    *calls("tf.math.{}(x + 1)", "acosh is_finite is_inf is_nan sign"),
    *calls("tf.math.{}(z, y)", "atan2 divide divide_no_nan floordiv mod multiply subtract"),
    *calls("tf.nn.{}(z)", "gelu log_softmax"),
    *calls("tf.math.reduce_{}(z, 1)", "logsumexp max mean min prod std sum variance"),
    *calls("tf.{}(z, 1)", "argmax argmin argsort cumsum sort"),
    *calls("K.{}(z)", "argmax argmin cos cumsum exp ones_like round sign sin zeros_like"),
    *calls("K.{}(z, axis=1)", "cumprod logsumexp prod std var"),
    *calls("K.{}(z > 0, axis=2)", "all any mean"),
    *calls("K.{}(ids, 2)", "equal greater greater_equal less less_equal not_equal"),
]

# Keras 3 has no node for these.
ONLY_IN_KERAS_2 = [
    "tf.math.erfc(x) + tf.math.lgamma(x)",
    "tf.cumsum(x, 1, exclusive=True, reverse=True)",
    "tf.slice(x, [0, 1, 2], [-1, 2, 3])",
    "tf.sequence_mask(ids, 5)",
    "tf.broadcast_to(x[:, :1], tf.shape(y))",
    "x + K.random_normal(K.shape(x), mean=2.0, stddev=0.0)",
    "x + K.random_uniform((K.shape(x)[0], 4, 6), 1.0, 1.0)",
    "K.dropout(x, 0.0) + tf.nn.dropout(x, rate=0.0)",
    "tf.nn.lrn(image, 1, alpha=0.5)",
    "tf.image.grayscale_to_rgb(image[..., :1])",
    *calls("tf.image.{}(image)", "flip_left_right flip_up_down hsv_to_rgb rgb_to_hsv"),
    *calls(
        "tf.compat.v1.image.{}(image, (3, 5))", "resize resize_bilinear resize_nearest_neighbor"
    ),
]

# Calls of keras.ops that have an equal in Keras 2.
OF_KERAS_OPS = [
    "ops.reshape(x, (ops.shape(x)[0], -1))",
    "ops.concatenate([x, y], axis=-1) * ops.cast(ops.ndim(x), 'float32')",
    "ops.where(ops.greater(x, y), ops.clip(x, 0.3, 0.6), ops.ones((6,)))",
    "ops.take(x, ops.arange(2), axis=1)",
    "ops.matmul(x, ops.transpose(y, (0, 2, 1)))",
    "ops.split(x, 2, axis=1)[1]",
    "ops.one_hot(ids, 5)",
    "ops.pad(x, ((0, 0), (1, 1), (0, 2)))",
    "ops.squeeze(ops.expand_dims(ops.tile(ops.repeat(x, 2, 1), (1, 1, 2)), 1), 1)",
    "keras.ops.image.resize(image, (3, 5))",
    *calls("ops.{}(z)", "abs elu exp gelu leaky_relu log_softmax relu round softmax square tanh"),
    *calls("ops.{}(z, axis=1)", "argmax cumsum flip max mean norm sort std sum"),
    *calls("ops.{}(x, y)", "add divide maximum mod power subtract"),
]

# Keras 2 has no node for these.
ONLY_IN_KERAS_3 = [
    "ops.einsum('bij,bkj->bik', x, y) + tf.einsum('bij,bkj->bik', y, x)",
    "ops.multiply(ids, x[:, :, 0])",
    "ops.split(x, [1, 3], axis=2)[1]",
    "ops.swapaxes(x, 1, 2) + ops.moveaxis(y, 2, 1)",
    "ops.take_along_axis(x, ids[:, :, None], axis=2)",
    "ops.dot(x, ops.array([[1.0], [2], [3], [4], [5], [6]]))",
    "ops.floor_divide(z, 0.3) + ops.round(x, 1) + ops.elu(z, alpha=0.5)",
    "ops.argmax(x, axis=1, keepdims=True)",
    *calls("ops.{}(x)", "hard_sigmoid hard_silu hard_tanh log10 log2 normalize"),
    *calls("ops.{}(x, axis=1)", "median"),
]
