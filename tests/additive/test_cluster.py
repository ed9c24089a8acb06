import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polytame as pt
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(3000, 3))
Y = np.sin(4 * X[:, 0]) + 3 * X[:, 1] * X[:, 2] + 0.1 * RNG.normal(size=len(X))


@pytest.fixture
def serial():
    with dask.config.set(scheduler="synchronous"):
        yield


def test_arrays_give_the_model_in_memory(cluster):
    weights = np.r_[np.zeros(300), np.full(300, 2), RNG.uniform(1, 9, 2400)]
    model = AdditiveRegressor(shape={1: "increasing"})
    whole = model.fit(X, Y, weights).model_
    lazy = da.from_array(X, (300, 2))
    model.fit(lazy, da.from_array(Y, 700), weights)
    assert "x1 × x2" in model.term_names_ and model.certify()
    assert (model.summary().rows_used, model.summary().y) == (2700, "y")
    assert_allclose(model.predict(lazy).compute(), whole.predict(X), atol=1e-6)
    limits = dask.compute(*model.predict_interval(lazy, 0.5))
    assert_allclose(limits, whole.prediction_interval(X, 0.5), atol=1e-6)


def test_sketched_quantiles_move_the_model_less_than_its_error(cluster):
    X = RNG.lognormal(size=(20_000, 2))
    y = np.log1p(X).sum(axis=1) + RNG.normal(size=len(X))
    whole = AdditiveRegressor().fit(X, y).predict(X)
    parts = AdditiveRegressor().fit(da.from_array(X, (5000, 2)), y).predict(X)
    assert np.std(parts - whole) < 0.1 * np.std(whole - np.log1p(X).sum(axis=1))


def test_a_shuffled_frame_with_classes_text_dates_and_gaps(cluster):
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2020") + pd.to_timedelta(400 * X[:, 0], "D"),
            "size": np.where(X[:, 1] < 0.1, np.nan, X[:, 1]),
            "site": np.array(["a", "b", None])[(3 * X[:, 2]).astype(int)],
        }
    )
    grades = np.array(["low", "middle", "top"])[np.digitize(Y, [0.5, 1.3])]
    frame = dd.from_pandas(table.assign(grade=grades), npartitions=4).shuffle("grade")
    model = AdditiveClassifier(interactions=None).fit(frame[list(table)], frame["grade"])
    whole = AdditiveClassifier(interactions=None).fit(table, grades)
    assert model.feature_names_in_.tolist() == list(table) and model.summary().y == "grade"
    lazy = dd.from_pandas(table, npartitions=3)
    assert_allclose(model.predict_proba(lazy).compute(), whole.predict_proba(table), atol=1e-6)
    assert_array_equal(lazy.assign(guess=model.predict(lazy))["guess"], whole.predict(table))


def test_a_worker_that_dies_part_way_changes_nothing(cluster, tmp_path):
    def fatal_on_the_fourth_pass(block, block_id=None):
        if block_id == (2,):
            with open(tmp_path / "passes", "a") as tally:
                tally.write("|")
            if (tmp_path / "passes").read_text() == "||||":
                os._exit(1)
        return block

    y = da.from_array(Y, 750).map_blocks(fatal_on_the_fourth_pass, meta=np.empty(0))
    model = AdditiveRegressor(interactions=None).fit(da.from_array(X, (750, 3)), y)
    whole = AdditiveRegressor(interactions=None).fit(X, Y)
    assert_allclose(model.predict(X), whole.predict(X), atol=1e-6)
    assert len((tmp_path / "passes").read_text()) > 4


