"""Many Chebyshev series as powers of x, in double-double arithmetic, with one in each lane."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels import double_double as dd
from polytame.kernels.compiled import kernel
from polytame.kernels.lanes import WIDTH, aligned_zeros, load, read, store, where_positive, write
from polytame.kernels.passes.residuals import load_pair, store_pair
from polytame.kernels.polynomials.bases import mapping_of


@kernel
def in_powers(series: Array, low_parts: Array, dust_levels: Array, domains: Array) -> Array:
    """The coefficients of 1, x, x², … for each column, rounded once.

    Terms no larger than a column's dust level count as zero. So do powers that errors of that size
    in the other terms could reach. `domains` has a row of lower ends and a row of upper ones.
    """
    size, count = series.shape
    powers = np.empty((size, count))
    previous, current = aligned_zeros(2 * size * WIDTH), aligned_zeros(2 * size * WIDTH)
    sums, reach = aligned_zeros(2 * size * WIDTH), aligned_zeros(size * WIDTH)
    for first in range(0, count, WIDTH):
        centre, stretch = mapping_of((read(domains[0], first, -1.0), read(domains[1], first, 1.0)))
        shift = dd.scale(dd.multiply(centre, stretch), -1.0)  # t = stretch·x + shift
        dust = read(dust_levels, first, 0.0)
        for scratch in (previous, current, sums, reach):
            scratch.fill(0.0)
        current[:WIDTH] = 1.0
        for k in range(size):
            high, low = read(series[k], first, 0.0), read(low_parts[k], first, 0.0)
            is_real = where_positive(abs(high) - dust, 1.0, 0.0)
            coefficient = high * is_real, low * is_real
            for j in range(k + 1):
                term = load_pair(current, j)
                store_pair(sums, j, dd.add(load_pair(sums, j), dd.multiply(term, coefficient)))
                store(reach, j * WIDTH, load(reach, j * WIDTH) + abs(term[0]) * is_real)
            for j in range(min(k + 2, size)):  # Tₖ₊₁ = 2t·Tₖ − Tₖ₋₁, but T₁ = t·T₀
                term = dd.multiply(load_pair(current, j), shift)
                if j:
                    term = dd.add(term, dd.multiply(load_pair(current, j - 1), stretch))
                if k:
                    term = dd.add(dd.scale(term, 2.0), dd.scale(load_pair(previous, j), -1.0))
                store_pair(previous, j, dd.two_sum(*term))
            previous, current = current, previous
        for j in range(size):
            power = dd.two_sum(*load_pair(sums, j))[0]
            margin = load(reach, j * WIDTH) * dust - abs(power)
            write(powers[j], first, where_positive(margin, 0.0, power))
    return powers
