"""The compiled forms of `lookup`. Even buckets spare unsorted points a long bisection."""

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.kernels.compiled import inline, kernel

_MOST_BUCKETS = 65_536


@inline
def _bucket(x: float, low: float, stretch: float, count: int) -> int:
    place = (x - low) * stretch
    return int(min(place, count - 1)) if place > 0 else 0


@kernel
def cells_of(edges: Array, x: Array, usual: Domain) -> Indices:
    count = min(x.size + 1, max(2 * edges.size, 8192), _MOST_BUCKETS)
    stretch, starts = 0.5 * count / (0.5 * usual[1] - 0.5 * usual[0]), np.zeros(count + 1, np.intp)
    for edge in edges:
        starts[_bucket(edge, usual[0], stretch, count) + 1] += 1
    for bucket in range(count):
        starts[bucket + 1] += starts[bucket]
    cells, padded = np.empty(x.size, np.intp), np.append(edges, np.inf)
    for i in range(x.size):  # apart from the search, so that it is vectorised
        cells[i] = _bucket(x[i], usual[0], stretch, count)
    for i in range(x.size):
        first, last = starts[np.uintp(cells[i])], starts[np.uintp(cells[i] + 1)]
        while last - first > 1:
            middle = (first + last) // 2
            first, last = (middle, last) if padded[middle] < x[i] else (first, middle)
        cells[i] = first + (padded[np.uintp(first)] < x[i])  # no branch to mispredict
    return cells


@kernel
def grouped(cells: Indices, count: int) -> tuple[Indices, Indices]:
    places, previous, is_sorted = np.zeros(count + 1, np.intp), 0, True
    for cell in cells:
        places[np.uintp(cell + 1)] += 1
        is_sorted &= cell >= previous
        previous = cell
    places = places.cumsum()
    ends, order = places[1:].copy(), np.empty(0 if is_sorted else cells.size, np.intp)
    for i in range(order.size):
        own = np.uintp(cells[i])
        order[np.uintp(places[own])] = i
        places[own] += 1
    return order, ends


@kernel
def interpolated(knots: Array, values: Array, x: Array, cells: Indices) -> Array:
    found = np.empty(x.size)
    for i in range(x.size):
        left, right = max(cells[i] - 1, 0), min(cells[i], knots.size - 1)
        share = (x[i] - knots[left]) / (knots[right] - knots[left]) if left < right else 0.0
        found[i] = values[left] + share * (values[right] - values[left])
    return found


@kernel
def clip_reaches(ranges: Array, cells: Indices, values: Array, reaches: Array) -> None:
    for i in range(values.size):
        value, cell = values[i], cells[i]
        below = min(max(reaches[0, i], value - ranges[cell, 1]), value - ranges[cell, 0])
        above = min(max(reaches[1, i], ranges[cell, 2] - value), ranges[cell, 3] - value)
        reaches[0, i], reaches[1, i] = max(below, 0.0), max(above, 0.0)
