"""The compiled loops of the Bernstein basis. The rules are in `bases`."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.compiled import inline, inline_for, kernel
from polytame.kernels.lanes import (
    WIDTH,
    Lanes,
    fma,
    greatest,
    least,
    load,
    maximum,
    minimum,
    read,
    repeat,
    total,
    write,
)
from polytame.kernels.polynomials import bases
from polytame.kernels.polynomials.recurrence import write_rows

inline_for(bases.barycentric)(bases.barycentric)
inline_for(bases.sum_of_magnitudes)(bases.sum_of_magnitudes)
_binomial_ratios = inline(bases.binomial_ratios)
_fill = inline(bases.fill_bernstein)
_horner = inline(bases.bernstein_horner)


@inline_for(bases.get_column)
def _get_column(columns: Array, k: int) -> Lanes:
    return load(columns, k * WIDTH)


@inline_for(bases.clamped)
def _clamped(values: Lanes) -> Lanes:
    return maximum(-1.0, minimum(1.0, values))


@kernel
def rows(x: Array, domain: Domain, out: Array) -> None:
    ratios, columns = _binomial_ratios(out.shape[1] - 1), np.empty((out.shape[1], WIDTH))
    for start in range(0, x.size, WIDTH):
        _fill(read(x, start, x[start]), repeat(1.0), domain, ratios, columns)
        write_rows(columns, out, start)


@kernel
def values(x: Array, domain: Domain, coefficients: Array, out: Array) -> bases.Extent:
    ratios = _binomial_ratios(coefficients.size - 1)
    low, high, poison = repeat(np.inf), repeat(-np.inf), repeat(0.0)
    for start in range(0, x.size, WIDTH):
        points = read(x, start, x[start])
        value = _horner(points, repeat(1.0), domain, ratios, coefficients)
        write(out, start, value)
        low, high = minimum(points, low), maximum(points, high)
        poison = fma(points, 0.0, fma(value, 0.0, poison))  # 0·∞ and 0·NaN are NaN
    return least(low), greatest(high), total(poison) == 0.0
