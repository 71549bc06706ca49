"""How Python's values cross to the engine and back."""

import os
import sys

import numpy as np
import pytest
import trueshape
from numpy.testing import assert_array_equal

from support.models import Layers

X = np.random.default_rng(0).random((5, 4), "float32")


@pytest.fixture
def path(tmp_path):
    return Layers([4]).dense("y", 4, 2).save(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threads": 0}, "`threads` is a whole number from 1 to 1024, not 0"),
        ({"threads": 1.5}, "`threads` is a whole number from 1 to 1024, not 1.5"),
        ({"threads": True}, "`threads` is a whole number from 1 to 1024, not true"),
        ({"threads": [2]}, "`threads` is a whole number from 1 to 1024, not a list"),
        ({"seed": 2**70}, "`seed` is a whole number from 0 up, not 1.18"),
        ({"signature": 3}, "`signature` is a string, not 3"),
        ({"outputs": [None]}, "`outputs` is a string, not nothing"),
        ({"tags": [object()]}, "`tags` is a string, not an object"),
        ({"shapes": [-2, 4]}, "`shapes` is a whole number from -1 up, not -2"),
    ],
)
def test_a_bad_argument_is_named(path, settings, message):
    with pytest.raises(trueshape.Error) as raised:
        trueshape.load(path, **settings)
    [finding] = raised.value.findings
    assert finding.code == "usage"
    assert message in finding.message


def test_numpy_scalars_serve_as_numbers(path):
    model = trueshape.load(path, shapes=np.array([-1, 4]), threads=np.uint8(1), seed=2**62)
    assert_array_equal(model.predict(X, batch_size=np.array(5)), model.predict(X))
    model.compile("sgd", "mse", learning_rate=np.float32(0.5))
    assert model.optimizer.learning_rate == 0.5


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_path_need_not_be_utf_8(path):
    renamed = path.rename(path.with_name(os.fsdecode(b"caf\xe9")))
    assert trueshape.load(renamed).predict(X).shape == (5, 2)
    assert "caf\ufffd" in trueshape.check(renamed / "absent").findings[0].message
