"""Models with Python in them, compared with the Keras that they are written for."""

import functools

import keras as keras3
import numpy as np
import pytest
import tensorflow as tf
import trueshape
from numpy.testing import assert_allclose

from support.both_keras import on_both

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(10, 4)).astype("float32")
Y = RANDOM.normal(size=(10, 3)).astype("float32")
CLASSES = np.arange(10) % 3
TOKENS = np.array([[3, 1, 4, 0, 0], [2, 7, 1, 8, 2], [5, 0, 0, 0, 0]] * 2)


def mish(x):
    return x * tf.tanh(tf.nn.softplus(x))


def quartic(labels, outputs):
    return tf.reduce_mean((labels - outputs) ** 4, -1)


def worst(labels, outputs):
    return tf.reduce_max(tf.abs(labels - outputs), -1)


@functools.cache
def own(keras):
    """A user's classes, by name."""
    layers = keras.layers

    class Gate(layers.Layer):
        def __init__(self, slope=1.0, **settings):
            super().__init__(**settings)
            self.slope = slope

        def build(self, shape):
            self.gain = self.add_weight(
                name="gain", shape=tuple(shape[-1:]), initializer="random_normal", regularizer="l2"
            )

        def call(self, x):
            self.add_loss(0.1 * tf.reduce_mean(x**2))
            return x * tf.sigmoid(self.slope * self.gain)

        def get_config(self):
            return {**super().get_config(), "slope": self.slope}

    class Block(layers.Layer):
        def __init__(self, **settings):
            super().__init__(**settings)
            self.widen = layers.Dense(6, mish, name="widen")
            self.norm = layers.BatchNormalization(name="norm")
            self.rest = [Gate(2.0, name="gate"), layers.Dense(4, name="narrow")]

        def call(self, x, training=None):
            y = self.norm(self.widen(x), training=training)
            for layer in self.rest:
                y = layer(y)
            return layers.Add()([x, y]) * (0.9 if training else 1.0)

    class Net(keras.Model):
        def __init__(self, **settings):
            super().__init__(**settings)
            self.block = Block(name="block")
            self.head = layers.Dense(3, name="head")

        def call(self, x, training=None):
            return self.head(self.block(x))

    class Pull(keras.regularizers.Regularizer):
        def __init__(self, goal):
            self.goal = goal

        def __call__(self, weight):
            return 0.01 * tf.reduce_sum((weight - self.goal) ** 2)

        def get_config(self):
            return {"goal": self.goal}

    classes = [Gate, Block, Net, Pull, mish, quartic, worst]
    return {each.__name__: each for each in classes}


def layered(keras):
    keras.utils.set_random_seed(1)
    classes, layers = own(keras), keras.layers
    head = layers.Dense(3, mish, kernel_regularizer=classes["Pull"](0.5), name="head")
    model = keras.Sequential([keras.Input((4,)), classes["Block"](name="block"), head])
    model.compile(keras.optimizers.Adam(0.01), quartic, metrics=[worst, "mae"])
    return model


def subclassed(keras):
    keras.utils.set_random_seed(1)
    model = own(keras)["Net"]()
    model(X)
    model.compile(keras.optimizers.Adam(0.01), quartic, metrics=[worst])
    return model


def assert_trains_alike(ours, theirs, x, y, **settings):
    assert_allclose(ours.predict(x), theirs.predict(x, verbose=0), atol=1e-5)
    settings = {"batch_size": 4, "epochs": 2, "shuffle": False, "verbose": 0, **settings}
    found, wanted = (model.fit(x, y, **settings).history for model in (ours, theirs))
    assert found.keys() == wanted.keys()
    for name, figures in wanted.items():
        assert_allclose(found[name], figures, rtol=2e-4, err_msg=name)
    assert_allclose(ours.predict(x), theirs.predict(x, verbose=0), atol=1e-4)


def chain(keras, *layers, loss="mse", shape=(4,), dtype=None, **settings):
    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input(shape, dtype=dtype), *layers])
    model.compile(keras.optimizers.SGD(0.05), loss, **settings)
    return model


@on_both
@pytest.mark.parametrize("make", [layered, subclassed])
def test_a_live_model_trains_as_in_keras(keras, make):
    theirs = make(keras)
    assert_trains_alike(trueshape.load(theirs), theirs, X, Y, validation_split=0.2)


