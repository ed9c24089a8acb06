"""The default fit on known curves that one polynomial in x cannot hold, and on some that it can."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import polytame as pt

U = np.linspace(0, 1, 50)
WAVE = np.sin(5 * U)
NOISE = 0.05 * np.random.default_rng(0).normal(size=50)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def joins(fit, kind):
    found = fit.summary().as_dict().get("breakpoints") or []
    return [each["x"] for each in found if each["kind"] == kind]


def stepped(x):
    return np.sin(3 * x) + 2 * (x > 0.3) - 1.5 * (x > 0.7)


@pytest.mark.parametrize(
    ("rows", "cycles"),
    [(200, 20), (500, 19), (500, 20), (500, 50), (10_001, 200), (100_000, 50), (100_001, 50)],
)
def test_waves_are_resolved(rng, rows, cycles):
    x = np.linspace(0, 1, rows)
    truth = np.sin(2 * np.pi * cycles * x)
    fit = pt.fit(x, truth + 0.05 * rng.normal(size=rows))
    assert rms(fit(x) - truth) < 0.05 * np.sqrt(6 * cycles / rows)


def test_a_narrow_peak_keeps_its_height_and_leaves_no_ringing(rng):
    x = np.arange(3000.0)
    truth = 20 + 1000 * np.exp(-4 * np.log(2) * ((x - 1700) / 8) ** 2)
    fit = pt.fit(x, truth + 5 * rng.normal(size=x.size))
    low, high = fit.band(1700, level=0.999)
    assert low < 1020 < high < low + 40
    assert np.abs(fit(x) - truth)[np.abs(x - 1700) > 30].max() < 3
    assert not fit.noise.outliers.size


@pytest.mark.parametrize("rows", [60, 1000, 10_000, 10_001, 200_000])
def test_jumps_are_placed_between_the_right_rows(rng, rows):
    x = rng.random(rows)
    fit = pt.fit(x, stepped(x) + 0.05 * rng.normal(size=rows))
    assert_allclose(joins(fit, "jump"), [0.3, 0.7], atol=6 / rows)
    assert rms(fit(x) - stepped(x)) < 0.05 * np.sqrt(40 / rows)


def test_a_corner_is_named_and_continuous(rng):
    x = np.linspace(0, 1, 500)
    fit = pt.fit(x, np.abs(x - 0.4) + 0.002 * rng.normal(size=x.size))
    (corner,) = joins(fit, "corner")
    assert corner == pytest.approx(0.4, abs=0.003)
    assert fit(np.nextafter(corner, 1)) == pytest.approx(fit(corner), abs=1e-12)


@pytest.mark.parametrize("curve", [stepped, np.sign, np.abs, np.floor])
def test_a_table_with_no_noise_is_followed_at_its_rows(curve):
    x = np.linspace(-2.005, 3, 400)
    assert_allclose(pt.fit(x, curve(x))(x), curve(x), atol=1e-5)


@pytest.mark.parametrize("far", [[1e3], [9999], [-1e8], [-999, 9999]])
def test_the_gap_to_a_far_x_is_bridged_calmly(far):
    x, y = np.r_[U, far], np.r_[WAVE + NOISE, np.ones(len(far))]
    fit = pt.fit(x, y)
    assert_allclose(fit(U), WAVE, atol=0.12)
    assert np.abs(fit(np.linspace(x.min(), x.max(), 999))).max() < 1.5
    low, high = fit.band(far[-1] / 2)
    assert high - low > np.ptp(y)


def test_a_far_x_is_found_among_many_rows(rng):
    x = rng.random(30_000)
    fit = pt.fit(np.r_[x, 9999], np.r_[np.sin(5 * x) + 0.05 * rng.normal(size=x.size), 0])
    assert_allclose(fit(U), WAVE, atol=0.01)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_far_x_on_the_trend_keeps_the_line(noise):
    x = np.r_[U, 1e4]
    fit = pt.fit(x, 2 * x + noise * np.r_[NOISE, 0])
    assert_allclose(fit(U), 2 * U, atol=0.1 * noise + 1e-9)
    assert fit(5e3) == pytest.approx(1e4, rel=1e-3)


def test_a_shape_is_kept_beside_a_far_x():
    fit = pt.fit(np.r_[U, 1e8], np.r_[U + NOISE, 2], shape="increasing")
    assert_allclose(fit(U), U, atol=0.1)
    assert fit.polynomial.certify("increasing")


@pytest.mark.parametrize("gap", [100, 1e6])
def test_two_distant_clusters_are_both_followed(gap):
    x, truth = np.r_[U, U + gap], np.r_[WAVE, -WAVE]
    fit = pt.fit(x, truth + np.r_[NOISE, NOISE[::-1]])
    assert_allclose(fit(x), truth, atol=0.12)
    assert np.abs(fit(np.linspace(0, gap, 999))).max() < 1.5


@pytest.mark.parametrize("decades", [4, 8, 15])
@pytest.mark.parametrize("side", [1, -1])
def test_x_over_many_decades_is_fitted_in_its_logarithm(decades, side):
    x = side * 10 ** (decades * U)
    fit = pt.fit(x, WAVE + NOISE)
    assert_allclose(fit(x), WAVE, atol=0.12)
    assert ["ln" in piece.variable for piece in fit.pieces] == [True]


def test_the_pieces_do_not_depend_on_order_units_or_direction(rng):
    x = rng.random(400)
    y = stepped(x) + np.exp(-(((x - 0.5) / 0.01) ** 2)) + 0.05 * rng.normal(size=x.size)
    fit, order = pt.fit(x, y), rng.permutation(x.size)
    assert len(fit.pieces) > 2
    assert_allclose(pt.fit(x[order], y[order])(x), fit(x), atol=1e-9)
    assert_allclose(pt.fit(1e3 * x + 50, 7e-9 * y)(1e3 * x + 50) / 7e-9, fit(x), atol=1e-6)
    assert rms(pt.fit(-x, y)(-x) - fit(x)) < 0.005


NOISES = {
    "correlated": lambda rng, x: lfilter([0.6], [1, -0.8], rng.normal(size=x.size)),
    "heavy tails": lambda rng, x: rng.standard_t(3, x.size),
    "growing": lambda rng, x: 2 * x * rng.normal(size=x.size),
    "skewed": lambda rng, x: rng.lognormal(0, 0.8, x.size),
    "slips": lambda rng, x: rng.normal(size=x.size) + 200 * (rng.random(x.size) < 0.02),
    "held": lambda rng, x: np.repeat(rng.normal(size=x.size), 1 + x.size // 3000)[: x.size],
    "rounded": lambda rng, x: (
        np.round(10 * np.sin(3 * x) + rng.normal(size=x.size)) - 10 * np.sin(3 * x)
    ),
}


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("rows", [300, 30_000])
def test_noise_is_not_taken_for_pieces(rng, kind, rows):
    x = np.linspace(0, 1, rows)
    fits = [pt.fit(x, np.sin(3 * x) + 0.1 * NOISES[kind](rng, x)) for _ in range(3)]
    assert [len(fit.pieces) for fit in fits] == [1, 1, 1]


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("rows", [600, 30_000])
def test_jumps_are_found_under_any_noise(rng, kind, rows):
    x = np.linspace(0, 1, rows)
    fit = pt.fit(x, stepped(x) + 0.1 * NOISES[kind](rng, x))
    assert_allclose(joins(fit, "jump"), [0.3, 0.7], atol=3 / rows)


def test_answers_of_yes_or_no_give_a_smooth_probability(rng):
    x = rng.random(2000)
    fit = pt.fit(x, 1.0 * (rng.random(x.size) < x**2))
    assert len(fit.pieces) == 1
    assert rms(fit(x) - x**2) < 0.04


def test_detail_that_is_left_unresolved_is_told(rng):
    x = np.linspace(0, 1, 5000)
    y = np.sin(2 * np.pi * 200 * x) + 0.05 * rng.normal(size=x.size)
    with pytest.warns(pt.PolytameWarning, match="too fine.*auto"):
        pt.fit(x, y, pieces=1)


def test_the_few_rows_after_a_late_jump_are_not_all_slips():
    x = np.arange(34.0)
    y = np.round(0.3 * 1.043**x, 4)
    y[-3:] = 0.95, 1.01, 1.06
    assert_allclose(pt.fit(x, y)(x), y, atol=0.01)


@pytest.mark.parametrize("rows", [slice(100, 103), slice(100, 104), slice(-2, None)])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_bad_rows_side_by_side_leave_the_others_alone(rows, seed):
    x = np.linspace(0, 10, 200)
    truth = 2 * x + np.sin(x)
    y = truth + np.random.default_rng(seed).normal(0, 0.1, 200)
    y[rows] *= 10
    assert np.abs(np.delete(pt.fit(x, y)(x) - truth, rows)).max() < 0.2


def test_slips_do_not_hide_a_jump_among_many_rows(rng):
    x = rng.uniform(0, 10, 200_000)
    y = np.sin(x) + 3 * (x > 6) + rng.normal(0, 0.05 + 0.03 * x)
    y[::997] += 50
    assert_allclose(joins(pt.fit(x, y), "jump"), [6], atol=3e-4)


def test_the_last_digit_of_a_table_makes_no_pieces():
    x = np.arange(1500.0)
    truth = 0.041 * x + 0.2 * np.sin(x / 300)
    fit = pt.fit(x, truth.round(3))
    assert len(fit.pieces) == 1
    assert np.abs(fit(x) - truth).max() < 5e-4


@pytest.mark.parametrize("height", [1.0, 0.6])
def test_a_wave_no_higher_than_the_noise_is_resolved(rng, height):
    x = np.linspace(0, 1, 2000)
    truth = height * np.sin(300 * np.pi * x)
    assert rms(pt.fit(x, truth + rng.normal(size=x.size))(x) - truth) < 0.25


def test_precise_peaks_on_a_baseline_of_zero_are_not_noise_in_proportion(rng):
    x = np.arange(600.0)
    truth = sum(np.exp(-(((x - centre) / 4) ** 2) / 2) for centre in (100, 300, 450, 520))
    assert rms(pt.fit(x, truth + 1e-5 * rng.normal(size=x.size))(x) - truth) < 1e-5


def test_a_noisy_power_law_is_followed_in_every_decade(rng):
    x = 10 ** rng.uniform(-2, 4, 200)
    fit = pt.fit(x, x**0.75 * (1 + 0.1 * rng.normal(size=x.size)))
    assert_allclose(fit(x), x**0.75, rtol=0.2)


def test_a_proof_covers_the_jumps():
    x = np.linspace(0, 1, 200)
    rising, falling = (pt.fit(x, x + rise * (x > 0.5)).polynomial for rise in (1, -1))
    assert rising.certify("increasing")
    assert not falling.certify("increasing")
    assert falling.certify("increasing", on=(0.6, 1))
