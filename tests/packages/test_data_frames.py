"""pandas's DataFrames and Series as a model's data."""

import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import trueshape
from numpy.testing import assert_allclose

from support.packages import EXAMPLES, run

L = keras.layers
TABLE = pd.DataFrame(
    {
        "city": ["a", "b", "c"],
        "age": pd.array([30, 40, 50], "Int64"),
        "paid": [True, False, True],
        "grade": pd.Categorical([3, 1, 3]),
        "place": [[1, 2], [3, 4], [5, 6]],
    },
    index=[7, 5, 9],
)
NUMBERS = np.float32([[30, 1, 3], [40, 0, 1], [50, 1, 3]])


def loaded(model, folder):
    model.save(folder / "model.keras")
    return trueshape.load(folder / "model.keras")


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    model = keras.Sequential([keras.Input((3,), name="age"), L.Dense(1)])
    model.compile("sgd", "mse")
    return model, loaded(model, tmp_path_factory.mktemp("flat"))


@pytest.fixture(scope="module")
def by_name(tmp_path_factory):
    age, place = keras.Input((1,), name="age"), keras.Input((2,), name="place")
    city = keras.Input((1,), dtype="string", name="city")
    coded = L.StringLookup(vocabulary=["a", "b"], output_mode="one_hot")(city)
    joined = L.Concatenate()([age, place, coded])
    model = keras.Model([age, place, city], [L.Dense(1, name=n)(joined) for n in ("paid", "grade")])
    model.compile("sgd", ["mse", "mae"])
    return model, loaded(model, tmp_path_factory.mktemp("by_name"))


def test_a_frame_is_one_array_for_one_input(flat):
    theirs, ours = flat
    frame = TABLE[["age", "paid", "grade"]]
    for data in (frame, frame.astype(object), frame.astype("Float64"), pd.DataFrame(NUMBERS)):
        assert_allclose(ours.predict(data), theirs(NUMBERS), rtol=1e-5)
    dummies = pd.get_dummies(TABLE[["city"]])
    assert_allclose(ours(dummies), theirs.predict(dummies, verbose=0), rtol=1e-5)
    expected = theirs.test_on_batch(NUMBERS, NUMBERS[:, 1])
    for labels in (TABLE["paid"], TABLE[["paid"]], TABLE["paid"].astype("boolean")):
        assert_allclose(ours.evaluate(frame, labels), expected, rtol=1e-5)


def test_columns_go_to_the_inputs_and_outputs_of_their_names(by_name):
    theirs, ours = by_name
    x = [NUMBERS[:, :1], np.float32(TABLE["place"].tolist()), tf.constant([["a"], ["b"], ["c"]])]
    columns = {name: TABLE[name] for name in ("city", "place", "age")}
    for data in (TABLE, TABLE.astype({"city": "category"}), columns, iter([TABLE[:2], TABLE[2:]])):
        assert_allclose(ours.predict(data), theirs.predict_on_batch(x), rtol=1e-5)
    expected = theirs.test_on_batch(x, [NUMBERS[:, 1:2], NUMBERS[:, 2:]])
    assert_allclose(ours.evaluate(TABLE, TABLE), expected, rtol=1e-5)
    assert ours.check(TABLE, TABLE).ok
    assert trueshape.check(theirs, TABLE, TABLE).ok


@pytest.mark.parametrize(
    ("frame", "said"),
    [
        (TABLE[["age", "city", "paid"]], "text in `city`"),
        (TABLE[["grade", "place"]], "column `place` are arrays"),
        (TABLE[["paid"]].assign(when=pd.Timestamp(2020, 1, 1)), "`when` holds Timestamp"),
        (TABLE[["paid"]].assign(n=pd.array([1, None, 2], "Int64")), "`n` has no value in row 5"),
        (TABLE[["paid"]].assign(size=[1, "2", 3]), "`size` mixes text"),
    ],
)
def test_an_unusable_column_is_named(flat, frame, said):
    with pytest.raises(ValueError, match=said):
        flat[1].predict(frame)


@pytest.mark.parametrize(
    ("frame", "said"),
    [
        (TABLE.drop(columns="city"), "no column for `city`"),
        (TABLE.rename(columns={"paid": "age"}), "2 columns named `age`"),
        (TABLE.assign(city=["a", None, "b"]), "`city` has no value in row 5"),
        (TABLE.assign(place=[[1], [2, 3], [4]]), "`place` differ in shape"),
        (TABLE.assign(age=["30", "40", "?"]), "`age`"),
    ],
)
def test_a_column_that_cannot_feed_its_input_is_named(by_name, frame, said):
    with pytest.raises(ValueError, match=said):
        by_name[1].predict(frame)


def test_pandas_is_not_imported():
    program = """import sys
sys.path.insert(0, sys.argv[1])
import numpy, trueshape
trueshape.load(sys.argv[2]).predict([numpy.zeros((1, 32, 32, 3))])
print("pandas" in sys.modules)"""
    site = Path(trueshape.__file__).parents[1]
    assert run(sys.executable, "-c", program, site, EXAMPLES / "shapes.keras") == "False\n"