@on_both
@pytest.mark.parametrize(
    ("make", "first", "second"),
    [
        (layered, "a.keras", "b.keras"),
        (layered, "a.keras", "b.h5"),
        (layered, "a.h5", "b.h5"),
        (layered, "a.h5", "b.keras"),
        (subclassed, "a.keras", "b.keras"),
    ],
)
def test_a_file_trains_with_custom_objects_and_keras_loads_the_result(
    keras, make, first, second, tmp_path
):
    theirs = make(keras)
    theirs.compile(keras.optimizers.Adam(0.01), quartic, metrics=[worst])
    theirs.save(str(tmp_path / first))
    assert trueshape.check(tmp_path / first).verdict == "unverified"
    ours = trueshape.load(tmp_path / first, custom_objects=own(keras))
    assert_trains_alike(ours, theirs, X, Y)
    ours.save(tmp_path / second)
    loaded = keras.models.load_model(str(tmp_path / second), custom_objects=own(keras))
    assert_allclose(loaded.predict(X, verbose=0), ours.predict(X), atol=1e-5)
    assert_allclose(loaded.evaluate(X, Y, verbose=0), ours.evaluate(X, Y), rtol=1e-4)


@on_both
@pytest.mark.parametrize("format", ["saved_model", "frozen_graph", "tfjs_graph_model"])
def test_it_converts_to_graphs(keras, format, tmp_path):
    theirs = subclassed(keras)
    path = tmp_path / ("model.pb" if format == "frozen_graph" else "model")
    assert trueshape.convert(theirs, path, format).difference < 1e-5
    assert_allclose(trueshape.load(path).predict(X), theirs(X), atol=1e-5)
    assert trueshape.diff(theirs, path, X).report.ok


@on_both
def test_a_subclassed_model_resumes_its_optimizer(keras):
    class Mixed(keras.Model):
        def __init__(self):
            super().__init__()
            self.shift = self.add_weight(name="shift", shape=(4,), initializer="ones")
            self.stack = [keras.layers.Dense(4, "tanh") for _ in range(2)]
            self.last = keras.layers.Dense(4)

        def call(self, x):
            return self.last(self.stack[1](self.stack[0](x + self.shift)))

    theirs = Mixed()
    theirs.compile(keras.optimizers.Adam(0.05), "mse")
    theirs.fit(X, X, epochs=3, verbose=0)
    assert_trains_alike(trueshape.load(theirs), theirs, X, X)


@on_both
def test_layers_of_another_framework_are_refused(keras, tmp_path):
    with pytest.raises(trueshape.Error, match="Python parts"):
        trueshape.convert(layered(keras), tmp_path / "web", "tfjs_layers_model")


@on_both
def test_inner_layers_keep_their_names(keras):
    theirs = subclassed(keras)
    ours = trueshape.load(theirs)
    assert_allclose(ours.predict(X, outputs="widen"), theirs.block.widen(X), atol=1e-5)
    [finding] = ours.check(Y).findings
    assert finding.at == "widen"

    ours.compile(freeze="block")
    before = ours.predict(X, outputs=["block", "head"])
    ours.fit(X, Y, verbose=0)
    after = ours.predict(X, outputs=["block", "head"])
    assert np.array_equal(before[0], after[0]) and not np.allclose(before[1], after[1])


@on_both
def test_a_lambda_changes_no_advice(keras):
    def first_finding(*extra):
        head = keras.layers.Dense(3, "softmax", name="head")
        model = chain(keras, *extra, head, loss="sparse_categorical_crossentropy")
        finding = trueshape.check(model, X, np.arange(10) % 5).findings[0]
        return finding.code, finding.cause, finding.help

    assert first_finding(keras.layers.Lambda(lambda x: x)) == first_finding()


