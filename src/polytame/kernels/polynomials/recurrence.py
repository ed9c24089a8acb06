"""The compiled loops of any basis that has a three-term recurrence. The rules are in `bases`."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import (
    WIDTH,
    fma,
    greatest,
    least,
    maximum,
    minimum,
    read,
    repeat,
    total,
    write,
)
from polytame.kernels.polynomials import bases
from polytame.kernels.polynomials.bases import fill_columns, mapped, mapping_of

_clenshaw = inline(bases.clenshaw)


@inline
def write_rows(columns: Array, out: Array, start: int) -> None:
    """Write each lane of `columns` as a row of `out`, from row `start` on."""
    for index in range(min(WIDTH, len(out) - start)):
        row = out[start + index]
        for k in range(len(columns)):
            row[k] = columns[k, index]


@kernel
def rows(x: Array, interval: Domain, steps: Array, out: Array) -> None:
    mapping = mapping_of(interval)
    columns = np.empty((len(steps), WIDTH))
    for start in range(0, x.size, WIDTH):
        fill_columns(mapped(read(x, start, x[start]), mapping), repeat(1.0), steps, columns, 0)
        write_rows(columns, out, start)


@kernel
def values(
    x: Array, interval: Domain, steps: Array, coefficients: Array, out: Array
) -> bases.Extent:
    mapping = mapping_of(interval)
    low, high, poison = repeat(np.inf), repeat(-np.inf), repeat(0.0)
    for start in range(0, x.size, WIDTH):
        points = read(x, start, x[start])
        current = _clenshaw(mapped(points, mapping), repeat(1.0), steps, coefficients)
        write(out, start, current)
        low, high = minimum(points, low), maximum(points, high)
        poison = fma(points, 0.0, fma(current, 0.0, poison))  # 0·∞ and 0·NaN are NaN
    return least(low), greatest(high), total(poison) == 0.0


@kernel
def ordered_values(t: Array, coefficients: Array, out: Array) -> None:
    for start in range(0, t.size, WIDTH):
        points = read(t, start, 0.0)
        write(out, start, bases.double_length_clenshaw(points, repeat(0.0), coefficients))
