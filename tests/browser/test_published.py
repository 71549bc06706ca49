"""Published models and both faulty detectors give the command's answers in Chromium."""

from pathlib import Path

import numpy as np
import pytest

from support.browser import Job, predict_in_chromium
from support.cli import ROOT, predict, report

FOLDER = Path(__file__).parent / "node_modules" / "@vladmandic" / "human" / "models"
BACKENDS = ["wasm", "webgpu"]
# With the outputs to compare, where the others are in an order that the last bits decide.
MODELS = {
    "antispoof": [],
    "blazeface": [],
    "emotion": [],
    "facemesh": [],
    "faceres": [],
    "handlandmark-lite": [],
    "iris": [],
    "liveness": [],
    "movenet-lightning": [],
    # A detector with loops and non-max suppression.
    "handtrack": ["Identity_4", "Identity_5", "Identity_6", "Identity_7"],
}
FAILURES = ROOT / "examples" / "failures"
DETECTORS = {
    "training-mode": [FAILURES / "training-mode" / "detector.pb"],
    "half-float": sorted((FAILURES / "half-float" / "model").iterdir(), reverse=True),
}


def image_for(model, height, width):
    [declared] = report("check", model)["inputs"]
    sizes = zip(declared["shape"][1:], (height, width, 3), strict=True)
    shape = [size if isinstance(size, int) else otherwise for size, otherwise in sizes]
    pixels = np.random.default_rng(0).uniform(0, 1, [1, *shape])
    return (pixels * (1 if declared["dtype"] == "float32" else 255)).astype(declared["dtype"])


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    jobs, expected = {}, {}
    for name in [*MODELS, *DETECTORS]:
        outputs = MODELS.get(name, [])
        files = DETECTORS.get(name, [FOLDER / f"{name}.json", FOLDER / f"{name}.bin"])
        x = image_for(files[0], *((768, 1024) if name == "half-float" else (160, 160)))
        flags = [word for output in outputs for word in ("--output", output)]
        expected[name] = list(predict(files[0], [x], folder, *flags).values())
        for backend in BACKENDS:
            jobs[name, backend] = Job(files, [("", x)], backend, {"outputs": outputs})
    return dict(zip(jobs, predict_in_chromium(jobs.values(), folder), strict=True)), expected


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", [*MODELS, *DETECTORS])
def test_the_answers_are_native(outcomes, name, backend):
    answers, expected = outcomes
    answer = answers[name, backend]
    assert (answer.error, answer.warnings) == (None, [])
    for ours, native in zip(answer.outputs, expected[name], strict=True):
        np.testing.assert_allclose(ours, native, 0, 1e-4 * np.abs(native).max())
    elsewhere = answer.kernels_on("cpu" if backend == "webgpu" else "webgpu")
    assert not any("Conv" in kernel for kernel in elsewhere)
