"""Typed columns through the estimators."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

import polytame as pt
from polytame.sklearn import (
    AdditiveClassifier,
    AdditiveRegressor,
    BasisFeatures,
    CalibratedClassifier,
    Calibrator,
)

K = np.arange(60)
EPOCH = 1_700_000_000_000_000_001


def parabola():
    return AdditiveRegressor(degree=2, penalty=None)


@pytest.mark.parametrize("start", [EPOCH, np.datetime64("2024-03-01T12:00:00.987654321")])
@pytest.mark.parametrize("rows", [60, 3000])
def test_long_integers_and_nanoseconds_keep_their_digits(tmp_path, start, rows):
    k, path = np.arange(rows)[::-1], tmp_path / "model.json"
    X, y = pd.DataFrame({"t": start + k, "b": k % 7 / 2}), (k / rows - 0.4) ** 2
    model = parabola().fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-9)
    assert_allclose(parabola().fit(dd.from_pandas(X, 3), y).predict(X), y, atol=1e-9)
    model.save(path)
    assert json.loads(path.read_text())["version"] == 2
    assert_array_equal(pt.load(path).predict(X), model.predict(X))
    assert model.effect("t").grid[0][0] == start
    model.plot(path=tmp_path / "effects.png")


@pytest.mark.parametrize(
    "table",
    [
        lambda t: pl.DataFrame({"t": t}),
        lambda t: pa.table({"t": t}),
        lambda t: pd.DataFrame({"t": pd.array(t)}),
        lambda t: [[np.nan if value is None else value] for value in t],
        lambda t: np.ma.masked_equal([[value or 0] for value in t], 0),
    ],
)
def test_long_integers_beside_nulls(table, tmp_path):
    X, y = table([*(EPOCH + K).tolist(), None, None]), [*(K - 4.0) ** 2, 7, 7]
    model = parabola().fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-7)
    model.plot(path=tmp_path / "effects.png")


def test_basis_features_refuse_to_round_integers():
    with pytest.raises(pt.InputError, match="would round"):
        BasisFeatures().fit(pd.DataFrame({"t": EPOCH + K, "b": K / 2}))


@pytest.mark.parametrize("levels", [[0, 1, 5], ["a", "b", "c"]])
@pytest.mark.parametrize("in_pandas", [False, True])
def test_arrow_dictionaries_are_categories_with_nulls(levels, in_pandas):
    X = pa.table({"c": pa.array([*levels, None] * 10).dictionary_encode()})
    X, y = X.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else X, [10, 30, 20, 70] * 10
    model = AdditiveRegressor().fit(X, y)
    assert set(model.model_.columns[0].levels) == {*map(str, levels), None}
    assert_allclose(model.predict(X), y, atol=1e-6)


def test_a_null_class_in_a_dictionary_is_refused():
    y = pa.array(["a", "b", None] * 20).dictionary_encode()
    for estimator, X in ((AdditiveClassifier(), K[:, None]), (Calibrator(), K)):
        with pytest.raises(pt.InputError, match="missing"):
            estimator.fit(X, y)


@pytest.mark.parametrize("trained, met", [("f4", "f8"), ("f8", "f4")])
@pytest.mark.parametrize("holder", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_categories_are_known_at_either_precision(trained, met, holder):
    X, y = np.tile([0.1, 1 / 3, 2.7], 10)[:, None], np.tile([10, 30, 20], 10)
    model = AdditiveRegressor(categorical=[0]).fit(holder(X.astype(trained)), y)
    assert_allclose(model.predict(holder(X.astype(met))), y, atol=1e-6)
    assert model.model_.columns[0].code_of("0.1000001") == -1


def test_indexes_in_different_orders_are_refused():
    X, y = pd.DataFrame({"a": K}), pd.Series(K % 2 + 1)
    counts = AdditiveRegressor(family="poisson").fit(X, y)
    for call in [
        lambda: AdditiveRegressor().fit(X, y[::-1]),
        lambda: AdditiveRegressor(family="poisson").fit(X, y, exposure=y[::-1]),
        lambda: AdditiveClassifier().fit(X, y, sample_weight=y[::-1]),
        lambda: counts.predict(X, exposure=y[::-1]),
        lambda: counts.score(X, y[::-1]),
        lambda: Calibrator().fit(X.a, y[::-1]),
        lambda: CalibratedClassifier(GaussianNB()).fit(X, y[::-1]),
    ]:
        with pytest.raises(pt.InputError, match="different orders"):
            call()


def test_quantities_are_refused():
    X = K[:, None] + 0.0
    lengths = pint.Quantity(X, "cm")
    for call in [
        lambda: parabola().fit(lengths, K),
        lambda: parabola().fit(X, lengths[:, 0]),
        lambda: parabola().fit(X, K).predict(lengths),
        lambda: BasisFeatures().fit(X).transform(lengths),
        lambda: Calibrator().fit(lengths[:, 0], K % 2),
    ]:
        with pytest.raises(pt.InputError, match="is a quantity in"):
            call()
