"""Fits to values on an even grid, in as many bits as they need.

The linear algebra is in integers, so only the function's values are rounded. Everything here
runs under the lock that `taylor` holds on mpmath's precision.
"""

import itertools
import math
import operator
from dataclasses import dataclass
from typing import Any

from flint import fmpz_poly
from mpmath import ldexp, mag, mp, mpf

from polytame.series.taylor.function import SampledFunction


@dataclass(frozen=True)
class Grid:
    """Where to sample: around the point (side 0) or to one side, with or without the point."""

    f: SampledFunction
    at: Any  # anything that mpmath can evaluate at any precision
    side: int
    with_centre: bool

    def nodes(self, count: int) -> range:
        """Integers two apart. Around zero they are lopsided, so that a kink cannot cancel out."""
        first = (0 if self.side else -2 * (count // 2 - 1)) + (not self.with_centre)
        return range(first, first + 2 * count, 2)

    def unit(self, count: int, depth: int) -> Any:
        """The step that keeps the nodes within 2**-depth of the point."""
        return ldexp(self.side or 1, -depth - (2 * count).bit_length())

    def values(self, nodes: range, unit: Any) -> list[Any] | None:
        with mp.extraprec(max(0, mag(mp.convert(self.at)) - mag(unit))):
            steps = itertools.repeat(nodes.step * unit, len(nodes) - 1)
            first = mp.convert(self.at) + nodes[0] * unit
            return self.f.precise(itertools.accumulate(steps, initial=first))

    def required_values(self, nodes: range, unit: Any) -> list[Any]:
        values = self.values(nodes, unit)
        if values is None:
            raise self.f.undefined()
        return values


def joint_fit(grid: Grid, order: int, depth: int, bits: int, spare: int, mirror: int) -> list[Any]:
    """One polynomial on one interval, whose surplus terms absorb the rest of the series.

    It aims at `bits` bits for a function that is smooth within 2**-depth of the point, and
    carries `spare` more against rounding. `mirror` is -1 to reflect the nodes.
    """
    surplus = 8 + math.isqrt(bits * (order + 1)) // 3
    count, narrowing = order + 1 + surplus, bits // surplus + 2
    nodes = grid.nodes(count)
    unit = mirror * grid.unit(count, depth + narrowing)
    with mp.workprec(bits + spare + order * (narrowing + count.bit_length()) + 2 * count):
        powers = _interpolate(nodes, grid.required_values(nodes, unit), order + 1)
        sign, shift = int(mp.sign(unit)), 1 - mag(unit)
        return [ldexp(value * sign**k, shift * k) for k, value in enumerate(powers)]


def nested_fit(grid: Grid, order: int, depth: int, bits: int, spare: int, mirror: int) -> list[Any]:
    """One coefficient at a time from the running residual, each on its own interval.

    Step k fits x**k, with higher powers to absorb the rest of the series, and keeps only the
    first. Its error is magnified by every later step, so lower orders get narrower intervals.
    """
    count = order + 12
    nodes = Grid(grid.f, grid.at, grid.side, with_centre=False).nodes(count)
    inner = (2 * count).bit_length()
    narrowings: dict[int, int] = {}
    for k in range(order, -1, -1):
        magnified = max(((j - k) * (n + inner) for j, n in narrowings.items()), default=0)
        narrowings[k] = (bits + magnified) // count + 2
    needed = max(count * n + k * (n + inner) for k, n in narrowings.items())
    coefficients: list[Any] = []
    with mp.workprec(needed + spare + 2 * count):
        for k in range(order + 1):
            unit = mirror * grid.unit(count, depth + narrowings[k])
            ratios = []
            for node, value in zip(nodes, grid.required_values(nodes, unit), strict=True):
                x, fitted = node * unit, mpf(0)
                for coefficient in reversed(coefficients):
                    fitted = fitted * x + coefficient
                ratios.append((value - fitted) / x**k)
            coefficients += _interpolate(nodes, ratios, 1)
    return coefficients


def differences(values: list[Any], times: int) -> list[Any]:
    """Take forward differences so many times."""
    for _ in range(times):
        values = list(map(operator.sub, values[1:], values))
    return values


def _interpolate(nodes: range, values: list[Any], count: int) -> list[Any]:
    """The first `count` power coefficients of the polynomial through the values."""
    if not any(values):
        return [mpf(0)] * count
    shift = mp.prec - max(map(mag, values))
    row = [int(ldexp(value, shift)) for value in values]
    leading = []
    while row:
        leading.append(row[0])
        row = differences(row, 1)
    # Newton's form, the sum of leading[j] * (t - t_0)...(t - t_(j-1)) / (2**j * j!), by Horner's
    # rule over a common denominator.
    powers, denominator = fmpz_poly([leading[-1]]), 1
    for j in range(len(nodes) - 2, -1, -1):
        denominator *= 2 * (j + 1)
        powers = powers.mul_low(fmpz_poly([-nodes[j], 1]), count)
        powers[0] += leading[j] * denominator
    factor = ldexp(1 / mpf(denominator), -shift)
    return [factor * int(powers[k]) for k in range(count)]
