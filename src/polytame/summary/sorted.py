"""The summary of a few rows in memory, which may be correlated in the order that they come."""

import math

import numpy as np

from polytame.arrays import Array, frozen
from polytame.kernels.passes.rows import triangularise
from polytame.kernels.solvers.dense import upper_triangle
from polytame.polynomial.basis import Basis
from polytame.summary.summary import CurveSummary


def summarise_sorted(
    basis: Basis, x: Array, y: Array, weights: Array, offset: float, correlation: float
) -> CurveSummary:
    """The errors, at weight 1, are a first-order autoregression."""
    size = basis.degree + 2
    if not correlation:
        columns = frozen(x), frozen(y), frozen(weights)
        triangle = triangularise(*columns, (1.0, offset, 1.0), basis.interval, basis.steps)
        return CurveSummary.of_triangle(triangle, x.size, basis, offset)
    table = np.zeros((max(x.size, size), size), order="F")
    filled = table[: x.size]
    filled[:, :-1], filled[:, -1] = basis.rows(x), y - offset
    filled *= np.sqrt(weights[:, None])
    # The Prais–Winsten transformation makes the errors independent.
    filled[1:] -= correlation * filled[:-1]
    filled[1:] /= math.sqrt(1 - correlation**2)
    return CurveSummary.of_triangle(upper_triangle(table), x.size, basis, offset)
