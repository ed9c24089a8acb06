"""Plain least squares for many short curves at once, with one curve in each lane.

x, y and the weights have a row for each point and a column for each curve. x and the weights may
instead have one column that all curves share, and the weights may have no rows.
As for one curve, the Chebyshev normal equations are solved and then refined in double length.
"""

from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.kernels import double_double as dd
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import (
    WIDTH,
    Lanes,
    aligned_zeros,
    fma,
    greatest,
    least,
    load,
    maximum,
    minimum,
    prefetch,
    read,
    repeat,
    sqrt,
    store,
    where_positive,
    write,
)
from polytame.kernels.passes.columns import (
    AMPLIFICATION,
    RESIDUAL_SUM,
    TOTAL_SUM,
    Curves,
    SharedRows,
    share_out,
)
from polytame.kernels.passes.residuals import fill_values, load_pair, store_pair
from polytame.kernels.polynomials.bases import mapped, mapping_of
from polytame.kernels.solvers.refinement import MOST_REFINEMENTS, SETTLED, error_left

_RUN = 128  # sums restart after this many rows, for the reason that `moments` gives
_error_left = inline(error_left)


class _Gathered(NamedTuple):
    """The curves in one set of lanes, from column `first` on."""

    first: int
    cells: Array  # x, y and the weight of each row in turn; y and the weight are 0 if missing
    domain: tuple[Lanes, Lanes]
    weight_sum: Lanes
    y_sum: Lanes  # Σ w·|y|
    is_complete: bool  # no curve leaves out a row


@inline
def cells_at(matrix: Array, row: int, first: int) -> Lanes:
    if matrix.shape[1] == 1:
        return repeat(matrix[row, 0])
    if first + WIDTH <= matrix.shape[1]:
        return load(matrix, row * matrix.shape[1] + first)
    return read(matrix[row], first, np.nan)


@inline
def _gather(table: SharedRows, span: Domain, first: int, cells: Array, facts: Array) -> _Gathered:
    """Copy the curves from column `first` on into `cells`, and fill in what is known of them."""
    xs, ys, weights = table
    zero, infinity = repeat(0.0), repeat(np.inf)
    low, high = repeat(span[0]), repeat(span[1])
    count, largest, lightest, heaviest, weight_sum, y_sum = zero, zero, infinity, zero, zero, zero
    for row in range(len(ys)):
        x, y = cells_at(xs, row, first), cells_at(ys, row, first)
        given = cells_at(weights, row, first) if len(weights) else repeat(1.0)
        usable = fma(x, 0.0, fma(y, 0.0, fma(given, 0.0, given)))  # NaN unless all are finite
        weight, y = where_positive(usable, given, 0.0), where_positive(usable, y, 0.0)
        store(cells, 3 * row * WIDTH, x)
        store(cells, (3 * row + 1) * WIDTH, y)
        store(cells, (3 * row + 2) * WIDTH, weight)
        low = minimum(where_positive(weight, x, low), low)
        high = maximum(where_positive(weight, x, high), high)
        lightest = minimum(where_positive(weight, weight, lightest), lightest)
        heaviest, largest = maximum(weight, heaviest), maximum(abs(y), largest)
        count += where_positive(weight, 1.0, 0.0)
        weight_sum, y_sum = weight_sum + weight, fma(weight, abs(y), y_sum)
    for index, value in enumerate((low, high, count, largest, lightest, heaviest)):
        write(facts[index], first, value)
    return _Gathered(first, cells, (low, high), weight_sum, y_sum, least(count) == len(ys))


@inline
def _row(cells: Array, row: int) -> tuple[Lanes, Lanes, Lanes]:
    at = 3 * row * WIDTH
    return load(cells, at), load(cells, at + WIDTH), load(cells, at + 2 * WIDTH)


@inline
def _clipped(x: Lanes, domain: tuple[Lanes, Lanes]) -> Lanes:
    """A row that a curve leaves out may have any x, even NaN, which its zero weight cannot hide."""
    return minimum(maximum(x, domain[0]), domain[1])


@inline
def _chebyshev_sums(block: _Gathered, times_y: bool, sums: Array) -> None:
    """Fill in Σ w·Tₖ, or Σ w·y·Tₖ."""
    cells, mapping, rows = block.cells, mapping_of(block.domain), block.cells.size // (3 * WIDTH)
    recent = aligned_zeros(sums.size)
    sums.fill(0.0)
    for run in range(0, rows, _RUN):
        for row in range(run, min(run + _RUN, rows)):
            x, y, weight = _row(cells, row)
            t = mapped(_clipped(x, block.domain), mapping)
            # The recurrence is linear, so its starting value multiplies every term.
            current = weight * y if times_y else weight
            previous, twice = current * t, t + t
            for at in range(0, sums.size, WIDTH):
                store(recent, at, load(recent, at) + current)
                previous, current = current, fma(twice, current, -previous)
        for at in range(0, sums.size, WIDTH):
            store(sums, at, load(sums, at) + load(recent, at))
        recent.fill(0.0)


