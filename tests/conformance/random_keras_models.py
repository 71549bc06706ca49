"""Tiny random models of either Keras, with data that has padded and full sequences."""

import random

import numpy as np

from conformance.keras_models import randomize

BATCH = 3
ACTIVATIONS = ["linear", "relu", "tanh", "sigmoid", "elu", "selu", "softplus", "swish", "softsign"]
ACTIVATIONS += ["hard_sigmoid", "gelu"]


class Sketch:
    """Each step is a list of layers, so that any run of steps can become a model of its own."""

    def __init__(self, keras, seed):
        self.keras, self.layers = keras, keras.layers
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.data = {}

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def width(self):
        return self.random.randint(2, 4)

    def activation(self):
        return self.random.choice(ACTIVATIONS)

    def one_of(self, *makers):
        made = self.random.choice(makers)()
        return made if isinstance(made, list) else [made]

    def input(self, values, free_axes=()):
        name = "zyx"[len(self.data)] + "_in"
        self.data[name] = values
        is_free = self.chance(0.4)
        shape = [None if is_free and i in free_axes else n for i, n in enumerate(values.shape)]
        return self.keras.Input(tuple(shape[1:]), dtype=str(values.dtype), name=name)

    def floats(self, *shape):
        return self.numbers.normal(size=(BATCH, *shape)).astype("float32")

    def padded(self, values):
        values[0, -self.random.randint(1, 2) :] = 0
        values[1, : self.random.randint(1, 2)] = 0
        return values

    def pointwise(self):
        layers = self.layers
        return self.one_of(
            lambda: layers.Dense(self.width(), self.activation(), use_bias=self.chance(0.8)),
            lambda: layers.Dense(self.width(), kernel_initializer="orthogonal"),
            lambda: layers.Activation(self.activation()),
            lambda: layers.BatchNormalization(scale=self.chance(0.7)),
            lambda: [layers.Dense(4), layers.LayerNormalization(center=self.chance(0.7))],
            lambda: layers.Dropout(0.3),
            lambda: layers.LeakyReLU(0.2),
            lambda: layers.ReLU(self.pick(None, 0.5)),
            lambda: layers.Rescaling(0.5, 0.1),
        )

    def on_images(self):
        layers, size, stride = self.layers, self.pick(1, 2, 3), self.pick(1, 1, 2)
        return self.one_of(
            lambda: layers.Conv2D(self.width(), size, stride, "same", activation=self.activation()),
            lambda: layers.Conv2D(self.width(), 2, padding="same", dilation_rate=2),
            lambda: [layers.ZeroPadding2D(((1, 1), (0, 2))), layers.Conv2D(2, 3, use_bias=False)],
            lambda: layers.DepthwiseConv2D(size, stride, "same", self.pick(1, 2)),
            lambda: layers.SeparableConv2D(self.width(), size, stride, "same"),
            lambda: layers.Conv2DTranspose(self.width(), 3, stride, self.pick("same", "valid")),
            lambda: self.pick(layers.MaxPooling2D, layers.AveragePooling2D)(2, stride, "same"),
            lambda: layers.UpSampling2D(interpolation=self.pick("nearest", "nearest", "bilinear")),
            lambda: [layers.ZeroPadding2D(1), layers.Cropping2D(((1, 0), (0, 2)))],
            lambda: layers.PReLU(shared_axes=[1, 2]),
            lambda: layers.SpatialDropout2D(0.2),
            self.pointwise,
            self.pointwise,
        )

    def recurrent(self, **settings):
        layers = self.layers
        is_reversed = self.chance(0.15)
        layer = self.one_of(
            lambda: layers.LSTM(self.width(), go_backwards=is_reversed, **settings),
            lambda: layers.GRU(self.width(), reset_after=self.chance(0.3), **settings),
            lambda: layers.SimpleRNN(self.width(), **settings),
        )[0]
        if not is_reversed and self.chance(0.3):
            return layers.Bidirectional(layer, self.pick("concat", "sum", "ave"))
        return layer

    def on_sequences(self):
        layers = self.layers
        return self.one_of(
            lambda: self.recurrent(return_sequences=True),
            lambda: self.recurrent(return_sequences=True),
            lambda: layers.Conv1D(self.width(), 2, padding=self.pick("same", "same", "causal")),
            lambda: layers.TimeDistributed(layers.Dense(self.width())),
            lambda: [self.recurrent(), layers.RepeatVector(self.pick(3, 5))],
            lambda: layers.MaxPooling1D(2, padding="same"),
            lambda: layers.SpatialDropout1D(0.2),
            self.pointwise,
        )

    def start(self):
        """An input, and the steps that are to follow it."""
        layers, kind = self.layers, self.pick("image", "image", "ids", "ids", "signal", "table")
        count = self.random.randint(1, 3)
        if kind == "table":
            return self.input(self.floats(4)), [self.pointwise() for _ in range(count)]
        if kind == "image":
            x = self.input(self.floats(5, 6, self.pick(1, 3)), (1, 2))
            ends = [layers.GlobalAveragePooling2D, layers.GlobalMaxPooling2D]
            ends += [layers.Flatten] * (x.shape[1] is not None)
            return x, [*(self.on_images() for _ in range(count)), [self.pick(*ends)()]]
        if kind == "ids":
            ids = self.padded(self.numbers.integers(1, 30, (BATCH, 5)))
            x = self.input(ids.astype(self.pick("int32", "float32")), (1,))
            first = [layers.Embedding(30, self.width(), mask_zero=self.chance(0.8))]
        else:
            x = self.input(self.padded(self.floats(5, 2)), (1,))
            first = [layers.Masking() if self.chance(0.6) else layers.Dense(3)]
        last = self.one_of(
            self.recurrent, self.recurrent, layers.GlobalAveragePooling1D, layers.GlobalMaxPooling1D
        )
        return x, [first, *(self.on_sequences() for _ in range(count - 1)), last]

    def head(self):
        layers = self.layers
        return self.one_of(
            lambda: layers.Dense(self.width(), self.pick("softmax", "sigmoid", "linear")),
            lambda: [layers.Dense(self.width()), layers.Softmax()],
        )

    def nested(self, x, step):
        inner = self.keras.Input(tuple(x.shape[1:]), dtype=x.dtype)
        if self.chance(0.5):
            return self.keras.Sequential([inner, *step])
        return self.keras.Model(inner, through(inner, step))

    def merged(self, x):
        """Two branches, or a residual one."""
        layers, dense = self.layers, self.layers.Dense(x.shape[-1], "tanh")
        pair = [dense(x), dense(dense(x)) if self.chance(0.3) else x]
        self.random.shuffle(pair)
        if self.chance(0.2):
            return pair[0] * 0.5 + pair[1]
        return self.pick(layers.Add, layers.Concatenate, layers.Multiply, layers.Average)()(pair)

    def tower(self):
        x, steps = self.start()
        y = x
        for step in steps:
            y = self.nested(y, step)(y) if self.chance(0.15) else through(y, step)
            if len(y.shape) == 3 and self.chance(0.08):
                y = self.layers.MultiHeadAttention(2, 2)(y, y)
            if self.chance(0.2):
                y = self.merged(y)
        return x, y

    def model(self):
        if self.chance(0.4):
            x, steps = self.start()
            model = self.keras.Sequential([x])
            for step in [*steps, self.head()]:
                is_nested = self.chance(0.15)
                for layer in (
                    [self.nested(model.layers[-1].output if model.layers else x, step)]
                    if is_nested
                    else step
                ):
                    model.add(layer)
            return model
        inputs, ends = zip(*(self.tower() for _ in range(self.pick(1, 1, 2))), strict=True)
        y = self.layers.Concatenate()(list(ends)) if len(ends) > 1 else ends[0]
        # The order of the outputs is not that of their names.
        outputs = [
            through(y, self.head()),
            *[self.layers.Dense(2, name="aside")(y)] * self.chance(0.3),
        ]
        return self.keras.Model(only_or_all(inputs), only_or_all(outputs))


def through(x, layers):
    for layer in layers:
        x = layer(x)
    return x


def only_or_all(items):
    return items[0] if len(items) == 1 else list(items)


def random_model(keras, seed):
    """A model, and data for its inputs by name."""
    keras.backend.clear_session()
    sketch = Sketch(keras, seed)
    model = sketch.model()
    randomize(model, sketch.numbers)
    return model, sketch.data
