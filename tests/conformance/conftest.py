"""Settings that TensorFlow reads as it is imported."""

import os

# oneDNN takes over some kernels on some CPUs, and the answers must not depend on the machine.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
