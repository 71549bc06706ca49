"""Small models written without any framework, as TensorFlow.js stores them."""

import json

import numpy as np


def _write(folder, description, weights):
    folder.mkdir(exist_ok=True)
    listed = [{"name": n, "shape": w.shape, "dtype": str(w.dtype)} for n, w in weights.items()]
    (folder / "weights.bin").write_bytes(b"".join(w.tobytes() for w in weights.values()))
    manifest = [{"paths": ["weights.bin"], "weights": listed}]
    (folder / "model.json").write_text(json.dumps({**description, "weightsManifest": manifest}))
    return folder


def read_weights(folder):
    """By name, an optimizer's state included."""
    weights = {}
    for group in json.loads((folder / "model.json").read_text())["weightsManifest"]:
        data = b"".join((folder / path).read_bytes() for path in group["paths"])
        for listed in group["weights"]:
            weight = np.frombuffer(data, listed["dtype"], int(np.prod(listed["shape"])))
            weights[listed["name"]], data = weight.reshape(listed["shape"]), data[weight.nbytes :]
    return weights


def compiled(loss, optimizer="SGD", rate=0.01):
    """The `training` of a model."""
    config = {"learning_rate": rate, "is_legacy_optimizer": False}
    return {"loss": loss, "optimizer_config": {"class_name": optimizer, "config": config}}


class Layers:
    """A functional Keras 2 model. Each layer reads the one before it unless it names others."""

    def __init__(self, shape, name="x", dtype="float32"):
        self.layers, self.inputs, self.weights = [], [], {}
        self.random = np.random.default_rng(0)
        self.keras_version = "2.19.0"
        self.input(shape, name, dtype)

    def input(self, shape, name, dtype="float32"):
        self.inputs.append(name)
        return self.add("InputLayer", name, [], batch_input_shape=[None, *shape], dtype=dtype)

    def add(self, kind, name, reads=None, weights=None, **config):
        reads = [self.layers[-1]["name"]] if reads is None else reads
        calls = [[[source, 0, 0, {}] for source in reads]] if reads else []
        config = {"name": name, **config}
        self.layers.append(
            {"class_name": kind, "name": name, "config": config, "inbound_nodes": calls}
        )
        for role, shape in (weights or {}).items():
            self.weights[f"{name}/{role}"] = self.random.normal(0, 0.3, shape).astype("float32")
        return self

    def dense(self, name, features, units, activation="linear", reads=None):
        weights = {"kernel": (features, units), "bias": (units,)}
        return self.add("Dense", name, reads, weights, units=units, activation=activation)

    def conv(self, name, channels, filters, size=3, strides=1, padding="valid"):
        weights = {"kernel": (size, size, channels, filters), "bias": (filters,)}
        window = {"kernel_size": [size] * 2, "strides": [strides] * 2, "padding": padding}
        return self.add("Conv2D", name, None, weights, filters=filters, **window)

    def pool(self, name):
        return self.add("MaxPooling2D", name, pool_size=[2, 2], strides=[2, 2], padding="valid")

    def save(self, folder, outputs=None, training=None):
        config = {
            "name": "model",
            "layers": self.layers,
            "input_layers": [[name, 0, 0] for name in self.inputs],
            "output_layers": [[name, 0, 0] for name in outputs or [self.layers[-1]["name"]]],
        }
        topology = {
            "keras_version": self.keras_version,
            "model_config": {"class_name": "Functional", "config": config},
            **({"training_config": training} if training else {}),
        }
        return _write(folder, {"format": "layers-model", "modelTopology": topology}, self.weights)


def unet(depth):
    """Halves an image of free size `depth` times, and joins each level on the way back up."""
    model = Layers([None, None, 1], "image")
    skips = ["image"]
    for level in range(depth):
        skips.append(model.pool(f"down{level}").layers[-1]["name"])
    for level in reversed(range(depth)):
        model.add("UpSampling2D", f"up{level}", size=[2, 2])
        model.add("Concatenate", f"join{level}", [f"up{level}", skips[level]], axis=-1)
    return model


def pictures():
    """A model of many kinds of layer for images, and data for it."""
    statistics = dict.fromkeys(["gamma", "beta", "moving_mean", "moving_variance"], (4,))
    window = {"kernel_size": [2, 2], "strides": [2, 2], "padding": "same"}
    weights = {"kernel": (2, 2, 4, 4), "bias": (4,)}
    model = Layers([None, None, 2], "image").add("ZeroPadding2D", "pad", padding=[[1, 1], [1, 1]])
    model.conv("conv", 2, 4).add("BatchNormalization", "norm", weights=statistics, axis=[3])
    model.weights["norm/moving_variance"] = np.abs(model.weights["norm/moving_variance"])
    model.pool("down").add("UpSampling2D", "up", size=[2, 2])
    model.add("Conv2DTranspose", "back", ["down"], weights, filters=4, **window)
    model.add("Concatenate", "join", ["up", "back"], axis=-1)
    model.add("Cropping2D", "crop", cropping=[[1, 0], [0, 1]])
    model.add("GlobalAveragePooling2D", "mean").dense("head", 8, 3, "softmax")
    return model, np.ones((2, 8, 8, 2), "float32")


def words():
    """Likewise for sequences."""
    cell = {"kernel": (4, 12), "recurrent_kernel": (3, 12), "bias": (12,)}
    model = Layers([5], "ids", "int32")
    model.add("Embedding", "table", weights={"embeddings": (9, 4)}, input_dim=9, output_dim=4)
    model.add("LSTM", "memory", weights=cell, units=3, return_sequences=True)
    model.add("Permute", "turn", dims=[2, 1]).add("Reshape", "flat", target_shape=[15])
    model.add("RepeatVector", "twice", n=2).add("Dot", "pairs", ["twice", "twice"], axes=2)
    return model, np.int32([[1, 2, 3, 4, 0]])
