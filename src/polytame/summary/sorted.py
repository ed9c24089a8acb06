"""The summary of a few rows in memory, which may be correlated in the order that they come."""

import math

import numpy as np

from polytame.arrays import Array, frozen
from polytame.kernels.passes.rows import chebyshev_sums, triangularise
from polytame.kernels.solvers.dense import upper_triangle
from polytame.polynomial.basis import Basis
from polytame.summary.passes import QUICK_QR_WORK, Span, trusted_moments
from polytame.summary.summary import CurveSummary


def summarise_sorted(
    basis: Basis, x: Array, y: Array, weights: Array, offset: float, correlation: float
) -> CurveSummary:
    """In a Chebyshev basis if they are independent. At weight 1 the errors are an AR(1)."""
    size = basis.degree + 2
    if not correlation:
        given = frozen(x), frozen(y), frozen(weights), (1.0, offset, 1.0), basis.interval
        if x.size * basis.degree**2 > QUICK_QR_WORK:
            span, sums = Span(basis.domain, x.size, offset), chebyshev_sums(*given, basis.degree)
            if summary := trusted_moments(span, sums, smoothed=False):
                return summary
        triangle = triangularise(*given, basis.steps)
        return CurveSummary.of_triangle(triangle, x.size, basis, offset)
    table = np.zeros((max(x.size, size), size), order="F")
    filled = table[: x.size]
    filled[:, :-1], filled[:, -1] = basis.rows(x), y - offset
    filled *= np.sqrt(weights[:, None])
    # The Prais–Winsten transformation makes the errors independent.
    filled[1:] -= correlation * filled[:-1]
    filled[1:] /= math.sqrt(1 - correlation**2)
    return CurveSummary.of_triangle(upper_triangle(table), x.size, basis, offset)
