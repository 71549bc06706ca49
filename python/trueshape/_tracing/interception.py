"""Replaces a few functions of Keras and TensorFlow while a user's code runs for us."""

import contextlib
import functools
import importlib
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from .custom_gradients import call_with_custom_gradient
from .framework import Framework, package_of
from .shortcuts import without_ops

if TYPE_CHECKING:
    from .recording import Recording

# What the node that stands for a fresh random seed is named.
SEED_NAME = "trueshape_seed"


class HiddenOpsError(Exception):
    """The code needs the ops of a layer that the recording holds as a single node."""


class _Active(threading.local):
    # The recording that takes this thread's calls of layers, if any does.
    recording: "Recording | None" = None
    # Whether this thread is running a user's code for us, so that Keras must keep nothing of it.
    is_tracing = False


_active = _Active()


def _internal(module: str) -> Any:
    return importlib.import_module(f"tensorflow.python.{module}")


@contextlib.contextmanager
def _replaced(owner: Any, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Other threads keep the original. `replacement` is given it as its first argument."""
    member = getattr(owner, name)
    original: Any = member.fget if isinstance(member, property) else member

    @functools.wraps(original)
    def method(*arguments: Any, **keywords: Any) -> Any:
        chosen = functools.partial(replacement, original) if _active.is_tracing else original
        return chosen(*arguments, **keywords)

    setattr(owner, name, method if original is member else property(method))
    try:
        yield
    finally:
        setattr(owner, name, member)


def _call(original: Any, layer: Any, /, *arguments: Any, **keywords: Any) -> Any:
    call = functools.partial(original, layer)
    if _active.recording:
        return _active.recording.call_layer(layer, call, arguments, keywords)
    needs_ops = tf.executing_eagerly() or is_taped()
    with contextlib.nullcontext() if needs_ops else without_ops(layer):
        return call(*arguments, **keywords)


def _add_loss(original: Any, layer: Any, /, *arguments: Any, **keywords: Any) -> None:
    [losses, *_] = [*arguments, *keywords.values()]
    for loss in tf.nest.flatten(losses):
        if callable(loss):
            original(layer, loss)  # Keras 2 is building the layer, and this is a regulariser
        elif _active.recording and loss is not None:
            _active.recording.losses.append((layer, tf.convert_to_tensor(loss)))


def _read_losses(original: Any, layer: Any) -> list[Any]:
    added = _active.recording.losses_within(layer) if _active.recording else []
    return [*added, *original(layer)]


def _add_metric(_: Any, layer: Any, /, value: Any, name: str = "", **keywords: Any) -> None:
    if _active.recording:
        _active.recording.metric_names.append(name or layer.name)


def _next_seed(*_: Any, **keywords: Any) -> Any:
    """The engine draws its own random numbers, as it does for dropout."""
    return tf.identity(tf.random.uniform([2], maxval=2**31 - 1, dtype="int32"), SEED_NAME)


def _call_function(original: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """A user's `tf.function` would give us a graph that it has kept, and keep ours for Keras."""
    code = function.python_function
    if package_of(code) in ("keras", "tensorflow", "tf_keras"):
        return original(function, *arguments, **keywords)
    return _internal("autograph.impl.api").convert(recursive=True)(code)(*arguments, **keywords)


def _call_with_custom_gradient(original: Any, function: Any, arguments: Any, keywords: Any) -> Any:
    recording = _active.recording
    if recording is None or keywords:
        return original(function, arguments, keywords)
    results, is_followed = call_with_custom_gradient(
        function, arguments, recording.count_weight_uses
    )
    recording.has_hidden_gradient |= not is_followed
    return results


def _differentiate(original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if _active.recording and _active.recording.calls:
        raise HiddenOpsError("it takes a gradient through a layer")
    return original(*arguments, **keywords)


def _replacements(framework: Framework) -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    yield framework.Layer, "__call__", _call
    yield framework.Layer, "add_loss", _add_loss
    yield framework.Layer, "losses", _read_losses
    if framework.is_keras3:
        yield framework.keras.random.SeedGenerator, "next", _next_seed
    else:
        yield framework.Layer, "add_metric", _add_metric
    yield _internal("eager.def_function").Function, "__call__", _call_function
    yield _internal("ops.custom_gradient"), "_graph_mode_decorator", _call_with_custom_gradient
    yield _internal("ops.gradients_util"), "_GradientsHelper", _differentiate


def is_taped() -> bool:
    """Whether a `GradientTape` is recording."""
    return bool(_internal("eager.record").could_possibly_record())


@contextlib.contextmanager
def watching(framework: Framework, recording: "Recording | None") -> Iterator[None]:
    """Without a recording, layers run as usual, but their losses and seeds stay untouched."""
    earlier = _active.recording, _active.is_tracing
    with contextlib.ExitStack() as stack:
        if not _active.is_tracing:
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            for replacement in _replacements(framework):
                stack.enter_context(_replaced(*replacement))
        _active.recording, _active.is_tracing = recording, True
        try:
            yield
        finally:
            _active.recording, _active.is_tracing = earlier
