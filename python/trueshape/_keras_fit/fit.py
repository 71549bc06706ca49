"""Takes the arguments of Keras's `fit`, and prepares the model, the engine and the data."""

import random
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from .. import _live
from .._arrays import Samples, is_stream
from .._feeds import hold_back
from .batches import Batches, TrainingBatches, read_data
from .hooks import KerasHooks
from .loop import Loop, match_figures
from .mirror import Mirror
from .refusals import require_trainable
from .subject import Subject


def _class_weights(
    subject: Subject, given: Mapping[Any, float] | None, batch: Samples
) -> dict[int, float] | None:
    if not given:
        return None
    if len(batch.labels) != 1:
        raise ValueError("`class_weight` is for a model with one output that has labels")
    if batch.weights and subject.is_keras3:
        raise ValueError("Keras 3 takes either `class_weight` or sample weights, and not both")
    return {int(number): float(weight) for number, weight in given.items()}


def _validation_data(subject: Subject, given: Any) -> Any:
    if is_stream(given):
        return given
    if not isinstance(given, tuple | list):
        return read_data(subject, given)
    if not 1 <= len(given) <= 3:
        raise ValueError(
            f"`validation_data` is (x, y) or (x, y, sample_weight), not {len(given)} items"
        )
    return read_data(subject, *given)


def fit(
    model: Any,
    x: Any = None,
    y: Any = None,
    batch_size: int | None = None,
    epochs: int = 1,
    verbose: int | str = "auto",
    callbacks: Any = None,
    validation_split: float = 0.0,
    validation_data: Any = None,
    shuffle: bool | str = True,
    class_weight: Mapping[int, float] | None = None,
    sample_weight: Any = None,
    initial_epoch: int = 0,
    steps_per_epoch: int | None = None,
    validation_steps: int | None = None,
    validation_batch_size: int | None = None,
    validation_freq: int | Container[int] = 1,
    max_queue_size: int = 10,
    workers: int = 1,
    use_multiprocessing: bool = False,
) -> Any:
    """Does what `model.fit` does for a compiled Keras model, and returns Keras's `History`.

    However it ends, the model has the weights and the optimizer's state of the last good step. It
    raises `Error` before the first step if the model cannot be trained as Keras would train it.
    The last three arguments, which tf-keras has, are ignored: batches are read one at a time.
    """
    subject = Subject(model)
    require_trainable(subject, validation_data is not None or bool(validation_split))
    if not isinstance(validation_freq, Container) and validation_freq < 1:
        raise ValueError(f"`validation_freq` must be at least 1, not {validation_freq}")
    # `keras.utils.set_random_seed` seeds this generator, and so makes a training repeatable.
    seed = random.getrandbits(63)
    # With "batch", Keras only reorders the samples within each batch, which changes no step.
    order = np.random.default_rng(seed) if shuffle and shuffle != "batch" else None

    data, held = read_data(subject, x, y, sample_weight), None
    if validation_data is not None:
        held = _validation_data(subject, validation_data)
    elif validation_split:
        if not isinstance(data, Samples):
            raise ValueError("validation_split is for arrays; give validation_data")
        data, held = hold_back(data, validation_split)
    training = TrainingBatches(subject, data, batch_size, steps_per_epoch, order, epochs)
    validation = None
    if held is not None:
        validation = Batches(subject, held, validation_batch_size or batch_size, validation_steps)
    class_weight = _class_weights(subject, class_weight, training.first)

    with subject.as_compiled():
        with subject.stating_all_metrics():
            loaded = _live.load(model, training.first, seed=seed)
        engine = loaded._engine
        training.check(engine, trains=True)
        if validation:
            validation.check(engine, trains=False)
        figures = match_figures(subject, engine, training.first)
        mirror = Mirror(subject, loaded._tree)
        verbose = 1 if verbose == "auto" and not subject.is_keras3 else verbose
        hooks = KerasHooks(
            subject, mirror, callbacks, verbose=verbose, epochs=epochs, steps=training.steps
        )
        loop = Loop(
            subject, mirror, hooks, training, validation, validation_freq, class_weight, figures
        )
        try:
            loop.run(initial_epoch, epochs)
        finally:
            mirror.hand_back()
    return model.history
