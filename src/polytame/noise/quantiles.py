"""The quantiles of a new reading's error, and the limits on which readings are heaped."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.passes.cells import BIN_CENTRES
from polytame.noise.learned import SCORES
from polytame.special import normal_quantile

_BANDWIDTH = 1.2  # in normal scores, for one row; it narrows as the fifth root of the rows
_HEAP_SHARE, _HEAP_ROWS = 0.01, 5


def is_heap(is_there: np.ndarray, weights: Array) -> bool:
    """An extreme of y that many rows share is a limit, such as a cap or a scale's last point."""
    return bool(weights @ is_there >= _HEAP_SHARE * weights.sum() and is_there.sum() >= _HEAP_ROWS)


def quantiles_of(histogram: Array, is_skewed: bool) -> Array:
    """At `SCORES`, over the root mean square: local lines through the histogram's normal Q-Q plot.

    They even out the few rows of each tail, and carry on beyond the last. Skewed readings are
    measured from their mean, as the final curve is, whichever curve gave the residuals.
    """
    occupied = np.flatnonzero(histogram > 1e-3)
    z, counts = BIN_CENTRES[occupied], histogram[occupied]
    rows = counts.sum()
    if is_skewed:
        z = z - counts @ z / rows
    scores = normal_quantile((np.cumsum(counts) - counts / 2) / rows)
    # Past the last few rows, the window stays where there are enough of them.
    farthest = max(-float(normal_quantile(min(3 / rows, 0.4))), 0.0)
    middles = np.clip(SCORES, -farthest, farthest).clip(scores[0], scores[-1])
    gaps = scores - middles[:, None]
    # It holds two bins at least, though one may have many rows, as at a floor of the readings.
    second = np.sort(np.abs(gaps), axis=1)[:, :2].max(axis=1, keepdims=True)
    widths = np.maximum(_BANDWIDTH * rows**-0.2, second / 2)
    # Over the normal density, each stretch of scores has the same say.
    weights = counts * np.exp(scores**2 / 2) * (np.exp(-((gaps / widths) ** 2) / 2) + 1e-9)
    weights /= weights.sum(axis=1, keepdims=True)
    centres, levels = weights @ scores, weights @ z
    offsets = scores - centres[:, None]
    slopes = (weights * offsets) @ z / ((weights * offsets**2).sum(axis=1) + 1e-12)
    quantiles = np.maximum.accumulate(levels + slopes * (SCORES - centres))
    return np.asarray(quantiles / np.sqrt(counts @ z**2 / rows))
