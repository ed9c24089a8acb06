"""Values of any basis that has a three-term recurrence.

With t the image of x when `interval` is mapped onto [-1, 1], and row k of `steps` holding
(slope, node, back):  P₀ = 1,  Pₖ₊₁ = slope·(t − node)·Pₖ − back·Pₖ₋₁.
`steps` has one row for each basis polynomial.
"""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels import double_double as dd
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import (
    WIDTH,
    Lanes,
    fma,
    greatest,
    least,
    maximum,
    minimum,
    read,
    repeat,
    store,
    total,
    write,
)

Mapping = tuple[dd.Pair, dd.Pair]


@inline
def mapping_of(interval: Domain) -> Mapping:
    """The centre, and the reciprocal of the half-width, both to double length."""
    low, high = 0.5 * interval[0], 0.5 * interval[1]
    return dd.two_sum(high, low), dd.reciprocal(dd.two_sum(high, -low))


@inline
def mapped(x: Lanes, mapping: Mapping) -> Lanes:
    # The centre's low part matters on a narrow interval far from zero, as with timestamps.
    centre, stretch = mapping
    return fma(x - centre[0], stretch[0], -centre[1] * stretch[0])


@inline
def fill_columns(t: Lanes, first: Lanes, steps: Array, out: Array, start: int) -> None:
    """Write first·Pₖ(t) into row k of `out`, from column `start` on."""
    previous, current = repeat(0.0), first
    for k in range(len(steps)):
        store(out, k * out.shape[1] + start, current)
        following = fma((t - steps[k, 1]) * steps[k, 0], current, previous * -steps[k, 2])
        previous, current = current, following


@inline
def write_rows(columns: Array, out: Array, start: int) -> None:
    """Write each lane of `columns` as a row of `out`, from row `start` on."""
    for index in range(min(WIDTH, len(out) - start)):
        row = out[start + index]
        for k in range(len(columns)):
            row[k] = columns[k, index]


@kernel
def basis_rows(x: Array, interval: Domain, steps: Array, out: Array) -> None:
    """out[i, k] = Pₖ(xᵢ)."""
    mapping = mapping_of(interval)
    columns = np.empty((len(steps), WIDTH))
    for start in range(0, x.size, WIDTH):
        fill_columns(mapped(read(x, start, x[start]), mapping), repeat(1.0), steps, columns, 0)
        write_rows(columns, out, start)


@kernel
def clenshaw(
    x: Array, interval: Domain, steps: Array, coefficients: Array, out: Array
) -> tuple[float, float, bool]:
    """out[i] = Σ cₖ·Pₖ(xᵢ). Returns the range of x, and whether x and `out` are all finite."""
    mapping = mapping_of(interval)
    low, high, poison = repeat(np.inf), repeat(-np.inf), repeat(0.0)
    for start in range(0, x.size, WIDTH):
        points = read(x, start, x[start])
        t = mapped(points, mapping)
        current, carried = repeat(coefficients[-1]), repeat(0.0)
        for k in range(len(steps) - 2, -1, -1):
            factor = (t - steps[k, 1]) * steps[k, 0]
            rest = fma(carried, -steps[k + 1, 2], coefficients[k])
            carried, current = current, fma(factor, current, rest)
        write(out, start, current)
        low, high = minimum(points, low), maximum(points, high)
        poison = fma(points, 0.0, fma(current, 0.0, poison))  # 0·∞ and 0·NaN are NaN
    return least(low), greatest(high), total(poison) == 0.0
