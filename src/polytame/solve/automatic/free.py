"""The automatic fit: an average over kinds of curve, at a degree that resolves the data."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.arrays import EPSILON, Array, frozen
from polytame.priors.families import curve_bank
from polytame.solve.automatic.prior import (
    LEAST_SIZE,
    CurvePrior,
    comparable_evidence,
    rounding_variance,
)
from polytame.solve.automatic.scales import Scales
from polytame.solve.evidence.posterior import Posterior
from polytame.solve.solution import Solution
from polytame.summary.summary import CurveSummary

Degrees = tuple[int, ...]
DEGREES: Degrees = (64, 128, 256)
_UNRESOLVED = 8.0  # noise variances that the top third of the coefficients may account for
_OVERFITTED = 5.0  # log odds against a higher degree, at which the lower one stands
_DEPENDENT = 1e-7  # of the root of the weight: a smaller pivot means no more distinct x
_END_REACH = 0.06  # in t: an end's slope is drawn towards that of the chord over 3% of the range


def solve_automatic(
    summarise: Callable[[int], CurveSummary], scales: Scales, degrees: Degrees = DEGREES
) -> Solution:
    """Fit a curve whose smoothness comes from the data, at the first degree that resolves it.

    `summarise(degree)` reads the rows in the Chebyshev basis.
    """
    summary, unresolved = summarise(degrees[0]), 0.0
    posterior, log_evidence = through_the_means(summary, scales), None
    if posterior is None:
        posterior = general_posterior(summary, scales)
        excess = unresolved_squares(summary, posterior)
        for degree in degrees[1:]:
            if not excess:
                break
            finer = summarise(degree)
            rival, excess = general_posterior(finer, scales), 0.0
            if rival.log_evidence > posterior.log_evidence - _OVERFITTED:
                summary, posterior, excess = finer, rival, unresolved_squares(finer, rival)
        unresolved = math.sqrt(excess / (summary.total_sum or 1.0))
        log_evidence = comparable_evidence(posterior, summary, scales)
        posterior = _with_calm_ends(posterior)
    noise_variance = scales.known_variance or posterior.noise_variance
    size = significant_terms(posterior)
    return Solution(
        summary.basis.truncated(size - 1),
        posterior.mean[:size],
        posterior.root[:size] / np.sqrt(noise_variance),
        noise_variance,
        min(posterior.effective_degrees, size),
        summary.residual_sum(posterior.mean),
        summary.total_sum,
        log_evidence=log_evidence,
        unresolved=unresolved,
    )


def general_posterior(summary: CurveSummary, scales: Scales) -> Posterior:
    return CurvePrior(curve_bank(summary.basis.degree), scales).condition(summary)


def _with_calm_ends(posterior: Posterior) -> Posterior:
    """Straighten a hook at either end, as far as it is in doubt.

    A hook is the end's slope less the chord's. One of size m and variance v loses the share
    v / (v + m²), which moves the curve by at most half a standard error for each end.
    """
    hooks = _hooks(len(posterior.mean))
    sizes, spreads = hooks @ posterior.mean, hooks @ posterior.root
    # A Kalman update on observing each hook to be 0, with an error as large as itself.
    covariance = spreads @ spreads.T + np.diag(sizes**2)
    pulls = np.linalg.lstsq(covariance, sizes, rcond=None)[0]
    return replace(posterior, mean=posterior.mean - posterior.root @ (pulls @ spreads))


@functools.cache
def _hooks(size: int) -> Array:
    k = np.arange(size)
    upper = k**2 - (1 - np.cos(k * np.arccos(1 - _END_REACH))) / _END_REACH
    return frozen([upper, upper * (-1) ** k])


def is_resolved(summary: CurveSummary, posterior: Posterior, tolerated: float = 0.0) -> bool:
    """Whether the highest terms move the fitted values by no more than noise, plus `tolerated`."""
    return unresolved_squares(summary, posterior) <= tolerated


def unresolved_squares(summary: CurveSummary, posterior: Posterior) -> float:
    """What the top third of the terms add to the fitted values, beyond what noise would."""
    count = summary.basis.degree // 3
    change = summary.factor[2:, -count:] @ posterior.mean[-count:]  # less what the line absorbs
    return max(float(change @ change) - _UNRESOLVED * posterior.noise_variance, 0.0)


def significant_terms(posterior: Posterior) -> int:
    """The number of terms up to the last whose value or uncertainty is above rounding."""
    sizes = np.hypot(posterior.mean, np.linalg.norm(posterior.root, axis=1))
    rounding = 4 * EPSILON * np.abs(posterior.mean).sum() + 1e-8 * LEAST_SIZE
    return int(np.flatnonzero(sizes > rounding).max(initial=0)) + 1


def distinct_x(summary: CurveSummary, scales: Scales) -> int:
    """1, 2, or 3 for any more."""
    pivots, least = np.abs(np.diag(summary.factor)), _DEPENDENT * np.sqrt(scales.weight(summary))
    return next((k for k in (1, 2) if summary.rows <= k or pivots[k] <= least), 3)


def through_the_means(summary: CurveSummary, scales: Scales) -> Posterior | None:
    """Plain least squares if there are only one or two distinct x, which say nothing of bending."""
    if (terms := distinct_x(summary, scales)) > 2:
        return None
    line = summary.truncated(terms - 1)
    spread = np.asarray(np.linalg.inv(line.factor), np.float64)
    estimate = line.remainder / max(line.rows - terms, 1) + rounding_variance(line)
    variance = scales.known_variance or estimate
    return Posterior(spread @ line.projection, np.sqrt(variance) * spread, variance, terms)
