import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from numpy.testing import assert_allclose
from scipy.optimize import isotonic_regression

import polytame as pt

X = np.linspace(-1, 1, 101)
NOISE = np.random.default_rng(0).normal(size=len(X))
RISING = (np.exp, lambda x: np.tanh(5 * x), lambda x: np.maximum(x, 0), lambda x: np.log(x + 1.1))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("noise", [0, 1e-6, 0.01])
@pytest.mark.parametrize("truth", [X**2, np.sin(4 * X), X**3 - X / 2], ids=["x²", "sine", "cubic"])
def test_contradicting_rows_give_nearly_the_isotonic_regression(truth, noise):
    y = truth + noise * NOISE
    fit = pt.fit(X, y, shape="increasing")
    assert rms(fit(X) - isotonic_regression(y).x) < 0.03 * y.std() + noise / 2


def test_convex_rows_made_concave_give_the_least_squares_line():
    x = np.arange(1.0, 21)
    y = np.maximum(x - 5, 0)
    fit = pt.fit(x, y, shape=("increasing", "concave"))
    assert_allclose(fit(x), np.polyval(np.polyfit(x, y, 1), x), atol=1e-3)


def test_bounds_clip_exact_rows():
    y = np.sin(3 * X)
    assert rms(pt.fit(X, y, bounds=(-0.5, 0.5))(X) - np.clip(y, -0.5, 0.5)) < 0.01


def test_exact_rows_of_the_right_shape_keep_their_degree():
    fit = pt.fit(X, (X - 0.3) ** 3, shape="increasing")
    assert fit.degree == 3
    assert_allclose(fit(X), (X - 0.3) ** 3, atol=1e-9)


@pytest.mark.parametrize("x", [[0, 1], [0, 0.4, 1]])
def test_points_with_few_rows_give_a_smooth_curve(x):
    points = np.array([0.2, 0.5, 0.8])
    fit = pt.fit(x, np.square(x), constraints=[pt.Through(p, p**2) for p in points])
    grid = np.linspace(0, 1, 201)
    assert_allclose(fit(points), points**2, atol=1e-9)
    assert_allclose(fit(grid), grid**2, atol=0.05)  # three rows cannot show that they are exact


@pytest.mark.parametrize("shape", [None, "increasing"])
def test_a_point_off_the_rows_is_reached_without_a_spike(shape):
    fit = pt.fit(X, X + 0.02 * NOISE, shape=shape, constraints=[pt.Through(0, 0.2)])
    assert fit(0) == pytest.approx(0.2)
    assert_allclose(np.gradient(fit(X), X), 1, atol=0.8)


@pytest.mark.parametrize("method", ["exact", "coefficients"])
@pytest.mark.parametrize("truth", [np.exp(X), X**2, -X], ids=["rising", "turning", "falling"])
def test_statistics_describe_the_real_rows(truth, method):
    y = 7 + truth + 0.05 * NOISE
    fit = pt.fit(X, y, shape="increasing", shape_method=method)
    statistics, norm = fit.statistics, np.linalg.norm(y - fit(X))
    assert statistics.residual_norm == pytest.approx(norm)
    assert statistics.total_norm == pytest.approx(np.linalg.norm(y - y.mean()))
    assert 0.99 < statistics.effective_degrees < 15
    spare = len(X) - statistics.effective_degrees
    assert statistics.noise_sd == pytest.approx(norm / np.sqrt(spare), rel=0.03)


def test_bands_cover_and_the_shape_lowers_the_error():
    rng, covered, gains = np.random.default_rng(1), [], []
    for truth in RISING * 25:
        y = truth(X) + 0.1 * rng.normal(size=len(X))
        fit = pt.fit(X, y, shape="increasing")
        errors = fit(X) - truth(X)
        spread = np.linalg.norm(chebvander(X, fit.degree) @ fit.spread, axis=1)
        covered.append(np.abs(errors) < 1.96 * fit.statistics.noise_sd * spread)
        gains.append(rms(errors) / rms(pt.fit(X, y)(X) - truth(X)))
    assert 0.93 < np.mean(covered) < 0.98
    assert np.mean(gains) < 0.93


@pytest.mark.parametrize("truth", [np.tanh(5 * X), X**2], ids=["rising", "turning"])
def test_units_order_and_direction_do_not_matter(truth):
    y, order = truth + 0.1 * NOISE, np.random.default_rng(2).permutation(len(X))
    expected = pt.fit(X, y, shape="increasing")(X)
    for x_unit, y_unit in ((1e100, 3e-100), (-1e-100, 7e99)):
        shape = "increasing" if x_unit > 0 else "decreasing"
        x = (X + 5) * x_unit
        fit = pt.fit(x[order], (y[order] - 3) * y_unit, shape=shape, weights=np.full(len(X), 1e50))
        assert_allclose(fit(x) / y_unit + 3, expected, atol=1e-6)


def test_two_rows_are_met_along_with_points_off_their_line():
    points = [pt.Through(0.2, 0.5), pt.Through(0.5, 0.4), pt.Through(0.8, 0.9)]
    fit = pt.fit([0, 1], [0, 1], constraints=points)
    assert_allclose(fit([0, 0.2, 0.5, 0.8, 1]), [0, 0.5, 0.4, 0.9, 1], atol=0.005)
    assert np.abs(np.gradient(fit(X / 2 + 0.5), 0.01)).max() < 8
