"""De Casteljau's halving in 64-bit integers, as a proof of sign."""

import numpy as np
from numpy.typing import NDArray

from polytame.kernels.deferred import deferred

BITS = 61  # of a coefficient, so that the sum of two cannot overflow
_MOST_PIECES = 48


@deferred(lambda floors: 1e-5 * floors.size**2 if floors.min() < 0 else 0.0)
def stays_nonnegative(floors: NDArray[np.int64]) -> bool:
    """True proves p ≥ 0 for every p whose Bernstein coefficients are at least `floors`.

    Each mean is rounded down, so the numbers of every piece remain lower bounds on its
    coefficients. False proves nothing.
    """
    degree = floors.size - 1
    pieces = np.empty((_MOST_PIECES, degree + 1), np.int64)
    pieces[0], count = floors, 1
    while count:
        right = pieces[count - 1]
        if right.min() >= 0:
            count -= 1
            continue
        if right[0] < 0 or right[degree] < 0 or count == _MOST_PIECES:
            return False
        left = pieces[count]
        for level in range(degree + 1):
            left[level] = right[0]
            means = right[: degree - level]
            np.add(means, right[1 : degree - level + 1], means)
            np.right_shift(means, 1, means)
        count += 1
    return True
