"""Runs a test with each generation of Keras as its `keras` argument."""

import keras
import pytest
import tf_keras

on_both = pytest.mark.parametrize("keras", [keras, tf_keras], ids=["keras3", "keras2"])
