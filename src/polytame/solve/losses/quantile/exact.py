"""The least pinball loss, as a linear programme.

It is Mehrotra's interior point method, as in Portnoy and Koenker (1997). Each Newton step is a
weighted least-squares fit, which also holds the curve to its terms, pieces and constraints.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import PolytameError
from polytame.noise.pinball import pinball
from polytame.solve.learning.trials import Solver
from polytame.solve.losses.quantile.ordered import QuantileRows
from polytame.solve.solution import Solution

_MOST_STEPS = 200
_WILD = 1e3  # times the usual distance from the median
_TO_THE_BOUNDARY = 0.9995
# Duality gaps, as shares of the loss. Past the loose one weights differ vastly, and steps may fail.
_TIGHTEST, _LOOSEST = 1e-11, 1e-5


class _Point(NamedTuple):
    """`parts` holds each residual's positive and negative part. `slacks` are q − a and 1 − q + a,
    where a is the row's dual variable. At the optimum each part or its slack is zero."""

    parts: Array
    slacks: Array

    def stride_along(self, step: "_Point") -> float:
        """Up to 1, and short of making anything negative."""
        steepest = -min((step.parts / self.parts).min(), (step.slacks / self.slacks).min())
        return _TO_THE_BOUNDARY / max(steepest, _TO_THE_BOUNDARY)

    def moved(self, step: "_Point", stride: float) -> "_Point":
        return _Point(self.parts + stride * step.parts, self.slacks + stride * step.slacks)


def least_pinball(solve: Solver, rows: QuantileRows) -> Solution:
    """Only the curve of the result has a meaning, and not its statistics.

    A row may be moved anywhere on its own side of the optimum. Wild ones are brought nearer, or
    their loss would round away that of all the others.
    """
    middle = np.median(rows.y)
    distances = np.abs(rows.y - middle)
    reach = _WILD * np.median(distances[distances > 0]) if distances.any() else 0.0
    while True:
        tamed = rows.y.clip(middle - reach, middle + reach)
        optimum = _by_interior_points(solve, replace(rows, y=tamed))
        if (np.abs(rows.values_of(optimum) - middle)[tamed != rows.y] < reach / 2).all():
            return optimum
        reach *= _WILD


def _by_interior_points(solve: Solver, rows: QuantileRows) -> Solution:
    q, weights = rows.q, rows.loss_weights / rows.loss_weights.mean()

    def residuals_of(solution: Solution) -> Array:
        return rows.y - rows.values_of(solution)

    def gap_at(point: _Point) -> float:
        return float((point.parts * point.slacks).sum(axis=0) @ weights)

    def newton_step(point: _Point, products: Array) -> tuple[_Point, Solution]:
        """Towards the point where each part times its slack has the value in `products`."""
        parts, slacks = point
        aims, dual = products / slacks, q - slacks[0]
        yields = (parts / slacks).sum(axis=0)
        response, precisions = rows.y - aims[0] + aims[1] + dual * yields, weights / yields
        solution = solve(rows.working(response, precisions / precisions.mean()))
        change = (residuals_of(solution) - aims[0] + aims[1]) / yields
        slack_steps = np.array([-change, change])
        return _Point(aims - parts - parts / slacks * slack_steps, slack_steps), solution

    best = solve(rows.working(rows.y, weights))
    residuals = residuals_of(best)
    least = float(weights @ pinball(residuals, q))
    rounding = 4 * EPSILON * float(weights @ np.abs(rows.y))
    parts = np.maximum([residuals, -residuals], 0.0) + np.abs(residuals) @ weights / weights.size
    point, gap = _Point(parts, np.outer([q, 1 - q], np.ones(weights.size))), least
    for _ in range(_MOST_STEPS):
        if gap <= _TIGHTEST * least + rounding:
            break
        try:
            step, _ = newton_step(point, np.zeros((2, 1)))
            progress = gap_at(point.moved(step, point.stride_along(step))) / gap_at(point)
            centre = progress**3 * gap_at(point) / (2 * weights.size) / weights
            step, solution = newton_step(point, centre - step.parts * step.slacks)
        except PolytameError:
            if gap > _LOOSEST * least:
                raise
            break
        point = point.moved(step, point.stride_along(step))
        if (loss := float(weights @ pinball(residuals_of(solution), q))) < least:
            best, least = solution, loss
        # The point's own curve is a blend of all the fits so far, and may be ahead of the best.
        reached = float(weights @ pinball(point.parts[0] - point.parts[1], q))
        last, gap = gap, gap_at(point) + max(least - reached, 0.0)
        if not gap < last and last <= _LOOSEST * least:  # the solver's precision has been reached
            return best
    if not gap <= _LOOSEST * least + rounding:
        raise PolytameError(
            f"The quantile fit did not settle at degree {best.basis.degree}. Use a lower one."
        )
    return best
