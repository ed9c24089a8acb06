"""A step of iterative refinement, and when to stop."""

import math
from collections.abc import Callable

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.kernels import double_double as dd
from polytame.kernels.deferred import deferred

MOST_REFINEMENTS = 6
SETTLED = 1e-8 * EPSILON  # an error below this share of the curve ends refinement


@deferred(lambda _, inverse, __: 1e-5 + 5e-7 * inverse.size)
def correct(coefficients: Array, inverse: Array, sums: Array) -> tuple[float, float]:
    """Add R⁻¹R⁻ᵀ·gradient to double-length coefficients, in place.

    Returns the sum of squares that is left, and how much of it the step removed.
    """
    size = len(inverse)
    step, removed = np.zeros(size), 0.0
    for i in range(size):
        for j in range(i, size):
            step[j] += inverse[i, j] * sums[i]
    for i in range(size):
        removed += step[i] ** 2
        change = 0.0
        for j in range(i, size):
            change += inverse[i, j] * step[j]
        moved = dd.add((coefficients[0, i], coefficients[1, i]), (change, 0.0))
        coefficients[0, i], coefficients[1, i] = dd.two_sum(*moved)
    return max(sums[size] - removed, 0.0), removed


def error_left(amplification: dd.Values, step: dd.Values) -> dd.Values:
    """A bound on the norm of the curve's error, after a refining step of this norm."""
    return 100 * EPSILON * amplification * amplification * step


def iterate(
    sums_now: Callable[[], Array], coefficients: Array, inverse: Array, amplification: float
) -> float:
    """`correct` the coefficients until they settle, and return their residual sum."""
    settled = SETTLED / abs(inverse[0, 0])
    for _ in range(MOST_REFINEMENTS):
        remainder, removed = correct(coefficients, inverse, sums_now())
        if error_left(amplification, math.sqrt(removed)) < settled:
            break
    return remainder
