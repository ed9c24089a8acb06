"""A surface's coefficients and their uncertainty, in powers of the user's own variables."""

import itertools
from collections.abc import Sequence

import numpy as np

from polytame.arrays import EPSILON, Array, Indices
from polytame.functions.surface import exact_interval
from polytame.models.curve.coefficients import dust_level
from polytame.models.surface.state import SurfaceState
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_choice
from polytame.polynomial.convert import conversion_matrix

Change = tuple[Basis, Basis]  # of one column, from the stored basis to another


def changes_to(surface: SurfaceState, basis: str | None) -> list[Change]:
    """To a named basis on each column's domain; by default, to the powers of the column itself."""
    if basis is not None:  # Bernstein products span no space of a total degree
        checked_choice(basis, "basis", ("power", "chebyshev", "legendre"))
    return [
        (
            Basis("chebyshev", degree, interval),
            exact.users_powers(degree) if basis is None else Basis(basis, degree, interval),
        )
        for degree, interval in zip(
            surface.degrees, map(exact_interval, surface.domain), strict=True
        )
    ]


def converted(surface: SurfaceState, changes: Sequence[Change]) -> Array:
    """Exactly, a column at a time, and rounded once."""
    stored, terms = surface.function.coefficients[0], list(map(tuple, surface.exponents.tolist()))
    lows = np.zeros(stored.size) if surface.low_parts is None else surface.low_parts
    dust = 0.0 if surface.low_parts is None else dust_level(stored)
    is_real = np.abs(stored) > dust
    values = {
        term: exact.rational(high) + exact.rational(low)
        for term, high, low in zip(terms, stored * is_real, lows * is_real, strict=True)
    }
    for k, (source, target) in enumerate(changes):
        members = [exact.convert(source, unit, target) for unit in np.eye(source.size)]
        changed = dict.fromkeys(terms, exact.ratio(0, 1))
        for term, value in values.items():
            for order in range(term[k] + 1):
                changed[(*term[:k], order, *term[k + 1 :])] += value * members[term[k]][order]
        values = changed
    result = exact.rounded(values.values())
    if dust:  # what lies within the error that refinement leaves is really zero
        with np.errstate(all="ignore"):
            reach = np.abs(_matrix(surface.exponents, changes)[:, is_real]).sum(axis=1)
            result[np.abs(result) < np.nan_to_num(reach * dust, posinf=0.0)] = 0.0
    return result


def term_sizes(surface: SurfaceState, changes: Sequence[Change]) -> Array:
    """The most that each term of the new basis reaches over the domain."""
    reaches = [
        max(-source.domain[0], source.domain[1]) if target.domain != source.domain else 1.0
        for source, target in changes
    ]
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.prod(np.array(reaches) ** surface.exponents, axis=1))


def rounding_loss(surface: SurfaceState, changes: Sequence[Change], values: Array) -> float:
    """The share of the surface's size that rounding these terms may lose; infinite on overflow."""
    stored = surface.function.coefficients[0]
    with np.errstate(all="ignore"):
        sizes = term_sizes(surface, changes)
        # A coefficient that underflows is off by up to the least float.
        error = (EPSILON * np.abs(values) + np.finfo(float).smallest_subnormal) @ sizes
        loss = float(error / np.abs(stored).sum()) if stored.any() else 0.0
    return np.inf if np.isnan(loss) else loss


def covariance_root(surface: SurfaceState, changes: Sequence[Change]) -> Array:
    """F such that the covariance of the coefficients is F·Fᵀ. It is not finite on overflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        return _matrix(surface.exponents, changes) @ surface.spread * surface.known_noise_sd


def standard_errors(surface: SurfaceState, changes: Sequence[Change]) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.hypot.reduce(np.abs(covariance_root(surface, changes)), axis=1))


def _matrix(exponents: Indices, changes: Sequence[Change]) -> Array:
    product = np.ones((len(exponents), len(exponents)))
    for orders, own in zip(exponents.T, itertools.starmap(conversion_matrix, changes), strict=True):
        product *= own[np.ix_(orders, orders)]
    return product
