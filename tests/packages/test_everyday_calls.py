"""The layers, the weights and the single batches of a `trueshape.Model`, beside Keras's."""

import copy
import pickle

import keras as keras3
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
import trueshape
from numpy.testing import assert_allclose, assert_array_equal

from support.both_keras import on_both

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(12, 4)).astype("float32")
Y = RANDOM.normal(size=(12, 2)).astype("float32")

in_both_files = pytest.mark.parametrize("file", ["model.keras", "model.h5"])


class Block(keras3.layers.Layer):
    def build(self, shape):
        self.gain = self.add_weight(name="gain", shape=(), initializer="ones")
        self.inner = keras3.layers.Dense(4, name="inner")
        self.inner.build(shape)

    def call(self, x):
        return self.inner(x) * self.gain


def small(keras, optimizer="adam"):
    L = keras.layers
    layers = [L.Dense(3, "tanh", name="hidden"), L.BatchNormalization(), L.Dense(2, name="head")]
    model = keras.Sequential([keras.Input((4,)), *layers])
    model.compile(optimizer, "mse", metrics=["mae"])
    return model


def intricate(keras):
    """Its weights are in different orders in Keras 2, in Keras 3, and in their files."""
    L = keras.layers
    inner = [L.BatchNormalization(name="norm"), L.Dense(4, name="frozen", trainable=False)]
    base = keras.Sequential([keras.Input((2, 2)), *inner, L.Dense(4, name="last")], name="base")
    x = keras.Input((4,), name="x")
    steps = base(L.Reshape((2, 2), name="steps")(x))
    steps = L.MultiHeadAttention(2, 2, name="attention")(steps, steps)
    shared = L.Dense(4, name="shared")
    state = L.Bidirectional(L.GRU(2), name="both_ways")(shared(shared(steps)))
    model = keras.Model(x, L.Dense(2, name="head")(state))
    model.set_weights([RANDOM.uniform(0.1, 1, weight.shape) for weight in model.weights])
    return model


def loaded(model, path):
    model.save(str(path))
    return trueshape.load(path)


def assert_same_weights(ours, theirs, tolerance=0):
    for found, expected in zip(ours.get_weights(), theirs.get_weights(), strict=True):
        assert found.shape == expected.shape
        assert_allclose(found, expected, rtol=tolerance, atol=tolerance / 10)


def as_graph(model, path, format="saved_model"):
    trueshape.convert(model, path, format)
    return trueshape.load(path)


@on_both
@in_both_files
def test_layers_and_weights_are_listed_as_in_keras(keras, file, tmp_path):
    theirs = intricate(keras)
    ours = loaded(theirs, tmp_path / file)
    assert ours.name == theirs.name
    assert_same_weights(ours, theirs)
    assert len(ours.trainable_weights) == len(theirs.trainable_weights)
    pairs = [*zip(ours.layers, theirs.layers, strict=True)]
    pairs += zip(ours.get_layer("base").layers, theirs.get_layer("base").layers, strict=True)
    for found, expected in pairs:
        assert (found.name, found.class_name) == (expected.name, type(expected).__name__)
        assert found.trainable == expected.trainable
        assert found.count_params() == expected.count_params()
        assert_same_weights(found, expected)
    assert ours.get_layer(index=-1) == ours.get_layer("head") != ours.layers[0]

    fresh = intricate(keras)
    ours.predict(X)
    ours.set_weights(fresh.get_weights())
    for model in (ours, fresh):
        model.get_layer("head").set_weights([np.ones((4, 2)), np.arange(2)])
        model.get_layer("shared").weights[1].assign(np.zeros(4))
    assert_allclose(ours(X), fresh(X), rtol=1e-5)
    ours.save(tmp_path / file)
    assert_same_weights(keras.models.load_model(str(tmp_path / file)), fresh)


