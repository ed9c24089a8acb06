"""A user's rows, as studies need them."""

from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.rows.checks import checked_rows
from polytame.summary.passes import summarise


def checked_points(x: Any, y: Any, domain: Any = None) -> tuple[Array, Array, Domain]:
    """x and y as `fit` would read them, with dates as numbers, and their domain."""
    rows = checked_rows(x, y, None, None, "raise", domain)
    if not rows.varies:
        raise InputError("x does not vary, and a study needs at least 2 distinct x values.")
    points = rows.source.chunk()
    return points.x, points.y, rows.domain


def least_squares_summary(x: Array, y: Array, basis: Basis) -> tuple[Array, Array, float]:
    """R, z and r such that the squared residuals of coefficients c sum to ‖z − R·c‖² + r."""
    rows = checked_rows(x, y, None, None, "raise", basis.domain)
    summary = summarise(rows, basis.degree).unshifted()
    factor = summary.factor @ conversion_matrix(basis, summary.basis)
    return factor, summary.projection / rows.y_scale, summary.remainder / rows.y_scale**2


def unit_of(y: Array, noise: float = 0.0) -> float:
    """A power of two near the size of y. In that unit, squares of squares stay in range."""
    size = max(float(np.abs(y).max()), noise)
    if size and not 1e-100 < size < 1e100:
        raise InputError(f"y reaches {size:.3g}, outside the limits of 1e±100. Rescale it.")
    return float(np.ldexp(1.0, np.frexp(size)[1]))
