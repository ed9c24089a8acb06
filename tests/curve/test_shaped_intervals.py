"""What shapes, bounds and the ends of the domain do to bands and inverse intervals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import polytame as pt

GAPPED = np.r_[np.linspace(0, 0.2, 15), np.linspace(0.8, 1, 15)]
GRID = np.linspace(0, 1, 101)


@pytest.mark.parametrize("rule", ["linear", "constant", "polynomial", "raise"])
@pytest.mark.parametrize("degree", [None, 7])
@pytest.mark.parametrize(("shape", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_the_band_of_a_monotone_curve_is_monotone(rng, shape, sign, degree, rule):
    y = sign * np.tanh(9 * GAPPED - 7) + 0.2 * rng.normal(size=GAPPED.size)
    fit = pt.fit(GAPPED, y, degree, shape=shape, extrapolate=rule, noise="even")
    x = np.linspace(*((-2, 3) if rule in ("linear", "constant") else (0, 1)), 30001)
    for options in ({}, {"kind": "prediction"}, {"simultaneous": True}):
        lower, upper = fit.band(x, **options)
        assert (sign * np.diff([lower, upper])).min() > -1e-12
        assert np.all((lower <= fit(x)) & (fit(x) <= upper))
        assert_allclose(fit.band(x[777]), np.array(fit.band(x))[:, 777])


def test_a_shape_narrows_the_band_only_where_it_is_claimed(rng):
    y = 3 * GRID + 0.5 * rng.normal(size=GRID.size)
    free = pt.fit(GRID, y, 1, sigma=9)
    shaped = pt.fit(GRID, y, 1, sigma=9, constraints=[pt.Shape("increasing", (0, 0.6))])
    (lower, upper), claimed = free.band(GRID), GRID <= 0.6
    upper[claimed] = np.minimum.accumulate(upper[claimed][::-1])[::-1]
    lower[claimed] = np.maximum.accumulate(lower[claimed])
    assert_allclose(shaped.band(GRID), [lower, upper], atol=2e-3)


@pytest.mark.parametrize(("shape", "sign"), [("convex", 1), ("concave", -1)])
def test_a_convex_band_is_what_convex_curves_within_the_plain_band_reach(shape, sign):
    y, options = sign * 4 * (GAPPED - 0.4) ** 2, {"degree": 8, "sigma": 0.1}
    plain = np.c_[pt.fit(GAPPED, y, **options).band(GRID)]
    fit = pt.fit(GAPPED, y, shape=shape, **options)
    bends, units = -sign * np.diff(np.eye(GRID.size), 2, axis=0), np.eye(GRID.size)[::10]
    reached = [
        [side * linprog(side * unit, bends, np.zeros(99), bounds=plain).fun for unit in units]
        for side in (1, -1)
    ]
    assert_allclose(fit.band(GRID[::10]), reached, atol=0.03)
    assert np.ptp(fit.band(0.5)) < 0.5 * np.ptp(plain[50])
    assert (sign * np.diff(fit.band(GRID, derivative=1))).min() > -1e-9


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
@pytest.mark.parametrize("shape", [None, "increasing"])
def test_bounds_that_clip_the_ends_leave_the_middle_alone(rng, shape, kind):
    y, middle = 1.4 * GRID - 0.2 + 0.02 * rng.normal(size=GRID.size), [0.4, 0.5, 0.6]
    free, bounded = (pt.fit(GRID, y, shape=shape, bounds=each) for each in (None, (0, 1)))
    widths = [np.ptp(fit.band(middle, kind), axis=0) for fit in (bounded, free)]
    assert_allclose(*widths, rtol=0.15)


def test_an_automatic_fit_of_a_line_has_finite_intervals_at_its_ends(rng):
    x = np.linspace(0, 1, 10)
    statuses = [
        pt.fit(x, x + 0.04 * rng.normal(size=10)).inverse([0.06, 0.94], unsolved="mark").status
        for _ in range(50)
    ]
    assert np.mean(np.array(statuses) == "unbounded") < 0.1


def test_past_the_domain_the_band_allows_for_a_bend(rng):
    fit = pt.fit(GRID, np.exp(2 * GRID) + 0.001 * rng.normal(size=GRID.size))
    x = np.array([-0.3, -0.1, 1.1, 1.3])
    lower, upper = fit.band(x)
    assert np.all((lower < np.exp(2 * x)) & (np.exp(2 * x) < upper))


def test_din_32645_has_about_the_interval_of_its_line(shared):
    x, y = pd.read_csv(shared / "data/lab/din32645.csv").to_numpy().T
    found, line = (pt.fit(x, y, degree).inverse(3400) for degree in (None, 1))
    assert found.status == "ok"
    assert_allclose([found.lower, found.upper], [line.lower, line.upper], atol=0.006)


def test_the_ed50_of_ryegrass_has_about_the_interval_of_drc(shared):
    dose, root = pd.read_csv(shared / "data/lab/ryegrass.csv").to_numpy().T
    fit = pt.fit(dose, root, shape="decreasing", log_x=True)
    found = fit.inverse(4.137, kind="confidence")  # halfway between drc's plateaus
    assert_allclose([found.lower, found.upper], [2.67, 3.45], rtol=0.08)
    assert found.upper - found.lower == pytest.approx(0.78, rel=0.25)


def test_a_generous_range_does_not_reopen_what_the_rows_rule_out(rng):
    fit = pt.fit(GRID, GRID / (GRID + 0.2) + 0.001 * rng.normal(size=GRID.size))
    usual, generous = fit.inverse(0.5), fit.inverse(0.5, within=(-1e3, 1e3))
    assert_allclose([generous.lower, generous.upper], [usual.lower, usual.upper])


def test_past_the_domain_readings_stay_about_a_bound(rng):
    fit = pt.fit(GRID, GRID + 0.02 * rng.normal(size=GRID.size), shape="increasing", bounds=(0, 1))
    assert_allclose(fit.band([-1, 2], "prediction"), [[-0.04, 0.96], [0.04, 1.04]], atol=0.03)
