"""Conditional quantiles, against the closed forms of the laws that made the rows."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import d2_pinball_score, mean_pinball_loss

import polytame as pt
from polytame.sklearn import AdditiveRegressor


def trend(X):
    return np.sin(5 * X[:, 0]) + 2 * X[:, 1]


# Each gives the quantile u at the rows X, and has the mean error that is allowed.
LAWS = {
    "normal": (lambda X, u: trend(X) + 0.5 * stats.norm.ppf(u), 0.06),
    "growing": (lambda X, u: trend(X) + (0.1 + X[:, 1]) * stats.norm.ppf(u), 0.06),
    "skewed": (lambda X, u: trend(X) + (0.1 + X[:, 2]) * stats.expon.ppf(u), 0.12),
    "cauchy": (lambda X, u: trend(X) + 0.1 * stats.cauchy.ppf(u), 0.07),
    "slips": (lambda X, u: trend(X) + 0.02 * stats.norm.ppf(u) + 1e4 * (u > 0.97), 0.01),
    "noiseless": (lambda X, u: trend(X), 1e-3),
}


def estimator(q, **options):
    return AdditiveRegressor(loss=pt.Quantile(q), **options)


@pytest.mark.parametrize("q", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("name", LAWS)
def test_the_true_quantile_is_found(rng, name, q):
    (law, allowed), X, new = LAWS[name], rng.random((3000, 3)), rng.random((20_000, 3))
    found = estimator(q).fit(X, law(X, rng.random(len(X)))).predict(new)
    assert np.abs(found - law(new, q)).mean() < allowed
    if name != "noiseless":
        assert np.mean(law(new, rng.random(len(new))) < found) == pytest.approx(q, abs=0.025)


def test_noise_that_changes_its_shape_narrows_the_kernel(rng):
    X, u = rng.random((8000, 1)), rng.random(8000)
    y = np.where(X[:, 0] > 0.5, stats.expon.ppf(u), -stats.expon.ppf(1 - u))
    found = estimator(0.9).fit(X, y).predict([[0.2], [0.8]])
    assert_allclose(found, [np.log(0.9), np.log(10)], atol=0.15)


def test_a_pair_that_only_the_spread_shows(rng):
    X = rng.random((4000, 3))
    model = estimator(0.9).fit(X, (0.2 + 3 * X[:, 0] * X[:, 1]) * rng.normal(size=len(X)))
    assert "x0 × x1" in model.term_names_


def test_many_levels_keep_their_share_below(rng):
    effects, (given, held) = rng.normal(size=400), rng.integers(400, size=(2, 6000))
    model = estimator(0.8).fit(pd.DataFrame({"c": given.astype(str)}), rng.normal(effects[given]))
    found = model.predict(pd.DataFrame({"c": held.astype(str)}))
    assert np.mean(rng.normal(effects[held]) < found) == pytest.approx(0.8, abs=0.025)
    assert np.std(found - effects[held]) < 0.35


def test_a_line_is_near_that_of_the_linear_programme(rng):
    X = rng.random((1000, 2))
    y = X @ [2, -1] + (1 + X[:, 0]) * rng.normal(size=len(X))
    ours, exact = estimator(0.8, degree=1, penalty=None), QuantileRegressor(quantile=0.8, alpha=0)
    losses = [mean_pinball_loss(y, each.fit(X, y).predict(X), alpha=0.8) for each in (ours, exact)]
    assert losses[0] < 1.005 * losses[1]


def test_weights_pull_as_repeated_rows_do(rng):
    X, counts = rng.random((300, 2)), rng.integers(4, size=300)
    y = trend(X) + rng.exponential(size=300)
    repeated = estimator(0.7).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(estimator(0.7).fit(X, y, counts).predict(X), repeated.predict(X), atol=1e-6)


def test_shapes_dask_files_exports_and_reports(rng, tmp_path):
    table = pd.DataFrame({"x": rng.random(1500), "kind": rng.choice(list("abc"), 1500)})
    y = (table.x * (1 + 2 * (table.kind == "a")) * rng.lognormal(0, 0.4, 1500)).rename("y")
    model = estimator(0.9, shape={"x": "increasing"}).fit(table, y)
    found = model.predict(table)
    assert model.certify() and "x × kind" in model.term_names_
    assert model.score(table, y) == pytest.approx(d2_pinball_score(y, found, alpha=0.9))
    assert model.deviance(table, y) == pytest.approx(3000 * mean_pinball_loss(y, found, alpha=0.9))
    report = model.summary()
    assert report.deviance_explained == pytest.approx(model.score(table, y), abs=1e-3)
    assert report.quantile == 0.9 and "quantile 0.9" in str(report)
    assert_allclose(model.contributions(table).mean(axis=0), 0, atol=1e-9)

    model.save(tmp_path / "model.json")
    loaded, names = pt.load(tmp_path / "model.json"), {}
    assert loaded.loss == pt.Quantile(0.9) and (loaded.predict(table) == found).all()
    exec(loaded.export("python"), names)
    assert_allclose(names["curve"](table.x, table.kind), found, atol=1e-9)
    with pytest.raises(pt.InputError, match="two quantiles"):
        loaded.predict_interval(table)

    with dask.config.set(scheduler="synchronous"):
        model.fit(dd.from_pandas(table, npartitions=2), dd.from_pandas(y, npartitions=2))
    assert_allclose(model.predict(table), found, atol=1e-5)


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        (np.ones((10, 1)), np.arange(10.0), 7),
        (np.arange(10.0)[:, None], np.full(10, 3.0), 3),
        (np.array([["a"], ["b"], ["c"]]), np.array([1.0, 5, 2]), [1, 5, 2]),
        (np.arange(200.0)[:, None], 1.0 * (np.arange(200) % 50 == 7), 0),
    ],
)
def test_rows_with_little_to_fit(X, y, expected):
    assert_allclose(estimator(0.75).fit(X, y).predict(X), expected, atol=0.01)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "median"}, "Quantile"),
        ({"quantile": 0.9}, "needs loss"),
        ({"loss": "quantile", "quantile": 90}, "between 0 and 1"),
        ({"loss": pt.Quantile(0.5), "family": "gamma"}, "log y"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(pt.InputError, match=words):
        AdditiveRegressor(**options).fit([[1], [2]], [1, 2])


@pytest.mark.parametrize("q", [0.3, 0.9])
def test_amounts_that_are_mostly_zero(rng, q, tmp_path):
    def law(X, u):
        return np.maximum(8 * X[:, 0] + 2 * X[:, 1] - 7 + stats.norm.ppf(u), 0)

    X, new = rng.random((2000, 2)), 1.4 * rng.random((5000, 2)) - 0.4
    estimator(q).fit(X, law(X, rng.random(len(X)))).save(tmp_path / "model.json")
    model, names = pt.load(tmp_path / "model.json"), {}
    found = model.predict(new)
    assert found.min() == 0 and np.abs(found - law(new, q)).mean() < 0.05
    exec(model.export("python"), names)
    assert_allclose(names["curve"](*new.T), found, atol=1e-9)


def test_the_spelling_of_scikit_learn(rng, tmp_path):
    X, y = rng.random((200, 1)), rng.normal(size=200)
    AdditiveRegressor(loss="quantile", quantile=0.8).fit(X, y).save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert loaded.quantile == 0.8
    assert (loaded.predict(X) == estimator(0.8).fit(X, y).predict(X)).all()
