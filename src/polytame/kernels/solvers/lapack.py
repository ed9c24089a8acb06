"""The quicker forms of some of `dense`, which are worth importing SciPy for in a long job."""

import numpy as np
from scipy import linalg

from polytame.arrays import Array, Indices

_PANEL = 16  # columns that LAPACK factorises at a time


def upper_triangle(table: Array) -> Array:
    size = table.shape[1]
    factored: Array = linalg.lapack.dgeqrt(min(_PANEL, size), table, overwrite_a=True)[0]
    return np.triu(factored[:size])


def pivoted_qr(matrix: Array) -> tuple[Array, Array, Indices]:
    q, r, columns = linalg.qr(matrix, mode="economic", pivoting=True)
    return q, r, columns


def solve_upper_banded(diagonals: Array, sides: Array) -> Array:
    return np.asarray(linalg.solve_banded((0, len(diagonals) - 1), diagonals, sides))


def lower_factor(matrix: Array) -> Array:
    lower, failed = linalg.lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return np.asarray(lower)


def cholesky_solve(lower: Array, side: Array) -> Array:
    return np.asarray(linalg.lapack.dpotrs(lower, side, lower=True)[0])


def lower_inverse(lower: Array) -> Array:
    return np.asarray(linalg.lapack.dtrtri(lower, lower=True)[0])
