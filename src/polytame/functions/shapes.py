"""The shapes and bounds that a function keeps along one input, as claims to prove."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polytame.arrays import Domain
from polytame.polynomial.claims import (
    SHAPES,
    Claim,
    bound_claims,
    checked_pair,
    checked_shapes,
    shape_claim,
)

EVERYWHERE = (None, None)
# Rounded coefficients cannot put a turning point at exactly one x, so where opposite shapes meet,
# this share of the domain on each side is left out of the proof.
JUNCTION = 1e-7


@dataclass(frozen=True)
class Shape:
    """The curve is increasing, decreasing, convex or concave between two values of x.

    None in `on` stands for that end of the domain.

    Examples
    --------
    >>> import polytame as pt
    >>> peak = [pt.Shape("increasing", on=(None, 1)), pt.Shape("decreasing", on=(1, None))]
    >>> fit = pt.fit([0, 1, 2, 3], [0, 3, 4, 0], degree=2, constraints=peak)
    >>> round(fit.polynomial.extrema().maximum[0], 6)
    1.0
    """

    kind: str
    on: tuple[Any, Any] = EVERYWHERE

    def __post_init__(self) -> None:
        checked_shapes([self.kind])
        vars(self).update(on=EVERYWHERE if self.on is None else checked_pair(self.on, "on"))


@dataclass(frozen=True)
class Contrast:
    """Along one input, the first output of each pair minus its second has the shape `kind`.

    `scope` tells users which outputs these are.
    """

    input: int
    kind: str
    pairs: tuple[tuple[int, int], ...]
    scope: str


def are_opposed(first: Shape, second: Shape) -> bool:
    return first.kind != second.kind and SHAPES[first.kind][0] == SHAPES[second.kind][0]


def claims_on(
    domain: Domain, shapes: Sequence[Shape], bounds: Domain, junction: float = JUNCTION
) -> list[Claim]:
    """The statements that bounds and shapes make of a polynomial on this domain."""
    claims = bound_claims(bounds, domain)
    for shape in shapes:
        low, high = domain if shape.on == EVERYWHERE else shape.on
        gap = min(junction * (domain[1] - domain[0]), (high - low) / 4)
        opposite = [other.on for other in shapes if are_opposed(shape, other)]
        opposite = [on for on in opposite if on != EVERYWHERE]
        if gap and any(0 <= low - end < gap for _, end in opposite):
            low = max(low + gap, math.nextafter(low, high))
        if gap and any(0 <= start - high < gap for start, _ in opposite):
            high = min(high - gap, math.nextafter(high, low))
        claims.append(shape_claim(shape.kind, (low, high)))
    return claims
