import os
import subprocess

from support.cli import BINARY, ROOT


def test_the_demo_explains_repairs_trains_and_runs():
    done = subprocess.run(
        [ROOT / "examples" / "demo"],
        env={**os.environ, "TRUESHAPE_BIN": str(BINARY)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr.count("error[") == done.stderr.count("error[label-shape]") == 1
    assert "top:  2 " in done.stdout