@inline
def invert_factor(moments: Array, inverse: Array, size: int) -> Lanes:
    """Fill in R⁻¹, where RᵀR is the Gram matrix; return the amplification of `moments.invert`.

    The Gram matrix has entries (mᵢ₊ⱼ + m|ᵢ₋ⱼ|)/2, where m are the moments.
    Cholesky's method runs on it with the identity beside it, which turns into R⁻ᵀ.
    """
    factor, squares = aligned_zeros(size * size * WIDTH), repeat(0.0)
    for i in range(size):
        scale = repeat(0.0)
        for j in range(i, size):
            entry = (load(moments, (i + j) * WIDTH) + load(moments, (j - i) * WIDTH)) * 0.5
            for k in range(i):
                above = load(factor, (k * size + j) * WIDTH)
                entry = fma(-load(factor, (k * size + i) * WIDTH), above, entry)
            scale = 1.0 / sqrt(entry) if j == i else scale
            store(factor, (i * size + j) * WIDTH, entry * scale)
        for j in range(i + 1):
            entry = repeat(1.0 if j == i else 0.0)
            for k in range(j, i):
                before = load(inverse, (j * size + k) * WIDTH)
                entry = fma(-load(factor, (k * size + i) * WIDTH), before, entry)
            entry *= scale
            store(inverse, (j * size + i) * WIDTH, entry)
            squares = fma(entry, entry, squares)
    return sqrt(load(moments, 0) * squares / size)


@inline
def _prefetch_next(matrix: Array, row: int, first: int) -> None:
    """The processor cannot foresee reads that go down a table, so ask while there is other work."""
    if matrix.shape[1] > 1:
        prefetch(matrix, row * matrix.shape[1] + first + WIDTH)


@inline
def _basis_value(values: Array, k: int, row: int, is_shared: bool) -> dd.Pair:
    """Shared values have a row in each lane, and others a curve."""
    if is_shared:
        at = 2 * k * WIDTH + row % WIDTH
        return repeat(values[at]), repeat(values[at + WIDTH])
    return load_pair(values, k)


@inline
def _residual_sums(
    table: SharedRows, block: _Gathered, steps: Array, coefficients: Array, gradient: Array
) -> Lanes:
    """Fill in Σ w·r·Tₖ, summed in double length, and return Σ w·r².

    This is `residuals.residual_sums`, but as |Tₖ| ≤ 1 bounds every sum, each can start from a bias.
    """
    (xs, ys, weights), (first, cells, domain, weight_sum, y_sum, _) = table, block
    mapping, size, zero = mapping_of(domain), len(steps), repeat(0.0)
    values, sums = aligned_zeros(coefficients.size), aligned_zeros(coefficients.size)
    is_shared = xs.shape[1] == 1 and _is_uniform(domain[0]) and _is_uniform(domain[1])
    shared_x, largest_value, squares = xs.reshape(-1), zero, zero
    for k in range(size):
        largest_value += abs(load_pair(coefficients, k)[0])
    value_bias, sum_bias = 4.0 * largest_value, 4.0 * fma(largest_value, weight_sum, y_sum)
    for k in range(size):
        store_pair(sums, k, (sum_bias, zero))
    for run in range(0, len(ys), _RUN):
        recent = zero
        for row in range(run, min(run + _RUN, len(ys))):
            _prefetch_next(xs, row, first)
            _prefetch_next(ys, row, first)
            _prefetch_next(weights, row, first)
            x, y, weight = _row(cells, row)
            if not is_shared or row % WIDTH == 0:
                x = read(shared_x, row, 0.0) if is_shared else x
                fill_values(values, _clipped(x, domain), mapping, steps)
            value = value_bias, zero
            for k in range(size):
                basis_value = _basis_value(values, k, row, is_shared)
                value = dd.add_small_product(value, basis_value, load_pair(coefficients, k))
            high, low = dd.two_sum(y, value_bias - value[0])
            residual = dd.two_sum(high, low - value[1])
            weighted = dd.multiply(residual, (weight, 0.0))
            recent = fma(weighted[0], residual[0], recent)
            for k in range(size):
                basis_value = _basis_value(values, k, row, is_shared)
                store_pair(sums, k, dd.add_small_product(load_pair(sums, k), basis_value, weighted))
        squares += recent
        for k in range(size):  # keep the low parts small
            store_pair(sums, k, dd.two_sum(*load_pair(sums, k)))
    for k in range(size):
        high, low = load_pair(sums, k)
        store(gradient, k * WIDTH, (high - sum_bias) + low)
    return squares


