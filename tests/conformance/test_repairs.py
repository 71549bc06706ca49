"""What `fix` writes, in the frameworks that failed on the original."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from conformance.consumers import in_saved_model
from conformance.graph_files import new_graph, save_frozen, save_tfjs, session, v1
from conformance.keras_models import KERAS, randomize
from conformance.tfjs_models import fit_in_tfjs, predict_in_tfjs
from conformance.webgl import run_in_webgl
from support.cli import data_arguments, predict, report, trueshape

ANCHORS = 9


def images(*shape, seed=0):
    return np.random.default_rng(seed).uniform(0, 1, shape).astype("float32")


def codes(model, *arguments):
    findings = report("check", model, *arguments, status=None)["findings"]
    return [finding["code"] for finding in findings if finding["severity"] != "note"]


def detector(normalise=lambda x: x):
    """Nine boxes for each 8 x 8 pixels, counted and reshaped as detection exports do."""
    random = np.random.default_rng(0)
    with new_graph() as graph:
        image = v1.placeholder(tf.float32, [None, None, None, 3], "image")
        stem = tf.nn.conv2d(image, np.float32(random.normal(0, 0.1, (8, 8, 3, 4))), 8, "VALID")
        features = tf.nn.relu(normalise(tf.identity(stem, "stem")))
        head = np.float32(random.normal(0, 0.5, (1, 1, 4, 4 * ANCHORS)))
        boxes = tf.reshape(tf.nn.conv2d(features, head, 1, "SAME"), [tf.shape(image)[0], -1, 4])
        batch, count = tf.shape(boxes)[0], tf.shape(boxes)[1]
        clipped = tf.clip_by_value(tf.reshape(boxes, [-1, 4]), -1, 1)
        tf.reshape(clipped, tf.stack([batch, count, 4]), "boxes")
    return graph


def batch_norm(*statistics):
    scale, offset = [0.5, 1.0, 1.5, 2.0], [0.1, 0.0, -0.1, 0.2]
    training = not statistics
    return lambda x: v1.nn.fused_batch_norm(x, scale, offset, *statistics, is_training=training)[0]


def in_tensorflow(graph, x, name="boxes"):
    with session(graph) as running:
        return running.run(f"{name}:0", {"image:0": x})


def test_webgl_runs_the_detectors_only_after_their_repair(tmp_path):
    stories = {
        "training": (detector(batch_norm()), images(1, 64, 64, 3), "tfjs-webgl"),
        "counting": (detector(), images(1, 768, 1024, 3), "tfjs-webgl-f16"),
    }
    jobs = []
    for name, (graph, x, target) in stories.items():
        model = save_tfjs(graph.as_graph_def(), tmp_path / name)
        asked = ["--output", "boxes", "--target", target, "--shape", ",".join(map(str, x.shape))]
        assert codes(model, *asked) == [
            "training-mode" if name == "training" else "target-precision"
        ]
        trueshape("fix", model, *asked, "-o", tmp_path / f"{name}-fixed")
        x.tofile(tmp_path / f"{name}.bin")
        job = {"input": f"{name}.bin", "shape": x.shape, "output": "boxes"}
        job["halfFloats"] = target.endswith("f16")
        jobs += [{**job, "model": name}, {**job, "model": f"{name}-fixed"}]

    training, training_fixed, counting, counting_fixed = run_in_webgl(tmp_path, jobs)
    assert "broadcast" in training["error"]
    assert "shape" in counting["error"].lower()
    expected = [in_tensorflow(graph, x) for graph, x, _ in stories.values()]
    assert expected[1].shape == (1, 110592, 4)
    np.testing.assert_allclose(training_fixed["outputs"], expected[0], atol=1e-4)
    np.testing.assert_allclose(counting_fixed["outputs"], expected[1], atol=1e-2)  # half floats


def test_a_calibrated_detector_is_close_to_its_twin(tmp_path):
    trained_on = in_tensorflow(detector(), images(256, 64, 64, 3, seed=1), "stem")
    twin = detector(batch_norm(trained_on.mean((0, 1, 2)), trained_on.var((0, 1, 2))))
    model = save_frozen(detector(batch_norm()).as_graph_def(), tmp_path / "model.pb")
    calibration = data_arguments(tmp_path, [images(64, 64, 64, 3, seed=2)], "--calibrate")
    trueshape("fix", model, "--output", "boxes", *calibration, "-o", tmp_path / "fixed.pb")

    with new_graph() as fixed:
        tf.import_graph_def(v1.GraphDef.FromString((tmp_path / "fixed.pb").read_bytes()), name="")
    dark = images(1, 64, 64, 3, seed=3) / 2
    expected = in_tensorflow(twin, dark)
    assert np.abs(in_tensorflow(fixed, dark) - expected).mean() < 0.02
    assert np.abs(in_tensorflow(detector(batch_norm()), dark) - expected).mean() > 0.2


@pytest.mark.parametrize("version", KERAS)
def test_a_saved_model_traced_for_training_serves_as_in_inference(version, tmp_path):
    layers = KERAS[version].layers
    stack = [layers.Conv2D(4, 3), layers.BatchNormalization(), layers.Dropout(0.5)]
    stack += [layers.Flatten(), layers.Dense(5), layers.BatchNormalization(), layers.Dropout(0.2)]
    model = KERAS[version].Sequential([layers.Input((6, 6, 3)), *stack])
    randomize(model, np.random.default_rng(0))
    module = tf.Module()
    # Keras 3 does not track the seeds of its dropouts.
    module.kept = [v.value for v in model.variables] if version == 3 else model
    serve = tf.function(lambda x: {"y": model(x, training=True)})
    signature = serve.get_concrete_function(tf.TensorSpec([None, 6, 6, 3], name="x"))
    tf.saved_model.save(module, str(tmp_path / "model"), signature)

    assert set(codes(tmp_path / "model")) == {"training-mode"}
    trueshape("fix", tmp_path / "model", "-o", tmp_path / "fixed")
    x = images(2, 6, 6, 3)
    expected = model(x, training=False)
    np.testing.assert_allclose(in_saved_model(tmp_path / "fixed", {"x": x})["y"], expected, 1e-4)
    np.testing.assert_allclose(predict(tmp_path / "fixed", [x], tmp_path)["y"], expected, 1e-4)


def test_a_model_that_trains_inside_a_loop_serves_as_in_inference(tmp_path):
    layers = tf_keras.layers
    stack = [layers.Conv2D(4, 3), layers.BatchNormalization(), layers.Dropout(0.5)]
    module = tf.Module()
    module.model = model = tf_keras.Sequential([layers.Input((6, 6, 3)), *stack])
    randomize(model, np.random.default_rng(0))
    serve = tf.function(lambda x: {"y": tf.map_fn(lambda clip: model(clip, training=True), x)})
    signature = serve.get_concrete_function(tf.TensorSpec([None, 2, 6, 6, 3], name="x"))
    tf.saved_model.save(module, str(tmp_path / "model"), signature)

    assert set(codes(tmp_path / "model")) == {"training-mode"}
    trueshape("fix", tmp_path / "model", "-o", tmp_path / "fixed")
    x = images(3, 2, 6, 6, 3)
    expected = [model(clip, training=False) for clip in x]
    found = in_saved_model(tmp_path / "fixed", {"x": x})["y"]
    np.testing.assert_allclose(found, expected, 1e-4, 1e-5)


def test_a_rebatched_checkpoint_runs_one_sample(tmp_path):
    with new_graph() as graph, session(graph) as running:
        x = v1.placeholder(tf.float32, [128, 10], "x")
        hidden = tf.nn.relu(x @ v1.get_variable("kernel", [10, 128]))
        y = tf.reshape(hidden, [128, 8, 16], "y")
        running.run(v1.global_variables_initializer())
        data = images(128, 10)
        expected = running.run(y, {x: data})
        v1.train.Saver().save(running, str(tmp_path / "model"))
    asked = ["--output", "y", "--shape", "x=batch,10"]
    trueshape("fix", tmp_path / "model.meta", *asked, "-o", tmp_path / "fixed.meta")

    with new_graph() as graph, session(graph) as running:
        saver = v1.train.import_meta_graph(str(tmp_path / "fixed.meta"))
        saver.restore(running, str(tmp_path / "fixed"))
        y = graph.get_tensor_by_name("y:0")
        found, shape = running.run([y, tf.shape(y)], {"x:0": data[:1]})
    assert shape.tolist() == [1, 8, 16]
    np.testing.assert_allclose(found, expected[:1], atol=1e-6)


def mobilenet(data_format):
    """Keras builds either on a CPU, but runs only channels-last there."""
    tf_keras.backend.set_image_data_format(data_format)
    try:
        shape = (3, 48, 48) if data_format == "channels_first" else (48, 48, 3)
        model = tf_keras.applications.MobileNet(shape, 0.25, dropout=0, weights=None, classes=5)
    finally:
        tf_keras.backend.set_image_data_format("channels_last")
    model.compile(tf_keras.optimizers.legacy.SGD(0.001), "categorical_crossentropy")
    return model


def test_tfjs_predicts_and_fits_a_channels_first_mobilenet(tmp_path):
    tf_keras.utils.set_random_seed(0)
    model, twin = mobilenet("channels_first"), mobilenet("channels_last")
    x, labels = images(4, 48, 48, 3), np.eye(5, dtype="float32")[:4]
    for layer in twin.layers + model.layers:
        layer.momentum = 0.0
    twin(x, training=True)  # for statistics that keep the signal alive
    model.set_weights(twin.get_weights())
    model.save(tmp_path / "model.h5")
    target = ["--target", "tfjs-cpu"]
    assert set(codes(tmp_path / "model.h5", *target)) == {"target-config"}
    trueshape("fix", tmp_path / "model.h5", *target, "-o", tmp_path / "fixed.h5")
    trueshape("convert", tmp_path / "fixed.h5", "--to", "tfjs_layers_model", "-o", tmp_path / "web")

    first, before = x.transpose(0, 3, 1, 2), twin(x).numpy()
    np.testing.assert_allclose(predict_in_tfjs(tmp_path / "web", [first])[0], before, atol=1e-3)
    [after] = fit_in_tfjs(tmp_path / "web", first, labels, batch_size=4)
    twin.save(tmp_path / "twin.h5")
    trueshape("convert", tmp_path / "twin.h5", "--to", "tfjs_layers_model", "-o", tmp_path / "twin")
    np.testing.assert_allclose(after, fit_in_tfjs(tmp_path / "twin", x, labels, 4)[0], atol=1e-3)
    assert np.abs(after - before).max() > 0.01


@pytest.mark.parametrize("version", KERAS)
def test_channels_move_through_branches_and_back(version, tmp_path):
    keras, first = KERAS[version], {"data_format": "channels_first"}
    layers = keras.layers
    image, shared = keras.Input((3, 8, 6)), layers.BatchNormalization(axis=1)
    left = shared(layers.Conv2D(3, 3, padding="same", **first)(image))
    both = layers.Concatenate(axis=1)([layers.Add()([left, image]), shared(image)])
    pooled = layers.MaxPooling2D(name="pooled", **first)(layers.Softmax(axis=1)(both))
    rows = layers.Dense(2, name="rows")(pooled)
    flat = layers.Flatten(name="flat", **first)(pooled)
    model = keras.Model(image, [pooled, rows, flat])
    randomize(model, np.random.default_rng(0))
    model.save(tmp_path / "model.keras")
    target = ["--target", "tfjs-cpu", "--to", "tfjs_layers_model"]
    trueshape("fix", tmp_path / "model.keras", *target, "-o", tmp_path / "web")

    x = images(2, 3, 8, 6)
    expected = predict(tmp_path / "model.keras", [x], tmp_path)
    assert list(predict(tmp_path / "web", [x], tmp_path)) == ["pooled", "rows", "flat"]
    for found, y in zip(predict_in_tfjs(tmp_path / "web", [x]), expected.values(), strict=True):
        np.testing.assert_allclose(found, y, atol=1e-5)
