"""The one projection onto constraints: solved, checked for optimality, then proved."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.errors import PolytameError
from polytame.kernels.solvers import exchange
from polytame.kernels.solvers.active_set import ActiveSet
from polytame.kernels.solvers.dense import upper_inverse
from polytame.kernels.solvers.exchange import Region
from polytame.polynomial.certificate import Certificate

SLACKS = (1.0, 4.0, 30.0, 1e3)  # in tolerances: the shortfall allowed at each attempt
_NUDGES = tuple(3.0**k for k in range(14))  # in tolerances
_LONGEST_NUDGE = 1e-4  # of the function's size
_UNSEEN = 1e-6  # a squared distance in posterior standard deviations


@dataclass(frozen=True)
class Distance:
    """‖matrix·c − target‖², which is ‖u‖² above its least at c = centre + uᵀ·directions.

    A point whose distance is within `negligible` of the optimum's counts as optimal.
    """

    matrix: Array
    target: Array
    centre: Array
    directions: Array
    negligible: float

    def nearest(self, region: Region, size: float, slack: float) -> tuple[Array, Array] | None:
        """The region's nearest point, and the directions that it leaves free; None if unconfirmed.

        `size` is that of the function's variation.
        """
        directions = np.ascontiguousarray(self.directions)
        state, count = exchange.project(self.centre, directions, region, size, slack, 0.0)
        if count < 0 or not self._is_optimal(state, count):
            return None
        return state.point, state.directions[count:]

    def _is_optimal(self, state: ActiveSet, count: int) -> bool:
        """Whether the duality gap, worked afresh from the matrix and target, is negligible."""
        point, normals = state.point, state.normals[:count]
        multipliers = np.maximum(state.multipliers[:count], 0.0)
        misfit = self.matrix @ point - self.target
        imbalance = self.directions @ (misfit @ self.matrix - multipliers @ normals)
        gap = imbalance @ imbalance + 2 * multipliers @ (normals @ point - state.floors[:count])
        rounding = 1e-13 * np.abs(self.matrix) @ np.abs(point)
        return bool(gap <= 1e-7 * misfit @ misfit + rounding @ rounding + self.negligible)


def projected(mean: Array, root: Array, region: Region, size: float) -> Array:
    """The region's most probable point, under a normal distribution of full rank.

    Coefficients that no constraint touches follow the others as their correlation says.
    """
    touched = np.flatnonzero(region.normals.any(axis=0) | region.maps.any(axis=(0, 1)))
    found, move = nearest_move(mean[touched], root[touched], _among(region, touched), size)
    point = mean + root @ move
    point[touched] = found
    return np.asarray(point)


def nearest_move(mean: Array, root: Array, region: Region, size: float) -> tuple[Array, Array]:
    """The region's most probable point, and the shortest u for which it is mean + root·u."""
    rotation, triangle = np.linalg.qr(root.T)
    whitening = upper_inverse(triangle).T
    distance = Distance(whitening, whitening @ mean, mean, triangle, _UNSEEN)
    for slack in SLACKS:
        if found := distance.nearest(region, size, slack):
            return found[0], rotation @ (whitening @ (found[0] - mean))
    raise PolytameError("No optimum could be confirmed under the shapes. Use fewer, or a degree.")


def proved(
    optimum: Array,
    region: Region,
    size: float,
    directions: Array,
    prove: Callable[[Array], Certificate],
    domain: Domain = (-1.0, 1.0),
) -> Array | None:
    """Nudge an optimum inside its inequalities, until its stored numbers pass the proof.

    The nudge is the least in these `directions`. None means that the region has no room.
    """
    reach, failures = _LONGEST_NUDGE * (size + np.abs(optimum).max()), list[float]()
    for slack in _NUDGES:
        searched = _with_closer_looks(region, failures) if failures else region
        state, count = exchange.project(optimum, directions, searched, size, slack, 2 * slack)
        if count < 0 or np.abs(state.point - optimum).max() > reach:
            break
        if proof := prove(state.point):
            return state.point
        if proof.point is not None:
            low, high = 0.5 * domain[0], 0.5 * domain[1]
            failures.append(2 * (0.5 * proof.point - low) / (high - low) - 1)
    return None


def is_empty(region: Region, directions: Array) -> bool:
    """Whether no combination of these directions, of a sensible size, lies in the region."""
    levels = np.abs(np.concatenate([region.floors, region.levels, [0.0]]))
    origin, directions = np.zeros(directions.shape[1]), np.ascontiguousarray(directions)
    state, count = exchange.project(origin, directions, region, 0.0, SLACKS[-1], 0.0)
    return bool(count < 0 or np.abs(state.point).max() > 1e9 * levels.max())


def _among(region: Region, kept: Indices) -> Region:
    normals, maps = (part.take(kept, axis=-1) for part in (region.normals, region.maps))
    return region._replace(normals=normals, maps=maps)


def _with_closer_looks(region: Region, points: list[float]) -> Region:
    """Each claim again, on short spans beside these points, where the search is then finer."""
    step = 1 / (8 * region.maps.shape[1])
    spans = [
        (index, low, high)
        for index, (first, last) in enumerate(region.spans.tolist())
        for t in points
        for low, high in [(max(t - step, first), t), (t, min(t + step, last))]
        if first <= low < high <= last
    ]
    again = [*range(len(region.spans)), *(index for index, _, _ in spans)]
    return region._replace(
        maps=region.maps[again],
        levels=region.levels[again],
        spans=np.vstack([region.spans, *(span[1:] for span in spans)]),
    )
