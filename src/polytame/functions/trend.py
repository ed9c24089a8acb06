"""How an automatic fit goes on beyond its domain: a few straight lines from each end."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from polytame.arrays import Array, Domain
from polytame.functions.factor import Tangents
from polytame.polynomial.claims import Claim

MOST_BENDS = 64

_Line = tuple[float, float]  # where it starts, and its slope


@dataclass(frozen=True)
class TrendLines:
    """Lines that start from the curve's value at one end, and meet at the `bends`.

    Bends are rising distances from that end, in half-widths of the domain. Each line's slope is
    its rise over one half-width outwards.
    """

    bends: tuple[float, ...]
    slopes: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Ramp:
    """What one input of a sum of blocks adds to each output, outwards from an end of its range.

    That is nothing as far as `start`, then a straight line, which stays level from `stop` on.
    """

    column: int
    start: float
    stop: float
    slopes: Array

    def rises(self, numbers: Array) -> Array:
        """Rows by outputs."""
        low, high = sorted((self.start, self.stop))
        return np.outer(numbers.clip(low, high) - self.start, self.slopes)


def chained(
    tangents: Tangents, trends: Sequence[TrendLines], claims: Sequence[Claim], whole: Domain
) -> Tangents:
    """The lines of both trends, or the tangents of one polynomial if there are none.

    Shapes are imposed here, so they hold whatever a trend says, and rounding cannot tip a level
    tangent the wrong way. `whole` is the domain in the claims' own variable.
    """
    ends = []
    for end, (side, tangent) in enumerate(zip((-1, 1), tangents.slopes[:, 0], strict=True)):
        trend = trends[end] if trends else TrendLines((), (side * tangent,))
        reaching = [claim for claim in claims if claim.interval[end] == whole[end]]
        slopes = _shaped([side * slope for slope in trend.slopes], tangent, side, reaching)
        starts = [tangents.domain[end] + side * tangents.unit * bend for bend in trend.bends]
        ends.append(list(zip([tangents.domain[end], *starts], slopes, strict=True)))
    return _from_first(ends[0], ends[1], tangents.values, tangents.unit)


def _shaped(slopes: list[float], tangent: float, side: int, claims: list[Claim]) -> list[float]:
    """The slopes along x of the lines from one end, made to keep the shapes there."""
    for claim in sorted(claims, key=lambda claim: -claim.order):
        if claim.order == 2:
            steeper = max if claim.sign == side else min
            slopes = list(accumulate(slopes, steeper, initial=tangent))[1:]
        elif claim.order == 1:
            slopes = [claim.sign * max(claim.sign * slope, 0.0) for slope in slopes]
    return slopes


def _from_first(below: list[_Line], above: list[_Line], values: Array, unit: float) -> Tangents:
    """The end with fewer lines repeats its last."""
    (low, first), (high, last) = below[0], above[0]
    lines = Tangents((low, high), values, np.array([[first], [last]]), unit)
    if len(below) == len(above) == 1:
        return lines
    below, above = below[1:] or below, above[1:] or above
    reached = values.T.copy()  # rounded as they are along the lines, so that there is no step
    with np.errstate(over="ignore", invalid="ignore"):
        lines.follow(np.array([below[0][0], above[0][0]]), reached)
    return lines._replace(onward=_from_first(below, above, reached.T.copy(), unit))
