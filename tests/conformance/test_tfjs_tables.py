"""What Trueshape believes of TensorFlow.js is what its packages say."""

import subprocess

import pytest

from support.cli import ROOT

TABLES = {"names": "src/convert/tfjs_names.inc", "gaps": "src/check/targets/kernel_gaps.inc"}


@pytest.mark.parametrize("table", TABLES)
def test_the_table_is_current(table):
    script = ROOT / "tests/conformance/tfjs_tables.cjs"
    made = subprocess.run(["node", script, table], check=True, capture_output=True, text=True)
    assert (ROOT / TABLES[table]).read_text() == made.stdout