def test_wrong_weights_change_nothing(tmp_path):
    theirs = small(keras3)
    ours = loaded(theirs, tmp_path / "model.keras")
    zeros = [weight * 0 for weight in ours.get_weights()]
    ours.get_weights()[0][:] = 7
    with pytest.raises(ValueError, match="has 8 weights, but is given 7"):
        ours.set_weights(zeros[1:])
    with pytest.raises(trueshape.Error, match=r"`head/bias` has the shape \[2\], but is given \[3"):
        ours.set_weights([*zeros[:-1], np.zeros(3)])
    with pytest.raises(ValueError, match=r"no layer named `tail`; it has hidden, .*, head"):
        ours.get_layer("tail")
    other = keras3.Sequential([keras3.Input((4,)), keras3.layers.Dense(3)])
    other.save_weights(tmp_path / "other.weights.h5")
    with pytest.raises(trueshape.Error, match="holds no gamma"):
        ours.load_weights(tmp_path / "other.weights.h5")
    with pytest.raises(trueshape.Error, match=r"must end in \.weights\.h5"):
        ours.save_weights(tmp_path / "checkpoint")
    with pytest.raises(ValueError, match="training=True"):
        ours(X, training=True)
    assert_same_weights(ours, theirs)


def test_the_weights_of_a_custom_layer(tmp_path):
    theirs = keras3.Sequential([keras3.Input((4,)), Block(name="block"), keras3.layers.Dense(2)])
    theirs.compile("sgd", "mse")
    with pytest.raises(ValueError, match=r"`block` .* `custom_objects`"):
        loaded(theirs, tmp_path / "model.keras").get_weights()

    ours = pickle.loads(pickle.dumps(trueshape.load(theirs)))
    assert_same_weights(ours, theirs)
    assert [layer.name for layer in ours.get_layer("block").layers] == ["inner"]
    ours.get_layer("block").trainable = theirs.get_layer("block").trainable = False
    for model in (ours, theirs):
        model.train_on_batch(X, Y)
    assert_same_weights(ours, theirs, 1e-5)
    ours.save_weights(tmp_path / "model.weights.h5")
    ours.get_layer("block").get_layer("inner").trainable = True
    ours.train_on_batch(X, Y)
    moved = [not np.allclose(*pair) for pair in zip(ours.weights, theirs.weights, strict=True)]
    assert moved == [False, True, True, True, True]
    ours.load_weights(tmp_path / "model.weights.h5")
    assert_same_weights(ours, theirs, 1e-5)
    ours.compile(metrics=[lambda labels, outputs: outputs])
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(ours)


@on_both
@in_both_files
def test_frozen_layers_stay_still_and_are_saved_so(keras, file, tmp_path):
    theirs = intricate(keras)
    ours = loaded(theirs, tmp_path / file)
    for model in (ours, theirs):
        model.get_layer("base").trainable = False
        model.get_layer("both_ways").trainable = False
        model.get_layer("attention").trainable = False
        model.compile(keras.optimizers.SGD(0.01), keras.losses.MeanSquaredError())
        model.train_on_batch(X, Y)
    assert_same_weights(ours, theirs, 1e-4)
    ours.save(tmp_path / file)
    theirs.save(str(tmp_path / f"their_{file}"))
    # Keras loses some of the flags even of a model that it has saved itself.
    saved, expected = (keras.models.load_model(str(tmp_path / n)) for n in (file, f"their_{file}"))
    assert [one.trainable for one in saved.layers] == [one.trainable for one in expected.layers]
    assert len(saved.trainable_weights) == len(expected.trainable_weights) < len(saved.weights) / 2
    assert_same_weights(saved, theirs, 1e-4)
    assert len(trueshape.load(tmp_path / file).trainable_weights) == 4

    ours.trainable = False
    ours.save(tmp_path / file)
    assert keras.models.load_model(str(tmp_path / file)).trainable_weights == []
    ours.trainable = True
    assert ours.get_layer("base").get_layer("frozen").trainable
    assert [weight.name for weight in ours.non_trainable_weights] == [
        "norm/moving_mean",
        "norm/moving_variance",
    ]


