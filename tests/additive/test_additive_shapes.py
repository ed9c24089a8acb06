from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from polytame.errors import InputError
from polytame.models.additive.fitting import fit_additive
from polytame.noise.families import Bernoulli
from polytame.polynomial.claims import SHAPES
from polytame.sklearn import AdditiveRegressor

KINDS = [["increasing"], ["decreasing"], ["convex"], ["concave"], ["increasing", "concave"]]


def columns(rng, rows, reach=1.0):
    gappy = np.where(rng.uniform(size=rows) < 0.1, np.nan, reach * rng.normal(size=rows))
    return {
        "x": rng.lognormal(size=rows),
        "z": gappy,
        "g": rng.choice(list("abc" if reach == 1 else "abcd"), rows),
    }


@pytest.mark.parametrize("seed", range(15))
def test_shapes_hold_with_pairs_at_any_input(seed):
    rng, kinds = np.random.default_rng(seed), KINDS[seed % 5]
    X = columns(rng, int(rng.choice([30, 400])))
    signal = np.sin(X["x"]) * (1 + np.nan_to_num(X["z"])) + np.log(X["x"]) * (X["g"] == "a")
    family, y = [
        ("gaussian", rng.normal(signal, 0.1)),
        ("poisson", rng.poisson(np.exp(signal))),
        (Bernoulli(classes=2), rng.logistic(2 * signal) > 0),
    ][seed % 3]
    pairs = [("x", "z"), ("x", "g")]
    model = fit_additive(X, y, family=family, shape={"x": kinds}, interactions=pairs)
    assert len(model.certify().claims) == len(kinds)
    others = columns(rng, 40, reach=5.0)
    grid = {name: values.repeat(500) for name, values in others.items()}
    grid["x"] = np.tile(np.linspace(-10, 40, 500), 40)
    curves = model.linear_predictor(grid).reshape(40, 500)
    for order, sign in map(SHAPES.get, kinds):
        assert (sign * np.diff(curves, order)).min() >= -1e-12 * np.abs(curves).max()


def test_a_pair_of_rising_columns_keeps_its_interaction(rng):
    X = rng.uniform(size=(1000, 2))
    truth = X[:, 0] * X[:, 1]
    model = fit_additive(X, rng.normal(truth, 0.02), shape={0: "increasing", 1: "increasing"})
    assert model.certify()
    assert np.std(model.predict(X) - truth) < 0.005


def test_signs_of_slopes_agree_with_bounded_least_squares(rng):
    X = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 3))
    y = rng.normal(X @ [1, -1, 1])
    truth = lsq_linear(np.c_[np.ones(50), X], y, ([-np.inf, 0, 0, -np.inf], np.inf), "bvls").x
    shape = {0: "increasing", 1: "increasing"}
    intercept, slopes = fit_additive(
        X, y, shape=shape, degree=1, penalty=None
    ).linear_coefficients()
    np.testing.assert_allclose(np.r_[intercept, slopes[0]], truth, atol=1e-7)


def test_falling_data_give_a_constant():
    x = np.linspace(0, 1, 50)[:, None]
    model = fit_additive(x, 1 - x, shape={0: "increasing"}, weights=np.full(50, 1e8))
    np.testing.assert_allclose(model.predict(x), 0.5, atol=1e-6)


def test_the_proof_fails_for_a_spoiled_pair(rng):
    X = rng.uniform(size=(300, 2))
    model = fit_additive(X, rng.normal(X[:, 0] * X[:, 1], 0.02), shape={0: "increasing"})
    coefficients = model.function.coefficients.copy()
    coefficients[:, model.function.space.terms[0, 1]] *= 2
    spoiled = replace(model, function=replace(model.function, coefficients=coefficients))
    assert np.diff(spoiled.predict([[0.1, 0.0], [0.9, 0.0]])) < 0
    assert spoiled.certify().failure == "increasing in x0"


def test_a_pair_that_no_fit_could_keep_in_shape_is_refused(rng):
    X = rng.uniform(size=(30, 2))
    with pytest.raises(InputError, match="outside the training range"):
        fit_additive(X, X[:, 0], shape={0: "convex", 1: "increasing"}, interactions=[(0, 1)])


def test_intervals_widen_by_what_a_shape_cannot_follow(rng):
    x = rng.uniform(0, 6, (1000, 1))
    y = rng.normal(np.sin(x[:, 0]), 0.05)
    lower, upper = fit_additive(x, y, shape={0: "increasing"}).prediction_interval(x)
    assert np.mean((lower < y) & (y < upper)) > 0.9


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_gamma_fit_with_more_functions_than_rows_takes_finite_steps():
    rng = np.random.default_rng(1)
    X = rng.random((15, 2))
    y = np.exp(np.exp(8 * X[:, 0]) * X[:, 1] / 500 + 0.1 * rng.normal(size=15))
    model = AdditiveRegressor(family="gamma", shape={0: "increasing"}, interactions=[(0, 1)])
    model.fit(X, y, sample_weight=np.full(15, 1e6))
    assert np.abs(np.log(model.predict(X) / y)).max() < 0.4
