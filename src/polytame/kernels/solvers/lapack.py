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
