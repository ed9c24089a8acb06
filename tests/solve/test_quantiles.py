"""Quantile curves, against linear programmes, closed forms and known truth."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from numpy.testing import assert_allclose, assert_array_equal
from random_problems import random_problem
from scipy import stats
from scipy.optimize import linprog

import polytame as pt

GRID = np.linspace(0, 1, 101)


def widening(rng, rows=150):
    x = np.r_[0, rng.random(rows - 2), 1]
    return x, np.sin(4 * x) + (0.2 + x) * rng.lognormal(0, 0.5, rows)


def loss_of(residuals, q, weights=1.0):
    return np.sum(weights * residuals * (q - (residuals < 0)))


def least_loss(design, y, q, weights=1.0, not_negative=None):
    rows, size = design.shape
    costs = np.r_[np.zeros(size), np.full(rows, q) * weights, np.full(rows, 1 - q) * weights]
    limits = {}
    if not_negative is not None:
        limits["A_ub"] = np.pad(-not_negative, [(0, 0), (0, 2 * rows)])
        limits["b_ub"] = np.zeros(len(not_negative))
    equations = np.hstack([design, np.eye(rows), -np.eye(rows)])
    bounds = [(None, None)] * size + [(0, None)] * (2 * rows)
    return linprog(costs, A_eq=equations, b_eq=y, bounds=bounds, **limits).fun


def spectrum(rng, rows=2000):
    x = np.linspace(400, 1800, rows)
    baseline = 2 + 3 * np.exp(-(x - 400) / 700) + 0.6 * np.sin(x / 200)
    places, heights = rng.uniform(450, 1750, (25, 1)), rng.lognormal(0.5, 0.7, (25, 1))
    peaks = (heights * np.exp(-(((x - places) / 6) ** 2) / 2)).sum(axis=0)
    return x, baseline, peaks + rng.normal(0, 0.02, rows)


@pytest.mark.parametrize(("degree", "q"), [(0, 0.31), (1, 0.5), (3, 0.9), (8, 0.05), (20, 0.99)])
def test_a_degree_gives_the_optimum_of_the_linear_programme(degree, q, rng):
    x, y = widening(rng)
    fit = pt.fit(x, y, degree, loss=pt.Quantile(q))
    best = least_loss(chebvander(2 * x - 1, degree), y, q)
    assert loss_of(y - fit(x), q) == pytest.approx(best, rel=1e-9)
    assert fit.summary().quantile.mean_loss == pytest.approx(best / x.size)


def test_terms_splines_and_shapes_give_theirs(rng):
    (x, y), loss = widening(rng), pt.Quantile(0.8)
    powers, dense = np.vander(x, 5, increasing=True), np.linspace(0, 1, 2001)
    slopes = np.c_[np.zeros(dense.size), np.vander(dense, 4, increasing=True) * [1, 2, 3, 4]]
    spline = np.c_[powers[:, :3], np.maximum(x[:, None] - [0.3, 0.6], 0) ** 2]
    for options, best in [
        ({"terms": [1, 3]}, least_loss(powers[:, [1, 3]], y, 0.8)),
        ({"degree": 2, "pieces": [0.3, 0.6]}, least_loss(spline, y, 0.8)),
        ({"degree": 4, "shape": "increasing"}, least_loss(powers, y, 0.8, not_negative=slopes)),
    ]:
        fit = pt.fit(x, y, loss=loss, **options)
        assert loss_of(y - fit(x), 0.8) == pytest.approx(best, rel=1e-6) and fit.certify()


def test_weights_count_rows_and_sigma_divides_residuals(rng):
    (x, y), loss = widening(rng), pt.Quantile(0.7)
    counts = rng.integers(1, 5, x.size)
    repeated = pt.fit(x.repeat(counts), y.repeat(counts), 2, loss=loss)
    assert_allclose(pt.fit(x, y, 2, loss=loss, weights=counts)(x), repeated(x), atol=1e-8)
    assert_allclose(pt.fit(x, y, 2, loss=loss, sigma=1 / counts)(x), repeated(x), atol=1e-8)


def test_the_automatic_fit_follows_survey_weights(rng):
    x, y = rng.random(3000), rng.normal(size=3000)
    fit = pt.fit(x, y, loss=pt.Quantile(0.5), weights=np.where(y > 0, 3.0, 1.0))
    assert_allclose(fit(GRID[5:-5]), stats.norm.ppf(2 / 3), atol=0.12)


@pytest.mark.parametrize("degree", [3, None])
def test_wild_rows_count_no_more_than_near_ones(degree, rng):
    x, y = widening(rng)
    near, wild = (np.where(np.arange(x.size) % 30 == 5, high, y) for high in (30, 9.9e37))
    fit, other = (pt.fit(x, each, degree, loss=pt.Quantile(0.5)) for each in (near, wild))
    assert_allclose(other(GRID), fit(GRID), atol=1e-7 if degree else 0.1)
    assert_allclose(other.band(GRID), fit.band(GRID), atol=0.15)


def test_y_over_many_decades_is_not_taken_for_wild(rng):
    x = np.linspace(0, 1, 60)
    y = np.exp(30 * x + rng.normal(0, 0.1, 60))
    fit = pt.fit(x, y, 6, loss=pt.Quantile(0.95))
    best = least_loss(chebvander(2 * x - 1, 6), y / 1e13, 0.95)
    assert loss_of(y - fit(x), 0.95) / 1e13 == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("options", [{}, {"degree": "select"}, {"penalty": pt.Roughness()}])
def test_a_growth_chart_has_its_centiles_in_order(options, rng):
    def centile(age, score):
        return (3.4 + 9 * np.sqrt(age + 0.1)) * np.exp((0.08 + 0.01 * age) * score)

    age, ages = rng.uniform(0, 10, 1500), np.linspace(0.2, 9.8, 50)
    weight, curves = centile(age, rng.normal(size=age.size)), []
    for q in (0.03, 0.1, 0.5, 0.9, 0.97):
        fit = pt.fit(age, weight, loss=pt.Quantile(q), shape="increasing", **options)
        assert fit.certify() and np.mean(weight < fit(age)) == pytest.approx(q, abs=0.012)
        assert np.abs(fit(ages) / centile(ages, stats.norm.ppf(q)) - 1).mean() < 0.025
        curves.append(fit(ages))
    assert (np.diff(curves, axis=0) > 0).all()


@pytest.mark.parametrize("side", [1, -1])
def test_a_baseline_passes_by_peaks_or_dips(side, rng):
    x, baseline, rest = spectrum(rng)
    fit = pt.fit(x, baseline + side * rest, loss=pt.Quantile(0.5 - 0.4 * side))
    assert np.abs(fit(x) - baseline).max() < 0.06
    assert "as a baseline" in str(fit.summary())


def test_a_low_quantile_follows_waves_and_steps(rng):
    x = np.linspace(0, 1, 600)
    for curve in (np.sin(40 * x), np.exp(-4 * x) * np.sin(50 * x), np.floor(3.99 * x)):
        fit = pt.fit(x, curve + rng.normal(0, 0.05, x.size), loss=pt.Quantile(0.1))
        assert np.abs(fit(x) - (curve - 1.2816 * 0.05)).mean() < 0.02


def test_noise_that_changes_its_shape_does_not_bias_a_tail(rng):
    x = rng.random(20_000)
    fit = pt.fit(x, stats.skewnorm(12 * x - 6).rvs(random_state=rng), loss=pt.Quantile(0.03))
    assert np.abs(fit(GRID) - stats.skewnorm(12 * GRID - 6).ppf(0.03)).mean() < 0.04


def test_readings_at_a_limit_leave_the_rest_of_the_curve_and_band_right(rng):
    x, low = rng.random(2000), np.linspace(0.05, 0.5, 10)
    fit = pt.fit(x, np.minimum(4 * x + rng.normal(size=x.size), 3), loss=pt.Quantile(0.5))
    assert_allclose(fit(np.r_[low, 0.95]), np.r_[4 * low, 3], atol=0.15)
    assert (fit.standard_error(low) > 0.02).all()


@pytest.mark.parametrize("q", [0.1, 0.5, 0.8])
def test_rounded_readings_give_the_quantile_from_before_rounding(q, rng):
    x = rng.random(4000)
    fit = pt.fit(x, np.rint(2 * x + 1.5 * rng.normal(size=x.size)), loss=pt.Quantile(q))
    assert np.abs(fit(GRID) - (2 * GRID + 1.5 * stats.norm.ppf(q))).mean() < 0.08


@pytest.mark.parametrize("q", [0.1, 0.5, 0.9])
def test_claims_that_are_often_zero_have_no_negative_quantile(q, rng):
    x = rng.random(600)
    claims = np.where(rng.random(x.size) < x, rng.lognormal(3, 1, x.size), 0)
    assert pt.fit(x, claims, loss=pt.Quantile(q))(x).min() >= 0


def test_a_curve_that_lies_mostly_on_a_floor_does_not_swing_between_its_rows(rng):
    def centile(x, score):
        return np.maximum(14 * np.exp(-(((x - 0.2) / 0.06) ** 2)) - 2 + score, 0)

    for x in rng.random((3, 500)):
        fit = pt.fit(x, centile(x, rng.normal(size=x.size)), loss=pt.Quantile(0.9))
        assert np.abs(fit(GRID) - centile(GRID, 1.2816)).max() < 1.5


@pytest.mark.parametrize("count", [300, 3000])
@pytest.mark.parametrize("zeros", [0.1, 0.2, 0.3])
def test_a_quantile_above_common_zeros_does_not_dive_to_them(zeros, count, rng):
    truth = 100 + 50 * GRID + 5 * stats.norm.ppf((0.6 - zeros) / (1 - zeros))
    for x in rng.random((4, count)):
        y = (rng.random(count) > zeros) * rng.normal(100 + 50 * x, 5)
        assert pt.fit(x, y, loss=pt.Quantile(0.6))(GRID) == pytest.approx(truth, abs=5)


def test_a_quantile_that_is_deep_in_a_floor_has_a_narrow_band(rng):
    x = rng.random(1000)
    spending = (rng.random(x.size) < 0.5) * rng.lognormal(3 + x, 0.5)
    lower, upper = pt.fit(x, spending, loss=pt.Quantile(0.25)).band(GRID)
    assert np.mean(lower <= 0) > 0.9 and np.mean(upper - lower) < 3


def test_bands_allow_for_serial_correlation(rng):
    x, errors = np.linspace(0, 1, 1000), rng.normal(size=1009)
    smooth = np.convolve(errors, np.ones(10) / np.sqrt(10), "valid")
    fit, other = (pt.fit(x, x + e, 1, loss=pt.Quantile(0.5)) for e in (errors[9:], smooth))
    assert fit.standard_error(0.5) == pytest.approx(np.sqrt(np.pi / 2 / 1000), rel=0.2)
    assert other.standard_error(0.5) > 2 * fit.standard_error(0.5)
    even = pt.fit(x, x + smooth, 1, loss=pt.Quantile(0.5), noise="even")
    assert even.standard_error(0.5) < 1.3 * fit.standard_error(0.5)


@pytest.mark.parametrize("degree", [2, None])
def test_a_saved_curve_gives_the_same_bands_inverse_and_code(degree, rng, tmp_path):
    x = rng.uniform(0, 10, 300)
    y = 2 * x + (1 + x / 5) * rng.normal(size=x.size)
    fit = pt.fit(x, y, degree, loss=pt.Quantile(0.9), shape="increasing")
    fit.save(tmp_path / "model.json")
    loaded, code = pt.load(tmp_path / "model.json"), {}
    assert_array_equal(loaded.band(x), fit.band(x))
    assert str(loaded.summary()) == str(fit.summary()) and "quantile 0.9" in str(fit.summary())
    found = loaded.inverse(10 + 2 * 1.2816)
    assert found.lower < 5 < found.upper < found.lower + 0.8
    assert fit.band(found.lower).upper == pytest.approx(10 + 2 * 1.2816)
    exec(fit.export("python"), code)
    assert_allclose(code["curve"](x), fit(x))
    assert len(fit.plot().axes[0].collections) == 1  # the confidence band alone


@pytest.mark.filterwarnings("ignore::polytame.PolytameWarning")
@pytest.mark.parametrize("degree", [0, 1, "select", None])
@pytest.mark.parametrize("rows", [2, 3, 7, 60])
def test_few_exact_or_tied_rows(degree, rows, rng):
    x = np.arange(float(rows))
    for y in (np.zeros(rows), 3 + 2 * x, 1.0 * rng.poisson(0.7, rows), rng.normal(size=rows)):
        fit = pt.fit(x, y, degree, loss=pt.Quantile(0.8))
        margin = 1e-9 + np.ptp(y) / 2
        assert y.min() - margin <= fit(x).min() <= fit(x).max() <= y.max() + margin
        assert fit.summary().quantile.q == 0.8
    if degree != 0:
        assert_allclose(pt.fit(x, 3 + 2 * x, degree, loss=pt.Quantile(0.1))(x), 3 + 2 * x)


@pytest.mark.filterwarnings("ignore::polytame.PolytameWarning")
def test_random_shapes_are_proved():
    for seed in range(20):
        x, y, options = random_problem(seed, most_rows=300, highest_degree=12)
        assert pt.fit(x, y, loss=pt.Quantile(0.05 + seed / 21), **options).certify(), seed


def test_a_degree_can_be_selected_for_a_step(rng):
    x = rng.random(90)
    y = (x > 0.5) + rng.normal(0, 0.01, x.size)
    fit = pt.fit(x, y, "select", loss=pt.Quantile(0.2))
    assert np.median(np.abs(fit(x) - (x > 0.5))) < 0.05


def test_many_curves_are_each_their_own_fit(rng):
    (x, y), loss = widening(rng), pt.Quantile(0.25)
    fits = pt.fit_many(x, np.c_[y, -y], 2, loss=loss)
    assert_allclose(fits[1](x), -pt.fit(x, y, 2, loss=pt.Quantile(0.75))(x), atol=1e-8)


@pytest.mark.parametrize("q", [0, 1, -0.1, 90, np.nan, "half"])
def test_a_probability_is_needed(q):
    with pytest.raises(pt.InputError, match="quantile"):
        pt.Quantile(q)


def test_what_has_no_meaning_is_refused(rng):
    (x, y), loss = widening(rng), pt.Quantile(0.9)
    fit = pt.fit(x, y, 1, loss=loss)
    for call, cause in [
        (lambda: pt.fit(x, y, loss="quantile"), "needs its probability"),
        (lambda: pt.fit(x, y + 5, loss=loss, weights="1/y"), "another quantile"),
        (lambda: pt.fit(x, y, 1, loss=loss, exact=True), "plain least squares"),
        (lambda: pt.fit(x, y, 1, loss=loss, sigma_x=0.1), "cannot go with"),
        (lambda: pt.fit_batches([(x, y)], loss=loss), "in memory"),
        (lambda: fit.band(0.5, "prediction"), "two quantiles"),
        (lambda: fit.inverse(1.5, kind="prediction"), "two quantiles"),
    ]:
        with pytest.raises(pt.InputError, match=cause):
            call()
