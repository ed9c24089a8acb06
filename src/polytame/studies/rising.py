"""The lowest degree at which a polynomial's Bernstein coefficients rise."""

import bisect
import math

import numpy as np
from numpy.polynomial.chebyshev import chebtrim

from polytame.arrays import Array
from polytame.polynomial.polynomial import Polynomial

SEARCH_LIMIT = 10_000
_ROUNDING = 1e-11  # relative to the largest coefficient, smaller ones count as zero


def rising_degree(polynomial: Polynomial) -> float:
    """Infinity if no degree up to `SEARCH_LIMIT` will do."""
    whole = polynomial.convert("chebyshev").coefficients
    series = chebtrim(whole, _ROUNDING * np.abs(whole).max())
    if len(series) == 1:
        return 0.0
    # The coefficients' differences are, but for a factor, the derivative's coefficients.
    slopes = Polynomial(series, "chebyshev").derivative().convert("bernstein").coefficients

    def rises(degree: int) -> bool:
        return bool(_elevated(slopes, degree - 1).min() >= -_ROUNDING * slopes.max())

    # Raising the degree averages neighbours, so coefficients that rise go on rising.
    low = high = len(slopes)
    while not rises(high):
        if high == SEARCH_LIMIT:
            return math.inf
        low, high = high, min(4 * high, SEARCH_LIMIT)
    return float(bisect.bisect_left(range(high), True, low, key=rises))


def _elevated(coefficients: Array, degree: int) -> Array:
    """Σⱼ cⱼ·C(k, j)·C(m − k, n − j) / C(m, n), in floats: exact sums are too slow for a search."""
    own, k = len(coefficients) - 1, np.arange(degree + 1)
    binomials = np.ones((own + 1, degree + 1))
    for j in range(own):
        binomials[j + 1] = binomials[j] * (k - j) / (j + 1)
    return np.asarray(coefficients @ (binomials * binomials[::-1, ::-1]) / binomials[-1, -1])
