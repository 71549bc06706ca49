"""What `check` says of free sizes is what Keras does. TRUESHAPE_MODELS sets how many are tried."""

import json
import os

import numpy as np
import tensorflow as tf
import tf_keras

from support.cli import report
from support.random_models import expected_shape, random_model

MODELS = int(os.environ.get("TRUESHAPE_MODELS", "60"))


def shape_in_keras(folder, shape):
    """None if Keras refuses the input."""
    config = json.loads((folder / "model.json").read_text())["modelTopology"]["model_config"]
    try:
        model = tf_keras.models.model_from_config(config)
        # Told the sizes, it refuses a window that is larger than its input. Eagerly it may instead
        # go on with an empty tensor.
        model(tf_keras.Input(batch_shape=shape))
        return list(model(np.ones(shape, "float32")).shape)
    except (ValueError, tf.errors.OpError):
        return None


def test_check_foretells_keras(tmp_path):
    disagreements = []
    for seed in range(MODELS):
        model, shape = random_model(seed)
        foretold = expected_shape(report("check", model.save(tmp_path), status=None), shape)
        if foretold != (actual := shape_in_keras(tmp_path, shape)):
            disagreements.append((seed, shape, foretold, actual))
    assert not disagreements, disagreements
