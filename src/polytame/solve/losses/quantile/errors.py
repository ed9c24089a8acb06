"""What the standardised errors about a quantile curve tell of its uncertainty."""

import math
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.special import normal_quantile

_REACH = 1.2  # in normal scores, for one row; it narrows as the fifth root of the rows
_MOST_LAGS = 0.1  # as a share of the rows
_SCORES = np.linspace(-2.5, 2.5, 21)
_CHANCES = np.array([0.5 * math.erfc(-score / math.sqrt(2)) for score in _SCORES])


class QuantileVariance(NamedTuple):
    """That of a sample quantile times the rows, and the degrees of freedom that it is worth."""

    value: float
    freedom: float


def quantiles_at(errors: Array, counts: Array, chances: Array) -> Array:
    """On average, these shares of new errors lie below them."""
    if np.ptp(counts):
        order = np.argsort(errors)
        errors, counts = errors[order], counts[order]
    else:
        errors = np.sort(errors)
    totals, usual = np.cumsum(counts), counts.mean()
    places = (totals - counts / 2 + usual / 2) / (totals[-1] + usual)
    return np.asarray(np.interp(chances, places, errors))


def quantile_variance(errors: Array, counts: Array, q: float) -> QuantileVariance:
    """q(1 − q) times the squared slope of the quantile function.

    The slope is Siddiqui's difference quotient, taken in normal scores, where tails are straighter.
    """
    rows, score = errors.size, float(normal_quantile(q))
    farthest, reach = -float(normal_quantile(min(1 / (rows + 1), 0.4))), _REACH * rows**-0.2
    room = max(farthest - reach / 2, 0.0)
    ends = np.clip(np.clip(score, -room, room) + np.array([-reach, reach]), -farthest, farthest)
    chances = np.array([0.5 * math.erfc(-end / math.sqrt(2)) for end in ends])
    slope = float(np.ptp(quantiles_at(errors, counts, chances)) / np.ptp(ends))
    density = math.exp(-(score**2) / 2) / math.sqrt(2 * math.pi)
    rows_between = rows * float(np.ptp(chances))
    return QuantileVariance(q * (1 - q) * (slope / density) ** 2, max(rows_between, 2.0))


def normal_scores(errors: Array, counts: Array) -> Array:
    """Those of the errors' ranks, kept within a range at which no one row has much say."""
    return np.asarray(np.interp(errors, quantiles_at(errors, counts, _CHANCES), _SCORES))


def inflation_of(scores: Array) -> float:
    """What serial correlation does to the variance of a long mean: Geyer's positive sequence."""
    spectrum = np.fft.rfft(scores - scores.mean(), 2 * scores.size)
    covariances = np.fft.irfft(np.abs(spectrum) ** 2)[: 2 * math.ceil(_MOST_LAGS * scores.size / 2)]
    pairs = covariances.reshape(-1, 2).sum(axis=1)
    total = pairs[: np.append(pairs > 0, False).argmin()].sum()
    return max(2 * float(total / covariances[0]) - 1, 1.0) if covariances[0] > 0 else 1.0
