"""Goldfarb and Idnani's dual method: the nearest point that meets normalᵀ·c ≥ floor for each
constraint that has been shown to it so far.

Distance is ‖u‖ where c = start + uᵀ·directions. The first `count` rows of `directions` are kept
spanning the active normals, with directions·normalsᵀ = triangle; the others are the free ways.
"""

from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.kernels.compiled import inline, kernel

_DEPENDENT = 1e-13  # a normal with a smaller free part lies in the span of the active ones


class ActiveSet(NamedTuple):
    point: Array
    directions: Array
    triangle: Array
    normals: Array
    floors: Array
    multipliers: Array


@inline
def _add_multiple(target: Array, multiple: float, source: Array) -> None:
    for index in range(target.size):
        target[index] += multiple * source[index]


@inline
def _rotate(first: Array, second: Array, cosine: float, sine: float) -> None:
    for index in range(first.size):
        a, b = first[index], second[index]
        first[index], second[index] = cosine * a + sine * b, cosine * b - sine * a


@inline
def _release(state: ActiveSet, count: int, leaving: int) -> None:
    triangle = state.triangle
    for j in range(leaving, count - 1):
        state.floors[j], state.multipliers[j] = state.floors[j + 1], state.multipliers[j + 1]
        for i in range(state.point.size):
            state.normals[j, i] = state.normals[j + 1, i]
        for i in range(j + 2):
            triangle[i, j] = triangle[i, j + 1]
    for j in range(leaving, count - 1):
        length = np.hypot(triangle[j, j], triangle[j + 1, j])
        cosine, sine = triangle[j, j] / length, triangle[j + 1, j] / length
        _rotate(triangle[j, j : count - 1], triangle[j + 1, j : count - 1], cosine, sine)
        _rotate(state.directions[j], state.directions[j + 1], cosine, sine)


@inline
def _admit(state: ActiveSet, count: int, parts: Array, free: float) -> None:
    """Reflect the free directions so that only the first has a part along the new normal."""
    for i in range(count):
        state.triangle[i, count] = parts[i]
    length = np.copysign(np.sqrt(free), parts[count])
    state.triangle[count, count] = -length
    parts[count] += length
    mirror = np.dot(parts[count:], state.directions[count:])
    for i in range(count, parts.size):
        _add_multiple(state.directions[i], -parts[i] / (length * parts[count]), mirror)


@kernel
def enforce(state: ActiveSet, count: int, normal: Array, floor: float) -> int:
    """Move until one more constraint holds. Returns the new count, or −1 if it never can."""
    multipliers, gained = state.multipliers, 0.0
    while True:
        parts = np.dot(state.directions, normal)
        free, whole = 0.0, np.dot(parts, parts)
        for i in range(count, parts.size):
            free += parts[i] ** 2
        independent = free > _DEPENDENT**2 * whole
        full_step = (floor - np.dot(normal, state.point)) / free if independent else np.inf
        # As the new multiplier grows the others change at these rates; one may reach zero first.
        rates, step, leaving = parts[:count].copy(), max(full_step, 0.0), -1
        for j in range(count - 1, -1, -1):
            for k in range(j + 1, count):
                rates[j] -= state.triangle[j, k] * rates[k]
            rates[j] /= state.triangle[j, j]
            if rates[j] > 0.0 and multipliers[j] < step * rates[j]:
                step, leaving = max(multipliers[j], 0.0) / rates[j], j
        if not step < np.inf:
            return -1
        if independent:
            _add_multiple(state.point, step, np.dot(parts[count:], state.directions[count:]))
        _add_multiple(multipliers[:count], -step, rates)
        gained += step
        if leaving < 0:
            _admit(state, count, parts, free)
            state.floors[count], multipliers[count] = floor, gained
            for i in range(normal.size):
                state.normals[count, i] = normal[i]
            return count + 1
        _release(state, count, leaving)
        count -= 1


@kernel
def settle(state: ActiveSet, count: int) -> None:
    """Undo the drift that rounding has caused along the active normals."""
    steps = np.empty(count)
    for j in range(count):
        steps[j] = state.floors[j] - np.dot(state.normals[j], state.point)
        for i in range(j):
            steps[j] -= state.triangle[i, j] * steps[i]
        steps[j] /= state.triangle[j, j]
    for j in range(count):
        _add_multiple(state.point, steps[j], state.directions[j])
