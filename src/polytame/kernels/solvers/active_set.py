"""Goldfarb and Idnani's dual method: the nearest point that meets normalᵀ·c ≥ floor for each
constraint that has been shown to it so far.

Distance is ‖u‖ where c = start + uᵀ·directions. The first `count` rows of `directions` are kept
spanning the active normals, with directions·normalsᵀ = triangle; the others are the free ways.
"""

from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.kernels.deferred import shared
from polytame.kernels.solvers import vectors

_DEPENDENT = 1e-13  # a normal with a smaller free part lies in the span of the active ones


class ActiveSet(NamedTuple):
    point: Array
    directions: Array
    triangle: Array
    normals: Array
    floors: Array
    multipliers: Array


@shared()
def _release(state: ActiveSet, count: int, leaving: int) -> None:
    triangle = state.triangle
    for j in range(leaving, count - 1):
        state.floors[j], state.multipliers[j] = state.floors[j + 1], state.multipliers[j + 1]
        vectors.copy(state.normals[j], state.normals[j + 1])
        vectors.copy(triangle[: j + 2, j], triangle[: j + 2, j + 1])
    vectors.clear_subdiagonal(triangle, state.directions, leaving, count - 1)


@shared()
def _admit(state: ActiveSet, count: int, parts: Array, free: float) -> None:
    """Reflect the free directions so that only the first has a part along the new normal."""
    vectors.copy(state.triangle[:count, count], parts[:count])
    length = np.copysign(np.sqrt(free), parts[count])
    state.triangle[count, count] = -length
    parts[count] += length
    mirror = np.dot(parts[count:], state.directions[count:])
    vectors.subtract_outer(state.directions[count:], parts[count:], length * parts[count], mirror)


@shared()
def enforce(state: ActiveSet, count: int, normal: Array, floor: float) -> int:
    """Move until one more constraint holds. Returns the new count, or −1 if it never can."""
    multipliers, gained = state.multipliers, 0.0
    while True:
        parts = np.dot(state.directions, normal)
        free, whole = vectors.dot(parts[count:], parts[count:]), np.dot(parts, parts)
        independent = free > _DEPENDENT**2 * whole
        full_step = (floor - np.dot(normal, state.point)) / free if independent else np.inf
        # As the new multiplier grows the others change at these rates; one may reach zero first.
        rates = vectors.back_substituted(state.triangle, parts[:count])
        step, leaving = max(full_step, 0.0), -1
        for j in range(count - 1, -1, -1):
            if rates[j] > 0.0 and multipliers[j] < step * rates[j]:
                step, leaving = max(multipliers[j], 0.0) / rates[j], j
        if not step < np.inf:
            return -1
        if independent:
            vectors.add_multiple(state.point, step, np.dot(parts[count:], state.directions[count:]))
        vectors.add_multiple(multipliers[:count], -step, rates)
        gained += step
        if leaving < 0:
            _admit(state, count, parts, free)
            state.floors[count], multipliers[count] = floor, gained
            vectors.copy(state.normals[count], normal)
            return count + 1
        _release(state, count, leaving)
        count -= 1


@shared()
def settle(state: ActiveSet, count: int) -> None:
    """Undo the drift that rounding has caused along the active normals."""
    steps = np.empty(count)
    for j in range(count):
        steps[j] = state.floors[j] - np.dot(state.normals[j], state.point)
        steps[j] -= vectors.dot(state.triangle[:j, j], steps[:j])
        steps[j] /= state.triangle[j, j]
    for j in range(count):
        vectors.add_multiple(state.point, steps[j], state.directions[j])
