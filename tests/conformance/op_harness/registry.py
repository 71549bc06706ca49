"""The generators, by the name of their op."""

import importlib
from pathlib import Path

_GENERATORS = {}


def generator(names):
    """Registers a function from a Draw to a case, for the ops named between spaces."""

    def register(function):
        for name in names.split():
            _GENERATORS.setdefault(name, []).append(function)
        return function

    return register


def all_generators():
    """Each op's generators, from every module in op_generators/."""
    for path in sorted((Path(__file__).parents[1] / "op_generators").glob("*.py")):
        importlib.import_module(f"conformance.op_generators.{path.stem}")
    return _GENERATORS
