"""The kinds of curve that the automatic fit considers.

Each family is a Gaussian prior: a straight line plus a sum of features with independent normal
amplitudes. Features are written as functions of t in [-1, 1], and stored as Chebyshev coefficients.
The set is its own mirror image, so the fit does not depend on the direction of x.

The constants are empirical: rounded from a search over randomly generated curves and designs.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import ArrayLike

from polytame.arrays import Array, frozen
from polytame.kernels.bidiagonal import Indices
from polytame.kernels.products import multiply

_LINE_ODDS = 30.0
_FADING_SHARE = 0.4
_HALF_PERIOD = 3.2  # of the slowest wave: longer than the interval, which leaves the ends free

Families = Iterator[tuple[float, Array]]  # prior odds, and features in rows


@dataclass(frozen=True)
class Priors:
    """Family f has the rows `starts[f]:starts[f + 1]` of `features`; the line has none.

    The columns of `features` are the highest Chebyshev coefficients; those below are left free.
    Each family's squares add up to 1, so its size does not depend on where the rows happen to lie.
    """

    features: Array
    starts: Indices
    log_odds: Array

    @classmethod
    def of(cls, families: Iterable[tuple[float, Array]]) -> "Priors":
        odds, features = zip(*families, strict=True)
        starts = np.cumsum([0, *map(len, features)], dtype=np.intp)
        scaled = [rows / np.linalg.norm(rows) for rows in features]
        return cls(frozen(np.concatenate(scaled)), starts, np.log(odds))


@functools.cache
def priors(degree: int) -> Priors:
    """Every family, as polynomials of this degree."""
    count = 2 * degree
    angles = (np.arange(count) + 0.5) * np.pi / count
    to_coefficients = np.cos(np.outer(angles, np.arange(2, degree + 1))) * (2 / count)
    to_coefficients *= fading(degree)[2:]
    t = np.cos(angles)
    sampled = [*_stationary(t, degree), *_sharp_at_an_end(t, degree), *_sharp_inside(t)]
    families = [
        (_LINE_ODDS, np.empty((0, degree - 1))),
        *_analytic(degree),
        *((odds, multiply(frozen(values), to_coefficients)) for odds, values in sampled),
    ]
    return Priors.of(families)


def fading(degree: int) -> Array:
    """Factors that end a series gently. Cut off short, it would ring and spoil the end slopes."""
    fade = np.clip((1 - np.arange(degree + 1) / (degree + 1)) / _FADING_SHARE, 0, 1)
    return fade - np.sin(2 * np.pi * fade) / (2 * np.pi)


def _analytic(degree: int) -> Families:
    """Low plain degrees, and Chebyshev coefficients that fall geometrically."""
    terms = np.eye(degree - 2, degree - 1)
    for odds, plain_degree in ((4.0, 2), (1.5, 3), (1.5, 4), (0.1, 6), (0.03, 9), (0.01, 15)):
        yield odds, terms[: plain_degree - 1]
    yield 2.5, _decaying(terms[:16], 0.1)
    yield 3.0, _decaying(terms[:36], 0.4)
    for halvings in range((degree // 64).bit_length()):
        reach = degree >> halvings
        yield 0.1, _decaying(terms[: 3 * reach // 2], 1e-10 ** (1 / reach))


def _stationary(t: Array, degree: int) -> Families:
    """Curves that look alike everywhere: rough, smooth, band-limited or oscillating."""
    frequency, waves = _waves(t, degree - 2)
    for odds, order in ((0.5, 1.2), (1.5, 2)):
        yield odds, waves * (1 + (frequency / 2) ** 2) ** (-order / 2)
    yield 1.5, _smooth(t, 3)
    for odds, limit in ((0.7, 7), (0.3, 11), (0.1, 17)):
        yield odds, _band_limited(t, limit)
    trend = 0.1 * np.exp(-((frequency / 3) ** 2) / 2)
    for centre in (6, 9, 12, 15, 18):
        band = np.exp(-(((frequency - centre) / 1.5) ** 2) / 2)
        yield 0.4, (waves * (band + trend))[: centre + 5]


def _sharp_at_an_end(t: Array, degree: int) -> Families:
    """Roots, logarithms, saturation and decay: simple curves on a nearly logarithmic axis."""
    for s in (t, -t):
        yield 1.2, _smooth(stretch(s, -1, 1.0), 3)
        yield 0.15, _smooth(stretch(s, -1, 1.0), 6.5)
        yield 0.4, _smooth(stretch(s, -1, 0.3), 3)
        yield 0.02, _smooth(stretch(s, -1, 0.3), 11)
        yield 0.3, _band_limited(s, 12) * np.exp(-1.5 * s)
        for width in 0.3 / 5.0 ** np.arange(6):
            if width * degree**2 > 7:  # a polynomial resolves about 1 / degree² at the ends
                terms = chebvander(stretch(s, -1, width), 18).T[1:]
                yield 2.5 * np.sqrt(width), _decaying(terms[:10], 0.25)
                yield 0.6 * np.sqrt(width), _decaying(terms, 0.55)


def _sharp_inside(t: Array) -> Families:
    """A rise, peak, corner or jump at one place, with a calm curve elsewhere."""
    terms = chebvander(t, 10).T[2:]
    gentle, wavy = 0.01 * _decaying(terms[:3], 0.3), 0.3 * _decaying(terms, 0.65)
    for centre in np.linspace(-0.8, 0.8, 12):
        yield 0.1, _smooth(stretch(t, centre, 0.15), 3)
        near = (t - centre) / 0.15
        bumps = _decaying(chebvander(np.tanh(near / 2), 7).T, 0.8) * np.exp(-(near**2) / 2)
        yield 0.04, np.concatenate([0.5 * _decaying(terms[:5], 0.5), bumps])
    for centre in np.linspace(-0.72, 0.72, 7):
        frequency, waves = _waves(stretch(t, centre, 0.15), 20)
        yield 0.03, waves * np.exp(-frequency / 3)
    for offsets in np.split(t - np.linspace(-0.9, 0.9, 60)[:, None], 12):
        yield 0.1, np.concatenate([gentle, np.abs(offsets)])
        yield 0.02, np.concatenate([gentle, np.tanh(50 * offsets)])
    for offsets in np.split(t - np.linspace(-0.9, 0.9, 30)[:, None], 6):
        yield 0.2, np.concatenate([wavy, np.abs(offsets)])


def stretch(t: Array, centre: float, width: float) -> Array:
    """Map [-1, 1] onto itself, magnifying the part within about `width` of `centre`."""
    low, high = np.arcsinh((np.array([-1, 1]) - centre) / width)
    stretched: Array = (2 * np.arcsinh((t - centre) / width) - low - high) / (high - low)
    return stretched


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
