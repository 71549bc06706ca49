"""Functions as Keras saves them in a Lambda."""

import base64
import json
import marshal

from support.cli import ROOT

# The code, defaults and captured values of each function in record.py, under "3.5 scaling".
RECORDED = json.loads((ROOT / "tests/frontends/keras/lambdas/bytecode.json").read_text())


def encoded(marshalled, defaults=None, captured=None):
    return [base64.encodebytes(marshalled).decode(), defaults, captured]


def compiled_here(source):
    """The function `f` of this source, or the lambda that it is, from the running Python."""
    names = {}
    exec(f"f = {source}" if source.startswith("lambda") else source, names)
    return encoded(marshal.dumps(names["f"].__code__), names["f"].__defaults__)


def fuzz_seeds():
    """Each begins with a byte that says how many defaults, captured values and inputs it has."""
    for key, (code, defaults, captured) in RECORDED.items():
        choices = len(defaults or []) | len(captured or []) << 2 | key.endswith("distance") << 4
        yield bytes([choices]) + base64.b64decode(code)
