"""The passes over a surface's rows, in NumPy. Each names the kernel that takes over from it.

A `table` is columns by rows, in either memory order. Row k of `intervals` is the interval of
column k that is mapped onto [-1, 1]. `steps` is Chebyshev's recurrence, up to the highest order.
"""

from collections.abc import Iterator

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels import double_double as dd
from polytame.kernels.deferred import deferred, pass_seconds
from polytame.kernels.passes.rows import (
    Scaling,
    double_length_sum,
    double_length_values,
    standard_weights,
)
from polytame.kernels.polynomials.bases import fill_columns, mapped, mapping_of

_KERNELS = "polytame.kernels.surfaces.compiled"
_BLOCK_VALUES = 2**16


def _blocks(rows: int, height: int) -> Iterator[slice]:
    length = max(_BLOCK_VALUES // height, 64)
    return (slice(start, start + length) for start in range(0, rows, length))


@deferred(lambda table, y, _: pass_seconds(y.size, 10 * len(table)), f"{_KERNELS}:extents")
def extents(table: Array, y: Array, weights: Array) -> tuple[Array, bool]:
    """The least and greatest of each column, of y and of the weights, and whether all is finite."""
    columns = *table, y, weights
    ends = [
        (np.fmin.reduce(column, initial=np.inf), np.fmax.reduce(column, initial=-np.inf))
        for column in columns
    ]
    return np.array(ends), all(np.isfinite(column).all() for column in columns)


@deferred(
    lambda _, y, *rest: pass_seconds(y.size, 100 + 3 * rest[-3].size + rest[-2].sum() / 8),
    f"{_KERNELS}:product_sums",
    compile_seconds=2.0,
)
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
    """Sums of Chebyshev products H·Tⱼ, where Tⱼ is of the last column and H of the others.

    Each row of `heads` lists the members of one H, as column·len(steps) + order. For each H in turn
    come Σ w·H·Tⱼ for the first `counts[·, 0]` orders j, and Σ w·H·Tⱼ·r for the first
    `counts[·, 1]`. Σ w·r² is last. r is standard y, less any `coefficients` times that second kind.
    """
    size = len(steps)
    wanted = np.arange(size) < counts[:, :, None]
    sums, squares, grid = np.zeros(wanted.shape), 0.0, np.zeros((len(heads), size))
    grid[wanted[:, 1]] = coefficients if coefficients.size else 0.0
    for block in _blocks(y.size, len(heads)):
        residuals = y[block] * scaling[0] - scaling[1]
        values, ones = np.empty((len(table), size, residuals.size)), np.ones(residuals.size)
        for x, interval, out in zip(table[:, block], intervals, values, strict=True):
            fill_columns(mapped(x, mapping_of(interval)), ones, steps, out, 0)
        products = values.reshape(-1, residuals.size)[heads].prod(axis=1)
        if coefficients.size:
            residuals -= (products * (grid @ values[-1])).sum(axis=0)
        weight = standard_weights(weights[block], residuals.size, scaling)
        sums[:, 0] += products @ (values[-1] * weight).T
        sums[:, 1] += products @ (values[-1] * (weight * residuals)).T
        squares += float(weight @ residuals**2)
    return np.append(sums[wanted], squares)


@deferred(
    lambda table, y, *rest: pass_seconds(
        y.size, 60 * len(table) * len(rest[-3]) + 40 * rest[-2].size
    ),
    f"{_KERNELS}:precise_residuals",
    compile_seconds=3.0,
)
def precise_residuals(
    table: Array,
    y: Array,
    scale: float,
    intervals: Array,
    steps: Array,
    members: Indices,
    coefficients: Array,
) -> Array:
    """y·scale − Σ cⱼ·Πₘ T[members[j, m]], found in double length and then rounded.

    Members are numbered as in `product_sums`. `coefficients` holds high parts, and then low ones.
    """
    residuals = np.empty(y.size)
    for block in _blocks(y.size, len(members)):
        columns = zip(table[:, block], intervals, strict=True)
        values = np.hstack([double_length_values(x, ends, steps) for x, ends in columns])
        terms = -coefficients[:, :, None]
        for rows in members.T:
            terms = dd.multiply(values[:, rows], terms)
        high, low = dd.add((y[block] * scale, 0.0), double_length_sum(*terms))
        residuals[block] = high + low
    return residuals
