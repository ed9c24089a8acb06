"""The covariance of a quantile curve: Koenker's sandwich, about any least-squares solver."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.noise.pinball import SmoothedPinball
from polytame.polynomial.convert import conversion_matrix
from polytame.solve.learning.statistics import sandwich
from polytame.solve.learning.trials import Solver
from polytame.solve.losses.quantile.errors import inflation_of, quantile_variance
from polytame.solve.losses.quantile.ordered import QuantileRows
from polytame.solve.losses.quantile.smoothed import SmoothedFit
from polytame.solve.losses.quantile.trends import Trends
from polytame.solve.solution import Solution

# This share of the rows, over the rows to this power, shows the density at an exact curve.
_NEAR_SHARE, _NARROWING = 0.7, 0.3
# A known bias counts for this share of its square, as only one side of the band has to reach it.
_OF_A_BIAS = 0.5
_REACH, _LEAST_AT_A_LIMIT = 6.0, 0.01  # in standard errors, and a share of one


class Uncertain(NamedTuple):
    """A solution with its true covariance, and the degrees of freedom that this is worth."""

    solution: Solution
    freedom: float
    inflation: float  # the part of it that is due to serial correlation


def about_the_optimum(
    optimum: Solution,
    solve: Solver,
    rows: QuantileRows,
    residuals: Array,
    departures: Array,
    scales: Array,
    is_correlated: bool,
) -> Uncertain:
    """To first order, it is the least-squares fit whose weights are the loss's mean curvatures.

    `residuals` are those of the untied rows, from whose own curve the optimum has `departures`.
    """
    inflation = inflation_of((residuals < 0).astype(float)) if is_correlated else 1.0
    scales = scales / _densities(rows, residuals / scales, inflation)
    curvatures = rows.loss_weights / scales
    curvatures /= curvatures.mean()
    errors = residuals / scales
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
    variances = variance * inflation * scales**2 + _as_noise(_OF_A_BIAS * departures**2, solution)
    solution = _with_variances(solution, rows.x, curvatures, variances)
    return Uncertain(solution, freedom, inflation)


def about_the_smoothed(
    fit: SmoothedFit, rows: QuantileRows, departures: Array, size_freedom: float, is_automatic: bool
) -> Uncertain:
    """The working rows take the errors' quantile, and their size along x, as known.

    Neither is, so their variances are shared out among the curve's degrees of freedom. So are the
    pull that a sharp loss still has, and the curve's `departures` from a corner at a limit.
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

    x, scales = rows.x[kept], fit.scales[kept]
    trends = Trends(x, errors[kept], rows.local_counts[kept], inflation)
    # A sandwich goes as the scores' variance over the squared information.
    squares = loss.influences[kept] ** 2 / (scores.variance or 1.0)
    variances = variance * copies * scales**2 * trends.factors(squares - 2 * loss.curvatures[kept])
    missed = trends.of(scores.sharpened(rows.local_counts).influences)
    variances += _as_noise(scales**2 * (missed.change**2 + missed.doubt), solution)
    # Far beyond a limit, no error of the curve would bring it back within.
    reaches = _REACH * np.sqrt(variances * degrees / x.size) + 1e-300
    variances *= np.square(np.maximum(1 - fit.depths[kept] / reaches, _LEAST_AT_A_LIMIT))
    variances += _as_noise(_OF_A_BIAS * departures[kept] ** 2, solution)
    return Uncertain(_with_variances(solution, x, fit.weights[kept], variances), freedom, inflation)


def _densities(rows: QuantileRows, errors: Array, inflation: float) -> Array:
    """Of the errors at zero, over their mean."""
    width = float(np.quantile(np.abs(errors), _NEAR_SHARE * errors.size**-_NARROWING)) / 2
    if not width:
        return np.ones(errors.size)
    loss = SmoothedPinball.about(errors, rows.local_counts, 0.0, width)
    return Trends(rows.x, errors, rows.local_counts, inflation).factors(loss.curvatures)


def _as_noise(squares: Array, solution: Solution) -> Array:
    """The rows' variances that would give the curve these squared errors."""
    return squares * squares.size / max(solution.effective_degrees, 1.0)


def _with_variances(solution: Solution, x: Array, weights: Array, variances: Array) -> Solution:
    """The covariance of a fit at these weights, to rows that really have these variances."""
    ratios = weights * variances
    mean, spread = float(ratios.mean()), solution.spread
    if np.ptp(ratios) > 1e-9 * mean:
        spread = sandwich(solution, x, weights, ratios / mean, 1.0)
    return replace(solution, spread=spread, noise_variance=mean)
