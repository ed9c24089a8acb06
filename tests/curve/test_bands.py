import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import polytame as pt

GRID = np.linspace(0, 1, 201)


@pytest.fixture
def rows(rng):
    x = np.r_[0, rng.random(58), 1]
    return x, np.exp(2 * x) + 0.1 * rng.normal(size=60)


@pytest.mark.parametrize("points", [7, 5000])
@pytest.mark.parametrize("degree", [0, 1, 3, 14])
def test_plain_bands_equal_statsmodels(rows, rng, degree, points):
    (x, y), weights, new = rows, rng.uniform(1, 90, 60), np.linspace(-0.1, 1.1, points)
    fit = pt.fit(x, y, degree, weights=weights, noise="even")
    new_weights = rng.uniform(1, 9, points)
    old_rows, new_rows = (np.polynomial.legendre.legvander(2 * u - 1, degree) for u in (x, new))
    peer = sm.WLS(y, old_rows, weights).fit().get_prediction(new_rows, weights=new_weights)
    assert_allclose(np.c_[fit.band(new, level=0.9)], peer.conf_int(alpha=0.1), rtol=1e-9)
    band = fit.band(new, "prediction", weight=new_weights)
    assert_allclose(np.c_[band], peer.conf_int(obs=True), rtol=1e-9)


def test_known_sigma_uses_the_normal_quantile():
    fit = pt.fit([0, 1, 2, 3], [1, 2, 4, 1], 0, sigma=2)
    assert fit.band(1).upper == pytest.approx(2 + stats.norm.ppf(0.975))
    assert fit.band(1, "prediction").upper == pytest.approx(2 + stats.norm.ppf(0.975) * 5**0.5)
    band = fit.band([1, 2], "prediction", simultaneous=True, sigma=3)
    assert band.upper == pytest.approx(2 + stats.norm.ppf((1 + 0.95**0.5) / 2) * 10**0.5)


def test_derivative_bands_are_those_of_coefficients(rows):
    x, y = 7 * rows[0], rows[1]
    peer = sm.OLS(y, np.vander(x - 3, 4, increasing=True)).fit().conf_int()
    for order, factorial in enumerate([1, 1, 2, 6]):
        assert_allclose(pt.fit(x, y, 3).band(3, derivative=order), factorial * peer[order])
    assert pt.fit(x, y, 3).band(3, derivative=4) == (0, 0)


@pytest.mark.parametrize("basis", ["power", "chebyshev", "legendre", "bernstein"])
def test_every_basis_agrees_with_its_covariance(rows, basis):
    fit = pt.fit(*rows, 8, basis=basis, penalty=pt.Ridge(1e-3), sigma=0.1)
    x = np.linspace(0, 1, 3000)
    design = pt.vander(x, 8, basis, (0, 1))
    errors = np.sqrt(np.sum(design @ fit.covariance(basis) * design, axis=1))
    assert_allclose(fit.band(x).upper - fit(x), stats.norm.ppf(0.975) * errors, rtol=1e-7)


def test_an_interpolant_of_uneven_x_has_the_error_of_its_rows():
    x = np.geomspace(1e-6, 1, 8)
    fit = pt.fit(x, np.arange(8), 7, sigma=1)
    assert fit.polynomial.basis == "newton"
    assert_allclose(fit.band(x).upper - np.arange(8), stats.norm.ppf(0.975), rtol=1e-6)


def test_bands_follow_the_extrapolation(rows):
    bare, linear, level, strict = (
        pt.fit(*rows, 3, extrapolate=rule) for rule in ("polynomial", "linear", "constant", "raise")
    )
    design = np.vander(rows[0] - 1, 4, increasing=True)
    tangent = sm.OLS(rows[1], design).fit().t_test([1, 2, 0, 0]).conf_int()[0]
    assert_allclose(linear.band(3), tangent)
    assert_allclose(linear.band(3, derivative=1), bare.band(1, derivative=1))
    assert_allclose(level.band(-3), bare.band(0))
    assert linear.band(3, derivative=2) == level.band(3, derivative=1) == (0, 0)
    with pytest.raises(pt.PolytameError, match="outside the domain"):
        strict.band(3, derivative=1)


