"""Fits of the same rows under different noise, and the evidence that compares them."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.noise.learned import EVEN, Size
from polytame.noise.working import Predictor
from polytame.rows.chunk import spread
from polytame.rows.curve import CurveRows
from polytame.solve.learning.cells import WeightedCells
from polytame.solve.slips.misprints import ROUNDING
from polytame.solve.solution import Solution
from polytame.summary.passes import weight_sums_of
from polytame.summary.streamed import SummarisedRows
from polytame.summary.weights import WeightSums

_VARIANCE_POINTS = 400
_LEAST_SIZE = 1e-125  # of a curve, so that one of zeros has a rounding too

Solver = Callable[[CurveRows], Solution]


@dataclass(frozen=True, eq=False)
class Trial:
    """A fit to `count` independent observations, each of which came in so many `copies`.

    `cells` is None for the textbook fit of the rows themselves.
    """

    solution: Solution
    count: float
    copies: float = 1.0
    cells: WeightedCells | None = None

    @cached_property
    def curve(self) -> Predictor:
        return functools.partial(self.solution.basis.evaluate, self.solution.coefficients)

    @property
    def breakpoints(self) -> Array:
        return PiecewiseBasis.of(self.solution.basis).breakpoints

    @property
    def correlation(self) -> float | None:
        return None if self.cells is None else self.cells.correlation

    @cached_property
    def variance(self) -> float:
        """Of the observations about the curve, whatever sigma was stated."""
        spare = max(self.count - self.solution.effective_degrees, 1)
        rounding = np.square(1e-15 * self._magnitude)
        return float(self.solution.residual_sum / self.copies / spare + rounding)

    @cached_property
    def size(self) -> Size:
        """The noise that the curve's uncertainty rests on."""
        relative = EVEN if self.cells is None else self.cells.size
        return relative.times(math.sqrt(np.fmax(self.solution.noise_variance, self.variance)))

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood or, for a fit with no prior, Schwarz's approximation."""
        apart = 0.0 if self.cells is None else self.cells.log_likelihood_apart(self.breakpoints)
        if self.solution.log_evidence is not None:
            return self.solution.log_evidence + apart
        price = self.solution.effective_degrees * (math.log(self.count) - 1)
        return apart - (self.count * (math.log(self.variance) + 1) + price) / 2

    def is_rounding(self, sd: float) -> bool:
        return bool(sd <= ROUNDING * self._magnitude)

    @property
    def _magnitude(self) -> float:
        return float(np.abs(self.solution.coefficients).max()) + _LEAST_SIZE

    def variances(self, x: Array) -> Array:
        """Of the curve's values at rising x, interpolated if they are many."""
        solution = self.solution
        if math.isnan(solution.noise_variance):  # no row is spare
            solution = replace(solution, noise_variance=self.variance)
        if x.size <= _VARIANCE_POINTS or isinstance(solution.basis, PiecewiseBasis):
            return solution.variances(x)
        probes = x[[0, *spread(_VARIANCE_POINTS, x.size), -1]]
        return np.asarray(np.interp(x, probes, solution.variances(probes)))


@dataclass(frozen=True, eq=False)
class TrialFitter:
    """Makes trials of some rows with one solver."""

    rows: CurveRows
    solve: Solver

    @property
    def copies(self) -> float:
        return self.rows.copies or 1.0

    @property
    def count(self) -> float:
        return self.rows.count / self.copies

    def textbook(self) -> Trial:
        return Trial(self.solve(self.rows), self.count, self.copies)

    def fitted(self, cells: WeightedCells) -> Trial:
        return Trial(self.solve(self.summarised(cells)), cells.count, cells=cells)

    def summarised(self, cells: WeightedCells) -> SummarisedRows:
        count = max(round(cells.count), 1)
        scale = np.average(cells.precisions, weights=cells.cells.rows) / self.copies
        heaviest, light, *_ = self._weight_sums
        facts = self.rows.field_values(
            count=count, copies=1.0, weighting="weights", known_variance=self.known_variance(cells)
        )
        return SummarisedRows(
            **facts,
            summary=functools.partial(cells.summary, self.rows),
            piece_summaries=functools.partial(cells.piece_summaries, self.rows),
            newton_summary=functools.partial(cells.newton_summary, self.rows),
            weight_sums=WeightSums(
                heaviest * scale, light * scale, 0.0, count * cells.cells.variance_of_y
            ),
            can_reread=False,
        )

    def known_variance(self, cells: WeightedCells) -> float | None:
        """A stated sigma stands until the rows show another size, or correlation."""
        stands = not cells.size.varies and cells.correlation is None
        return self.rows.known_variance if stands else None

    @cached_property
    def _weight_sums(self) -> WeightSums:
        is_equal = self.rows.weighting == "equal"
        return WeightSums.of_ones(self.rows.count) if is_equal else weight_sums_of(self.rows)
