import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import polytame as pt
from polytame.models.additive import newton
from polytame.models.additive.fitting import fit_additive, fit_table
from polytame.models.additive.options import checked_options
from polytame.noise.families import Bernoulli, Multinomial, Tweedie
from polytame.rows.chunk import Chunk
from polytame.rows.rows import Rows
from polytame.rows.table import table_rows

BINARY = Bernoulli(classes=2)


def names(model):
    return [term.name for term in model.terms]


@pytest.mark.parametrize("name", ["gaussian", "poisson", "gamma", "tweedie", "binomial"])
def test_plain_fits_agree_with_statsmodels(rng, name):
    X, exposure = rng.normal(3, 1, (400, 2)), rng.uniform(0.5, 2, 400)
    mean, log = exposure * np.exp(X @ [0.5, -0.3]), sm.families.links.Log()
    y, peer = {
        "gaussian": (rng.normal(mean), sm.families.Gaussian()),
        "poisson": (rng.poisson(mean), sm.families.Poisson()),
        "gamma": (rng.gamma(3, mean / 3), sm.families.Gamma(log)),
        "tweedie": (rng.poisson(mean) * 1.3, sm.families.Tweedie(log, var_power=1.5)),
        "binomial": (1 * (rng.logistic(X[:, 0] - 3) > 0), sm.families.Binomial()),
    }[name]
    given = {} if name in ("gaussian", "binomial") else {"exposure": exposure}
    scale = None if name == "binomial" else "X2"
    years = given.get("exposure", np.ones(400))
    truth = sm.GLM(y / years, sm.add_constant(X), peer, var_weights=years).fit(
        tol=1e-13, scale=scale
    )
    family = BINARY if name == "binomial" else name
    model = fit_additive(X, y, family=family, degree=1, penalty=None, **given)
    intercept, slopes = model.linear_coefficients()
    np.testing.assert_allclose(np.r_[intercept, slopes[0]], truth.params, atol=1e-6)
    predicted = model.predict(X, **given).reshape(400, -1)[:, -1]
    np.testing.assert_allclose(predicted, years * truth.fittedvalues, rtol=1e-6)
    error = model.effect(0, [X[:, 0].mean() + 1]).standard_errors
    assert error == pytest.approx(truth.bse[1], rel=1e-4)


def test_plain_prediction_intervals_agree_with_statsmodels(rng):
    X = rng.normal(size=(15, 3)) @ rng.normal(size=(3, 3))
    y = X[:, 0] + rng.normal(size=15)
    truth = sm.OLS(y, sm.add_constant(X)).fit().get_prediction(sm.add_constant(3 * X))
    limits = fit_additive(X, y, degree=1, penalty=None).prediction_interval(3 * X, 0.9)
    np.testing.assert_allclose(np.transpose(limits), truth.conf_int(True, 0.1), rtol=1e-6)


