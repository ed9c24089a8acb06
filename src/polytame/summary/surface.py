"""The passes over a surface's rows, and the choice of the cheapest one that is accurate enough.

Since 2·Tᵢ·Tⱼ = Tᵢ₊ⱼ + T|ᵢ₋ⱼ| in each variable, the Gram matrix of Chebyshev products follows from
their moments up to twice the orders. At total degree 6 in two inputs that is 91 sums, not 406.
"""

import functools
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array, Indices, frozen
from polytame.functions.design import Design
from polytame.kernels.blas import serial_blas
from polytame.kernels.passes.tensor import without_ones
from polytame.kernels.solvers import dense, refinement
from polytame.kernels.surfaces import loops
from polytame.polynomial.basis import Basis
from polytame.rows.chunk import NO_VALUES, Chunk
from polytame.rows.curve import Scaling
from polytame.rows.rows import added
from polytame.rows.surface.points import as_table
from polytame.rows.surface.rows import SurfaceRows
from polytame.summary import passes
from polytame.summary.summary import NormalEquations, Summary

_FEWEST_ROWS_FOR_MOMENTS = 4096  # with fewer, QR is over before the moments are laid out
_MOST_COLUMNS_FOR_MOMENTS = 3  # of many terms: with more, the moments are hardly fewer
_QR_ROWS = 2048


class SurfaceReduction(NamedTuple):
    """As `passes.Reduction`. The summary is of standard y, less the rows' offset."""

    summary: Summary
    inverse: Array
    amplification: float
    noisy: bool
    is_squared: bool  # it came from moments, whose errors grow as the amplification squared


def summarise(rows: SurfaceRows, orders: Indices, smoothed: bool = False) -> Summary:
    """The rows in the Chebyshev products of these orders, for standard y less the rows' offset.

    With `smoothed`, the caller's prior damps whatever noisy rows barely determine, so those
    directions need little accuracy, and a slow QR is not worth its time.
    """
    if rows.count < _FEWEST_ROWS_FOR_MOMENTS:
        return by_qr(rows, orders)
    damping = 8 * len(orders) * EPSILON if smoothed else 0.0
    fast = _by_moments(rows, orders, damping)
    if fast.noisy and (smoothed or fast.amplification <= passes.MENDED_BY_REFINING):
        return fast.summary
    return by_qr(rows, orders)


def normal_equations(rows: SurfaceRows, orders: Indices, level: float) -> NormalEquations:
    """For standard y less the offset and a `level`, and for a caller with a prior."""
    if rows.count >= _FEWEST_ROWS_FOR_MOMENTS and orders.shape[1] <= _MOST_COLUMNS_FOR_MOMENTS:
        return summarise(rows, orders, smoothed=True).squared(level)
    scaling = rows.y_scale, rows.offset + level, rows.scaling[2]
    task = partial(_equations_in, scaling, rows.design(orders))
    equations: NormalEquations = rows.chunks.reduce(task, added)
    return equations


def _equations_in(scaling: Scaling, design: Design, chunk: Chunk) -> NormalEquations:
    equations = replace(NormalEquations.empty(np.zeros(design.size)), rows=chunk.y.size)
    for part, batch in design.batches(chunk.columns, chunk.y.size):
        root = np.sqrt(chunk.weights[part] * scaling[2]) if chunk.weights.size else None
        y = chunk.y[part] * scaling[0] - scaling[1]
        equations.include(batch.matrix(root), y if root is None else y * root)
    return equations


def reduced(rows: SurfaceRows, orders: Indices) -> SurfaceReduction:
    """A summary that is good enough for `refine` or `correct_once` to start from."""
    if rows.count >= _FEWEST_ROWS_FOR_MOMENTS:
        fast = _by_moments(rows, orders)
        if fast.amplification <= passes.mendable(rows.count):
            return fast
    return _reduction(by_qr(rows, orders), is_squared=False)


def by_qr(rows: SurfaceRows, orders: Indices) -> Summary:
    task = partial(_triangle_in, rows.scaling, rows.design(orders))
    return Summary.of_triangle(rows.chunks.reduce(task, passes.merge_triangles), rows.count)


def _triangle_in(scaling: Scaling, design: Design, chunk: Chunk) -> Array:
    size = design.size + 1
    # Reflecting into rows of zeros keeps light rows accurate, wherever the heavy ones come.
    triangle = np.zeros((size, size))
    with serial_blas():
        for part, batch in design.batches(chunk.columns, chunk.y.size, length=_QR_ROWS):
            root = np.sqrt(chunk.weights[part] * scaling[2]) if chunk.weights.size else None
            columns = np.empty((size, size + batch.count))
            columns[:, :size], columns[:-1, size:] = triangle.T, batch.matrix(root)
            y = chunk.y[part] * scaling[0] - scaling[1]
            columns[-1, size:] = y if root is None else y * root
            triangle = np.asarray(np.linalg.qr(columns.T, mode="r"))
    return triangle


def _by_moments(rows: SurfaceRows, orders: Indices, damping: float = 0.0) -> SurfaceReduction:
    layout = _layout(orders, has_gram=True)
    task = partial(_sums_in, rows.scaling, rows.intervals, layout.plan, NO_VALUES)
    sums = rows.chunks.reduce(task, added)
    gram = layout.gram(sums)
    gram[np.diag_indices_from(gram)] += damping * gram[0, 0]
    factor, projection, remainder = dense.cholesky(gram, sums[layout.targets], sums[-1])
    return _reduction(Summary(factor, projection, max(remainder, 0.0), rows.count), True)


