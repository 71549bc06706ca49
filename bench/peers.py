"""One job in a fresh process: `peers.py JOB FOLDER THREADS` prepares a model or times a peer.

A peer's imports count towards neither its time nor its memory.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import published
from figures import Array, Figures, relative_error

NOT_INSTALLED = 77

Run = Callable[[], Any]


def memory_mb(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def measure(folder: Path, load: Callable[[Array], Run]) -> Figures:
    x = np.load(folder / "x.npy")
    imports_mb, start = memory_mb("VmRSS"), time.perf_counter()
    run = load(x)
    output = np.array(run())
    first_ms = (time.perf_counter() - start) * 1e3
    for _ in range(3):
        run()
    runs, start = 0, time.perf_counter()
    while runs < 10 or time.perf_counter() - start < 1:
        run()
        runs += 1
    ms = (time.perf_counter() - start) * 1e3 / runs
    error = relative_error(output, np.load(folder / "expected.npy"))
    return Figures(ms, first_ms, memory_mb("VmHWM") - imports_mb, error)


def tensorflow(folder: Path, threads: int) -> Figures:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    def load(x: Array) -> Run:
        model, tensor = tf.saved_model.load(str(folder / "saved_model")), tf.constant(x)
        return lambda: model.serve(tensor).numpy()

    return measure(folder, load)


def load_graph(folder: Path, threads: int, x: Array) -> Run:
    """A published model, which Trueshape has rewritten as a frozen graph."""
    import tensorflow as tf

    v1, model = tf.compat.v1, published.MODELS[folder.name]
    with tf.Graph().as_default():
        tf.import_graph_def(v1.GraphDef.FromString((folder / "graph.pb").read_bytes()), name="")
        settings = v1.ConfigProto(
            intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
        )
        session = v1.Session(config=settings)
    call = session.make_callable([f"{name}:0" for name in model.outputs], [f"{model.input}:0"])
    return lambda: call(x)[0]


def tensorflow_graph(folder: Path, threads: int) -> Figures:
    import tensorflow  # noqa: F401 (before the clock starts)

    return measure(folder, lambda x: load_graph(folder, threads, x))


def litert(folder: Path, threads: int) -> Figures:
    from ai_edge_litert.interpreter import Interpreter

    def load(x: Array) -> Run:
        engine = Interpreter(str(folder / "model.tflite"), num_threads=threads)
        engine.allocate_tensors()
        source = engine.get_input_details()[0]["index"]
        sink = engine.get_output_details()[0]["index"]

        def run() -> Any:
            engine.set_tensor(source, x)
            engine.invoke()
            return engine.get_tensor(sink)

        return run

    return measure(folder, load)


def import_openvino() -> Any:
    modules: dict[str, Any] = sys.modules
    modules["openvino_telemetry"] = None  # it would report usage over the network
    import openvino

    return openvino


def openvino(folder: Path, threads: int) -> Figures:
    ov = import_openvino()
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }

    def load(x: Array) -> Run:
        compiled = ov.Core().compile_model(str(folder / "openvino.xml"), "CPU", settings)
        request = compiled.create_infer_request()
        return lambda: request.infer([x], share_inputs=True, share_outputs=True)[0]

    return measure(folder, load)


def onnxruntime(folder: Path, threads: int) -> Figures:
    import onnxruntime as ort

    def load(x: Array) -> Run:
        settings = ort.SessionOptions()
        settings.intra_op_num_threads = threads
        engine = ort.InferenceSession(str(folder / "model.onnx"), settings)
        feed = {engine.get_inputs()[0].name: x}
        return lambda: engine.run(None, feed)[0]

    return measure(folder, load)


def fit(folder: Path, threads: int, jit_compile: bool) -> Figures:
    import keras
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    facts = json.loads((folder / "facts.json").read_text())
    data = np.load(folder / "train_x.npy"), np.load(folder / "train_y.npy")
    options = {"batch_size": facts["batch"], "shuffle": False, "verbose": 0}
    imports_mb, start = memory_mb("VmRSS"), time.perf_counter()
    model = keras.saving.load_model(folder / "model.keras")
    model.jit_compile = jit_compile
    loss = model.fit(*data, **options).history["loss"][0]
    first_ms = (time.perf_counter() - start) * 1e3
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(*data, epochs=4, callbacks=[clock], **options)
    ms = (ends[-1] - ends[0]) * 1e3 / (3 * facts["steps"])
    return Figures(ms, first_ms, memory_mb("VmHWM") - imports_mb, abs(loss / facts["loss"] - 1))


TIMERS: dict[str, Callable[[Path, int], Figures]] = {
    **{
        timer.__name__: timer
        for timer in (tensorflow, tensorflow_graph, litert, openvino, onnxruntime)
    },
    "keras": lambda folder, threads: fit(folder, threads, jit_compile=False),
    "keras_xla": lambda folder, threads: fit(folder, threads, jit_compile=True),
}


def prepare(job: str, folder: Path) -> None:
    source = str(folder / "saved_model")
    if job == "prepare_graph":
        np.save(folder / "expected.npy", load_graph(folder, 1, np.load(folder / "x.npy"))())
    elif job == "convert_litert":
        import tensorflow as tf

        flatbuffer = tf.lite.TFLiteConverter.from_saved_model(source).convert()
        (folder / "model.tflite").write_bytes(flatbuffer)
    elif job == "convert_openvino":
        ov = import_openvino()
        ov.save_model(
            ov.Core().read_model(source), str(folder / "openvino.xml"), compress_to_fp16=False
        )
    elif job == "convert_onnxruntime":
        import tf2onnx.convert

        sys.argv[1:] = ["--saved-model", source, "--output", str(folder / "model.onnx")]
        tf2onnx.convert.main()
    else:
        import models

        {"prepare": models.prepare, "prepare_train": models.prepare_train}[job](folder)


def main(job: str, folder: str, threads: str) -> None:
    try:
        if job in TIMERS:
            print(json.dumps(asdict(TIMERS[job](Path(folder), int(threads)))))
        else:
            prepare(job, Path(folder))
    except ModuleNotFoundError as missing:
        print(missing, file=sys.stderr)
        sys.exit(NOT_INSTALLED)


if __name__ == "__main__":
    main(*sys.argv[1:])
