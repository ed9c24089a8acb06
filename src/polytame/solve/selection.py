"""The lowest degree that no higher one improves on significantly."""

from collections.abc import Callable

import numpy as np

from polytame.arrays import EPSILON, Array, Indices
from polytame.kernels.solvers.dense import invert
from polytame.polynomial.basis import Basis
from polytame.rows.curve import CurveRows
from polytame.solve.solution import Candidate, selection_threshold
from polytame.summary import passes
from polytame.summary.summary import CurveSummary

SEARCHES = (20, 60)  # the second runs only if the first ends near its top
_LOOK_AHEAD = 6
_CONSTRAINED_ROUNDING = 1e-11


def select_degree(
    rows: CurveRows, constrained_sum: Callable[[CurveSummary], float] | None = None
) -> tuple[int, tuple[Candidate, ...]]:
    """The chosen degree, and the candidates up to a little past it.

    `constrained_sum` gives the least residual sum at a summary's degree, or infinity if none.
    """
    level = selection_threshold(rows.count)
    for top in SEARCHES:
        summary = _nested_summary(rows, max(1, min(top, rows.count - 2)))
        highest = summary.basis.degree
        gains = np.append(summary.projection[1:] ** 2, 0.0)
        sums, rounding = summary.remainder + np.cumsum(gains[::-1])[::-1], 4 * EPSILON
        if constrained_sum is not None:
            summary, rounding = passes.summarise(rows, top), _CONSTRAINED_ROUNDING
            sums = np.array([constrained_sum(summary.truncated(k)) for k in range(highest + 1)])
            if np.isinf(sums[-1]):  # the rows have no say: take the first degree that is possible
                degrees = range(highest + 1, top)
                return next(
                    (k for k in degrees if constrained_sum(summary.truncated(k)) < np.inf), top
                ), ()
        # Neither rounding nor what lies within the stated uncertainties counts as structure.
        least_noise = max((rounding * summary.factor[0, 0]) ** 2, rows.known_variance or 0.0)
        candidates = _candidates(sums, rows.count, least_noise)
        chosen = next(each.degree for each in candidates if each.p_value >= level)
        if chosen + _LOOK_AHEAD <= top or highest < top:
            break
    return chosen, tuple(each for each in candidates if each.degree <= chosen + 3)


def _nested_summary(rows: CurveRows, top: int) -> CurveSummary:
    if streamed := passes.from_stream(rows, top):
        pivots = np.abs(streamed.summary.factor.diagonal())
        determined = np.append(pivots * passes.BEYOND_FLOAT64**0.5 > pivots[0], False).argmin()
        summary = streamed.summary.truncated(int(determined) - 1)
        while invert(summary.factor)[1] > passes.BEYOND_FLOAT64:  # pivots can understate that
            summary = summary.truncated(summary.basis.degree - 1)
        return summary
    fast = passes.by_moments(rows, passes.chebyshev_sums(rows, top))
    if fast.noisy and fast.amplification <= passes.MENDED_BY_REFINING:
        return fast.summary
    nodes = passes.distinct_points(rows, top + 1)
    return passes.by_qr(rows, Basis("newton", len(nodes) - 1, rows.domain, nodes))


def p_values_against_higher(
    degrees: np.ndarray, sums: Array, variances: Array, spare: Array, sizes: Indices | None = None
) -> Array:
    """F tests of each degree against every higher one; j degrees up, p is multiplied by j².

    `sizes` count the terms at each degree, where a degree adds more than one.
    """
    from scipy.special import fdtrc

    added = degrees - degrees[:, None]
    gains, added = np.maximum(sums[:, None] - sums, 0.0) * (added > 0), np.maximum(added, 1)
    terms = added if sizes is None else np.maximum(sizes - sizes[:, None], 1)
    return np.asarray((added**2 * fdtrc(terms, spare, gains / terms / variances)).min(axis=1))


def _candidates(residual_sums: Array, rows: int, least_noise: float) -> tuple[Candidate, ...]:
    degrees = np.flatnonzero(np.isfinite(residual_sums))
    sums, spare = residual_sums[degrees], np.maximum(rows - degrees - 1, 1)
    p_values = p_values_against_higher(degrees, sums, np.maximum(sums / spare, least_noise), spare)
    return tuple(
        map(Candidate, degrees.tolist(), np.sqrt(sums / spare).tolist(), p_values.tolist())
    )
