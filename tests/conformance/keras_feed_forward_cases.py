"""Feed-forward layers with their options. The same table serves Keras 2 and Keras 3."""

from typing import NamedTuple

import numpy as np

VECTOR, STEPS, IMAGE, VOLUME = (6,), (9, 4), (9, 8, 4), (5, 6, 7, 4)
SHAPES = {1: STEPS, 2: IMAGE, 3: VOLUME}
FIRST = {"data_format": "channels_first"}


class Case(NamedTuple):
    layer: str
    arguments: tuple
    options: dict
    shapes: list  # of its inputs, without the batch
    generations: tuple
    masked: bool  # whether the inputs pass through a Masking layer

    def __str__(self):
        settings = [*map(str, self.arguments), *(f"{k}={v}" for k, v in self.options.items())]
        return f"{self.layer}({', '.join(settings)}) on {self.shapes}"


def case(layer, shape, *arguments, only=None, masked=False, **options):
    shapes = shape if isinstance(shape, list) else [shape]
    return Case(layer, arguments, options, shapes, (only,) if only else (2, 3), masked)


def convolutions():
    for n, shape in SHAPES.items():
        yield case(f"Conv{n}D", shape, 5, 3, activation="relu")
        yield case(f"Conv{n}D", shape, 3, 2, strides=2, padding="same", use_bias=False)
        yield case(f"Conv{n}D", shape, 3, 2, dilation_rate=2, padding="same")
        yield case(f"Conv{n}D", shape, 6, 2, groups=2)
        yield case(f"Conv{n}DTranspose", shape, 3, 3, strides=2, padding="same")
        yield case(f"Conv{n}DTranspose", shape, 3, 2, strides=3, activation="tanh")
        yield case(f"Conv{n}DTranspose", shape, 3, 3, strides=2, output_padding=1)
        yield case(f"Conv{n}DTranspose", shape, 3, 3, strides=2, padding="same", output_padding=0)
    for n, shape in [(1, STEPS), (2, IMAGE)]:
        yield case(f"DepthwiseConv{n}D", shape, 3, strides=2, padding="same")
        yield case(f"DepthwiseConv{n}D", shape, 2, depth_multiplier=3, dilation_rate=2)
        yield case(f"SeparableConv{n}D", shape, 5, 3, depth_multiplier=2, activation="elu")
        yield case(f"SeparableConv{n}D", shape, 5, 2, strides=2, padding="same", use_bias=False)
    yield case("Conv1D", STEPS, 3, 3, padding="causal", dilation_rate=2)
    yield case("SeparableConv1D", STEPS, 3, 3, padding="causal", only=2)
    yield case("Conv2D", IMAGE, 3, (1, 4), strides=(2, 1))
    yield case("Conv2D", VOLUME, 3, 2, only=2)
    yield case("Conv2D", IMAGE, 3, 2, lora_rank=2, lora_alpha=3, only=3)
    yield case("LocallyConnected1D", STEPS, 3, 2, strides=2, only=2)
    yield case("LocallyConnected2D", (5, 4, 2), 3, (2, 3), activation="relu", only=2)
    yield case("RandomFourierFeatures", VECTOR, 5, scale=2.0, only=2)
    yield case("Dense", VECTOR, 4, activation="sigmoid")
    yield case("Dense", IMAGE, 3, use_bias=False)
    yield case("Dense", STEPS, 3, lora_rank=2, only=3)


def poolings():
    for n, shape in SHAPES.items():
        for kind in ["Max", "Average"]:
            yield case(f"{kind}Pooling{n}D", shape, 2)
            yield case(f"{kind}Pooling{n}D", shape, 3, strides=2, padding="same")
            yield case(f"{kind}Pooling{n}D", shape, 2, strides=1, only=3, **FIRST)
            yield case(f"Global{kind}Pooling{n}D", shape)
            yield case(f"Global{kind}Pooling{n}D", shape, keepdims=True, **FIRST)
            yield case(f"Adaptive{kind}Pooling{n}D", (6,) * n + (2,), 3, only=3)
    yield case("AdaptiveAveragePooling2D", (7, 5, 2), (3, 2), only=3)
    yield case("AdaptiveMaxPooling1D", (2, 7), 4, only=3, **FIRST)
    yield case("GlobalAveragePooling1D", STEPS, masked=True)


