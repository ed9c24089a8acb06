"""Rows packed too tightly for the automatic fit: beside a far x, in clusters, or over decades."""

import math
from collections.abc import Callable

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Message, Option, warn
from polytame.rows.curve import CurveRows
from polytame.solve.solution import Solution

# A crowd is a fifth of the distinct x within this angle, arccos t, in which resolution is even.
_NARROW = 0.08
_CONVINCING = 8.0  # twice the log likelihood ratio, beyond what a rival's terms gain by chance
_ROUNDING = 1e-11
_MOST_GAPS = 3
_STEPS = 12
_CAUSE = "Many rows lie in a tiny part of the range of x"
_WAY_OUT = Message(
    "Drop any row whose x is a stray or stands for a missing value, fit distant groups "
    "separately, or use ",
    Option("log_x", True),
    " if x spans decades.",
)


def checked_for_crowding(
    automatic: Solution, rows: CurveRows, plain: Callable[[], Solution] | None
) -> Solution:
    """The automatic fit or, where that misses what crowded rows show, the plain fit.

    The plain fit resolves any spacing, but may soar between rows. That is borne in a few gaps.
    """
    x, y, weights, *_ = rows.sample()
    distinct = np.unique(np.append(x, rows.domain))  # a sample of many rows may miss the far one
    crowded = _crowded(distinct, rows)
    if not crowded.size:
        return automatic
    y, inside = y * rows.y_scale, np.isin(x, crowded)
    middle, span, rounding = (y.min() + y.max()) / 2, np.ptp(y), _ROUNDING * np.abs(y).max()
    x, y, weights = x[inside], y[inside], weights[inside] if weights.size else np.ones(inside.sum())
    least = max(rounding**2 * np.median(weights), rows.known_variance or 1e-300) * x.size
    residuals = y - _values(automatic, x)

    def improves(left: Array, terms: float) -> bool:
        before, after = (max(float(weights @ r**2), least) for r in (residuals, left))
        return (x.size - terms) * math.log(before / after) > _CONVINCING + 2 * terms

    def soarings(solution: Solution) -> int:
        between = _values(solution, distinct[:-1] / 2 + distinct[1:] / 2)
        return int(np.count_nonzero(~(np.abs(between - middle) <= 1.5 * span + rounding)))

    try:
        rival = plain() if plain else None
    except InputError:  # x spans more than float64 can hold at that degree
        rival = None
    if (
        rival
        and improves(y - _values(rival, x), rival.effective_degrees * x.size / inside.size)
        and soarings(rival) <= min(1 + distinct.size // 25, _MOST_GAPS)
    ):
        chosen = rival
    elif improves(*_less_a_staircase(x, residuals, weights)):
        warn(f"{_CAUSE}, and the curve misses what they show. ", _WAY_OUT)
        return automatic
    else:
        chosen = automatic
    if soarings(chosen):
        warn(f"{_CAUSE}. The curve follows them, but soars in the gap beside. ", _WAY_OUT)
    return chosen


def _less_a_staircase(x: Array, residuals: Array, weights: Array) -> tuple[Array, int]:
    """What a few steps, even in the rank of x, leave of the residuals; and their number."""
    ranks = np.searchsorted(np.sort(x), x)
    steps = np.unique(ranks // max(3, x.size // _STEPS), return_inverse=True)[1]
    levels = np.bincount(steps, weights * residuals) / np.bincount(steps, weights)
    return residuals - levels[steps], levels.size


def _crowded(distinct: Array, rows: CurveRows) -> Array:
    """Those of these sorted x that belong to a crowd."""
    (low, high), reach = rows.domain, max(distinct.size // 5, 2)
    angles = 2 * np.arcsin(np.sqrt((distinct / 2 - low / 2) / (high / 2 - low / 2)))
    starts = np.flatnonzero(angles[reach:] - angles[:-reach] < _NARROW)
    index = np.arange(distinct.size if starts.size else 0)
    return distinct[index[starts.searchsorted(index, "right") > starts.searchsorted(index - reach)]]


def _values(solution: Solution, x: Array) -> Array:
    return solution.basis.evaluate(solution.coefficients, x)
