"""Every op, at random, against TensorFlow. See op_harness/ for how to add one.

TRUESHAPE_OP_CASES sets the number of cases for each op, and TRUESHAPE_OP_SEED draws other ones.
"""

import os

import pytest

from conformance.op_harness.judge import disagreements
from conformance.op_harness.registry import all_generators

GENERATORS = all_generators()
COUNT = int(os.environ.get("TRUESHAPE_OP_CASES", 24))
SEED = os.environ.get("TRUESHAPE_OP_SEED", "0")


@pytest.mark.parametrize("op", sorted(GENERATORS))
def test_op_agrees_with_tensorflow(op, tmp_path):
    problems = disagreements(op, GENERATORS[op], SEED, COUNT, tmp_path)
    if problems:
        pytest.fail(f"{len(problems)} disagreements\n" + "\n".join(problems[:8]), pytrace=False)
