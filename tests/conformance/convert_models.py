"""Small models to convert. Each takes a Keras, and gives a model and its data."""

import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(6)


def floats(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def cnn(keras):
    """Of free size, with a nested model, a shared layer, and branches of equal depth."""
    layers = keras.layers
    block = keras.Sequential(
        [keras.Input((None, None, 4)), layers.DepthwiseConv2D(3, padding="same"), layers.ReLU(6.0)]
    )
    shared = layers.Conv2D(4, 1, activation="hard_sigmoid", kernel_regularizer="l2")
    image = keras.Input((None, None, 3), name="image")
    x = layers.Conv2D(4, 3, 2, use_bias=False)(layers.ZeroPadding2D(((0, 1), (0, 1)))(image))
    x = layers.Activation("swish")(layers.BatchNormalization()(x))
    x = layers.Add()([shared(block(x)), shared(x)])
    left = layers.SeparableConv2D(3, 3, padding="same", dilation_rate=2)(x)
    right = layers.PReLU(shared_axes=[1, 2])(layers.Conv2D(2, 1)(x))
    x = layers.LeakyReLU()(layers.Concatenate()([right, left]))
    x = layers.Conv2DTranspose(3, 3, 2, "same")(layers.MaxPooling2D(padding="same")(x))
    x = layers.Dropout(0.5)(layers.GlobalAveragePooling2D(keepdims=True)(x))
    y = layers.Dense(3, name="scores")(layers.Flatten()(x))
    return keras.Model(image, y), {"image": floats(2, 11, 14, 3)}


def lstm(keras):
    layers = keras.layers
    ids = keras.Input((None,), dtype="int32", name="ids")
    x = layers.Embedding(9, 4, mask_zero=True)(ids)
    x = layers.Bidirectional(layers.LSTM(3, return_sequences=True))(x)
    _, *states = layers.LSTM(3, return_state=True, recurrent_activation="hard_sigmoid")(x)
    y = layers.Concatenate(name="summary")(states)
    return keras.Model(ids, y), {"ids": np.array([[3, 1, 8, 0, 0], [2, 7, 4, 5, 6]], "int32")}


def gru(keras, reset_after=True):
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((6, 2), name="signal"),
            layers.Conv1D(3, 2, activation="relu"),
            layers.GRU(4, return_sequences=True, go_backwards=True, reset_after=reset_after),
            layers.TimeDistributed(layers.Dense(2), name="steps"),
        ]
    )
    return model, {"signal": floats(3, 6, 2)}


def early_gru(keras):
    return gru(keras, reset_after=False)


def transformer(keras):
    layers = keras.layers
    tokens = keras.Input((None, 6), name="tokens")
    memory = keras.Input((None, 6), name="memory")
    x = layers.MultiHeadAttention(2, 3)(tokens, tokens, use_causal_mask=True)
    x = layers.LayerNormalization()(x + tokens)
    x = layers.Add()([x, layers.MultiHeadAttention(2, 3)(x, memory)])
    y = layers.Dense(4, name="logits")(layers.Dense(8, activation="gelu")(x * 0.5))
    return keras.Model([tokens, memory], y), {"tokens": floats(2, 5, 6), "memory": floats(2, 3, 6)}


def detector(keras):
    """The network of a single-shot detector: boxes and scores from two scales."""
    layers = keras.layers
    image = keras.Input((16, 16, 3), name="image")
    fine = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(4, 3, 4, "same")(image)))
    coarse = layers.Conv2D(4, 3, 2, "same", activation="tanh")(fine)
    fine = layers.Add()([fine, layers.UpSampling2D()(coarse)])

    def head(width, name):
        parts = [layers.Reshape((-1, width))(layers.Conv2D(width, 1)(x)) for x in (fine, coarse)]
        return layers.Concatenate(axis=1, name=name)(parts)

    return keras.Model(image, [head(1, "scores"), head(4, "boxes")]), {
        "image": floats(2, 16, 16, 3)
    }


def detections(network, images):
    """The whole detector: asserts, a branch, and a loop that suppresses each image's boxes."""

    def detect(pair):
        scores, offsets = pair
        corners = tf.sigmoid(offsets / 8)
        boxes = tf.concat([corners[:, :2], corners[:, :2] + corners[:, 2:]], 1)
        kept = tf.gather(boxes, tf.image.non_max_suppression(boxes, scores[:, 0], 3, 0.6))
        return tf.pad(kept, [[0, 3 - tf.shape(kept)[0]], [0, 0]])

    tf.debugging.assert_all_finite(images, "images")
    tf.debugging.assert_less(images, 1e3)
    images = tf.cond(tf.reduce_max(images) > 100, lambda: images / 255, lambda: images)
    scores, offsets = network(images)
    boxes = tf.map_fn(detect, (scores, offsets), fn_output_signature=tf.float32)
    return {"boxes": boxes, "best": tf.reduce_max(scores, [1, 2])}
