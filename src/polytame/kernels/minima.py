"""The low points of a Chebyshev series, found quickly and without proof."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import WIDTH, Lanes, fma, read, write

_POINTS_PER_DEGREE = 8


@inline
def _with_derivatives(series: Array, t: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The value and two derivatives, by Clenshaw's recurrence and its own derivatives."""
    zero, twice = t * 0.0, t + t
    value, slope, bend = (zero, zero), (zero, zero), (zero, zero)
    for k in range(series.size - 1, 0, -1):
        bend = fma(twice, bend[0], fma(slope[0], 4.0, -bend[1])), bend[0]
        slope = fma(twice, slope[0], fma(value[0], 2.0, -slope[1])), slope[0]
        value = fma(twice, value[0], series[k] - value[1]), value[0]
    return (
        fma(t, value[0], series[0] - value[1]),
        fma(t, slope[0], value[0] - slope[1]),
        fma(t, bend[0], 2.0 * slope[0] - bend[1]),
    )


@kernel
def search_grid(degree: int, low: float, high: float) -> Array:
    """Points from low to high, even in angle as a polynomial's waves are."""
    first, last = np.arccos(low), np.arccos(high)
    count = int(_POINTS_PER_DEGREE * degree * (first - last) / np.pi) + 8
    grid = np.empty(count + 1)
    for index in range(count + 1):
        grid[index] = min(max(np.cos(first + (last - first) * index / count), low), high)
    grid[0], grid[-1] = low, high
    return grid


@inline
def _polish(series: Array, left: float, right: float) -> tuple[float, float]:
    """Newton's method on the slope, which is negative at `left` and not at `right`."""
    t, value = 0.5 * (left + right), 0.0
    for _ in range(50):
        value, slope, bend = _with_derivatives(series, t)
        left, right = (t, right) if slope < 0.0 else (left, t)
        step = slope / bend
        if abs(step) < 1e-13 or right - left < 1e-13:
            break
        t = t - step if left < t - step < right else 0.5 * (left + right)
    return t, value


@kernel
def low_points(series: Array, grid: Array, ceiling: float) -> tuple[Array, Array]:
    """The local minima on the grid's span, ends included, that lie below `ceiling`; and values."""
    values, slopes = np.empty(grid.size), np.empty(grid.size)
    for start in range(0, grid.size, WIDTH):
        value, slope, _ = _with_derivatives(series, read(grid, start, 0.0))
        write(values, start, value)
        write(slopes, start, slope)
    points, depths, count = np.empty(grid.size + 1), np.empty(grid.size + 1), 0
    for right in range(grid.size + 1):
        left = right - 1
        if right == 0 or right == grid.size:
            point, depth = grid[max(left, 0)], values[max(left, 0)]
        elif slopes[left] < 0.0 <= slopes[right]:
            reach = (slopes[right] - slopes[left]) * (grid[right] - grid[left])
            if min(values[left], values[right]) - reach > ceiling:
                continue
            point, depth = _polish(series, grid[left], grid[right])
        else:
            continue
        if depth < ceiling:
            points[count], depths[count] = point, depth
            count += 1
    return points[:count], depths[:count]
