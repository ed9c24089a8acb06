"""Factorisations of small matrices, through NumPy: SciPy takes longer to import than to fit."""

from collections.abc import Sequence

import numpy as np

from polytame.arrays import EPSILON, Array, Indices
from polytame.kernels.deferred import deferred, shared

_LAPACK = "polytame.kernels.solvers.lapack"
_IMPORT_SECONDS = 0.2


@shared()
def _moments(sums: Array) -> Array:
    """Σ w·Tₖ up to twice the degree."""
    size = len(sums)
    moments = np.empty(2 * size - 1)
    for k in range(size):
        moments[2 * k] = 2.0 * sums[k, 0] - sums[0, 0]
        if k:
            moments[2 * k - 1] = 2.0 * sums[k, 1] - sums[1, 1]
    return moments


def _factorise(sums: Array, damping: float) -> tuple[Array, Array, float]:
    size, moments = len(sums), _moments(sums)
    factor, projection, remainder = np.zeros((size, size)), np.empty(size), sums[0, 1]
    for i in range(size):
        row, projected = factor[i, i:], sums[i, 2]
        for j in range(row.size):
            row[j] = 0.5 * (moments[2 * i + j] + moments[j])
        row[0] += damping * moments[0]
        for k in range(i):
            above, multiple = factor[k, i:], factor[k, i]
            for j in range(row.size):
                row[j] -= multiple * above[j]
            projected -= multiple * projection[k]
        pivot = np.sqrt(row[0])
        for j in range(row.size):
            row[j] /= pivot
        projection[i] = projected / pivot
        remainder -= projection[i] ** 2
    return factor, projection, remainder


@deferred(lambda sums, _: 4e-5 + 3e-8 * len(sums) ** 2, _factorise)
def factorise(sums: Array, damping: float) -> tuple[Array, Array, float]:
    """Cholesky's R of the Gram matrix, R⁻ᵀVᵀy, and the sum of squares that is left.

    `sums` are those of `chebyshev_sums`. `damping` times the total weight is added to the diagonal.
    A singular matrix gives NaN.
    """
    moments, k = _moments(sums), np.arange(len(sums))
    gram = 0.5 * (moments[k + k[:, None]] + moments[abs(k - k[:, None])])
    gram[k, k] += damping * moments[0]
    return cholesky(gram, sums[:, 2], sums[0, 1])


def cholesky(gram: Array, score: Array, squares: float) -> tuple[Array, Array, float]:
    """As `factorise`, from VᵀV, Vᵀy and yᵀy."""
    try:
        lower = np.linalg.cholesky(gram)
        projection = np.linalg.solve(lower[::-1, ::-1], score[::-1])[::-1].copy()  # no pivoting
    except np.linalg.LinAlgError:
        return np.full(gram.shape, np.nan), np.full(score.size, np.nan), np.nan
    remainder = float(squares - projection @ projection)
    return np.ascontiguousarray(lower.T, float), np.asarray(projection), remainder


@shared()
def _amplification(factor: Array, squares: float) -> float:
    amplification = abs(factor[0, 0]) * np.sqrt(squares / len(factor))
    return float(amplification) if amplification < np.inf else np.inf


def _invert(factor: Array) -> tuple[Array, float]:
    size = len(factor)
    inverse, squares = np.zeros((size, size)), 0.0
    for i in range(size - 1, -1, -1):
        inverse[i, i] = 1.0
        for k in range(i + 1, size):
            row, below, multiple = inverse[i, k:], inverse[k, k:], factor[i, k]
            for j in range(row.size):
                row[j] -= multiple * below[j]
        for j in range(i, size):
            inverse[i, j] /= factor[i, i]
            squares += inverse[i, j] ** 2
    return inverse, _amplification(factor, squares)


@deferred(lambda factor: 2e-5 + 2e-8 * factor.size, _invert)
def invert(factor: Array) -> tuple[Array, float]:
    """The inverse of an upper triangular R, and by how much it typically amplifies errors."""
    try:
        inverse = np.asarray(np.linalg.inv(factor))
    except np.linalg.LinAlgError:
        return np.full(factor.shape, np.nan), np.inf
    return inverse, _amplification(factor, np.sum(inverse * inverse))


