"""The passes over rows, and the choice of the cheapest one that is accurate enough."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError
from polytame.kernels import householder, moments, residuals
from polytame.kernels.leja import leja_points
from polytame.polynomial.basis import Basis
from polytame.summary.rows import Rows
from polytame.summary.summary import Summary

# Moments square the condition number. These bounds on its square root are empirical.
AS_GOOD_AS_QR = 4.0
MENDED_BY_REFINING = 100.0
# A residual sum found by subtraction keeps 8 digits while it is this share of the whole.
_LEAST_NOISE_SHARE = 1e-7
_QUICK_QR_WORK = 4e6
_BEARABLE_QR_WORK = 1e9
_MOST_REFINEMENTS = 6


@dataclass(slots=True)
class Reduction:
    """A summary, the inverse of its factor, and what is known of their accuracy."""

    summary: Summary
    inverse: Array
    amplification: float  # typical growth of a rounding error; infinite if the factor is singular
    noisy: bool  # noise dwarfs rounding, and the remainder can be believed

    def least_squares(self) -> Array:
        """The coefficients as two rows: high parts, and room for low ones."""
        coefficients = np.zeros((2, len(self.inverse)))
        self.inverse.dot(self.summary.projection, out=coefficients[0])
        coefficients[0, 0] += self.summary.offset
        return coefficients


def chebyshev_sums(rows: Rows, degree: int) -> Array:
    parts = rows.map(moments.chebyshev_sums, rows.domain, degree)
    return parts[0] if len(parts) == 1 else np.sum(parts, axis=0)


def by_moments(rows: Rows, sums: Array, damping: float = 0.0) -> Reduction:
    factor, projection, remainder = moments.factorise(sums, damping)
    basis = Basis("chebyshev", len(sums) - 1, rows.domain)
    summary = Summary(basis, factor, projection, max(remainder, 0.0), rows.count, rows.offset)
    return Reduction(summary, *moments.invert(factor), remainder > _LEAST_NOISE_SHARE * sums[0, 1])


def by_qr(rows: Rows, basis: Basis) -> Summary:
    parts = rows.map(householder.triangularise, basis.interval, basis.steps)
    triangle: Any = parts[0]
    for part in parts[1:]:
        triangle = np.linalg.qr(np.vstack([triangle, part]), mode="r")
    factor, projection = triangle[:-1, :-1].copy(), triangle[:-1, -1].copy()
    return Summary(basis, factor, projection, float(triangle[-1, -1] ** 2), rows.count, rows.offset)


def distinct_points(rows: Rows, most: int) -> tuple[float, ...]:
    """Up to `most` distinct x values in Leja order, by a tournament among the chunks."""
    heats = rows.source.map(lambda x, _, weights: leja_points(x, weights, most))
    points, weights = (np.concatenate(column) for column in zip(*heats, strict=True))
    points.flags.writeable = weights.flags.writeable = False
    return tuple(leja_points(points, weights, most)[0].tolist())


def newton_basis(rows: Rows, degree: int) -> Basis:
    """A basis that is well conditioned on these rows, however unevenly they lie."""
    nodes = distinct_points(rows, degree + 1)
    if len(nodes) <= degree:
        raise InputError(
            f"degree={degree} needs {degree + 1} distinct x values, but there are {len(nodes)}. "
            f"Use degree={len(nodes) - 1}, or leave degree out."
        )
    return Basis("newton", degree, rows.domain, nodes)


def residual_sums(rows: Rows, basis: Basis, coefficients: Array) -> list[Array]:
    """Each chunk's gradient and residual sum, in double length; see `kernels.residuals`."""
    return rows.map(residuals.residual_sums, basis.interval, basis.steps, coefficients)


def refine(rows: Rows, reduction: Reduction, coefficients: Array) -> float:
    """Take least-squares coefficients to double length, in place; return their residual sum."""
    contraction = 100 * EPSILON * reduction.amplification**2
    for _ in range(_MOST_REFINEMENTS):
        parts = residual_sums(rows, reduction.summary.basis, coefficients)
        sums = parts[0][0]
        if len(parts) > 1:
            sums = np.array([math.fsum(column) for column in np.vstack(parts).T])
        remainder, removed = residuals.correct(coefficients, reduction.inverse, sums)
        if contraction * math.sqrt(removed) < 1e-8 * EPSILON * abs(reduction.summary.factor[0, 0]):
            break
    return remainder


def summarise(rows: Rows, degree: int, smoothed: bool = False) -> Summary:
    """The rows in the Chebyshev basis, as accurately as QR would give them.

    With `smoothed`, the caller's prior damps whatever noisy rows barely determine, so those
    directions need little accuracy, and a slow QR is not worth its time.
    """
    if rows.count * degree**2 > _QUICK_QR_WORK:
        sums = chebyshev_sums(rows, degree)
        fast = by_moments(rows, sums)
        if fast.noisy and fast.amplification <= AS_GOOD_AS_QR:
            return fast.summary
        slow = smoothed and rows.count * degree**2 > _BEARABLE_QR_WORK
        if slow and (damped := by_moments(rows, sums, 8 * (degree + 1) * EPSILON)).noisy:
            return damped.summary
        if fast.amplification <= MENDED_BY_REFINING:
            coefficients = fast.least_squares()
            remainder = refine(rows, fast, coefficients)
            coefficients[0, 0] -= rows.offset
            projection = fast.summary.factor @ coefficients.sum(axis=0)
            return replace(fast.summary, projection=projection, remainder=remainder)
    return by_qr(rows, Basis("chebyshev", degree, rows.domain))
