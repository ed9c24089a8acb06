"""The polynomial that float coefficients define, in rational arithmetic.

Each basis has its own variable: x mapped onto [-1, 1], onto [0, 1] for Bernstein, and x itself for
Newton. Powers of that variable have short coefficients, where powers of the user's x gain about a
hundred bits a degree, so work stays in the basis's own variable where it can.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.polynomial.basis import Basis

Rational = Any  # flint.fmpq
Powers = Any  # flint.fmpq_poly


@functools.cache
def _flint() -> Any:
    import flint

    return flint


def rational(value: Any) -> Rational:
    return _flint().fmpq(*value.as_integer_ratio())


def ratio(numerator: int, denominator: int) -> Rational:
    return _flint().fmpq(numerator, denominator)


def rounded(values: Iterable[Rational]) -> Array:
    """The nearest floats, with ±inf for those too large."""
    return np.array([_nearest(int(value.p), int(value.q)) for value in values], dtype=np.float64)


def _nearest(numerator: int, denominator: int) -> float:
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def to_powers(basis: Basis, coefficients: Array, low_parts: Array | None = None) -> Powers:
    """The polynomial in the user's own x."""
    own = to_own_powers(basis, coefficients, low_parts)
    return substitute(own, basis, users_powers(basis.degree))


def from_powers(basis: Basis, poly: Powers) -> list[Rational]:
    """The coefficients of a polynomial in the user's own x, of at most the basis's degree."""
    return from_own_powers(basis, substitute(poly, users_powers(basis.degree), basis))


def convert(
    source: Basis, coefficients: Array, target: Basis, low_parts: Array | None = None
) -> list[Rational]:
    """The same polynomial's coefficients in a basis of at least its degree."""
    own = to_own_powers(source, coefficients, low_parts)
    return from_own_powers(target, substitute(own, source, target))


def users_powers(degree: int) -> Basis:
    """The basis 1, x, x², … of the user's own x."""
    return Basis("power", degree, (-1.0, 1.0))


def variable_of(basis: Basis) -> tuple[Rational, Rational]:
    """The origin and unit of the basis's own variable w: x = origin + unit·w."""
    low, high = map(rational, basis.interval)
    return (low, high - low) if basis.name == "bernstein" else ((low + high) / 2, (high - low) / 2)


def in_own_variable(basis: Basis, x: float) -> Rational:
    origin, unit = variable_of(basis)
    return (rational(x) - origin) / unit


def substitute(poly: Powers, source: Basis, target: Basis) -> Powers:
    """Rewrite powers of the source's own variable as powers of the target's."""
    (origin, unit), (new_origin, new_unit) = variable_of(source), variable_of(target)
    if (origin, unit) == (new_origin, new_unit):
        return poly
    return poly(_flint().fmpq_poly([(new_origin - origin) / unit, new_unit / unit]))


def to_own_powers(basis: Basis, coefficients: Array, low_parts: Array | None = None) -> Powers:
    """The polynomial in the basis's own variable."""
    poly = _flint().fmpq_poly
    values = [rational(value) for value in coefficients.tolist()]
    if low_parts is not None:
        values = [high + rational(low) for high, low in zip(values, low_parts, strict=True)]
    if basis.name == "power":
        return poly(values)
    if basis.name == "bernstein":
        # Σ cₖ·C(n, k)·uᵏ·(1 − u)ⁿ⁻ᵏ = uⁿ·q(1/u − 1), where q has the terms cₖ·C(n, k)·sⁿ⁻ᵏ.
        terms = [c * binomial for c, binomial in zip(values, _binomials(basis.degree), strict=True)]
        return _reversed(poly(terms[::-1])(poly([-1, 1])), basis.degree)
    if basis.name == "chebyshev":  # in integers, which spares a reduction at every term
        series, integers = poly(values), _flint().fmpz_poly
        terms = [c * integers.chebyshev_t(k) for k, c in enumerate(series.numer().coeffs())]
        return poly(sum(terms, integers()), series.denom())
    function = _functions(basis)
    return sum((value * function(k) for k, value in enumerate(values) if value), poly())


