"""Has each Python compile the functions below, and writes their bytecode to bytecode.json.

    python record.py /path/to/python3.5 ... /path/to/python3.14

conda-forge has all these versions. They need no packages, since the functions are never called.
"""

import json
import subprocess
import sys
from pathlib import Path

SOURCE = """
scaling = lambda x: x / 127.5 - 1

def distance(vects):
    x, y = vects
    total = K.sum(K.square(x - y), axis=1, keepdims=True)
    return K.sqrt(K.maximum(total, K.epsilon()))

def make(gain):
    return lambda x, shift=2, power=3: -x ** power * gain + shift
captured = make(0.25)

slices = lambda x: x[:, ::-1][..., 1:3] * [2, 3] + x[:, -1, None] + x[1:2][0][0]

def masking(x):
    from keras import backend as B
    import tensorflow as tf
    a, b = +x, x % 3
    a, b = b, a
    a += b
    c = d = a // 2
    return c * B.cast(~(x > 2) | (x <= 0), "float32") + tf.cast(d != 1, x.dtype)

shapes = lambda x: tf.tile(tf.reshape(x, (-1, x.shape[1] // 2, 2)), [1, 2, 3]) / 5000000000

unknown_global = lambda x: x * SCALE
condition = lambda x, on=True: x if on else -x
"""

# This runs in each Python, so it must suit 3.5.
DUMP = """
import base64, json, marshal, sys
names = {}
exec(compile(sys.stdin.read(), "m", "exec"), names)
functions = {n: f for n, f in names.items() if callable(f) and n != "make"}
print(json.dumps(["%d.%d" % sys.version_info[:2], {
    name: [
        base64.b64encode(marshal.dumps(f.__code__)).decode(),
        f.__defaults__,
        f.__closure__ and [cell.cell_contents for cell in f.__closure__],
    ]
    for name, f in functions.items()
}]))
"""


def main():
    lines = []
    for python in sys.argv[1:]:
        dumped = subprocess.check_output([python, "-c", DUMP], input=SOURCE, text=True)
        version, functions = json.loads(dumped)
        lines += [
            f'"{version} {name}": {json.dumps(functions[name])}' for name in sorted(functions)
        ]
    Path(__file__).with_name("bytecode.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
