"""The framework that a conversion is meant for loads it, and computes what the source did."""

import numpy as np
import pytest
import tensorflow as tf

from conformance import consumers, convert_models
from conformance.consumers import assert_same, export, outputs_of
from conformance.keras_models import KERAS, randomize
from support.cli import report, trueshape

SUFFIXES = {"keras_h5": ".h5", "keras_v3": ".keras", "frozen_graph": ".pb", "meta_graph": ".meta"}
GRAPH_FORMATS = ["saved_model", "meta_graph", "frozen_graph", "tfjs_graph_model"]
# TensorFlow.js's layers lack these two models' GRU and attention.
NOT_IN_TFJS = {"gru": "reset_after", "transformer": "MultiHeadAttention"}
# Keras 3 shows the next layer the padded steps of a Bidirectional, which TensorFlow.js fills in
# another way.
NOT_IN_TFJS_FROM = {2: NOT_IN_TFJS, 3: {**NOT_IN_TFJS, "lstm": "(Bidirectional) in another way"}}


def convert(source, to, *arguments):
    out = source.with_name("-".join([source.stem, to, *arguments]) + SUFFIXES.get(to, ""))
    trueshape("convert", source, "--to", to, "-o", out, *arguments)
    return out


def check_graph_routes(source, inputs, expected, formats=GRAPH_FORMATS):
    """Returns what it wrote for TensorFlow.js, which is left for one run of Node."""
    loaders = {
        "saved_model": consumers.in_saved_model,
        "meta_graph": consumers.in_meta_graph,
        "frozen_graph": lambda path, inputs: consumers.in_frozen_graph(path, inputs, expected),
    }
    written = {to: convert(source, to) for to in formats}
    for to in loaders.keys() & written.keys():
        assert_same(loaders[to](written[to], inputs), expected, written[to].name)
    return written


def check_in_tfjs(folders, inputs, expected):
    found = consumers.in_tfjs([(folder, inputs) for folder in folders])
    for folder, outputs in zip(folders, found, strict=True):
        assert_same(outputs, expected, folder.name)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["cnn", "lstm", "gru", "early_gru", "transformer", "detector"])
def test_every_route_from_keras(name, version, tmp_path):
    model, inputs = getattr(convert_models, name)(KERAS[version])
    randomize(model, np.random.default_rng(version))
    expected = outputs_of(model, inputs)
    source = tmp_path / ("model.h5" if version == 2 else "model.keras")
    model.save(source)

    for to, other in [("keras_h5", 2), ("keras_h5", 3), ("keras_v3", 2), ("keras_v3", 3)]:
        path = convert(source, to, "--keras-version", str(other))
        assert_same(consumers.in_keras(other, path, inputs), expected, path.name)

    for_tfjs = [check_graph_routes(source, inputs, expected)["tfjs_graph_model"]]
    if name in NOT_IN_TFJS_FROM[version]:
        arguments = ["--to", "tfjs_layers_model", "-o", tmp_path / "refused"]
        finding = report("convert", source, *arguments, status=1)["findings"][0]
        assert NOT_IN_TFJS_FROM[version][name] in finding["message"]
        assert "tfjs_graph_model" in finding["help"]
    else:
        for_tfjs.append(convert(source, "tfjs_layers_model"))
        back = convert(for_tfjs[-1], "keras_v3")
        assert_same(consumers.in_keras(3, back, inputs), expected, back.name)
    check_in_tfjs(for_tfjs, inputs, expected)


@pytest.mark.parametrize("name", ["cnn", "lstm", "gru", "transformer", "detector"])
def test_every_route_between_graphs(name, tmp_path):
    model, inputs = getattr(convert_models, name)(KERAS[2])
    randomize(model, np.random.default_rng(0))

    def serve(*tensors):
        if name == "detector":
            return convert_models.detections(model, *tensors)
        return {"y": model(list(tensors))}

    source = tmp_path / "source"
    expected = export(source, serve, inputs, model)
    written = check_graph_routes(source, inputs, expected)
    thawed = check_graph_routes(written["frozen_graph"], inputs, expected, ["meta_graph"])
    check_graph_routes(thawed["meta_graph"], inputs, expected, ["saved_model"])
    web = written["tfjs_graph_model"]
    check_graph_routes(web, inputs, expected, ["saved_model", "frozen_graph"])
    check_in_tfjs([web], inputs, expected)


