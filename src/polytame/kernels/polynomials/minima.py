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
    """Newton's method on the slope, which is negative at `left` and not at `right`.

    It cannot be `polynomial.brackets.solve`: the compiled exchange loop calls it in every round.
    """
    t, value = 0.5 * (left + right), 0.0
    for _ in range(50):
        value, slope, curvature = _with_derivatives(series, t)
        left, right = (t, right) if slope < 0.0 else (left, t)
        step = slope / curvature
        if abs(step) < 1e-13 or right - left < 1e-13:
            break
        t = t - step if left < t - step < right else 0.5 * (left + right)
    return t, value


@kernel
def low_points(series: Array, grid: Array, ceiling: float) -> tuple[Array, Array]:
    """The local minima on the grid's span, ends included, that lie below `ceiling`; and values."""
    values, slopes, curvatures = np.empty(grid.size), np.empty(grid.size), np.empty(grid.size)
    for start in range(0, grid.size, WIDTH):
        value, slope, curvature = _with_derivatives(series, read(grid, start, 0.0))
        write(values, start, value)
        write(slopes, start, slope)
        write(curvatures, start, curvature)
    points, depths, count = np.empty(grid.size + 1), np.empty(grid.size + 1), 0
    for cell in range(grid.size + 1):
        if cell == 0 or cell == grid.size:
            point, depth = grid[max(cell - 1, 0)], values[max(cell - 1, 0)]
        else:
            left, right, before, after = grid[cell - 1], grid[cell], slopes[cell - 1], slopes[cell]
            reach = (abs(before) + abs(after)) * (right - left)
            if min(values[cell - 1], values[cell]) - reach > ceiling:
                continue
            if (
                before * after > 0.0
                and before * curvatures[cell - 1] < 0.0 < after * curvatures[cell]
            ):
                # The slope nears zero inside the cell, and may cross it twice.
                turn = left + (right - left) * curvatures[cell - 1] / (
                    curvatures[cell - 1] - curvatures[cell]
                )
                if before < 0.0:
                    right, after = turn, _with_derivatives(series, turn)[1]
                else:
                    left, before = turn, _with_derivatives(series, turn)[1]
            if not before < 0.0 <= after:
                continue
            point, depth = _polish(series, left, right)
        if depth < ceiling:
            points[count], depths[count] = point, depth
            count += 1
    return points[:count], depths[:count]
