"""Many Chebyshev series as powers of x, in double-double arithmetic, with one in each lane."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels import double_double as dd
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import (
    WIDTH,
    Lanes,
    aligned_zeros,
    load,
    read,
    repeat,
    store,
    total,
    where_positive,
    write,
)
from polytame.kernels.passes.residuals import load_pair, store_pair
from polytame.kernels.polynomials.bases import mapping_of


@inline
def _place(k: int, j: int) -> int:
    """Of the coefficient of xʲ in Tₖ, in a triangle."""
    return k * (k + 1) // 2 + j


@inline
def _fill_chebyshev_powers(table: Array, domain: tuple[Lanes, Lanes], size: int) -> None:
    centre, stretch = mapping_of(domain)
    shift, zero = dd.scale(dd.multiply(centre, stretch), -1.0), repeat(0.0)  # t = stretch·x + shift
    store_pair(table, 0, (repeat(1.0), zero))
    for k in range(size - 1):  # Tₖ₊₁ = 2t·Tₖ − Tₖ₋₁, but T₁ = t·T₀
        for j in range(k + 2):
            term = dd.multiply(load_pair(table, _place(k, j)), shift) if j <= k else (zero, zero)
            if j:
                term = dd.add(term, dd.multiply(load_pair(table, _place(k, j - 1)), stretch))
            if k:
                before = load_pair(table, _place(k - 1, j)) if j < k else (zero, zero)
                term = dd.add(dd.scale(term, 2.0), dd.scale(before, -1.0))
            store_pair(table, _place(k + 1, j), dd.two_sum(*term))


@kernel
def in_powers(series: Array, low_parts: Array, dust_levels: Array, domains: Array) -> Array:
    """The coefficients of 1, x, x², … for each column, rounded once.

    Terms no larger than a column's dust level count as zero. So do powers that errors of that size
    in the other terms could reach. `domains` has a row of lower ends and a row of upper ones.
    """
    size, count = series.shape
    powers = np.empty((size, count))
    table, ends = aligned_zeros(size * (size + 1) * WIDTH), (repeat(0.0), repeat(0.0))
    sums, reach = aligned_zeros(2 * size * WIDTH), aligned_zeros(size * WIDTH)
    for first in range(0, count, WIDTH):
        last, ends = ends, (read(domains[0], first, -1.0), read(domains[1], first, 1.0))
        if total(abs(ends[0] - last[0]) + abs(ends[1] - last[1])) != 0.0:  # or is NaN
            _fill_chebyshev_powers(table, ends, size)
        dust = read(dust_levels, first, 0.0)
        sums.fill(0.0)
        reach.fill(0.0)
        for k in range(size):
            high, low = read(series[k], first, 0.0), read(low_parts[k], first, 0.0)
            is_real = where_positive(abs(high) - dust, 1.0, 0.0)
            coefficient = high * is_real, low * is_real
            for j in range(k + 1):
                term = load_pair(table, _place(k, j))
                store_pair(sums, j, dd.add(load_pair(sums, j), dd.multiply(term, coefficient)))
                store(reach, j * WIDTH, load(reach, j * WIDTH) + abs(term[0]) * is_real)
        for j in range(size):
            power = dd.two_sum(*load_pair(sums, j))[0]
            margin = load(reach, j * WIDTH) * dust - abs(power)
            write(powers[j], first, where_positive(margin, 0.0, power))
    return powers
