"""Fits that use only some powers of the user's x."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.rows.curve import CurveRows
from polytame.solve.problem import Problem
from polytame.solve.solution import Solution, noise_variance
from polytame.summary import passes

RationalMatrix = Any  # flint.fmpq_mat


def span_of(terms: tuple[int, ...], basis: Basis) -> RationalMatrix:
    """Nearly orthonormal coefficient vectors that span the chosen powers exactly."""
    return _span_and_powers(terms, basis)[0]


@functools.lru_cache(4)
def _span_and_powers(terms: tuple[int, ...], basis: Basis) -> tuple[RationalMatrix, RationalMatrix]:
    """The span, and the coefficients of the chosen powers in each of its columns.

    Far from zero the powers are parallel to hundreds of digits. Each round orthogonalises them in
    floats and applies the change exactly, which gains about 13 digits (Rump's method).
    """
    import flint

    unit = exact.rational(math.ldexp(1.0, -math.frexp(max(map(abs, basis.domain)))[1]))
    scaled = [exact.from_powers(basis, flint.fmpq_poly([0, unit]) ** k) for k in terms]
    span = flint.fmpq_mat(scaled).transpose()
    powers = flint.fmpq_mat([[unit**k * (j == k) for j in terms] for k in terms])
    while np.linalg.cond(columns := floats(span)) > 10:
        damping = 1e-14 * np.diag(np.linalg.norm(columns, axis=0))
        change = _rationals(np.linalg.inv(np.linalg.qr(np.vstack([columns, damping]), mode="r")))
        span, powers = span * change, powers * change
    return span, powers


def floats(matrix: RationalMatrix) -> Array:
    return exact.rounded(matrix.entries()).reshape(matrix.nrows(), matrix.ncols())


def _rationals(matrix: Array) -> RationalMatrix:
    import flint

    return flint.fmpq_mat([[exact.rational(value) for value in row] for row in matrix.tolist()])


def check_determined(problem: Problem, terms: tuple[int, ...]) -> None:
    tolerance = 1e-13 * abs(problem.summary.factor[0, 0])
    if (rank := np.linalg.matrix_rank(problem.design, tol=tolerance)) < len(terms):
        raise InputError(
            Option("terms", list(terms)),
            f" has {len(terms)} coefficients, but these x values can determine only {rank}. "
            "Use fewer terms.",
        )


def solve_terms(rows: CurveRows, degree: int, terms: tuple[int, ...]) -> Solution:
    """Least squares, refined in rational arithmetic so that the other powers stay exactly out."""
    summary = passes.summarise(rows, degree)
    span = span_of(terms, summary.basis)
    problem = Problem.of(summary, summary.basis, rows.known_variance, floats(span), terms)
    check_determined(problem, terms)
    if not passes.can_reread(rows):
        return problem.solve()  # refining would read the batches again
    parameters, spread = problem.factorised()
    coefficients = span * _rationals(parameters[:, None])
    for _ in range(2):
        parts = passes.residual_sums(rows, summary.basis, _double_length(coefficients))
        gradient = _rationals(parts[:, :-1].T) * _rationals(np.ones((len(parts), 1)))
        step = spread.T @ floats(span.transpose() * gradient)
        coefficients += span * _rationals(spread @ step)
        if np.abs(spread).max() * abs(summary.factor[0, 0]) < passes.MENDED_BY_REFINING:
            break
    residual_sum = max(float(parts[:, -1].sum() - np.square(step).sum()), 0.0)
    high, low = _double_length(coefficients)
    return replace(
        problem.solution(parameters, spread),
        coefficients=high,
        low_parts=low,
        effective_degrees=len(terms),
        residual_sum=residual_sum,
        noise_variance=noise_variance(residual_sum, rows.count - len(terms), rows.known_variance),
    )


def chosen_powers(terms: tuple[int, ...], basis: Basis, high: Array, low: Array | None) -> Array:
    """The coefficients of the chosen powers, for each column of coefficients in `basis`.

    A column is first moved exactly into their span. Far from zero, even rounding in double length
    would otherwise come out as large errors in every power.
    """
    span, powers = _span_and_powers(terms, basis)
    given = _rationals(high) if low is None else _rationals(high) + _rationals(low)
    inverse = np.linalg.pinv(floats(span))
    coordinates = _rationals(inverse @ high)
    coordinates += _rationals(inverse @ floats(given - span * coordinates))
    return floats(powers * coordinates)


def _double_length(column: RationalMatrix) -> Array:
    high = floats(column)
    return np.array([high[:, 0], floats(column - _rationals(high))[:, 0]])
