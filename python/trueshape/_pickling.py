"""A model as plain data: the files that it saves, and the settings that those do not hold."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._tracing.parts import ANNOTATION

if TYPE_CHECKING:
    from ._model import Model
    from ._native import ModelSettings

# The other formats are folders.
FILE_NAMES = {"keras_v3": "model.keras", "keras_h5": "model.h5", "frozen_graph": "model.pb"}


@dataclass(frozen=True)
class PackedModel:
    title: str
    path: str
    files: dict[str, bytes]
    settings: "ModelSettings"
    custom_objects: dict[str, Any] | None


def pack(model: "Model") -> PackedModel:
    engine, path = model._engine, FILE_NAMES.get(model.format, "model")
    settings = engine.get_settings()
    # The settings know Python code only by a number, which means nothing to another process.
    if any(ANNOTATION in choice for choice in (settings["loss"], *settings["metrics"])):
        raise TypeError(
            "the model cannot be pickled, because `compile` was given a loss or a metric in Python "
            "that the model's file does not hold; compile it after it has been unpickled"
        )
    with tempfile.TemporaryDirectory() as scratch:
        engine.save(
            path=Path(scratch, path),
            format=model.format,
            includes_optimizer=True,
            skips_verification=True,
        )
        files = {
            file.relative_to(scratch).as_posix(): file.read_bytes()
            for file in Path(scratch).rglob("*")
            if file.is_file()
        }
    objects = engine.tracing.custom_objects() if engine.tracing else {}
    packed = PackedModel(engine.title, path, files, settings, objects or None)
    # A live Lambda is traced, but its copy has only the bytecode, which may be beyond reading.
    if engine.tracing and model._declared.ok and not (copied := unpack(packed)._declared).ok:
        raise TypeError(f"the model cannot be pickled: {copied.findings[0].message}")
    return packed


def unpack(packed: PackedModel) -> "Model":
    from ._loading import load  # which imports this module

    settings = packed.settings
    with tempfile.TemporaryDirectory() as scratch:
        for name, contents in packed.files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(contents)
        shapes = {shape["name"]: shape["sizes"] for shape in settings["shapes"]}
        model = load(
            Path(scratch, packed.path),
            custom_objects=packed.custom_objects,
            shapes=[shape["sizes"] for shape in settings["shapes"]] if "" in shapes else shapes,
            outputs=settings["outputs"],
            signature=settings["signature"],
            tags=settings["tags"],
            threads=settings.get("threads"),
            seed=settings["seed"],
        )
    model._engine.title = packed.title
    choices = ("loss", "loss_weights", "optimizer", "metrics", "frozen")
    if "learning_rate" in settings or any(dict(settings)[choice] for choice in choices):
        model._engine.compile(
            loss=settings["loss"],
            loss_weights=settings["loss_weights"],
            optimizer=settings["optimizer"],
            learning_rate=settings.get("learning_rate"),
            metrics=settings["metrics"],
            frozen=settings["frozen"],
        )
    return model
