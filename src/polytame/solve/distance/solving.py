"""The curve of least generalised distance, by reweighting any least-squares fit."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.errors import warn
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.functions.pieces.piecewise import CurveValue, curve_over
from polytame.kernels.blas import serial_blas
from polytame.noise.reweighting import Reweighting, Step
from polytame.rows.chunk import joined
from polytame.rows.curve import CurveRows
from polytame.rows.rows import MemoryRows
from polytame.solve.distance.correlated import CorrelatedErrors
from polytame.solve.distance.independent import IndependentErrors
from polytame.solve.distance.linearised import ErrorModel, Linearised
from polytame.solve.distance.stated import StatedErrors
from polytame.solve.distance.variance import LEAST_VARIANCE, variance_of_y
from polytame.solve.model import Model
from polytame.solve.pieces.solving import Layout
from polytame.solve.solution import Solution
from polytame.summary.passes import distinct_points, newton_basis

_MOST_ROUNDS, _MOST_ROUNDS_IF_ADAPTIVE = 300, 40
# Squared standard errors that a last step may span. A fit that chooses its own smoothness is
# less sharply defined.
_SETTLED, _SETTLED_IF_ADAPTIVE = 1e-9, 1e-3
_NEARLY_SETTLED = 1e-10
_ROUNDING = 1e-13  # of standard y
_PILOT_ROWS = 1_000
_SLACK = 1e-6  # of chi-squared, by which a step may raise it through rounding

ModelSolver = Callable[[Model, Layout, CurveRows], Solution]


class Settled(NamedTuple):
    solution: Solution
    working: Linearised  # the rows that it is the least-squares fit of


@dataclass(slots=True)
class _DistanceSolver:
    """`solve` is least squares. `apart` has the same errors, but for any correlations."""

    solve: ModelSolver
    rows: CurveRows
    apart: IndependentErrors
    errors: ErrorModel

    def solution(self, model: Model, layout: Layout) -> Settled:
        if model.method == "selected":
            return self._selected(model)
        settled = self._fitted(model, layout)
        return settled if model.breakpoints is not None else self._in_pieces(model, settled)

    def _fitted(self, model: Model, layout: Layout) -> Settled:
        solve = functools.partial(self.solve, model, layout)
        fit, known = _DistanceFit(solve, self.errors, model, self.rows), self.rows.known_variance
        start = None
        if known and model.is_plain and not model.terms:
            start = self.apart.start(model.degree, known, _NEARLY_SETTLED)
        return fit.result(start or fit.piloted(solve(self._pilot_rows(model))))

    def _pilot_rows(self, model: Model) -> CurveRows:
        """A flexible curve would follow the errors in x, if it were told only those of y.

        Many rows would also show it how those errors level the ends, which later rounds keep.
        """
        rows, known = self.rows, self.rows.known_variance
        if model.method == "plain":
            return rows
        rows = rows if known is None else self.apart.along_the_diagonal(known)
        if rows.count <= _PILOT_ROWS or model.breakpoints:
            return rows
        sample = rows.chunks.sample(_PILOT_ROWS / rows.count)
        return rows.over(MemoryRows([joined([sample])]))  # joining freezes the columns

    def _selected(self, model: Model) -> Settled:
        """Each degree is tested against others on its own working rows: a score test."""
        tried: dict[int, Settled] = {}
        chosen = self.solve(model, (), self._pilot_rows(model))
        # Replicates have feet of their own, but tell nothing more of the curve's form.
        highest = len(distinct_points(self.rows, 64)) - 1
        if model.constraints:
            highest = max(highest, chosen.basis.degree)
        while (degree := min(chosen.basis.degree, highest)) not in tried:
            tried[degree] = self._fitted(replace(model, method="plain", degree=degree), ())
            chosen = self.solve(model, (), tried[degree].working.rows)
            tried[degree].solution.candidates = chosen.candidates
        # If degrees point at each other in a circle, the highest is safest.
        return tried[max(list(tried)[list(tried).index(degree) :])]

    def _in_pieces(self, model: Model, single: Settled) -> Settled:
        """Pieces are chosen on the working rows. At a jump, no slope could carry an error in x."""
        from polytame.solve.pieces.choosing import with_chosen_pieces

        free = functools.partial(self.solve, replace(model, constraints=()))
        with serial_blas():
            layout, learner = with_chosen_pieces(single.working.rows, free, learns=False)
        if isinstance(layout, PiecewiseBasis) and _is_continuous(learner.trial.solution):
            solve = functools.partial(self.solve, model, layout)
            fit = _DistanceFit(solve, self.errors, model, self.rows)
            if _is_continuous((settled := fit.result(fit.piloted(single.solution))).solution):
                return settled
        return single


def solve_distance(
    solve: ModelSolver, model: Model, layout: Layout, rows: CurveRows, stated: StatedErrors
) -> tuple[Solution, Array | None]:
    """With the effective standard weight of each row, where x is uncertain."""
    is_exact = stated.x_sds is None or not stated.x_sds.any()
    apart = IndependentErrors(rows, np.zeros(rows.count) if stated.x_sds is None else stated.x_sds)
    errors: ErrorModel = apart
    if stated.x_correlation is not None or stated.y_correlation is not None:
        errors = correlated = CorrelatedErrors(apart, stated)
        if is_exact:
            if model.method == "plain" and not (model.constraints or model.terms):
                newton_basis(rows, model.degree)  # which refuses too few distinct x
            return solve(model, layout, correlated.with_exact_x()), None
    solution, working = _DistanceSolver(solve, rows, apart, errors).solution(model, layout)
    return solution, None if is_exact else working.weights


def _is_continuous(solution: Solution) -> bool:
    return all(join.keeps(0) for join in PiecewiseBasis.of(solution.basis).joins)


@dataclass(slots=True)
class _Round:
    """`reached` is chi-squared at the last round's variance. `move` is whitened, once solved."""

    rows: Linearised
    reached: float
    distance: float
    estimated_share: float = 1.0
    move: Array | None = None


