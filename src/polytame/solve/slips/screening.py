"""Leave out the slips that the rows give away, though a curve could follow them."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.rows.chunk import Chunk
from polytame.rows.curve import MOST_ROWS_KEPT, CurveRows
from polytame.solve.learning.residuals import step_of
from polytame.solve.learning.spikes import isolated
from polytame.solve.pieces.search.series import Series, series_of
from polytame.solve.slips.leaving import solve_without
from polytame.solve.slips.misprints import misprinted_end
from polytame.solve.slips.runs import in_another_unit, runs_of, stuck
from polytame.solve.solution import Solution


def solve_screened(
    rows: CurveRows, breakpoints: Sequence[float], solve: Callable[[CurveRows], Solution]
) -> Solution:
    """The solution for the other rows, with those slips among its outliers.

    A run that fills a piece between the user's `breakpoints` is meant to be followed.
    """
    if rows.is_discrete:
        return solve(rows)
    # To look at many rows takes passes, which only a jump in their curve calls for.
    solution = solve(rows) if rows.count > MOST_ROWS_KEPT else None
    if solution and all(join.kind != "jump" for join in PiecewiseBasis.of(solution.basis).joins):
        return solution
    series = series_of(rows)
    is_slip = stuck(series) | in_another_unit(series) | _at_an_end(series)
    pieces = np.searchsorted(breakpoints, series.x)
    is_slip &= (2 * np.bincount(pieces, is_slip) < np.bincount(pieces))[pieces]
    if not is_slip.any():
        return solution or solve(rows)
    starts, stops = runs_of(is_slip)
    is_within = functools.partial(_is_within, series.low[starts], series.high[stops - 1])
    return solve_without(is_within, float(rows.count), rows, solve)


def _at_an_end(series: Series) -> np.ndarray:
    """One row that no replicate bears out, and that others are near enough to check."""
    found = misprinted_end(series.x, series.y, np.sqrt(series.weights), step_of(series.y))
    return found & (series.rows < 1.5) & ~isolated(series.x, found.size) if found.any() else found


def _is_within(lows: Array, highs: Array, chunk: Chunk) -> np.ndarray:
    return np.asarray(lows.searchsorted(chunk.x, "right") > highs.searchsorted(chunk.x))
