"""The models and data that the examples in docs/findings.md are run on."""

import numpy as np

from support.models import Layers, unet

COMPILED = {
    "loss": "categorical_crossentropy",
    "optimizer_config": {"class_name": "SGD", "config": {"learning_rate": 0.01}},
}


def node(name, op, *inputs, **attributes):
    fields = [f'name: "{name}" op: "{op}"', *(f'input: "{source}"' for source in inputs)]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
    return f"node {{ {' '.join(fields)} }}\n"


def dims(*sizes):
    return " ".join(f"dim {{ size: {size} }}" for size in sizes)


def placeholder(*sizes):
    return node("x", "Placeholder", dtype="type: DT_FLOAT", shape=f"shape {{ {dims(*sizes)} }}")


def constant(name, dtype, values, *sizes):
    tensor = f"tensor {{ dtype: DT_{dtype} tensor_shape {{ {dims(*sizes)} }} {values} }}"
    return node(name, "Const", dtype=f"type: DT_{dtype}", value=tensor)


def write_graph(path, nodes):
    path.write_text("".join(nodes) + "versions { producer: 1000 }")
    return path


def graphs():
    ones, empty = constant("ones", "FLOAT", "float_val: 1", 3), constant("none", "FLOAT", "", 0)
    norm = ["x", "ones", "ones", "none", "none"]
    return {
        "training": [
            placeholder(-1, 8, 8, 3),
            ones,
            empty,
            node("norm", "FusedBatchNorm", *norm, T="type: DT_FLOAT", is_training="b: true"),
        ],
        "stale": [
            placeholder(32, 10),
            node("y", "Relu", "x", _output_shapes=f"list {{ shape {{ {dims(128, 10)} }} }}"),
        ],
        "shapeless": [node("x", "Placeholder", dtype="type: DT_FLOAT"), node("y", "Relu", "x")],
        "rounded": [
            placeholder(-1, 3),
            constant("kernel", "FLOAT", "float_val: 1", 3, 2),
            node("scores", "MatMul", "x", "kernel"),
            node("y", "Round", "scores"),
        ],
        "counting": [
            placeholder(1, -1, -1),
            constant("axes", "INT32", "int_val: 0", 1),
            node("shape", "Shape", "x", T="type: DT_FLOAT"),
            node("count", "Prod", "shape", "axes", T="type: DT_INT32", keep_dims="b: true"),
            node("y", "Reshape", "x", "count", T="type: DT_FLOAT"),
        ],
        "searching": [placeholder(8), node("found", "Where", "x", T="type: DT_FLOAT")],
        "mixed": [
            placeholder(3),
            constant("one", "INT32", "int_val: 1"),
            node("y", "AddV2", "x", "one"),
        ],
        "guarded": [
            placeholder(),
            constant("zero", "FLOAT", "float_val: 0"),
            constant("why", "STRING", 'string_val: "x must be positive"'),
            node("positive", "Greater", "x", "zero"),
            node("guard", "Assert", "positive", "why"),
            node("y", "Sqrt", "x", "^guard"),
        ],
    }


def classifier():
    model = Layers([None, None, 3], "image").conv("conv", 3, 4).pool("pool")
    return model.add("Flatten", "flatten").dense("head", 9 * 9 * 4, 5, "softmax")


def ratings():
    model = Layers([1], "reader", "int32").input([1], "book", "int32")
    for name in ("reader", "book"):
        weights = {"embeddings": (50, 4)}
        model.add("Embedding", f"{name}_table", [name], weights, input_dim=50, output_dim=4)
    return model.add("Dot", "rating", ["reader_table", "book_table"], axes=2)


def layer_models():
    more_classes, headless, retrained = classifier(), classifier(), classifier()
    more_classes.layers[-1]["config"]["units"] = 7
    del headless.weights["head/kernel"], headless.weights["head/bias"]
    retrained.weights["head/bias"][0] += 1
    residual = Layers([8, 8, 2]).conv("first", 2, 2, padding="same").conv("second", 2, 2)
    newer = classifier()
    newer.keras_version = "2.40.0"
    return {
        "classifier": classifier(),
        "newer": newer,
        "cut-short": classifier(),
        "more-classes": more_classes,
        "headless": headless,
        "retrained": retrained,
        "unet": unet(4),
        "ratings": ratings(),
        "residual": residual.conv("third", 2, 2, padding="same").add("Add", "sum", ["x", "third"]),
        "unflattened": Layers([3, 5]).dense("hidden", 5, 8).dense("head", 8, 5, "softmax"),
        "keeps-axes": Layers([4, 4, 2]).add("GlobalAveragePooling2D", "pool", keepdims=True),
        "unit-norm": Layers([3]).add("UnitNormalization", "unit", axis=[1]),
        "one-unit": Layers([3]).dense("head", 3, 1, "softmax"),
        "custom": Layers([3]).add("Wobble", "wobble").dense("head", 3, 2),
    }


def arrays():
    photos = np.linspace(0, 1, 4800, dtype="float32").reshape(4, 20, 20, 3)
    return {
        "photos": photos,
        "photo": photos[0],
        "holes": np.where(photos > 0.9995, np.nan, photos),
        "large": np.zeros((1, 24, 24, 3)),
        "tile": np.zeros((1, 40, 40, 1)),
        "series": np.zeros((4, 3, 5)),
        "classes": [0, 4, 2, 1],
        "from-one": [1, 5, 3, 2],
        "readers": [[3], [0], [9]],
        "books": [[1], [50], [12]],
        "few-books": [[1], [2]],
        "titles": [["Emma"], ["Kim"], ["She"]],
        "negative": -1.0,
    }


def make_files(folder):
    for name, model in layer_models().items():
        model.save(folder / name, training=COMPILED)
    for name, nodes in graphs().items():
        write_graph(folder / f"{name}.pbtxt", nodes)
    for name, array in arrays().items():
        np.save(folder / f"{name}.npy", array)
    (folder / "cut-short" / "weights.bin").write_bytes(bytes(1000))
    (folder / "pointer.h5").write_text("version https://git-lfs.github.com/spec/v1\n")
