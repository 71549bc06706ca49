"""Every op, at random, against TensorFlow. See op_harness/ for how to add one.

TRUESHAPE_OP_CASES sets the number of cases for each op, and TRUESHAPE_OP_SEED draws other ones.
"""

import os
import re

import pytest

from conformance.op_harness.judge import disagreements
from conformance.op_harness.registry import all_generators
from support.cli import ROOT

GENERATORS = all_generators()
COUNT = int(os.environ.get("TRUESHAPE_OP_CASES", 24))
SEED = os.environ.get("TRUESHAPE_OP_SEED", "0")


WITHOUT_GENERATOR = {
    "PlaceholderV2",  # the harness feeds half of all operands through it
    # They read a SavedModel's assets, which test_tensorflow_graphs.py tests.
    "InitializeTableFromTextFile",
    "InitializeTableFromTextFileV2",
}


@pytest.mark.parametrize("op", sorted(GENERATORS))
def test_op_agrees_with_tensorflow(op, tmp_path):
    problems = disagreements(op, GENERATORS[op], SEED, COUNT, tmp_path)
    if problems:
        pytest.fail(f"{len(problems)} disagreements\n" + "\n".join(problems[:8]), pytrace=False)


def test_every_op_has_a_generator():
    # A unit test holds this list to the engine's tables.
    listed = (ROOT / "docs" / "ops.md").read_text().split("## The list")[1]
    assert set(re.findall(r"`(\w+)`", listed)) == set(GENERATORS) | WITHOUT_GENERATOR
