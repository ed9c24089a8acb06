"""The fast pass: Chebyshev normal equations in O(rows · degree) work.

Since 2·Tᵢ·Tⱼ = Tᵢ₊ⱼ + T|ᵢ₋ⱼ|, the Gram matrix follows from the moments Σ w·Tₖ up to twice the
degree, and those from the squares and neighbour products of one recurrence up to the degree.
"""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.compiled import kernel
from polytame.kernels.lanes import FOLDED, WIDTH, accumulate, aligned_zeros, fma, read
from polytame.kernels.passes.rows import Scaling
from polytame.kernels.passes.survey import read_weighted
from polytame.kernels.polynomials.bases import mapped, mapping_of

# Sums restart after this many rows. Where x repeats, so do its rounding errors, and they pile up.
_RUN = 1024


@kernel
def chebyshev_sums(
    x: Array, y: Array, weights: Array, scaling: Scaling, domain: Domain, degree: int
) -> Array:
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
