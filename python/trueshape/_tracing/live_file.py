"""Saves a live Keras model for the engine to read, even if Keras could not load it again."""

import contextlib
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .framework import Framework, is_from_keras, is_user_function
from .parts import Json
from .user_code import LOCK, UserCode

_ROLES = {"loss": "loss", "metrics": "metric", "weighted_metrics": "metric"}


def serializable(description: Json) -> Json:
    """A copy with lists in place of tuples. Raises if JSON cannot hold it."""
    return json.loads(json.dumps(description))


@contextlib.contextmanager
def _answering(thing: object, method: str, answer: Json) -> Iterator[None]:
    vars(thing)[method] = lambda: answer
    try:
        yield
    finally:
        del vars(thing)[method]


@contextlib.contextmanager
def plain_configs(code: UserCode) -> Iterator[dict[int, str]]:
    """Gives a bare configuration to each layer that has none. Yields the reasons, by `id`."""
    framework = code.framework
    reasons: dict[int, str] = {}
    with contextlib.ExitStack() as stack, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are about saving, which the user has not asked for
        roots = [code.model, *code.made.values()]
        layers = [layer for root in roots for layer in framework.layers_within(root)]
        # Inner layers come first, since an outer one's configuration may hold theirs.
        for layer in reversed(layers):
            is_lambda = isinstance(layer, framework.keras.layers.Lambda)
            if (is_from_keras(layer) and not is_lambda) or id(layer) in reasons:
                continue
            try:
                serializable(framework.serialize(layer.get_config()))
            except Exception as error:
                reasons[id(layer)] = str(error).strip().splitlines()[0]
                bare = {"name": layer.name, "trainable": layer.trainable}
                stack.enter_context(_answering(layer, "get_config", bare))
        yield reasons


def _spell(code: UserCode, value: Any, role: str | None) -> Json:
    if isinstance(value, list | tuple):
        return [_spell(code, item, role) for item in value]
    if isinstance(value, dict):
        return {key: _spell(code, item, role) for key, item in value.items()}
    if role and is_user_function(value):
        return code.stand_in(value, role)
    return code.framework.serialize(value)


def settings_with_rate(optimizer: Json) -> Json:
    """Those of the optimizer, or of the one inside it if it only scales the loss."""
    config = optimizer.get("config", {}) if isinstance(optimizer, dict) else {}
    return settings_with_rate(config["inner_optimizer"]) if "inner_optimizer" in config else config


def is_users_schedule(framework: Framework, rate: Any) -> bool:
    schedule = framework.keras.optimizers.schedules.LearningRateSchedule
    return isinstance(rate, schedule) and not is_from_keras(rate)


def plain_schedule_config(
    framework: Framework, rate: Any
) -> contextlib.AbstractContextManager[None]:
    """Lets an optimizer give its configuration, although many users' schedules have none."""
    if not is_users_schedule(framework, rate):
        return contextlib.nullcontext()
    numbers = {key: value for key, value in vars(rate).items() if isinstance(value, int | float)}
    return _answering(rate, "get_config", numbers)


def _spell_optimizer(code: UserCode, optimizer: Any) -> Json:
    inner = getattr(optimizer, "inner_optimizer", optimizer)
    legacy_rate = getattr(inner, "_hyper", {}).get("learning_rate")
    rate = getattr(inner, "_learning_rate", legacy_rate)
    if not is_users_schedule(code.framework, rate):
        return code.framework.serialize(optimizer)
    stand_in = code.stand_in(rate, "schedule")
    with plain_schedule_config(code.framework, rate):
        spelt = code.framework.serialize(optimizer)
    settings_with_rate(spelt)["learning_rate"] = stand_in
    return spelt


def _compile_settings(code: UserCode) -> Json:
    """Made from the objects themselves, since two of a user's functions may have one name."""
    given = getattr(getattr(code.model, "_compile_config", None), "config", None)
    if not given:
        return {}
    others = {key: value for key, value in given.items() if key != "optimizer"}
    spelt = {key: _spell(code, value, _ROLES.get(key)) for key, value in others.items()}
    return {"optimizer": _spell_optimizer(code, code.model.optimizer), **spelt}


def save_live_model(code: UserCode, path: Path) -> None:
    saving = code.framework.internal("saving.saving_lib")
    with (
        LOCK,
        plain_configs(code),
        _answering(code.model, "get_compile_config", _compile_settings(code)),
    ):
        saving.save_model(code.model, str(path))
