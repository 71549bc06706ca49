"""Times the browser's package beside TensorFlow.js in one Chromium, and weighs its engine.

It takes the package from js/dist, where `make wasm` writes it.
"""

import argparse
import gzip
import json
import os
import subprocess
from pathlib import Path

import published

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path.home() / ".cache" / "trueshape-bench"


def prepare_mobilenet(folder: Path) -> None:
    import keras  # slow, and seldom needed

    saved = folder.with_suffix(".keras")
    keras.utils.set_random_seed(0)
    keras.applications.MobileNet(weights=None).save(saved)
    convert = ["convert", str(saved), "--to", "tfjs_layers_model", "-o", str(folder)]
    subprocess.run([ROOT / "build" / "trueshape", *convert], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--no-training", action="store_true", help="it takes TensorFlow.js minutes")
    options = parser.parse_args()

    for name in ("engine.wasm", "engine-relaxed.wasm", "trueshape.mjs", "worker.js"):
        contents = (ROOT / "js" / "dist" / "browser" / name).read_bytes()
        print(f"{name:20} {len(gzip.compress(contents)):>9,} bytes gzipped")

    for name in published.MODELS:
        if not (CACHE / name / "x.npy").exists():
            (CACHE / name).mkdir(parents=True, exist_ok=True)
            published.fetch(name, CACHE / name)
    trained = None if options.no_training else "mobilenet-tfjs"
    if trained and not (CACHE / trained).exists():
        prepare_mobilenet(CACHE / trained)
    models = {name: vars(model) for name, model in published.MODELS.items()}
    job = {"folder": str(CACHE), "threads": options.threads, "models": models, "trained": trained}
    subprocess.run(["node", ROOT / "bench" / "browser_race.mjs", json.dumps(job)], check=True)


if __name__ == "__main__":
    main()
