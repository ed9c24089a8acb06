"""The automatic fit: an average over kinds of curve, at a degree that resolves the data."""

from collections.abc import Callable

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.solve.mixture import Mixture, Posterior, rounding_variance, weigh_families
from polytame.solve.priors import priors
from polytame.solve.solution import Solution
from polytame.summary.summary import Summary

DEGREES = (65, 129, 257)  # the line's two coefficients, and a whole number of vector lanes
_UNRESOLVED = 8.0  # noise variances that the top third of the coefficients may account for
_CROWDED = 0.15  # share of the weight that may lie too near an end for the degree to resolve
_DEPENDENT = 1e-7  # a pivot this far below the first means that x has no more distinct values


def solve_automatic(summarise: Callable[[int], Summary], known_variance: float | None) -> Solution:
    """Fit a curve whose smoothness comes from the data.

    `summarise(degree)` reads the rows in the Chebyshev basis. `known_variance`, if given, is the
    noise variance of a row of unit weight.
    """
    summary = summarise(DEGREES[0])
    posterior = through_the_means(summary, known_variance)
    if posterior is None:
        for degree in DEGREES:
            summary = summary if degree == DEGREES[0] else summarise(degree)
            mixture = weigh_families(summary, priors(degree), known_variance)
            if is_resolved(mixture):
                break
        posterior = mixture.posterior()
    noise_variance = known_variance or posterior.noise_variance
    size = significant_terms(posterior)
    return Solution(
        summary.basis.truncated(size - 1),
        posterior.mean[:size],
        posterior.root[:size] / np.sqrt(noise_variance),
        noise_variance,
        min(posterior.effective_degrees, size),
        residual_sum(summary, posterior.mean),
        summary.total_sum,
    )


def residual_sum(summary: Summary, coefficients: Array) -> float:
    """The rows' sum of squares about a Chebyshev series of at most the summary's degree."""
    residuals = summary.projection - summary.factor[:, : len(coefficients)] @ coefficients
    return float(residuals @ residuals + summary.remainder)


def is_resolved(mixture: Mixture, tolerated: float = 0.0) -> bool:
    """Whether the highest terms move the fitted values by no more than noise, plus `tolerated`."""
    bend = mixture.weights @ mixture.means
    count = len(bend) // 3
    change = mixture.summary.factor[:, -count:] @ bend[-count:]
    settled = change @ change <= _UNRESOLVED * mixture.noise_variance + tolerated
    return bool(settled) and not _crowds_an_end(mixture.summary)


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


def significant_terms(posterior: Posterior) -> int:
    """The number of terms up to the last whose value or uncertainty is above rounding."""
    sizes = np.hypot(posterior.mean, np.linalg.norm(posterior.root, axis=1))
    rounding = 4 * EPSILON * np.abs(posterior.mean).sum() + EPSILON**1.5
    return int(np.flatnonzero(sizes > rounding).max(initial=0)) + 1


def through_the_means(summary: Summary, known_variance: float | None) -> Posterior | None:
    """Plain least squares if there are only one or two distinct x, which say nothing of bending."""
    pivots = np.abs(np.diag(summary.factor))
    for terms in (1, 2):
        if summary.rows <= terms or pivots[terms] <= _DEPENDENT * pivots[0]:
            line = summary.truncated(terms - 1)
            spread = np.asarray(np.linalg.inv(line.factor), np.float64)
            estimate = line.remainder / max(line.rows - terms, 1) + rounding_variance(line)
            variance = known_variance or estimate
            return Posterior(spread @ line.projection, np.sqrt(variance) * spread, variance, terms)
    return None
