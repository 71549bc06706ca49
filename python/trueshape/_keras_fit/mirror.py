"""Copies the weights and the optimizer's state between the user's model and the engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array, EngineArray, to_engine
from .._layers import LayerTree
from .._report import Error
from .._tracing.live_file import plain_schedule_config
from .refusals import refuse
from .subject import Subject


def is_divergence(error: Error) -> bool:
    """Whether the engine has met NaN or infinity, and gone back to its last good weights."""
    return any(finding.code == "not-finite" for finding in error.findings)


def _name_of(variable: Any) -> str:
    return str(getattr(variable, "path", variable.name))


class _Link:
    """One of Keras's variables, and the value that it had when the engine last agreed with it."""

    def __init__(self, variable: Any, subject: Subject) -> None:
        self.variable = variable
        # Going past Keras 3's wrapper halves the time of a copy.
        is_wrapped = subject.is_keras3 and subject.uses_tensorflow
        self.store = variable.value if is_wrapped else variable
        value = self.read()
        self.dtype, self.shape, self.agreed = value.dtype, value.shape, value.tobytes()

    def read(self) -> Array:
        return np.asarray(self.store.numpy())

    def holds(self, value: Array) -> bool:
        return value.shape == self.shape and value.astype(self.dtype).tobytes() == self.agreed

    def write(self, value: Array) -> None:
        value = value.astype(self.dtype, copy=False)
        if (contents := value.tobytes()) != self.agreed:
            self.store.assign(value)
            self.agreed = contents


def _changes(links: Sequence[_Link]) -> list[tuple[int, EngineArray]]:
    changes = []
    for position, link in enumerate(links):
        value = link.read()
        if (contents := value.tobytes()) != link.agreed:
            changes.append((position, to_engine(value)))
            link.agreed = contents
    return changes


def _link_weights(subject: Subject, tree: LayerTree) -> list[_Link]:
    """A link for each of the engine's weights.

    Both have them in one order, but Keras may list more, such as the variables of metrics.
    """
    model, listed = subject.model, tree.listing["weights"]
    positions = tree.weights_of(0)
    rest = (_Link(weight, subject) for weight in model.weights if hasattr(weight, "numpy"))
    links = {}
    for position, value in zip(
        positions, tree.engine.get_weights(positions=positions), strict=True
    ):
        if not (link := next((each for each in rest if each.holds(value)), None)):
            refuse(model, f"its weight `{listed[position]['name']}` differs from the saved one")
        links[position] = link

    ours = {
        id(links[each].variable): links[each] for each in positions if listed[each]["is_trained"]
    }
    theirs = {id(variable): variable for variable in model.trainable_variables}
    for key in ours.keys() - theirs.keys():
        reason = f"the variable `{_name_of(ours[key].variable)}` is frozen, but its layer is not"
        refuse(model, reason, "set `trainable` on whole layers, or use Keras's own `fit`")
    for key in theirs.keys() - ours.keys():
        refuse(model, f"it trains `{_name_of(theirs[key])}`, which its saved layers do not")
    if not theirs:
        refuse(model, "it has no trainable weights", "set `trainable` on a layer")
    return [links[position] for position in range(len(listed))]


def _in_order_of(ranks: dict[int, int], owners: Sequence[int | None]) -> list[int]:
    """Sorts the optimizer's variables as Keras has them, if it orders the weights differently.

    They come in groups, each of which goes through the weights once.
    """
    first_seen = {owner: rank for rank, owner in enumerate(dict.fromkeys(owners))}
    keys, group = [], 0
    for previous, owner in zip([None, *owners], owners, strict=False):
        if owner is None or previous is None or first_seen[owner] < first_seen[previous]:
            group += 1
        keys.append((group, 0 if owner is None else ranks[owner]))
    return sorted(range(len(owners)), key=keys.__getitem__)


def _link_optimizer(subject: Subject, tree: LayerTree, weights: Sequence[_Link]) -> list[_Link]:
    """A link for each variable of the engine's optimizer."""
    if (built_for := subject.weights_in_optimizer()) is None:
        reason = "its optimizer was built for other weights than those that are trainable now"
        refuse(subject.model, reason, "compile it with a new optimizer")
    positions = {id(link.variable): position for position, link in enumerate(weights)}
    ranks = {positions[id(variable)]: rank for rank, variable in enumerate(built_for)}
    entries = tree.engine.get_optimizer_state()
    order = _in_order_of(ranks, [entry.get("weight") for entry in entries])
    links = [_Link(variable, subject) for variable in subject.optimizer_variables()]
    if [link.shape for link in links] != [entries[each]["value"].shape for each in order]:
        name = type(subject.model.optimizer).__name__
        refuse(subject.model, f"its optimizer, {name}, has variables that Trueshape does not know")
    by_position = dict(zip(order, links, strict=True))
    return [by_position[position] for position in range(len(links))]


