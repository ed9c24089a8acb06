"""Solve many equations in one unknown at once."""

from collections.abc import Callable

import numpy as np

from polytame.arrays import EPSILON, Array

_MOST_STEPS = 200
_SECANT_STEPS = 8  # after these, every other step halves the bracket


def solve(gap: Callable[[Array, np.ndarray], Array], first: Array, second: Array) -> Array:
    """The x between first[i] and second[i] where gap(x, i) is zero, by Anderson and Björck's rule.

    Where rounding leaves both ends with one sign, the answer is the end nearer to zero.
    """
    rows: np.ndarray = np.arange(first.size)
    old, new, old_gap, new_gap = first, second, gap(first, rows), gap(second, rows)
    roots = np.where(np.abs(old_gap) < np.abs(new_gap), old, new)
    tolerance = 4 * EPSILON * np.maximum(np.abs(old), np.abs(new))
    going = np.sign(old_gap) * np.sign(new_gap) < 0
    for step in range(_MOST_STEPS):
        if not going.all():
            kept = np.flatnonzero(going)
            rows, old, new = rows[kept], old[kept], new[kept]
            old_gap, new_gap, tolerance = old_gap[kept], new_gap[kept], tolerance[kept]
        if not rows.size:
            break
        halving = step > _SECANT_STEPS and step % 2
        roots[rows] = x = new + (old - new) * (0.5 if halving else new_gap / (new_gap - old_gap))
        here = gap(x, rows)
        crossed, shrink = (here < 0) != (new_gap < 0), 1 - here / new_gap
        old = np.where(crossed, new, old)
        old_gap = np.where(crossed, new_gap, old_gap * np.where(shrink > 0, shrink, 0.5))
        going = (here != 0) & (np.abs(x - new) > tolerance)
        new, new_gap = x, here
    return roots