def test_the_true_pair_is_found_and_intervals_cover(rng):
    X = rng.uniform(-1, 1, (4000, 5))
    truth = np.sin(4 * X[:, 0]) + np.sin(3 * X[:, 1]) * X[:, 3]
    y = truth + 0.2 * rng.normal(size=4000)
    model = fit_additive(X[:2000], y[:2000])
    assert names(model)[5:] == ["x1 × x3"]
    assert np.std(model.predict(X[2000:]) - truth[2000:]) < 0.05
    lower, upper = model.prediction_interval(X[2000:])
    assert np.mean((lower < y[2000:]) & (y[2000:] < upper)) == pytest.approx(0.95, abs=0.015)
    assert model.term_table()["term"][:2] == ["x0", "x1 × x3"]
    assert model.term(0).freedom > 3 * model.term(2).freedom


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_terms_are_centred_and_agree_with_their_effects(rng, family):
    X = {"a": rng.normal(size=300), "b": rng.choice(["u", "v", "w"], 300)}
    y = rng.poisson(np.exp(1 + 0.5 * X["a"] * (X["b"] == "u")))
    model = fit_additive(X, y, family=family, interactions=[("b", "a")])
    parts = model.contributions(X)
    np.testing.assert_allclose(parts.sum(axis=1) + model.intercept, model.linear_predictor(X))
    np.testing.assert_allclose(parts.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(parts.std(axis=0), [term.importance for term in model.terms])
    pair = model.effect(("a", "b"), X["a"][:5], X["b"][:5])
    np.testing.assert_allclose(pair.values.diagonal(), parts[:5, 2])


def test_a_smooth_function_without_noise_is_recovered(rng):
    X = rng.uniform(-3, 3, (500, 2))
    model = fit_additive(X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2)
    inner = 0.9 * X
    truth = np.sin(2 * inner[:, 0]) + inner[:, 1] ** 2
    np.testing.assert_allclose(model.predict(inner), truth, atol=1e-3)


@pytest.mark.parametrize("family", ["gaussian", "poisson", BINARY])
def test_weights_are_repeated_rows(rng, family):
    X, counts = rng.normal(size=(200, 3)), rng.integers(0, 4, 200)
    y = 1 * (rng.logistic(2 * X[:, 0] * X[:, 1]) > 0)
    weighted = fit_additive(X, y, family=family, weights=counts)
    repeated = fit_additive(X.repeat(counts, axis=0), y.repeat(counts), family=family)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-7)


@pytest.mark.parametrize("whole", [False, True])
def test_fractions_and_population_sizes_are_relative_weights(rng, whole):
    X, weights = rng.normal(size=(100, 1)), rng.uniform(size=100)
    weights = np.ceil(1000 * weights) if whole else weights
    y = rng.normal(np.sin(X[:, 0]), 0.2)
    small, large = (fit_additive(X, y, weights=weights * unit) for unit in (1e-6, 1e6))
    np.testing.assert_allclose(small.predict(X), large.predict(X), atol=1e-9)


@pytest.mark.parametrize(("rows", "columns"), [(20, 3), (60, 100)])
def test_few_rows_still_beat_the_mean(rng, rows, columns):
    X = rng.uniform(-1, 1, (rows + 500, columns))
    model = fit_additive(X[:rows], rng.normal(2 * X[:rows, 0], 0.3))
    assert np.mean((model.predict(X[rows:]) - 2 * X[rows:, 0]) ** 2) < 0.15


def test_three_classes_get_near_their_true_probabilities(rng):
    x = rng.uniform(-2, 2, (3000, 1))
    scores = np.c_[2 * x, 1 - x**2, -2 * x]
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    model = fit_additive(x, y, family=Multinomial(classes=3))
    truth = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    assert np.abs(model.predict(x) - truth).mean() < 0.015
    assert model.effect(0, points=7).values.shape == (7, 3)


def test_rows_are_reached_only_through_tasks_that_pickle(rng):
    class Scattered(Rows):
        count = 600

        def reduce(self, task, merge):
            task, merge = pickle.loads(pickle.dumps((task, merge)))
            a, b, c = (pickle.loads(pickle.dumps(task(chunk))) for chunk in chunks)
            return merge([a, merge([b, c])])

    X = rng.normal(size=(600, 2))
    y = 1.0 * rng.poisson(np.exp(np.sin(X[:, 0] * X[:, 1])))
    parts = np.split(np.arange(600), [100, 333])
    chunks = [Chunk(list(X[k].T), y[k], np.ones(k.size), np.zeros(k.size)) for k in parts]
    table = table_rows(X, y, None, None, None)
    options = checked_options(table.names, Tweedie("poisson", 1.0), None, "auto", None, "auto")
    whole, scattered = (fit_table(t, options) for t in (table, table._replace(chunks=Scattered())))
    np.testing.assert_allclose(scattered.predict(X), whole.predict(X))


def test_the_model_keeps_no_rows_and_ignores_the_thread_count(rng):
    X = pd.DataFrame(rng.normal(size=(40_000, 2)))
    y = X[0] + rng.normal(size=len(X))
    model = fit_additive(X, y, interactions=None)
    with pt.threads(1):
        assert (fit_additive(X, y, interactions=None).predict(X) == model.predict(X)).all()
    assert len(pickle.dumps(model)) < 50_000


