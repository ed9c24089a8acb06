"""Plain least squares for many short curves at once, with one curve in each lane.

x, y and the weights have a row for each point and a column for each curve. x and the weights may
instead have one column that all curves share, and the weights may have no rows.
"""

from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import (
    WIDTH,
    Lanes,
    aligned_zeros,
    fma,
    load,
    maximum,
    minimum,
    read,
    repeat,
    store,
    where_positive,
    write,
)
from polytame.kernels.moments import factorise, invert
from polytame.kernels.recurrence import mapped, mapping_of

Table = tuple[Array, Array, Array]


class Curves(NamedTuple):
    """One column for each curve. `moments` are Σ w·Tₖ, up to twice the degree."""

    coefficients: Array
    moments: Array
    facts: Array


# The rows of `facts`.
LOW, HIGH, COUNT, LARGEST_Y, LIGHTEST, HEAVIEST, AMPLIFICATION, RESIDUAL_SUM, TOTAL_SUM = range(9)


@inline
def _cells(matrix: Array, row: int, first: int) -> Lanes:
    if matrix.shape[1] == 1:
        return repeat(matrix[row, 0])
    if first + WIDTH <= matrix.shape[1]:
        return load(matrix, row * matrix.shape[1] + first)
    return read(matrix[row], first, np.nan)


@inline
def _gather(table: Table, span: Domain, first: int, block: Array, facts: Array) -> None:
    """Copy the curves' t, y and weight into `block`, with zeros for missing cells."""
    xs, ys, weights = table
    zero, infinity = repeat(0.0), repeat(np.inf)
    low, high = repeat(span[0]), repeat(span[1])
    count, largest, lightest, heaviest = zero, zero, infinity, zero
    for row in range(len(ys)):
        x, y = _cells(xs, row, first), _cells(ys, row, first)
        given = _cells(weights, row, first) if len(weights) else repeat(1.0)
        usable = fma(x, 0.0, fma(y, 0.0, fma(given, 0.0, given)))  # NaN unless all are finite
        weight, y = where_positive(usable, given, 0.0), where_positive(usable, y, 0.0)
        store(block, 3 * row * WIDTH, x)
        store(block, (3 * row + 1) * WIDTH, y)
        store(block, (3 * row + 2) * WIDTH, weight)
        low = minimum(where_positive(weight, x, low), low)
        high = maximum(where_positive(weight, x, high), high)
        lightest = minimum(where_positive(weight, weight, lightest), lightest)
        heaviest, largest = maximum(weight, heaviest), maximum(abs(y), largest)
        count += where_positive(weight, 1.0, 0.0)
    for index, value in enumerate((low, high, count, largest, lightest, heaviest)):
        write(facts[index], first, value)
    mapping = mapping_of((low, high))
    for at in range(0, block.size, 3 * WIDTH):
        t = mapped(load(block, at), mapping)
        store(block, at, where_positive(load(block, at + 2 * WIDTH), t, 0.0))


@inline
def _add_series(sums: Array, t: Lanes, start: Lanes) -> None:
    """Add start·Tₖ(t) to lanes k of the sums."""
    previous, current, twice = start * t, start, t + t
    for at in range(0, sums.size, WIDTH):
        store(sums, at, load(sums, at) + current)
        previous, current = current, fma(twice, current, -previous)


@inline
def _residual_sums(block: Array, coefficients: Array, gradient: Array) -> Lanes:
    squares = repeat(0.0)
    gradient.fill(0.0)
    for at in range(0, block.size, 3 * WIDTH):
        t, residual = load(block, at), load(block, at + WIDTH)
        previous, current, twice = t, repeat(1.0), t + t
        for k in range(0, coefficients.size, WIDTH):
            residual = fma(-load(coefficients, k), current, residual)
            previous, current = current, fma(twice, current, -previous)
        weighted = residual * load(block, at + 2 * WIDTH)
        _add_series(gradient, t, weighted)
        squares = fma(weighted, residual, squares)
    return squares


