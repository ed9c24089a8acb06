"""Find where readings leave a band that is known at rising points."""

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.compiled import inline, kernel


@inline
def _holds(band: Array, point: int, readings: Array, row: int) -> bool:
    size = band[3, point]
    excess = readings[0, row] - band[0, point] - readings[1, row] * size
    side = 2 if excess > 0 else 1
    return bool(abs(excess) <= np.hypot(band[side, point], readings[side + 1, row] * size))


@kernel
def last_outside(band: Array, readings: Array, starts: Indices, stops: Indices) -> Indices:
    """For each reading, the point just below the stretch where the band holds it, or else -1.

    The rows of `band` are the curve, its reaches below and above, and the noise's size. Those of
    `readings` are y, and the median and the reaches below and above of its noise at size 1.
    The walk goes down from `starts` if the band holds y there, and else up, to just below `stops`
    at most.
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
