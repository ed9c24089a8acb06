"""Proofs of shape, in rational arithmetic on the stored numbers.

A polynomial lies within the hull of its Bernstein coefficients, so it is non-negative on any piece
where they are. Floats only suggest where to cut the interval into pieces; they prove nothing.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from polytame.arrays import Array
from polytame.kernels.minima import low_points, search_grid
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.claims import Claim
from polytame.polynomial.convert import conversion_matrix, derivative
from polytame.polynomial.exact import Powers, Rational

_PATIENCE = 24  # halvings before a root is suspected of being multiple


@dataclass(frozen=True)
class Certificate:
    """True if every claim is proved. If not, `failure` names one that fails, and `point` where."""

    claims: tuple[Claim, ...]
    failure: str | None = None
    point: float | None = None

    def __bool__(self) -> bool:
        return self.failure is None

    def __repr__(self) -> str:
        if self.failure is not None:
            where = "" if self.point is None else f" at x = {self.point!r}"
            return f"<Certificate: not {self.failure}{where}>"
        proved = [f"{c.name} on [{c.interval[0]:.12g}, {c.interval[1]:.12g}]" for c in self.claims]
        return f"<Certificate: proved {'; '.join(proved) or 'all that was asked'}>"


def certify(frame: Basis, coefficients: Array, claims: Iterable[Claim]) -> Certificate:
    claims = tuple(claims)
    if not claims:
        return Certificate(claims)
    poly, (origin, unit) = exact.to_own_powers(frame, coefficients), exact.variable_of(frame)
    for claim in claims:
        tested = poly - exact.rational(claim.level)
        for _ in range(claim.order):
            tested = tested.derivative()
        low, high = ((exact.rational(end) - origin) / unit for end in claim.interval)
        cuts = [cut for cut in _tight_points(frame, coefficients, claim) if low < cut < high]
        point = negative_point(tested * claim.sign, [low, *cuts, high])
        if point is not None:
            return Certificate(claims, claim.name, float(exact.rounded([origin + unit * point])[0]))
    return Certificate(claims)


def negative_point(poly: Powers, cuts: list[Rational]) -> Rational | None:
    """A point from the first cut to the last where the polynomial is negative, if there is one."""
    depth, lowest = min((poly(cut), cut) for cut in cuts)
    if depth < 0:
        return lowest
    pieces, signs = [(low, high, 0) for low, high in pairwise(cuts)], poly
    while pieces:
        low, high, halvings = pieces.pop()
        if halvings == _PATIENCE and signs is poly:
            signs = _without_squares(poly)
        if not exact.bernstein_is_nonnegative(signs, low, high):
            middle = (low + high) / 2
            if poly(middle) < 0:
                return middle
            pieces += [(middle, high, halvings + 1), (low, middle, halvings + 1)]
    return None


def _without_squares(poly: Powers) -> Powers:
    """A polynomial of the same sign with only simple roots. No halving settles a double root."""
    constant, factors = poly.factor_squarefree()
    return math.prod((factor for factor, power in factors if power % 2), start=poly**0 * constant)


def _tight_points(frame: Basis, coefficients: Array, claim: Claim) -> list[Rational]:
    """The minima at which the claim holds narrowly or fails, in the basis's own variable."""
    largest = float(np.abs(coefficients).max())
    if frame.nodes or not largest:
        return []
    chebyshev = Basis("chebyshev", frame.degree, frame.domain)
    series = coefficients / largest
    if frame != chebyshev:
        series = conversion_matrix(frame, chebyshev) @ series
    series = claim.sign * derivative(chebyshev, series, claim.order, mapped=True)[1]
    swing, level = float(np.abs(series[1:]).sum()), claim.sign * claim.level / largest
    points, depths = low_points(series, search_grid(series.size, -1.0, 1.0), level + 1e-4 * swing)
    cuts = []
    for point, depth in zip(points.tolist(), depths.tolist(), strict=True):
        # A cut must lie about as near the minimum as that is to zero. More digits cost time.
        bits = min(8 - math.frexp(max(abs(depth - level) / (swing or 1.0), 1e-15))[1], 48)
        cut = exact.rational(math.ldexp(round(math.ldexp(point, max(bits, 0))), -max(bits, 0)))
        cuts.append((cut + 1) / 2 if frame.name == "bernstein" else cut)
    return sorted(set(cuts))
