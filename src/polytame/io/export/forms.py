"""The simplest form in which float64 arithmetic reproduces a polynomial."""

from fractions import Fraction

import numpy as np

from polytame.arrays import EPSILON, Array, Indices
from polytame.io.export.tree import Chebyshev, Expression, Horner, Named, Number, minus, over
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.rounding import chebyshev_points, require_finite

HORNER_DEGREE_LIMIT = 20
# Terms may add up to this many times the curve's range. Cut to a spreadsheet's 15 digits, they
# then move it by at most 2e-13 of that range.
_CANCELLATION = 40.0


def safe_form(
    polynomial: Polynomial, u: Expression, powers: Array | None, confined: bool
) -> Expression:
    """The polynomial at u. `powers`, its coefficients in u itself, are used where they are safe.

    It is `confined` if it is needed only inside its domain.
    """
    frame, stored = polynomial.frame, polynomial.coefficients
    # Between its nodes, a curve in Newton form may be vastly larger than where it matters.
    points = np.array(frame.nodes or chebyshev_points(frame.domain, 2 * frame.degree + 2))
    values = frame.evaluate(stored, points)
    budget, t = _CANCELLATION * np.ptp(values), Named("t", mapped(u, frame))

    def in_basis(name: str) -> Array:
        target = Basis(name, frame.degree, frame.domain)
        return stored if target == frame else exact.rounded(exact.convert(frame, stored, target))

    def numbers(coefficients: Array, unchecked: int = 1) -> tuple[Number, ...]:
        """The first few may dwarf the curve's range, as the constant of 10⁶ + sin x does."""
        ordered = enumerate(coefficients.tolist())
        return tuple(Number(c, order < unchecked and abs(c) > budget) for order, c in ordered)

    def is_safe(powers: Array, reach: float) -> bool:
        terms = np.polyval(np.abs(powers[:0:-1]), reach) * reach
        return bool(np.isfinite(powers).all() and terms <= budget)

    def agrees(powers: Array) -> bool:
        """Setting the powers that a fit leaves out to zero can move the curve."""
        error = np.abs(np.polyval(powers[::-1], points) - values)
        return bool((error <= EPSILON * (16 * budget + 2 * np.abs(values))).all())

    with np.errstate(all="ignore"):
        if powers is not None and is_safe(powers, max(map(abs, frame.domain))) and agrees(powers):
            return Horner(numbers(powers), ((u,),) * frame.degree)
        has_exact_zero = frame.nodes[:1] == (0,) and not stored[0]  # which centring would blur
        may_centre = frame.degree <= HORNER_DEGREE_LIMIT and not has_exact_zero
        if may_centre and is_safe(centred := in_basis("power"), 1.0):
            return Horner(numbers(centred), ((t,),) * frame.degree)
    if not frame.nodes:
        return Chebyshev(numbers(require_finite(in_basis("chebyshev"))), t, confined)
    factors = tuple(
        (minus(u, node),) if scale == 1 else (minus(u, node), Number(scale))
        for scale, node, _ in frame.steps[:-1].tolist()
    )
    return Horner(numbers(stored, unchecked=len(stored)), factors)


def chebyshev_powers(degree: int) -> Array:
    """Row j holds the coefficient of tʲ in each Tₖ, which is a whole number."""
    powers = np.eye(degree + 1)
    for k in range(2, degree + 1):
        powers[:, k] = 2 * np.roll(powers[:, k - 1], 1) - powers[:, k - 2]
    return powers


def powers_are_safe(orders: Indices, coefficients: Array) -> bool:
    """Of a sum of Chebyshev products, whose range is about twice its largest term or more."""
    if (degree := int(orders.max(initial=0))) > HORNER_DEGREE_LIMIT:
        return False
    growth = np.abs(chebyshev_powers(degree)).sum(axis=0)[orders].prod(axis=1)
    sizes = np.abs(coefficients)
    return bool(sizes @ growth <= _CANCELLATION * 2 * sizes.max(initial=0.0))


def mapped(u: Expression, frame: Basis) -> Expression:
    """u with the domain mapped onto [-1, 1]."""
    low, high = frame.domain
    centre = 0.5 * low + 0.5 * high
    if 2 * Fraction(centre) == Fraction(low) + Fraction(high):
        return over(minus(u, centre), frame.half_width)
    # A rounded centre would shift a narrow domain far from zero, as with timestamps.
    return minus(over(minus(u, low), frame.half_width), 1.0)
