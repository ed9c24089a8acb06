"""The kinds of curve that the automatic fit considers.

Each family is a Gaussian prior: a straight line plus a sum of features with independent normal
amplitudes. Features are written as functions of t in [-1, 1], and stored as Chebyshev coefficients.
The set is its own mirror image, so the fit does not depend on the direction of x.

The constants are empirical: rounded from a search over randomly generated curves and designs.
`benchmarks/tune_priors.py` searches over those in `Constants`.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import ArrayLike

from polytame.arrays import Array
from polytame.functions.warps import Asinh
from polytame.priors.bank import Bank, Families

MOST_CYCLES = 10.5  # of a wave that the lower two thirds of 65 terms hold
_DRIFTS = (0.003, 0.05, 0.4)  # of a wave's amplitude and phase
_TRENDS = ((0.003, 0.3), (0.1, 0.5), (1.0, 0.7))  # size beside the wave, and decay
_FADING_SHARE = 0.4
_HALF_PERIOD = 3.2  # of the slowest wave: longer than the interval, which leaves the ends free


@dataclass(frozen=True)
class Constants:
    """The families' prior odds, and their positive shape parameters. A tuple has one per family."""

    line_odds: float = 30.0

    plain_degree_odds: tuple[float, ...] = (4.0, 1.5, 1.5, 0.1, 0.03, 0.01)
    geometric_odds: tuple[float, ...] = (2.5, 3.0)
    geometric_ratios: tuple[float, ...] = (0.1, 0.4)
    noiseless_odds: float = 0.1

    matern_odds: tuple[float, ...] = (0.5, 1.5)
    matern_orders: tuple[float, ...] = (1.2, 2)
    smooth_odds: float = 1.5
    smooth_bandwidth: float = 3
    low_pass_odds: tuple[float, ...] = (0.7, 0.3, 0.1)
    low_pass_limits: tuple[float, ...] = (7, 11, 17)
    band_pass_odds: float = 0.4
    band_pass_width: float = 1.5
    band_pass_trend: float = 0.1

    stretched_end_odds: tuple[float, ...] = (1.2, 0.15, 0.4, 0.02)
    stretched_end_widths: tuple[float, ...] = (1.0, 1.0, 0.3, 0.3)
    stretched_end_bandwidths: tuple[float, ...] = (3, 6.5, 3, 11)
    damped_wave_odds: float = 0.3
    damped_wave_limit: float = 12
    damped_wave_rate: float = 1.5
    singular_end_odds: tuple[float, ...] = (2.5, 0.6)
    singular_end_ratios: tuple[float, ...] = (0.25, 0.55)

    inside_width: float = 0.15
    rise_odds: float = 0.1
    rise_bandwidth: float = 3
    bump_odds: float = 0.04
    bump_ratio: float = 0.8
    cusp_odds: float = 0.03
    cusp_bandwidth: float = 3
    corner_odds: float = 0.1
    jump_odds: float = 0.02
    jump_steepness: float = 50
    gentle_background: float = 0.01
    wavy_corner_odds: float = 0.2
    wavy_background: float = 0.3


CONSTANTS = Constants()


@functools.cache
def curve_bank(degree: int) -> Bank:
    """Every family, as polynomials of this degree."""
    t, to_coefficients = _interpolation(degree)
    to_coefficients = to_coefficients * fading(degree)[2:]
    sampled = [*_stationary(t, degree), *_sharp_at_an_end(t, degree), *_sharp_inside(t)]
    families = [
        (CONSTANTS.line_odds, np.empty((0, degree - 1))),
        *_analytic(degree),
        *((odds, values @ to_coefficients) for odds, values in sampled),
    ]
    return Bank.of(families)


def wave_bank(degree: int, cycles: Sequence[float]) -> Bank:
    """Waves of known frequencies, steady or drifting, on a trend that is slight or large."""
    t, to_coefficients = _interpolation(degree)
    phases = np.pi * np.outer(cycles, t)
    steady = np.concatenate([np.cos(phases), np.sin(phases)])
    terms = chebvander(t, 12).T
    families = []
    for drift in _DRIFTS:
        waves = (_decaying(terms[:4], drift)[:, None] * steady).reshape(-1, t.size)
        for size, ratio in _TRENDS:
            features = np.concatenate([waves, size * _decaying(terms[2:], ratio)])
            families.append((1 / drift**0.3, features @ to_coefficients))
    return Bank.of(families)


@functools.cache
def _interpolation(degree: int) -> tuple[Array, Array]:
    """Chebyshev points, and the map from values there to the coefficients past the line's."""
    count = 2 * degree
    angles = (np.arange(count) + 0.5) * np.pi / count
    return np.cos(angles), np.cos(np.outer(angles, np.arange(2, degree + 1))) * (2 / count)


def fading(degree: int) -> Array:
    """Factors that end a series gently. Cut off short, it would ring and spoil the end slopes."""
    fade = np.clip((1 - np.arange(degree + 1) / (degree + 1)) / _FADING_SHARE, 0, 1)
    return fade - np.sin(2 * np.pi * fade) / (2 * np.pi)


