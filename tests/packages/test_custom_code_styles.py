"""The less plain things that people's layers and losses do, compared with Keras."""

import keras as keras3
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
import trueshape
from numpy.testing import assert_allclose

from conformance.consumers import Tfjs, in_saved_model
from support.both_keras import on_both

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(8, 4)).astype("float32")
Y = RANDOM.normal(size=(8, 3)).astype("float32")
STEPS = RANDOM.normal(size=(8, 5, 4)).astype("float32")
TOKENS = np.array([[3, 1, 4, 0, 0], [2, 7, 1, 8, 2], [5, 0, 0, 0, 0], [1, 2, 3, 4, 0]] * 2)


@pytest.fixture(autouse=True)
def same_weights_each_time():
    for keras in (keras3, tf_keras):
        keras.utils.set_random_seed(1)


def subclass(keras, compute, *layers, x=X):
    """A compiled model whose `call` is `compute(x, *layers)`."""

    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.parts = list(layers)

        def call(self, x, training=None):
            return compute(x, *self.parts)

    model = Net()
    model(tf.constant(x))
    model.compile(keras.optimizers.SGD(0.05), "mse")
    return model


def assert_trains_alike(theirs, x=X, y=Y, ours=None):
    ours = ours or trueshape.load(theirs)
    assert_allclose(ours.predict(x), theirs.predict(x, verbose=0), atol=1e-5)
    settings = {"batch_size": 4, "epochs": 2, "shuffle": False, "verbose": 0}
    found, wanted = (model.fit(x, y, **settings).history["loss"] for model in (ours, theirs))
    assert_allclose(found, wanted, rtol=1e-4)
    assert_allclose(ours.predict(x), theirs.predict(x, verbose=0), atol=1e-4)


@tf.custom_gradient
def reverse(x):
    return tf.identity(x), lambda dy: -0.5 * dy


@tf.custom_gradient
def binarize(x):
    return tf.sign(x), lambda dy: tf.where(tf.abs(x) < 1, dy, tf.zeros_like(dy))


@pytest.mark.parametrize(
    "function", [reverse, binarize, tf.grad_pass_through(tf.round), tf.nn.silu]
)
def test_a_custom_gradient_is_followed(function):
    layers = [keras3.layers.Dense(3) for _ in range(2)]
    assert_trains_alike(subclass(keras3, lambda x, a, b: b(function(a(x))), *layers))


@tf.custom_gradient
def clip_gradient(x):
    return tf.identity(x), lambda dy: tf.clip_by_norm(dy, 0.01)


def override_gradient(x):
    with tf.compat.v1.get_default_graph().gradient_override_map({"Identity": "Neg"}):
        return tf.identity(x)


@pytest.mark.parametrize("function", [clip_gradient, override_gradient])
def test_any_other_custom_gradient_runs_but_does_not_train(function):
    theirs = subclass(keras3, lambda x, dense: function(dense(x)), keras3.layers.Dense(3))
    ours = trueshape.load(theirs)
    assert_allclose(ours.predict(X), theirs(X), atol=1e-5)
    with pytest.raises(trueshape.Error, match="custom gradient"):
        ours.fit(X, Y)


@on_both
def test_a_gradient_within_a_call_passes_through_layers(keras):
    def slopes(x, dense):
        with tf.GradientTape() as tape:
            tape.watch(x)
            energy = dense(x) ** 2
        return tape.gradient(energy, x)

    assert_trains_alike(subclass(keras, slopes, keras.layers.Dense(3)), y=X)


@on_both
def test_a_tf_function_is_traced_anew_and_keeps_nothing_of_ours(keras):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(3)

        def build(self, shape):
            # Otherwise Keras 3 builds by a call, whose graph holds the first weights for good.
            self.dense.build(shape)

        @tf.function
        def call(self, x, training=False):
            y = self.dense(x) * (0.5 if training else 1.0)
            if tf.reduce_sum(x) > 0:
                y = 2 * y
            return y

    theirs = Net()
    theirs(X)
    theirs.compile("sgd", "mse")
    assert_trains_alike(theirs)


