"""A surface by plain least squares, at a degree that is given or selected."""

import numpy as np

from polytame.arrays import EPSILON, Indices
from polytame.functions.surface import graded_orders, term_count
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.plain import QUICK_REFINING_WORK
from polytame.solve.selection import p_values_against_higher
from polytame.solve.solution import Candidate, noise_variance, selection_threshold
from polytame.solve.surface import rank
from polytame.solve.surface.solution import SurfaceSolution
from polytame.summary import surface as passes
from polytame.summary.passes import AS_GOOD_AS_QR

_SEARCHES = (100, 1300)  # terms; the second runs only if the first ends near its top
_HIGHEST_SELECTED = 30
_LOOK_AHEAD = 3


def solve_least_squares(rows: SurfaceRows, orders: Indices) -> SurfaceSolution:
    """To the last digit wherever rounding could matter."""
    rank.require_rows(rows, orders)
    reduction = passes.reduced(rows, orders)
    summary, size = reduction.summary, len(orders)
    rank.require_full_rank(rows, orders, summary.factor, reduction.amplification)
    coefficients, residual_sum = np.zeros((2, size)), summary.remainder
    coefficients[0] = reduction.inverse @ summary.projection
    coefficients[0, 0] += rows.offset
    if is_refined := rows.count * size <= QUICK_REFINING_WORK or not reduction.noisy:
        residual_sum = passes.refine(rows, orders, reduction, coefficients)
    elif reduction.is_squared and reduction.amplification > AS_GOOD_AS_QR:
        residual_sum = passes.correct_once(rows, orders, reduction, coefficients)
    return SurfaceSolution(
        orders,
        coefficients[0],
        reduction.inverse,
        noise_variance(residual_sum, rows.count - size, rows.known_variance),
        size,
        residual_sum,
        residual_sum + float(summary.projection[1:] @ summary.projection[1:]),
        coefficients[1] if is_refined else None,
    )


def select_orders(rows: SurfaceRows) -> tuple[Indices, tuple[Candidate, ...]]:
    """The lowest total degree that no higher one improves on, and the candidates near it.

    No column gets a higher degree than its distinct values can tell.
    """
    caps = tuple(max(count - 1, 1) for count in rows.distinct(_HIGHEST_SELECTED + 1))
    rank.require_rows(rows, graded_orders(1, caps))
    sizes = np.array([term_count(k, caps) for k in range(min(sum(caps), _HIGHEST_SELECTED) + 1)])
    for most in _SEARCHES:
        top = max(int(np.count_nonzero(sizes <= min(most, rows.count - 1))) - 1, 1)
        candidates = _candidates_up_to(rows, graded_orders(top, caps), sizes[: top + 1])
        level = selection_threshold(rows.count)
        chosen = next(each.degree for each in candidates if each.p_value >= level)
        if chosen + _LOOK_AHEAD <= top or len(candidates) <= top or rows.count <= most:
            break
    return graded_orders(chosen, caps), candidates[: chosen + _LOOK_AHEAD + 1]


def _candidates_up_to(rows: SurfaceRows, orders: Indices, sizes: Indices) -> tuple[Candidate, ...]:
    summary = passes.summarise(rows, orders)
    rank.require_independent_columns(rows, orders, summary.factor)
    sizes = sizes[sizes <= max(rank.well_determined(summary.factor), sizes[1])]
    gains = np.append(summary.projection**2, 0.0)
    sums = summary.remainder + np.cumsum(gains[::-1])[::-1][sizes]
    # Neither rounding nor what lies within the stated uncertainties counts as structure.
    rounding = (4 * EPSILON * summary.factor[0, 0]) ** 2
    degrees, spare = np.arange(sizes.size), np.maximum(rows.count - sizes, 1.0)
    variances = np.maximum(sums / spare, max(rounding, rows.known_variance or 0.0))
    p_values = p_values_against_higher(degrees, sums, variances, spare, sizes)
    sds = np.sqrt(sums / spare)
    return tuple(map(Candidate, degrees.tolist(), sds.tolist(), p_values.tolist()))
