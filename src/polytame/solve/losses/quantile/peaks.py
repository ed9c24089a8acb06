"""Whether the rows are a baseline under peaks, which a low quantile is to pass by.

Given x, even a low quantile of a spectrum would climb every peak that is well resolved.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from polytame.arrays import Array, running_median
from polytame.noise.huber import NORMAL_MAD

_HIGHEST_BASELINE = 0.35  # a probability
_FEWEST_ROWS, _FEWEST_PEAKS = 50, 3
_MOST_CELLS = 2_000
_WIDEST_PEAK = 0.25  # as a share of the rows
_TALL, _LEAST_SHARE = 6.0, 0.05  # in standard deviations of the noise, and of the tallest peak
_TREND_DEGREE, _LEAST_SKEWNESS = 8, 0.5
_NOISE_WINDOW = 25  # cells


def peaks_beside(x: Array, y: Array, q: float) -> int:
    """How many there are, or 0. For a high quantile they are dips. x is in order."""
    if min(q, 1 - q) > _HIGHEST_BASELINE or y.size < _FEWEST_ROWS:
        return 0
    if np.count_nonzero(np.diff(x)) < y.size / 2:  # replicates are no spectrum
        return 0
    step = -(-y.size // _MOST_CELLS)
    table = (y if q < 0.5 else -y)[: y.size // step * step].reshape(-1, step)
    # Medians leave out lone rows, such as those of a skewed noise.
    cells = running_median(np.median(table, axis=1), 5)
    bends = np.pad(np.abs(np.diff(table.ravel(), 2)), 1, "edge")[::step]
    noise = running_median(bends, _NOISE_WINDOW) / (NORMAL_MAD * math.sqrt(6))
    heights = cells - _opening(cells, round(_WIDEST_PEAK * cells.size / 2))
    least = np.maximum(_TALL * np.maximum(noise, np.median(noise)), _LEAST_SHARE * heights.max())
    # A peak ends only where it has fallen by half, so that noise on its flank makes no second one.
    passes = np.cumsum(heights < least / 2)[heights > least]
    count = np.unique(passes).size
    return count if count >= _FEWEST_PEAKS and _is_one_sided(cells) else 0


def _opening(values: Array, reach: int) -> Array:
    """The highest that a level bar of this half-width can be pushed up from below."""
    for extreme in (np.min, np.max):
        values = extreme(sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1), axis=1)
    return values


def _is_one_sided(cells: Array) -> bool:
    """Waves fall as far below their trend as they rise above it."""
    places = np.linspace(-1, 1, cells.size)
    excess = cells - np.polyval(np.polyfit(places, cells, _TREND_DEGREE), places)
    excess /= np.abs(excess).max()
    return bool(np.mean(excess**3) > _LEAST_SKEWNESS * excess.std() ** 3)