@on_both
def test_single_batches_with_changes_in_between(keras, tmp_path):
    theirs = small(keras)
    ours = loaded(theirs, tmp_path / "model.keras")
    results = []
    for model in (ours, theirs):
        results.append(
            [model.train_on_batch(X, Y), model.train_on_batch(X[:5], Y[:5], X[:5, 0] ** 2)]
        )
        model.set_weights([weight / 2 for weight in model.get_weights()])
        results[-1] += [model.train_on_batch(X, Y), model.test_on_batch(X, Y)]
    assert_allclose(*results, rtol=1e-4)
    assert_same_weights(ours, theirs, 1e-4)
    assert ours.train_on_batch(X, Y, return_dict=True).keys() == {"loss", "mae"}


@in_both_files
def test_freezing_between_steps_keeps_the_optimizers_state(file, tmp_path):
    steady = loaded(intricate(tf_keras), tmp_path / file)
    steady.compile("adam", "mse")
    toggled = copy.deepcopy(steady)
    for _ in range(3):
        assert toggled.train_on_batch(X, Y) == steady.train_on_batch(X, Y)
        toggled.trainable = False
        toggled.trainable = True
    toggled.get_layer("base").trainable = False
    toggled.train_on_batch(X, Y)
    assert_same_weights(toggled.get_layer("base"), steady.get_layer("base"))


@on_both
@in_both_files
@pytest.mark.parametrize("weights", ["model.weights.h5", "old.h5"])
def test_keras_reads_and_writes_the_files_of_weights(keras, file, weights, tmp_path):
    first, second = intricate(keras), intricate(keras)
    ours, path = loaded(first, tmp_path / file), str(tmp_path / weights)
    ours.save_weights(path)
    second.load_weights(path)
    assert_same_weights(second, first)

    third = intricate(keras)
    (third.save if (keras, weights) == (keras3, "old.h5") else third.save_weights)(path)
    ours.load_weights(path)
    assert_same_weights(ours, third)


@on_both
def test_a_file_of_weights_has_the_optimizers_state(keras, tmp_path):
    theirs = small(keras)
    theirs.train_on_batch(X, Y)
    ours, path = loaded(theirs, tmp_path / "model.keras"), str(tmp_path / "model.weights.h5")
    theirs.optimizer.learning_rate = ours.optimizer.learning_rate = 0.05
    theirs.train_on_batch(X, Y)
    theirs.save_weights(path)
    ours.load_weights(path)
    ours.train_on_batch(X, Y)
    ours.save_weights(path)
    theirs.train_on_batch(X, Y)
    assert_same_weights(ours, theirs, 1e-4)
    theirs.train_on_batch(X, Y)
    theirs.load_weights(path)
    assert int(theirs.optimizer.iterations) == 3


def test_predictions_for_batches(tmp_path):
    theirs = small(keras3)
    ours = loaded(theirs, tmp_path / "model.keras")
    expected = theirs(X)
    labelled = tf.data.Dataset.from_tensor_slices((X, Y)).batch(5)
    for model in (ours, as_graph(ours, tmp_path / "graph")):
        for found in (
            model(tf.constant(X)),
            model(X, training=False),
            model.predict_on_batch(X),
            model.predict(labelled),
            model.predict(labelled.repeat(), steps=3),
            model.predict(X[at : at + 4] for at in range(0, 12, 4)),
            model.predict(np.tile(X, (2, 1)), 6, steps=2),
        ):
            assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
    with pytest.raises(ValueError, match="no batches"):
        ours.predict(iter([]))