def upper_inverse(triangle: Array) -> Array:
    return invert(np.ascontiguousarray(triangle))[0]


@deferred(
    lambda table: 3e-5 + 2e-10 * table.size * table.shape[1],
    f"{_LAPACK}:upper_triangle",
    _IMPORT_SECONDS,
)
def upper_triangle(table: Array) -> Array:
    """The R of a tall table, which may be overwritten."""
    return np.asarray(np.linalg.qr(table, mode="r"))


@deferred(
    lambda matrix: matrix.shape[1] * (2e-5 + 4e-9 * matrix.size),
    f"{_LAPACK}:pivoted_qr",
    _IMPORT_SECONDS,
)
def pivoted_qr(matrix: Array) -> tuple[Array, Array, Indices]:
    """Q, R and the order of the columns, each the furthest from the span of those before it."""
    left, order = matrix.T.copy(), np.arange(matrix.shape[1])
    for k in range(min(matrix.shape)):
        lengths = np.hypot.reduce(left[k:, k:], axis=1, initial=0.0)
        pivot = k + int(lengths.argmax())
        left[[k, pivot]], order[[k, pivot]] = left[[pivot, k]], order[[pivot, k]]
        if length := lengths.max():
            mirror = left[k, k:] / length
            mirror[0] += np.copysign(1.0, mirror[0])
            left[k:, k:] -= np.outer(left[k:, k:] @ mirror, mirror / abs(mirror[0]))
    q, r = np.linalg.qr(matrix[:, order])
    return q, r, order


@deferred(
    lambda diagonals, sides: 6e-6 * len(sides) + 1e-9 * len(diagonals) * sides.size,
    f"{_LAPACK}:solve_upper_banded",
    _IMPORT_SECONDS,
)
def solve_upper_banded(diagonals: Array, sides: Array) -> Array:
    """Column j of `diagonals` is the band's part of the matrix's column j, down to the diagonal."""
    above = len(diagonals) - 1
    solved = np.concatenate([np.zeros((above, *sides.shape[1:])), sides])
    for j in range(len(sides) - 1, -1, -1):
        solved[j + above] /= diagonals[above, j]
        solved[j : j + above] -= np.multiply.outer(diagonals[:above, j], solved[j + above])
    return solved[above:]


def _cubic_seconds(matrix: Array, *_: Array) -> float:
    return 2e-5 + 1e-10 * len(matrix) ** 3


@deferred(_cubic_seconds, f"{_LAPACK}:lower_factor", _IMPORT_SECONDS)
def lower_factor(matrix: Array) -> Array:
    """The lower factor of a positive definite matrix, which may be overwritten."""
    return np.asarray(np.linalg.cholesky(matrix))


@deferred(_cubic_seconds, f"{_LAPACK}:cholesky_solve", _IMPORT_SECONDS)
def cholesky_solve(lower: Array, side: Array) -> Array:
    # NumPy's LU of an upper triangle does not pivot, and so is back substitution.
    halfway = np.linalg.solve(lower[::-1, ::-1], side[::-1])[::-1]
    return np.asarray(np.linalg.solve(lower.T, halfway))


@deferred(_cubic_seconds, f"{_LAPACK}:lower_inverse", _IMPORT_SECONDS)
def lower_inverse(lower: Array) -> Array:
    return np.asarray(np.linalg.inv(lower.T)).T


def block_diagonal(blocks: Sequence[Array]) -> Array:
    corners = np.cumsum([(0, 0), *(block.shape for block in blocks)], axis=0)
    matrix = np.zeros(corners[-1])
    for block, (top, left), (bottom, right) in zip(blocks, corners, corners[1:], strict=False):
        matrix[top:bottom, left:right] = block
    return matrix


def null_space(matrix: Array) -> Array:
    """Orthonormal rows that span what the matrix takes to zero, up to rounding."""
    _, values, right = np.linalg.svd(matrix)
    return np.asarray(right[np.sum(values > EPSILON * max(matrix.shape) * values.max()) :])