def test_non_convergence_is_a_warning(rng, monkeypatch):
    monkeypatch.setattr(newton, "_MOST_PASSES", 1)
    x = rng.normal(size=(500, 1))
    with pytest.warns(pt.PolytameWarning, match="did not converge"):
        fit_additive(x, rng.poisson(np.exp(2 * x[:, 0])), family="poisson", degree=2)


def test_a_constant_count_converges(rng):
    X = rng.normal(size=(600, 3))
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(fit_additive(X, np.full(600, 3), family="poisson").predict(X), 3)


def test_intervals_cover_on_few_rows(rng):
    covered = []
    for _ in range(40):
        X = rng.uniform(-1, 1, (230, 6))
        y = rng.normal(np.sin(3 * X[:, 0]) + X[:, 1] ** 2, 0.5)
        lower, upper = fit_additive(X[:30], y[:30]).prediction_interval(X[30:])
        covered.append((lower < y[30:]) & (y[30:] < upper))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("unknown", [{"group": ["new"]}, {"x": [np.nan]}])
def test_intervals_widen_by_what_an_unknown_value_hides(rng, unknown):
    codes, x = rng.integers(200, size=2000), rng.normal(size=2000)
    y = rng.normal(rng.normal(size=200)[codes] + x, 0.1)
    model = fit_additive({"group": codes.astype(str), "x": x}, y, interactions=None)
    lower, upper = model.prediction_interval({"group": ["7"], "x": [0.0]} | unknown)
    assert (upper - lower) / 2 == pytest.approx(1.96, rel=0.15)


@pytest.mark.parametrize("rows", [100, 5000])
def test_identifiers_get_a_warning_and_no_term(rng, rows):
    X = {"x": rng.normal(size=rows), "id": np.arange(rows).astype(str)}
    with pytest.warns(pt.PolytameWarning, match="'id' has a different category in every row"):
        assert names(fit_additive(X, rng.normal(X["x"]))) == ["x"]


def test_products_kept_from_an_earlier_pass_change_nothing(rng, monkeypatch):
    X = rng.uniform(-1, 1, (500, 3))
    y = rng.normal(np.sin(9 * X[:, 0]) + X[:, 1] * X[:, 2], 0.1)
    kept, moved = fit_additive(X, y).predict(X), newton.State.moved_to

    def forgetful(state, blocks):
        return moved(replace(state, gram=None, places=np.full_like(state.places, -1)), blocks)

    monkeypatch.setattr(newton.State, "moved_to", forgetful)
    np.testing.assert_allclose(fit_additive(X, y).predict(X), kept, atol=1e-8)


@pytest.mark.parametrize("family", ["poisson", "tweedie"])
def test_a_region_of_zeros_does_not_end_the_smoothing(rng, family):
    for _ in range(3):
        X = rng.normal(size=(2000, 3))
        y = (X[:600, 0] > 0) * rng.poisson(50, 600)
        assert fit_additive(X[:600], y, family=family).predict(X).max() < 150


@pytest.mark.parametrize("family", ["poisson", "tweedie"])
@pytest.mark.parametrize("shape", [None, {0: "increasing"}])
def test_a_few_large_counts_among_zeros_do_not_diverge(rng, family, shape):
    for _ in range(3):
        X = rng.normal(size=(2000, 3))
        y = (X[:600, 0] > 1.8) * rng.poisson(50, 600)
        assert fit_additive(X[:600], y, family=family, shape=shape).predict(X).max() < 400


def test_very_skewed_gamma_rows_do_not_throw_the_mean_far_up():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2600, 3))
    mean = np.exp(2 * (np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * X[:, 2] ** 2))
    for _ in range(8):
        model = fit_additive(X[:600], rng.gamma(0.05, mean[:600] / 0.05) + 1e-99, family="gamma")
        assert np.log(model.predict(X) / mean).max() < 10
