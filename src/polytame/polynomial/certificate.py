"""Proofs of shape, in rational arithmetic on the stored numbers.

A polynomial lies within the hull of its Bernstein coefficients, so it is non-negative on any piece
where they are. Floats only suggest a point at which to look for a failure; they prove nothing.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.kernels.polynomials import halving
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.claims import Claim
from polytame.polynomial.convert import conversion_matrix, derivative
from polytame.polynomial.exact import Powers, Rational
from polytame.polynomial.roots import monotone_knots

_FEW_PIECES = 3  # unproved pieces before floats are asked where to look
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
        tested = poly
        for _ in range(claim.order):
            tested = tested.derivative()
        if claim.side:
            tested -= claim.side * unit * poly.derivative()
        tested = (tested - exact.rational(claim.level) * unit**claim.order) * claim.sign
        low, high = ((exact.rational(end) - origin) / unit for end in claim.interval)
        suspects = functools.partial(_lowest, frame, coefficients, claim)
        point = _negative_point(tested, low, high, suspects)
        if point is not None:
            return Certificate(claims, claim.name, float(exact.rounded([origin + unit * point])[0]))
    return Certificate(claims)


def _negative_point(
    poly: Powers, low: Rational, high: Rational, suspects: Callable[[], list[Rational]]
) -> Rational | None:
    """A point from low to high where the polynomial is negative, if there is one."""
    for count, middle in enumerate(_unproved_middles(poly, low, high)):
        points = (middle,) if count else (low, middle, high)
        if count == _FEW_PIECES or min(map(poly, points)) < 0:
            depth, lowest = min((poly(point), point) for point in (low, middle, high, *suspects()))
            if depth < 0:
                return lowest
    return None


def _unproved_middles(poly: Powers, low: Rational, high: Rational) -> Iterator[Rational]:
    """Halve each piece until it is proved non-negative, and give the points of halving."""
    pieces, signs = [(low, high, 0)], poly
    while pieces:
        low, high, halvings = pieces.pop()
        if halvings == _PATIENCE and signs is poly:
            signs = _without_squares(poly)
        if not _is_plainly_nonnegative(signs, low, high):
            yield (middle := (low + high) / 2)
            pieces += [(middle, high, halvings + 1), (low, middle, halvings + 1)]


def _is_plainly_nonnegative(poly: Powers, low: Rational, high: Rational) -> bool:
    """True is a proof. False means only that machine integers could not give one."""
    floors = exact.bernstein_floors(poly, low, high, halving.BITS)
    return halving.stays_nonnegative(np.array(floors, np.int64))


def _without_squares(poly: Powers) -> Powers:
    """A polynomial of the same sign with only simple roots. No halving settles a double root."""
    constant, factors = poly.factor_squarefree()
    return math.prod((factor for factor, power in factors if power % 2), start=poly**0 * constant)


def _lowest(frame: Basis, coefficients: Array, claim: Claim) -> list[Rational]:
    """Where in its interval the claim seems nearest to failing, in the basis's own variable."""
    scaled = claim.sign * coefficients / (np.abs(coefficients).max() or 1.0)
    basis, series = derivative(frame, scaled, claim.order, mapped=True)
    if claim.side:
        basis, slopes = derivative(frame, scaled, mapped=True)
        bends = conversion_matrix(basis.truncated(len(series) - 1), basis) @ series
        series = bends - claim.side * frame.half_width * slopes
    x = monotone_knots(*derivative(basis, series, mapped=True))
    x = x[(claim.interval[0] < x) & (x < claim.interval[1])]
    return [exact.in_own_variable(frame, x[basis.evaluate(series, x).argmin()])] if x.size else []
