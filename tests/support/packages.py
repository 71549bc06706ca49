"""The packages that `make packages` has written to dist/."""

import subprocess

from support.cli import ROOT

EXAMPLES = ROOT / "examples"


def built(pattern):
    found = list((ROOT / "dist").glob(pattern))
    assert len(found) == 1, f"run `make packages`: dist/ has {len(found)} of {pattern}"
    return found[0]


def run(*words, cwd=None, status=0):
    """What a program prints on stdout."""
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, cwd=cwd, timeout=600
    )
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout
