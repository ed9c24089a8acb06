"""Residuals reduced to cells along x, and the least-squares summaries that the cells give."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.pieces.basis import PieceBasis, PiecewiseBasis
from polytame.kernels.passes import cells as sum_of
from polytame.noise.learned import Size
from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows
from polytame.rows.rows import MemoryRows, Task
from polytame.summary.passes import by_qr, newton_basis, summarise
from polytame.summary.sorted import summarise_sorted
from polytame.summary.summary import CurveSummary


@dataclass(frozen=True, eq=False)
class Cells:
    """Rising, occupied cells: each distinct x while rows are few, and otherwise narrow bins.

    `sums` has a row for each column of `add_to_cells`, about a curve whose values are `fitted`.
    """

    x: Array
    fitted: Array
    sums: Array
    histogram: Array
    is_discounted: bool
    is_slip: Task[np.ndarray] | None  # marks the rows that count for less than half, if any do
    kept: Array | float = 1.0  # what each row counts for, where they are sorted

    @property
    def is_binned(self) -> bool:
        return np.isscalar(self.kept)

    @property
    def rows(self) -> Array:
        return np.asarray(self.sums[sum_of.ROWS])

    @property
    def weights(self) -> Array:
        return np.asarray(self.sums[sum_of.WEIGHT])

    @cached_property
    def y(self) -> Array:
        """The mean working response."""
        return np.asarray(self.fitted + self.sums[sum_of.WORKING] / self.weights)

    @cached_property
    def within(self) -> Array:
        """The sum of squares about that mean."""
        squares = self.sums[sum_of.WORKING_SQUARES] - self.sums[sum_of.WORKING] ** 2 / self.weights
        return np.where(self.sums[sum_of.COUNT] > 1, np.maximum(squares, 0.0), 0.0)

    @property
    def variance_of_y(self) -> float:
        """With every row at the same weight."""
        deviations = self.y - np.average(self.y, weights=self.rows)
        return float(np.average(deviations**2 + self.within / self.weights, weights=self.rows))

    @property
    def mean(self) -> float:
        """Of the rows themselves, not their working responses."""
        return float(
            (self.weights @ self.fitted + self.sums[sum_of.RESIDUALS].sum()) / self.weights.sum()
        )

    def squares_about(self, fitted: Array | float) -> Array:
        """The rows' weighted squared residuals from another curve."""
        move = fitted - self.fitted
        change = move * (move * self.weights - 2 * self.sums[sum_of.RESIDUALS])
        return np.asarray(np.maximum(self.sums[sum_of.SQUARES] + change, 0.0))


@dataclass(frozen=True, eq=False)
class WeightedCells:
    """Cells under a size of noise, and either independent rows or correlated cells.

    With a `correlation`, the cells' means are a first-order autoregression of a variance of their
    own, and the scatter within cells says nothing of the curve. `full_size` is the noise's, where
    `size` only gives tempered weights.
    """

    cells: Cells
    size: Size
    correlation: float | None = None
    full_size: Size | None = None

    @cached_property
    def precisions(self) -> Array:
        return np.asarray(self.size(self.cells.x) ** -2)

    @cached_property
    def weights(self) -> Array:
        return self.cells.weights * self.precisions

    @cached_property
    def chain(self) -> np.ndarray:
        """The cells that are neighbours in the autoregression: a slip is passed over."""
        return np.flatnonzero(self.cells.rows > 0.5 * self.cells.rows.max(initial=0).clip(max=1))

    @property
    def count(self) -> float:
        """The observations that a summary stands for."""
        return float(self.cells.rows.sum() if self.correlation is None else self.chain.size)

    @property
    def within(self) -> float:
        return float(self.cells.within @ self.precisions)

    def residuals(self, fitted: Array) -> Array:
        """Along the chain, at weight 1."""
        return np.asarray(((self.cells.y - fitted) * np.sqrt(self.weights))[self.chain])

    def evened(self, residuals: Array) -> Array:
        """Those along the chain, without the change of size that the weights leave in them."""
        x = self.cells.x[self.chain]
        return residuals if self.full_size is None else residuals * self.size(x) / self.full_size(x)

    def summary(self, rows: CurveRows, degree: int) -> CurveSummary:
        """`rows` are those that the cells came from, and give the units."""
        whole = PieceBasis.chebyshev(rows.domain, degree, None)
        return self._summary_of(slice(None), whole, rows)

    def newton_summary(self, rows: CurveRows, degree: int) -> CurveSummary:
        """For a degree so high that the Chebyshev basis is singular on these x."""
        basis = newton_basis(self._as_rows(slice(None), self.cells.x, rows), degree)
        whole = replace(PieceBasis.chebyshev(rows.domain, degree, None), basis=basis)
        return self._summary_of(slice(None), whole, rows)

    def piece_summaries(self, rows: CurveRows, basis: PiecewiseBasis) -> list[CurveSummary]:
        edges = [0, *self.cells.x.searchsorted(basis.breakpoints, "right"), None]
        runs = itertools.starmap(slice, itertools.pairwise(edges))
        return [self._summary_of(*each, rows) for each in zip(runs, basis.pieces, strict=True)]

    def _summary_of(self, run: slice, piece: PieceBasis, rows: CurveRows) -> CurveSummary:
        u, y, weights = piece.variable(self.cells.x[run]), self.cells.y[run], self.weights[run]
        if self.correlation is not None:
            kept = np.isin(np.arange(self.cells.x.size), self.chain, kind="table")[run]
            columns = u[kept], y[kept], weights[kept]
            return summarise_sorted(piece.basis, *columns, rows.offset, self.correlation)
        basis = piece.basis
        own = replace(self._as_rows(run, u, rows), domain=basis.domain)
        summary = by_qr(own, basis) if basis.nodes else summarise(own, basis.degree, smoothed=True)
        remainder = summary.remainder + float(self.cells.within[run] @ self.precisions[run])
        return replace(summary, remainder=remainder, rows=float(self.cells.rows[run].sum()))

    def _as_rows(self, run: slice, u: Array, rows: CurveRows) -> CurveRows:
        y, weights = self.cells.y[run] / rows.y_scale, self.weights[run] / rows.scaling[2]
        return rows.over(MemoryRows([Chunk((u,), frozen(y), frozen(weights))]))

    def log_likelihood_apart(self, breakpoints: Array) -> float:
        """What the evidence of a summary lacks, if it is to be compared with that of another.

        There, as here, a piece's variance may exceed that of all the pieces.
        """
        if self.correlation is None:
            return 0.0
        jacobian = -(self.count - 1) / 2 * math.log(1 - self.correlation**2)
        pieces, spare = breakpoints.searchsorted(self.cells.x), self.cells.rows.copy()
        spare[self.chain] -= 1
        freedom, within = (
            np.bincount(pieces, each) for each in (spare, self.cells.within * self.precisions)
        )
        if freedom.sum() < 0.5 or not self.within:
            return jacobian
        variances = np.maximum(within / np.maximum(freedom, 1.0), self.within / freedom.sum())
        return float(jacobian - (freedom * np.log(variances) + within / variances).sum() / 2)