def _analytic(degree: int) -> Families:
    """Low plain degrees, and Chebyshev coefficients that fall geometrically."""
    terms = np.eye(degree - 1)
    for odds, plain_degree in zip(CONSTANTS.plain_degree_odds, (2, 3, 4, 6, 9, 15), strict=True):
        yield odds, terms[: plain_degree - 1]
    for odds, ratio, count in zip(
        CONSTANTS.geometric_odds, CONSTANTS.geometric_ratios, (16, 36), strict=True
    ):
        yield odds, _decaying(terms[:count], ratio)
    for halvings in range((degree // 64).bit_length()):
        reach = degree >> halvings
        yield CONSTANTS.noiseless_odds, _decaying(terms[: 3 * reach // 2], 1e-10 ** (1 / reach))


def _stationary(t: Array, degree: int) -> Families:
    """Curves that look alike everywhere: rough, smooth, band-limited or oscillating."""
    frequency, waves = _waves(t, degree - 2)
    for odds, order in zip(CONSTANTS.matern_odds, CONSTANTS.matern_orders, strict=True):
        yield odds, waves * (1 + (frequency / 2) ** 2) ** (-order / 2)
    yield CONSTANTS.smooth_odds, _smooth(t, CONSTANTS.smooth_bandwidth)
    for odds, limit in zip(CONSTANTS.low_pass_odds, CONSTANTS.low_pass_limits, strict=True):
        yield odds, _band_limited(t, limit)
    trend = CONSTANTS.band_pass_trend * np.exp(-((frequency / 3) ** 2) / 2)
    for centre in (6, 9, 12, 15, 18):
        band = np.exp(-(((frequency - centre) / CONSTANTS.band_pass_width) ** 2) / 2)
        yield CONSTANTS.band_pass_odds, (waves * (band + trend))[: centre + 5]


def _sharp_at_an_end(t: Array, degree: int) -> Families:
    """Roots, logarithms, saturation and decay: simple curves on a nearly logarithmic axis."""
    for s in (t, -t):
        for odds, width, bandwidth in zip(
            CONSTANTS.stretched_end_odds,
            CONSTANTS.stretched_end_widths,
            CONSTANTS.stretched_end_bandwidths,
            strict=True,
        ):
            yield odds, _smooth(Asinh(-1, width)(s), bandwidth)
        damping = np.exp(-CONSTANTS.damped_wave_rate * s)
        yield CONSTANTS.damped_wave_odds, _band_limited(s, CONSTANTS.damped_wave_limit) * damping
        for width in 0.3 / 5.0 ** np.arange(6):
            if width * degree**2 > 7:  # a polynomial resolves about 1 / degree² at the ends
                terms = chebvander(Asinh(-1, width)(s), 18).T[1:]
                for odds, ratio, count in zip(
                    CONSTANTS.singular_end_odds,
                    CONSTANTS.singular_end_ratios,
                    (10, 18),
                    strict=True,
                ):
                    yield odds * np.sqrt(width), _decaying(terms[:count], ratio)


def _sharp_inside(t: Array) -> Families:
    """A rise, peak, corner or jump at one place, with a calm curve elsewhere."""
    terms, width = chebvander(t, 10).T[2:], CONSTANTS.inside_width
    gentle = CONSTANTS.gentle_background * _decaying(terms[:3], 0.3)
    wavy = CONSTANTS.wavy_background * _decaying(terms, 0.65)
    for centre in np.linspace(-0.8, 0.8, 12):
        yield CONSTANTS.rise_odds, _smooth(Asinh(centre, width)(t), CONSTANTS.rise_bandwidth)
        near = (t - centre) / width
        ripples = _decaying(chebvander(np.tanh(near / 2), 7).T, CONSTANTS.bump_ratio)
        bumps = ripples * np.exp(-(near**2) / 2)
        yield CONSTANTS.bump_odds, np.concatenate([0.5 * _decaying(terms[:5], 0.5), bumps])
    for centre in np.linspace(-0.72, 0.72, 7):
        frequency, waves = _waves(Asinh(centre, width)(t), 20)
        yield CONSTANTS.cusp_odds, waves * np.exp(-frequency / CONSTANTS.cusp_bandwidth)
    for offsets in np.split(t - np.linspace(-0.9, 0.9, 60)[:, None], 12):
        yield CONSTANTS.corner_odds, np.concatenate([gentle, np.abs(offsets)])
        jumps = np.tanh(CONSTANTS.jump_steepness * offsets)
        yield CONSTANTS.jump_odds, np.concatenate([gentle, jumps])
    for offsets in np.split(t - np.linspace(-0.9, 0.9, 30)[:, None], 6):
        yield CONSTANTS.wavy_corner_odds, np.concatenate([wavy, np.abs(offsets)])


def _decaying(features: ArrayLike, ratio: float) -> Array:
    rows = np.asarray(features, dtype=np.float64)
    return rows * ratio ** np.arange(len(rows))[:, None]


def _waves(t: Array, count: int) -> tuple[Array, Array]:
    """A column of frequencies, and their sines. Scaled by a spectrum, they make its process."""
    frequency = np.arange(1.0, count + 1)[:, None] * (np.pi / _HALF_PERIOD)
    return frequency, np.sin(frequency * (t + _HALF_PERIOD / 2))


def _smooth(t: Array, bandwidth: float) -> Array:
    """A process with a squared-exponential covariance."""
    frequency, waves = _waves(t, int(2.5 * bandwidth + 4.5))
    return waves * np.exp(-((frequency / bandwidth) ** 2) / 2)


def _band_limited(t: Array, limit: float) -> Array:
    frequency, waves = _waves(t, int(1.6 * limit + 4))
    return waves * np.exp(-((frequency / limit) ** 6) / 2)
