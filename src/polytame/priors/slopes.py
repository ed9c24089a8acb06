"""More kinds of curve for data that have a shape: those that level off, or rise in one place.

Each family is given by its slope, an envelope times a slowly varying factor. Unlike the families of
`families`, these have no free line, so they are flat wherever the envelope vanishes. The set is its
own mirror image, and the constants are empirical.
"""

import functools

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from polytame.arrays import Array
from polytame.functions.warps import Asinh
from polytame.priors.bank import Bank, Families
from polytame.priors.families import fading

_ECHO_ODDS = 0.03  # low, because the rows that judge these families also shaped them
_ECHO_POWER = 0.6


@functools.cache
def _nodes(degree: int) -> tuple[Array, Array, Array]:
    """Points t; the slopes there of terms 1 to `degree`; the map from slopes back to the terms."""
    count, k = 2 * degree, np.arange(1, degree + 1)
    angles = (np.arange(count)[:, None] + 0.5) * np.pi / count
    waves, sines = np.sin(angles * k), np.sin(angles)
    integral = waves * sines * (2 / count / k * fading(degree)[1:])
    return np.cos(angles[:, 0]), waves * k / sines, integral


@functools.cache
def slope_bank(degree: int) -> Bank:
    t, _, integral = _nodes(degree)
    families = [*_sigmoids(t), *_hinges(t), *_saturations(t)]
    return Bank.of((odds, slopes @ integral) for odds, slopes in families)


def echo_bank(pilot: Array) -> Bank:
    """Curves that are free to vary where the pilot is steep, and calm where it is flat."""
    t, derivative, integral = _nodes(len(pilot) - 1)
    steepness, widths = np.abs(derivative @ pilot[1:]) + 1e-100, np.sqrt(1 - t * t)
    envelope = (steepness * (widths.sum() / (steepness @ widths)) + 0.01) ** _ECHO_POWER
    k = np.arange(24.0)[:, None]
    features = (envelope * np.cos(k * (np.pi / 2) * (t + 1))) @ integral
    return Bank.of(
        (_ECHO_ODDS, (features * np.maximum(k, 1) ** -decay)[:count])
        for count, decay in ((12, 2.0), (24, 1.0), (24, 0.5))
    )


def _sigmoids(t: Array) -> Families:
    """One rise, with short tails and a faint trend, or with long tails."""
    for width in (0.04, 0.08, 0.16, 0.32, 0.64):
        centres = np.linspace(-0.9, 0.9, int(2.25 / width) + 2)
        trend = 0.2 * width * _factor(t, 3, 0.5, 0.5)
        for near in (t - centres[:, None]) / width:
            factor = _factor(np.tanh(near / 2), 4, 0.6, 0.5)
            yield 0.6 / len(centres), np.concatenate([factor / np.cosh(near) ** 2, trend])
            yield 0.2 / len(centres), factor / (1 + near**2)


def _hinges(t: Array) -> Families:
    """Flat up to a threshold, then straight or bending."""
    for s in (t, -t):
        for past in s - np.linspace(-0.8, 0.8, 17)[:, None]:
            on = (1 + np.tanh(past / 0.03)) / 2
            yield 0.04, np.array([on, 0.5 * np.exp(-((past / 0.06) ** 2)), 0.1 * on * past])
            yield 0.04, on * np.array([np.full_like(t, 0.1), past, 0.3 * past**2])


def _saturations(t: Array) -> Families:
    """Slopes that die away from one end, exponentially or as a power."""
    for s in (t, -t):
        for rate in (0.5, 1, 1.6, 2.5, 4, 6, 9):
            yield 0.5, np.exp(-rate * s) * _factor(s, 4, 0.3, 0.3)
        for width in (0.003, 0.02, 0.1, 0.4):
            for power in (0.5, 1, 2):
                yield 0.3, (s + 1 + width) ** -power * _factor(Asinh(-1, width)(s), 4, 0.3, 0.3)


def _factor(t: Array, count: int, first: float, ratio: float) -> Array:
    """Features of a slowly varying factor: a constant, then terms that fall geometrically."""
    sizes = np.concatenate([[1.0], first * ratio ** np.arange(count - 1)])
    return np.asarray((chebvander(t, count - 1) * sizes).T)
