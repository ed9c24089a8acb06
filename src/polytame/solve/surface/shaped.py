"""The most probable surface that rises, falls or bends one way along some columns.

The exchange method imposes each shape at the points where it fails. What little is still lacking
is made up by a multiple of the column's own T₁ or T₂, so that the stored numbers pass the proof.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import PolytameError
from polytame.functions.boxes import Derivative, place_of_power
from polytame.kernels.solvers.exchange import Region
from polytame.polynomial.claims import SHAPES
from polytame.solve.constraints.projection import projected
from polytame.solve.surface.solution import SurfaceSolution

_MOST_ROUNDS, _NEW_POINTS = 40, 200
_TOLERANCE, _LEAST_TOLERANCE = 0.02, 1e-10  # of the column's standard error, and of y's variation
_SEARCH_EFFORT, _FINAL_EFFORT = 0.05, 0.5  # of that which a proof may take
_BINDING = 10.0  # in tolerances: points with less to spare are kept for the next round


@dataclass(frozen=True)
class _Requirement:
    """sign·derivative ≥ 0. The coefficient at `place` adds `gain` times itself to the derivative."""

    derivative: Derivative
    sign: int
    place: int
    gain: float


def shaped(solution: SurfaceSolution, shapes: Sequence[Sequence[str]]) -> SurfaceSolution:
    """`shapes` has the kinds for each column. The covariance stays that of the free surface, since
    a projection onto a convex set that holds the truth can only come nearer to it."""
    orders, mean = solution.orders, solution.coefficients
    asked = [(*SHAPES[kind], column) for column, kinds in enumerate(shapes) for kind in kinds]
    requirements = [  # bends first, since mending one changes the slopes
        _Requirement(Derivative(orders, j, order), sign, place_of_power(orders, j, order), order**2)
        for order, sign, j in sorted(asked, reverse=True)
        if order <= orders[:, j].max()
    ]
    root = solution.spread * np.sqrt(np.nan_to_num(solution.noise_variance))
    size = float(np.abs(mean[1:]).sum()) + np.linalg.norm(root[0])
    errors = [np.linalg.norm(root[each.place]) for each in requirements]
    tolerance = float(_TOLERANCE * min(errors, default=0.0) + _LEAST_TOLERANCE * size)
    point, normals = mean, np.empty((0, mean.size))
    for _ in range(_MOST_ROUNDS):
        failing = [_failing(each, point, tolerance) for each in requirements]
        if not sum(map(len, failing)):
            break
        normals = np.vstack([*failing, normals[normals @ point < _BINDING * tolerance]])
        point = _nearest(mean, solution.spread, normals)
    for each in requirements:
        point = _mended(each, point, tolerance)
    return replace(solution, coefficients=point)


def _failing(requirement: _Requirement, point: Array, tolerance: float) -> Array:
    """The normals of the constraint at points where it fails, the worst first."""
    derivative, sign = requirement.derivative, requirement.sign
    points = derivative.least(sign * point, -tolerance, _SEARCH_EFFORT).points
    normals = sign * derivative.rows(np.unique(points, axis=0))
    return np.asarray(normals[np.argsort(normals @ point)[:_NEW_POINTS]])


def _nearest(mean: Array, root: Array, normals: Array) -> Array:
    """In the posterior's own standard normal unknowns, so that its root may be singular."""
    count, whitened = root.shape[1], normals @ root
    lengths = np.linalg.norm(whitened, axis=1) + 1e-300
    floors = -(normals @ mean) / lengths
    none = np.empty((0, 1, count)), np.empty(0), np.empty((0, 2))
    region = Region(whitened / lengths[:, None], floors, *none)
    step = projected(np.zeros(count), np.eye(count), region, float(np.abs(floors).max()))
    return np.asarray(mean + root @ step)


def _mended(requirement: _Requirement, point: Array, tolerance: float) -> Array:
    derivative, sign, point = requirement.derivative, requirement.sign, point.copy()
    margin = max(tolerance, 100 * EPSILON * np.abs(point[1:]).sum())
    for attempt in range(_MOST_ROUNDS):
        bound = derivative.least(sign * point, 0.0, _FINAL_EFFORT).bound
        if bound >= 0:
            return point
        point[requirement.place] += sign * (margin * 2**attempt - bound) / requirement.gain
    raise PolytameError("The surface's shape could not be proved. Use a lower degree.")
