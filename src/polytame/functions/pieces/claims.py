"""What claims about a piecewise curve say of each piece and each join, and their proof."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import PieceBasis, PiecewiseBasis
from polytame.polynomial import exact
from polytame.polynomial.certificate import Certificate, certify
from polytame.polynomial.claims import Claim
from polytame.polynomial.exact import Rational


class JoinClaim(NamedTuple):
    """The step in the value (order 0) or the slope (order 1) has this sign, or none if it is 0."""

    name: str
    order: int
    sign: int


def variable_at(piece: PieceBasis, x: float) -> float:
    """The piece's variable. Its ends map exactly, however this machine rounds a logarithm."""
    low, high = piece.basis.domain
    if not piece.interval[0] < x < piece.interval[1]:
        return low if x <= piece.interval[0] else high
    return min(max(float(piece.variable(np.array([x]))[0]), low), high)


def claims_within(piece: PieceBasis, claims: Sequence[Claim]) -> list[Claim]:
    """As claims about the piece's polynomial, in its own variable."""
    side = 0 if piece.warp is None else piece.warp.side
    return [
        claim._replace(
            interval=(variable_at(piece, low), variable_at(piece, high)),
            side=side if claim.order == 2 else 0,
        )
        for claim in claims
        for low, high in [claim.interval]
        if low < piece.interval[1] and piece.interval[0] < high
    ]


def claims_across(x: float, claims: Sequence[Claim]) -> list[JoinClaim]:
    """As claims about the join at x, which is a point of the piece on its left."""
    found = []
    for claim in claims:
        low, high = claim.interval
        if claim.order and low <= x < high:
            found.append(JoinClaim(claim.name, 0, claim.sign if claim.order == 1 else 0))
        if claim.order == 2 and low < x < high:
            found.append(JoinClaim(claim.name, 1, claim.sign))
    return found


def certify_pieces(
    basis: PiecewiseBasis, coefficients: Array, claims: Sequence[Claim], first: int = 0
) -> Certificate:
    """Prove the claims on each piece from `first` on, and across the join before each."""
    pieces, parts = basis.pieces, [coefficients[place] for place in basis.places]
    for index in range(first, len(pieces)):
        piece, start = pieces[index], pieces[index].interval[0]
        if index and (across := claims_across(start, claims)):
            before = _value_and_slope(pieces[index - 1], parts[index - 1], start)
            after = _value_and_slope(piece, parts[index], start)
            for name, order, sign in across:
                step = after[order] - before[order]
                if sign * step < 0 or (step and not sign):
                    return Certificate(tuple(claims), name, start)
        if not (proof := certify(piece.basis, parts[index], claims_within(piece, claims))):
            x = piece.points(np.array([proof.point]))[0]
            return Certificate(tuple(claims), proof.failure, float(x))
    return Certificate(tuple(claims))


def _value_and_slope(piece: PieceBasis, coefficients: Array, x: float) -> tuple[Rational, Rational]:
    """With no rounding: the slope of a logarithm is rational."""
    poly = exact.to_own_powers(piece.basis, coefficients)
    point = exact.in_own_variable(piece.basis, variable_at(piece, x))
    slope = poly.derivative()(point) / exact.variable_of(piece.basis)[1]
    if piece.warp is not None:
        slope *= piece.warp.side / (exact.rational(x) - exact.rational(piece.warp.origin))
    return poly(point), slope
