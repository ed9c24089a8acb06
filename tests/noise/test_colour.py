"""Noise that is smooth from row to row is still noise, and a curve's fine detail is still curve."""

import numpy as np
import pytest
from problems.piecewise_curves import chirps, jumps, peaks
from scipy.signal import lfilter

import polytame as pt
from polytame.noise.colour import colour_of

NOISES = {
    "held": lambda white: np.repeat(white, 8)[: white.size],
    "interpolated": lambda white: np.interp(
        np.arange(white.size) / 5, np.arange(white.size), white
    ),
    "averaged": lambda white: lfilter(np.ones(6) / 6**0.5, 1, white),
    "filtered twice": lambda white: lfilter([0.3], [1, -1.4, 0.5], white),
}


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("rows", [4_000, 24_000])
def test_the_curve_is_the_trend_and_its_band_holds_it(rng, kind, rows):
    x, held = np.linspace(0, 1, rows), []
    for _ in range(8):
        fit = pt.fit(x, np.sin(3 * x) + 0.1 * NOISES[kind](rng.normal(size=rows)))
        low, high = fit.band(x[::40])
        held.append(np.mean((low < np.sin(3 * x[::40])) & (np.sin(3 * x[::40]) < high)))
        assert len(fit.pieces) == 1
        assert np.std(fit(x) - np.sin(3 * x)) < 2 / np.sqrt(rows)
        assert fit.noise.correlation > 0.5
    assert np.mean(held) > 0.85


@pytest.mark.parametrize("kind", NOISES)
def test_a_jump_is_still_placed_between_its_rows(rng, kind):
    x = np.linspace(0, 1, 5_000)
    fit = pt.fit(x, np.sin(3 * x) + 2 * (x > 0.4) + 0.1 * NOISES[kind](rng.normal(size=x.size)))
    assert fit.polynomial.breakpoints == pytest.approx([0.4], abs=2e-4)


@pytest.mark.parametrize("curve", [chirps, jumps, peaks])
@pytest.mark.parametrize("noise", [0.01, 0.3])
def test_detail_under_white_noise_has_no_colour(rng, curve, noise):
    for rows in (300, 1_000, 10_000) * 10:
        truth = curve(rng, np.linspace(0, 1, rows))
        assert colour_of(truth / truth.std() + noise * rng.normal(size=rows)) is None
