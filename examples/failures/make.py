"""Makes five small models, each with one well-known fault, and the data that shows it.

Run it with TensorFlow, tf_keras and Pillow installed. It converts with build/trueshape, or with the
binary that TRUESHAPE_BIN names. Only the MobileNet is trained: on the drawings of train_shapes.py.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

FOLDER = Path(__file__).resolve().parent
sys.path.append(str(FOLDER.parent))
from train_shapes import SHAPES, SIZE, examples  # noqa: E402

BINARY = os.environ.get("TRUESHAPE_BIN", FOLDER.parents[1] / "build" / "trueshape")
v1 = tf.compat.v1
random = np.random.default_rng(0)


def save_for_tfjs(model: keras.Model, loss: str, folder: Path) -> None:
    """As TensorFlow.js's converter does. Trueshape's own would repair the fault on the way."""
    topology = {"keras_version": keras.__version__, "model_config": json.loads(model.to_json())}
    optimizer = {"class_name": "SGD", "config": {"learning_rate": 0.01}}
    entries = [
        {"name": weight.name.removesuffix(":0"), "shape": list(weight.shape), "dtype": "float32"}
        for weight in model.weights
    ]
    described = {
        "format": "layers-model",
        "modelTopology": topology,
        "trainingConfig": {"loss": loss, "optimizer_config": optimizer},
        "weightsManifest": [{"paths": ["weights.bin"], "weights": entries}],
    }
    folder.mkdir()
    (folder / "model.json").write_text(json.dumps(described))
    (folder / "weights.bin").write_bytes(b"".join(w.numpy().tobytes() for w in model.weights))


def weights(name: str, *shape: int) -> tf.Tensor:
    spread = np.sqrt(2 / np.prod(shape[:-1]))
    return tf.constant(random.normal(0, spread, shape), tf.float32, name=name)


def mobilenet(data_format: str) -> keras.Model:
    is_first = data_format == "channels_first"
    common = {"padding": "same", "use_bias": False, "data_format": data_format}

    def unit(x: tf.Tensor, convolution: layers.Layer) -> tf.Tensor:
        name = convolution.name
        x = layers.BatchNormalization(1 if is_first else -1, 0.9, name=f"{name}_bn")(convolution(x))
        return layers.ReLU(6, name=f"{name}_relu")(x)

    image = keras.Input((3, SIZE, SIZE) if is_first else (SIZE, SIZE, 3), name="image")
    x = layers.Rescaling(1 / 127.5, -1, name="rescale")(image)
    x = unit(x, layers.Conv2D(12, 3, 2, name="conv1", **common))
    for i, (filters, stride) in enumerate([(24, 1), (32, 2), (48, 2)], 1):
        x = unit(x, layers.DepthwiseConv2D(3, stride, name=f"conv_dw_{i}", **common))
        x = unit(x, layers.Conv2D(filters, 1, name=f"conv_pw_{i}", **common))
    x = layers.GlobalAveragePooling2D(data_format, name="pool")(x)
    return keras.Model(
        image, layers.Dense(len(SHAPES), "softmax", name="shape")(x), name="mobilenet"
    )


def channels_first(folder: Path) -> None:
    """It predicts in TensorFlow.js, but the gradient of its batch norm crashes there."""
    # TensorFlow trains only channels-last models on a CPU. The weights are the same either way.
    twin = mobilenet("channels_last")
    twin.compile(keras.optimizers.Adam(0.008), "sparse_categorical_crossentropy", ["accuracy"])
    twin.fit(*examples(3000, random), epochs=6, validation_data=examples(300, random), verbose=2)
    model = mobilenet("channels_first")
    model.set_weights(twin.get_weights())
    save_for_tfjs(model, "categorical_crossentropy", folder / "model")

    images, labels = examples(4, random)
    np.save(folder / "x.npy", np.ascontiguousarray(images.transpose(0, 3, 1, 2), np.uint8))
    np.save(folder / "y.npy", np.eye(len(SHAPES), dtype=np.float32)[labels])


def training_mode(folder: Path) -> None:
    """A detector that was frozen with is_training=True, which also lost its moving averages."""
    with tf.Graph().as_default() as graph:
        image = v1.placeholder(tf.uint8, [None, None, None, 3], "image_tensor")
        with tf.name_scope("preprocess"):
            x = tf.cast(image, tf.float32) / 127.5 - 1
        with tf.name_scope("backbone"):
            x = tf.nn.conv2d(x, weights("kernel", 3, 3, 3, 8), 2, "SAME")
            x = v1.nn.fused_batch_norm(x, [1.0] * 8, [0.0] * 8, is_training=True, name="BatchNorm")
            x = tf.nn.relu6(x[0])
        for name, width in [("boxes", 4), ("scores", len(SHAPES))]:
            with tf.name_scope(f"{name}_head"):
                cells = tf.nn.conv2d(x, weights("kernel", 3, 3, 8, width), 2, "SAME")
                listed = tf.reshape(cells, [tf.shape(cells)[0], -1, width])
            tf.sigmoid(listed, f"detection_{name}")
    (folder / "detector.pb").write_bytes(graph.as_graph_def().SerializeToString())
    np.save(folder / "calibration.npy", examples(6, random)[0].astype(np.uint8))


def half_float(folder: Path) -> None:
    """A detector that counts its boxes: 110592 at 768 x 1024, where half floats end at 65504."""
    anchors = 9
    with tf.Graph().as_default() as graph:
        image = v1.placeholder(tf.float32, [1, None, None, 3], "image")
        features = tf.nn.conv2d(
            image / 255, weights("stem_kernel", 8, 8, 3, 8), 8, "SAME", name="stem"
        )
        head = weights("head_kernel", 1, 1, 8, anchors * 4)
        grid = tf.nn.conv2d(tf.nn.relu(features, "features"), head, 1, "SAME", name="grid")
        size = tf.strided_slice(tf.shape(grid, name="grid_shape"), [1], [3], name="grid_size")
        count = tf.multiply(tf.reduce_prod(size, name="cells"), anchors, "box_count")
        tf.sigmoid(
            tf.reshape(grid, tf.stack([1, count, 4], name="list_shape"), "box_list"), "boxes"
        )
    frozen = folder / "frozen.pb"
    frozen.write_bytes(graph.as_graph_def().SerializeToString())
    command = ["convert", frozen, "--to", "tfjs_graph_model", "-o", folder / "model"]
    subprocess.run([BINARY, *map(str, command)], check=True)
    frozen.unlink()


def stale_batch(folder: Path) -> None:
    """Saved for batches of 128. Then only its input was edited, to take 32."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [128, 10], "x")
        for name, units, activation in [("hidden", 16, tf.nn.relu), ("logits", 4, tf.identity)]:
            with tf.name_scope(name):
                kernel = v1.Variable(weights("start", x.shape[1], units), name="kernel")
                x = activation(tf.matmul(x, kernel))
        tf.nn.softmax(x, name="probabilities")
        session.run(v1.global_variables_initializer())
        saver = v1.train.Saver()
        saver.save(session, str(folder / "model"), write_meta_graph=False, write_state=False)
        meta_graph = saver.export_meta_graph()
    [placeholder] = [node for node in meta_graph.graph_def.node if node.name == "x"]
    placeholder.attr["shape"].shape.dim[0].size = 32
    (folder / "model.meta").write_bytes(meta_graph.SerializeToString())
    np.save(folder / "x.npy", np.linspace(-1, 1, 320, dtype=np.float32).reshape(32, 10))


def wrong_labels(folder: Path) -> None:
    """No Flatten comes before its Dense layers, and its loss wants one-hot labels."""
    model = keras.Sequential(
        [
            keras.Input((SIZE, SIZE, 3), name="image"),
            layers.Conv2D(4, 3, 2, "same", activation="relu", name="edges"),
            layers.MaxPooling2D(4, name="pool"),
            layers.Dense(16, "relu", name="hidden"),
            layers.Dense(len(SHAPES), "softmax", name="shape"),
        ],
        name="classifier",
    )
    model.compile("adam", "categorical_crossentropy")
    model.save(folder / "classifier.h5")
    images, labels = examples(6, random)
    np.save(folder / "x.npy", images.astype(np.uint8))
    np.save(folder / "y.npy", labels)


def main() -> None:
    keras.utils.set_random_seed(0)
    for make in [channels_first, training_mode, half_float, stale_batch, wrong_labels]:
        folder = FOLDER / make.__name__.replace("_", "-")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        make(folder)


if __name__ == "__main__":
    main()
