"""A first guess at the noise's size where y spans decades, since no even fit then shows it."""

import numpy as np

from polytame.arrays import Array, running_median
from polytame.kernels.solvers.segments import divided_differences
from polytame.noise.learned import Size

_FEWEST_ROWS, _ORDER, _WINDOW = 12, 3, 5
_WIDE = 100.0  # a ratio of sizes that learning from an even fit is sure to reach
_CLEAR = 10.0  # times the floor, for a row to show the share
_LEAST = 1e-12  # of the largest size


def proportional_size(x: Array, y: Array) -> Size | None:
    """A floor plus a share of y, as differences along rising x show them, if that varies widely.

    Its geometric mean is 1.
    """
    if np.count_nonzero(np.abs(y) < np.abs(y).max() / _WIDE) < y.size / 7:
        return None
    x, firsts = np.unique(x, return_index=True)
    if x.size < _FEWEST_ROWS:
        return None
    y, half = y[firsts], _WINDOW // 2
    heights = np.abs(y)
    heights[half:-half] = running_median(heights, _WINDOW)[half:-half]
    differences = np.abs(divided_differences(x / 2, y, np.ones(y.size), _ORDER))
    beside = np.convolve(heights, np.ones(_ORDER + 1) / (_ORDER + 1), "valid")
    order = beside.argsort()
    low, high = order[: max(order.size // 6, 3)], order[order.size * 3 // 4 :]
    floor = np.median(differences[low])
    if not beside[high[0]] > _CLEAR * floor > 0:  # as under narrow peaks, where few rows are high
        return None
    sizes = np.hypot(floor, np.median(differences[high] / beside[high]) * heights)
    if np.quantile(sizes, 0.95) < _WIDE * sizes.min():
        return None
    logs = np.log(np.maximum(sizes, _LEAST * sizes.max()))
    return Size(x, np.exp(logs - logs.mean()))
