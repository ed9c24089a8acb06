"""Operations on short vectors, for solvers whose one source runs both compiled and not.

Compiled, a loop is quicker than an array expression, which allocates, and than a call to BLAS.
"""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.deferred import shared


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


def _rotate(first: Array, second: Array, cosine: float, sine: float) -> None:
    for index in range(first.size):
        a, b = first[index], second[index]
        first[index], second[index] = cosine * a + sine * b, cosine * b - sine * a


@shared(_rotate)
def rotate(first: Array, second: Array, cosine: float, sine: float) -> None:
    first[:], second[:] = cosine * first + sine * second, cosine * second - sine * first