class _DistanceFit(Reweighting[_Round]):
    """Estimates are curves in standard units. Feet are found anew for each: variable projection."""

    def __init__(
        self,
        solve: Callable[[CurveRows], Solution],
        errors: ErrorModel,
        model: Model,
        rows: CurveRows,
    ) -> None:
        self._solve, self._errors, self._rows = solve, errors, rows
        # Only a bare polynomial means anything beyond its domain, or has one objective throughout.
        self._is_plain = model.method == "plain"
        self._adapts = not self._is_plain and (model.penalty is None or model.penalty.alpha is None)
        self._tolerance = _SETTLED_IF_ADAPTIVE if self._adapts else _SETTLED
        self._variance, self._least_move = rows.known_variance or LEAST_VARIANCE, 0.0

    def piloted(self, pilot: Solution) -> CurveValue:
        """The start that a rougher fit gives, which is needed if the variance of y is unknown."""
        self._solution = pilot
        if self._rows.known_variance is None:
            self._variance = float(np.fmax(pilot.noise_variance, LEAST_VARIANCE))
        return curve_over(pilot.basis, pilot.coefficients)

    def result(self, start: CurveValue) -> Settled:
        settled = self.run(start, _MOST_ROUNDS_IF_ADAPTIVE if self._adapts else _MOST_ROUNDS)[1]
        solution, last = self._solution, self._last
        assert last.move is not None
        if not settled and last.move @ last.move > 0.1 * self._variance:
            warn(
                "The fit with uncertain x did not settle, and may be off by a standard error or "
                "more. A lower degree is safer."
            )
        if not math.isnan(solution.noise_variance):
            solution.noise_variance, solution.estimated_share = self._variance, last.estimated_share
        return Settled(solution, last.rows)

    def summarise(self, estimate: CurveValue) -> _Round:
        rows = self._errors.linearised(estimate, self._variance, not self._is_plain)
        reached = rows.distance()
        if self._rows.known_variance is not None or not math.isfinite(reached):
            return _Round(rows, reached, reached)
        freedom = max(self._rows.count - self._solution.effective_degrees, 1)
        variance, share = variance_of_y(*rows.components(), freedom)
        rows = self._errors.linearised(estimate, variance, not self._is_plain)
        return _Round(rows, reached, rows.distance(), share)

    def solve(self, estimate: CurveValue, sums: _Round) -> CurveValue:
        rows = sums.rows
        self._solution, self._last, self._variance = self._solve(rows.rows), sums, rows.variance
        basis, coefficients = self._solution.basis, self._solution.coefficients
        sums.move = rows.whitened(basis.evaluate(coefficients, rows.feet) - rows.fitted)
        rounding = _ROUNDING**2 * (self._solution.total_sum + self._solution.mean_sum)
        self._least_move = self._tolerance * rows.variance + rounding
        return curve_over(basis, coefficients)

    def overlap(self, step: Step[_Round], other: Step[_Round]) -> float:
        assert step.sums.move is not None and other.sums.move is not None
        return float(step.sums.move @ other.sums.move) / self._least_move

    def overshoots(self, step: Step[_Round], estimate: CurveValue, sums: _Round) -> bool:
        return self._is_plain and not sums.reached <= (step.sums.distance + 1) * (1 + _SLACK) - 1
