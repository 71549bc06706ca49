#!/usr/bin/env python3
"""Times two threads on two cores while another process takes one, beside one undisturbed thread."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from contender import Trueshape

RUNS = 100


def mean_ms(binary: Path, model: Path, threads: int) -> float:
    """The mean, since a median would hide the runs that lose their core."""
    ours = Trueshape(binary.resolve(), threads)
    short, long = (
        ours.call("bench", model, "--threads", threads, "--runs", runs)[0] for runs in (1, 1 + RUNS)
    )
    return (long - short) / RUNS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument(
        "--bin", type=Path, default=os.environ.get("TRUESHAPE_BIN", "build/trueshape")
    )
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    print(f"{'model':19}{'1 thread':>10}{'2, shared':>11}{'ratio':>7}")
    for model in options.models:
        alone = mean_ms(options.bin, model, 1)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
            try:
                shared = mean_ms(options.bin, model, 2)
            finally:
                rival.kill()
        print(f"{model.parent.name:19}{alone:10.2f}{shared:11.2f}{shared / alone:7.2f}")


if __name__ == "__main__":
    main()
