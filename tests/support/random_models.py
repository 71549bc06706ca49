"""Random convolutional models of free size, whose strides, crops and joins make real demands."""

import numpy as np

from support.models import Layers


class Draft:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.model = Layers([None, None, 2], "image")
        self.channels = 2

    def number(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pair(self, low, high):
        return [self.number(low, high), self.number(low, high)]

    def padding(self):
        return str(self.random.choice(["same", "valid"]))

    def convolve(self, name):
        filters, size = self.number(1, 3), self.number(1, 4)
        self.model.conv(name, self.channels, filters, size, self.number(1, 3), self.padding())
        self.channels = filters

    def dilate(self, name):
        self.model.conv(name, self.channels, self.channels, 2, 1, self.padding())
        self.model.layers[-1]["config"]["dilation_rate"] = self.pair(1, 3)

    def transpose(self, name):
        size, c = self.number(2, 3), self.channels
        window = {"kernel_size": [size] * 2, "strides": self.pair(1, 2), "padding": self.padding()}
        weights = {"kernel": (size, size, c, c), "bias": (c,)}
        self.model.add("Conv2DTranspose", name, weights=weights, filters=c, **window)

    def pool(self, name):
        kind = str(self.random.choice(["MaxPooling2D", "AveragePooling2D"]))
        window = {"pool_size": self.pair(1, 3), "strides": self.pair(1, 2)}
        self.model.add(kind, name, padding=self.padding(), **window)

    def grow(self, name):
        self.model.add("UpSampling2D", name, size=self.pair(1, 2))

    def pad(self, name):
        self.model.add("ZeroPadding2D", name, padding=[self.pair(0, 2), self.pair(0, 2)])

    def skip(self, name):
        """Goes down and up again, and joins what was there before, as a U-Net does."""
        before, factor = self.model.layers[-1]["name"], self.number(2, 4)
        window = {"pool_size": [factor] * 2, "strides": [factor] * 2, "padding": self.padding()}
        self.model.add("MaxPooling2D", f"{name}_down", **window)
        self.model.add("UpSampling2D", f"{name}_up", size=[factor] * 2)
        self.model.add("Concatenate", name, [f"{name}_up", before], axis=-1)
        self.channels *= 2

    def finish(self):
        ending = self.number(0, 3)
        if ending == 0:
            self.model.add("GlobalAveragePooling2D", "mean").dense("head", self.channels, 3)
        elif ending == 1:
            self.model.add("Reshape", "rows", target_shape=[-1, self.number(1, 4)])
        return self.model


def random_model(seed):
    """A model, and a shape for its input that may or may not suit it."""
    draft = Draft(seed)
    steps = [draft.convolve, draft.dilate, draft.transpose, draft.pool, draft.grow, draft.pad]
    steps += [draft.convolve, draft.pool, draft.skip]
    for number in range(draft.number(1, 6)):
        steps[draft.number(0, len(steps) - 1)](f"layer{number}")
    step = draft.number(1, 4)
    return draft.finish(), (draft.number(1, 2), *(step * n for n in draft.pair(1, 12)), 2)


def expected_shape(checked, shape):
    """The output's shape by a report on free sizes, or None if `shape` fails its requirements."""
    sizes = dict(zip(["batch", "h", "w"], shape, strict=False))
    if checked["verdict"] != "ok" or not all(eval(text, sizes) for text in checked["requires"]):
        return None
    return [eval(str(size), sizes) for size in checked["outputs"][0]["shape"]]
