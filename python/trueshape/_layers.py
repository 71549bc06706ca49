"""A model's layers and weights, as views of what the engine holds."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array, to_engine
from ._engine import Engine
from ._tracing.framework import is_from_keras
from ._tracing.parts import find_part

if TYPE_CHECKING:
    from ._native import LayerList, ListedLayer


def _without_repeats(positions: Iterable[int]) -> list[int]:
    return list(dict.fromkeys(positions))


class LayerTree:
    """The engine's list of layers and weights, which it knows by their positions."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._listing: LayerList | None = None

    @property
    def listing(self) -> "LayerList":
        listing = self._listing = self._listing or self.engine.list_layers()
        return listing

    def forget(self) -> None:
        """To be called after a change to the layers."""
        self._listing = None

    def weights_of(self, position: int) -> list[int]:
        """In the order of Keras's `layer.weights`, which Keras 3 has changed."""
        listing = self.listing
        weights = listing["weights"]
        if not listing["layers"]:
            return list(range(len(weights)))
        layer = listing["layers"][position]
        if layer["has_unknown_weights"]:
            raise ValueError(
                f"`{layer['name']}` ({layer['class_name']}) is Python code, and the file does not "
                "say which weights it has; load the model with `custom_objects`"
            )
        own = sorted(layer["weights"], key=lambda weight: not weights[weight]["is_learnt"])
        inner = [weight for each in layer["sublayers"] for weight in self.weights_of(each)]
        if listing["is_keras3"]:
            return _without_repeats(own + inner)
        if (order := self._order_in_python(layer)) is not None:
            return order
        if layer["is_model"]:
            return _without_repeats(inner + own)
        first = "is_trained" if layer["is_trainable"] else "is_learnt"
        marks: Any = weights
        return sorted(_without_repeats(own + inner), key=lambda weight: not marks[weight][first])

    def _order_in_python(self, layer: "ListedLayer") -> list[int] | None:
        """In Keras 2, the order in a user's class depends on how its attributes hold the layers."""
        part = find_part(layer["part"]) if "part" in layer else None
        if part is None or part.variables is None or is_from_keras(part.target):
            return None
        positions = dict(zip(map(id, part.variables), layer["weights"], strict=False))
        for each in layer["sublayers"]:
            variables = find_part(self.listing["layers"][each]["part"]).target.weights
            positions |= zip(map(id, variables), self.weights_of(each), strict=False)
        known = (positions.get(id(variable)) for variable in part.target.weights)
        return _without_repeats(position for position in known if position is not None)

    def assign(self, positions: Sequence[int], values: Sequence[Any]) -> None:
        arrays = [to_engine(np.asarray(value)) for value in values]
        self.engine.set_weights(values=list(zip(positions, arrays, strict=True)))


class Weight:
    """One weight of a model. It always gives the model's current value."""

    def __init__(self, tree: LayerTree, position: int) -> None:
        self._tree, self._position = tree, position
        listed = tree.listing["weights"][position]
        self.name: str = listed["name"]
        self.shape: tuple[int, ...] = tuple(listed["shape"])
        self.dtype: str = listed["dtype"]

    @property
    def trainable(self) -> bool:
        return self._tree.listing["weights"][self._position]["is_trained"]

    def numpy(self) -> Array:
        return self._tree.engine.get_weights(positions=[self._position])[0]

    def assign(self, value: Any) -> None:
        self._tree.assign([self._position], [value])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<trueshape.Weight {self.name!r}, {self.dtype}{list(self.shape)}>"


class Layer:
    """One layer of a Keras model. Changing it changes that model."""

    def __init__(self, tree: LayerTree, position: int) -> None:
        self._tree, self._position = tree, position

    @property
    def _listed(self) -> "ListedLayer":
        if not (layers := self._tree.listing["layers"]):
            raise TypeError(
                "this model is a graph, which has no layers; `weights` lists its weights, and "
                "`compile(freeze=...)` freezes them by name"
            )
        return layers[self._position]

    @property
    def name(self) -> str:
        return self._listed["name"]

    @property
    def class_name(self) -> str:
        """Its class in Keras, such as "Dense"."""
        return self._listed["class_name"]

    @property
    def layers(self) -> list["Layer"]:
        """The layers directly inside it."""
        positions = _without_repeats(self._listed["sublayers"])
        layers = self._tree.listing["layers"]
        return [Layer(self._tree, each) for each in positions if layers[each]["is_listed"]]

    def get_layer(self, name: str | None = None, index: int | None = None) -> "Layer":
        layers = self.layers
        if (name is None) == (index is None):
            raise ValueError("give either the name of a layer or its index")
        if index is not None:
            if not -len(layers) <= index < len(layers):
                raise ValueError(f"`{self.name}` has {len(layers)} layers, so none at {index}")
            return layers[index]
        for layer in layers:
            if layer.name == name:
                return layer
        names = ", ".join(layer.name for layer in layers) or "none"
        raise ValueError(f"`{self.name}` has no layer named `{name}`; it has {names}")

    @property
    def trainable(self) -> bool:
        """Setting it sets that of the inner layers too, and takes effect without `compile`."""
        return self._listed["is_trainable"]

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        if self._listed["sublayers"] or self.trainable != bool(trainable):
            self._tree.engine.set_trainable(layer=self._position, trainable=bool(trainable))
            self._tree.forget()

    @property
    def weights(self) -> list[Weight]:
        return [Weight(self._tree, each) for each in self._tree.weights_of(self._position)]

    @property
    def trainable_weights(self) -> list[Weight]:
        return [weight for weight in self.weights if weight.trainable]

    @property
    def non_trainable_weights(self) -> list[Weight]:
        return [weight for weight in self.weights if not weight.trainable]

    def get_weights(self) -> list[Array]:
        """Copies of the weights, in Keras's order."""
        return self._tree.engine.get_weights(positions=self._tree.weights_of(self._position))

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Changes nothing unless all the values fit."""
        positions = self._tree.weights_of(self._position)
        if len(weights) != len(positions):
            raise ValueError(
                f"`{self.name}` has {len(positions)} weights, but is given {len(weights)}"
            )
        self._tree.assign(positions, weights)

    def count_params(self) -> int:
        return sum(int(np.prod(weight.shape)) for weight in self.weights)

    def __eq__(self, other: object) -> bool:
        is_of_this_model = isinstance(other, Layer) and other._tree is self._tree
        return is_of_this_model and other._position == self._position  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((id(self._tree), self._position))

    def __repr__(self) -> str:
        return f"<trueshape.Layer {self.name!r}, {self.class_name}>"
