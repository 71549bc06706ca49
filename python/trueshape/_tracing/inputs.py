"""The inputs of a model that does not declare any, such as a subclass of `keras.Model`."""

from dataclasses import dataclass, replace
from typing import Any

from .parts import Json
from .user_code import LOCK, UserCode

# Keras 3 records no dtypes, so these are tried in turn.
_LIKELY_DTYPES = ("float32", "int32", "string")


@dataclass(frozen=True)
class InputType:
    shape: tuple[int | None, ...]
    dtype: str = "float32"
    name: str = ""

    @staticmethod
    def of(data: Any, name: str = "") -> "InputType":
        """Of an array or a tensor, with the batch size left free."""
        dtype = getattr(data.dtype, "name", data.dtype)
        if getattr(data.dtype, "kind", "") in ("S", "U", "O", "T"):
            dtype = "string"
        sizes = tuple(data.shape)
        return InputType(
            (None, *sizes[1:])[: len(sizes)], dtype.replace("float64", "float32"), name
        )


def map_inputs(function: Any, nested: Any) -> Any:
    if isinstance(nested, dict):
        return {key: map_inputs(function, nested[key]) for key in sorted(nested)}
    if isinstance(nested, list | tuple):
        return [map_inputs(function, item) for item in nested]
    return function(nested)


def _from_shapes(shapes: Json) -> Any:
    if isinstance(shapes, dict) and "class_name" in shapes:
        config = shapes.get("config")
        return _from_shapes(shapes.get("items") or config.get("value"))  # type: ignore[union-attr]
    if isinstance(shapes, dict):
        return {key: _from_shapes(shape) for key, shape in shapes.items()}
    if all(size is None or isinstance(size, int) for size in shapes):
        return InputType((None, *shapes[1:]))
    return [_from_shapes(shape) for shape in shapes]


def _declared_inputs(model: Any) -> Any:
    try:
        declared = model.input if model.inputs else None
    except (AttributeError, ValueError):
        return None
    if declared is None or not hasattr(model, "output_names"):
        return None
    return map_inputs(lambda x: InputType.of(x, x.name.partition(":")[0]), declared)


def has_declared_inputs(model: Any) -> bool:
    return _declared_inputs(model) is not None


def call_on(code: UserCode, model: Any, inputs: Any) -> list[Any]:
    """Calls the model on symbols, which builds it as `fit` would. Returns the ops, if any."""
    with LOCK:
        if code.framework.backend != "tensorflow":
            symbol = code.framework.keras.KerasTensor
            model(map_inputs(lambda x: symbol(x.shape, x.dtype), inputs))
            return []
        from .recording import rehearse_on_inputs

        return list(rehearse_on_inputs(code.framework, model, inputs).get_operations())


def _readers_of_inputs(code: UserCode, model: Any, inputs: Any, dtype: str) -> list[Any] | None:
    """The ops that read the inputs if they have this dtype. None if the model refuses it."""
    try:
        ops = call_on(code, model, map_inputs(lambda x: replace(x, dtype=dtype), inputs))
    except Exception:
        return None
    # The placeholders that stand for layers' results are named within those layers.
    given = [op for op in ops if op.type == "Placeholder" and "/" not in op.name]
    return [reader for op in given for reader in op.outputs[0].consumers()]


def _likely_dtype(code: UserCode, model: Any, inputs: Any) -> str:
    for dtype in _LIKELY_DTYPES:
        readers = _readers_of_inputs(code, model, inputs, dtype)
        if readers is None or any(
            op.type == "Cast" and op.outputs[0].dtype == "string" for op in readers
        ):
            continue
        # `convert_image_dtype` passes floats on unchanged, so code that calls it expects bytes.
        if isinstance(inputs, InputType) and any(op.type == "Identity" for op in readers):
            readers = _readers_of_inputs(code, model, inputs, "uint8")
            if any("convert_image" in op.name for op in readers or ()):
                return "uint8"
        return dtype
    return _LIKELY_DTYPES[0]


def _recorded_inputs(code: UserCode, model: Any, build_config: Json) -> Any:
    if (specs := getattr(model, "_saved_model_inputs_spec", None)) is not None:
        return map_inputs(InputType.of, specs)
    config = build_config or {}
    shapes = config.get("input_shape") or next(iter(config.get("shapes_dict", {}).values()), None)
    if shapes is None:
        return None
    inputs = _from_shapes(shapes)
    dtype = _likely_dtype(code, model, inputs)
    return map_inputs(lambda x: replace(x, dtype=dtype), inputs)


def declare_inputs(code: UserCode, model: Any, build_config: Json) -> Json:
    """The members of the model's annotation that say what it takes, if that is known."""
    declared = _declared_inputs(model)
    if declared is None and code.inputs is None:
        code.inputs = _recorded_inputs(code, model, build_config)
    configs: list[Json] = []

    def declare(nested: Any, key: str = "") -> Json:
        if isinstance(nested, dict):
            keys = sorted(nested)
            return {"keys": keys, "items": [declare(nested[key], key) for key in keys]}
        if isinstance(nested, list):
            return {"items": [declare(item) for item in nested]}
        configs.append(
            {
                "name": nested.name or key or f"input_{len(configs) + 1}",
                "batch_shape": nested.shape,
                "dtype": nested.dtype,
                "takes_other_sizes": declared is None,
            }
        )
        return {"tensor": len(configs) - 1}

    inputs = declared or code.inputs
    return {} if inputs is None else {"input_structure": declare(inputs), "inputs": configs}
