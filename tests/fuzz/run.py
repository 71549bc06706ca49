"""Fuzzes each target from its seeds. An input that breaks one is left in build-sanitize/fuzz/."""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fuzz.seeds import seeds
from support.cli import BINARY

FUZZER = BINARY.with_name("trueshape_fuzzer")
HOME = BINARY.with_name("fuzz")
FOUND = Path(__file__).with_name("found")
# The targets hold each tensor to 2 MiB, so only a hang or a runaway meets these.
LIMITS = ["-timeout=120", "-malloc_limit_mb=256", "-rss_limit_mb=2048"]


def write_seeds(folder, inputs):
    folder.mkdir(parents=True, exist_ok=True)
    for contents in inputs:
        (folder / hashlib.sha1(contents).hexdigest()).write_bytes(contents)


def length_of_run(target, minutes):
    if minutes:
        return [f"-max_total_time={60 * minutes}"]
    return ["-seed=1", "-runs=1000" if target in ("formats", "graph") else "-runs=10000"]


def survives(target, corpus, minutes, scratch):
    folders = [folder for folder in (corpus / target, FOUND / target) if folder.exists()]
    flags = [*LIMITS, *length_of_run(target, minutes)]
    flags += ["-print_funcs=0", f"-artifact_prefix={HOME}/{target}-"]
    if target == "graph":  # a model touches so many edges that weighing them halves the speed
        flags.append("-entropic=0")
    done = subprocess.run(
        [FUZZER, f"--target={target}", *flags, *folders],
        env=os.environ | {"TMPDIR": scratch},
        capture_output=True,
        text=True,
        errors="replace",
    )
    # Of a failure, all but the lines of progress.
    lines = [line for line in done.stderr.splitlines() if not re.match(r"#\d", line)]
    print(f"{target}:", "\n".join(lines if done.returncode else lines[-1:]), flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--minutes", type=int, help="for each target; default: a short, seeded run")
    parser.add_argument(
        "--frameworks", action="store_true", help="also seed `graph` with every op and layer"
    )
    options = parser.parse_args()

    # A long run goes on from the last, and a short one is the same each time.
    corpus = HOME / ("long" if options.minutes else "short")
    shutil.rmtree(HOME / "short", ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        inputs = seeds(Path(scratch))
        if options.frameworks:
            from fuzz.framework_seeds import framework_seeds  # TensorFlow takes long to load

            inputs["graph"] += framework_seeds(Path(scratch))
        targets = options.targets or list(inputs)
        for target in targets:
            write_seeds(corpus / target, inputs[target])
        results = list(
            pool.map(lambda name: survives(name, corpus, options.minutes, scratch), targets)
        )
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
