"""The Python package beside Keras 2 and 3."""

import sys
from pathlib import Path

import keras as keras3
import numpy as np
import pytest
import tensorflow as tf
import trueshape
from numpy.testing import assert_allclose

from support.both_keras import on_both
from support.packages import EXAMPLES, run

X = np.random.default_rng(0).normal(size=(10, 4)).astype("float32")
Y = np.arange(10) % 3
ONE_HOT = np.eye(3, dtype="float32")[Y]


def classifier(keras, *middle):
    layers = [keras.layers.Dense(6, "tanh"), *middle, keras.layers.Dense(3, "softmax", name="head")]
    model = keras.Sequential([keras.Input((4,)), *layers])
    model.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    return model


def codes(report):
    return [finding.code for finding in report.findings]


@on_both
def test_check_explains_what_fit_crashes_on(keras):
    model = classifier(keras)
    assert trueshape.check(model).ok and trueshape.check(model, X, ONE_HOT).ok
    dataset = tf.data.Dataset.from_tensor_slices((X, Y)).batch(5)
    for data in [(X, Y), (dataset,), (((x, y) for x, y in [(X, Y)]),)]:
        [finding] = trueshape.check(model, *data).findings
        assert finding.code == "label-shape" and "sparse_categorical" in finding.help
    with pytest.raises(ValueError):
        model.fit(X, Y, verbose=0)
    assert trueshape.fix(model, X, Y).model.check(X, Y).ok


@on_both
def test_lambda_and_custom_layers_are_traced(keras):
    class Gate(keras.layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight(name="gain", shape=shape[-1:], initializer="ones")

        def call(self, x):
            return x * tf.sigmoid(self.gain)

    layers = keras.layers
    double = layers.Lambda(lambda x: tf.concat([x, x], -1))
    model = classifier(keras, Gate(), layers.BatchNormalization(), layers.Dropout(0.5), double)
    report = trueshape.check(model, X, ONE_HOT)
    assert report.ok, report
    assert report.outputs[0].shape == (10, 3)
    assert codes(trueshape.check(model, X, Y)) == ["label-shape"]


@on_both
def test_a_fault_inside_a_lambda_layer_is_found(keras):
    steps = keras.Input((None, 1), name="steps")
    pairs = keras.layers.Lambda(lambda x: tf.reshape(x, [tf.shape(x)[0], -1, 2]), name="pairs")
    model = keras.Model(steps, pairs(steps))
    assert trueshape.check(model, np.zeros((2, 6, 1))).ok
    report = trueshape.check(model, np.zeros((2, 7, 1)))
    assert report.verdict == "error" and "pairs" in report.findings[0].at


@on_both
def test_a_subclassed_model_is_traced_on_its_data(keras):
    class Towers(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(3)

        def call(self, inputs):
            return self.dense(inputs["right"] + inputs["left"])

    model = Towers()
    model.compile("sgd", "mse")
    assert trueshape.check(model).verdict == "unverified"
    assert trueshape.check(model, {"right": X, "left": X}, ONE_HOT).ok
    assert codes(trueshape.check(model, {"right": X, "left": X}, X)) == ["label-shape"]
    assert codes(trueshape.check(model, {"right": X, "left": ONE_HOT})) == ["shape-mismatch"]
    model.compile("sgd", lambda labels, outputs: outputs - labels)
    assert trueshape.check(model, {"right": X, "left": X}, ONE_HOT).ok


@on_both
def test_fit_takes_keras_objects_and_agrees(keras, tmp_path):
    theirs = classifier(keras)
    theirs.save(str(tmp_path / "model.keras"))
    ours = trueshape.load(tmp_path / "model.keras")
    dataset = tf.data.Dataset.from_tensor_slices((X, ONE_HOT)).batch(4)
    histories = []
    for model in (ours, theirs):
        loss = keras.losses.CategoricalCrossentropy(label_smoothing=0.1)
        model.compile(keras.optimizers.Adam(0.02, use_ema=True), loss, metrics=["accuracy"])
        fitted = model.fit(dataset, epochs=2, verbose=0)
        histories.append(fitted.history)
    assert histories[0].keys() == histories[1].keys()
    for name, figures in histories[1].items():
        assert_allclose(histories[0][name], figures, rtol=1e-4)
    assert_allclose(ours.predict(X), theirs(X), atol=1e-5)


def test_the_libraries_inside_tensorflow_are_not_taken_for_ours(tmp_path):
    graph = tf.function(lambda text: tf.strings.regex_replace(text, "b+", "*"))
    graph = graph.get_concrete_function(tf.TensorSpec([1], tf.string)).graph
    tf.io.write_graph(graph, str(tmp_path), "graph.pb", as_text=False)
    # A new process, since it matters which is imported first.
    program = """import sys, pathlib, tensorflow
sys.path.insert(0, sys.argv[1])
import trueshape
print(trueshape.load("graph.pb").predict(["abbc"])[0])
print(trueshape.load(sys.argv[2]).predict(pathlib.Path(sys.argv[3])).argmax())"""
    site = Path(trueshape.__file__).parents[1]
    files = [EXAMPLES / "shapes.keras", EXAMPLES / "triangle.png"]
    assert run(sys.executable, "-c", program, site, *files, cwd=tmp_path) == "b'a*c'\n2\n"


def test_fit_takes_the_callbacks_of_keras_3(tmp_path):
    classifier(keras3).save(tmp_path / "model.keras")
    callbacks = [
        keras3.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2),
        keras3.callbacks.EarlyStopping(min_delta=10),
        keras3.callbacks.ModelCheckpoint(tmp_path / "epoch{epoch}.keras"),
        keras3.callbacks.CSVLogger(tmp_path / "log.csv"),
    ]
    model = trueshape.load(tmp_path / "model.keras")
    fitted = model.fit(X, ONE_HOT, epochs=9, callbacks=callbacks, validation_split=0.2)
    assert_allclose(fitted.history["learning_rate"], [0.0005, 0.00025], rtol=1e-6)
    assert len((tmp_path / "log.csv").read_text().splitlines()) == 3
    assert_allclose(keras3.saving.load_model(tmp_path / "epoch2.keras")(X), model.predict(X), 1e-5)
