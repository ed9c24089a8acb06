"""A fit's coefficients and their uncertainty, in the basis that the user asks for."""

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError, Option
from polytame.models.curve import exactness
from polytame.models.curve.state import Curve
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_basis
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.rounding import require_finite, rounding_loss

_DUST = 1e4 * EPSILON**2


def frame_for(curve: Curve, basis: str | None) -> Basis:
    """A named basis on the fit's domain; by default, the powers of the user's own x."""
    own = curve.single_polynomial.frame
    if basis is None:
        return exact.users_powers(own.degree)
    return Basis(checked_basis(basis), own.degree, own.domain)


def check_digits(curve: Curve, digits: int | None) -> None:
    if digits is not None and curve.rational is None:
        raise InputError(
            Option("digits"),
            " is for fits made with ",
            Option("exact", True),
            ". This one holds float64.",
        )


def converted(curve: Curve, target: Basis) -> tuple[Array, float]:
    """The coefficients, rounded once, and the share of the curve which that rounding loses."""
    frame, stored = curve.single_polynomial.frame, curve.polynomial.coefficients
    if curve.rational is not None:
        values = exact.rounded(exactness.in_basis(curve.rational.coefficients, target))
    elif _has_chosen_powers(curve, target):
        low = None if curve.low_parts is None else curve.low_parts[:, None]
        values = _in_chosen_powers(curve, stored[:, None], low)[:, 0]
    elif curve.low_parts is None:
        values = (
            stored.copy()
            if target == frame
            else exact.rounded(exact.convert(frame, stored, target))
        )
    elif curve.model.terms:
        values = exact.rounded(exact.convert(frame, stored, target, curve.low_parts))
    else:
        real = _above_dust(stored)
        values = exact.rounded(exact.convert(frame, stored * real, target, curve.low_parts * real))
        values[np.abs(values) < np.nan_to_num(dust(curve, target), posinf=0.0)] = 0.0
    return values, 0.0 if target == frame else rounding_loss(frame, stored, target, values)


def dust(curve: Curve, target: Basis) -> Array:
    """The error that refinement leaves in each coefficient. A smaller one is really zero."""
    stored = curve.polynomial.coefficients
    with np.errstate(all="ignore"):
        reach = np.abs(
            conversion_matrix(curve.single_polynomial.frame, target)[:, _above_dust(stored)]
        )
        return np.asarray(reach.sum(axis=1) * dust_level(stored))


def dust_level(stored: Array) -> Array:
    """The error that refinement leaves in the stored coefficients, of a curve or of each column."""
    return np.asarray(_DUST * np.abs(stored).max(axis=0))


def _above_dust(stored: Array) -> np.ndarray:
    return np.asarray(np.abs(stored) > dust_level(stored))


def error_map(curve: Curve, target: Basis) -> Array:
    """F such that the covariance of the coefficients is noise_sd²·F·Fᵀ."""
    if _has_chosen_powers(curve, target):
        return _in_chosen_powers(curve, curve.spread, None)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(conversion_matrix(curve.single_polynomial.frame, target) @ curve.spread)


def standard_errors(curve: Curve, target: Basis, digits: int | None = None) -> np.ndarray:
    """Floats, which are not finite on overflow; or Decimals, for an exact fit with `digits`."""
    noise = noise_sd(curve)
    if curve.rational is None:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(np.hypot.reduce(np.abs(error_map(curve, target)), axis=1) * noise)
    variances = [row[k] for k, row in enumerate(exactness.covariance(curve.rational, target))]
    if digits is None:
        return exactness.decimals(variances, 40, root=True).astype(float)
    return exactness.decimals(variances, digits, root=True)


def covariance(curve: Curve, target: Basis) -> np.ndarray:
    noise = noise_sd(curve)
    if curve.rational is not None:
        return np.array(
            list(map(exactness.fractions, exactness.covariance(curve.rational, target)))
        )
    with np.errstate(over="ignore", invalid="ignore"):
        factor = error_map(curve, target) * noise
        return require_finite(factor @ factor.T)


def noise_sd(curve: Curve) -> float:
    if curve.statistics.noise_sd is None:
        raise InputError(
            f"The curve passes through all {curve.statistics.rows_used} rows, which leaves none "
            "to estimate the noise from. Give sigma, or use a lower degree."
        )
    return curve.statistics.noise_sd


def _has_chosen_powers(curve: Curve, target: Basis) -> bool:
    return curve.model.terms is not None and target == exact.users_powers(target.degree)


def _in_chosen_powers(curve: Curve, high: Array, low: Array | None) -> Array:
    """Columns of coefficients in the curve's own basis, as those of every power of x."""
    from polytame.solve.terms import chosen_powers  # which loads the compiler

    terms, powers = curve.model.terms, np.zeros(high.shape)
    assert terms is not None
    powers[list(terms)] = chosen_powers(terms, curve.single_polynomial.frame, high, low)
    return powers