@inline
def _is_uniform(values: Lanes) -> bool:
    return bool(least(values) == greatest(values))


@inline
def step(inverse: Array, gradient: Array, projection: Array, coefficients: Array) -> Lanes:
    """Add R⁻ᵀ·gradient to the projection, and R⁻¹ of that to the double-length coefficients.

    Returns the sum of squares that the step removes.
    """
    size, removed = gradient.size // WIDTH, repeat(0.0)
    for j in range(size):
        part = repeat(0.0)
        for i in range(j + 1):
            part = fma(load(inverse, (i * size + j) * WIDTH), load(gradient, i * WIDTH), part)
        for i in range(j + 1):
            change = load(inverse, (i * size + j) * WIDTH) * part, 0.0
            store_pair(coefficients, i, dd.two_sum(*dd.add(load_pair(coefficients, i), change)))
        store(projection, j * WIDTH, load(projection, j * WIDTH) + part)
        removed = fma(part, part, removed)
    return removed


@inline
def is_settled(amplification: Lanes, limit: float, removed: Lanes, norm: Lanes) -> bool:
    """Whether every curve that refinement can mend needs no more of it."""
    excess = _error_left(amplification, sqrt(removed)) - SETTLED * norm
    return bool(greatest(where_positive(limit - amplification, maximum(excess, 0.0), 0.0)) == 0.0)


@inline
def write_curves(
    coefficients: Array,
    projection: Array,
    amplification: Lanes,
    residual_sum: Lanes,
    first: int,
    out: Curves,
) -> None:
    total_sum = residual_sum
    for k in range(len(out.coefficients)):
        high, low = load_pair(coefficients, k)
        write(out.coefficients[k], first, high)
        write(out.low_parts[k], first, low)
        if k:
            total_sum += load(projection, k * WIDTH) * load(projection, k * WIDTH)
    write(out.facts[AMPLIFICATION], first, amplification)
    write(out.facts[RESIDUAL_SUM], first, residual_sum)
    write(out.facts[TOTAL_SUM], first, total_sum)


def fit_each(table: SharedRows, span: Domain, steps: Array, limit: float) -> Curves:
    (rows, count), size = table.y.shape, (len(steps) + 1) // 2
    table, out = SharedRows(*map(frozen, table)), Curves.empty(size, count)
    share_out(lambda part: _fit_columns(table, span, steps[:size], limit, part, out), rows, count)
    return out


@kernel
def _fit_columns(
    table: SharedRows,
    span: Domain,
    steps: Array,
    limit: float,
    columns: tuple[int, int],
    out: Curves,
) -> None:
    size, facts = len(steps), out.facts
    cells = aligned_zeros(3 * len(table.y) * WIDTH)
    moments, inverse = aligned_zeros(len(out.moments) * WIDTH), aligned_zeros(size * size * WIDTH)
    gradient, projection = aligned_zeros(size * WIDTH), aligned_zeros(size * WIDTH)
    coefficients = aligned_zeros(2 * size * WIDTH)
    amplification, has_shared_factor = repeat(np.inf), False
    for first in range(columns[0], columns[1], WIDTH):
        block = _gather(table, span, first, cells, facts)
        if not (has_shared_factor and block.is_complete):
            _chebyshev_sums(block, False, moments)
            amplification = invert_factor(moments, inverse, size)
        has_shared_factor = block.is_complete and table.x.shape[1] == table.weights.shape[1] == 1
        _chebyshev_sums(block, True, gradient)
        coefficients.fill(0.0)
        projection.fill(0.0)
        norm = sqrt(step(inverse, gradient, projection, coefficients))
        for _ in range(MOST_REFINEMENTS):
            squares = _residual_sums(table, block, steps, coefficients, gradient)
            removed = step(inverse, gradient, projection, coefficients)
            if is_settled(amplification, limit, removed, norm):
                break
        residual_sum = maximum(squares - removed, 0.0)
        write_curves(coefficients, projection, amplification, residual_sum, first, out)
        for k in range(len(out.moments)):
            write(out.moments[k], first, load(moments, k * WIDTH))


@kernel
def inverse_factors(moments: Array) -> Array:
    """R⁻¹ for each column of moments, along the last axis."""
    size, count = (len(moments) + 1) // 2, moments.shape[1]
    own, inverse = aligned_zeros(len(moments) * WIDTH), aligned_zeros(size * size * WIDTH)
    inverses = np.empty((size * size, count))
    for first in range(0, count, WIDTH):
        for k in range(len(moments)):
            store(own, k * WIDTH, read(moments[k], first, 1.0))
        invert_factor(own, inverse, size)
        for k in range(size * size):
            write(inverses[k], first, load(inverse, k * WIDTH))
    return inverses.reshape(size, size, count)
