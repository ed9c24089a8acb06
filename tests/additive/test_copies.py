import numpy as np
import pytest

from polytame.models.additive.fitting import fit_additive
from polytame.noise.families import Bernoulli
from polytame.sklearn import AdditiveRegressor

BINARY = Bernoulli(classes=2)


@pytest.mark.parametrize("family", ["gaussian", "gamma", BINARY])
@pytest.mark.parametrize("weight", [2, 2.5, 10, 101, 1e9])
def test_the_scale_of_weights_changes_nothing(rng, family, weight):
    X = rng.normal(size=(150, 2))
    y = np.exp(rng.logistic(X[:, 0], 0.5))
    y = y > 1 if family is BINARY else y
    weighted = fit_additive(X, y, family=family, weights=weight)
    np.testing.assert_allclose(weighted.predict(X), fit_additive(X, y, family=family).predict(X))


@pytest.mark.parametrize("rows", [400, 6000])
def test_a_bootstrap_is_not_chased(rng, rows):
    X = {"a": rng.normal(size=rows), "b": rng.choice(["u", "v"], rows), "c": rng.normal(size=rows)}
    y, drawn = rng.normal(X["a"]), rng.integers(rows, size=3 * rows)
    model = fit_additive({name: column[drawn] for name, column in X.items()}, y[drawn])
    assert model.rows == pytest.approx(np.unique(drawn).size, rel=0.02)
    assert np.std(model.predict(X) - X["a"]) < 6 / np.sqrt(rows)


def test_survey_weights_do_not_make_a_classifier_overfit(rng):
    X = rng.normal(size=(600, 3))
    y, weights = rng.logistic(X[:, 0]) > 0, rng.integers(500, 3000, 600)
    model = fit_additive(X, y, family=BINARY, weights=weights)
    assert np.std(model.predict(X)[:, 1] - 1 / (1 + np.exp(-X[:, 0]))) < 0.1


@pytest.mark.parametrize("family", ["poisson", BINARY])
def test_rows_that_agree_by_chance_all_count(rng, family):
    X, y = rng.integers(20, size=(5000, 2)), 1 * (rng.uniform(size=5000) < 0.02)
    assert fit_additive(X, y, family=family, interactions=None).rows == 5000


def test_a_frequency_table_of_a_strict_rule_gives_certainty():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = fit_additive(X, y, family=BINARY, weights=500)
    np.testing.assert_allclose(model.predict(X)[:, 1], y, atol=0.02)


@pytest.mark.parametrize("settings", [2, 5])
def test_a_few_settings_repeated_without_noise_are_believed(settings):
    X = np.repeat(np.arange(settings), 9)[:, None]
    y = 2 + 3 * X[:, 0] ** 2
    assert np.abs(AdditiveRegressor().fit(X, y).predict(X) - y).max() < 1e-3


def surveyed(rng, columns, family, rows=1500):
    X = {f"q{k}": rng.choice(list("abcd"), rows) for k in range(columns)}
    signal = 0.8 * (X["q0"] == "a") - 0.3
    draws = {BINARY: rng.logistic(signal) > 0, "poisson": rng.poisson(np.exp(signal))}
    y = draws.get(family, rng.normal(signal))
    return X, y, np.rint(rng.lognormal(7, 0.8, rows))


@pytest.mark.parametrize("family", ["gaussian", "poisson", BINARY])
@pytest.mark.parametrize("columns", [2, 4, 9])
def test_survey_weights_on_categories_are_relative(rng, family, columns):
    X, y, weights = surveyed(rng, columns, family)
    model = fit_additive(X, y, family=family, weights=weights)
    effective = weights.sum() ** 2 / (weights @ weights)
    assert model.rows == pytest.approx(effective, rel=0.25)
    assert len(model.terms) <= columns + 4  # of up to 36 pairs, all false
    assert np.std(model.linear_predictor(X) - 0.8 * (X["q0"] == "a")) < 0.3
    for factor in (1e-5, 0.37, 10):
        scaled = fit_additive(X, y, family=family, weights=factor * weights)
        np.testing.assert_allclose(scaled.predict(X), model.predict(X), atol=1e-8)


def test_precisions_on_categories_keep_every_row(rng):
    X, _, weights = surveyed(rng, 2, "gaussian")
    y = rng.normal(0, weights**-0.5)
    assert fit_additive(X, y, weights=weights).rows == pytest.approx(y.size, rel=0.1)


@pytest.mark.parametrize("zeros", [0.0, 0.2])
@pytest.mark.parametrize(
    ("sizes", "used"), [((6, 2), 2), ((6, 2), 1), ((4, 2, 2), 3), ((9, 8, 7), 3), ((9, 8, 7), 2)]
)
def test_a_frequency_table_counts_as_its_rows(rng, sizes, used, zeros):
    *cells, y = np.indices((*sizes, 2)).reshape(len(sizes) + 1, -1)
    counts = rng.poisson(rng.lognormal(5, 1, y.size)) * (rng.random(y.size) >= zeros)
    X = {f"c{k}": cells[k].astype(str) for k in range(used)}
    model = fit_additive(X, y, family=BINARY, weights=counts, interactions=None)
    assert model.rows == counts.sum()