def _reduction(summary: Summary, is_squared: bool) -> SurfaceReduction:
    squares = summary.remainder + summary.projection @ summary.projection
    noisy = bool(summary.remainder > passes.LEAST_NOISE_SHARE * squares)
    return SurfaceReduction(summary, *dense.invert(summary.factor), noisy, is_squared)


def refine(
    rows: SurfaceRows, orders: Indices, reduction: SurfaceReduction, coefficients: Array
) -> float:
    """As `passes.refine`. The residuals are found in double length, and their sums in floats."""
    layout = _layout(orders, has_gram=False)
    members = _members(orders, len(layout.plan.steps))
    task = partial(_precise_sums, rows.scaling, rows.intervals, layout.plan, members, coefficients)
    return refinement.iterate(
        lambda: rows.chunks.reduce(task, added)[[*layout.targets, -1]],
        coefficients,
        reduction.inverse,
        reduction.amplification,
    )


def correct_once(
    rows: SurfaceRows, orders: Indices, reduction: SurfaceReduction, coefficients: Array
) -> float:
    """As `passes.correct_once`."""
    layout = _layout(orders, has_gram=False)
    laid_out = np.zeros(layout.plan.counts.sum())
    laid_out[layout.targets] = coefficients[0]
    scaling = rows.y_scale, 0.0, rows.scaling[2]
    task = partial(_sums_in, scaling, rows.intervals, layout.plan, laid_out)
    sums = rows.chunks.reduce(task, added)[[*layout.targets, -1]]
    return refinement.correct(coefficients, reduction.inverse, sums)[0]


class _Plan(NamedTuple):
    """The arguments of `loops.product_sums` that say which sums it takes."""

    steps: Array
    heads: Indices
    counts: Indices


def _sums_in(
    scaling: Scaling, intervals: Array, plan: _Plan, coefficients: Array, chunk: Chunk
) -> Array:
    given = as_table(chunk.columns), frozen(chunk.y), frozen(chunk.weights)
    return loops.product_sums(*given, scaling, frozen(intervals), *plan, frozen(coefficients))


def _precise_sums(
    scaling: Scaling,
    intervals: Array,
    plan: _Plan,
    members: Indices,
    coefficients: Array,
    chunk: Chunk,
) -> Array:
    given = as_table(chunk.columns), frozen(chunk.y), scaling[0], frozen(intervals)
    residuals = loops.precise_residuals(*given, plan.steps, members, frozen(coefficients))
    return _sums_in((1.0, 0.0, scaling[2]), intervals, plan, NO_VALUES, chunk._replace(y=residuals))


@dataclass(frozen=True)
class _MomentLayout:
    """Where each sum lies. Entry `cells[i]` of the Gram matrix has a share of sum `moments[i]`."""

    plan: _Plan
    targets: Indices  # of each term's sum with y
    cells: Indices
    moments: Indices
    shares: Array

    def gram(self, sums: Array) -> Array:
        size = self.targets.size
        upper = np.bincount(self.cells, sums[self.moments] * self.shares, size * size)
        gram = upper.reshape(size, size)
        return np.asarray(gram + np.triu(gram, 1).T, float)


def _layout(orders: Indices, has_gram: bool) -> _MomentLayout:
    return _cached_layout(np.asarray(orders, np.intp).tobytes(), orders.shape[1], has_gram)


@functools.lru_cache(maxsize=4)
def _cached_layout(data: bytes, width: int, has_gram: bool) -> _MomentLayout:
    orders = np.frombuffer(data, np.intp).reshape(-1, width)
    shape = tuple((2 if has_gram else 1) * orders.max(axis=0) + 1)
    pairs = np.triu_indices(len(orders) if has_gram else 0)
    cells, keys, shares = _expanded_products(orders, *pairs, shape)
    # Each sum is known by its head, which is the orders of all but the last column, and its tail.
    kinds = [np.divmod(each, shape[-1]) for each in (keys, np.ravel_multi_index(orders.T, shape))]
    heads = np.unique(np.concatenate([head for head, _ in kinds]))
    places = [(heads.searchsorted(head), tail) for head, tail in kinds]
    counts = np.zeros((heads.size, 2), np.intp)
    for kind, (head, tail) in enumerate(places):
        np.maximum.at(counts[:, kind], head, tail + 1)
    starts = (counts.cumsum() - counts.ravel()).reshape(counts.shape)
    moments, targets = (starts[head, kind] + tail for kind, (head, tail) in enumerate(places))
    steps = Basis("chebyshev", int(max(shape)) - 1, (-1.0, 1.0)).steps
    members = _members(np.transpose(np.unravel_index(heads, shape[:-1])), len(steps))
    return _MomentLayout(_Plan(steps, members, counts), targets, cells, moments, shares)


def _expanded_products(
    orders: Indices, first: Indices, second: Indices, shape: tuple[int, ...]
) -> tuple[Indices, Indices, Array]:
    """Products of pairs of terms as sums of single ones: their cells, flat orders and shares."""
    keys, shares = np.zeros(first.size, np.intp), np.ones(first.size)
    for column, size in zip(orders.T, shape, strict=True):
        i, j = column[first], column[second]
        split = np.flatnonzero(i * j)  # where one order is 0, the sum and the difference are one
        keys = np.r_[keys * size + i + j, keys[split] * size + np.abs(i - j)[split]]
        shares[split] /= 2
        first, second, shares = (np.r_[each, each[split]] for each in (first, second, shares))
    return first * len(orders) + second, keys, shares


def _members(orders: Indices, size: int) -> Indices:
    """Each term's factors, among `size` Chebyshev polynomials of each column in turn."""
    return without_ones(np.where(orders, orders + size * np.arange(orders.shape[1]), 0))
