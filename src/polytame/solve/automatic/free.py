"""The automatic fit: an average over kinds of curve, at a degree that resolves the data."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.arrays import EPSILON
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

DEGREES = (64, 128, 256)
_UNRESOLVED = 8.0  # noise variances that the top third of the coefficients may account for
_CROWDED = 0.15  # share of the weight that may lie too near an end for the degree to resolve
_DEPENDENT = 1e-7  # of the root of the weight: a smaller pivot means no more distinct x
_END_REACH = 0.06  # in t: an end's slope is drawn towards that of the chord over 3% of the range
_MANY_ROWS = 100_000  # from here on, a pass costs more than weighing the families
_FAR_OFF = 1000.0  # noise variances in the top terms, which one doubling seldom settles


def solve_automatic(summarise: Callable[[int], CurveSummary], scales: Scales) -> Solution:
    """Fit a curve whose smoothness comes from the data.

    `summarise(degree)` reads the rows in the Chebyshev basis.
    """
    summary = summarise(DEGREES[0])
    posterior, log_evidence = through_the_means(summary, scales), None
    if posterior is None:
        posterior = general_posterior(summary, scales)
        summarise = functools.cache(summarise)
        hidden = _may_hide_waves(summary) and _gains(summary, summarise(DEGREES[-1]))
        many = summary.rows > _MANY_ROWS
        leap = hidden or (
            many and not is_resolved(summary, posterior, _FAR_OFF * posterior.noise_variance)
        )
        for degree in DEGREES[-1:] if leap else DEGREES[1:]:
            if not hidden and is_resolved(summary, posterior):
                break
            summary = summarise(degree)
            posterior = general_posterior(summary, scales)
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
    )


def general_posterior(summary: CurveSummary, scales: Scales) -> Posterior:
    return CurvePrior(curve_bank(summary.basis.degree), scales).condition(summary)


def _may_hide_waves(summary: CurveSummary) -> bool:
    """Waves far too quick for this degree pass for noise, and leave much of y unexplained."""
    return (
        2 * DEGREES[-1] < summary.rows <= _MANY_ROWS and summary.remainder > 0.4 * summary.total_sum
    )


def _gains(coarse: CurveSummary, fine: CurveSummary) -> bool:
    """Whether the added terms explain over twice what they would of noise."""
    added, spare = fine.basis.degree - coarse.basis.degree, fine.rows - fine.basis.degree
    return (coarse.remainder - fine.remainder) / added > 2 * fine.remainder / spare


def _with_calm_ends(posterior: Posterior) -> Posterior:
    """Straighten a hook at either end, as far as it is in doubt.

    A hook is the end's slope less the chord's. One of size m and variance v loses the share
    v / (v + m²), which moves the curve by at most half a standard error for each end.
    """
    k = np.arange(len(posterior.mean))
    upper = k**2 - (1 - np.cos(k * np.arccos(1 - _END_REACH))) / _END_REACH
    hooks = np.array([upper, upper * (-1) ** k])
    sizes, spreads = hooks @ posterior.mean, hooks @ posterior.root
    # A Kalman update on observing each hook to be 0, with an error as large as itself.
    covariance = spreads @ spreads.T + np.diag(sizes**2)
    pulls = np.linalg.lstsq(covariance, sizes, rcond=None)[0]
    return replace(posterior, mean=posterior.mean - posterior.root @ (pulls @ spreads))


def is_resolved(summary: CurveSummary, posterior: Posterior, tolerated: float = 0.0) -> bool:
    """Whether the highest terms move the fitted values by no more than noise, plus `tolerated`."""
    count = summary.basis.degree // 3
    change = summary.factor[2:, -count:] @ posterior.mean[-count:]  # less what the line absorbs
    settled = change @ change <= _UNRESOLVED * posterior.noise_variance + tolerated
    return bool(settled) and not _crowds_an_end(summary)


def _crowds_an_end(summary: CurveSummary) -> bool:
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
