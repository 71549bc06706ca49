"""What `fit` does around its steps, beside Keras 2 and 3."""

import keras as keras3
import numpy as np
import pytest
import tf_keras
import trueshape
from numpy.testing import assert_allclose

X = np.random.default_rng(0).normal(size=(12, 2, 3)).astype("float32")
ONE_HOT = np.eye(3, dtype="float32")[np.arange(12) % 3]

pytestmark = pytest.mark.parametrize("keras", [keras3, tf_keras], ids=["keras3", "keras2"])


def twins(keras, folder, first, batch_size=None, metrics=None):
    """A Keras model, and the same in Trueshape."""
    head = keras.layers.Dense(3, "softmax")
    model = keras.Sequential([keras.Input((2, 3), batch_size=batch_size), first, head])
    model.compile("sgd", "categorical_crossentropy", metrics=metrics)
    model.save(folder / "model.keras")
    return model, trueshape.load(folder / "model.keras")


def test_reset_states_starts_a_training_anew(keras, tmp_path):
    memory = keras.layers.LSTM(4, stateful=True)
    theirs, ours = twins(keras, tmp_path, memory, batch_size=4)
    for resets in (True, False, True, True):
        expected, history = (m.fit(X, ONE_HOT, 4, verbose=0, shuffle=False) for m in (theirs, ours))
        assert_allclose(history.history["loss"], expected.history["loss"], rtol=1e-5)
        if resets:
            memory.reset_states()
            ours.reset_states()


def test_a_metric_has_a_number_for_each_class(keras, tmp_path):
    metrics = [keras.metrics.F1Score(), keras.metrics.Recall([0.5, 0.1], name="recall")]
    theirs, ours = twins(keras, tmp_path, keras.layers.Flatten(), metrics=metrics)
    expected, history = (m.fit(X, ONE_HOT, epochs=2, shuffle=False).history for m in (theirs, ours))
    for name, size in [("f1_score", 3), ("recall", 2)]:
        assert np.shape(history[name]) == (2, size)
        assert_allclose(history[name], np.array(expected[name]), atol=1e-5)


@pytest.mark.parametrize("shuffle", [True, False])
def test_the_batches_of_a_sequence_are_shuffled(keras, tmp_path, shuffle):
    class Batches(keras.utils.Sequence):
        def __len__(self):
            return 12

        def __getitem__(self, index):
            asked.append(index)
            return X[index : index + 1], ONE_HOT[index : index + 1]

    asked = []
    _, model = twins(keras, tmp_path, keras.layers.Flatten())
    model.fit(Batches(), epochs=2, shuffle=shuffle, verbose=0)
    first, second = asked[:12], asked[12:]
    assert sorted(first) == sorted(second) == list(range(12))
    assert (first != second) == (first != sorted(first)) == shuffle