@on_both
def test_loss_weights(keras, tmp_path):
    x = keras.Input((4,))
    theirs = keras.Model(x, [keras.layers.Dense(2, name=name)(x) for name in ("near", "far")])
    ours = loaded(theirs, tmp_path / "model.keras")
    by_name = {"near": "mse", "far": "mae"}, {"near": 0.1, "far": 3.0}
    for losses, weights in ((["mse", "mae"], [2, 0.5]), by_name):
        for model in (ours, theirs):
            model.compile("sgd", losses, loss_weights=weights)
            model.train_on_batch(X, [Y, Y])
        assert_same_weights(ours, theirs, 1e-5)
    ours.save(tmp_path / "model.keras")
    saved = keras.models.load_model(str(tmp_path / "model.keras"))
    assert_allclose(*(model.test_on_batch(X, [Y, Y])[0] for model in (saved, theirs)), rtol=1e-5)
    with pytest.raises(ValueError, match="`middle`"):
        ours.compile(loss_weights={"middle": 1})
    with pytest.raises(ValueError, match="3 loss weights"):
        ours.compile(loss_weights=[1, 2, 3])


@on_both
def test_a_new_loss_is_saved_before_any_step(keras, tmp_path):
    ours = loaded(small(keras), tmp_path / "model.keras")
    ours.compile("sgd", "mae", learning_rate=0.5)
    ours.save(tmp_path / "new.keras")
    saved = keras.models.load_model(str(tmp_path / "new.keras"))
    assert (type(saved.optimizer).__name__, float(saved.optimizer.learning_rate)) == ("SGD", 0.5)
    assert_allclose(saved.test_on_batch(X, Y)[0], np.abs(ours(X) - Y).mean(), rtol=1e-5)


@pytest.mark.parametrize("is_graph", [False, True])
def test_early_stopping_restores_the_best_weights(is_graph, tmp_path):
    model = loaded(small(keras3), tmp_path / "model.keras")
    if is_graph:
        model = as_graph(model, tmp_path / "graph")
    model.compile("adam", "mse", metrics=["mae"], learning_rate=0.1)
    stop = keras3.callbacks.EarlyStopping(min_delta=10, patience=2, restore_best_weights=True)
    history = model.fit(X, Y, epochs=9, validation_data=(X, Y), callbacks=[stop], verbose=0)
    best, _, last = history.history["val_loss"]
    assert model.evaluate(X, Y)[0] == best != last


def test_a_graph_has_weights_but_no_layers(tmp_path):
    graph = as_graph(loaded(small(keras3), tmp_path / "model.keras"), tmp_path / "graph")
    graph.set_weights([np.zeros(weight.shape) for weight in graph.weights])
    assert_array_equal(graph(X), np.zeros((12, 2)))
    with pytest.raises(TypeError, match="no layers"):
        graph.get_layer("head")
    with pytest.raises(TypeError, match="freeze"):
        graph.trainable = False
    with pytest.raises(trueshape.Error, match="save it whole"):
        graph.save_weights(tmp_path / "graph.weights.h5")


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_goes_on_as_the_original_would(duplicate, tmp_path):
    model = loaded(small(keras3), tmp_path / "model.keras")
    model.compile("rmsprop", "huber", metrics=["mse"], freeze="hidden")
    assert duplicate(model).train_on_batch(X, Y) == model.train_on_batch(X, Y)
    model.optimizer.learning_rate = 0.1
    model.fit(X, Y, 4, verbose=0)
    twin = duplicate(model)
    assert twin.history == model.history
    assert twin.fit(X, Y, 4, verbose=0) == model.fit(X, Y, 4, verbose=0)
    assert_same_weights(twin, model)
    twin.layers[-1].weights[1].assign([5, 5])
    assert np.abs(twin(X) - model(X)).min() > 1

    inner = trueshape.load(tmp_path / "model.keras", outputs="hidden", shapes=(12, 4))
    assert duplicate(inner).outputs == inner.outputs
    for format in (
        "keras_h5",
        "saved_model",
        "frozen_graph",
        "tfjs_layers_model",
        "tfjs_graph_model",
    ):
        other = as_graph(model, tmp_path / format, format)
        assert duplicate(other).format == format
        assert_array_equal(duplicate(other)(X), other(X))
