"""The automatic fit: an average over kinds of curve, at a degree that resolves the data."""

from collections.abc import Callable

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.solve.mixture import Mixture, rounding_variance, weigh_families
from polytame.solve.solution import Solution
from polytame.summary.summary import Summary

DEGREES = (65, 129, 257)  # the line's two coefficients, and a whole number of vector lanes
_UNRESOLVED = 8.0  # noise variances that the top quarter of the coefficients may account for
_DEPENDENT = 1e-7  # a pivot this far below the first means that x has no more distinct values


def solve_automatic(
    summarise: Callable[[int], Summary], rows: int, known_variance: float | None
) -> Solution:
    """Fit a curve whose smoothness comes from the data.

    `summarise(degree)` reads the rows in the Chebyshev basis. `known_variance`, if given, is the
    noise variance of a row of unit weight.
    """
    summary = summarise(DEGREES[0])
    pivots = np.abs(np.diag(summary.factor))
    for degree in (0, 1):
        if rows <= degree + 1 or pivots[degree + 1] <= _DEPENDENT * pivots[0]:
            return _through_the_means(summary.truncated(degree), known_variance)
    mixture = weigh_families(summary, known_variance)
    for degree in DEGREES[1:]:
        if _is_resolved(mixture):
            break
        mixture = weigh_families(summarise(degree), known_variance)
    return collapse(mixture, known_variance)


def collapse(mixture: Mixture, known_variance: float | None) -> Solution:
    """The mixture's mean and covariance, less the trailing terms that are only rounding."""
    summary = mixture.summary
    coefficients, spread = mixture.with_line(*mixture.moments())
    residuals = summary.projection - summary.factor @ coefficients
    bend_degrees = sum(part.weight * part.effective_degrees for part in mixture.components)
    noise_variance = known_variance or mixture.noise_variance
    size = _significant_terms(coefficients, spread)
    return Solution(
        summary.basis.truncated(size - 1),
        coefficients[:size],
        spread[:size] / np.sqrt(noise_variance),
        noise_variance,
        float(min(2 + bend_degrees, size)),
        float(residuals @ residuals + summary.remainder),
    )


def _is_resolved(mixture: Mixture) -> bool:
    """Whether the highest terms change the fitted values by no more than noise would."""
    bend = np.sum([part.weight * part.mean for part in mixture.components], axis=0)
    count = len(bend) // 4
    change = mixture.summary.factor[:, -count:] @ bend[-count:]
    return bool(change @ change <= _UNRESOLVED * mixture.noise_variance)


def _significant_terms(coefficients: Array, spread: Array) -> int:
    """The number of terms up to the last whose value or uncertainty is above rounding."""
    sizes = np.hypot(coefficients, np.linalg.norm(spread, axis=1))
    rounding = 4 * EPSILON * np.abs(coefficients).sum() + EPSILON**1.5
    return int(np.flatnonzero(sizes > rounding).max(initial=0)) + 1


def _through_the_means(summary: Summary, known_variance: float | None) -> Solution:
    """Plain least squares, for one or two distinct x: such rows say nothing about bending."""
    spread = np.linalg.inv(summary.factor)
    terms = len(spread)
    estimate = summary.remainder / max(summary.rows - terms, 1) + rounding_variance(summary)
    coefficients = spread @ summary.projection
    variance = known_variance or estimate
    size = _significant_terms(coefficients, np.sqrt(variance) * spread)
    return Solution(
        summary.basis.truncated(size - 1),
        coefficients[:size],
        spread[:size],
        variance,
        float(size),
        summary.remainder,
    )
