"""Putting cases to the trueshape binary, and comparing what it says with TensorFlow's answers."""

import dataclasses
import json
import random
import re
import subprocess

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from support.cli import BINARY

from .cases import Case, Piece
from .draw import BFLOAT16, STRING, Draw

SHARE_SPOILT = 0.25

# A few roundings of each type, of numbers near 1. TensorFlow's own functions of float32 are
# polynomials that are good to some tens of roundings.
TOLERANCES = {
    np.dtype("float16"): 4e-3,
    BFLOAT16: 3e-2,
    np.dtype("float32"): 1e-5,
    np.dtype("complex64"): 1e-5,
    np.dtype("float64"): 1e-11,
}


@dataclasses.dataclass
class Trial:
    case: Case
    piece: Piece
    expected: list | None  # None if TensorFlow refuses
    refusal: str = ""


def disagreements(op, generators, seed, count, folder):
    """Draws `count` cases from each generator, and describes each that Trueshape gets wrong."""
    drawn = [
        _make_trial(generate, Draw(op, f"{op} {generate.__name__} {seed} {i}"), f"case{g}_{i}")
        for g, generate in enumerate(generators)
        for i in range(count)
    ]
    trials = [trial for trial in drawn if trial]
    valid = [trial for trial in trials if trial.expected is not None]
    refusals = [trial.refusal for trial in trials]
    assert len(valid) * 4 >= len(drawn), f"TensorFlow runs too few of the cases: {refusals}"
    assert any(node.op == op for trial in valid for node in trial.piece.graph.node), (
        f"no case uses {op}"
    )
    problems = _judge_valid(valid, folder)
    for trial in trials:
        if trial.expected is None:
            problems += _judge_invalid(trial, folder)
    return problems


def _make_trial(generate, draw, name):
    case = generate(draw)
    if draw.flag(SHARE_SPOILT):
        case = case.spoilt(draw)
    layout = random.Random(draw.random.random())
    try:
        expected = case.expected()[: case.output_count]
    except (tf.errors.UnimplementedError, tf.errors.NotFoundError):
        return None  # a gap in TensorFlow's kernels says nothing of the call
    except tf.errors.OpError as error:
        return Trial(case, case.piece(name, None, layout), None, error.message.strip())
    return Trial(case, case.piece(name, len(expected), layout), expected)


def _as_stored(x):
    """`x` as a NumPy file holds it."""
    return np.asarray(x).astype({BFLOAT16: np.float32, STRING: bytes}.get(x.dtype, x.dtype))


def _write_model(trials, folder):
    """One SavedModel of all the trials."""
    model = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta_graph = model.meta_graphs.add()
    meta_graph.meta_info_def.tags.append("serve")
    meta_graph.graph_def.versions.producer = tf.version.GRAPH_DEF_VERSION
    initializers = [
        f"^{name.split(':')[0]}" for trial in trials for name in trial.piece.initializers
    ]
    meta_graph.graph_def.node.add(name="init", op="NoOp", input=initializers)
    meta_graph.collection_def["legacy_init_op"].node_list.value.append("init")
    for trial in trials:
        meta_graph.graph_def.MergeFrom(trial.piece.graph)
    (folder / "saved_model.pb").write_bytes(model.SerializeToString())


def _trueshape(command, trials, folder):
    """The exit status and the report of `run` or `check`."""
    _write_model(trials, folder)
    arguments = [command, folder, "--json"]
    arguments += [part for t in trials for name in t.piece.outputs for part in ("--output", name)]
    feeds = {name: _as_stored(x) for trial in trials for name, x in trial.piece.feeds.items()}
    if command == "run":
        np.savez(folder / "in.npz", **feeds)
        arguments += ["--threads", "1", "-o", folder / "out.npz"]
        arguments += ["--input", folder / "in.npz"] if feeds else []
    done = subprocess.run([BINARY, *arguments], capture_output=True, timeout=120)
    if done.returncode not in (0, 1, 3):
        crash = {
            "code": "internal-error",
            "message": f"exit {done.returncode} {done.stdout + done.stderr}",
        }
        return done.returncode, {"findings": [crash]}
    return done.returncode, json.loads(done.stdout)


def _findings(report):
    return "; ".join(f"{f['code']}: {f['message']}" for f in report.get("findings", []))


