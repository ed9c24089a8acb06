"""Continue a curve along straight lines outside its domain."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.compiled import kernel


@kernel
def follow_tangents(x: Array, domain: Domain, values: Domain, slopes: Domain, out: Array) -> bool:
    """Overwrite `out` where x is outside, with slopes per half-width; say if all is finite."""
    half_width, finite = 0.5 * domain[1] - 0.5 * domain[0], True
    for index in range(x.size):
        below, above = x[index] < domain[0], x[index] > domain[1]
        distance = (x[index] - (domain[0] if below else domain[1])) / half_width
        along = values[0] + slopes[0] * distance if below else values[1] + slopes[1] * distance
        out[index] = along if below | above else out[index]
        finite &= np.isfinite(out[index]) & np.isfinite(x[index])
    return finite
