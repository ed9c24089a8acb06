"""Find where readings leave a band that is known at rising points."""

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.deferred import deferred, shared


@shared()
def _holds(band: Array, point: int, readings: Array, row: int) -> bool:
    size = band[3, point]
    excess, median = readings[0, row] - band[0, point], readings[1, row] * size
    if excess > 0:
        return bool(excess - median <= np.hypot(band[2, point], readings[3, row] * size))
    return bool(median - excess <= np.hypot(band[1, point], readings[2, row] * size))


@deferred(lambda band, readings, starts, stops: 1e-5 + 1e-4 * starts.size)
def last_outside(band: Array, readings: Array, starts: Indices, stops: Indices) -> Indices:
    """For each reading, the point just below the stretch where the band holds it, or else -1.

    The rows of `band` are the curve, its reaches below and above, and the noise's size. Those of
    `readings` are y, and the median and the reaches below and above of its noise at size 1.
    The walk goes down from `starts` if the band holds y there, and else up, to just below `stops`
    at most. A narrow band of skewed noise may miss the curve, and is stretched to reach it.
    """
    found = np.empty(starts.size, np.intp)
    for row in range(starts.size):
        point = starts[row]
        while point < stops[row] and not _holds(band, point, readings, row):
            point += 1
        point -= 1
        while point >= 0 and _holds(band, point, readings, row):
            point -= 1
        found[row] = point
    return found