def from_own_powers(basis: Basis, poly: Powers) -> list[Rational]:
    """The coefficients of a polynomial in the basis's own variable."""
    degree = basis.degree
    if basis.name == "power":
        return [poly[k] for k in range(degree + 1)]
    if basis.name == "bernstein":
        terms = _reversed(poly, degree)(_flint().fmpq_poly([1, 1]))
        return [terms[degree - k] / binomial for k, binomial in enumerate(_binomials(degree))]
    if basis.name == "newton":
        return _peeled(basis, poly)
    # With u = (1 + t)/2, the share of Tₖ in uⁿ is 2·C(2n, n − k)/4ⁿ, halved for k = 0, and that of
    # Pₖ is (2k + 1)·(C(2n, n − k) + C(2n, n − k − 1))·n!²/(2n + 1)!.
    in_u, weight, weighted = poly(_flint().fmpq_poly([-1, 2])), rational(1.0), []
    for n in range(degree + 1):
        weighted.append(in_u[n] * weight)
        weight = weight / 4 if basis.name == "chebyshev" else weight * (n + 1) / (4 * n + 6)
    sums = _binomial_sums(weighted).right_shift(degree)
    if basis.name == "chebyshev":
        return [sums[k] * (2 if k else 1) for k in range(degree + 1)]
    sums = sums + sums.right_shift(1)
    return [sums[k] * (2 * k + 1) for k in range(degree + 1)]


def _binomial_sums(values: list[Rational]) -> Powers:
    """Σ vₙ·(1 + z)²ⁿ·zᵈ⁻ⁿ, whose term in zᵈ⁺ᵏ is Σ vₙ·C(2n, n − k), by halving the list."""
    poly, half = _flint().fmpq_poly, len(values) // 2
    if not half:
        return poly(values)
    lower, upper = _binomial_sums(values[:half]), _binomial_sums(values[half:])
    return lower.left_shift(len(values) - half) + poly([1, 2, 1]) ** half * upper


def _peeled(basis: Basis, poly: Powers) -> list[Rational]:
    """Take off one function after another, the highest first."""
    function, values = _functions(basis), [rational(0.0)] * (basis.degree + 1)
    while (k := poly.degree()) >= 0:
        leading = function(k)
        values[k] = poly[k] / leading[k]
        poly = poly - values[k] * leading
    return values


def bernstein_floors(poly: Powers, low: Rational, high: Rational, bits: int) -> list[int]:
    """The Bernstein coefficients over [low, high], scaled to at most `bits` and rounded down."""
    flint, degree = _flint(), max(poly.degree(), 0)
    on_piece = _reversed(poly(flint.fmpq_poly([low, high - low])), degree).numer()
    terms = on_piece(flint.fmpz_poly([1, 1])) * 2**bits
    floors = [int(terms[degree - k] // binomial) for k, binomial in enumerate(_binomials(degree))]
    excess = max(max(map(int.bit_length, floors)) - bits, 0)
    return [floor >> excess for floor in floors]


def _binomials(degree: int) -> Sequence[Any]:
    return list((_flint().fmpz_poly([1, 1]) ** degree).coeffs())


def _reversed(poly: Powers, degree: int) -> Powers:
    """wⁿ·poly(1/w)."""
    flint, numerators = _flint(), poly.numer().coeffs()
    padding = [0] * (degree + 1 - len(numerators))
    return flint.fmpq_poly(flint.fmpz_poly(padding + numerators[::-1]), poly.denom())


def _functions(basis: Basis) -> Callable[[int], Powers]:
    """Function k of the Legendre or Newton basis."""
    flint = _flint()
    if basis.name == "legendre":
        return lambda k: flint.fmpq_poly.legendre_p(k)
    products = [flint.fmpq_poly([1])]
    for slope, node, _ in basis.steps[:-1].tolist():
        products.append(products[-1] * flint.fmpq_poly([-rational(node), 1]) * rational(slope))
    return products.__getitem__