def _judge_invalid(trial, folder):
    status, report = _trueshape("run", [trial], folder)
    if status == 1 and "internal-error" not in _findings(report):
        return []
    refusal = trial.refusal[-300:]
    return [f"{trial.case}\n  is invalid ({refusal}), but: exit {status} {_findings(report)}"]


def _judge_valid(trials, folder):
    """Judges the trials together, and in halves if one of them stops the rest."""
    trials = [trial for trial in trials if trial.piece.outputs]
    if not trials:
        return []
    status, report = _trueshape("run", trials, folder)
    if status == 0:
        status, report = _trueshape("check", trials, folder)
        # Free sizes may leave `check` unable to tell, but it must not find a fault.
        if status in (0, 3):
            return _compare_all(trials, report, folder)
    if len(trials) > 1:
        half = len(trials) // 2
        return _judge_valid(trials[:half], folder) + _judge_valid(trials[half:], folder)
    if (
        status == 1
        and "internal-error" not in _findings(report)
        and trials[0].case.cannot_be_built()
    ):
        return []  # TensorFlow is of two minds
    return [f"{trials[0].case}\n  is valid, but: exit {status} {_findings(report)}"]


def _compare_all(trials, report, folder):
    feeds = {name: x for trial in trials for name, x in trial.piece.feeds.items()}
    sizes = {
        symbol: size
        for declared in report["inputs"]
        for symbol, size in zip(
            declared["shape"], feeds[declared["name"].removesuffix(":0")].shape, strict=True
        )
        if isinstance(symbol, str)
    }
    problems = [
        f"`check` requires {demand}, which valid data breaks: {sizes}"
        for demand in report["requires"]
        if _evaluate(demand, sizes) is False
    ]
    with np.load(folder / "out.npz") as arrays:
        results = zip(arrays.values(), report["outputs"], strict=True)
        for trial in trials:
            ours = [next(results) for _ in trial.expected]
            try:
                for (_, foretold), expected in zip(ours, trial.expected, strict=True):
                    if not _lies_outside_the_forecast(trial, report):
                        _compare_shape(foretold["shape"], expected, sizes)
                _compare(trial.case, [array for array, _ in ours], trial.expected)
            except AssertionError as error:
                problems.append(f"{trial.case}\n  {error}")
    return problems


def _lies_outside_the_forecast(trial, report):
    """A note says that what follows a Squeeze without axes is checked for sizes above 1."""
    notes = [f for f in report["findings"] if f["severity"] == "note"]
    return any(
        note["code"] == "unknown-rank" and "Squeeze" in note["message"] for note in notes
    ) and any(1 in x.shape for x in trial.piece.feeds.values())


def _evaluate(expression, sizes):
    """The value of a size or a requirement in a report; None if it depends on data."""
    functions = {
        "__builtins__": {},
        "len": len,
        "min": min,
        "max": max,
        "broadcast": lambda a, b: b if a == 1 else a,
    }
    python = re.sub(
        r"(.*) == (.*), or one of them is 1", r"len({\1, \2} - {1}) < 2", str(expression)
    )
    try:
        return eval(python, functions, sizes)
    except (NameError, ZeroDivisionError):
        return None


def _compare_shape(foretold, expected, sizes):
    if foretold is None:
        return
    values = [_evaluate(size, sizes) for size in foretold]
    assert len(values) == expected.ndim and all(
        value in (None, size) for value, size in zip(values, expected.shape, strict=True)
    ), f"`check` foretold {foretold}, which is {values}, for {list(expected.shape)}"


def _compare(case, ours, expected):
    theirs = [_as_stored(x) for x in expected]
    for number, (a, b) in enumerate(zip(ours, theirs, strict=True)):
        same_type = a.dtype == b.dtype or a.dtype.kind == b.dtype.kind == "S"
        assert same_type and a.shape == b.shape, (
            f"output {number} is {a.dtype}{a.shape}, not {b.dtype}{b.shape}"
        )
    if case.verify:
        return case.verify(ours, theirs)
    for number, (a, b) in enumerate(zip(ours, theirs, strict=True)):
        if tolerance := TOLERANCES.get(expected[number].dtype):
            tolerance *= case.slack
            wide = np.result_type(a.dtype, np.float64)
            agree = np.isclose(a.astype(wide), b.astype(wide), tolerance, tolerance, equal_nan=True)
        else:
            agree = a == b
        wrong = np.flatnonzero(~agree)[:4]
        assert wrong.size == 0, (
            f"output {number} has {a.flat[wrong]} for {b.flat[wrong]} at {wrong}"
        )
