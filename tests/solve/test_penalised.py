import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import polytame as pt

BASES = ["power", "chebyshev", "legendre", "bernstein"]


@pytest.fixture
def data(rng):
    x = rng.uniform(2, 7, 60)
    return x, 50 + np.sin(2 * x) + 0.2 * rng.normal(size=60), rng.uniform(1, 30, 60)


def quadratic_form(penalty, basis, degree, domain):
    """Q such that the penalty is cᵀQc, straight from its definition."""
    identity = np.eye(degree + 1)
    if isinstance(penalty, pt.Difference):
        differences = np.diff(identity, penalty.order, axis=0)
        return differences.T @ differences
    if isinstance(penalty, pt.Ridge):
        one = np.ones(degree + 1) if basis == "bernstein" else identity[0]
        return identity - (not penalty.shrink_constant) * np.outer(one, one) / (one @ one)
    parts = [pt.Polynomial(unit, basis, domain).derivative(penalty.order) for unit in identity]
    return np.array([[(a * b).integral(*domain) for a in parts] for b in parts])


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize(
    "penalty",
    [pt.Ridge(0.3), pt.Ridge(0.3, True), pt.Difference(2, 4), pt.Roughness(2, 0.7)],
    ids=repr,
)
def test_fits_solve_the_stated_problem(basis, penalty, data):
    x, y, weights = data
    fit = pt.fit(x, y, degree=7, basis=basis, penalty=penalty, weights=weights, domain=(1, 8))
    matrix = pt.vander(x, 7, basis, (1, 8))
    gram = matrix.T * weights @ matrix
    inverse = np.linalg.inv(gram + penalty.alpha * quadratic_form(penalty, basis, 7, (1, 8)))
    expected = inverse @ matrix.T @ (weights * y)
    assert_allclose(fit.coefficients(basis), expected, rtol=1e-8, atol=1e-8)
    variance = weights @ (y - matrix @ expected) ** 2 / (60 - np.trace(inverse @ gram))
    assert_allclose(fit.covariance(basis), variance * inverse, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("kind", [pt.Ridge, pt.Difference, pt.Roughness])
def test_the_chosen_strength_maximises_the_marginal_likelihood(basis, kind, data):
    x, y, weights = data
    fit = pt.fit(x, y, degree=9, basis=basis, penalty=kind(), weights=weights)
    matrix, form = pt.vander(x, 9, basis), quadratic_form(kind(), basis, 9, fit.domain)
    rank = 9 if kind is pt.Ridge else 8

    def deviance(log_alpha):
        precision = matrix.T * weights @ matrix + np.exp(log_alpha) * form
        c = np.linalg.solve(precision, matrix.T @ (weights * y))
        squares = weights @ (y - matrix @ c) ** 2 + np.exp(log_alpha) * c @ form @ c
        return (50 + rank) * np.log(squares) + np.linalg.slogdet(precision)[1] - rank * log_alpha

    start = min(np.arange(-15.0, 15), key=deviance)
    best = minimize_scalar(deviance, bounds=(start - 1, start + 1)).x
    assert np.log(fit.alpha) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("alpha", [1e20, 1e60, 1e300])
@pytest.mark.parametrize("kind", [pt.Difference, pt.Roughness])
def test_a_huge_strength_leaves_the_free_line(kind, alpha, data):
    x, y, _ = data
    fit = pt.fit(x, y, degree=40, penalty=kind(2, alpha))
    assert_allclose(fit(x), np.polyval(np.polyfit(x, y, 1), x), rtol=1e-10)


@pytest.mark.parametrize("rows", [8, 70_000])
@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("draw", ["uniform", "lognormal"])
def test_a_weak_ridge_equals_stacked_least_squares(rows, noise, draw, rng):
    x = getattr(rng, draw)(size=rows)
    y = np.sin(x) + noise * rng.normal(size=rows)
    matrix = pt.vander(x, 20, "bernstein")
    stacked = np.vstack([matrix, 1e-4 * np.eye(21)])
    expected = np.linalg.lstsq(stacked, np.r_[y, np.zeros(21)])[0]
    fit = pt.fit(x, y, degree=20, basis="bernstein", penalty=pt.Ridge(1e-8, shrink_constant=True))
    assert_allclose(fit(x), matrix @ expected, atol=1e-9)


def test_terms_with_a_penalty(data):
    x, y, _ = data
    fit = pt.fit(x, y, terms=[0, 2], penalty=pt.Roughness(2, 3.0))
    matrix = np.column_stack([x**0, x**2])
    a, b = np.linalg.solve(matrix.T @ matrix + np.diag([0, 3 * 4 * np.ptp(x)]), matrix.T @ y)
    assert_allclose(fit.coefficients(), [a, 0, b], rtol=1e-10)


@pytest.mark.parametrize("alpha", [-1, np.nan, np.inf, "1"])
def test_a_bad_strength_is_refused(alpha):
    with pytest.raises(pt.InputError, match="alpha"):
        pt.Ridge(alpha)


@pytest.mark.parametrize("terms", [[0, 12], [0, 1, 12], [0, 3, 6, 9, 12, 15]])
@pytest.mark.parametrize("idle", [{"penalty": pt.Ridge(1e-30)}, {"bounds": (-100, 100)}])
@pytest.mark.filterwarnings("ignore:float64 coefficients")
def test_chosen_terms_keep_their_digits_far_from_zero(terms, idle):
    x = np.linspace(1985, 1995, 60)
    y = 3 + (x / 1990) ** 12 + 1e-3 * np.sin(7 * x)
    fit, truth = pt.fit(x, y, terms=terms, **idle), pt.fit(x, y, terms=terms, exact=True)
    assert fit.coefficients() == pytest.approx(truth.coefficients(), rel=1e-9, abs=0)
    assert fit.standard_errors() == pytest.approx(truth.standard_errors(), rel=1e-9, abs=0)
