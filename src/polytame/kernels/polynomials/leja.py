"""Leja points: the rows that Gaussian elimination would pivot on in a Vandermonde matrix."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.compiled import kernel
from polytame.kernels.lanes import WIDTH, greatest, maximum, read, repeat, write


@kernel
def leja_points(x: Array, weights: Array, count: int) -> tuple[Array, Array]:
    distances = np.sqrt(weights) if weights.size else np.ones(x.size)
    points, point_weights = np.empty(count), np.ones(count)
    furthest = distances.max()
    for found in range(count):
        if furthest == 0.0:
            return points[:found], point_weights[:found]
        index = 0
        while distances[index] != furthest:
            index += 1
        points[found] = x[index]
        if weights.size:
            point_weights[found] = weights[index]
        largest, shrink = repeat(0.0), 1.0 / max(furthest, 1e-308)
        for start in range(0, x.size, WIDTH):
            gaps = abs(read(x, start, 0.0) - x[index])
            updated = read(distances, start, 0.0) * shrink * gaps
            write(distances, start, updated)
            largest = maximum(updated, largest)
        furthest = greatest(largest)
    return points, point_weights
