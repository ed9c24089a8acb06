"""The shape of a fit's errors: quantiles of their normal scores, along the predictor."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.passes.cells import BIN_CENTRES, bins_of
from polytame.noise.learned import SCORES
from polytame.noise.quantiles import quantiles_of

_RANKS = np.linspace(0, 1, 7)
_BANDWIDTH = 0.1  # in ranks
_CHANCE_DEPARTURE = 6.0  # rows times a mean square, at which a departure is half believed
_CENTRAL = np.abs(SCORES) <= 2
_POINTS, _MOST_POINTS_A_ROW = 2**14, 256
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def score_quantiles(below: Array, through: Array, ranks: Array, weights: Array) -> Array:
    """Evenly spaced ranks by `SCORES`. A row's score lies between `below` and `through`."""
    scores = through[:, None] if np.array_equal(below, through) else _strewn(below, through)
    bins = bins_of(np.ascontiguousarray(scores.ravel()))

    def shrunk(shares: Array, prior: Array) -> Array:
        if (rows := float(weights @ shares)) < 3:
            return prior
        masses = np.repeat(weights * shares / scores.shape[1], scores.shape[1])
        histogram = np.asarray(np.bincount(bins, masses, BIN_CENTRES.size), float)
        size = np.sqrt(histogram @ BIN_CENTRES**2 / rows)
        found = size * quantiles_of(histogram, is_skewed=False)
        # The error of a quantile goes as the slope of the quantile function.
        slopes = np.maximum(np.gradient(prior, SCORES), 0.1 * np.ptp(prior[_CENTRAL]) / 4 + 1e-9)
        departure = rows * np.square((found - prior) / slopes)[_CENTRAL].mean()
        believed = departure / (departure + _CHANCE_DEPARTURE)
        return np.asarray(believed * found + (1 - believed) * prior)

    pooled = shrunk(np.ones(ranks.size), SCORES)
    kernels = np.exp(-0.5 * ((ranks - _RANKS[:, None]) / _BANDWIDTH) ** 2)
    return np.array([shrunk(shares, pooled) for shares in kernels])


def _strewn(below: Array, through: Array) -> Array:
    """Rows by scores, evenly spread over the probability of each row's own value."""
    from scipy.special import ndtr, ndtri

    count = min(_POINTS // below.size, _MOST_POINTS_A_ROW)
    shifts = np.arange(1, below.size + 1) * _GOLDEN_RATIO % 1
    shares = (np.arange(count) + shifts[:, None]) / count
    low, high = ndtr(below)[:, None], ndtr(through)[:, None]
    return np.asarray(ndtri(low + shares * (high - low)).clip(below[:, None], through[:, None]))
