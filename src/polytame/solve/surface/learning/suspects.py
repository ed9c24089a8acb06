"""The rows of a small table that may be slips, by deleting them in turn from a stiff surface."""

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

_MOST_SUSPECTS, _ROWS_A_SUSPECT = 4, 10
_ROWS_A_TERM, _HIGHEST_DEGREE = 3, 6
_SUSPICIOUS = 2.0  # a squared residual over the median's estimate of the variance, and over ln n


def without_suspects(rows: SurfaceRows, sample: Chunk) -> list[Array]:
    """Weights of 0 and 1 that leave out all the suspects, and then fewer and fewer."""
    count, caps = sample.y.size, (_HIGHEST_DEGREE,) * len(rows.names)
    totals = [k for k in range(_HIGHEST_DEGREE + 1) if _ROWS_A_TERM * term_count(k, caps) <= count]
    orders = graded_orders(max([1, *totals]), caps)
    design, weights = (
        rows.design(orders).matrix(sample.columns),
        standard_weights(sample, rows.scaling),
    )
    kept, found = np.ones(count), list[Array]()
    for _ in range(min(count // _ROWS_A_SUSPECT, _MOST_SUSPECTS)):
        stiff = solve_penalised(rows.over(MemoryRows([sample.taking(kept > 0)])), orders, Ridge())
        freedom = 1 - weights * np.square(design @ stiff.spread).sum(axis=1)
        residuals = sample.y * rows.y_scale - design @ stiff.coefficients
        squares = kept * weights * residuals**2 / np.maximum(freedom, 1e-3)
        if squares.max() <= _SUSPICIOUS * math.log(count) * np.median(squares[kept > 0]) / 0.455:
            break
        kept = np.where(np.arange(count) == squares.argmax(), 0.0, kept)
        found.append(kept)
    return found[::-1]