@on_both
def test_a_layer_may_keep_a_tensor_for_its_caller(keras):
    class Keeper(keras.layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight(name="gain", shape=(), initializer="ones", regularizer="l2")

        def call(self, x):
            self.kept = tf.tanh(self.gain * x)
            return x

    def compute(x, dense, keeper):
        return keeper(dense(x)) + keeper.kept

    assert_trains_alike(subclass(keras, compute, keras.layers.Dense(3), Keeper()))


@on_both
def test_a_caller_may_change_a_layer_between_two_calls(keras):
    class Scale(keras.layers.Layer):
        def call(self, x):
            return self.factor * x

    def compute(x, scale):
        scale.factor = 2.0
        x = scale(x)
        scale.factor = 3.0
        return scale(x)

    assert_allclose(trueshape.load(subclass(keras, compute, Scale())).predict(X), 6 * X, rtol=1e-6)


@on_both
def test_a_caller_may_read_the_losses_of_a_layer(keras):
    def compute(x, dense):
        y = dense(x)
        return y + sum(dense.losses)

    dense = keras.layers.Dense(3, activity_regularizer="l2", kernel_regularizer="l1")
    assert_trains_alike(subclass(keras, compute, dense))


@on_both
def test_a_crossentropy_within_a_call_finds_the_logits(keras):
    def compute(x, dense):
        outputs = dense(60 * x)
        return keras.losses.categorical_crossentropy(tf.ones_like(outputs), outputs)

    theirs = subclass(keras, compute, keras.layers.Dense(3, "softmax"))
    assert_allclose(trueshape.load(theirs).predict(X), theirs(X), rtol=1e-5)


@on_both
@pytest.mark.parametrize("way", ["live", "model.keras"])
def test_an_own_schedule_sets_the_learning_rate(keras, way, tmp_path):
    class Warmup(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            step = tf.cast(step, "float32")
            return 0.1 * tf.minimum(tf.math.rsqrt(step + 1), 0.3 * step)

    theirs = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3)])
    if way == "live":
        twin = keras.models.clone_model(theirs)
        twin.set_weights(theirs.get_weights())
        for model in (theirs, twin):
            model.compile(keras.optimizers.Adam(Warmup()), "mse")
        trueshape.fit(twin, X, Y, batch_size=4, epochs=2, shuffle=False, verbose=0)
        assert_trains_alike(theirs)
        assert_allclose(twin(X), theirs(X), atol=1e-4)
        return
    Warmup.get_config = lambda self: {}
    theirs.compile(keras.optimizers.Adam(Warmup()), "mse")
    path, objects = str(tmp_path / way), {"Warmup": Warmup}
    theirs.save(path)
    ours = trueshape.load(path, custom_objects=objects)
    assert_trains_alike(theirs, ours=ours)
    ours.save(path)
    rate = keras.models.load_model(path, custom_objects=objects).optimizer._learning_rate
    assert isinstance(rate, Warmup)


@on_both
def test_an_own_dunder_call_counts_once(keras):
    class Doubling(keras.layers.Dense):
        def __call__(self, x, **settings):
            return super().__call__(2 * x, **settings)

    assert_trains_alike(subclass(keras, lambda x, dense: dense(x), Doubling(3)))


@on_both
def test_a_weight_that_no_call_uses_is_still_penalised(keras):
    used, spare = (keras.layers.Dense(3, kernel_regularizer="l2") for _ in range(2))
    spare(X)
    assert_trains_alike(subclass(keras, lambda x, dense, _: dense(x), used, spare))


@on_both
def test_attention_gives_its_scores_and_treats_masks_as_in_keras(keras):
    def compute(tokens, embed, attend, read):
        x = embed(tokens)
        attended, scores = attend(x, x, return_attention_scores=True)
        return read(attended) + read(x) + scores[:, 0, 0, :3]

    layers = keras.layers
    parts = layers.Embedding(9, 4, mask_zero=True), layers.MultiHeadAttention(1, 2)
    theirs = subclass(keras, compute, *parts, layers.SimpleRNN(3), x=TOKENS)
    assert_allclose(trueshape.load(theirs).predict(TOKENS), theirs(TOKENS), atol=1e-5)


def test_keras2_adds_a_ctc_loss_for_each_sample():
    class CtcLayer(tf_keras.layers.Layer):
        def call(self, labels, outputs):
            lengths = [tf.fill([tf.shape(x)[0], 1], tf.shape(x)[1]) for x in (outputs, labels)]
            self.add_loss(tf_keras.backend.ctc_batch_cost(labels, outputs, *lengths))
            return outputs

    steps, labels = tf_keras.Input((5, 4)), tf_keras.Input((2,))
    outputs = CtcLayer()(labels, tf_keras.layers.Dense(4, "softmax")(steps))
    theirs = tf_keras.Model([steps, labels], outputs)
    theirs.compile("sgd")
    assert_trains_alike(theirs, [STEPS, np.array([[0, 2], [1, 1]] * 4, "float32")], None)


