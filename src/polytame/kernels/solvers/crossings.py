"""Find where readings leave a band that is known at rising points."""

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.compiled import kernel


@kernel
def last_outside(
    values: Array, reach: Array, y: Array, scatter: Array, starts: Indices, stops: Indices
) -> Indices:
    """For each y, the point just below the stretch where the band holds it; -1 if there is none.

    The band is values ± √(reach² + scatter²). The walk goes down from `starts` if the band holds
    y there, and else up, to just below `stops` at most.
    """
    found = np.empty(y.size, np.intp)
    for row in range(y.size):
        index, reading, spread = starts[row], y[row], scatter[row]
        while index < stops[row] and abs(reading - values[index]) > np.hypot(reach[index], spread):
            index += 1
        index -= 1
        while index >= 0 and abs(reading - values[index]) <= np.hypot(reach[index], spread):
            index -= 1
        found[row] = index
    return found