def normalizations():
    yield case("BatchNormalization", VECTOR)
    yield case("BatchNormalization", IMAGE, scale=False, epsilon=0.1)
    yield case("BatchNormalization", IMAGE, axis=1, center=False)
    yield case("BatchNormalization", IMAGE, axis=[1, 3], only=2)
    yield case("BatchNormalization", STEPS, renorm=True, only=2)
    yield case("LayerNormalization", STEPS)
    yield case("LayerNormalization", IMAGE, axis=[1, 3], center=False)
    yield case("LayerNormalization", IMAGE, axis=1, scale=False, epsilon=0.1)
    yield case("LayerNormalization", STEPS, rms_scaling=True, only=3)
    yield case("GroupNormalization", IMAGE, groups=2)
    yield case("GroupNormalization", IMAGE, groups=3, axis=1, center=False)
    yield case("GroupNormalization", STEPS, groups=-1, scale=False)
    yield case("RMSNormalization", STEPS, only=3)
    yield case("RMSNormalization", IMAGE, axis=[-2, -1], only=3)
    yield case("UnitNormalization", STEPS)
    yield case("UnitNormalization", IMAGE, axis=[1, 2])
    yield case("Normalization", IMAGE)
    yield case("Normalization", STEPS, axis=(1, 2), invert=True)
    yield case("Normalization", STEPS, mean=(1, 2, 3, 4), variance=(4, 3, 2, 0.5))
    yield case("Normalization", STEPS, axis=None, mean=0.5, variance=2.0)


def activations():
    both = "elu exponential gelu hard_sigmoid linear mish relu selu sigmoid softmax softplus"
    for name in f"{both} softsign swish tanh".split():
        yield case("Activation", STEPS, name)
    newer = "celu glu hard_shrink hard_silu hard_tanh leaky_relu log_sigmoid log_softmax relu6"
    for name in f"{newer} soft_shrink sparse_plus sparse_sigmoid sparsemax squareplus".split():
        yield case("Activation", STEPS, name, only=3)
    yield case("Activation", STEPS, "tanh_shrink", only=3)
    yield case("ReLU", STEPS)
    yield case("ReLU", STEPS, max_value=6)
    yield case("ReLU", STEPS, negative_slope=0.2)
    yield case("ReLU", STEPS, max_value=1.5, negative_slope=0.1, threshold=0.5)
    yield case("LeakyReLU", STEPS)
    yield case("LeakyReLU", STEPS, 0.05)
    yield case("ELU", STEPS)
    yield case("ELU", STEPS, 0.4)
    yield case("PReLU", IMAGE)
    yield case("PReLU", IMAGE, shared_axes=[1, 2])
    yield case("ThresholdedReLU", STEPS, 0.5, only=2)
    yield case("Softmax", IMAGE, axis=1)
    yield case("Softmax", IMAGE, axis=[1, 2])


def merges():
    for name in ["Add", "Average", "Multiply", "Maximum", "Minimum"]:
        yield case(name, [STEPS] * 3)
        yield case(name, [STEPS, (4,)])
        yield case(name, [STEPS, STEPS], masked=True)
    yield case("Subtract", [IMAGE, (1, 8, 1)])
    yield case("Concatenate", [STEPS, (9, 2), (9, 1)])
    yield case("Concatenate", [STEPS, (2, 4)], axis=1)
    yield case("Dot", [VECTOR, VECTOR], 1, normalize=True)
    yield case("Dot", [STEPS, (4, 3)], (2, 1))
    yield case("Dot", [STEPS, (4,)], -1)
    yield case("Dot", [(9,), STEPS], 1)
    yield case("Dot", [IMAGE, (3, 8, 2)], 2)


