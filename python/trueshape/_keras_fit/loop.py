"""Keras's loop over epochs and batches, around the engine's steps."""

import math
import warnings
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._arrays import Samples
from .._engine import Engine, callers_depth, data_of
from .._report import Error, FindingWarning
from .._training import Logs, step
from .batches import Batches, TrainingBatches
from .hooks import KerasHooks
from .mirror import Mirror, is_divergence
from .refusals import refuse
from .subject import Subject


def match_figures(subject: Subject, engine: Engine, batch: Samples) -> dict[str, str]:
    """For each name in Keras's logs, that of the engine's figure.

    Names that differ, as those of unnamed outputs do, are paired in order: the outputs' losses
    among themselves, and the metrics among themselves.
    """
    ours = engine.name_figures(**data_of(batch))
    theirs = subject.build_for(batch)
    names = {name: name for name in theirs if name in ours}
    for is_loss in (True, False):
        wanted, found = (
            [name for name in side if name not in names and name.endswith("loss") == is_loss]
            for side in (theirs, ours)
        )
        if len(wanted) > len(found):
            listed = ", ".join(f"`{name}`" for name in wanted)
            refuse(
                subject.model,
                f"Trueshape would not report {listed}",
                "leave that metric out, or use Keras's own `fit`",
            )
        if wanted and len(wanted) < len(found):
            refuse(subject.model, f"Keras reports {theirs}, where Trueshape has {ours}")
        names |= zip(wanted, found, strict=False)
    return {name: names[name] for name in theirs}


@dataclass
class Loop:
    subject: Subject
    mirror: Mirror
    hooks: KerasHooks
    training: TrainingBatches
    validation: Batches | None
    validation_freq: int | Container[int]
    class_weight: Mapping[int, float] | None
    figures: Mapping[str, str]
    # The number of the batch that the latest step took.
    batch: int = field(default=0, init=False)

    @property
    def model(self) -> Any:
        return self.subject.model

    def _logs(self, figures: Logs) -> Logs:
        return {name: figures[ours] for name, ours in self.figures.items()}

    def _validates(self, epoch: int) -> bool:
        if self.validation is None:
            return False
        if isinstance(self.validation_freq, int):
            return (epoch + 1) % self.validation_freq == 0
        return epoch + 1 in self.validation_freq

    def _train(self) -> Logs:
        """Empty if there was no batch."""
        hooks, mirror, model = self.hooks, self.mirror, self.model
        group = self.subject.steps_per_execution
        figures: Logs = {}
        for number, batch in enumerate(self.training.epoch()):
            self.batch = number
            if self.batch % group == 0:
                hooks("on_train_batch_begin", self.batch)
            mirror.begin_step()
            figures = step(mirror.engine, batch, self.class_weight)
            if (self.batch + 1) % group == 0:
                hooks.end_train_batch(self.batch, self._logs(figures))
                if model.stop_training:
                    break
        if not figures:
            return {}
        if (self.batch + 1) % group != 0:
            hooks.end_train_batch(self.batch, self._logs(figures))
        hooks.end_train_batches(self.batch + 1)
        return self._logs(figures)

    def _validate(self, batches: Batches) -> Logs:
        hooks, engine = self.hooks, self.mirror.engine
        self.model.stop_evaluating = False
        # The engine takes the weights to validate with only after this hook, which may swap them.
        hooks("on_test_begin")
        engine.advance()
        logs: Logs = {}
        for number, batch in enumerate(batches.epoch()):
            hooks("on_test_batch_begin", number)
            logs = self._logs(step(engine, batch))
            hooks("on_test_batch_end", number, logs)
            if self.model.stop_evaluating:
                break
        if not logs:
            raise ValueError("the validation data has no batches; a generator serves only once")
        hooks("on_test_end", logs)
        return {f"val_{name}": value for name, value in logs.items()}

    def _stop_on_divergence(self, error: Error, epoch: int) -> Logs:
        """Keras would go on with NaN. Here that is an error, unless a callback stops for it."""
        logs = dict.fromkeys(self.figures, math.nan)
        self.hooks("on_train_batch_end", self.batch, dict(logs))
        if not self.model.stop_training:
            raise error
        warnings.warn(FindingWarning(error.findings[0]), stacklevel=callers_depth())
        if self._validates(epoch):
            logs |= {f"val_{name}": math.nan for name in self.figures}
        return logs

    def _run_epoch(self, epoch: int) -> Logs:
        try:
            self.hooks("on_epoch_begin", epoch)
            self.mirror.follow_outer_variables()  # the data's own hooks may change them too
            # The engine may still be in the last epoch, whose figures have been read already.
            while self.mirror.engine.advance()["phase"] not in ("training", "finished"):
                pass
            logs = self._train()
            if logs and self.validation and self._validates(epoch):
                logs |= self._validate(self.validation)
            elif self.hooks.looks_after_epochs:
                self.mirror.update_keras()  # which would reveal that the last step has overflowed
        except Error as error:
            if not is_divergence(error):
                raise
            logs = self._stop_on_divergence(error, epoch)
        if logs:
            self.hooks("on_epoch_end", epoch, logs)
        return logs

    def run(self, initial_epoch: int, epochs: int) -> None:
        model = self.model
        model.stop_training = False
        self.hooks("on_train_begin")
        first_epoch, first_step = self.subject.first_epoch(initial_epoch, self.training.steps)
        if first_step > 0:
            refuse(model, "its backup was made in the middle of an epoch")
        self.mirror.engine.begin_training(
            epochs=epochs, initial_epoch=first_epoch, validates=self.validation is not None
        )
        logs = None
        for epoch in range(first_epoch, epochs):
            logs = self._run_epoch(epoch) or logs
            if model.stop_training or self.training.has_run_out:
                break
        self.mirror.update_keras()
        if epochs > 0 and not self.subject.is_legacy_optimizer:
            model.optimizer.finalize_variable_values(model.trainable_variables)
        self.hooks("on_train_end", logs)
