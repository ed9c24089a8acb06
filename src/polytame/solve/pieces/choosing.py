"""The automatic fit tries one polynomial first, and searches for pieces on any sign of need."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.kernels.solvers.segments import scan_statistic
from polytame.noise.autoregression import innovations
from polytame.noise.waves import strongest_wave
from polytame.polynomial.rounding import chebyshev_points
from polytame.rows.curve import CurveRows
from polytame.solve.automatic.free import DEGREES
from polytame.solve.learning.correlation import Neighbours
from polytame.solve.learning.fitting import Learner
from polytame.solve.learning.trials import TrialFitter
from polytame.solve.pieces.search.layout import chosen_layout
from polytame.solve.pieces.search.spacing import is_uneven
from polytame.solve.pieces.solving import Layout
from polytame.solve.solution import Solution

_ROUGH = 0.1  # effective degrees in the top half of the terms
_SLIGHT = 0.005  # of the SD of y
_CLIP = 3.0  # standard deviations of a row
_SIGNIFICANT = 3.0  # standard errors


def with_chosen_pieces(
    rows: CurveRows, solve: Callable[[Layout, CurveRows], Solution], learns: bool
) -> tuple[Layout, Learner]:
    """With the learner of the fit on that layout. Unless it `learns`, the noise is even."""

    def started(layout: Layout) -> Learner:
        return Learner(TrialFitter(rows, functools.partial(solve, layout)), learns)

    first = started(DEGREES[:1])
    if not first.trial.solution.unresolved:
        first.learn()
    is_resolved = not first.trial.solution.unresolved
    layout: Layout = DEGREES
    if not is_resolved or first.first_size.varies or _shows_a_need(first):
        is_correlated = first.trial.correlation is not None
        layout = chosen_layout(rows, first.first_size, is_correlated, first.is_skewed)
    if is_resolved and layout == DEGREES:
        return layout, first
    learner = started(layout)
    # A jump can part two modes of the noise so that their tails look alike.
    learner.learn(keeps_mean=first.is_skewed)
    return layout, learner


def missed_detail(learner: Learner, was_searched: bool) -> float:
    """The residuals' size over the SD of y, if they are the curve's own detail and not noise.

    Slight structure that a search for pieces has weighed, and left, is noise.
    """
    solution = learner.trial.solution
    if learner.is_exact or not solution.residual_sum > _SLIGHT**2 * solution.total_sum:
        return 0.0
    seen = learner.neighbours()
    needs_pieces = not was_searched and solution.unresolved and _have_structure(seen)
    if needs_pieces or learner.misses_detail(seen):
        return math.sqrt(solution.residual_sum / solution.total_sum)
    return 0.0


def _shows_a_need(learner: Learner) -> bool:
    seen = learner.neighbours()
    if is_uneven(seen.cells.cells.x, seen.cells.cells.rows):
        return True
    return not learner.is_exact and (_is_rough(seen) or _have_structure(seen))


def _is_rough(seen: Neighbours) -> bool:
    """Whether the evidence has gone to families with corners, jumps or roughness."""
    solution, spread = seen.trial.solution, seen.trial.solution.spread.copy()
    spread[: DEGREES[0] // 2] = 0.0
    top_half = replace(seen.trial, solution=replace(solution, spread=spread))
    x = chebyshev_points(solution.basis.domain, DEGREES[0] + 1)
    # The curve is less sure where the noise is large, and that is no roughness.
    variance = np.mean(top_half.variances(x) / seen.cells.size(x) ** 2)
    return bool(variance * seen.cells.cells.weights.sum() > _ROUGH)


def _have_structure(seen: Neighbours) -> bool:
    """Whether the residuals hold a peak, a step or a wave."""
    cells, correlation = seen.cells, seen.trial.correlation or 0.0
    residuals, rows = seen.residuals, cells.cells.rows[cells.chain]
    limits = _CLIP * np.sqrt(rows) * (seen.usual or 1.0)
    clipped = residuals.clip(-limits, limits)
    variance = np.square(innovations(clipped, correlation)).mean() + 1e-300
    if scan_statistic(clipped, correlation) > (2 * math.log(rows.size) + 3) * variance:
        return True
    if cells.cells.is_binned:  # a wave may be too quick for the bins to show
        return bool((seen.excess - 1) * math.sqrt(rows.size / 2) > _SIGNIFICANT)
    if seen.trial.correlation is None:
        return seen.significance > _SIGNIFICANT
    return strongest_wave(cells.cells.x[cells.chain] / 2, residuals, np.ones(rows.size)) is not None
