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


def enliven(model, random):
    """Fresh normalisation layers do nothing, and without offsets the signal dies on its way."""
    for layer in model.layers:
        if type(layer).__name__ in ("BatchNormalization", "LayerScale"):
            for weight in layer.weights:
                weight.assign(random.uniform(0.4, 0.9, weight.shape).astype("float32"))


@pytest.mark.parametrize(("generation", "suffix", "name", "side"), FAMILIES)
def test_family(generation, suffix, name, side, tmp_path):
    keras = KERAS[generation]
    keras.utils.set_random_seed(0)
    build = getattr(keras.applications, name)
    model = build(weights=None, include_top=False, input_shape=(side, side, 3), pooling="avg")
    random = np.random.default_rng(0)
    enliven(model, random)
    image = random.uniform(0, 255, (1, side, side, 3)).astype("float32")
    assert_conforms(model, [image], tmp_path, [suffix])