def test_control_flow_of_tensorflow_1_survives(tmp_path):
    v1 = tf.compat.v1
    inputs = {"x": convert_models.floats(3, 4)}
    source = tmp_path / "model.meta"
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder("float32", [None, 4], "x")
            old = v1.Variable(convert_models.floats(4, 4), use_resource=False)
            new = v1.Variable(convert_models.floats(4, 4), use_resource=True)
            is_training = v1.placeholder_with_default(False, [])
            start = tf.cond(is_training, lambda: tf.nn.dropout(x, 0.5), lambda: x @ old)

            def step(i, y):
                return i + 1, tf.nn.softsign(y @ old + tf.gather(new, i))

            _, y = tf.while_loop(lambda i, _: i < 3, step, [0, start])
            y = tf.cond(tf.reduce_sum(x) > 0, lambda: y + 1, lambda: y * 2)
            tf.identity(y, "y")
            session.run(v1.global_variables_initializer())
            expected = {"y": session.run(y, {x: inputs["x"]})}
            v1.train.Saver().save(session, str(source.with_suffix("")))
    finally:
        v1.enable_control_flow_v2()
    check_in_tfjs(
        [check_graph_routes(source, inputs, expected)["tfjs_graph_model"]], inputs, expected
    )


def test_ops_that_tfjs_lacks_are_spelt_in_others(tmp_path):
    kernel = tf.Variable(convert_models.floats(3, 3, 2, 4))
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1, 4], [2.0, 3.0]), -1.0)

    def serve(x):
        rows = x[:, 0]
        return {
            "grouped": tf.nn.conv2d(x, kernel, 1, "SAME"),
            "folded": tf.nn.space_to_depth(x, 2),
            "tail": tf.math.erfc(x),
            "gram": tf.einsum("...ij,...kj->...ik", x, x),
            "levels": tf.quantization.fake_quant_with_min_max_vars(x, -1.0, 1.0, 4),
            "crossed": tf.matmul(rows[:, None], rows[None], transpose_b=True),
            "looked_up": table.lookup(tf.cast(tf.abs(x) * 3, tf.int32)),
        }

    inputs = {"x": convert_models.floats(2, 4, 6, 4)}
    source = tmp_path / "source"
    expected = export(source, serve, inputs, kernel, table)
    written = check_graph_routes(source, inputs, expected)
    check_graph_routes(written["tfjs_graph_model"], inputs, expected, ["saved_model"])
    check_in_tfjs([written["tfjs_graph_model"]], inputs, expected)


@pytest.mark.parametrize("version", [2, 3])
def test_training_goes_on_where_it_stopped(version, tmp_path):
    keras = KERAS[version]
    layers = [keras.layers.Dense(4, activation="tanh"), keras.layers.Dense(2)]
    model = keras.Sequential([keras.Input((3,), name="x"), *layers])
    model.compile(keras.optimizers.Adam(0.05, beta_1=0.7), "mse", metrics=["mae"])
    x, y = convert_models.floats(8, 3), convert_models.floats(8, 2)
    for _ in range(2):
        model.train_on_batch(x, y)
    source = tmp_path / "model.keras"
    model.save(source)
    model.train_on_batch(x, y)

    web = convert(source, "tfjs_layers_model", "--include-optimizer")
    assert consumers.answers_of_tfjs([(web, {"x": x})])[0]["iterations"] == 2
    other = 5 - version
    # Keras 3 takes no state from an .h5 file.
    routes = [(source, "keras_v3"), (web, "keras_v3"), *[(source, "keras_h5")] * (other == 2)]
    for start, to in routes:
        resumed = KERAS[other].models.load_model(convert(start, to, "--keras-version", str(other)))
        assert len(resumed.train_on_batch(x, y)) == 2
        for found, weight in zip(resumed.get_weights(), model.get_weights(), strict=True):
            np.testing.assert_allclose(found, weight, atol=1e-5)


@pytest.mark.parametrize("name", ["MobileNetV2", "EfficientNetB0"])
def test_applications_of_keras_3_predict_in_tfjs(name, tmp_path):
    keras = KERAS[3]
    keras.utils.set_random_seed(0)
    build = getattr(keras.applications, name)
    model = build(weights=None, input_shape=(32, 32, 3), classes=5, classifier_activation=None)
    images = convert_models.floats(16, 32, 32, 3) * 60 + 120
    # With its first statistics, a deep model's outputs vanish.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0
    model(images, training=True)
    inputs = {model.layers[0].name: images[:1]}
    source = tmp_path / "model.keras"
    model.save(source)

    folders = [convert(source, to) for to in ("tfjs_layers_model", "tfjs_graph_model")]
    for outputs in consumers.in_tfjs([(folder, inputs) for folder in folders]):
        assert_same(outputs, outputs_of(model, inputs), tolerance=1e-3)


def test_bools_are_reversed_and_sliced_on_webassembly(tmp_path):
    def serve(x):
        return {"y": tf.where(tf.reverse(x > 0, [1])[:, ::2], 1.0, 2.0)}

    inputs = {"x": convert_models.floats(3, 9)}
    expected = export(tmp_path / "source", serve, inputs)
    web = convert(tmp_path / "source", "tfjs_graph_model")
    with consumers.Tfjs() as tfjs:
        np.testing.assert_array_equal(tfjs.predict(web, inputs, "wasm")[0], expected["y"])
