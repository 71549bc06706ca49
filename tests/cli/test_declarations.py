"""mypy and tsc must see the calls of src/bindings/calls.h as the C++ compiler does."""

import subprocess

import pytest

from support.cli import BINARY, ROOT

DECLARATIONS = {"python": "python/trueshape/_native.pyi", "typescript": "js/src/calls.ts"}


@pytest.mark.parametrize("language", DECLARATIONS)
def test_the_declarations_are_current(language):
    current = subprocess.check_output([BINARY.with_name("declare_calls"), language], text=True)
    assert (ROOT / DECLARATIONS[language]).read_text() == current, "run `make declarations`"
