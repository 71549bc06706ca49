"""The user's model, behind one interface for Keras 3 and tf-keras."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._arrays import Named, Samples
from .._frames import Ports
from .._tracing.framework import framework_of


def _structured(some: Named, convert: Any) -> Any:
    if some and some[0][0]:
        return {name: convert(array) for name, array in some}
    arrays = tuple(convert(array) for _, array in some)
    return arrays[0] if len(arrays) == 1 else arrays or None


def _dtype_in_keras(array: Any) -> str:
    return {"f": "float32", **dict.fromkeys("SUOT", "string")}.get(
        array.dtype.kind, array.dtype.name
    )


class Subject:
    def __init__(self, model: Any) -> None:
        framework = framework_of(model)
        if framework is None or not isinstance(model, framework.keras.Model):
            raise TypeError(
                f"`trueshape.fit` takes a Keras model, not a {type(model).__name__}; "
                "a `trueshape.Model` has a `fit` method of its own"
            )
        self.model = model
        self.framework = framework
        self.keras: Any = framework.keras
        self.is_keras3 = framework.is_keras3
        self.uses_tensorflow = framework.backend == "tensorflow"

    @property
    def is_compiled(self) -> bool:
        return bool(self.model.compiled if self.is_keras3 else self.model._is_compiled)

    @property
    def has_loss(self) -> bool:
        """Without one, the model trains on the losses that its layers add, and ignores labels."""
        if self.is_keras3:
            return self.model._compile_loss is not None
        return bool(self.model.loss)

    @property
    def steps_per_execution(self) -> int:
        """Keras calls the batch hooks once for this many steps."""
        return int(
            self.model.steps_per_execution if self.is_keras3 else self.model._steps_per_execution
        )

    @property
    def inner_optimizer(self) -> Any:
        """The optimizer, or the one inside it if it only scales the loss."""
        return getattr(self.model.optimizer, "inner_optimizer", self.model.optimizer)

    @property
    def is_legacy_optimizer(self) -> bool:
        return hasattr(self.inner_optimizer, "_hyper")

    @property
    def rate(self) -> Any:
        """The learning rate as the optimizer keeps it: a variable, a schedule or a function."""
        optimizer = self.inner_optimizer
        if self.is_legacy_optimizer:
            return optimizer._hyper["learning_rate"]
        return optimizer._learning_rate

    def layers(self) -> list[Any]:
        """The model and all the layers within it."""
        return self.framework.layers_within(self.model)

    def _tensors(self, side: str) -> list[Any]:
        try:
            return getattr(self.model, side) or []
        except (AttributeError, ValueError):  # it is subclassed, or has not been built
            return []

    def _input_ports(self) -> Ports:
        return {x.name.partition(":")[0]: tuple(x.shape) for x in self._tensors("inputs")}

    def _output_ports(self) -> Ports:
        names = getattr(self.model, "output_names", None) or []
        return {
            name: tuple(y.shape) for name, y in zip(names, self._tensors("outputs"), strict=False)
        }

    @contextmanager
    def as_compiled(self) -> Iterator[None]:
        """tf-keras trains the layers that were trainable when the model was compiled."""
        if self.is_keras3:
            yield
            return
        present = self.model._get_trainable_state()
        if dict(present) == dict(self.model._compiled_trainable_state):
            yield
            return
        self.model._set_trainable_state(self.model._compiled_trainable_state)
        try:
            yield
        finally:
            self.model._set_trainable_state(present)

    @contextmanager
    def stating_all_metrics(self) -> Iterator[None]:
        """Keras 3 keeps an earlier `compile`'s metrics if given none, but does not save them."""
        stated = self.model._compile_config
        given = stated.config
        if kept := self.is_keras3 and self.model._compile_metrics:
            metrics, weighted = kept._user_metrics, kept._user_weighted_metrics
            stated.config = {**given, "metrics": metrics, "weighted_metrics": weighted}
        try:
            yield
        finally:
            stated.config = given

    def build_for(self, batch: Samples) -> list[str]:
        """Builds the metrics and the optimizer as a first step would. Returns the names in logs."""
        model = self.model
        parts = (batch.inputs, batch.labels, batch.weights)
        if self.is_keras3:

            def symbolic(array: Any) -> Any:
                return self.keras.KerasTensor(array.shape, _dtype_in_keras(array))

            model._symbolic_build(data_batch=tuple(_structured(part, symbolic) for part in parts))
            return list(model.get_metrics_result())

        import tensorflow as tf

        def tensor(array: Any) -> Any:
            return tf.constant(array, _dtype_in_keras(array))

        if self.is_legacy_optimizer:
            model.optimizer._create_all_weights(model.trainable_variables)
        else:
            model.optimizer.build(model.trainable_variables)
        if not model.compiled_loss.built or not model.compiled_metrics.built:
            self.keras.Model.test_step(model, tuple(_structured(part, tensor) for part in parts))
            model.reset_metrics()
        return list(model.metrics_names)

    def optimizer_variables(self) -> list[Any]:
        variables = self.model.optimizer.variables
        return list(variables() if self.is_legacy_optimizer else variables)

    def weights_in_optimizer(self) -> list[Any] | None:
        """The weights in the order of the optimizer's slots. None if it has slots for others."""
        optimizer, weights = self.inner_optimizer, list(self.model.trainable_variables)
        if self.is_legacy_optimizer:
            keys = list(optimizer._slots) or [weight._unique_id for weight in weights]
            by_key = {weight._unique_id: weight for weight in weights}
        else:
            keys = (
                optimizer._trainable_variables_indices if self.is_keras3 else optimizer._index_dict
            )
            by_key = {optimizer._var_key(weight): weight for weight in weights}
        return [by_key[key] for key in keys] if set(keys) == set(by_key) else None

    def first_epoch(self, initial_epoch: int, steps: int | None) -> tuple[int, int]:
        """The epoch and the step to start from, which `BackupAndRestore` may have changed."""
        if self.is_keras3:
            return self.model._initial_epoch or initial_epoch, 0
        epoch, step = self.model._maybe_load_initial_counters_from_ckpt(steps, initial_epoch)
        return int(epoch), int(step)
