"""Five kinds of model that people write with their own Python, for the tests and the benchmark.

Each function takes Keras 3 or tf-keras and a size, and returns a compiled model with its data.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Size:
    samples: int
    # The side of an image. A text has four times as many tokens.
    side: int
    # The channels of the first layer.
    width: int
    # The number of blocks, or of halvings.
    depth: int


TINY = Size(samples=12, side=4, width=2, depth=1)


@dataclass(frozen=True)
class Task:
    model: Any
    x: Any
    y: Any
    custom_objects: dict[str, Any]


def _is_keras3(keras):
    return hasattr(keras, "ops")


def _ops_of(keras):
    """What Keras 3 calls `keras.ops`, code for Keras 2 calls `K`."""
    return keras.ops if _is_keras3(keras) else keras.backend


def _by_name(*objects):
    return {each.__name__: each for each in objects}


def _images(size, channels, classes=10):
    """Noisy copies of one pattern for each class, so that there is something to learn."""
    random = np.random.default_rng(0)
    shape = (size.side, size.side, channels)
    labels = random.integers(classes, size=size.samples)
    patterns = random.random((classes, *shape), "float32")
    return 0.6 * patterns[labels] + 0.4 * random.random((size.samples, *shape), "float32"), labels


def transformer(keras, size, dropout=0.1):
    layers, ops = keras.layers, _ops_of(keras)
    length, width, vocabulary = 4 * size.side, 2 * size.width, 10 * size.width**2

    class TokensAndPositions(layers.Layer):
        def __init__(self, vocabulary, length, width, **settings):
            super().__init__(**settings)
            self.sizes = {"vocabulary": vocabulary, "length": length, "width": width}
            self.tokens = layers.Embedding(vocabulary, width)
            self.positions = layers.Embedding(length, width)

        def call(self, ids):
            places = ops.arange(0, ops.shape(ids)[-1], 1)
            return self.tokens(ids) * self.sizes["width"] ** 0.5 + self.positions(places)

        def compute_mask(self, ids, mask=None):
            return ops.not_equal(ids, 0)

        def get_config(self):
            return {**super().get_config(), **self.sizes}

    class EncoderBlock(layers.Layer):
        def __init__(self, width, heads, rate, **settings):
            super().__init__(**settings)
            self.width, self.heads, self.rate = width, heads, rate
            self.supports_masking = True
            self.attention = layers.MultiHeadAttention(heads, width // heads)
            self.feed_forward = keras.Sequential(
                [layers.Dense(2 * width, activation="relu"), layers.Dense(width)]
            )
            self.first_norm = layers.LayerNormalization(epsilon=1e-6)
            self.second_norm = layers.LayerNormalization(epsilon=1e-6)
            self.first_dropout = layers.Dropout(rate)
            self.second_dropout = layers.Dropout(rate)

        def call(self, x, mask=None, training=None):
            visible = None if mask is None else ops.cast(mask[:, None, :], "int32")
            attended = self.attention(x, x, attention_mask=visible)
            x = self.first_norm(x + self.first_dropout(attended, training=training))
            fed = self.second_dropout(self.feed_forward(x), training=training)
            return self.second_norm(x + fed)

        def get_config(self):
            own = {"width": self.width, "heads": self.heads, "rate": self.rate}
            return {**super().get_config(), **own}

    ids = keras.Input((None,), dtype="int32", name="ids")
    x = TokensAndPositions(vocabulary, length, width)(ids)
    for _ in range(size.depth):
        x = EncoderBlock(width, 2, dropout)(x)
    x = layers.Dropout(dropout)(layers.GlobalAveragePooling1D()(x))
    model = keras.Model(ids, layers.Dense(2, activation="softmax")(x))
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])

    random = np.random.default_rng(0)
    texts = random.integers(1, vocabulary, (size.samples, length), "int32")
    texts[np.arange(length) >= random.integers(length // 4, length + 1, (size.samples, 1))] = 0
    labels = (texts[:, :3].sum(1) > 1.5 * vocabulary).astype("int32")
    return Task(model, texts, labels, _by_name(TokensAndPositions, EncoderBlock))


def vae(keras, size, noise=1.0):
    layers, ops = keras.layers, _ops_of(keras)
    latent, inner_side = size.width, size.side >> size.depth

    class Sampling(layers.Layer):
        def __init__(self, noise, **settings):
            super().__init__(**settings)
            self.noise = noise
            if _is_keras3(keras):
                self.seeds = keras.random.SeedGenerator(1)

        def call(self, inputs):
            mean, log_variance = inputs
            divergences = -0.5 * (1 + log_variance - ops.square(mean) - ops.exp(log_variance))
            self.add_loss(ops.mean(ops.sum(divergences, axis=1)))
            shape = (ops.shape(mean)[0], ops.shape(mean)[1])
            if _is_keras3(keras):
                draws = keras.random.normal(shape, seed=self.seeds)
            else:
                draws = ops.random_normal(shape)
            return mean + self.noise * ops.exp(0.5 * log_variance) * draws

        def get_config(self):
            return {**super().get_config(), "noise": self.noise}

    def reconstruction_loss(images, copies):
        return ops.sum(keras.losses.binary_crossentropy(images, copies), axis=(1, 2))

    widths = [size.width << level for level in range(size.depth)]
    x = image = keras.Input((size.side, size.side, 1), name="image")
    for width in widths:
        x = layers.Conv2D(width, 3, 2, "same", activation="relu")(x)
    x = layers.Dense(4 * latent, activation="relu")(layers.Flatten()(x))
    code = Sampling(noise, name="code")([layers.Dense(latent)(x), layers.Dense(latent)(x)])
    decoder = keras.Sequential(
        [
            keras.Input((latent,)),
            layers.Dense(inner_side**2 * widths[-1], activation="relu"),
            layers.Reshape((inner_side, inner_side, widths[-1])),
            *(layers.Conv2DTranspose(n, 3, 2, "same", activation="relu") for n in widths[::-1]),
            layers.Conv2DTranspose(1, 3, padding="same", activation="sigmoid"),
        ],
        name="decoder",
    )
    model = keras.Model(image, decoder(code))
    model.compile("adam", reconstruction_loss)
    images, _ = _images(size, 1)
    return Task(model, images, images, _by_name(Sampling, reconstruction_loss))


def siamese(keras, size):
    layers, ops = keras.layers, _ops_of(keras)

    def distance(pair):
        first, second = pair
        squares = ops.sum(ops.square(first - second), axis=1, keepdims=True)
        return ops.sqrt(ops.maximum(squares, keras.backend.epsilon()))

    def contrastive_loss(is_same, distances):
        shortfalls = ops.maximum(1 - distances, 0)
        return ops.mean(is_same * ops.square(distances) + (1 - is_same) * ops.square(shortfalls))

    shape = (size.side, size.side, 1)
    x = image = keras.Input(shape)
    x = layers.BatchNormalization()(x)
    for level in range(size.depth):
        x = layers.Conv2D(size.width << level, 3, padding="same", activation="tanh")(x)
        x = layers.AveragePooling2D(2)(x)
    x = layers.Dense(2 * size.width, activation="tanh")(layers.Flatten()(x))
    tower = keras.Model(image, x, name="tower")
    pair = [keras.Input(shape, name=name) for name in ("left", "right")]
    model = keras.Model(pair, layers.Lambda(distance, output_shape=(1,))([*map(tower, pair)]))
    model.compile("rmsprop", contrastive_loss)

    images, labels = _images(size, 1, classes=3)
    is_same = (labels == np.roll(labels, 1)).astype("float32")[:, None]
    pairs = [images, np.roll(images, 1, axis=0)]
    return Task(model, pairs, is_same, _by_name(distance, contrastive_loss))


def unet(keras, size):
    layers, ops = keras.layers, _ops_of(keras)

    def dice(masks, predictions, smooth=1.0):
        masks, predictions = ops.reshape(masks, [-1]), ops.reshape(predictions, [-1])
        overlap = ops.sum(masks * predictions)
        return (2 * overlap + smooth) / (ops.sum(masks) + ops.sum(predictions) + smooth)

    def dice_loss(masks, predictions):
        return 1 - dice(masks, predictions)

    def convolve_twice(x, width):
        for _ in range(2):
            x = layers.Conv2D(width, 3, padding="same", use_bias=False)(x)
            x = layers.Activation("relu")(layers.BatchNormalization()(x))
        return x

    image = keras.Input((size.side, size.side, 3), name="image")
    x, skips = layers.Lambda(lambda pixels: pixels / 255)(image), []
    for level in range(size.depth):
        skips.append(convolve_twice(x, size.width << level))
        x = layers.MaxPooling2D()(skips[-1])
    x = convolve_twice(x, size.width << size.depth)
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2)(x)
        x = convolve_twice(layers.concatenate([x, skip]), skip.shape[-1])
    model = keras.Model(image, layers.Conv2D(1, 1, activation="sigmoid")(x))
    model.compile("adam", dice_loss, metrics=[dice])

    images, _ = _images(size, 3)
    masks = (images.mean(-1, keepdims=True) > 0.55).astype("float32")
    return Task(model, 255 * images, masks, _by_name(dice, dice_loss))


def resnet(keras, size):
    layers, ops = keras.layers, _ops_of(keras)
    relu = ops.relu

    class ResidualBlock(layers.Layer):
        def __init__(self, width, stride, **settings):
            super().__init__(**settings)
            self.first = layers.Conv2D(width, 3, stride, "same", use_bias=False)
            self.first_norm = layers.BatchNormalization()
            self.second = layers.Conv2D(width, 3, padding="same", use_bias=False)
            self.second_norm = layers.BatchNormalization()
            self.shortcut = lambda x, training: x
            if stride != 1:
                self.shortcut = keras.Sequential(
                    [layers.Conv2D(width, 1, stride, use_bias=False), layers.BatchNormalization()]
                )

        def call(self, x, training=False):
            y = relu(self.first_norm(self.first(x), training=training))
            y = self.second_norm(self.second(y), training=training)
            return relu(y + self.shortcut(x, training=training))

    class ResNet(keras.Model):
        def __init__(self, width, depth, **settings):
            super().__init__(**settings)
            self.width, self.depth = width, depth
            self.stem = layers.Conv2D(width, 3, padding="same", use_bias=False)
            self.norm = layers.BatchNormalization()
            self.blocks = [
                ResidualBlock(width << level, stride) for level in range(depth) for stride in (2, 1)
            ]
            self.pool = layers.GlobalAveragePooling2D()
            self.classifier = layers.Dense(10)

        def call(self, images, training=False):
            x = relu(self.norm(self.stem(images), training=training))
            for block in self.blocks:
                x = block(x, training=training)
            return self.classifier(self.pool(x))

        def get_config(self):
            return {**super().get_config(), "width": self.width, "depth": self.depth}

    images, labels = _images(size, 3)
    model = ResNet(size.width, size.depth)
    model(images[:1])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(0.02, momentum=0.9), loss, metrics=["accuracy"])
    return Task(model, images, labels, _by_name(ResNet))


MODELS = _by_name(transformer, vae, siamese, unet, resnet)