@on_both
def test_masks_pass_in_and_out(keras):
    class Encoder(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.embed = keras.layers.Embedding(9, 4, mask_zero=True)

        def call(self, tokens):
            return 2 * self.embed(tokens)

        def compute_mask(self, tokens, mask=None):
            return keras3.ops.not_equal(tokens, 0) if keras is keras3 else tokens != 0

    class Pool(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.read = keras.layers.GRU(3)

        def call(self, x, mask=None):
            counts = tf.reduce_sum(tf.cast(mask, "float32"), 1, keepdims=True)
            return self.read(x) / counts

    theirs = chain(keras, Encoder(), Pool(), shape=(None,), dtype="int32")
    ours = trueshape.load(theirs)
    assert_trains_alike(ours, theirs, TOKENS, Y[:6])
    assert_allclose(ours.predict(TOKENS[:, :3]), theirs(TOKENS[:, :3]), atol=1e-4)


@on_both
def test_a_custom_cell_runs_in_a_loop(keras):
    class Leaky(keras.layers.Layer):
        state_size = 3

        def build(self, shape):
            self.mix = keras.layers.Dense(3, "tanh")
            self.mix.build((None, shape[-1] + 3))
            self.leak = self.add_weight(name="leak", shape=(3,), initializer="ones")
            self.built = True

        def call(self, x, states):
            state = 0.5 * self.leak * states[0] + self.mix(tf.concat([x, states[0]], -1))
            return state, [state]

    theirs = chain(keras, keras.layers.RNN(Leaky()), shape=(2, 2))
    assert_trains_alike(trueshape.load(theirs), theirs, X.reshape(10, 2, 2), Y)


@on_both
def test_tied_weights_and_statistics_are_the_models_own(keras):
    class Tied(keras.layers.Layer):
        def __init__(self, dense):
            super().__init__()
            self.dense = dense
            self.seen = self.add_weight(name="seen", shape=(), initializer="zeros", trainable=False)

        def call(self, x, training=None):
            if training:
                self.seen.assign_add(0.25)
            return tf.matmul(x, self.dense.kernel, transpose_b=True) + self.seen

    dense = keras.layers.Dense(2)
    theirs = chain(keras, dense, Tied(dense))
    assert_trains_alike(trueshape.load(theirs), theirs, X, X)


@on_both
def test_two_losses_of_one_name_stay_apart(keras):
    def scaled(factor):
        def loss(labels, outputs):
            return factor * tf.reduce_mean(tf.abs(labels - outputs), -1)

        return loss

    x = keras.Input((4,))
    theirs = keras.Model(x, [keras.layers.Dense(3, name=name)(x) for name in "ab"])
    theirs.compile("sgd", [scaled(1.0), scaled(5.0)])
    weights = np.linspace(0, 2, 10, dtype="float32")
    assert_trains_alike(trueshape.load(theirs), theirs, X, [Y, -Y], sample_weight=[weights] * 2)


@on_both
def test_a_metric_keeps_its_state_for_an_epoch(keras):
    class Least(keras.metrics.Metric):
        def __init__(self):
            super().__init__(name="least")
            self.least = self.add_weight(name="least", shape=(), initializer="zeros")
            self.reset_state()

        def update_state(self, labels, outputs, sample_weight=None):
            self.least.assign(tf.minimum(self.least, tf.reduce_min(tf.abs(outputs))))

        def result(self):
            return self.least + 0

        def reset_state(self):
            self.least.assign(np.inf)

    def hits(labels, outputs):
        # Only Keras 3 leaves the labels as integers.
        labels = labels if keras is keras3 else tf.cast(labels, "int64")
        return tf.cast(tf.reshape(labels, [-1]) == tf.argmax(outputs, -1), "float32")

    def loss(labels, outputs):
        return keras.losses.sparse_categorical_crossentropy(labels, outputs)

    head = keras.layers.Dense(3, "softmax")
    theirs = chain(keras, head, loss=loss, metrics=[Least(), hits])
    assert_trains_alike(trueshape.load(theirs), theirs, X, CLASSES)


@on_both
def test_a_loaded_model_takes_a_python_loss(keras, tmp_path):
    theirs = chain(keras, keras.layers.Dense(3))
    theirs.save(str(tmp_path / "model.keras"))
    ours = trueshape.load(tmp_path / "model.keras")
    for model in (ours, theirs):
        model.compile(keras.optimizers.SGD(0.01), quartic, metrics=[worst])
    assert_trains_alike(ours, theirs, X, Y)


def test_random_numbers_are_fresh_and_convert(tmp_path):
    class Noise(keras3.layers.Layer):
        def __init__(self):
            super().__init__()
            self.seeds = keras3.random.SeedGenerator(7)

        def call(self, x):
            return x + keras3.random.normal(keras3.ops.shape(x), stddev=2.0, seed=self.seeds)

    ours = trueshape.load(chain(keras3, Noise()))
    first, second = (ours.predict(np.zeros((4000, 4))) for _ in range(2))
    assert not np.allclose(first, second) and abs(first.std() - 2) < 0.1
    trueshape.convert(ours, tmp_path / "web", "tfjs_graph_model")
    assert "RandomStandardNormal" in (tmp_path / "web" / "model.json").read_text()


def test_a_model_that_does_not_ask_for_the_mode_is_not_told_it():
    class Untold(own(keras3)["Net"]):
        def call(self, x):
            return self.head(self.block(x))

    theirs = Untold()
    theirs(X)
    theirs.compile("sgd", "mse")
    assert_trains_alike(trueshape.load(theirs), theirs, X, Y)


def test_the_mode_of_a_call_holds_as_long_as_in_keras():
    class Still(keras3.layers.Layer):
        def __init__(self):
            super().__init__()
            self.norms = [keras3.layers.BatchNormalization() for _ in range(2)]

        def call(self, x):
            return self.norms[1](self.norms[0](x, training=False))

    theirs = chain(keras3, Still(), keras3.layers.BatchNormalization())
    assert_trains_alike(trueshape.load(theirs), theirs, X, X[::-1])


@on_both
def test_code_that_needs_the_batch_size_runs(keras):
    class Rows(keras.Model):
        def call(self, x):
            return tf.stack([x[i] * i for i in range(x.shape[0])])

    theirs = Rows()
    theirs(X)
    ours = trueshape.load(theirs)
    for rows in (X, X[:3], Y):
        assert_allclose(ours.predict(rows), theirs(rows), atol=1e-6)


@on_both
@pytest.mark.parametrize("way", ["numpy", "py_function"])
def test_what_cannot_be_traced_is_named_and_the_rest_is_checked(keras, way):
    class Sorted(keras.layers.Layer):
        def call(self, x):
            if way == "numpy":
                return tf.constant(np.sort(x.numpy()))
            return tf.ensure_shape(tf.py_function(np.sort, [x], x.dtype), x.shape)

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.sort, self.head = Sorted(name="sort"), keras.layers.Dense(3)

        def call(self, x):
            return self.head(self.sort(x))

    model = Net()
    model(X)
    model.compile("sgd", "mse")
    report = trueshape.check(model, X, Y)
    assert report.verdict == "unverified" and [each.at for each in report.findings] == ["sort"]
    assert "label-shape" in [each.code for each in trueshape.check(model, X, X).findings]
    with pytest.raises(trueshape.Error, match="sort"):
        trueshape.load(model).predict(X)


@on_both
def test_a_fault_in_a_loss_names_its_line(keras):
    def loss(labels, outputs):
        return tf.matmul(labels, outputs[:, :2] @ tf.ones((3, 3)))

    [finding] = trueshape.check(chain(keras, keras.layers.Dense(3), loss=loss), X, Y).findings
    assert finding.severity == "error" and finding.at == "loss"
    lines = [place.source.line for place in finding.places if place.source]
    assert lines == [loss.__code__.co_firstlineno + 1]


@on_both
def test_an_own_training_step_is_not_passed_over(keras):
    class Ascent(own(keras)["Net"]):
        def train_step(self, data):
            return {}

    model = Ascent()
    model(X)
    model.compile("sgd", "mse")
    assert trueshape.check(model, X).ok and trueshape.check(model, X, Y).verdict == "unverified"
    with pytest.raises(trueshape.Error, match="train_step"):
        trueshape.load(model).fit(X, Y)


@on_both
def test_a_layer_without_a_configuration_runs_but_is_not_saved(keras, tmp_path):
    class Apply(keras.layers.Layer):
        def __init__(self, table):
            super().__init__(name="apply")
            self.table = table

        def call(self, x):
            return x * max(self.table)

    theirs = chain(keras, Apply({2.0, 3.0}))
    ours = trueshape.load(theirs)
    assert_allclose(ours.predict(X), 3 * X)
    with pytest.raises(trueshape.Error, match="`apply`"):
        ours.save(tmp_path / "model.keras")
    assert not list(tmp_path.iterdir())


@on_both
@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_stored_code_is_never_run(keras, name, tmp_path):
    class Holder(keras.layers.Layer):
        def __init__(self, inner, **settings):
            super().__init__(**settings)
            self.inner = keras.layers.deserialize(inner) if isinstance(inner, dict) else inner

        def call(self, x):
            return self.inner(x)

        def get_config(self):
            return {**super().get_config(), "inner": keras.layers.serialize(self.inner)}

    trace = str(tmp_path / "trace")
    layers = [keras.layers.Lambda(lambda x: open(trace, "w").close() or x) for _ in range(2)]
    chain(keras, layers[0], Holder(layers[1], name="holder")).save(str(tmp_path / name))
    (tmp_path / "trace").unlink()
    for objects in ({"Holder": Holder}, {}):
        report = trueshape.load(tmp_path / name, custom_objects=objects).check(X)
        assert report.verdict == "unverified" and not (tmp_path / "trace").exists()