def reshapings():
    yield case("Flatten", IMAGE)
    yield case("Flatten", IMAGE, **FIRST)
    yield case("Flatten", ())
    yield case("Reshape", IMAGE, (3, -1, 2))
    yield case("Permute", IMAGE, (3, 1, 2))
    yield case("RepeatVector", VECTOR, 3)
    yield case("Identity", VECTOR)
    for name in ["ZeroPadding", "Cropping"]:
        yield case(f"{name}1D", STEPS, (1, 2))
        yield case(f"{name}2D", IMAGE, ((0, 2), (3, 0)))
        yield case(f"{name}2D", IMAGE, (2, 1), **FIRST)
        yield case(f"{name}3D", VOLUME, 1)
    yield case("UpSampling1D", STEPS, 3)
    yield case("UpSampling2D", IMAGE, (2, 3), **FIRST)
    yield case("UpSampling3D", VOLUME, (1, 2, 3))
    for method in ["nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"]:
        yield case("UpSampling2D", IMAGE, interpolation=method)


def image_layers():
    yield case("Rescaling", IMAGE, 0.25, offset=-1)
    yield case("Rescaling", IMAGE, np.array([1.0, 2.0, 3.0, 4.0]))
    for method in ["nearest", "bilinear", "bicubic", "lanczos3"]:
        yield case("Resizing", IMAGE, 5, 11, interpolation=method)
    for method in ["area", "gaussian", "mitchellcubic"]:
        yield case("Resizing", IMAGE, 5, 11, interpolation=method, only=2)
    yield case("Resizing", IMAGE, 4, 7, crop_to_aspect_ratio=True)
    yield case("Resizing", IMAGE, 4, 9, pad_to_aspect_ratio=True, fill_value=2.0, only=3)
    yield case("Resizing", IMAGE, 4, 3, antialias=True, only=3)
    yield case("Resizing", IMAGE, 4, 3, only=3, **FIRST)
    yield case("CenterCrop", IMAGE, 4, 5)
    yield case("CenterCrop", IMAGE, 12, 5)
    yield case("RandomCrop", IMAGE, 4, 5, only=2)
    yield case("AutoContrast", IMAGE, value_range=(-1, 2), only=3)


def spectrograms():
    sound = {"sampling_rate": 8000, "num_mel_bins": 6, "sequence_stride": 16, "only": 3}
    yield case("MelSpectrogram", (90,), 32, **sound)
    yield case("MelSpectrogram", (90,), 64, sequence_length=41, top_db=10.0, ref_power=3.0, **sound)
    yield case("MelSpectrogram", (90,), 32, window="hamming", power_to_db=False, mag_exp=1, **sound)
    bare = {"window": None, "only": 3}  # a window takes SciPy, and only sets the first weights
    for mode in ["log", "magnitude", "psd", "real", "imag", "stft"]:
        yield case("STFTSpectrogram", (30, 2), mode, 8, **bare)
    yield case("STFTSpectrogram", (30, 2), "angle", 6, 2, padding="same", expand_dims=True, **bare)
    yield case("STFTSpectrogram", (30, 1), "log", 8, fft_length=16, **bare)


def layers_idle_at_inference():
    for name in ["Dropout", "GaussianNoise", "GaussianDropout", "AlphaDropout", "SpatialDropout2D"]:
        yield case(name, IMAGE, 0.3)
    yield case("ActivityRegularization", VECTOR, l1=0.1)
    yield case("RandomFlip", IMAGE)
    for name in ["Rotation", "Zoom", "Contrast"]:
        yield case(f"Random{name}", IMAGE, 0.2)
    yield case("RandomBrightness", IMAGE, 0.2, only=2)
    yield case("RandomTranslation", IMAGE, 0.2, 0.1)
    for name in ["RandomGrayscale", "RandomInvert", "RandomShear"]:
        yield case(name, (6, 6, 3), only=3)


CASES = [
    *convolutions(),
    *poolings(),
    *normalizations(),
    *activations(),
    *merges(),
    *reshapings(),
    *image_layers(),
    *spectrograms(),
    *layers_idle_at_inference(),
]
