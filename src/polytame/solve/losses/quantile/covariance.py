"""The covariance of a quantile curve: Koenker's sandwich, about any least-squares solver."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.polynomial.convert import conversion_matrix
from polytame.solve.learning.statistics import sandwich
from polytame.solve.learning.trials import Solver
from polytame.solve.losses.quantile.errors import inflation_of, quantile_variance, trend_of
from polytame.solve.losses.quantile.ordered import QuantileRows
from polytame.solve.losses.quantile.smoothed import SmoothedFit
from polytame.solve.solution import Solution


class Uncertain(NamedTuple):
    """A solution with its true covariance, and the degrees of freedom that this is worth."""

    solution: Solution
    freedom: float
    inflation: float  # the part of it that is due to serial correlation


def about_the_optimum(
    optimum: Solution, solve: Solver, rows: QuantileRows, scales: Array, is_correlated: bool
) -> Uncertain:
    """To first order, it is the least-squares fit whose weights are the loss's mean curvatures."""
    curvatures = rows.loss_weights / scales
    curvatures /= curvatures.mean()
    errors = (rows.y - rows.values_of(optimum)) / scales
    solution = solve(rows.working(rows.y, curvatures))
    coefficients = optimum.coefficients
    if optimum.basis != solution.basis:  # the solver picks one to suit the weights
        coefficients = conversion_matrix(optimum.single_basis, solution.single_basis) @ coefficients
    solution = replace(solution, coefficients=coefficients, low_parts=None)
    # The curve passes through as many rows as it has coefficients, and those tell nothing.
    free = np.abs(errors).argsort()[round(solution.effective_degrees) :]
    if free.size < 2:
        return Uncertain(replace(solution, noise_variance=math.nan), math.inf, 1.0)
    variance, freedom = quantile_variance(errors[free], rows.local_counts[free], rows.q)
    inflation = inflation_of((errors < 0).astype(float)) if is_correlated else 1.0
    solution = _with_variances(solution, rows.x, curvatures, variance * inflation * scales**2)
    return Uncertain(solution, freedom, inflation)


def about_the_smoothed(
    fit: SmoothedFit, rows: QuantileRows, size_freedom: float, is_automatic: bool
) -> Uncertain:
    """The working rows take the errors' quantile, and their size along x, as known.

    Neither is, so their variances are shared out among the curve's degrees of freedom.
    """
    solution, scores = fit.solution, fit.scores
    errors, loss, kept, inflation = scores
    sample = quantile_variance(errors, rows.local_counts, rows.q)
    degrees = max(solution.effective_degrees, 1.0)
    of_the_level = max(sample.value - scores.variance, 0.0) / degrees
    of_the_size = loss.lever**2 * errors.size / (2 * size_freedom) / degrees
    variance = scores.variance + of_the_level + of_the_size
    share = of_the_level / variance if variance else 0.0
    freedom = 1 / (share**2 / sample.freedom + 1 / (2 * size_freedom) + 1 / errors.size)
    copies = inflation * ((rows.whole.copies or 1.0) if is_automatic else 1.0)
    if is_automatic:  # which has counted the rows as copies already
        solution = replace(solution, spread=solution.spread / math.sqrt(copies))
    x, variances = rows.x[kept], variance * copies * fit.scales[kept] ** 2
    # Rows that tie at the quantile, as at a detection limit, scatter less and pull harder.
    if squares := trend_of(x, loss.influences[kept] ** 2, rows.local_counts[kept], inflation):
        variances *= squares(x) / scores.variance
    if densities := trend_of(x, loss.curvatures[kept], rows.local_counts[kept], inflation):
        variances /= densities(x) ** 2
    solution = _with_variances(solution, x, fit.weights[kept], variances)
    return Uncertain(solution, freedom, inflation)


def _with_variances(solution: Solution, x: Array, weights: Array, variances: Array) -> Solution:
    """The covariance of a fit at these weights, to rows that really have these variances."""
    ratios = weights * variances
    mean, spread = float(ratios.mean()), solution.spread
    if np.ptp(ratios) > 1e-9 * mean:
        spread = sandwich(solution, x, weights, ratios / mean, 1.0)
    return replace(solution, spread=spread, noise_variance=mean)