class Mirror:
    """Either side may be ahead: the engine after a step, and Keras's model after a callback."""

    def __init__(self, subject: Subject, tree: LayerTree) -> None:
        self.subject, self.engine = subject, tree.engine
        if subject.model.run_eagerly and self._functions():
            name = subject.framework.name_of(self._functions()[0])
            refuse(subject.model, f"with `run_eagerly`, `{name}` runs anew in each step")
        self.weights = _link_weights(subject, tree)
        self.state = _link_optimizer(subject, tree, self.weights)
        listed = enumerate(tree.listing["weights"])
        self.changing = [at for at, each in listed if each["is_trained"] or not each["is_learnt"]]
        self.settings = self._settings()
        self.attributes: dict[str, Any] | None = self._attributes()
        self.rate: float | None = None
        self.is_engine_ahead = False
        self._take_rate()
        values = [(position, to_engine(link.read())) for position, link in enumerate(self.state)]
        self.engine.set_optimizer_state(values=values)

    def _functions(self) -> list[Any]:
        return self.engine.tracing.functions() if self.engine.tracing else []

    def _settings(self) -> dict[str, Any]:
        """What the engine's step was built for, and cannot follow if a callback changes it."""
        model = self.subject.model
        with plain_schedule_config(self.subject.framework, self.subject.rate):
            config = dict(self.subject.inner_optimizer.get_config())
        if not callable(self.subject.rate):
            config["learning_rate"] = None
        return {
            "how it is compiled": (id(model._compile_config), id(model.optimizer)),
            "which weights are trainable": [id(each) for each in model.trainable_variables],
            **{f"the optimizer's `{name}`": value for name, value in config.items()},
        }

    def _attributes(self) -> dict[str, Any]:
        """Keras fixes these only when it traces its first step, after some hooks have run."""
        return {
            f"the `{name}` of `{self.subject.framework.name_of(owner)}`": value
            for owner in [*self.subject.layers(), *self._functions()]
            for name, value in getattr(owner, "__dict__", {}).items()
            if isinstance(value, int | float) and not name.startswith(("_", "stop_"))
        }

    def _require_unchanged(self, before: dict[str, Any], now: dict[str, Any]) -> None:
        for name, value in before.items():
            if now.get(name) is not value and now.get(name) != value:
                refuse(self.subject.model, f"a callback has changed {name}")

    def begin_step(self) -> None:
        self.is_engine_ahead, self.attributes = True, None

    def follow_outer_variables(self) -> None:
        """A trace holds the value of a variable that is no weight, such as a loss's factor."""
        if (code := self.engine.tracing) and code.changed_constants():
            code.forget_traces()
            self.engine.rebuild_steps()

    def _take_rate(self) -> None:
        if callable(variable := self.subject.rate):
            return
        if (rate := float(variable.numpy())) != self.rate:
            self.engine.learning_rate(new_rate=rate)
            self.rate = rate

    def update_keras(self) -> None:
        if not self.is_engine_ahead:
            return
        values = self.engine.get_weights(positions=self.changing)
        for position, value in zip(self.changing, values, strict=True):
            self.weights[position].write(value)
        for link, entry in zip(self.state, self.engine.get_optimizer_state(), strict=True):
            link.write(entry["value"])
        optimizer = self.subject.inner_optimizer
        # tf-keras keeps the rate of the latest step for callbacks to read.
        if (latest := vars(optimizer).get("_current_learning_rate")) is not None:
            latest.assign(self.subject.rate(max(int(optimizer.iterations) - 1, 0)))
        self.is_engine_ahead = False

    def update_engine(self) -> None:
        """Takes over what callbacks have changed since `update_keras`."""
        self._require_unchanged(self.settings, self._settings())
        if self.attributes:
            self._require_unchanged(self.attributes, self._attributes())
        self.follow_outer_variables()
        self._take_rate()
        if changes := _changes(self.weights):
            self.engine.set_weights(values=changes)
        if changes := _changes(self.state):
            self.engine.set_optimizer_state(values=changes)

    def hand_back(self) -> None:
        """Updates Keras's model whole, even if Ctrl-C comes or the last step has overflowed."""
        try:
            self.update_keras()
        except (Error, KeyboardInterrupt) as failure:
            if isinstance(failure, KeyboardInterrupt) or is_divergence(failure):
                self.update_keras()
            raise
