"""The shape of a fit's errors: quantiles of their normal scores, along the predictor."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.passes.cells import BIN_CENTRES, bins_of
from polytame.noise.learned import SCORES
from polytame.noise.quantiles import quantiles_of

_RANKS = np.linspace(0, 1, 9)
_BANDWIDTH = 0.1  # in ranks
_FAMILY_ROWS, _POOLED_ROWS = 50.0, 120.0  # that the family's shape, and that of all rows, count as
_POINTS, _MOST_POINTS_A_ROW = 2**14, 256
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def score_quantiles(below: Array, through: Array, ranks: Array, weights: Array) -> Array:
    """Evenly spaced ranks by `SCORES`. A row's score lies between `below` and `through`."""
    scores = through[:, None] if np.array_equal(below, through) else _strewn(below, through)
    bins = bins_of(np.ascontiguousarray(scores.ravel()))

    def shrunk(shares: Array, prior: Array, prior_rows: float) -> Array:
        if (rows := float(weights @ shares)) < 3:
            return prior
        masses = np.repeat(weights * shares / scores.shape[1], scores.shape[1])
        histogram = np.asarray(np.bincount(bins, masses, BIN_CENTRES.size), float)
        size = np.sqrt(histogram @ BIN_CENTRES**2 / rows)
        found = size * quantiles_of(histogram, is_skewed=False)
        return np.asarray((rows * found + prior_rows * prior) / (rows + prior_rows))

    pooled = shrunk(np.ones(ranks.size), SCORES, _FAMILY_ROWS)
    kernels = np.exp(-0.5 * ((ranks - _RANKS[:, None]) / _BANDWIDTH) ** 2)
    return np.array([shrunk(shares, pooled, _POOLED_ROWS) for shares in kernels])


def _strewn(below: Array, through: Array) -> Array:
    """Rows by scores, evenly spread over the probability of each row's own value."""
    from scipy.special import ndtr, ndtri

    count = min(_POINTS // below.size, _MOST_POINTS_A_ROW)
    shifts = np.arange(1, below.size + 1) * _GOLDEN_RATIO % 1
    shares = (np.arange(count) + shifts[:, None]) / count
    low, high = ndtr(below)[:, None], ndtr(through)[:, None]
    return np.asarray(ndtri(low + shares * (high - low)).clip(below[:, None], through[:, None]))