def test_what_reaches_the_client_does_not_grow_with_the_rows():
    def received(rows):
        sizes = []

        def scheduler(graph, keys, **options):
            results = dask.get(graph, keys)
            sizes.append(len(pickle.dumps(results)))
            return results

        X = da.random.default_rng(0).random((rows, 2), chunks=(rows // 4, 2))
        with dask.config.set(scheduler=scheduler):
            AdditiveClassifier(degree=2).fit(X, (X[:, 0] * 1000) % 1 < X[:, 1])
        return max(sizes)

    assert received(200_000) < 1.1 * received(20_000)


def test_exposure_and_empty_partitions(serial):
    table = pd.DataFrame({"a": np.sort(X[:, 0]), "years": 1 + X[:, 1], "claims": RNG.poisson(Y**2)})
    frame, kept = dd.from_pandas(table, npartitions=4).query("a > 0.4"), table.query("a > 0.4")
    whole = AdditiveRegressor(family="poisson").fit(kept[["a"]], kept.claims, exposure=kept.years)
    for y, years in ((frame[["claims"]], frame.years), (frame.claims.values, kept.years)):
        model = AdditiveRegressor(family="poisson").fit(frame[["a"]], y, exposure=years)
        expected = whole.predict(kept[["a"]], kept.years)
        assert_allclose(model.predict(frame[["a"]], years).compute(), expected, rtol=1e-6)


def test_predictions_wait_until_they_are_asked_for(serial):
    model, calls = AdditiveRegressor(degree=1).fit(X, Y), []
    lazy = da.from_array(X, 1000).map_blocks(lambda b: calls.append(1) or b, meta=X[:0])
    predictions, parts = model.predict(lazy), model.contributions(lazy)
    assert (predictions.shape, parts.shape, calls) == ((3000,), (3000, 3), [])
    assert_allclose(parts.compute(), model.contributions(X))
    with pytest.raises(ValueError, match="2 features"):
        model.predict(lazy[:, :2])


@pytest.mark.parametrize("cells", [["a", "b"], [np.datetime64("2020"), np.datetime64("2021")]])
def test_a_partition_of_missing_values_takes_the_kind_of_the_others(serial, cells):
    column, y = np.array([None] * 20 + cells * 10, object)[:, None], np.r_[[5] * 20, [1, 2] * 10]
    model = AdditiveRegressor().fit(da.from_array(column, (20, 1)), y + X[:40, 0])
    whole = AdditiveRegressor().fit(column, y + X[:40, 0])
    assert_allclose(model.predict(column), whole.predict(column))


def test_predictions_rejoin_a_frame_whose_index_repeats(serial):
    table = pd.DataFrame({"a": X[:, 0], "y": Y}, index=np.arange(3000) % 1000)
    frame = dd.from_pandas(table, npartitions=3, sort=False).clear_divisions()
    frame = frame.shuffle("y", shuffle_method="tasks")
    model = AdditiveRegressor().fit(frame[["a"]], frame.y)
    joined = frame.assign(fitted=model.predict(frame[["a"]])).compute()
    assert_allclose(
        joined.fitted, AdditiveRegressor().fit(X[:, :1], Y).predict(joined.values[:, :1])
    )
    with pytest.raises(pt.InputError, match="partitioned differently"):
        model.fit(frame[["a"]], frame.y.repartition(npartitions=2))


def test_bad_input_is_named(serial):
    lazy, fit = da.from_array(X, 1000), AdditiveRegressor().fit
    mixed = da.from_array(np.array([["a"], ["b"], [1], [2]], object), (2, 1))
    for arguments, message in [
        ((lazy, np.where(np.arange(3000) == 2500, np.nan, Y)), r"partition 2 .* y is missing"),
        ((lazy, Y[1:]), "3000 rows, but y has 2999"),
        ((lazy, lazy), "y must be one column"),
        ((lazy[:, 0], Y), "makes one column"),
        ((lazy, Y, 0.0), "Every weight is zero"),
        ((lazy[:0], Y[:0]), "no rows"),
        ((mixed, Y[:4]), "numbers in some partitions and text in others"),
        ((lazy * np.inf, Y), "infinity"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            fit(*arguments)
    for y, message in [(Y, "over 1000 classes"), (np.where(Y > 1, np.nan, 0), "y is missing")]:
        with pytest.raises(pt.InputError, match=message):
            AdditiveClassifier().fit(lazy, da.from_array(y, 1000))
