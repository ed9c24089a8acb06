"""Values and bands of a fit in pieces, against closed forms and each piece's textbook fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pieced import decades, mixed, pieced, step, waves
from scipy import stats

import polytame as pt


def test_values_come_from_the_piece_that_holds_x():
    x = np.array([2.0, 0.5, 1.0, np.nextafter(1, 2), 0.0])
    assert_allclose(step()(x), [8, 0.5, 1, 5, 0], atol=1e-13)
    x = np.random.default_rng(0).uniform(0, 80, 300_000)
    assert_allclose(waves()(x), np.sin(2 * np.pi * x), atol=1e-12)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("polynomial", [-1, 13]), ("linear", [-1, 12]), ("constant", [0, 8])],
)
def test_the_end_pieces_go_on(rule, expected):
    assert_allclose(step(extrapolate=rule)([-1, 3]), expected, atol=1e-12)


def test_extrapolation_can_be_refused():
    with pytest.raises(pt.InputError, match="outside the domain, 0 to 2"):
        step(extrapolate="raise")(2.5)


@pytest.mark.parametrize("side", [1, -1])
def test_tangents_are_straight_in_x_through_a_logarithm(side):
    ends, x = np.array([1e-6, 1e-6, 1e6]), np.array([5e-7, -1.0, 3e6])
    u = np.log(ends)
    expected = u * u + 40 * u + (2 * u + 40) / ends * (x - ends)
    assert_allclose(decades(side=side, extrapolate="linear")(side * x), expected, rtol=1e-11)


@pytest.mark.parametrize("side", [1, -1])
def test_a_logarithm_goes_on_only_as_far_as_its_origin(side):
    fit, u = decades(side=side, extrapolate="polynomial"), np.log(1e-20)
    assert fit(side * 1e-20) == pytest.approx(u * u + 40 * u)
    for ask in (fit, fit.band):
        for x in (0.0, -side):
            with pytest.raises(pt.InputError, match=r"distance from 0, .*linear"):
                ask(x)


def textbook(x, at, degree, order=0):
    """The standard error of a least-squares polynomial's derivative, for noise of SD 1."""
    powers = np.polynomial.polynomial
    rows = powers.polyval(at, powers.polyder(np.eye(degree + 1), order)).T
    design = powers.polyvander(x, degree)
    return np.sqrt(np.diag(rows @ np.linalg.solve(design.T @ design, rows.T)))


def standard_errors(fit, at, **options):
    lower, upper = fit.band(at, **options)
    freedom = fit.rows_used - fit.statistics.effective_degrees
    return (upper - lower) / 2 / stats.t.ppf(0.975, freedom) / fit.statistics.noise_sd


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("count", [5, 3_000])
def test_each_piece_has_its_textbook_band(order, count):
    fit = step(0.1, extrapolate="polynomial")
    left, right = np.linspace(-1, 0.98, count), np.linspace(1.02, 3, count)
    expected = np.r_[
        textbook(np.linspace(0, 0.98, 50), left, 1, order),
        textbook(np.linspace(1.02, 2, 50), right, 2, order),
    ]
    assert_allclose(standard_errors(fit, np.r_[left, right], derivative=order), expected, 1e-9)


@pytest.mark.parametrize("side", [1, -1])
def test_derivative_bands_are_along_x_over_twelve_decades(side):
    fit, x = decades(1e-9, side), np.geomspace(1e-6, 1e6, 13)
    u = np.log(x)
    truths = [(2 * u + 40) / x, (-2 * u - 38) / x**2, (4 * u + 74) / x**3]
    for order, truth in enumerate(truths, 1):
        assert_allclose(fit.band(side * x, derivative=order), [side**order * truth] * 2, 1e-8)
    expected = textbook(np.log(np.geomspace(1e-6, 1e6, 200)), u, 2, 1) / x
    assert_allclose(standard_errors(decades(1.0, side), side * x, derivative=1), expected, 1e-9)


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
def test_within_its_window_the_band_covers_both_sides_of_a_jump(kind):
    fit, x = step(1e-3), np.array([0.985, 1.0, 1.015])
    lower, upper = fit.band(x, kind, level=0.999)
    assert (lower < x).all() and (upper > 4 + x * x).all()
    assert (upper - lower < 4.1).all()
    lower, upper = fit.band([0.98, 1.02], kind)
    assert (upper - lower < 0.01).all()


def test_a_window_holds_the_other_side_s_own_course():
    x = np.r_[np.linspace(0, 0.9, 50), np.linspace(1.1, 2, 50)]
    saw = pieced(x, 100 + x % 1.05 + 1e-4 * np.sin(1e3 * x), [1.0], 1, "jump")
    assert saw.band(1.09).upper == pytest.approx(101.09, abs=1e-3)


def test_a_simultaneous_band_holds_every_piece_at_once():
    x = np.r_[np.linspace(0, 0.98, 200), np.linspace(1.02, 2, 200)]
    truth, held = np.where(x <= 1, x, 4 + x * x), 0
    for seed in range(400):
        lower, upper = step(0.1, seed).band(x, simultaneous=True, level=0.9)
        held += ((lower <= truth) & (truth <= upper)).all()
    assert 0.87 < held / 400 < 0.96


def test_bands_widen_along_the_tangents():
    x = np.array([[1e-9, 5e-10, -1.0], [5.0, 6.0, 60.0]])
    lower, upper = mixed(0.05).band(x)
    assert (np.diff(upper - lower) > 0).all()


def test_a_shape_narrows_the_band_across_pieces():
    free, rising = step(0.5), step(0.5, shape="increasing")
    x = np.linspace(0, 2, 801)
    lower, upper = rising.band(x)
    assert (np.diff(lower) >= -1e-3).all() and (np.diff(upper) >= -1e-3).all()
    assert (upper - lower <= np.diff(free.band(x), axis=0) + 1e-12).all()
