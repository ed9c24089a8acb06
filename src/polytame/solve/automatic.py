"""The automatic fit: an average over kinds of curve, at a degree that resolves the data."""

from collections.abc import Callable

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.solve.mixture import Mixture, rounding_variance, weigh_families
from polytame.solve.solution import Solution
from polytame.summary.summary import Summary

DEGREES = (65, 129, 257)  # the line's two coefficients, and a whole number of vector lanes
_UNRESOLVED = 8.0  # noise variances that the top third of the coefficients may account for
_CROWDED = 0.15  # share of the weight that may lie too near an end for the degree to resolve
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
        if _is_resolved(mixture) and not _crowds_an_end(mixture.summary):
            break
        mixture = weigh_families(summarise(degree), known_variance)
    return collapse(mixture, known_variance)


def collapse(mixture: Mixture, known_variance: float | None) -> Solution:
    """The mixture's mean and covariance, less the trailing terms that are only rounding."""
    summary = mixture.summary
    coefficients, spread = mixture.with_line(*mixture.moments())
    residuals = summary.projection - summary.factor @ coefficients
    bend_degrees = mixture.weights @ mixture.effective_degrees
    noise_variance = known_variance or mixture.noise_variance
    size = _significant_terms(coefficients, spread)
    return Solution(
        summary.basis.truncated(size - 1),
        coefficients[:size],
        spread[:size] / np.sqrt(noise_variance),
        noise_variance,
        min(2 + float(bend_degrees), size),
        float(residuals @ residuals + summary.remainder),
        summary.total_sum,
    )


def _is_resolved(mixture: Mixture) -> bool:
    """Whether the highest terms change the fitted values by no more than noise would."""
    bend = mixture.weights @ mixture.means
    count = len(bend) // 3
    change = mixture.summary.factor[:, -count:] @ bend[-count:]
    return bool(change @ change <= _UNRESOLVED * mixture.noise_variance)


def _crowds_an_end(summary: Summary) -> bool:
    """Whether many rows lie very near an end but not on it, as doses over several decades do."""
    moments = summary.factor[0] / summary.factor[0, 0]
    k = np.arange(len(moments))
    # Chebyshev series of two bumps of height 1 at the upper end; their difference is a ring.
    bumps = np.exp(-((np.outer([10, 2.6], k) / k[-1]) ** 2) / 2)
    bumps[:, 0] /= 2
    wide, narrow = bumps / bumps.sum(axis=1, keepdims=True)
    terms = (wide - narrow) * moments
    return bool(terms[::2].sum() + abs(terms[1::2].sum()) > _CROWDED)


def _significant_terms(coefficients: Array, spread: Array) -> int:
    """The number of terms up to the last whose value or uncertainty is above rounding."""
    sizes = np.hypot(coefficients, np.linalg.norm(spread, axis=1))
    rounding = 4 * EPSILON * np.abs(coefficients).sum() + EPSILON**1.5
    return int(np.flatnonzero(sizes > rounding).max(initial=0)) + 1


def _through_the_means(summary: Summary, known_variance: float | None) -> Solution:
    """Plain least squares, for one or two distinct x: such rows say nothing about bending."""
    spread = np.asarray(np.linalg.inv(summary.factor), np.float64)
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
        summary.total_sum,
    )
