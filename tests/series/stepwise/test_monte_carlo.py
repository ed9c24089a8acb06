"""Monte Carlo intervals against closed forms and against refits of noisy rows."""

import mpmath
import numpy as np
import pytest

import polytame as pt

X = np.linspace(0, 2, 30)
Y = np.exp(X) + np.random.default_rng(0).normal(0, 0.1, X.size)
AT = np.array([-0.5, 0.3, 2.0])
Z = 1.959964
MANY = {"repeats": 40_000}


def assert_normal(limits, centre, sd):
    lower, upper = (np.asarray(limit - centre, float) for limit in limits)
    np.testing.assert_allclose([-lower, upper], [Z * sd] * 2, rtol=0.03)


@pytest.mark.parametrize("functions", [None, [lambda x: 1, lambda x: x, lambda x: x * x]])
@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("weighting", [{}, {"weights": 50 + 99 * X}, {"sigma": 0.1 + X}])
def test_orthogonal_matches_the_covariance(weighting, digits, functions):
    steps = pt.stepwise(X, Y, 2, digits=digits, functions=functions, **weighting)
    covariance, rows = pt.fit(X, Y, 2, **weighting).covariance(), np.vander(AT, 3, True)
    assert_normal(steps.intervals(**MANY), steps.coefficients, np.sqrt(covariance.diagonal()))
    assert_normal(steps.band(AT, **MANY), steps(AT), np.sqrt(np.diag(rows @ covariance @ rows.T)))


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0.25, 2.7)])
def test_one_pass_matches_refits_of_noisy_rows(bounds):
    residuals = Y + np.random.default_rng(5).normal(0, 2, (40_000, X.size))
    a = np.zeros((3, len(residuals)))
    for k in [0, 1, 2] * 2:
        value = np.clip(a[k] + residuals @ X**k / (X**k @ X**k), *bounds)
        residuals -= np.outer(value - a[k], X**k)
        a[k] = value
    steps = pt.stepwise(X, Y, 2, "one-pass", sweeps=2, bounds=bounds)
    found = np.c_[steps.intervals(noise=2, **MANY), steps.band(AT, noise=2, **MANY)]
    truth = np.quantile(np.r_[a, np.vander(AT, 3, True) @ a], [0.025, 0.975], axis=1)
    assert (abs(found - truth) <= 0.02 * (truth[1] - truth[0])).all()


def test_noise_far_below_float64():
    steps = pt.stepwise([-1, 0, 1], [0, 1, 2], 1, digits=500)
    with mpmath.workdps(500):
        noise = mpmath.mpf("1e-400")
        limits = [(end - 1) / noise for end in steps.intervals(noise=noise, **MANY)]
        band = [(end - 1) / noise for end in steps.band(0, noise=noise, **MANY)]
    assert_normal(limits, 0, np.sqrt([1 / 3, 1 / 2]))
    assert_normal(band, 0, np.sqrt(1 / 3))


@pytest.mark.parametrize("method", ["orthogonal", "one-pass"])
def test_seeds_early_stops_and_no_noise(method):
    steps = pt.stepwise(X, Y, 8, method, stop_early=True)
    assert np.array_equal(steps.intervals(), steps.intervals())
    assert not np.array_equal(steps.intervals(), steps.intervals(seed=1))
    assert np.array_equal(steps.intervals(noise=0), [steps.coefficients] * 2)
    lower, upper = steps.band(1.0)
    assert lower < steps(1.0) < upper


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give noise or sigma"),
        ({"noise": -1}, "standard deviation"),
        ({"level": 95}, "between 0 and 1"),
        ({"noise": 1, "repeats": 10**9}, "limit"),
        ({"noise": 1, "seed": -1}, "seed"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.stepwise([0, 1], [1, 2], 1).intervals(**options)
