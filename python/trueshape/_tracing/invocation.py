"""Calls a layer, a loss or a metric the way that Keras's `fit` does."""

from collections.abc import Sequence
from typing import Any

from . import custom_objects, structure
from .parts import Json, Part


def call_layer(part: Part, request: Json, tensors: Sequence[Any]) -> Any:
    framework = part.code.framework

    def read_constant(constant: Json) -> Any:
        if not isinstance(constant, dict | list):
            return constant
        safe = custom_objects.made_safe(part.code, constant)
        return framework.keras.saving.deserialize_keras_object(safe, safe_mode=True)

    arguments = structure.decode(request["arguments"], tensors, None, read_constant) or []
    keywords = structure.decode(request["keywords"], tensors, None, read_constant) or {}
    # Keras 3 tells a model that it is training only if its `call` asks. Else no layer is told.
    is_whole_model = part.target is part.code.made.get((), part.code.model)
    is_untold = is_whole_model and not getattr(part.target, "_call_has_training_arg", True)
    if isinstance(part.target, framework.Layer) and not is_untold:
        keywords["training"] = request["training"]
    return part.target(*arguments, **keywords)


def _as_keras2_gives(part: Part, labels: Any, predictions: Any, weights: Any) -> tuple[Any, Any]:
    """Keras 2 prepares the labels and the weights before a loss or a metric sees them."""
    framework = part.code.framework
    utilities = framework.internal("engine.compile_utils")
    labels, _, weights = utilities.match_dtype_and_rank(labels, predictions, weights)
    if part.role == "metric":
        masks = framework.internal("utils.losses_utils")
        weights = masks.apply_mask(predictions, weights, masks.get_mask(predictions))
    return labels, weights


def wrapped(part: Part) -> Any:
    """A plain function in the class that Keras wraps it in."""
    keras = part.code.framework.keras
    if part.role == "loss" and not isinstance(part.target, keras.losses.Loss):
        return custom_objects.loss_wrapper(part.code)(part.target, name="loss")
    if part.role == "metric" and not isinstance(part.target, keras.metrics.Metric):
        return keras.metrics.MeanMetricWrapper(part.target, name="metric")
    return part.target


def call_function(part: Part, request: Json, tensors: Sequence[Any], label_dtype: str) -> Any:
    import tensorflow as tf

    arguments = structure.decode(request["arguments"], tensors)
    if part.role == "function":
        return tf.convert_to_tensor(part.target(*arguments), arguments[0].dtype)
    if part.role == "schedule":
        [step] = arguments
        rate = part.target(tf.cast(step, label_dtype))
        return tf.cast(tf.convert_to_tensor(rate, dtype_hint=step.dtype), step.dtype)
    labels, predictions, logits, weights = arguments
    labels = tf.cast(labels, label_dtype)
    if logits is not None:
        predictions._keras_logits = logits
    if not part.code.framework.is_keras3:
        labels, weights = _as_keras2_gives(part, labels, predictions, weights)
    if part.role == "loss":
        return part.target(labels, predictions, weights)
    part.target.update_state(labels, predictions, sample_weight=weights)
    return part.target.result()
