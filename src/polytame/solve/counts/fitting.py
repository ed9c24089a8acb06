"""A curve for counts: by maximum likelihood where that is finite, and else by Firth's method."""

import contextlib
import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.errors import PolytameError, warn
from polytame.rows.curve import CurveRows
from polytame.solve.constraints.constrainer import Contradiction
from polytame.solve.counts.dispersion import CountFacts, deviances_of, heterogeneity_of
from polytame.solve.counts.scoring import CountRows, Scoring, Solver
from polytame.solve.selection import SEARCHES
from polytame.solve.solution import Candidate, Solution

_MOST_ROUNDS, _MOST_ROUNDS_IF_ADAPTIVE = 500, 30
# Squared standard errors that a last step may span. Newton's method leaves about the square of it,
# Firth's a part of it, and a fit that chooses its own smoothness is less sharply defined.
_SETTLED, _SETTLED_IF_BIAS_REDUCED, _SETTLED_IF_ADAPTIVE = 1e-7, 1e-9, 2.0
_RUNAWAY = 0.3  # of the predictor. Separated rows move by 1 in each round, though they gain nothing


def solve_counts(
    solve: Solver, counts: CountRows, adapts: bool, start: Solution | None = None
) -> Solution:
    """`solve` is least squares. It `adapts` if it chooses its own smoothness from the rows."""
    start = start or solve(counts.empirical())
    if not adapts and (solution := _likeliest(solve, counts, start)):
        return _described(solution, counts, is_separated=False)
    tolerance = _SETTLED_IF_ADAPTIVE if adapts else _SETTLED_IF_BIAS_REDUCED
    scoring = Scoring(solve, counts, start, tolerance, reduces_bias=True, adapts=adapts)
    rounds = _MOST_ROUNDS_IF_ADAPTIVE if adapts else _MOST_ROUNDS
    if not scoring.run(counts.predictor(start), rounds)[1]:
        warn("The fit to the counts did not settle. Check its plot, or use a lower degree.")
    return _described(scoring.solution, counts, is_separated=not adapts)


def _likeliest(solve: Solver, counts: CountRows, start: Solution) -> Solution | None:
    """None if the likelihood grows for ever as the curve runs off to infinity."""
    scoring = Scoring(solve, counts, start, _SETTLED)
    with contextlib.suppress(PolytameError):  # the weights of such rows vanish
        settled = scoring.run(counts.predictor(start), _MOST_ROUNDS)[1]
        if settled and np.abs(scoring.move).max() < _RUNAWAY:
            return scoring.solution
    return None


def _described(solution: Solution, counts: CountRows, is_separated: bool) -> Solution:
    """With deviances for its sums of squares, and the dispersion for its noise variance."""
    family, chunks, predictor = counts.family, counts.chunks, counts.predictor(solution)
    heterogeneity = heterogeneity_of(family, chunks, predictor, solution.effective_degrees)
    solution.residual_sum, solution.total_sum = deviances_of(family, chunks, predictor)
    solution.noise_variance = heterogeneity.dispersion
    solution.low_parts, solution.mean_sum, solution.unresolved = None, 0.0, 0.0
    solution.counts = CountFacts(heterogeneity, is_separated)
    return solution


def working_rows_at(solution: Solution, counts: CountRows) -> CurveRows:
    predictor = counts.predictor(solution)
    return counts.about(predictor, counts.family.link.mean(predictor.values), None, solution.noise_variance)


def select_for_counts(
    solver_at: Callable[[int], Solver], select: Solver, counts: CountRows
) -> Solution:
    """The lowest degree whose score tests against the higher ones find nothing.

    Those are the tests that `select` makes on the working rows of the fit at that degree.
    """
    weighed: list[Candidate] = []
    for degree in itertools.count():
        try:
            solution = solve_counts(solver_at(degree), counts, adapts=False)
        except Contradiction:
            if degree >= SEARCHES[-1]:
                raise
            continue
        choice = select(working_rows_at(solution, counts))
        own = [each for each in choice.candidates if each.degree == degree]
        spare = max(counts.rows.count - degree - 1, 1)
        weighed += [
            each._replace(residual_sd=math.sqrt(solution.residual_sum / spare)) for each in own
        ]
        if choice.basis.degree <= degree:
            break
    return replace(solution, candidates=tuple(weighed))
