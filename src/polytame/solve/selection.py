"""The lowest degree that no higher one improves on significantly."""

import numpy as np
from scipy.special import fdtrc

from polytame.arrays import EPSILON
from polytame.polynomial.basis import Basis
from polytame.solve.solution import Candidate
from polytame.summary import passes
from polytame.summary.rows import Rows
from polytame.summary.summary import Summary

_SEARCHES = (20, 60)  # the second runs only if the first ends near its top
_LOOK_AHEAD = 6


def select_degree(rows: Rows) -> tuple[int, tuple[Candidate, ...]]:
    """The chosen degree, and the candidates up to a little past it."""
    # A few rows cannot give strong evidence of anything, so they are asked for less.
    level = max(0.01, 2 / rows.count**2)
    for top in _SEARCHES:
        summary = _nested_summary(rows, max(1, min(top, rows.count - 2)))
        candidates = _candidates(summary, rows.known_variance)
        chosen = next(each.degree for each in candidates if each.p_value >= level)
        if chosen + _LOOK_AHEAD <= top or summary.basis.degree < top:
            break
    return chosen, candidates[: chosen + 4]


def _nested_summary(rows: Rows, top: int) -> Summary:
    fast = passes.by_moments(rows, passes.chebyshev_sums(rows, top))
    if fast.noisy and fast.amplification <= passes.MENDED_BY_REFINING:
        return fast.summary
    nodes = passes.distinct_points(rows, top + 1)
    return passes.by_qr(rows, Basis("newton", len(nodes) - 1, rows.domain, nodes))


def _candidates(summary: Summary, known_variance: float | None) -> tuple[Candidate, ...]:
    """F tests of each degree against every higher one; j degrees up, p is multiplied by j²."""
    degrees = np.arange(summary.basis.degree + 1)
    gains = np.append(summary.projection[1:] ** 2, 0.0)
    residual_sums = summary.remainder + np.cumsum(gains[::-1])[::-1]
    spare = summary.rows - degrees - 1
    variances = residual_sums / np.maximum(spare, 1)
    # Neither rounding nor what lies within the stated uncertainties counts as structure.
    rounding = (16 * EPSILON * summary.factor[0, 0]) ** 2
    noise = np.maximum(variances, max(rounding, known_variance or 0.0))
    added = np.maximum(degrees - degrees[:, None], 1)
    ratios = np.maximum(residual_sums[:, None] - residual_sums, 0.0) / added / noise
    p_values = (added**2 * fdtrc(added, np.maximum(spare, 1), ratios)).min(axis=1)
    return tuple(map(Candidate, degrees.tolist(), np.sqrt(variances).tolist(), p_values.tolist()))
