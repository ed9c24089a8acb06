"""A piece of lower degree that stays near another, and keeps what must not move."""

import bisect
import functools
from collections.abc import Callable, Sequence

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.pieces.basis import PieceBasis
from polytame.kernels.solvers.dense import null_space
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.rounding import BETWEEN_CHECKS, CHECKS_PER_DEGREE

Condition = tuple[float, int]  # an x, and the order of the derivative that stays as it is there

_CHECKS_PER_SAMPLE = 16


def truncated(
    piece: PieceBasis,
    coefficients: Array,
    kept: Sequence[Condition],
    allowance: Callable[[Array], Array],
    share: float,
) -> tuple[PieceBasis, Array, float]:
    """A short Chebyshev series that errs by at most this `share` of the allowance at each x, and
    the share that it does err by; or else the piece as it is, and 0.

    It is the nearest in least squares that meets the conditions. With an even allowance and no
    conditions, that is the truncated series, which is within a small factor of the best.
    """
    whole = PieceBasis.chebyshev(piece.interval, piece.basis.degree, piece.warp)
    series = conversion_matrix(piece.basis, whole.basis) @ coefficients
    rows = np.array([_row(whole, *condition) for condition in kept]).reshape(-1, series.size)
    x = whole.chebyshev_points(CHECKS_PER_DEGREE * piece.basis.degree + 1)
    allowed = allowance(np.maximum(x, np.nextafter(x[0], np.inf)))  # the first is its neighbour's
    design = whole.basis.rows(whole.variable(x)) * (allowed.min() / allowed)[:, None]
    samples = design[::_CHECKS_PER_SAMPLE]

    @functools.cache
    def attempt(size: int) -> tuple[Array, float]:
        change = np.linalg.lstsq(rows[:, :size], rows[:, size:] @ series[size:])[0]
        difference = np.r_[change, -series[size:]]
        if not np.allclose(rows @ difference, 0.0, atol=1e-12 * np.abs(difference).sum()):
            return series, np.inf  # too few terms are left to meet them
        free = null_space(rows[:, :size]).T if kept else np.eye(size)
        steps = np.linalg.lstsq(samples[:, :size] @ free, samples @ difference)[0]
        difference[:size] -= free @ steps
        error = np.abs(design @ difference).max() / allowed.min() * BETWEEN_CHECKS
        return series[:size] + difference[:size], float(error)

    sizes = range(series.size)
    size = bisect.bisect_left(sizes, True, 1, key=lambda size: attempt(size)[1] <= share)
    if size == series.size:
        return piece, coefficients, 0.0
    return PieceBasis.chebyshev(piece.interval, size - 1, piece.warp), *attempt(size)


def _row(piece: PieceBasis, x: float, order: int) -> Array:
    """Takes coefficients to a multiple of the derivative at x."""
    basis, columns = piece.derivative(np.eye(piece.basis.size), order)
    row = basis.combined(columns, piece.variable(frozen([x])))[0]
    return np.asarray(row / (np.abs(row).max() or 1.0))
