"""How much of a curve is lost when its coefficients are stored as float64."""

import decimal
import math

import numpy as np

from polytame.arrays import EPSILON, Array, Domain
from polytame.errors import InputError, warn
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis

TOLERABLE_LOSS = 1e-8  # half of float64's digits
CHECKS_PER_DEGREE = 64
# A polynomial of degree n exceeds its values at m + 1 Chebyshev points by at most the factor
# 1 / cos(πn / 2m) (Ehlich and Zeller).
BETWEEN_CHECKS = 1 / math.cos(math.pi / (2 * CHECKS_PER_DEGREE))


def chebyshev_points(domain: Domain, count: int) -> Array:
    """Rising points, both ends among them, that crowd towards the ends as polynomials' waves do."""
    low, high = domain
    t = np.sin(np.linspace(-0.5 * np.pi, 0.5 * np.pi, count))
    return np.clip(low * (0.5 - 0.5 * t) + high * (0.5 + 0.5 * t), low, high)


def rounded_up(error: float) -> float:
    """To three digits, so that a bound is still one when it is printed."""
    return float(decimal.Context(prec=3, rounding=decimal.ROUND_CEILING).create_decimal(error))


def largest_size(basis: Basis, coefficients: Array) -> float:
    """A close upper bound on |p| over the domain."""
    x = chebyshev_points(basis.domain, CHECKS_PER_DEGREE * basis.degree + 1)
    return float(np.abs(basis.evaluate(coefficients, x)).max()) * BETWEEN_CHECKS


def rounding_loss(
    source: Basis, coefficients: Array, target: Basis, converted: Array, x: Array | None = None
) -> float:
    """The share of a curve's size that is lost by holding it as `converted`, in the target basis.

    That is the error measured at x, or the error ε·Σ|cₖ·Pₖ| that rounding the terms may cause if it
    is larger. It is infinite on overflow. By default x covers the source's domain, or is its Newton
    nodes, since between clusters such a curve may be vastly larger than where it matters.
    """
    if x is None:
        x = np.array(source.nodes or chebyshev_points(source.domain, 2 * source.degree + 2))
    curve = source.evaluate(coefficients, x)
    with np.errstate(all="ignore"):
        measured = np.abs(target.evaluate(converted, x) - curve)
        possible = EPSILON * term_sizes(target, np.abs(converted), x)
        error = np.maximum(measured, possible).max()
        loss = float(error / np.abs(curve).max()) if error else 0.0
    return math.inf if math.isnan(loss) else loss


def term_sizes(basis: Basis, sizes: Array, x: Array) -> Array:
    """Σ sizeₖ·|Pₖ(x)|, the scale of the rounding errors in a value."""
    low, high = basis.domain
    if basis.name == "power":
        t = (x - (0.5 * low + 0.5 * high)) / basis.half_width
        return exact.users_powers(basis.degree).evaluate(sizes, np.abs(t))
    if basis.nodes or x.min(initial=low) < low or x.max(initial=high) > high:
        return np.abs(basis.rows(x)) @ sizes
    if basis.name == "bernstein":
        return basis.evaluate(sizes, x)
    # A Chebyshev or Legendre term adds its error even where it passes through zero.
    return np.full(x.size, sizes.sum())


def require_finite(coefficients: Array) -> Array:
    if not np.isfinite(coefficients).all():
        raise InputError(
            "The result's coefficients are too large for float64. "
            "Rescale x or y, or use the Chebyshev basis on the curve's own domain."
        )
    return coefficients


def warn_of_loss(loss: float, target: Basis, remedy: str) -> None:
    if loss > TOLERABLE_LOSS:
        plain = target == exact.users_powers(target.degree)
        form = "powers of x" if plain else f"the {target.name} basis on {target.domain}"
        digits = max(0, math.floor(-math.log10(min(loss, 1.0))))
        warn(
            f"float64 coefficients in {form} hold only about {digits} digits of this "
            f"degree-{target.degree} curve. ",
            remedy,
        )


def converted(source: Basis, coefficients: Array, target: Basis, x: Array | None = None) -> Array:
    """Convert exactly, round once, and warn if that loses the curve at x."""
    result = require_finite(exact.rounded(exact.convert(source, coefficients, target)))
    remedy = (
        "Its Newton form holds it: use the Polynomial as it is."
        if source.nodes
        else f"The Chebyshev basis on {source.domain} holds it: use convert('chebyshev')."
    )
    warn_of_loss(rounding_loss(source, coefficients, target, result, x), target, remedy)
    return result
