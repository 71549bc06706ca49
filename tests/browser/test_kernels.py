"""The WGSL kernels, and the relaxed SIMD ones, give TensorFlow's answers."""

import numpy as np
import pytest
import tensorflow as tf

from browser.kernel_programs import PROGRAMS
from conformance.graph_files import new_graph, save_frozen, session, v1
from support.browser import Job, predict_in_chromium

CASES = [
    (program, channels, backend)
    for program in PROGRAMS
    for channels in (3, 8)
    for backend in ("webgpu", "wasm")
]


def prepare(program, channels, backend, folder):
    x = np.random.default_rng(0).normal(0, 1, (2, 9, 7, channels)).astype("float32")
    with new_graph() as graph:
        image = v1.placeholder(tf.float32, x.shape, "x")
        results = [tf.identity(y, f"y{i}") for i, y in enumerate(program(image, channels))]
    with session(graph) as running:
        expected = running.run(results, {image: x})
    path = folder / f"{program.__name__}-{channels}.pb"
    save_frozen(graph.as_graph_def(), path)
    options = {"outputs": [result.name for result in results]}
    return Job([path], [("", x)], backend, options, fewest_elements=0), expected


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    jobs, expected = zip(*(prepare(*case, folder) for case in CASES), strict=True)
    answers = predict_in_chromium(jobs, folder)
    return dict(zip(CASES, zip(answers, expected, strict=True), strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0].__name__}-{case[1]}-{case[2]}")
def test_kernels(outcomes, case):
    answer, expected = outcomes[case]
    assert (answer.error, answer.warnings) == (None, [])
    assert answer.kernels_on("cpu" if case[2] == "webgpu" else "webgpu") == []
    for number, (ours, theirs) in enumerate(zip(answer.outputs, expected, strict=True)):
        scale = np.abs(theirs[np.isfinite(theirs)].astype("float32")).max()
        np.testing.assert_allclose(ours, theirs, 0, 1e-5 * scale, err_msg=f"y{number}", strict=True)
