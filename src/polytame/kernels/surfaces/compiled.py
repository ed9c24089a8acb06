"""The compiled forms of `loops`."""

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels import double_double as dd
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import (
    FOLDED,
    WIDTH,
    accumulate,
    aligned_zeros,
    fma,
    load,
    read,
    repeat,
    store,
    write,
)
from polytame.kernels.passes.factors import product_of
from polytame.kernels.passes.residuals import fill_values, load_pair
from polytame.kernels.passes.rows import Scaling
from polytame.kernels.passes.survey import read_weights, survey
from polytame.kernels.polynomials.bases import mapped, mapping_of

# Rows are gathered this many at a time, and sums then restart, so that errors do not pile up.
_RUN = 512


@inline
def _gather(table: Array, first: int, out: Array) -> int:
    """Copy a run of the rows into the rows of `out`, and count them. The first pads the lanes."""
    count = min(_RUN, table.shape[1] - first)
    for k in range(len(table)):
        for i in range(count):
            out[k, i] = table[k, np.uintp(first + i)]
        for i in range(count, count + -count % WIDTH):
            out[k, i] = out[k, 0]
    return int(count)


@inline
def _room_for_a_run(width: int) -> Array:
    return aligned_zeros(width * _RUN).reshape(width, _RUN)


@kernel
def extents(table: Array, y: Array, weights: Array) -> tuple[Array, bool]:
    width = len(table)
    ends, points = np.empty((width + 2, 2)), _room_for_a_run(width)
    ends[:, 0], ends[:, 1], is_finite = np.inf, -np.inf, True
    for first in range(0, y.size, _RUN):
        count = _gather(table, first, points)
        run = slice(first, first + count)
        for k in range(width):
            lows, highs, finite = survey(points[k, :count], y[run], weights[run])
            is_finite &= finite
            for side, place in enumerate((k, width, width + 1)):
                ends[place, 0] = min(ends[place, 0], lows[side])
                ends[place, 1] = max(ends[place, 1], highs[side])
    return ends, is_finite


@kernel
def product_sums(
    table: Array,
    y: Array,
    weights: Array,
    scaling: Scaling,
    intervals: Array,
    steps: Array,
    heads: Indices,
    counts: Indices,
    coefficients: Array,
) -> Array:
    width, size, length = len(table), len(steps), counts.sum() + 1
    mappings = [mapping_of((intervals[k, 0], intervals[k, 1])) for k in range(width)]
    points, last = _room_for_a_run(width), (width - 1) * size * WIDTH
    values = aligned_zeros(width * size * WIDTH).reshape(width * size, WIDTH)
    sums, finished = aligned_zeros(length * FOLDED), aligned_zeros(length * FOLDED)
    for first in range(0, y.size, _RUN):
        count = _gather(table, first, points)
        for k in range(width):
            mapping = mappings[k]
            for at in range(k * _RUN, k * _RUN + count, WIDTH):
                store(points, at, mapped(load(points, at), mapping))
        for start in range(0, count, WIDTH):
            for k in range(width):
                t = load(points, k * _RUN + start)
                previous, current, twice = t, repeat(1.0), t + t  # T₋₁ = T₁
                for at in range(k * size * WIDTH, (k + 1) * size * WIDTH, WIDTH):
                    store(values, at, current)
                    previous, current = current, fma(twice, current, -previous)
            weight = read_weights(weights, first + start, y.size, scaling[2])
            residual, at = fma(read(y, first + start, 0.0), scaling[0], -scaling[1]), 0
            for h in range(len(heads) if coefficients.size else 0):
                along = repeat(0.0)
                for j in range(counts[h, 1]):
                    along, at = fma(load(values, last + j * WIDTH), coefficients[at], along), at + 1
                residual = fma(-product_of(values, heads, h, 0), along, residual)
            at = 0
            for h in range(len(heads)):
                head = product_of(values, heads, h, 0) * weight
                for j in range(counts[h, 0]):
                    accumulate(sums, at, head, load(values, last + j * WIDTH))
                    at += FOLDED
                head = head * residual
                for j in range(counts[h, 1]):
                    accumulate(sums, at, head, load(values, last + j * WIDTH))
                    at += FOLDED
            accumulate(sums, at, weight * residual, residual)
        for index in range(length * FOLDED):
            finished[index] += sums[index]
            sums[index] = 0.0
    totals = np.zeros(length)
    for index in range(length * FOLDED):
        totals[index // FOLDED] += finished[index]
    return totals


@kernel
def precise_residuals(
    table: Array,
    y: Array,
    scale: float,
    intervals: Array,
    steps: Array,
    members: Indices,
    coefficients: Array,
) -> Array:
    width, room = len(table), 2 * len(steps) * WIDTH
    mappings = [mapping_of((intervals[k, 0], intervals[k, 1])) for k in range(width)]
    points, values, out = _room_for_a_run(width), aligned_zeros(width * room), np.empty(y.size)
    for first in range(0, y.size, _RUN):
        for start in range(0, _gather(table, first, points), WIDTH):
            for k in range(width):
                fill_values(values[k * room :], load(points, k * _RUN + start), mappings[k], steps)
            residual = read(y, first + start, 0.0) * scale, repeat(0.0)
            for j in range(len(members)):
                negated = -coefficients[0, j], -coefficients[1, j]
                term = dd.multiply(load_pair(values, members[j, 0]), negated)
                for m in range(1, members.shape[1]):
                    term = dd.multiply(load_pair(values, members[j, m]), term)
                residual = dd.add(residual, term)
            write(out, first + start, residual[0] + residual[1])
    return out
