"""A fit's coefficients and their uncertainty, in the basis that the user asks for."""

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.curve.state import Curve
from polytame.errors import InputError
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_basis
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.rounding import rounding_loss


def frame_for(curve: Curve, basis: str | None) -> Basis:
    """A named basis on the fit's domain; by default, the powers of the user's own x."""
    own = curve.polynomial.frame
    if basis is None:
        return exact.users_powers(own.degree)
    return Basis(checked_basis(basis), own.degree, own.domain)


def converted(curve: Curve, target: Basis) -> tuple[Array, float]:
    """The coefficients, rounded once, and the share of the curve which that rounding loses."""
    frame, stored = curve.polynomial.frame, curve.polynomial.coefficients
    if target == frame and curve.low_parts is None:
        return stored.copy(), 0.0
    values = exact.rounded(exact.convert(frame, stored, target, curve.low_parts))
    if curve.low_parts is not None and not curve.model.terms and np.isfinite(values).all():
        # Refinement leaves dust of order ε² where the true coefficient is zero.
        with np.errstate(all="ignore"):
            reach = np.abs(conversion_matrix(frame, target)).sum(axis=1)
            values[np.abs(values) / reach < 1e4 * EPSILON**2 * np.abs(stored).max()] = 0.0
    values[_left_out(curve, target)] = 0.0
    return values, 0.0 if target == frame else rounding_loss(frame, stored, target, values)


def error_factor(curve: Curve, target: Basis) -> Array:
    """F such that the covariance of the coefficients is F·Fᵀ."""
    with np.errstate(over="ignore", invalid="ignore"):
        factor = conversion_matrix(curve.polynomial.frame, target) @ curve.spread * noise_sd(curve)
    factor[_left_out(curve, target)] = 0.0
    return np.asarray(factor)


def noise_sd(curve: Curve) -> float:
    if curve.statistics.noise_sd is None:
        raise InputError(
            f"The curve passes through all {curve.statistics.rows_used} rows, which leaves none "
            "to estimate the noise from. Give sigma, or use a lower degree."
        )
    return curve.statistics.noise_sd


def _left_out(curve: Curve, target: Basis) -> list[int]:
    terms = curve.model.terms
    if terms is None or target != exact.users_powers(target.degree):
        return []
    return [power for power in range(target.degree + 1) if power not in terms]
