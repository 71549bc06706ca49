import json

from support.cli import report, trueshape
from support.models import Layers


def test_trace_has_the_steps_of_one_run_end_to_end(tmp_path):
    model = Layers([32, 32, 3]).conv("conv", 3, 4).pool("pool").save(tmp_path / "model")
    result = report("bench", model, "--runs", 1, "--trace", tmp_path / "trace.json")
    first, second = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert (first["name"], first["cat"], first["ts"]) == ("conv", "Conv", 0)
    assert (second["name"], second["cat"], second["ts"]) == ("pool", "MaxPool", first["dur"])
    assert result["peak_gflops"] > 0


def test_only_steps_that_multiply_get_a_share_of_the_peak(tmp_path):
    model = Layers([32, 32, 3]).conv("conv", 3, 4).pool("pool").save(tmp_path)
    lines = trueshape("bench", model, "--runs", 1).stdout.splitlines()
    shares = {words[1]: line.count("%") for line in lines if len(words := line.split()) > 3}
    assert (shares["conv"], shares["pool"]) == (2, 1)
