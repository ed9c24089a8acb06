from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from exported import python_function
from numpy.testing import assert_allclose

import polytame as pt
from polytame.models.additive.fitting import fit_additive
from polytame.noise.families import family_of_classes

X = np.linspace(0, 10, 300)[:, None]
BEYOND = np.array([[-1e300], [-40], [-3], [10.5], [20], [1e4], [1e300]])


def fitted(rng, truth, noise=0.1, **options):
    return fit_additive(X, rng.normal(truth(X[:, 0]), noise), **options)


@pytest.mark.parametrize("noise", [0.0, 0.1, 1.0])
@pytest.mark.parametrize("shape", [None, {0: "increasing"}])
def test_a_line_goes_on(rng, noise, shape):
    model = fitted(rng, lambda x: 2 * x, noise, shape=shape)
    assert_allclose(model.predict([[-5], [20]]), [-10, 40], atol=0.1 + 3 * noise)
    assert model.certify()


def test_intervals_hold_both_the_line_and_the_level(rng):
    model, x = fitted(rng, lambda x: 2 * x), np.array([10, 11, 20, 100, 1e5])
    lower, upper = model.prediction_interval(x[:, None])
    assert (lower < 20).all() and (2 * x < upper).all() and (np.diff(upper - lower) > 0).all()
    assert upper[0] - lower[0] < 0.6 and upper[2] < 65
    effect = model.effect(0, x)
    assert_allclose(effect.values + model.intercept, model.predict(x[:, None]))
    assert_allclose(effect.values, model.contributions(x[:, None])[:, 0])
    assert_allclose(1.96 * effect.standard_errors[2:], (upper - lower)[2:] / 2, rtol=0.05)


@pytest.mark.parametrize("truth", [np.zeros_like, np.sin, np.tanh, lambda x: np.minimum(x, 8)])
def test_no_trend_is_made_of_noise_a_wiggle_or_a_plateau(rng, truth):
    assert np.ptp(fitted(rng, truth).predict([[10], [30]])) < 0.1


def test_a_slip_in_a_long_tail_moves_a_count_little(rng):
    x = rng.lognormal(0, 0.7, (2000, 1))
    model = fit_additive(x, rng.poisson(5 * x[:, 0]), family="poisson")
    edge, slip = model.predict([[x.max()], [50 * x.max()]])
    assert slip < 1.2 * edge


def test_dates_go_on():
    days = np.datetime64("2024-01-01") + np.arange(200)
    model = fit_additive({"day": days[:100]}, np.arange(100.0))
    assert_allclose(model.predict({"day": days[100:]}), np.arange(100, 200), atol=0.5)


def test_a_trend_against_the_shape_fails_the_proof(rng):
    function = fitted(rng, lambda x: 2 * x, shape={0: "increasing"}).function
    falling = replace(function.ramps[0], slopes=-function.ramps[0].slopes)
    assert not replace(function, ramps=(falling,)).certify()


@pytest.mark.parametrize("classes", [2, 3])
def test_files_and_exports_keep_the_trends_of_classes(rng, classes, tmp_path):
    x = X.repeat(10, axis=0)
    y = (0.4 * (x - 5) * np.arange(classes) + rng.gumbel(size=(len(x), classes))).argmax(axis=1)
    fit_additive(x, y, family=family_of_classes(classes)).save(tmp_path / "model.json")
    model = pt.load(tmp_path / "model.json")
    assert model.predict([[15]])[0, 0] < 0.5 * model.predict([[10]])[0, 0]
    for label in range(classes):
        exported = python_function(SimpleNamespace(export=partial(model.export, label=label)))
        assert_allclose(list(map(exported, BEYOND[:, 0])), model.predict(BEYOND)[:, label])
    assert np.isfinite(model.prediction_interval(BEYOND)).all()


def test_counts_follow_steady_growth_but_not_a_late_surge(rng):
    hours = np.arange(9.0).repeat(100)[:, None]
    growth, rush = np.exp(0.7 * hours[:, 0]), 5 * np.exp(np.abs(hours[:, 0] - 3.5))
    steady, late = (fit_additive(hours, rng.poisson(m), family="poisson") for m in (growth, rush))
    assert steady.predict([[11]])[0] == pytest.approx(np.exp(7.7), rel=0.1)
    assert 1.2 < late.predict([[11]])[0] / late.predict([[8]])[0] < 2.5
