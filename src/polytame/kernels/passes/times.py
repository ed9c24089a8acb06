"""Dates and durations as numbers."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.deferred import deferred

_NOT_A_TIME = -(2**63)


@deferred(lambda ticks, *_: 3e-6 * ticks.size)
def elapsed(ticks: np.ndarray, origin_high: int, origin_low: int, ticks_per_unit: float) -> Array:
    """Time since an origin, subtracted in 32-bit halves: 64 bits of nanoseconds can overflow."""
    out = np.empty(ticks.size)
    for index in range(ticks.size):
        tick = int(ticks[index])
        difference = ((tick >> 32) - origin_high) * 2.0**32 + ((tick & 0xFFFFFFFF) - origin_low)
        out[index] = np.nan if tick == _NOT_A_TIME else difference / ticks_per_unit
    return out
