"""Five whole models with Python in them, held to Keras and run in TensorFlow.js."""

import numpy as np
import pytest
import trueshape
from numpy.testing import assert_allclose

from conformance.consumers import Tfjs
from support.both_keras import on_both
from support.python_models import MODELS, TINY

# The engine draws its own random numbers, so only models without any can agree exactly.
WITHOUT_DRAWS = {"transformer": {"dropout": 0.0}, "vae": {"noise": 0.0}}
IN_ORDER = {"shuffle": False, "verbose": 0}

on_each = pytest.mark.parametrize("name", MODELS)


def make(keras, name, **settings):
    keras.utils.set_random_seed(3)
    return MODELS[name](keras, TINY, **settings)


def in_tfjs(tfjs, model, x, folder, backend="cpu"):
    assert trueshape.convert(model, folder, "tfjs_graph_model").report.ok
    arrays = x if isinstance(x, list) else [x]
    inputs = {each.name: array for each, array in zip(model.inputs, arrays, strict=True)}
    [outputs] = tfjs.predict(folder, inputs, backend)
    return outputs


@pytest.fixture(scope="module")
def tfjs():
    with Tfjs() as process:
        yield process


@on_both
@on_each
def test_one_step_changes_every_weight_as_in_keras(keras, name, tmp_path):
    task = make(keras, name, **WITHOUT_DRAWS.get(name, {}))
    theirs = task.model
    # At this rate, a weight's change is its gradient.
    theirs.compile(keras.optimizers.SGD(1.0), theirs.loss, run_eagerly=True)
    ours, before = trueshape.load(theirs), theirs.get_weights()
    for model in (ours, theirs):
        model.fit(task.x, task.y, batch_size=TINY.samples, **IN_ORDER)
    wanted = theirs.get_weights()

    ours.save(tmp_path / "trained.keras", include_optimizer=False)
    theirs.set_weights(before)
    theirs.compile()  # tf-keras would look for the state of its metrics in the file
    theirs.load_weights(str(tmp_path / "trained.keras"))
    changes = [after - start for after, start in zip(wanted, before, strict=True)]
    assert sum(change.any() for change in changes) >= len(changes) - 1
    for weight, found, start, change in zip(
        theirs.weights, theirs.get_weights(), before, changes, strict=True
    ):
        bound = 1e-4 * np.abs(change).max() + 1e-6
        assert_allclose(found - start, change, rtol=0, atol=bound, err_msg=weight.name)


@on_both
@on_each
def test_three_epochs_end_as_in_keras_and_the_result_runs_in_tfjs(keras, name, tfjs, tmp_path):
    task = make(keras, name, **WITHOUT_DRAWS.get(name, {}))
    theirs, twin = task.model, make(keras, name, **WITHOUT_DRAWS.get(name, {})).model
    twin.set_weights(theirs.get_weights())
    assert_allclose(trueshape.load(twin).predict(task.x), theirs(task.x), atol=1e-5)

    found = trueshape.fit(twin, task.x, task.y, batch_size=8, epochs=3, **IN_ORDER).history
    wanted = theirs.fit(task.x, task.y, batch_size=8, epochs=3, **IN_ORDER).history
    ours = trueshape.load(twin)
    assert found.keys() == wanted.keys()
    for figure, values in wanted.items():
        assert_allclose(found[figure], values, rtol=1e-4, err_msg=figure)
    outputs = theirs(task.x)
    assert_allclose(ours.predict(task.x), outputs, atol=1e-4)
    assert_allclose(in_tfjs(tfjs, ours, task.x, tmp_path / "web"), outputs, atol=1e-4)


@on_both
def test_the_transformer_drops_out_only_in_training(keras, tfjs, tmp_path):
    task = make(keras, "transformer", dropout=0.8)
    theirs, ours = task.model, trueshape.load(task.model)
    shorter = task.x[:, :9]
    assert_allclose(ours.predict(shorter), theirs(shorter), atol=1e-5)
    assert_allclose(in_tfjs(tfjs, ours, shorter, tmp_path / "web"), theirs(shorter), atol=1e-5)

    x, y = np.tile(task.x, (250, 1)), np.tile(task.y, 250)
    losses = keras.losses.sparse_categorical_crossentropy(y, theirs(x, training=True)).numpy()
    bound = 5 * losses.std() * np.sqrt(2 / len(x))
    assert abs(ours.evaluate(task.x, task.y)[0] - losses.mean()) > bound
    [found] = ours.fit(x, y, batch_size=len(x), **IN_ORDER).history["loss"]
    assert abs(found - losses.mean()) < bound


@on_both
def test_the_vae_samples_as_in_keras(keras, tfjs, tmp_path):
    task = make(keras, "vae")
    theirs, ours = task.model, trueshape.load(task.model)
    x = np.repeat(task.x[:1], 4000, axis=0)
    wanted = np.asarray(theirs(x))
    spread = wanted.std(0)
    assert spread.max() > 1e-3
    for found in (ours.predict(x), in_tfjs(tfjs, ours, x, tmp_path / "web")):
        assert np.all(np.abs(found.mean(0) - wanted.mean(0)) <= 0.12 * spread + 1e-4)
        assert_allclose(found.std(0), spread, rtol=0.15, atol=1e-4)
