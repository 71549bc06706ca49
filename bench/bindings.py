"""Times `predict` through each package on a model of one multiplication.

The figures include the engine's own work, so they bound what a binding adds to it.
It takes the packages from dist/, where `make packages` writes them.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CALLS = 100_000
ROUNDS = 5

PYTHON = f"""
import sys, timeit, numpy, trueshape
model = trueshape.load(sys.argv[1], outputs="rescale", shapes=(1, 1, 1, 3), threads=1)
x = numpy.zeros((1, 1, 1, 3), "float32")
for given in (x, {{"image": x}}):
    print(min(timeit.repeat(lambda: model.predict(given), number={CALLS}, repeat={ROUNDS})))
"""

NODE = f"""
const tf = require("./package");
const options = {{ outputs: ["rescale"], shapes: [1, 1, 1, 3], threads: 1 }};
tf.loadLayersModel(process.argv[1], options).then((model) => {{
  const x = tf.zeros([1, 1, 1, 3]);
  for (const given of [x, {{ image: x }}]) {{
    const rounds = Array.from({{ length: {ROUNDS} }}, () => {{
      const start = performance.now();
      for (let call = 0; call < {CALLS}; ++call) model.predict(given);
      return (performance.now() - start) / 1000;
    }});
    console.log(Math.min(...rounds));
  }}
}});
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with zipfile.ZipFile(next(ROOT.glob("dist/*.whl"))) as wheel:
            wheel.extractall(folder)
        with tarfile.open(next(ROOT.glob("dist/*.tgz"))) as tarball:
            tarball.extractall(folder, filter="data")
        model = os.fspath(ROOT / "examples" / "shapes.keras")
        commands = {"Python": [sys.executable, "-c", PYTHON], "Node": ["node", "-e", NODE]}
        for name, command in commands.items():
            printed = subprocess.check_output([*command, model], cwd=folder, text=True)
            plain, by_name = (float(seconds) / CALLS * 1e6 for seconds in printed.split())
            print(f"{name:6}  {plain:.1f} us a call, {by_name:.1f} us with the input by name")


if __name__ == "__main__":
    main()
