"""Rows that may be slips, found without the surface that they could bend."""

import math

import numpy as np

from polytame.arrays import Array
from polytame.functions.surface import graded_orders, term_count
from polytame.priors.penalties import Ridge
from polytame.rows.chunk import Chunk
from polytame.rows.rows import MemoryRows
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.surface.penalised import solve_penalised
from polytame.solve.surface.values import standard_weights

_MOST_SUSPECTS, _ROWS_A_SUSPECT = 6, 10
_WILD, _FEWEST_FOR_A_BULK = 5.0, 12  # in spans of the bulk, and in rows
_ROWS_A_TERM, _HIGHEST_DEGREE = 3, 9
_SUSPICIOUS = 2.0  # a squared residual over the median's estimate of the variance, and over ln n


def without_wild_rows(y: Array) -> Array:
    """Weights of 0 for readings so far from the bulk that a fit to them would show nothing."""
    low, high = np.quantile(y, [0.1, 0.9])
    reach = _WILD * (high - low) if high > low and y.size >= _FEWEST_FOR_A_BULK else np.inf
    return np.asarray((low - reach <= y) & (y <= high + reach), float)


def without_suspects(rows: SurfaceRows, sample: Chunk, kept: Array) -> Array:
    """`kept`, with 0 for the rows that a stiff surface misses most, deleted in turn."""
    count, caps = sample.y.size, (_HIGHEST_DEGREE,) * len(rows.names)
    totals = [k for k in range(_HIGHEST_DEGREE + 1) if _ROWS_A_TERM * term_count(k, caps) <= count]
    orders = graded_orders(max([1, *totals]), caps)
    design, weights = (
        rows.design(orders).matrix(sample.columns),
        standard_weights(sample, rows.scaling),
    )
    for _ in range(min(count // _ROWS_A_SUSPECT, _MOST_SUSPECTS)):
        stiff = solve_penalised(rows.over(MemoryRows([sample.taking(kept > 0)])), orders, Ridge())
        freedom = 1 - weights * np.square(design @ stiff.spread).sum(axis=1)
        residuals = sample.y * rows.y_scale - design @ stiff.coefficients
        squares = kept * weights * residuals**2 / np.maximum(freedom, 1e-3)
        if squares.max() <= _SUSPICIOUS * math.log(count) * np.median(squares[kept > 0]) / 0.455:
            break
        kept = np.where(np.arange(count) == squares.argmax(), 0.0, kept)
    return kept
