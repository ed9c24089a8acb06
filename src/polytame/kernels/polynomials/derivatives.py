"""The compiled forms of the values that `minima` searches."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.compiled import inline
from polytame.kernels.lanes import WIDTH, Lanes, fma, read, write


@inline
def _with_derivatives(series: Array, t: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The value and two derivatives, by Clenshaw's recurrence and its own derivatives."""
    zero, twice = t * 0.0, t + t
    value, slope, curvature = (zero, zero), (zero, zero), (zero, zero)
    for k in range(series.size - 1, 0, -1):
        curvature = fma(twice, curvature[0], fma(slope[0], 4.0, -curvature[1])), curvature[0]
        slope = fma(twice, slope[0], fma(value[0], 2.0, -slope[1])), slope[0]
        value = fma(twice, value[0], series[k] - value[1]), value[0]
    return (
        fma(t, value[0], series[0] - value[1]),
        fma(t, slope[0], value[0] - slope[1]),
        fma(t, curvature[0], 2.0 * slope[0] - curvature[1]),
    )


def at_point(series: Array, t: float) -> tuple[float, float, float]:
    return _with_derivatives(series, t)


def on_grid(series: Array, grid: Array) -> tuple[Array, Array, Array]:
    values, slopes, curvatures = np.empty(grid.size), np.empty(grid.size), np.empty(grid.size)
    for start in range(0, grid.size, WIDTH):
        value, slope, curvature = _with_derivatives(series, read(grid, start, 0.0))
        write(values, start, value)
        write(slopes, start, slope)
        write(curvatures, start, curvature)
    return values, slopes, curvatures
