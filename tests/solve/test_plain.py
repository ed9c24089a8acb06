import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial import chebyshev
from numpy.testing import assert_allclose
from oracles import rational_fit

import polytame as pt

pytestmark = pytest.mark.usefixtures("each_form")

DESIGNS = {
    "uniform": lambda rng, n: rng.uniform(-3, 5, n),
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "clusters": lambda rng, n: rng.integers(3, size=n) + 1e-4 * rng.random(n),
    "outlier": lambda rng, n: np.r_[rng.random(n - 1), 1e3],
    "far from zero": lambda rng, n: 1e9 + rng.random(n),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("weighted", [False, True])
def test_small_fits_equal_rational_least_squares(design, noise, weighted, rng):
    x = DESIGNS[design](rng, 75)
    y = np.sin(x - x.min()) + noise * rng.normal(size=x.size)
    weights = rng.lognormal(0, 3, x.size) if weighted else None
    coefficients, fitted = rational_fit(x, y, range(9), weights)
    fit = pt.fit(x, y, degree=8, weights=weights)
    assert_allclose(fit(x), fitted, atol=2e-13 * np.abs(fitted).max())
    assert_allclose(fit.summary().coefficients, coefficients, rtol=1e-12)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_large_fits_are_as_accurate_as_qr(design, noise, rng):
    # Repeated rows have the exact answer of the weighted distinct ones, and errors that add up.
    points, counts = DESIGNS[design](rng, 200), rng.integers(1, 1500, 200)
    values = np.sin(points - points.min()) + noise * rng.normal(size=200)
    order = rng.permutation(counts.sum())
    x, y = np.repeat(points, counts)[order], np.repeat(values, counts)[order]
    truth = np.repeat(rational_fit(points, values, range(7), counts)[1], counts)[order]
    matrix = chebyshev.chebvander(2 * (x - x.min()) / np.ptp(x) - 1, 6)
    q, r = np.linalg.qr(matrix)
    qr_error = np.abs(matrix @ np.linalg.solve(r, q.T @ y) - truth).max()
    assert np.abs(pt.fit(x, y, degree=6)(x) - truth).max() <= 10 * qr_error


def test_interpolation_at_a_high_degree_passes_through_even_points(rng):
    x, y = np.linspace(0, 1, 201), rng.normal(size=201)
    assert_allclose(pt.fit(x, y, degree=200)(x), y, atol=1e-9)


@pytest.mark.parametrize("rows", [40, 40_000])
def test_statistics_equal_statsmodels(rows, rng):
    x, weights = rng.uniform(1, 3, rows), rng.uniform(1, 50, rows)
    y = np.exp(x) + rng.normal(size=rows) / np.sqrt(weights)
    peer = sm.WLS(y, np.vander(x, 4, increasing=True), weights).fit()
    fit = pt.fit(x, y, degree=3, weights=weights)
    assert_allclose(fit.covariance(), peer.cov_params(), rtol=1e-9)
    assert_allclose(fit.standard_errors(), peer.bse, rtol=1e-9)
    report = fit.summary()
    assert_allclose([report.residual_sd**2, report.r_squared], [peer.scale, peer.rsquared])


@pytest.mark.parametrize("basis", ["power", "chebyshev", "legendre", "bernstein"])
def test_coefficients_in_another_basis_multiply_vander(basis, rng):
    x, y = rng.uniform(10, 20, 50), rng.normal(size=50)
    fit, peer = pt.fit(x, y, degree=5), sm.OLS(y, pt.vander(x, 5, basis)).fit()
    assert_allclose(fit.coefficients(basis), peer.params, rtol=1e-10)
    assert_allclose(fit.standard_errors(basis), peer.bse, rtol=1e-10)


@pytest.mark.parametrize("terms", [[1], [0, 2, 4], [1, 2, 3], [0, 1, 7], [2, 3, 5, 8, 9]])
@pytest.mark.parametrize("start", [-1, 0, 2000])
def test_terms_equal_rational_least_squares(terms, start, rng):
    x, y, weights = start + rng.uniform(0, 3, 30), rng.normal(5, 1, 30), rng.uniform(1, 2, 30)
    coefficients, fitted = rational_fit(x, y, terms, weights)
    fit = pt.fit(x, y, terms=terms, weights=weights)
    expected = np.zeros(terms[-1] + 1)
    expected[terms] = coefficients
    assert_allclose(fit.summary().coefficients, expected, rtol=1e-14)
    assert_allclose(fit(x), fitted, atol=1e-13)


@pytest.mark.parametrize("options", [{"degree": 4}, {"degree": "select"}, {"terms": [1, 3]}, {}])
@pytest.mark.parametrize("unit", [1e-200, 3e-7, 1e200])
def test_units_and_row_order_do_not_matter(options, unit, rng):
    x, weights = rng.uniform(1, 4, 90), rng.uniform(1, 2, 90)
    y, order = np.sin(x) + 0.05 * rng.normal(size=90), rng.permutation(90)
    expected = pt.fit(x, y, weights=weights, **options)(x)
    moved = pt.fit(x[order] * unit, y[order] / unit, weights=weights[order] * unit, **options)
    assert_allclose(moved(x * unit) * unit, expected, atol=1e-8)


@pytest.mark.parametrize("degree", [0, 1, 2, 5, 25])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_select_finds_the_true_degree(degree, noise, rng):
    x = np.cos(rng.uniform(0, np.pi, 300))
    truth = chebyshev.chebval(x, np.ones(degree + 1))
    chosen = [pt.fit(x, truth + noise * rng.normal(size=300), "select").degree for _ in range(20)]
    assert min(chosen) == degree
    assert chosen.count(degree) >= 18


@pytest.mark.parametrize(
    ("x", "y", "degree"),
    [
        ([0, 1], [1, 3], 1),
        ([0, 1, 2], [1, 2.1, 2.9], 1),
        ([0, 1, 2, 3], [0, 1, 4, 9], 2),
        ([0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 0.1, 0, 5, 5.1, 5, 0, 0.1, 0], 2),
    ],
)
def test_select_with_few_points(x, y, degree):
    assert pt.fit(x, y, degree="select").degree == degree


@pytest.mark.parametrize("levels", range(13, 21))
def test_rounding_errors_do_not_pile_up_where_x_repeats(levels, rng):
    # With every level equally often, the fit is that of the levels' means, here exact in float64.
    points = np.arange(float(levels))
    means = np.round(1024 * np.sin(5 * points / levels)) / 1024
    order = rng.permutation(2_000 * levels)
    y = means[order % levels] + np.where(order < 1_000 * levels, 0.125, -0.125)
    fit = pt.fit(points[order % levels], y, degree=10)
    assert_allclose(fit(points), rational_fit(points, means, range(11))[1], rtol=0, atol=8e-15)
