"""The compiled forms of the loops in `feet`."""

from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels import lanes
from polytame.kernels.compiled import kernel
from polytame.kernels.distance.feet import Series, foot, full_steps
from polytame.kernels.lanes import WIDTH, Lanes, read, write
from polytame.kernels.passes.moments import chebyshev_sums
from polytame.kernels.solvers import dense

_factorise, _invert = dense.factorise.compiled, dense.invert.compiled


def if_positive(test: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return lanes.where_positive(test, then, otherwise)


def held(values: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return lanes.minimum(lanes.maximum(values, low), high)


def largest(values: Lanes) -> Any:
    return lanes.greatest(values)


@kernel
def linearised_at_feet(
    series: Series, limits: Domain, x: Array, y: Array, x_sds: Array, y_variances: Array
) -> Array:
    found = np.empty((4, x.size))
    for start in range(0, x.size, WIDTH):
        own_x, own_y = read(x, start, x[start]), read(y, start, 0.0)
        results = foot(
            series, limits, own_x, own_y, read(x_sds, start, 0.0), read(y_variances, start, 1.0)
        )
        for index in range(4):
            write(found[index], start, results[index])
    return found


def all_feet(
    series: Series, limits: Domain, x: Array, y: Array, x_sds: Array, y_variances: Array
) -> Array:
    return linearised_at_feet(series, limits, x, y, x_sds, y_variances)


def by_moments(x: Array, y: Array, weights: Array, domain: Domain, degree: int) -> Any:
    sums = chebyshev_sums(x, y, weights, (1.0, 0.0, 1.0), domain, degree)
    factor, projection, _ = _factorise(sums, 0.0)
    return factor, projection, _invert(factor)


@kernel
def quick_start(
    steps: Array, domain: Domain, x: Array, y: Array, x_sds: Array, y_variances: Array, goal: float
) -> Array:
    return full_steps(steps, domain, x, y, x_sds, y_variances, goal)
