"""Sums, products, quotients and integrals, worked exactly or in double length, and rounded once."""

import operator
from collections.abc import Callable
from dataclasses import replace

from polytame.arrays import Array, Domain
from polytame.errors import InputError
from polytame.kernels.deferred import deferred
from polytame.polynomial import exact, newton
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import DEGREE_LIMIT
from polytame.polynomial.rounding import TOLERABLE_LOSS, require_finite, rounding_loss, warn_of_loss

Series = tuple[Basis, Array]


def combine(operation: Callable[..., exact.Powers], degree: int, *operands: Series) -> Series:
    """Apply an operation on exact polynomials whose result has at most this degree.

    The result takes the first operand's domain and basis, with two exceptions that keep its
    accuracy: a Newton operand gives a Newton form, and operands in mixed forms give Chebyshev where
    the first one's basis cannot hold the result.
    """
    if degree > DEGREE_LIMIT:
        raise InputError(f"The result's degree, {degree}, is above the limit of {DEGREE_LIMIT:,}.")
    frames = [frame for frame, _ in operands]
    nodes = sum((frame.nodes for frame in frames), ())
    frame = exact.users_powers(degree) if nodes else replace(frames[0], degree=degree)
    poly = operation(*(exact.substitute(exact.to_own_powers(*s), s[0], frame) for s in operands))
    if nodes:
        domain = frames[0].domain
        x = newton.candidate_nodes(nodes, domain, degree)
        sizes = abs(exact.rounded(poly(exact.rational(point)) for point in x))
        frame = newton.basis_on(x[newton.choose_nodes(x, sizes, domain, degree)], domain)
    result = _rounded(frame, poly)
    if frame.name in ("power", "bernstein"):  # the bases whose terms can dwarf their sum
        loss = rounding_loss(*result, *result)
        if loss > TOLERABLE_LOSS and len({(f.name, f.domain) for f in frames}) > 1:
            safe = replace(frame, name="chebyshev")
            return _rounded(safe, exact.substitute(poly, frame, safe))
        warn_of_loss(loss, frame, "The Chebyshev basis holds it: use convert('chebyshev') first.")
    return result


def product(first: Series, second: Series) -> Series:
    (frame, a), (other, b) = first, second
    degree = frame.degree + other.degree
    alike = frame.name == other.name == "chebyshev" and frame.domain == other.domain
    if alike and degree <= DEGREE_LIMIT:  # the form that fits come in, so it has a quick way
        return frame.resized(degree), require_finite(_chebyshev_product(a, b))
    return combine(operator.mul, degree, first, second)


def antiderivative(series: Series, start: float) -> Series:
    """The integral from `start` to x."""
    frame = series[0]
    if frame.name == "chebyshev" and start == frame.domain[0] and frame.degree < DEGREE_LIMIT:
        values = _chebyshev_integral(series[1], frame.domain)
        return frame.resized(frame.degree + 1), require_finite(values)
    return combine(lambda poly: _integral(frame, poly, start), frame.degree + 1, series)


def definite_integral(series: Series, start: float, stop: float) -> float:
    frame = series[0]
    integral = _integral(frame, exact.to_own_powers(*series), start)
    return float(exact.rounded([integral(exact.in_own_variable(frame, stop))])[0])


def _exact_seconds(degree: int) -> float:
    return 1e-5 * (degree + 10) + 1e-9 * degree**3


@deferred(
    lambda a, b: _exact_seconds(a.size + b.size), "polytame.kernels.polynomials.chebyshev:product"
)
def _chebyshev_product(a: Array, b: Array) -> Array:
    operands = ((Basis("chebyshev", each.size - 1, (-1.0, 1.0)), each) for each in (a, b))
    return combine(operator.mul, a.size + b.size - 2, *operands)[1]


@deferred(lambda a, _: _exact_seconds(a.size), "polytame.kernels.polynomials.chebyshev:integral")
def _chebyshev_integral(a: Array, domain: Domain) -> Array:
    frame = Basis("chebyshev", a.size - 1, domain)
    return combine(lambda poly: _integral(frame, poly, domain[0]), a.size, (frame, a))[1]


def _integral(frame: Basis, poly: exact.Powers, start: float) -> exact.Powers:
    integral = poly.integral() * exact.variable_of(frame)[1]
    return integral - integral(exact.in_own_variable(frame, start))


def _rounded(frame: Basis, poly: exact.Powers) -> Series:
    return frame, require_finite(exact.rounded(exact.from_own_powers(frame, poly)))
