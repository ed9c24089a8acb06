"""Fit without rows that are known to be slips, and list them among the outliers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.noise.learned import TEXTBOOK
from polytame.rows.copies import repeats_of_points
from polytame.rows.curve import CurveRows
from polytame.rows.rows import Task
from polytame.solve.solution import Solution


def solve_without(
    is_slip: Task[np.ndarray],
    log_odds: float,
    rows: CurveRows,
    solve: Callable[[CurveRows], Solution],
) -> Solution:
    """`log_odds` are those that the slips give against the textbook's noise."""
    slips = rows.chunks.marked(is_slip).positions
    others = rows.over(rows.chunks.without(is_slip, slips.size))
    others.note_repeats(repeats_of_points(others.chunks))
    assert others.extremes is not None
    values = others.extremes[0]
    others.offset = float(np.clip(0.0, values[0], values[-1])) * rows.y_scale
    solution = solve(others)
    noise = solution.noise or TEXTBOOK
    outliers, log_odds = np.union1d(noise.outliers, slips), max(noise.log_odds, log_odds)
    return replace(solution, noise=replace(noise, outliers=outliers, log_odds=log_odds))