@inline
def _step(inverses: Array, gradient: Array, coefficients: Array, size: int) -> tuple[Lanes, Lanes]:
    """Add R⁻¹R⁻ᵀ·gradient; return the squares it explains by the constant and by the rest."""
    constant, rest = repeat(0.0), repeat(0.0)
    for j in range(size):
        part = repeat(0.0)
        for i in range(j + 1):
            part = fma(load(inverses, (i * size + j) * WIDTH), load(gradient, i * WIDTH), part)
        for i in range(j + 1):
            moved = fma(load(inverses, (i * size + j) * WIDTH), part, load(coefficients, i * WIDTH))
            store(coefficients, i * WIDTH, moved)
        constant, rest = (constant, fma(part, part, rest)) if j else (part * part, rest)
    return constant, rest


@kernel
def inverse_factor(moments: Array) -> tuple[Array, float]:
    """R⁻¹ of the Gram matrix with these moments, and its amplification."""
    sums = np.zeros(((moments.size + 1) // 2, 3))
    for k in range(len(sums)):
        sums[k, 0] = 0.5 * (moments[2 * k] + moments[0])
        sums[k, 1] = 0.5 * (moments[2 * k - 1] + moments[1]) if k else 0.0
    return invert(factorise(sums, 0.0)[0])


@kernel
def inverse_factors(moments: Array) -> Array:
    """`inverse_factor` of each row of moments."""
    size = (moments.shape[1] + 1) // 2
    inverses = np.empty((len(moments), size, size))
    for curve in range(len(moments)):
        inverse = inverse_factor(moments[curve])[0]
        for i in range(size):
            for j in range(size):
                inverses[curve, i, j] = inverse[i, j]
    return inverses


@kernel
def fit_columns(table: Table, span: Domain, start: int, stop: int, out: Curves) -> None:
    """Fit curves `start` to `stop`, in whole sets of lanes, with one step of refinement.

    A curve's domain is `span`, widened to hold its x. (∞, −∞) leaves it to x alone.
    """
    size = len(out.coefficients)
    block, moments = (
        aligned_zeros(3 * len(table[1]) * WIDTH),
        aligned_zeros(len(out.moments) * WIDTH),
    )
    gradient, coefficients = aligned_zeros(size * WIDTH), aligned_zeros(size * WIDTH)
    inverses, own = aligned_zeros(size * size * WIDTH), np.full(len(out.moments), np.nan)
    inverse, amplification = np.empty((size, size)), np.inf
    for first in range(start, stop, WIDTH):
        _gather(table, span, first, block, out.facts)
        for scratch in (moments, gradient, coefficients):
            scratch.fill(0.0)
        for at in range(0, block.size, 3 * WIDTH):
            t, weight = load(block, at), load(block, at + 2 * WIDTH)
            _add_series(moments, t, weight)
            _add_series(gradient, t, weight * load(block, at + WIDTH))
        for lane in range(min(WIDTH, stop - first)):
            changed = False  # curves with the same x share one factorisation
            for k in range(own.size):
                changed |= own[k] != moments[k * WIDTH + lane]
                own[k] = out.moments[k, first + lane] = moments[k * WIDTH + lane]
            if changed:
                inverse, amplification = inverse_factor(own)
            out.facts[AMPLIFICATION, first + lane] = amplification
            for i in range(size):
                for j in range(i, size):
                    inverses[(i * size + j) * WIDTH + lane] = inverse[i, j]
        _, explained = _step(inverses, gradient, coefficients, size)
        squares = _residual_sums(block, coefficients, gradient)
        constant, rest = _step(inverses, gradient, coefficients, size)
        squares = maximum(squares - constant - rest, 0.0)
        write(out.facts[RESIDUAL_SUM], first, squares)
        write(out.facts[TOTAL_SUM], first, squares + explained)
        for k in range(size):
            write(out.coefficients[k], first, load(coefficients, k * WIDTH))