def test_bands_are_cut_at_constraints(rng):
    y = np.clip(3 * GRID - 1, 0, 1) + 0.1 * rng.normal(size=GRID.size)
    fit, x = pt.fit(GRID, y, shape="increasing", bounds=(0, 1)), 3 * GRID - 1
    lower, upper = fit.band(x, simultaneous=True)
    assert (lower.min(), upper.max()) == (0, 1)
    assert np.all((lower <= fit(x)) & (fit(x) <= upper))
    assert fit.band(x, derivative=1).lower.min() == 0
    pinned = pt.fit(GRID, y, 3, constraints=[pt.Through(0.5, 0.5)])
    assert_allclose(pinned.band(0.5, simultaneous=True), 0.5)


@pytest.mark.parametrize("derivative", [0, 1])
def test_the_simultaneous_width_matches_simulation(rows, rng, derivative):
    fit = pt.fit(*rows, 4)
    powers = np.polynomial.polynomial
    design = powers.polyval(GRID, powers.polyder(np.eye(5), derivative)).T
    responses = design @ np.linalg.cholesky(fit.covariance())
    errors = responses @ rng.normal(size=(5, 20000)) / np.sqrt(rng.chisquare(55, 20000) / 55)
    lower, upper = fit.band(GRID, simultaneous=True, derivative=derivative)
    assert 0.945 < np.all(np.abs(errors.T) < (upper - lower) / 2, axis=1).mean() < 0.965


def test_axes_masks_and_extreme_units(rows):
    x, y = rows
    plain = pt.fit(x, y, 2).band([0.5, 1], derivative=1)
    assert_allclose(pt.fit(np.exp(x), y, 2, log_x=True).band(np.exp([0.5, 1]), derivative=1), plain)
    huge = pt.fit(x, 1e200 * y, 2).band(0.5, "prediction")
    assert_allclose(huge, np.multiply(1e200, pt.fit(x, y, 2).band(0.5, "prediction")))
    masked = pt.fit(x, y).band(np.ma.masked_invalid([[0.5, np.nan]]))
    assert_array_equal(masked.lower.mask, [[False, True]])
    assert pt.fit(x, y).band([], "prediction", simultaneous=True).lower.shape == (0,)


def test_a_loaded_model_knows_whether_weights_were_equal(rows, tmp_path):
    x, y = rows
    pt.fit(x, y, 2, weights=np.full(60, 5)).save(tmp_path / "equal.json")
    pt.fit(x, y, 2, weights=1 + x).save(tmp_path / "unequal.json")
    expected = pt.fit(x, y, 2).band(0.5, "prediction")
    assert_allclose(pt.load(tmp_path / "equal.json").band(0.5, "prediction"), expected)
    with pytest.raises(pt.PolytameError, match="Give its weight"):
        pt.load(tmp_path / "unequal.json").band(0.5, "prediction")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "between 0 and 1"),
        ({"kind": "tolerance"}, "kind must"),
        ({"sigma": 1}, "new reading"),
        ({"kind": "prediction", "sigma": -1}, "positive"),
        ({"kind": "prediction", "weight": [1, 2, 3]}, "shape"),
        ({"kind": "prediction", "derivative": 1}, "never read"),
    ],
)
def test_bad_options_are_refused(rows, options, message):
    with pytest.raises(pt.PolytameError, match=message):
        pt.fit(*rows, 2).band([0.1, 0.2], **options)


@pytest.mark.parametrize("degree", [None, 1])
def test_two_rows_give_no_band(degree):
    with pytest.raises(pt.PolytameError, match="Give sigma"):
        pt.fit([0, 1], [1, 2], degree).band(0.5)
