"""The refining pass: residuals and their gradient in double-double arithmetic."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels import double_double as dd
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import WIDTH, Lanes, aligned_zeros, load, read, repeat, store
from polytame.kernels.passes.rows import Scaling
from polytame.kernels.passes.survey import read_weights
from polytame.kernels.polynomials.bases import Mapping, mapping_of, precisely_mapped


@inline
def load_pair(pairs: Array, k: int) -> dd.Pair:
    return load(pairs, 2 * k * WIDTH), load(pairs, (2 * k + 1) * WIDTH)


@inline
def store_pair(pairs: Array, k: int, pair: dd.Pair) -> None:
    store(pairs, 2 * k * WIDTH, pair[0])
    store(pairs, (2 * k + 1) * WIDTH, pair[1])


@inline
def fill_values(values: Array, x: Lanes, mapping: Mapping, steps: Array) -> None:
    """Pₖ(x) for every k. Slopes are powers of two and backs are 0 or 1, so they round nothing."""
    t = precisely_mapped(x, mapping)
    previous, current = (repeat(0.0), repeat(0.0)), (repeat(1.0), repeat(0.0))
    store_pair(values, 0, current)
    for k in range(len(steps) - 1):
        slope, node, back = steps[k, 0], steps[k, 1], steps[k, 2]
        gap = dd.add(t, (-node, 0.0)) if node else t
        following = dd.multiply(dd.scale(gap, slope), current)
        if back:
            following = dd.add(following, (-previous[0], -previous[1]))
        previous, current = current, following
        store_pair(values, k + 1, current)


@kernel
def residual_sums(
    x: Array,
    y: Array,
    weights: Array,
    scaling: Scaling,
    interval: Domain,
    steps: Array,
    coefficients: Array,
) -> Array:
    mapping, size = mapping_of(interval), len(steps)
    values, sums = aligned_zeros(2 * size * WIDTH), aligned_zeros(2 * (size + 1) * WIDTH)
    for start in range(0, x.size, WIDTH):
        fill_values(values, read(x, start, x[start]), mapping, steps)
        residual = read(y, start, 0.0) * scaling[0], repeat(0.0)
        for k in range(size):
            negated = -coefficients[0, k], -coefficients[1, k]
            residual = dd.add(residual, dd.multiply(load_pair(values, k), negated))
        residual = dd.two_sum(*residual)
        weighted = dd.multiply(residual, (read_weights(weights, start, x.size, scaling[2]), 0.0))
        for k in range(size):
            term = dd.multiply(load_pair(values, k), weighted)
            store_pair(sums, k, dd.add(load_pair(sums, k), term))
        store_pair(sums, size, dd.add(load_pair(sums, size), dd.multiply(residual, weighted)))
    totals = np.empty((2, size + 1))
    for k in range(size + 1):
        running = 0.0, 0.0
        for at in range(2 * k * WIDTH, (2 * k + 1) * WIDTH):
            running = dd.add(running, (sums[at], sums[at + WIDTH]))
        totals[0, k], totals[1, k] = dd.two_sum(*running)
    return totals
