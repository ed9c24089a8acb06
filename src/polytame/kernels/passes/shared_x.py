"""Many curves with one x and one set of weights, a curve in each lane.

For plain least squares, one product in double length gives each curve's normal equations, so
refinement need not read the rows again. The residual sum comes by subtraction, which leaves out
curves with next to no noise.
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
    load,
    maximum,
    prefetch,
    read,
    repeat,
    sqrt,
    store,
    where_positive,
    write,
)
from polytame.kernels.passes import many
from polytame.kernels.passes.columns import (
    COUNT,
    HEAVIEST,
    HIGH,
    LARGEST_Y,
    LIGHTEST,
    LOW,
    Curves,
    SharedRows,
    as_stored,
    share_out,
)
from polytame.kernels.passes.residuals import fill_values, load_pair, store_pair
from polytame.kernels.polynomials.bases import mapping_of
from polytame.kernels.solvers.refinement import MOST_REFINEMENTS

_RUN = 64  # rows that stay in the first cache while every term reads them
_AT_ONCE = 4  # running sums that fit in the registers
_LEAST_NOISE_SHARE = 1e-12  # of the largest y's squares, at which the residual sum has 16 digits


class ChebyshevDesign(NamedTuple):
    """`table[k, row]` is w·Tₖ, and `moments[k]` is Σ w·Tₖ, each as a high part and a low one."""

    table: Array
    moments: Array


def fit_all(table: SharedRows, span: Domain, steps: Array, limit: float) -> Curves:
    x, (rows, count) = table.x[:, 0], table.y.shape
    weights = table.weights[:, 0] if table.weights.size else np.ones(rows)
    domain = float(min(x.min(), span[0])), float(max(x.max(), span[1]))
    design, y = _design_of(frozen(x), frozen(weights), domain, steps), as_stored(table.y)
    out = Curves.empty(len(design.table), count)
    facts = *domain, rows, weights.min(), weights.max()
    for place, fact in zip((LOW, HIGH, COUNT, LIGHTEST, HEAVIEST), facts, strict=True):
        out.facts[place] = fact
    share_out(lambda part: _fit_columns(design, *y, limit, part, out), rows, count)
    return out._replace(moments=np.broadcast_to(design.moments[:, :1], out.moments.shape))


def project(matrix: Array, weights: Array, y: Array) -> tuple[Array, Array]:
    (rows, count), table = y.shape, as_stored(y)
    padded = np.zeros((len(matrix) + -len(matrix) % _AT_ONCE, rows))
    padded[: len(matrix)], weights = matrix, frozen(weights)
    out = np.empty((len(matrix), count)), np.empty(count)
    share_out(lambda part: _project_columns(padded, weights, *table, part, *out), rows, count)
    return out


@kernel
def _design_of(x: Array, weights: Array, domain: Domain, steps: Array) -> ChebyshevDesign:
    """`steps` are those of the Chebyshev basis, up to twice the degree."""
    table, moments = np.empty(((len(steps) + 1) // 2, x.size, 2)), np.zeros((len(steps), 2))
    mapping, values = mapping_of(domain), aligned_zeros(2 * len(steps) * WIDTH)
    for start in range(0, x.size, WIDTH):
        fill_values(values, read(x, start, x[start]), mapping, steps)
        for k in range(len(steps)):
            for row in range(start, min(start + WIDTH, x.size)):
                at = 2 * k * WIDTH + row - start
                term = dd.two_sum(
                    *dd.multiply((values[at], values[at + WIDTH]), (weights[row], 0.0))
                )
                moments[k, 0], moments[k, 1] = dd.two_sum(*dd.add(_pair(moments, k), term))
                if k < len(table):
                    table[k, row, 0], table[k, row, 1] = term
    return ChebyshevDesign(table, moments)


@inline
def _pair(pairs: Array, k: int) -> dd.Pair:
    return pairs[k, 0], pairs[k, 1]


@inline
def _add_small_product(total: dd.Pair, a: dd.Pair, y: Lanes) -> dd.Pair:
    """`dd.add_small_product`, for a second factor with no low part."""
    high = fma(a[0], y, total[0])
    return high, total[1] + fma(a[1], y, fma(a[0], y, total[0] - high))


@inline
def _gather(y: Array, is_transposed: bool, first: int, cells: Array) -> Lanes:
    """Copy the curves from number `first` on into `cells`, and return their largest sizes."""
    rows, largest = cells.size // WIDTH, repeat(0.0)
    if is_transposed:
        for run in range(0, rows, _RUN):
            for index in range(WIDTH):
                curve, lane = y[min(first + index, len(y) - 1)], cells[index:]
                for row in range(np.uintp(run), np.uintp(min(run + _RUN, rows))):
                    lane[row * np.uintp(WIDTH)] = curve[row]
    for row in range(rows):
        values = load(cells, row * WIDTH) if is_transposed else many.cells_at(y, row, first)
        store(cells, row * WIDTH, values)
        largest = maximum(abs(values), largest)
    return largest


@inline
def _next_lanes(y: Array, is_transposed: bool, first: int) -> tuple[int, int]:
    """Where the next set of curves starts in y, and the step from one of its lanes to the next."""
    return ((first + WIDTH) * y.shape[1], WIDTH) if is_transposed else (first + WIDTH, y.shape[1])


@inline
def _project(
    table: Array, cells: Array, bias: Lanes, sums: Array, y: Array, ahead: tuple[int, int]
) -> None:
    """Fill in Σ w·Tₖ·y, while the lanes `ahead` in y are brought into the cache."""
    size, rows, fetched = len(table), table.shape[1], 0
    for k in range(size):
        store_pair(sums, k, (bias, repeat(0.0)))
    for run in range(0, rows, _RUN):
        stop = min(run + _RUN, rows)
        for k in range(size):
            while fetched < min(run + (k + 1) * _RUN // size, rows):
                prefetch(y, ahead[0] + fetched * ahead[1])
                fetched += 1
            total, terms = load_pair(sums, k), table[k]
            for row in range(np.uintp(run), np.uintp(stop)):
                total = _add_small_product(total, _pair(terms, row), load(cells, row * WIDTH))
            store_pair(sums, k, dd.two_sum(*total))  # keep the low part small
    for k in range(size):
        store_pair(sums, k, dd.two_sum(*dd.add(load_pair(sums, k), (-bias, 0.0))))


@inline
def _squares(weights: Array, cells: Array, bias: Lanes) -> dd.Pair:
    """Σ w·y²."""
    total = bias, repeat(0.0)
    for run in range(0, len(weights), _RUN):
        for row in range(run, min(run + _RUN, len(weights))):
            y, weight = load(cells, row * WIDTH), weights[row, 0]
            weighted = y * weight
            total = _add_small_product(total, (weighted, fma(y, weight, -weighted)), y)
        total = dd.two_sum(*total)
    return dd.add(total, (-bias, 0.0))


@inline
def _unweighted_sums(cells: Array, bias: Lanes, largest: Lanes, sums: Array) -> dd.Pair:
    """The first sum of `_project`, and `_squares`, in a quarter of their products."""
    rows, zero = cells.size // WIDTH, repeat(0.0)
    total, squares = (bias, zero), (bias * largest, zero)
    for run in range(0, rows, _RUN):
        for row in range(run, min(run + _RUN, rows)):
            y = load(cells, row * WIDTH)
            high, square = total[0] + y, fma(y, y, squares[0])
            total = high, total[1] + (y + (total[0] - high))
            squares = square, squares[1] + fma(y, y, squares[0] - square)
        total, squares = dd.two_sum(*total), dd.two_sum(*squares)
    store_pair(sums, 0, dd.two_sum(*dd.add(total, (-bias, 0.0))))
    return dd.add(squares, (-bias * largest, 0.0))


@inline
def _residual_sums(
    gram: Array, sums: Array, squares: dd.Pair, coefficients: Array, gradient: Array
) -> Lanes:
    """Fill in g = s − G·c, and return the residual sum, which is Σ w·y² − cᵀ(s + g)."""
    for i in range(len(gram)):
        left = load_pair(sums, i)
        for j in range(len(gram)):
            entry = dd.scale(_pair(gram[i], j), -1.0)
            left = dd.add(left, dd.multiply(load_pair(coefficients, j), entry))
        store(gradient, i * WIDTH, left[0] + left[1])
        both = dd.add(load_pair(sums, i), (left[0] + left[1], 0.0))
        squares = dd.add(squares, dd.scale(dd.multiply(load_pair(coefficients, i), both), -1.0))
    return squares[0] + squares[1]


@kernel
def _fit_columns(
    design: ChebyshevDesign,
    y: Array,
    is_transposed: bool,
    limit: float,
    columns: tuple[int, int],
    out: Curves,
) -> None:
    (table, moments), size, weight = design, len(design.table), design.moments[0, 0]
    gram, own = np.empty((size, size, 2)), aligned_zeros(len(moments) * WIDTH)
    for i in range(size):
        for j in range(size):
            entry = dd.add(_pair(moments, i + j), _pair(moments, abs(i - j)))
            gram[i, j, 0], gram[i, j, 1] = dd.scale(entry, 0.5)
    for k in range(len(moments)):
        store(own, k * WIDTH, repeat(moments[k, 0]))
    cells, inverse = aligned_zeros(table.shape[1] * WIDTH), aligned_zeros(size * size * WIDTH)
    gradient, projection = aligned_zeros(size * WIDTH), aligned_zeros(size * WIDTH)
    sums, coefficients = aligned_zeros(2 * size * WIDTH), aligned_zeros(2 * size * WIDTH)
    amplification = many.invert_factor(own, inverse, size)
    spared = 1 if (table[0, :, 0] == 1.0).all() else 0  # terms that need no product
    for first in range(columns[0], columns[1], WIDTH):
        largest = _gather(y, is_transposed, first, cells)
        bias = 4.0 * weight * largest
        ahead = _next_lanes(y, is_transposed, first)
        _project(table[spared:], cells, bias, sums[2 * WIDTH * spared :], y, ahead)
        if spared:
            squares = _unweighted_sums(cells, bias, largest, sums)
        else:
            squares = _squares(table[0], cells, bias * largest)
        for k in range(size):
            store(gradient, k * WIDTH, load_pair(sums, k)[0])
        coefficients.fill(0.0)
        projection.fill(0.0)
        norm = sqrt(many.step(inverse, gradient, projection, coefficients))
        for _ in range(MOST_REFINEMENTS):
            left = _residual_sums(gram, sums, squares, coefficients, gradient)
            removed = many.step(inverse, gradient, projection, coefficients)
            if many.is_settled(amplification, limit, removed, norm):
                break
        left -= removed
        margin = left - _LEAST_NOISE_SHARE * weight * largest * largest
        residual_sum = where_positive(margin, left, np.nan)
        many.write_curves(coefficients, projection, amplification, residual_sum, first, out)
        write(out.facts[LARGEST_Y], first, largest)


@kernel
def _project_columns(
    matrix: Array,
    weights: Array,
    y: Array,
    is_transposed: bool,
    columns: tuple[int, int],
    products: Array,
    squares: Array,
) -> None:
    rows, zero = weights.size, repeat(0.0)
    cells = aligned_zeros(rows * WIDTH)
    for first in range(columns[0], columns[1], WIDTH):
        _gather(y, is_transposed, first, cells)
        total, ahead = zero, _next_lanes(y, is_transposed, first)
        for k in range(0, len(matrix), _AT_ONCE):
            a, b, c, d, terms = zero, zero, zero, zero, matrix[k:]
            for row in range(rows):
                values = load(cells, row * WIDTH)
                a, b = fma(terms[0, row], values, a), fma(terms[1, row], values, b)
                c, d = fma(terms[2, row], values, c), fma(terms[3, row], values, d)
                if k == 0:
                    total = fma(weights[row] * values, values, total)
                    prefetch(y, ahead[0] + row * ahead[1])
            for index, sums in enumerate((a, b, c, d)):
                if k + index < len(products):
                    write(products[k + index], first, sums)
        write(squares, first, total)
