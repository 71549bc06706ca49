"""The Python objects that the engine knows by number."""

import itertools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from .user_code import UserCode

Json = Any
ANNOTATION = "__traced__"

_numbers = itertools.count(1)
_parts: "WeakValueDictionary[int, Part]" = WeakValueDictionary()


class Reply(NamedTuple):
    facts: Json
    graph: bytes = b""


@dataclass(eq=False)
class Part:
    """A layer or a function. It can be found for as long as its `UserCode` lives."""

    code: "UserCode"
    target: Any
    # "layer", "loss", "metric", "schedule", or "function" for a function of one tensor.
    role: str
    # The variables that the engine knows as this layer's weights. None until it has been built.
    variables: list[Any] | None = None
    # Whether the engine has this layer traced, and does not know it by its settings.
    is_python: bool = False
    # Why it cannot be traced, if that is known beforehand.
    obstacle: Json = None
    traces: dict[str, Reply] = field(default_factory=dict)
    id: int = field(default_factory=lambda: next(_numbers))

    def __post_init__(self) -> None:
        _parts[self.id] = self


def find_part(number: int) -> Part:
    if part := _parts.get(number):
        return part
    raise LookupError("its Python code has not been handed over")
