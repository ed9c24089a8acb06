"""Continue polynomials along straight lines outside their domain."""

import math

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.deferred import deferred


def _follow_tangents(
    x: Array, domain: Domain, values: Array, slopes: Array, unit: float, out: Array
) -> bool:
    finite = True
    for k in range(len(out)):
        row, first, last = out[k], (values[0, k], slopes[0, k]), (values[1, k], slopes[1, k])
        for i in range(x.size):
            below, above = x[i] < domain[0], x[i] > domain[1]
            distance = (x[i] - (domain[0] if below else domain[1])) / unit
            along = first[0] + first[1] * distance if below else last[0] + last[1] * distance
            row[i] = along if below | above else row[i]
            finite &= math.isfinite(row[i]) & math.isfinite(x[i])
    return finite


@deferred(lambda *arguments: 2e-5 + 5e-9 * arguments[-1].size, _follow_tangents)
def follow_tangents(
    x: Array, domain: Domain, values: Array, slopes: Array, unit: float, out: Array
) -> bool:
    """Overwrite out[k, i] where xᵢ is outside, and say whether x and `out` are then finite.

    `values` and `slopes` have a row for each end and a column for each k. Slopes are per `unit`.
    """
    out = out[:, : x.size]  # its rows may be padded
    for end, outside in enumerate((x < domain[0], x > domain[1])):
        distances = (x[outside] - domain[end]) / unit
        out[:, outside] = values[end, :, None] + slopes[end, :, None] * distances
    return bool(np.isfinite(out).all() and np.isfinite(x).all())
