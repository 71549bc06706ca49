"""Keras's `fit` for a live Keras model, with the steps taken by our engine."""

from .fit import fit

__all__ = ["fit"]
