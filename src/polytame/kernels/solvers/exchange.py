"""The exchange method for constraints that hold at every point of an interval.

Each round finds where the constraints dip lowest and hands those points to the dual active-set
method, which lets go of the points that no longer bind.
"""

from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.kernels.deferred import deferred, shared
from polytame.kernels.polynomials.minima import low_points, search_grid
from polytame.kernels.solvers.active_set import ActiveSet, enforce, settle
from polytame.kernels.solvers.vectors import largest_size, sum_of_sizes

_MOST_ROUNDS = 10_000
_PRECISION = 1e-12  # of a constraint's own size


class Region(NamedTuple):
    """The coefficients c with normals·c ≥ floors, and with each Chebyshev series maps[f]·c at
    least levels[f] all over spans[f], a part of [-1, 1]."""

    normals: Array
    floors: Array
    maps: Array
    levels: Array
    spans: Array


@shared()
def _tolerance(rows: Array, point: Array, size: float) -> float:
    """The shortfall that is put down to rounding, for the sum of these rows times the point."""
    sizes = sum_of_sizes(rows, point) + largest_size(point)
    return float(_PRECISION * size + 8 * EPSILON * sizes)


@shared()
def _normal_at(series_map: Array, t: float) -> Array:
    values = np.empty(len(series_map))
    previous, current = t, 1.0
    for k in range(values.size):
        values[k] = current
        previous, current = current, 2.0 * t * current - previous
    return np.asarray(np.dot(values, series_map))


def _seconds(start: Array, directions: Array, region: Region, *_: float) -> float:
    """For a typical number of rounds. Few are needed where the constraints barely bind."""
    steps = region.floors.size + region.levels.size * region.maps.shape[1]
    return float(5e-4 + steps * (1e-4 + 1e-6 * len(directions) + 5e-9 * directions.size))


@deferred(_seconds, compile_seconds=15.0)
def project(
    start: Array, directions: Array, region: Region, size: float, slack: float, margin: float
) -> tuple[ActiveSet, int]:
    """The point of the region nearest to `start`, and the number of active constraints or −1.

    `size` is that of the curve's variation. In tolerances, each constraint is asked to hold by
    `margin`, and may fall short of that by `slack`.
    """
    ways = len(directions)
    state = ActiveSet(
        start.copy(),
        directions.copy(),
        np.zeros((ways, ways)),
        np.zeros((ways, start.size)),
        np.zeros(ways),
        np.zeros(ways),
    )
    point, count = state.point, 0
    grids = [search_grid(region.maps.shape[1], span[0], span[1]) for span in region.spans]
    for _ in range(_MOST_ROUNDS):
        moved = False
        for index in range(region.floors.size):
            normal = region.normals[index]
            tolerance = _tolerance(region.normals[index : index + 1], point, size)
            floor = region.floors[index] + margin * tolerance
            if np.dot(normal, point) < floor - slack * tolerance:
                moved, count = True, enforce(state, count, normal, floor)
                if count < 0:
                    return state, count
        for index in range(region.levels.size):
            series_map = region.maps[index]
            series, swing = np.dot(series_map, point), size
            for term in series[1:]:
                swing += abs(term)
            tolerance = _tolerance(series_map, point, swing)
            floor = region.levels[index] + margin * tolerance
            points, depths = low_points(series, grids[index], floor - slack * tolerance)
            for _ in range(points.size):
                deepest = np.argmin(depths)
                normal, depths[deepest] = _normal_at(series_map, points[deepest]), np.inf
                if np.dot(normal, point) < floor - slack * tolerance:
                    moved, count = True, enforce(state, count, normal, floor)
                    if count < 0:
                        return state, count
        if not moved:
            return state, count
        settle(state, count)
    return state, -1
