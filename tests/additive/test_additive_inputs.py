import numpy as np
import pandas as pd
import polars as pl
import pytest

from polytame.errors import InputError
from polytame.models.additive.fitting import fit_additive


@pytest.fixture
def frame(rng):
    table = pd.DataFrame(
        {
            "day": pd.date_range("2020", periods=200, tz="UTC"),
            "kind": rng.choice(["a", "b", None], 200),
            "count": pd.array([None, 1, 2, 3] * 50, dtype="Int64"),
            "size": rng.lognormal(0, 3, 200),
            "flag": rng.uniform(size=200) < 0.5,
            "empty": np.nan,
            "same": 7,
        }
    )
    table["copy"] = table["size"]
    y = np.arange(200) / 50 + table.kind.isna() + 2 * table["count"].isna() + np.log(table["size"])
    return table, y.to_numpy(float)


def test_every_kind_of_column_in_every_container(frame):
    table, y = frame
    predicted = fit_additive(table, y).predict(table)
    assert np.std(predicted - y) < 0.1 * np.std(y)
    for other in (pl.from_pandas(table), table.to_numpy(), dict(table.items())):
        np.testing.assert_allclose(fit_additive(other, y).predict(other), predicted, atol=1e-6)


def test_columns_are_matched_by_name(frame):
    table, y = frame
    model = fit_additive(table, y)
    assert (model.predict(table[table.columns[::-1]].assign(y=y)) == model.predict(table)).all()
    with pytest.raises(InputError, match="lacks the columns day"):
        model.predict(table.drop(columns="day"))


@pytest.mark.parametrize("repeats", [1, 5])
def test_category_codes_are_not_interpolated(repeats):
    model = fit_additive([[0], [1], [5]] * repeats, [10, 20, 30] * repeats, categorical=[0])
    np.testing.assert_allclose(model.predict([[0], [1.0], [5], [4]]), [10, 20, 30, 20], atol=1e-5)


def test_missing_values_have_their_own_effect(rng):
    x = rng.uniform(size=200)
    gaps = np.arange(200) % 4 == 0
    y = np.where(gaps, 9, x)
    for column in (np.where(gaps, np.nan, x), np.ma.array(x, mask=gaps)):
        predicted = fit_additive({"x": column}, y).predict({"x": [None, 0.3]})
        np.testing.assert_allclose(predicted, [9, 0.3], atol=1e-5)
    unprepared = fit_additive({"x": x}, x).predict({"x": [np.nan]})
    assert unprepared == pytest.approx(np.median(x), abs=0.01)


def test_dates_may_come_in_another_unit_or_as_text():
    days = np.datetime64("2024-01-01") + np.arange(30)
    model = fit_additive({"t": days}, (np.arange(30) - 4.0) ** 2)
    for given in (days[[9]].astype("M8[ns]"), ["2024-01-10"]):
        assert model.predict({"t": given}) == pytest.approx(25, abs=1e-3)


def test_units_do_not_matter(rng):
    X = rng.normal(size=(100, 2))
    y = rng.normal(X[:, 0] * X[:, 1], 0.2)
    moved = X * [1e-100, 60] + [0, 1.7e9]
    scaled = fit_additive(moved, 1e80 * y).predict(moved) / 1e80
    np.testing.assert_allclose(scaled, fit_additive(X, y).predict(X), atol=1e-5)


def test_constant_columns_or_y_give_the_mean():
    assert fit_additive([[1], [1]], [2, 4]).predict([[9]]) == 3
    assert fit_additive([[1], [2], [3]], [5, 5, 5]).predict([[9]]) == 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": [1, np.nan, 3]}, "row 1"),
        ({"y": [1e200, 0, 3]}, "units"),
        ({"X": {"a": [1, np.inf, 3]}}, "infinity"),
        ({"X": {"a": [1, "?", 3]}}, "mixes numbers with text"),
        ({"weights": [1, -1, 1]}, "negative"),
        ({"exposure": [1, 1, 1]}, "Poisson"),
        ({"family": "poisson", "exposure": [1, 0, 1]}, "positive"),
        ({"family": "gamma", "y": [0, 1, 2]}, "positive"),
        ({"family": "normal"}, "gaussian"),
        ({"shape": "increasing"}, "must map columns"),
        ({"shape": {"c": "convex"}}, "the columns are a, b"),
        ({"shape": {"b": "convex"}}, "categories"),
        ({"shape": {"a": ("convex", "concave")}}, "cannot be"),
        ({"interactions": [("a", "a")]}, "different"),
        ({"penalty": None}, "needs a degree"),
    ],
)
def test_refusals_name_the_cause(changes, message):
    with pytest.raises(InputError, match=message):
        fit_additive(**{"X": {"a": [1, 2, 3], "b": ["u", "v", "u"]}, "y": [1, 2, 3]} | changes)
