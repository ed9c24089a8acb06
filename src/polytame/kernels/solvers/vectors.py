"""Operations on short vectors, for solvers whose one source runs both compiled and not.

Compiled, a loop is quicker than an array expression, which allocates, and than a call to BLAS.
"""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.deferred import shared

_BLOCK = 32


def _copy(target: Array, source: Array) -> None:
    for index in range(target.size):
        target[index] = source[index]


@shared(_copy)
def copy(target: Array, source: Array) -> None:
    target[:] = source


def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for index in range(a.size):
        total += a[index] * b[index]
    return total


@shared(_dot)
def dot(a: Array, b: Array) -> float:
    return a.dot(b)  # type: ignore[no-any-return]


def _sum_of_sizes(rows: Array, vector: Array) -> float:
    total = 0.0
    for i in range(len(rows)):
        for k in range(vector.size):
            total += abs(rows[i, k] * vector[k])
    return total


@shared(_sum_of_sizes)
def sum_of_sizes(rows: Array, vector: Array) -> float:
    """Of all the terms in rows·vector."""
    return float(np.abs(rows * vector).sum())


def _add_multiple(target: Array, multiple: float, source: Array) -> None:
    for index in range(target.size):
        target[index] += multiple * source[index]


@shared(_add_multiple)
def add_multiple(target: Array, multiple: float, source: Array) -> None:
    target += multiple * source


def _subtract_outer(rows: Array, left: Array, divisor: float, right: Array) -> None:
    for i in range(left.size):
        add_multiple(rows[i], -left[i] / divisor, right)


@shared(_subtract_outer)
def subtract_outer(rows: Array, left: Array, divisor: float, right: Array) -> None:
    rows -= (left / divisor)[:, None] * right


def _largest_size(vector: Array) -> float:
    largest = 0.0
    for value in vector:
        largest = max(largest, abs(value))
    return largest


@shared(_largest_size)
def largest_size(vector: Array) -> float:
    return float(np.abs(vector).max(initial=0.0))


def _back_substituted(triangle: Array, sides: Array) -> Array:
    solution = sides.copy()
    for j in range(sides.size - 1, -1, -1):
        solution[j] -= dot(triangle[j, j + 1 : sides.size], solution[j + 1 :])
        solution[j] /= triangle[j, j]
    return solution


@shared(_back_substituted)
def back_substituted(triangle: Array, sides: Array) -> Array:
    """Solve with the leading block of an upper triangle, whose diagonal has no zero."""
    solution = sides.copy()
    for start in reversed(range(0, sides.size, _BLOCK)):  # NumPy's only solver is cubic in time
        block = slice(start, min(start + _BLOCK, sides.size))
        solution[block] = np.linalg.solve(triangle[block, block], solution[block])
        solution[:start] -= triangle[:start, block] @ solution[block]
    return solution


@shared()
def _rotate(first: Array, second: Array, cosine: float, sine: float) -> None:
    for index in range(first.size):
        a, b = first[index], second[index]
        first[index], second[index] = cosine * a + sine * b, cosine * b - sine * a


def _clear_subdiagonal(matrix: Array, rows: Array, start: int, stop: int) -> None:
    for j in range(start, stop):
        length = np.hypot(matrix[j, j], matrix[j + 1, j])
        cosine, sine = matrix[j, j] / length, matrix[j + 1, j] / length
        _rotate(matrix[j, j:stop], matrix[j + 1, j:stop], cosine, sine)
        _rotate(rows[j], rows[j + 1], cosine, sine)


@shared(_clear_subdiagonal)
def clear_subdiagonal(matrix: Array, rows: Array, start: int, stop: int) -> None:
    """Make columns `start` to `stop` of a Hessenberg matrix triangular, and turn `rows` alike."""
    for first in range(start, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        block = slice(first, last + 1)
        turn, matrix[block, first:last] = np.linalg.qr(matrix[block, first:last], "complete")
        matrix[block, last:stop] = turn.T @ matrix[block, last:stop]
        rows[block] = turn.T @ rows[block]
