"""The rows place a jump only within a window, in which the true curve may be on either side."""

from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.models.curve.intervals.uncertainty import Derivative


class OtherSide(NamedTuple):
    """For some `rows` of points, the `x` just across the jump, and the `rises` of the tangent there
    on its way back to each point."""

    rows: Indices
    x: Array
    rises: Array

    def widened(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Limits at `x`, made to hold along the tangent too."""
        return lower + np.minimum(self.rises, 0.0), upper + np.maximum(self.rises, 0.0)


def across(part: Derivative, x: Array) -> OtherSide | None:
    """None if no point is in a window."""
    if not part.frame.joins:
        return None
    rows, (_, jumps, _) = _within(part.frame, x)
    if not rows.size:
        return None
    other = np.where(x[rows] <= jumps, np.nextafter(jumps, np.inf), jumps)
    rises = Derivative.of(part.curve, part.order + 1).values(other) * (x[rows] - other)
    for _ in range(part.order + 1):
        rises /= part.frame.half_width
    return OtherSide(rows, other, rises)


def widen_limits(frame: PiecewiseBasis, limits: Array, ends: Domain) -> None:
    """An interval of x that reaches a jump takes in as much of its window as the `ends` allow."""
    if not frame.joins:
        return
    rows, (starts, jumps, _) = _within(frame, limits[0])
    is_reached = limits[0, rows] <= np.nextafter(jumps, np.inf)
    limits[0, rows[is_reached]] = np.maximum(starts[is_reached], ends[0])
    rows, (_, jumps, stops) = _within(frame, limits[1])
    is_reached = limits[1, rows] >= jumps
    limits[1, rows[is_reached]] = np.minimum(stops[is_reached], ends[1])


def _within(frame: PiecewiseBasis, x: Array) -> tuple[Indices, Array]:
    """The positions of the points in a window, and rows of its start, its jump and its end.

    A window's ends are rows whose sides are known, so they are not in it.
    """
    table = [
        (join.window[0], at, join.window[1])
        for at, join in zip(frame.breakpoints, frame.joins, strict=True)
        if join.kind == "jump" and join.window is not None
    ]
    if not table:
        return np.empty(0, np.intp), np.empty((3, 0))
    starts, jumps, stops = columns = np.array(table).T
    # Windows may overlap, but none reaches past the next jump.
    after = jumps.searchsorted(x)
    before, after = np.maximum(after - 1, 0), np.minimum(after, jumps.size - 1)
    owners = np.where(x < stops[before], before, after)
    rows = np.flatnonzero((starts[owners] < x) & (x < stops[owners]))
    return rows, columns[:, owners[rows]]
