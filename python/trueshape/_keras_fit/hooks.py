"""Calls Keras's callbacks, and brings the model up to date for those that may look at it."""

import time
from typing import Any

from .._tracing.framework import is_from_keras
from .._training import Logs
from .mirror import Mirror
from .subject import Subject

# Keras's own callbacks that never touch the weights or the optimizer.
_READ_ONLY_LOGS = ("CSVLogger", "History", "ProgbarLogger", "TerminateOnNaN")
# Drawing the progress bar takes longer than a small model's step.
_SECONDS_BETWEEN_DRAWINGS = 0.1

_BATCH_HOOKS = (
    "on_train_batch_begin",
    "on_train_batch_end",
    "on_test_batch_begin",
    "on_test_batch_end",
)
_OTHER_HOOKS = (
    "on_train_begin",
    "on_train_end",
    "on_epoch_begin",
    "on_epoch_end",
    "on_test_begin",
    "on_test_end",
)


def _keras_class_of(callback: object) -> str | None:
    """None for the user's own class, even if it derives from one of Keras's."""
    return type(callback).__name__ if is_from_keras(type(callback)) else None


def _implements(callback: Any, hook: str, base: type) -> bool:
    saves_by_epoch = _keras_class_of(callback) and getattr(callback, "save_freq", None) == "epoch"
    if hook in _BATCH_HOOKS and saves_by_epoch:
        return False
    # A hook for training batches calls its older name.
    names = {hook, hook.replace("train_batch", "batch")}
    return any(
        getattr(getattr(callback, n), "__func__", None) is not getattr(base, n) for n in names
    )


def _may_use_model(callback: Any, hook: str) -> bool:
    name = _keras_class_of(callback)
    if name == "EarlyStopping":
        return bool(callback.restore_best_weights)
    return name not in _READ_ONLY_LOGS and not (name == "TensorBoard" and hook in _BATCH_HOOKS)


class KerasHooks:
    def __init__(self, subject: Subject, mirror: Mirror, callbacks: Any, **params: Any) -> None:
        module = subject.keras.callbacks
        if not isinstance(callbacks, module.CallbackList):
            callbacks = module.CallbackList(
                callbacks,
                add_history=True,
                add_progbar=params["verbose"] != 0,
                model=subject.model,
                **params,
            )
        # Another thread would call a hook while the next step changes what it sees.
        callbacks._async_train = callbacks._async_test = False
        # tf-keras would warn that the hooks are slow beside the steps.
        callbacks._check_timing = False
        self.callbacks, self.mirror = callbacks, mirror
        self.bars = [
            each for each in callbacks.callbacks if _keras_class_of(each) == "ProgbarLogger"
        ]
        self.next_drawing = 0.0

        others = [each for each in callbacks.callbacks if each not in self.bars]
        users = {
            hook: [each for each in others if _implements(each, hook, module.Callback)]
            for hook in _BATCH_HOOKS + _OTHER_HOOKS
        }
        self.idle = {hook for hook in _BATCH_HOOKS if not users[hook]}
        self.using_model = {
            hook for hook, some in users.items() if any(_may_use_model(each, hook) for each in some)
        }

    @property
    def looks_after_epochs(self) -> bool:
        return "on_epoch_end" in self.using_model

    def __call__(self, hook: str, *arguments: Any) -> None:
        if hook in self.idle:
            return
        uses_model = hook in self.using_model
        if uses_model:
            self.mirror.update_keras()
        getattr(self.callbacks, hook)(*arguments)
        if uses_model and hook != "on_train_end":
            self.mirror.update_engine()

    def end_train_batch(self, batch: int, logs: Logs) -> None:
        if "on_train_batch_end" not in self.idle:
            self("on_train_batch_end", batch, logs)
        elif self.bars and time.monotonic() >= self.next_drawing:
            for bar in self.bars:
                bar.on_train_batch_end(batch, logs)
            self.next_drawing = time.monotonic() + _SECONDS_BETWEEN_DRAWINGS

    def end_train_batches(self, count: int) -> None:
        """A bar that was not told of every batch needs their number to finish."""
        for bar in self.bars:
            bar.seen = count
