"""Checking a Keras model that is in memory.

It is saved and read like any other. Where it has Python code, which a file does not explain,
TensorFlow traces it and the graph is checked. Only then is TensorFlow imported.
"""

import re
import sys
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ._arrays import Named, Samples
from ._engine import data_of
from ._loading import load
from ._model import Model
from ._report import Error, Finding, Report

_COLOURS = re.compile(r"\x1b\[[\d;]*m")


def _package_of(model: object) -> str | None:
    """The Keras that the model's class comes from."""
    for base in type(model).__mro__:
        package = base.__module__.partition(".")[0]
        if base.__name__ == "Model" and package in ("keras", "tf_keras"):
            return package
    return None


def is_keras_model(model: object) -> bool:
    return _package_of(model) is not None


def _check(loaded: Model, title: str, samples: Samples, target: str | None) -> Report:
    engine = loaded._engine
    engine.title = title
    return engine.report(engine.check(data=data_of(samples), target=target))


def _unverified(message: str, model: Any) -> Finding:
    return Finding("unsupported-op", "warning", message, model.name, model.name)


def _refusal(model: Any, failure: Exception) -> Report:
    """Keras's `fit` would meet the same failure, unless it runs the model eagerly."""
    said = _COLOURS.sub("", str(failure)).strip()
    message = f"`{model.name}` cannot be traced on this data: {said}"
    if getattr(model, "run_eagerly", False):
        return Report("unverified", (_unverified(message, model),))
    code = "shape-mismatch" if re.search("shape|dimension", said, re.I) else "invalid-op"
    return Report("error", (Finding(code, "error", message, model.name, model.name),))


def _declared_inputs(model: Any) -> Sequence[Any]:
    """Empty for a subclassed model, and for a Sequential that has not been built."""
    try:
        return model.inputs or []
    except (AttributeError, ValueError):
        return []


def _names_for(data: Named) -> list[str]:
    return [name or f"input_{number + 1}" for number, (name, _) in enumerate(data)]


def _specs(model: Any, data: Named) -> list[Any]:
    import tensorflow as tf

    if declared := _declared_inputs(model):
        return [tf.TensorSpec(x.shape, x.dtype, x.name.partition(":")[0]) for x in declared]
    specs = []
    for name, (_, array) in zip(_names_for(data), data, strict=True):
        kind = array.dtype.kind
        dtype = "float32" if kind == "f" else "string" if kind in "SUOT" else array.dtype
        specs.append(tf.TensorSpec([None, *array.shape[1:]][: array.ndim], dtype, name))
    return specs


def _trace(model: Any, samples: Samples) -> tuple[Any, list[str]]:
    """The model as a function of named tensors, and its outputs' names in order."""
    import tensorflow as tf

    specs = _specs(model, samples.inputs)
    by_name = not _declared_inputs(model) and any(name for name, _ in samples.inputs)
    names: list[str] = []

    def forward(*inputs: Any) -> dict[str, Any]:
        given: Any = inputs[0] if len(inputs) == 1 else list(inputs)
        if by_name:
            given = dict(zip(_names_for(samples.inputs), inputs, strict=True))
        outputs = model(given, training=bool(samples.labels))
        flat = tf.nest.flatten(outputs)
        known = sorted(outputs) if isinstance(outputs, dict) else getattr(model, "output_names", [])
        is_named = len(set(known or [])) == len(flat)
        names[:] = known if is_named else [f"output_{n + 1}" for n in range(len(flat))]
        return dict(zip(names, flat, strict=True))

    return tf.function(forward, input_signature=specs).get_concrete_function(), names


def _export(model: Any, function: Any, folder: Path) -> None:
    import tensorflow as tf

    module = tf.Module()
    module.kept = list(function.variables)
    layers = model._flatten_layers()
    module.tables = [layer.lookup_table for layer in layers if hasattr(layer, "lookup_table")]
    tf.saved_model.save(module, str(folder), signatures=function)


def _compile_alike(loaded: Model, model: Any, outputs: int) -> None:
    config = model.get_compile_config() or {}
    metrics = config.get("metrics")
    # Lists of metrics for several outputs mean one thing in Keras 2 and another in Keras 3.
    if outputs > 1 and not isinstance(metrics, dict):
        metrics = None
    try:
        loaded.compile(config.get("optimizer"), config.get("loss"), metrics=metrics)
    except Error:  # perhaps only for a metric that is written in Python
        loaded.compile(config.get("optimizer"), config.get("loss"))


def _check_graph(model: Any, samples: Samples, target: str | None, folder: Path) -> Report:
    if not _declared_inputs(model) and not samples.inputs:
        message = f"`{model.name}` declares no inputs, so it needs data to be checked"
        return Report("unverified", (_unverified(message, model),))
    try:
        function, outputs = _trace(model, samples)
    except Exception as failure:
        return _refusal(model, failure)
    try:
        _export(model, function, folder)
    except Exception as failure:
        message = f"TensorFlow cannot export `{model.name}`: {failure}"
        return Report("unverified", (_unverified(message, model),))

    # A signature sorts its inputs, so the data has to go by name.
    names = [spec.name for spec in function.structured_input_signature[0]]
    if len(names) == len(samples.inputs):
        pairs = zip(names, samples.inputs, strict=True)
        samples = replace(samples, inputs=[(own or name, array) for name, (own, array) in pairs])
    loaded = load(folder, outputs=outputs)
    try:
        if samples.labels:
            _compile_alike(loaded, model, len(outputs))
    except Error:
        forward = _check(loaded, model.name, Samples(samples.inputs, [], []), target)
        lack = _unverified("the loss or the optimizer is Python code, and is not checked", model)
        verdict: Any = "unverified" if forward.ok else forward.verdict
        return replace(forward, verdict=verdict, findings=(*forward.findings, lack), text="")
    return _check(loaded, model.name, samples, target)


def _check_layers(model: Any, samples: Samples, target: str | None, path: Path) -> Report | None:
    """None if the model is not one that a file can describe."""
    if not _declared_inputs(model):
        return None
    try:
        model.save(str(path))
    except Exception:  # a custom layer without a configuration
        return None
    return _check(load(path), model.name, samples, target)


def _without_unsupported_ops(report: Report) -> Report:
    """What a file does not explain will be traced once the errors are mended."""
    certain = tuple(finding for finding in report.findings if finding.code != "unsupported-op")
    return report if certain == report.findings else replace(report, findings=certain, text="")


def _can_trace(model: Any) -> bool:
    keras = sys.modules[_package_of(model) or ""]
    return bool(keras.backend.backend() == "tensorflow")


def check(model: Any, samples: Samples, target: str | None) -> Report:
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are about saving, which the user has not asked for
        layers = _check_layers(model, samples, target, Path(scratch, "model.keras"))
        if layers is not None and (layers.ok or not _can_trace(model)):
            return layers
        if layers is not None and layers.verdict == "error":
            return _without_unsupported_ops(layers)
        if not _can_trace(model):
            message = f"`{model.name}` is Python code, which needs the TensorFlow back end to trace"
            return Report("unverified", (_unverified(message, model),))
        graph = _check_graph(model, samples, target, Path(scratch, "graph"))
        return layers if layers is not None and graph.verdict == "unverified" else graph
