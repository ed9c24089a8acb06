"""Constraints as matrices on the coefficients of a basis."""

import functools
import math

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.kernels.solvers.exchange import Region
from polytame.polynomial.basis import Basis
from polytame.polynomial.claims import Claim
from polytame.polynomial.convert import conversion_matrix, derivative_matrix
from polytame.solve.constraints.stated import CoefficientBounds, Constraints, Through

_FARTHEST = 1e120  # in standard units, so that squares stay finite


def region_of(
    basis: Basis, claims: list[Claim], others: Constraints, shape_method: str, y_scale: float
) -> Region:
    """`others` may hold points and coefficient bounds; shapes and bounds come as `claims`."""
    size = basis.degree + 1
    normals: list[Array] = []
    floors: list[float] = []
    whole: list[Claim] = []

    def require(rows: Array, floor: float) -> None:
        if floor > -_FARTHEST:
            normals.extend(rows)
            floors.extend([checked_level(floor)] * len(rows))

    for claim in claims:
        level = claim.sign * claim.level * y_scale
        if shape_method == "coefficients":
            bernstein = conversion_matrix(basis, Basis("bernstein", basis.degree, claim.interval))
            require(claim.sign * np.diff(bernstein, claim.order, axis=0), level)
        elif claim.order - abs(claim.side) <= basis.degree and level > -_FARTHEST:
            whole.append(claim._replace(level=checked_level(level)))
    for item in others:
        if isinstance(item, CoefficientBounds):
            require(np.eye(size), item.low * y_scale)
            require(-np.eye(size), -item.high * y_scale)
        elif isinstance(item, Through):
            row = row_at(basis, item.x, item.derivative)
            value = math.prod([item.y, y_scale, *[basis.half_width] * item.derivative])
            require(row, value)
            require(-row, -value)
    maps = [_claimed_map(basis, claim) for claim in whole]
    spans = [[_mapped(basis, end) for end in claim.interval] for claim in whole]
    return Region(
        np.array(normals).reshape(-1, size),
        np.array(floors),
        np.array(maps).reshape(-1, size, size),
        np.array([claim.level for claim in whole]),
        np.array(spans).reshape(-1, 2),
    )


def row_at(basis: Basis, x: float, order: int) -> Array:
    """The one-row map from coefficients to a derivative at x, in the mapped variable."""
    lower, matrix = derivative_matrix(basis, order, mapped=True)
    return np.asarray(lower.rows(np.array([x])) @ matrix)


def _claimed_map(basis: Basis, claim: Claim) -> Array:
    series = _series_map(basis.name, basis.degree, claim.order)
    if claim.side:
        series = series - claim.side * basis.half_width * _series_map(basis.name, basis.degree, 1)
    return claim.sign * series


@functools.lru_cache(maxsize=16)
def _series_map(name: str, degree: int, order: int) -> Array:
    """From coefficients to the Chebyshev series of a derivative, padded to a square."""
    lower, matrix = derivative_matrix(Basis(name, degree, (-1.0, 1.0)), order)
    series = conversion_matrix(lower, Basis("chebyshev", lower.degree, lower.domain)) @ matrix
    return np.vstack([series, np.zeros((degree + 1 - len(series), degree + 1))])


def _mapped(basis: Basis, x: float) -> float:
    return min(max((x - basis.domain[0]) / basis.half_width - 1.0, -1.0), 1.0)


def checked_level(level: float) -> float:
    if level > _FARTHEST:
        raise InputError(
            f"A constraint is over {_FARTHEST:g} times the size of y. Check its units."
        )
    return level
