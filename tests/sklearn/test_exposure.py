import sqlite3

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polytame as pt
from polytame.sklearn import AdditiveRegressor, deviance_scorer

LINEAR = {"degree": 1, "penalty": None}


def book(rows, proportion=1.0, frequency=0.3):
    """Compound Poisson-gamma claims. Below a `proportion` of 1, short policies claim more."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, rows), "power": rng.normal(size=rows)})
    years = pd.Series(np.minimum(rng.integers(2, 450, rows), 365) / 365, name="years")
    counts = rng.poisson(years**proportion * frequency * np.exp(0.4 * X.power - X.age / 50 + 1))
    return X, rng.gamma(2 * counts, 500.0), years


@pytest.mark.parametrize("power", [1.0, 1.3, 1.8, 2.0])
def test_a_linear_fit_is_that_of_rates_with_weights(power):
    X, y, years = book(800)
    y, weights = y + 30 * years * (power == 2), np.random.default_rng(1).uniform(1, 5, 800)
    model = AdditiveRegressor(family="tweedie", power=power, **LINEAR).fit(X, y, weights, years)
    peer = TweedieRegressor(power=power, alpha=0, solver="newton-cholesky", tol=1e-12)
    peer.fit(X, y / years, weights * years)
    assert_allclose(model.coef_, peer.coef_, rtol=1e-5)
    assert_allclose(model.predict(X), peer.predict(X), rtol=1e-5)

    family = sm.families.Tweedie(var_power=power) if power > 1 else sm.families.Poisson()
    truth = sm.GLM(y / years, sm.add_constant(X), family, var_weights=weights * years).fit()
    report = model.summary()
    assert model.deviance(X, y, weights, years) == pytest.approx(truth.deviance)
    assert (report.deviance, report.null_deviance) == pytest.approx(
        (truth.deviance, truth.null_deviance)
    )
    assert report.deviance_explained == pytest.approx(peer.score(X, y / years, weights * years))


@pytest.mark.parametrize("family", ["poisson", "tweedie", "gamma"])
def test_the_unit_of_exposure_does_not_matter(family):
    X, y, years = book(1000)
    y = y + years * (family == "gamma")
    by_year, by_day = (
        AdditiveRegressor(family=family).fit(X, y, exposure=years * unit) for unit in (1, 365)
    )
    assert_allclose(by_day.predict(X, 365 * years), by_year.predict(X, years), rtol=1e-6)
    errors = [model.effect("age").standard_errors for model in (by_year, by_day)]
    assert_allclose(*errors, rtol=1e-6)


@pytest.mark.parametrize("proportion", [1.0, 0.4])
def test_a_book_is_priced_at_its_claims(proportion):
    X, y, years = book(8000, proportion)
    model = AdditiveRegressor(family="tweedie", interactions=None).fit(X, y, exposure=years)
    expected, report = model.predict(X, years), model.summary()
    assert y.sum() / expected.sum() == pytest.approx(1, abs=0.01)
    assert report.actual_over_expected == pytest.approx(y.sum() / expected.sum())
    order = np.argsort(model.predict(X))
    fifth = np.minimum(5 * years[order].cumsum() / years.sum(), 4).astype(int)
    ratios = np.bincount(fifth, y[order]) / np.bincount(fifth, expected[order])
    assert_allclose([part["actual_over_expected"] for part in report.fifths], ratios, atol=0.03)
    assert_allclose([part["share"] for part in report.fifths], 0.2, atol=0.005)
    assert f"{report.actual_over_expected:.3f} of expected" in str(report)


def test_a_score_needs_the_exposure_even_after_loading(tmp_path):
    X, y, years = book(300)
    AdditiveRegressor(family="tweedie", **LINEAR).fit(X, y, exposure=years).save(tmp_path / "m")
    model = pt.load(tmp_path / "m")
    assert model.summary().exposure == "years"
    assert model.score(X, y, exposure=years) == r2_score(y, model.predict(X, years))
    for judge in (model.score, model.deviance):
        with pytest.raises(pt.InputError, match="enable_metadata_routing"):
            judge(X, y)
    with pytest.raises(pt.InputError, match="enable_metadata_routing"):
        cross_val_score(model, X, y, params={"exposure": years}, error_score="raise")


@pytest.mark.parametrize("piped", [False, True])
def test_routing_takes_the_exposure_to_every_scorer(piped):
    X, y, years = book(600)
    model = AdditiveRegressor(family="tweedie", **LINEAR)
    deviances, shares = [], []
    for train, test in KFold(2).split(X):
        rate = model.fit(X.iloc[train], y[train], exposure=years[train]).predict(X.iloc[test])
        held = years[test]
        deviances.append(
            -mean_tweedie_deviance(y[test] / held, rate, sample_weight=held, power=1.5)
        )
        shares.append(r2_score(y[test], rate * held))
    model = make_pipeline(StandardScaler(), model) if piped else model
    given = {"cv": 2, "params": {"exposure": years}}
    with sklearn.config_context(enable_metadata_routing=True):
        if not (piped and sklearn.__version__.startswith("1.6")):  # which routes nothing there
            assert_allclose(cross_val_score(model, X, y, **given), shares, rtol=1e-5)
        assert_allclose(cross_val_score(model, X, y, scoring=deviance_scorer, **given), deviances)
        found = cross_validate(model, X, y, scoring={"fit": deviance_scorer}, **given)
        assert_allclose(found["test_fit"], deviances)
        search = GridSearchCV(model, {}, scoring=deviance_scorer, cv=2).fit(X, y, exposure=years)
        assert search.best_score_ == pytest.approx(np.mean(deviances))
        assert search.score(X, y, exposure=years) == deviance_scorer(search, X, y, exposure=years)


def test_the_exposure_may_be_a_column(tmp_path):
    X, y, years = book(600)
    table = X.assign(years=years)[["age", "years", "power"]]
    apart = AdditiveRegressor(family="tweedie", **LINEAR).fit(X, y, exposure=years)
    model = AdditiveRegressor(family="tweedie", exposure="years", **LINEAR).fit(table, y)
    model.save(tmp_path / "m")
    model, totals = pt.load(tmp_path / "m"), apart.predict(X, years)
    assert model.term_names_ == ["age", "power"] and model.exposure == "years"
    assert_allclose(model.predict(table), totals)
    assert_allclose(model.predict(table, exposure=1), apart.predict(X))
    assert model.score(table, y) == pytest.approx(apart.score(X, y, exposure=years))

    database = sqlite3.connect(":memory:")
    table.to_sql("book", database)
    found = pd.read_sql(f"SELECT {model.export('sql', dialect='sqlite')} FROM book", database)
    assert_allclose(found.iloc[:, 0], totals)

    scaled = make_column_transformer((StandardScaler(), ["age", "power"]), remainder="passthrough")
    piped = make_pipeline(scaled, AdditiveRegressor(family="tweedie", exposure=2, **LINEAR))
    assert_allclose(piped.fit(table, y).predict(table), totals, rtol=1e-6)

    lazy = dd.from_pandas(table.assign(y=y), npartitions=3)
    model.fit(lazy[list(table)], lazy.y)
    assert_allclose(model.predict(lazy[list(table)]).compute(), totals, rtol=1e-6)
    assert model.deviance(lazy[list(table)], lazy.y) == pytest.approx(apart.summary().deviance)


def test_an_exposure_column_gets_no_term_and_is_checked():
    X, y, years = book(1500, proportion=0.1, frequency=2)
    X["years"] = years
    model = AdditiveRegressor(family="poisson", exposure="years")
    assert not any("years" in name for name in model.fit(X, y).term_names_)
    for options, given, message in [
        ({}, years, "Give no other"),
        ({"exposure": "days"}, None, "the columns are age"),
        ({"exposure": years}, None, "names a column"),
        ({"family": "gaussian"}, None, "needs the Poisson"),
        ({"shape": {"years": "increasing"}}, None, "is the exposure"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            sklearn.clone(model).set_params(**options).fit(X, y, exposure=given)


def regional_book(rng, rows, effects, frequency, proportion=1.0):
    """X, the claims, the years and the true rates."""
    codes = [rng.integers(0, each.size, rows) for each in effects]
    X = pd.DataFrame(np.transpose(codes).astype(str)).add_prefix("c")
    X["power"], years = rng.normal(size=rows), rng.uniform(0.02, 1, rows)
    logs = 0.4 * X.power.to_numpy() + sum(
        each[own] for each, own in zip(effects, codes, strict=True)
    )
    rates = frequency * np.exp(logs)
    return X, rng.gamma(rng.poisson(rates * years**proportion), 1000.0), years, 1000 * rates


@pytest.mark.parametrize("levels", [[45, 20, 12], [220]])
def test_few_claims_among_many_levels_keep_their_total_and_their_noise(rng, levels):
    effects = [rng.normal(0, 0.3, size) for size in levels]
    X, y, years, rates = regional_book(rng, 3000, effects, 0.1)
    report = AdditiveRegressor(family="tweedie").fit(X, y, exposure=years).summary()
    assert report.actual_over_expected == pytest.approx(1, abs=0.03)
    truth = np.average(2000 / np.sqrt(rates), weights=years * np.sqrt(rates))
    assert 0.6 * truth < report.dispersion < 1.3 * truth  # some 200 claims measure it roughly


def test_150_claims_over_77_levels_do_not_spoil_the_rates_of_new_rows():
    errors = np.zeros(2)
    for rng in map(np.random.default_rng, range(8)):
        effects = [rng.normal(0, 0.3, size) for size in (45, 20, 12)]
        X, y, years, rates = regional_book(rng, 6000, effects, 0.085)
        for index, own in enumerate([X, X[["power"]]]):
            model = AdditiveRegressor(family="tweedie")
            model.fit(own[:3000], y[:3000], exposure=years[:3000])
            errors[index] += model.deviance(own[3000:], rates[3000:], exposure=1)
    assert errors[0] < 0.9 * errors[1]  # than without the levels


@pytest.mark.parametrize("family", ["poisson", "tweedie"])
@pytest.mark.parametrize("closed", [0.0, 0.8])
def test_zeros_leave_the_dispersion_right_whether_or_not_a_column_explains_them(family, closed):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(8000), "open": rng.random(8000) >= closed})
    mean = X.open.to_numpy() * np.exp(X.x.to_numpy() - 1.5)
    y = (
        rng.poisson(mean)
        if family == "poisson"
        else rng.gamma(rng.poisson(2 * mean**0.5), mean**0.5 / 2)
    )
    report = AdditiveRegressor(family=family).fit(X, y).summary()
    assert report.dispersion == pytest.approx(1, rel=0.1)


def test_zeros_that_a_column_explains_leave_precise_amounts_precise(rng):
    X = pd.DataFrame({"x": rng.random(3000), "open": rng.random(3000) < 0.2})
    truth = X.open * np.exp(3 * X.x + np.sin(15 * X.x))
    model = AdditiveRegressor(family="tweedie").fit(X, truth * rng.gamma(400, 1 / 400, 3000))
    assert np.abs(model.predict(X) / truth - 1)[X.open].mean() < 0.05


@pytest.mark.parametrize("proportion", [1.0, 0.5])
def test_rare_levels_are_found_and_do_not_skew_the_fifths(rng, proportion):
    X, y, years, _ = regional_book(rng, 20_000, [rng.normal(0, 0.5, 1500)], 1.0, proportion)
    model = AdditiveRegressor(family="tweedie").fit(X, y, exposure=years)
    report = model.summary()
    assert model.model_.absorbed[0].unseen[0] == pytest.approx(0.25, rel=0.25)
    assert_allclose([part["actual_over_expected"] for part in report.fifths], 1, atol=0.15)
    assert report.actual_over_expected == pytest.approx(y.sum() / model.predict(X, years).sum())


def test_a_scorer_that_drops_the_exposure_is_not_silent():
    X, y, years = book(300)
    model = AdditiveRegressor(family="tweedie", **LINEAR)
    with pytest.warns(pt.PolytameWarning, match="deviance_scorer"):
        cross_val_score(model, X, y, scoring="r2", params={"exposure": years}, cv=2)