@on_both
def test_a_subclass_holds_an_adapted_vocabulary(keras):
    texts = np.array(["a b", "c d a", "z", "b"] * 2)
    split = keras.layers.TextVectorization(output_sequence_length=3)
    split.adapt(["a b c", "d a"])

    def compute(x, split, embed):
        return tf.reduce_mean(embed(split(x)), 1)

    theirs = subclass(keras, compute, split, keras.layers.Embedding(8, 3), x=texts)
    assert_allclose(trueshape.load(theirs).predict(texts), theirs(tf.constant(texts)), atol=1e-6)


@on_both
def test_code_that_scales_by_dtype_is_given_bytes(keras):
    pixels = RANDOM.integers(256, size=(8, 4), dtype="uint8")
    theirs = subclass(
        keras,
        lambda x, dense: dense(tf.image.convert_image_dtype(x, "float32")),
        keras.layers.Dense(3),
        x=pixels,
    )
    assert_trains_alike(theirs, pixels)


def test_an_own_prediction_step_is_not_passed_over():
    class Net(keras3.Model):
        def call(self, x):
            return 2 * x

        def predict_step(self, x):
            return tf.nn.softmax(self(x))

    theirs = Net()
    theirs(X)
    with pytest.warns(Warning, match="predict_step"):
        trueshape.load(theirs).predict(X)


@on_both
def test_a_subclass_that_is_wired_like_a_functional_model_is_read_from_h5(keras, tmp_path):
    class Wired(keras.Model):
        def __init__(self, **settings):
            x = keras.Input((4,))
            super().__init__(x, keras.layers.Dense(3)(keras.layers.Dense(3)(x)), **settings)

    theirs = Wired()
    theirs.save(str(tmp_path / "model.h5"))
    ours = trueshape.load(tmp_path / "model.h5", custom_objects={"Wired": Wired})
    assert_allclose(ours.predict(X), theirs(X), atol=1e-5)


def choose(x, dense):
    y = dense(x)
    tf.debugging.assert_less(x, 1e3)
    ways = [lambda: y, lambda: dense(-x), lambda: tf.ones_like(y)]
    return tf.cond(x[0, 0, 0] > 0, lambda: tf.switch_case(tf.shape(x)[0] % 3, ways), lambda: y * y)


def map_samples(x, dense):
    return tf.map_fn(lambda rows: tf.matmul(rows, rows, transpose_b=True), dense(x))


def fill_array(x, dense):
    def step(t, state, rows):
        state = tf.tanh(state + dense(x[:, t]))
        return t + 1, state, rows.write(t, state)

    first = 0, dense(x[:, 0]), tf.TensorArray("float32", 0, dynamic_size=True)
    return tf.while_loop(lambda t, *_: t < tf.shape(x)[0] // 2, step, first)[2].stack()


def scatter_rows(x, dense):
    rows = tf.transpose(dense(x), [1, 0, 2])
    sums = tf.math.unsorted_segment_sum(rows, [0, 2, 0, -1, 2], 3)
    sums = tf.tensor_scatter_nd_add(sums, [[2], [2]], rows[:2])
    return tf.linalg.set_diag(tf.tensor_scatter_nd_update(sums, [[1]], rows[:1]), sums[:, 0])


@pytest.fixture(scope="module")
def tfjs():
    with Tfjs() as process:
        yield process


@pytest.mark.parametrize("compute", [choose, map_samples, fill_array, scatter_rows])
def test_branches_loops_and_scatters_convert(compute, tfjs, tmp_path):
    theirs = subclass(keras3, compute, keras3.layers.Dense(3), x=STEPS)
    ours = trueshape.load(theirs)
    trueshape.convert(ours, tmp_path / "web", "tfjs_graph_model")
    trueshape.convert(ours, tmp_path / "saved", "saved_model")
    for x in (STEPS[:3], -STEPS[:3], STEPS[:4], -STEPS[:4], STEPS, -STEPS):
        inputs, wanted = {ours.inputs[0].name: x}, theirs(x)
        assert_allclose(tfjs.predict(tmp_path / "web", inputs)[0], wanted, atol=1e-5)
        assert_allclose(*in_saved_model(tmp_path / "saved", inputs).values(), wanted, atol=1e-5)
