"""A curve for counts: by maximum likelihood where that is finite, and else by Firth's method."""

import contextlib

import numpy as np

from polytame.arrays import Domain
from polytame.errors import PolytameError
from polytame.solve.counts.dispersion import CountFacts, deviances_of, heterogeneity_of
from polytame.solve.counts.families import Binomial
from polytame.solve.counts.scoring import CountRows, Scoring, Solver
from polytame.solve.counts.separation import leap_in
from polytame.solve.solution import Solution

_MOST_ROUNDS, _MOST_ROUNDS_IF_ADAPTIVE = 500, 100
# Squared standard errors that a last step may span. Newton's method leaves about the square of it,
# Firth's a part of it, and a fit that chooses its own smoothness is less sharply defined.
_SETTLED, _SETTLED_IF_BIAS_REDUCED, _SETTLED_IF_ADAPTIVE = 1e-7, 1e-9, 0.05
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
    settled = scoring.run(counts.predictor(start), rounds)[1]
    solution = scoring.solution if settled else scoring.accepted
    leap = leap_in(counts.chunks) if counts.family is Binomial else None
    return _described(solution, counts, not adapts, leap, settled)


def _likeliest(solve: Solver, counts: CountRows, start: Solution) -> Solution | None:
    """None if the likelihood grows for ever as the curve runs off to infinity."""
    scoring = Scoring(solve, counts, start, _SETTLED)
    with contextlib.suppress(PolytameError):  # the weights of such rows vanish
        settled = scoring.run(counts.predictor(start), _MOST_ROUNDS)[1]
        if settled and np.abs(scoring.move).max() < _RUNAWAY:
            return scoring.solution
    return None


def _described(
    solution: Solution,
    counts: CountRows,
    is_separated: bool,
    leap: Domain | None = None,
    is_settled: bool = True,
) -> Solution:
    """With deviances for its sums of squares, and the dispersion for its noise variance."""
    family, chunks, predictor = counts.family, counts.chunks, counts.predictor(solution)
    heterogeneity = heterogeneity_of(family, chunks, predictor, solution.effective_degrees)
    solution.residual_sum, solution.total_sum = deviances_of(family, chunks, predictor)
    solution.noise_variance = heterogeneity.dispersion
    solution.low_parts, solution.mean_sum, solution.unresolved = None, 0.0, 0.0
    solution.counts = CountFacts(heterogeneity, is_separated, leap, is_settled=is_settled)
    return solution
