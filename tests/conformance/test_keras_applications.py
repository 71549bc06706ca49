"""The smallest member of each family of keras.applications, with random weights."""

import numpy as np
import pytest

from conformance.keras_models import KERAS, assert_conforms

# Generation, format, name and the side of the image.
FAMILIES = [
    (3, "keras", "ConvNeXtTiny", 32),
    (2, "h5", "DenseNet121", 32),
    (3, "keras", "EfficientNetB0", 32),
    (2, "keras", "EfficientNetV2B0", 32),
    (2, "h5", "InceptionResNetV2", 75),
    (2, "h5", "InceptionV3", 75),
    (3, "h5", "MobileNet", 32),
    (2, "h5", "MobileNetV2", 32),
    (3, "keras", "MobileNetV3Small", 32),
    (2, "h5", "NASNetMobile", 32),
    (2, "h5", "RegNetY002", 32),
    (2, "h5", "ResNet50", 32),
    (2, "h5", "ResNet50V2", 32),
    (2, "h5", "ResNetRS50", 32),
    (3, "h5", "VGG16", 32),
    (2, "keras", "Xception", 71),
]


def calibrate(model, images, random):
    """Gives each normalisation the statistics of its input, so that the image gets through."""
    for layer in model.layers:
        for weight in [getattr(layer, name, None) for name in ["gamma", "beta"]]:
            if weight is not None:
                weight.assign(random.uniform(0.4, 0.9, weight.shape).astype("float32"))
        if type(layer).__name__ == "BatchNormalization":
            layer.momentum = 0.0
    model(images, training=True)


@pytest.mark.parametrize(("generation", "suffix", "name", "side"), FAMILIES)
def test_family(generation, suffix, name, side, tmp_path):
    keras = KERAS[generation]
    keras.utils.set_random_seed(0)
    build = getattr(keras.applications, name)
    model = build(weights=None, include_top=False, input_shape=(side, side, 3), pooling="avg")
    random = np.random.default_rng(0)
    # With statistics from only a few, a deep network magnifies rounding, in Keras as much as here.
    images = random.uniform(0, 255, (32, side, side, 3)).astype("float32")
    calibrate(model, images, random)
    ((first, second),) = assert_conforms(model, [images[:2]], tmp_path, [suffix])
    assert np.abs(first - second).max() > 0.01 * np.abs(first).max(), "the image hardly matters"
