"""A command that meets a limit or a signal leaves all files as they were."""

import signal
import subprocess
import time

import numpy as np
import pytest

from support.cli import BINARY, data_arguments, report, trueshape
from support.faulty import constant, node, placeholder, write_graph
from support.models import Layers


@pytest.fixture
def endless(tmp_path):
    """A graph whose loop never ends, with the flags for its data."""
    frame = {"frame_name": 's: "loop"', "T": "type: DT_FLOAT"}
    nodes = [
        placeholder(),
        node("enter", "Enter", "x", **frame),
        node("merge", "Merge", "enter", "next"),
        node("same", "Equal", "merge", "merge"),
        node("go", "LoopCond", "same"),
        node("switch", "Switch", "merge", "go"),
        node("turn", "Neg", "switch:1"),
        node("next", "NextIteration", "turn"),
        node("y", "Exit", "switch"),
    ]
    graph = write_graph(tmp_path / "endless.pbtxt", nodes)
    return [graph, *data_arguments(tmp_path, [np.float32(1)])]


def test_a_loop_that_never_ends_meets_the_timeout(endless):
    [finding] = report("run", *endless, "--timeout", 0.05, status=1)["findings"]
    assert finding["message"] == f"{endless[0]}: gave up at the 0.05 s that --timeout allows"


def test_a_loop_whose_condition_cannot_change_is_refused(endless):
    frame = {"frame_name": 's: "loop"', "is_constant": "b: true"}
    graph = endless[0].read_text().replace('input: "same"', 'input: "always"')
    graph += constant("yes", "BOOL", "bool_val: true") + node("always", "Enter", "yes", **frame)
    endless[0].write_text(graph)
    [finding] = report("check", endless[0], "--output", "y", status=1)["findings"]
    assert "never ends" in finding["message"]


def test_one_tensor_past_the_limit_is_refused_before_it_is_made(tmp_path):
    model = Layers([1, 1, 1]).add("UpSampling2D", "up", size=[20_000] * 2).save(tmp_path)
    data = data_arguments(tmp_path, [np.ones((1, 1, 1, 1))])
    [finding] = report("run", model, *data, "--max-memory", "1G", status=1)["findings"]
    assert "the memory limit is 1024 MiB" in finding["message"]
    assert finding["help"] == "raise it with --max-memory"
    assert finding["cause"] == str(model / "model.json")


def whole(name, value, *sizes):
    return constant(name, "INT32", f"int_val: {value}", *sizes)


@pytest.mark.parametrize(
    "nodes",
    [
        [
            whole("count", 2**24),
            whole("shape", 1, 1),
            node("list", "TensorListReserve", "shape", "count", element_dtype="type: DT_FLOAT"),
            node("y", "TensorListStack", "list", "shape", element_dtype="type: DT_FLOAT"),
        ],
        [
            whole("one", 1),
            whole("end", 2**30),
            node("rows", "RaggedRange", "one", "end", "one"),
            node("y", "Neg", "rows:1"),
        ],
        [
            constant("none", "FLOAT", "", 0, 2**31, 1, 1),
            whole("size", 4, 2),
            node("y", "ResizeArea", "none", "size"),
        ],
    ],
    ids=["list", "ranges", "empty"],
)
def test_what_an_op_keeps_beside_its_tensors_is_refused_before_it_is_made(nodes, tmp_path):
    graph = write_graph(tmp_path / "vast.pbtxt", nodes)
    finding = report("run", graph, "--max-memory", "512M", status=1)["findings"][0]
    assert finding["code"] == "bad-file" and "memory" in finding["message"]
    assert finding["cause"] != "--max-memory"


def test_an_empty_array_whose_other_sizes_overflow(endless, tmp_path):
    with open(tmp_path / "x.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (2**62,) * 20 + (0,)}
        np.lib.format.write_array_header_1_0(file, header)
    [finding] = report("run", endless[0], "--input", file.name, status=1)["findings"]
    assert finding["cause"] == file.name and "impossible shape" in finding["message"]


def test_memory_that_grows_little_by_little_meets_the_limit(tmp_path):
    nodes = [placeholder(), constant("n0", "FLOAT", "float_val: 1")]
    nodes += [node(f"n{i + 1}", "AddV2", f"n{i}", "x") for i in range(100_000)]
    graph = write_graph(tmp_path / "long.pbtxt", nodes)
    [finding] = report("check", graph, "--max-memory", "16M", status=1)["findings"]
    assert finding["cause"] == "--max-memory"


@pytest.mark.parametrize("limit", [["--max-memory", "512"], ["--timeout", "0"]])
def test_a_limit_that_makes_no_sense(endless, limit):
    assert limit[0] in trueshape("check", endless[0], *limit, status=2).stderr


@pytest.mark.parametrize("ending", ["timeout", signal.SIGTERM])
def test_a_command_that_is_ended_leaves_no_litter(endless, tmp_path, ending):
    """The conversion is stuck in its trial run, with its result not yet in place."""
    before = sorted(tmp_path.iterdir())
    arguments = [BINARY, "convert", endless[0], "--to", "saved_model", "-o", tmp_path / "out"]
    if ending == "timeout":
        assert subprocess.run([*arguments, "--timeout", "0.3"]).returncode == 1
    else:
        with subprocess.Popen([*arguments, "--timeout", "600"]) as process:
            while not any(tmp_path.glob("*.part/new/saved_model.pb")) and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(ending)
        assert process.returncode == -ending
    assert sorted(tmp_path.iterdir()) == before
