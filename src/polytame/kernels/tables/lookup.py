"""The look-ups in NumPy. Their compiled forms in `buckets` give the same bits."""

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.kernels.deferred import deferred

_COMPILED = "polytame.kernels.tables.buckets"


@deferred(lambda edges, x, usual: 5e-8 * x.size, f"{_COMPILED}:cells_of")
def cells_of(edges: Array, x: Array, usual: Domain) -> Indices:
    """How many of the rising edges lie below each x. It is quickest for x in the `usual` range."""
    return np.where(np.isnan(x), 0, edges.searchsorted(x))


@deferred(lambda cells, _: 1e-8 * cells.size, f"{_COMPILED}:grouped")
def grouped(cells: Indices, count: int) -> tuple[Indices, Indices]:
    """The positions in order of cell, or none if they are so already; and where each cell ends."""
    ends = np.bincount(cells, minlength=count).cumsum()
    if (cells[1:] >= cells[:-1]).all():
        return np.empty(0, np.intp), ends
    # NumPy sorts short integers by radix, in linear time.
    return cells.astype(np.min_scalar_type(count)).argsort(kind="stable"), ends


@deferred(lambda knots, values, x, cells: 2e-8 * x.size, f"{_COMPILED}:interpolated")
def interpolated(knots: Array, values: Array, x: Array, cells: Indices) -> Array:
    """`np.interp`, given the cells of x among the knots."""
    left, right = np.maximum(cells - 1, 0), np.minimum(cells, knots.size - 1)
    share = np.where(left < right, (x - knots[left]) / (knots[right] - knots[left]), 0.0)
    return np.asarray(values[left] + share * (values[right] - values[left]))


@deferred(lambda ranges, cells, *_: 3e-8 * cells.size, f"{_COMPILED}:clip_reaches")
def clip_reaches(ranges: Array, cells: Indices, values: Array, reaches: Array) -> None:
    """Keep the limits, values − reaches[0] and values + reaches[1], in the ranges of their cells.

    A row of `ranges` has the least and most for the lower limit, and then for the upper one.
    """
    room = ranges[cells].T - values
    reaches[:] = np.maximum(np.clip(reaches, [-room[1], room[2]], [-room[0], room[3]]), 0.0)
