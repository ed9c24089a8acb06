"""A piece of lower degree that stays near another, and keeps what must not move."""

import bisect
import functools
from collections.abc import Sequence

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.pieces.basis import PieceBasis
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.rounding import largest_size

Condition = tuple[float, int]  # an x, and the order of the derivative that stays as it is there


def truncated(
    piece: PieceBasis, coefficients: Array, kept: Sequence[Condition], tolerance: float
) -> tuple[PieceBasis, Array, float]:
    """A short Chebyshev series and a bound on its error; or else the piece as it is, and 0.

    A truncated Chebyshev series is within a small factor of the best of its degree. The least
    change to its coefficients then restores the conditions.
    """
    whole = PieceBasis.chebyshev(piece.interval, piece.basis.degree, piece.warp)
    series = conversion_matrix(piece.basis, whole.basis) @ coefficients
    rows = np.array([_row(whole, *condition) for condition in kept]).reshape(-1, series.size)

    @functools.cache
    def attempt(size: int) -> tuple[Array, float]:
        change = np.linalg.lstsq(rows[:, :size], rows[:, size:] @ series[size:])[0]
        difference = np.r_[change, -series[size:]]
        if not np.allclose(rows @ difference, 0.0, atol=1e-12 * np.abs(difference).sum()):
            return series, np.inf  # too few terms are left to meet them
        return series[:size] + change, largest_size(whole.basis, difference)

    sizes = range(series.size)
    size = bisect.bisect_left(sizes, True, 1, key=lambda size: attempt(size)[1] <= tolerance)
    if size == series.size:
        return piece, coefficients, 0.0
    return PieceBasis.chebyshev(piece.interval, size - 1, piece.warp), *attempt(size)


def _row(piece: PieceBasis, x: float, order: int) -> Array:
    """Takes coefficients to a multiple of the derivative at x."""
    basis, columns = piece.derivative(np.eye(piece.basis.size), order)
    row = basis.combined(columns, piece.variable(frozen([x])))[0]
    return np.asarray(row / (np.abs(row).max() or 1.0))
