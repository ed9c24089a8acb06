"""Proofs of shape, in rational arithmetic on the stored numbers.

A polynomial lies within the hull of its Bernstein coefficients, so it is non-negative on any piece
where they are. Floats only suggest a point at which to look for a failure; they prove nothing.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.kernels import halving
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
        tested = (poly - exact.rational(claim.level)) * claim.sign
        for _ in range(claim.order):
            tested = tested.derivative()
        low, high = ((exact.rational(end) - origin) / unit for end in claim.interval)
        if _is_plainly_nonnegative(tested, low, high):
            continue
        suspects = [w for w in _lowest_dip(frame, coefficients, claim) if low < w < high]
        point = _negative_point(tested, low, high, suspects)
        if point is not None:
            return Certificate(claims, claim.name, float(exact.rounded([origin + unit * point])[0]))
    return Certificate(claims)


def _negative_point(
    poly: Powers, low: Rational, high: Rational, suspects: list[Rational]
) -> Rational | None:
    """A point from low to high where the polynomial is negative, if there is one."""
    depth, lowest = min((poly(point), point) for point in (low, high, *suspects))
    if depth < 0:
        return lowest
    pieces, signs = [(low, high, 0)], poly
    while pieces:
        low, high, halvings = pieces.pop()
        if halvings == _PATIENCE and signs is poly:
            signs = _without_squares(poly)
        if not _is_plainly_nonnegative(signs, low, high):
            middle = (low + high) / 2
            if poly(middle) < 0:
                return middle
            pieces += [(middle, high, halvings + 1), (low, middle, halvings + 1)]
    return None


def _is_plainly_nonnegative(poly: Powers, low: Rational, high: Rational) -> bool:
    """True is a proof. False means only that machine integers could not give one."""
    floors = exact.bernstein_floors(poly, low, high, halving.BITS)
    return halving.stays_nonnegative(np.array(floors, np.int64))


def _without_squares(poly: Powers) -> Powers:
    """A polynomial of the same sign with only simple roots. No halving settles a double root."""
    constant, factors = poly.factor_squarefree()
    return math.prod((factor for factor, power in factors if power % 2), start=poly**0 * constant)


def _lowest_dip(frame: Basis, coefficients: Array, claim: Claim) -> list[Rational]:
    """Where the claim seems to fail most, if it comes close, in the basis's own variable."""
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
    low, high = ((end - frame.interval[0]) / frame.half_width - 1 for end in claim.interval)
    inside = (low < points) & (points < high)
    if not inside.any():
        return []
    dip = exact.rational(float(points[inside][depths[inside].argmin()]))
    return [(dip + 1) / 2 if frame.name == "bernstein" else dip]
