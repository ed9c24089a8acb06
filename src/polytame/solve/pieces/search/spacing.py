"""What the spacing of x suggests: a logarithm where rows crowd an end, and gaps."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.functions.warps import Logarithm

_CROWDED = 0.025  # of the interval, if a quarter of the x lie within that of an end
_INNER_SHARE = 0.05  # of the x, whose spread sets how far off the logarithm's origin lies
_NEAR_ZERO = 100.0  # the factor within which that origin is taken to be 0
_GAP, _NEIGHBOURS = 15.0, 10  # a gap is so many times the mean spacing of so many x beside it
_WIDE = 0.2  # of the range, for a gap to part clusters


def logarithms_for(x: Array, interval: Domain) -> list[Logarithm]:
    """One for each end that these rising x crowd."""
    found = []
    for side, end, inward in ((1, interval[0], x), (-1, interval[1], x[::-1])):
        if x.size < 4:
            break
        near = abs(inward[max(int(_INNER_SHARE * x.size), 1)] / 2 - end / 2)
        quartile = abs(inward[x.size // 4 + 1] / 2 - end / 2)
        if quartile < _CROWDED * (interval[1] / 2 - interval[0] / 2):
            is_zero = 1 / _NEAR_ZERO < side * end / 2 / near < _NEAR_ZERO
            found.append(Logarithm(0.0 if is_zero else float(end - 2 * side * near), side))
    return found


def evenest(x: Array) -> Array:
    """These rising x, or a logarithm of them, whichever is spaced more evenly."""
    variables = [x / 2, *(warp(x) for warp in logarithms_for(x, (x[0], x[-1])))]
    if len(variables) == 1:
        return variables[0]
    with np.errstate(divide="ignore"):
        return max(variables, key=lambda u: np.log(np.diff(u) / (u[-1] - u[0])).sum())


def is_uneven(x: Array, rows: Array) -> bool:
    """Whether cells of so many rows, at these rising x, could hold a crowd or distant clusters."""
    half, shares = x / 2, np.cumsum(rows) / rows.sum()
    low, high = half[shares.searchsorted([0.25, 0.75])]
    span = half[-1] - half[0]
    is_crowded = min(low - half[0], high - low, half[-1] - high) < _CROWDED * span
    return bool(is_crowded or np.diff(half).max() > _WIDE * span)


def is_gap(u: Array, cut: int) -> bool:
    """Whether the step to `u[cut]` is far longer than those on one side of it."""
    sides = u[max(cut - _NEIGHBOURS - 1, 0) : cut], u[cut : cut + _NEIGHBOURS + 1]
    spacings = [(side[-1] - side[0]) / (side.size - 1) for side in sides if side.size > 2]
    spacing = max(min(spacings, default=np.inf), min(1 / u.size, _WIDE / _GAP) * (u[-1] - u[0]))
    return bool(u[cut] - u[cut - 1] > _GAP * spacing)


def clusters_of(x: Array) -> list[Array]:
    """Each run of x between wide gaps, in its evenest variable."""
    u = evenest(x)
    if x.size > 1:
        cut = int(np.diff(u).argmax()) + 1
        if u[cut] - u[cut - 1] > _WIDE * (u[-1] - u[0]) and is_gap(u, cut):
            return [*clusters_of(x[:cut]), *clusters_of(x[cut:])]
    return [u]
