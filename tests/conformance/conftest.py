"""What makes every run of these tests the same."""

import os
import random

import numpy as np
import pytest

# oneDNN takes over some kernels on some CPUs, and the answers must not depend on the machine.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@pytest.fixture(autouse=True)
def seeded():
    """Both generations of Keras draw their layers' seeds from Python's generator."""
    random.seed(0)
    np.random.seed(0)
