"""The low points of a Chebyshev series, found quickly and without proof."""

import functools

import numpy as np

from polytame.arrays import Array
from polytame.kernels.deferred import shared
from polytame.kernels.double_double import Values

_POINTS_PER_DEGREE = 8


@functools.lru_cache(maxsize=8)
def _differentiation(size: int) -> Array:
    """Tₖ′ = 2k·(Tₖ₋₁ + Tₖ₋₃ + …), where T₀ counts half."""
    k = np.arange(size)
    matrix: Array = np.triu(2.0 * k * ((k - k[:, None]) % 2))
    matrix[0] /= 2
    return matrix


@shared("polytame.kernels.polynomials.derivatives:on_grid")
def _on_grid(series: Array, grid: Array) -> tuple[Array, Array, Array]:
    """The values and two derivatives."""
    slope = _differentiation(series.size) @ series
    curvature = _differentiation(series.size) @ slope
    # Angles are measured from the nearer end, where they are most accurate.
    k = np.arange(series.size)
    waves = np.cos(np.multiply.outer(np.arccos(np.abs(grid)), k))
    waves[..., 1::2] *= np.copysign(1.0, grid)[..., None]
    return waves @ series, waves @ slope, waves @ curvature


@shared("polytame.kernels.polynomials.derivatives:at_point")
def _at_point(series: Array, t: float) -> tuple[Values, Values, Values]:
    return _on_grid(series, np.asarray(t))


@shared()
def search_grid(degree: int, low: float, high: float) -> Array:
    """Points from low to high, even in angle as a polynomial's waves are."""
    first, last = np.arccos(low), np.arccos(high)
    count = int(_POINTS_PER_DEGREE * degree * (first - last) / np.pi) + 8
    grid = np.empty(count + 1)
    for index in range(count + 1):
        grid[index] = min(max(np.cos(first + (last - first) * index / count), low), high)
    grid[0], grid[-1] = low, high
    return grid


@shared()
def _polish(series: Array, left: float, right: float) -> tuple[float, float]:
    """Newton's method on the slope, which is negative at `left` and not at `right`.

    It cannot be `polynomial.brackets.solve`: the compiled exchange loop calls it in every round.
    """
    t, value = 0.5 * (left + right), 0.0
    for _ in range(50):
        value, slope, curvature = _at_point(series, t)
        left, right = (t, right) if slope < 0.0 else (left, t)
        step = slope / curvature
        if abs(step) < 1e-13 or right - left < 1e-13:
            break
        t = t - step if left < t - step < right else 0.5 * (left + right)
    return t, value


@shared()
def low_points(series: Array, grid: Array, ceiling: float) -> tuple[Array, Array]:
    """The local minima on the grid's span, ends included, that lie below `ceiling`; and values."""
    values, slopes, curvatures = _on_grid(series, grid)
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
                    right, after = turn, _at_point(series, turn)[1]
                else:
                    left, before = turn, _at_point(series, turn)[1]
            if not before < 0.0 <= after:
                continue
            point, depth = _polish(series, left, right)
        if depth < ceiling:
            points[count], depths[count] = point, depth
            count += 1
    return points[:count], depths[:count]
