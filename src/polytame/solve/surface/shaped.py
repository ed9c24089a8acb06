"""The most probable surface that rises or falls along some columns.

The exchange method imposes each shape at the points where it fails. What little is still lacking
is made up by a multiple of the column's own T₁, so that the stored numbers pass the proof.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import PolytameError
from polytame.functions.boxes import Slope
from polytame.functions.shapes import Shape
from polytame.kernels.solvers.exchange import Region
from polytame.polynomial.claims import SHAPES
from polytame.solve.constraints.projection import projected
from polytame.solve.surface.solution import SurfaceSolution

_MOST_ROUNDS, _MOST_SEARCHES = 60, 4
_STARTS, _SWEEPS = 200, 2
_TOLERANCE, _LEAST_TOLERANCE = 0.002, 1e-10  # of the mean slope's standard error, and y's variation
_EFFORT = 0.5  # of that which a proof may take
# A slope is asked to hold by a share of its own standard error, which grows while it is in doubt.
_FIRST_MARGIN, _WIDEST_MARGIN, _GROWTH, _LEAP = 1e-3, 0.5, 1.5, 5.0
_BINDING = 1.0  # in standard errors: points with less to spare are kept for the next round


@dataclass(frozen=True)
class _Requirement:
    """sign·slope ≥ 0. The coefficient at `place` is that of the column's own T₁."""

    slope: Slope
    sign: int
    place: int


def shaped(solution: SurfaceSolution, shapes: Sequence[Sequence[Shape]]) -> SurfaceSolution:
    """`shapes` has those of each column. The covariance stays that of the free surface, since
    a projection onto a convex set that holds the truth can only come nearer to it."""
    orders, mean = solution.orders, solution.coefficients
    lines = np.flatnonzero(orders.sum(axis=1) == 1)
    requirements = [
        _Requirement(Slope(orders, column), SHAPES[shape.kind][1], int(place))
        for place, column in zip(lines, orders[lines].argmax(axis=1), strict=True)
        for shape in shapes[column]
    ]
    size = float(np.abs(mean[1:]).sum()) + EPSILON * abs(mean[0]) + 1e-200
    root = solution.spread * max(np.sqrt(np.nan_to_num(solution.noise_variance)), EPSILON * size)
    error = min((np.linalg.norm(root[each.place]) for each in requirements), default=0.0)
    tolerance = float(_TOLERANCE * error + _LEAST_TOLERANCE * size)
    point, normals = mean, np.empty((0, mean.size))
    margin, searches_left = _FIRST_MARGIN, _MOST_SEARCHES
    rng = np.random.default_rng(0)
    for _ in range(_MOST_ROUNDS):
        starts = np.cos(np.pi * rng.random((_STARTS, orders.shape[1])))
        found = [_low_normals(each, point, starts) for each in requirements]
        low = np.vstack([normals[:0], *found])
        if not len(low := low[low @ point < -tolerance]):
            found = [_doubted_normals(each, point, tolerance) for each in requirements]
            low, searches_left = np.vstack([low, *found]), searches_left - 1
            if not len(low) or not searches_left:
                break
            margin *= _LEAP
        spare = normals @ point - _BINDING * np.linalg.norm(normals @ root, axis=1)
        normals = np.vstack([low[np.argsort(low @ point)], normals[spare < tolerance]])
        point = _nearest(mean, root, normals, min(margin, _WIDEST_MARGIN))
        margin *= _GROWTH
    for each in requirements:
        point = _mended(each, point, tolerance)
    return replace(solution, coefficients=point)


def _low_normals(requirement: _Requirement, point: Array, starts: Array) -> Array:
    """Of the constraint at the slope's local minima."""
    slope, sign = requirement.slope, requirement.sign
    return sign * slope.rows(np.unique(slope.descended(sign * point, starts, _SWEEPS), axis=0))


def _doubted_normals(requirement: _Requirement, point: Array, tolerance: float) -> Array:
    """Of the constraint where a search of the whole domain cannot confirm it."""
    slope, sign = requirement.slope, requirement.sign
    points = slope.least(sign * point, -tolerance, _EFFORT).points
    return sign * slope.rows(np.unique(points[: 2 * _STARTS], axis=0))


def _nearest(mean: Array, root: Array, normals: Array, margin: float) -> Array:
    """In the posterior's own standard normal unknowns, so that its root may be singular."""
    count, whitened = root.shape[1], normals @ root
    errors = np.linalg.norm(whitened, axis=1) + 1e-300
    floors = margin - (normals @ mean) / errors
    none = np.empty((0, 1, count)), np.empty(0), np.empty((0, 2))
    region = Region(whitened / errors[:, None], floors, *none)
    step = projected(np.zeros(count), np.eye(count), region, float(np.abs(floors).max()))
    return np.asarray(mean + root @ step)


def _mended(requirement: _Requirement, point: Array, tolerance: float) -> Array:
    slope, sign, point = requirement.slope, requirement.sign, point.copy()
    for attempt in range(_MOST_ROUNDS):
        if (bound := slope.least(sign * point, 0.0, _EFFORT).bound) >= 0:
            return point
        point[requirement.place] += sign * (tolerance * 2**attempt / 100 - bound)
    raise PolytameError("The surface's shape could not be proved. Use a lower degree.")
