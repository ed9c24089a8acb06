"""The fast pass: Chebyshev normal equations in O(rows · degree) work.

Since 2·Tᵢ·Tⱼ = Tᵢ₊ⱼ + T|ᵢ₋ⱼ|, the Gram matrix follows from the moments Σ w·Tₖ up to twice the
degree, and those from the squares and neighbour products of one recurrence up to the degree.
"""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.compiled import kernel
from polytame.kernels.lanes import FOLDED, WIDTH, accumulate, aligned_zeros, fma, read
from polytame.kernels.passes.survey import Scaling, read_weighted
from polytame.kernels.polynomials.recurrence import mapped, mapping_of

# Sums restart after this many rows. Where x repeats, so do its rounding errors, and they pile up.
_RUN = 1024


@kernel
def chebyshev_sums(
    x: Array, y: Array, weights: Array, scaling: Scaling, domain: Domain, degree: int
) -> Array:
    """Row k holds Σ w·Tₖ², Σ w·Tₖ·Tₖ₋₁ and Σ w·Tₖ·y. In row 0 the middle sum is Σ w·y²."""
    mapping = mapping_of(domain)
    size = 3 * (degree + 1)
    sums, finished = aligned_zeros(size * FOLDED), aligned_zeros(size * FOLDED)
    for run in range(0, x.size, _RUN):
        for start in range(run, min(run + _RUN, x.size), WIDTH):
            t = mapped(read(x, start, x[start]), mapping)
            # The recurrence is linear, so starting it from √w weights every term for free.
            previous, target = read_weighted(y, weights, start, scaling)
            accumulate(sums, 0, previous, previous)
            accumulate(sums, FOLDED, target, target)
            accumulate(sums, 2 * FOLDED, previous, target)
            current, twice = previous * t, t + t
            for at in range(3 * FOLDED, size * FOLDED, 3 * FOLDED):
                accumulate(sums, at, current, current)
                accumulate(sums, at + FOLDED, current, previous)
                accumulate(sums, at + 2 * FOLDED, current, target)
                previous, current = current, fma(twice, current, -previous)
        for index in range(size * FOLDED):
            finished[index] += sums[index]
            sums[index] = 0.0
    totals = np.zeros(size)
    for index in range(size):
        for offset in range(FOLDED):
            totals[index] += finished[index * FOLDED + offset]
    return totals.reshape(degree + 1, 3)


@kernel
def factorise(sums: Array, damping: float) -> tuple[Array, Array, float]:
    """Cholesky's R of the Gram matrix, R⁻ᵀVᵀy, and the sum of squares that is left.

    `damping` times the total weight is added to the diagonal. A singular matrix gives NaN.
    """
    size = len(sums)
    moments = np.empty(2 * size - 1)
    for k in range(size):
        moments[2 * k] = 2.0 * sums[k, 0] - sums[0, 0]
        if k:
            moments[2 * k - 1] = 2.0 * sums[k, 1] - sums[1, 1]
    factor, projection, remainder = np.zeros((size, size)), np.empty(size), sums[0, 1]
    for i in range(size):
        row, projected = factor[i, i:], sums[i, 2]
        for j in range(row.size):
            row[j] = 0.5 * (moments[2 * i + j] + moments[j])
        row[0] += damping * moments[0]
        for k in range(i):
            above, multiple = factor[k, i:], factor[k, i]
            for j in range(row.size):
                row[j] -= multiple * above[j]
            projected -= multiple * projection[k]
        pivot = np.sqrt(row[0])
        for j in range(row.size):
            row[j] /= pivot
        projection[i] = projected / pivot
        remainder -= projection[i] ** 2
    return factor, projection, remainder


@kernel
def invert(factor: Array) -> tuple[Array, float]:
    """The inverse of an upper triangular R, and by how much it typically amplifies errors."""
    size = len(factor)
    inverse, squares = np.zeros((size, size)), 0.0
    for i in range(size - 1, -1, -1):
        inverse[i, i] = 1.0
        for k in range(i + 1, size):
            row, below, multiple = inverse[i, k:], inverse[k, k:], factor[i, k]
            for j in range(row.size):
                row[j] -= multiple * below[j]
        for j in range(i, size):
            inverse[i, j] /= factor[i, i]
            squares += inverse[i, j] ** 2
    amplification = abs(factor[0, 0]) * np.sqrt(squares / size)
    return inverse, amplification if amplification < np.inf else np.inf
