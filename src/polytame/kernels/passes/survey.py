"""The first look at a chunk of rows, and how later passes read it in standard units."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import (
    WIDTH,
    Lanes,
    fma,
    greatest,
    least,
    load,
    maximum,
    minimum,
    read,
    repeat,
    sqrt,
    total,
    where_positive,
)
from polytame.kernels.passes.rows import Scaling, Survey

_PLACES = np.arange(float(WIDTH))

Extent = tuple[Lanes, Lanes, Lanes]  # least, greatest, and NaN once any value is not finite


@inline
def _widened(extent: Extent, values: Array, start: int) -> Extent:
    lanes = read(values, start, values[start])
    low, high, poison = extent
    return minimum(lanes, low), maximum(lanes, high), fma(lanes, 0.0, poison)  # 0·∞ is NaN too


@kernel
def survey(x: Array, y: Array, weights: Array) -> Survey:
    a = b = c = repeat(np.inf), repeat(-np.inf), repeat(0.0)
    for start in range(0, x.size, WIDTH):  # together, since memory serves several streams faster
        a, b = _widened(a, x, start), _widened(b, y, start)
    for start in range(0, weights.size, WIDTH):
        c = _widened(c, weights, start)
    lows = least(a[0]), least(b[0]), least(c[0])
    return lows, (greatest(a[1]), greatest(b[1]), greatest(c[1])), total(a[2] + b[2] + c[2]) == 0.0


@inline
def read_weights(weights: Array, start: int, rows: int, factor: float) -> Lanes:
    """Standard weights, which are zero past the last row so that padding counts for nothing."""
    if weights.size:
        return read(weights, start, 0.0) * factor
    if start + WIDTH <= rows:
        return repeat(1.0)
    # Making an array here would keep Numba from dropping its reference counts in the caller's loop.
    return where_positive(float(rows - start) - load(_PLACES, 0), 1.0, 0.0)


@inline
def read_weighted(y: Array, weights: Array, start: int, scaling: Scaling) -> tuple[Lanes, Lanes]:
    """√w, and √w times y in standard units."""
    root = read_weights(weights, start, y.size, scaling[2])
    if weights.size:
        root = sqrt(root)
    return root, fma(read(y, start, 0.0), scaling[0], -scaling[1]) * root
