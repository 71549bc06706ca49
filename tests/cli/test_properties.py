"""What `check` says of free sizes is what `run` does. TRUESHAPE_MODELS sets how many are tried."""

import os

import numpy as np

from support.cli import data_arguments, report
from support.random_models import expected_shape, random_model

MODELS = int(os.environ.get("TRUESHAPE_MODELS", "300"))


def test_check_foretells_run(tmp_path):
    runs = 0
    for seed in range(MODELS):
        model, shape = random_model(seed)
        model.save(tmp_path)
        foretold = expected_shape(report("check", tmp_path, status=None), shape)
        data = data_arguments(tmp_path, [np.ones(shape, "float32")])
        ran = report("run", tmp_path, *data, "--threads", 1, status=None)
        assert foretold == (ran["outputs"][0]["shape"] if ran["verdict"] == "ok" else None), seed
        runs += foretold is not None
    assert 0.2 < runs / MODELS < 0.9, "both outcomes should be common"
