"""The passes over rows, and the choice of the cheapest one that is accurate enough."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import EPSILON, Array, frozen
from polytame.errors import InputError
from polytame.kernels import householder, moments, residuals
from polytame.kernels.leja import leja_points
from polytame.kernels.survey import Scaling
from polytame.polynomial.basis import Basis
from polytame.summary.rows import Rows
from polytame.summary.summary import CurveSummary

# Moments square the condition number. These bounds on its square root are empirical.
AS_GOOD_AS_QR = 4.0
MENDED_BY_REFINING = 100.0
_WORTH_REREADING = 1e4
BEYOND_FLOAT64 = 1e11
# A residual sum found by subtraction keeps 8 digits while it is this share of the whole.
_LEAST_NOISE_SHARE = 1e-7
_QUICK_QR_WORK = 4e6
_BEARABLE_QR_WORK = 1e9
_MOST_REFINEMENTS = 6


@dataclass(slots=True)
class Reduction:
    """A summary, the inverse of its factor, and what is known of their accuracy."""

    summary: CurveSummary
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
    return rows.reduce(moments.chebyshev_sums, _added, rows.domain, degree)


def _added(parts: Sequence[Array]) -> Array:
    return np.asarray(np.sum(parts, axis=0))


def by_moments(rows: Rows, sums: Array, damping: float = 0.0) -> Reduction:
    factor, projection, remainder = moments.factorise(sums, damping)
    basis = Basis("chebyshev", len(sums) - 1, rows.domain)
    summary = CurveSummary(factor, projection, max(remainder, 0.0), rows.count, basis, rows.offset)
    return Reduction(summary, *moments.invert(factor), remainder > _LEAST_NOISE_SHARE * sums[0, 1])


def by_damped_moments(rows: Rows, sums: Array) -> Reduction:
    return by_moments(rows, sums, 8 * len(sums) * EPSILON)


def trusted_moments(rows: Rows, sums: Array, smoothed: bool) -> CurveSummary | None:
    """The summary from moments alone, if that will do; see `summarise`."""
    fast = by_moments(rows, sums)
    if fast.noisy and fast.amplification <= AS_GOOD_AS_QR:
        return fast.summary
    slow = smoothed and rows.count * (len(sums) - 1) ** 2 > _BEARABLE_QR_WORK
    return damped.summary if slow and (damped := by_damped_moments(rows, sums)).noisy else None


def by_qr(rows: Rows, basis: Basis) -> CurveSummary:
    return from_triangle(rows, basis, triangle_of(rows, basis))


def triangle_of(rows: Rows, basis: Basis) -> Array:
    return rows.reduce(householder.triangularise, merge_triangles, basis.interval, basis.steps)


def merge_triangles(parts: Sequence[Array]) -> Array:
    return functools.reduce(lambda a, b: np.asarray(np.linalg.qr(np.vstack([a, b]), "r")), parts)


def from_triangle(rows: Rows, basis: Basis, triangle: Array) -> CurveSummary:
    return CurveSummary.of_triangle(triangle, rows.count, basis, rows.offset)


def from_digest(rows: Rows, degree: int) -> Reduction | None:
    """What the one pass over batches gave, unless reading them again would do much better."""
    if rows.digest is None:
        return None
    summary = rows.digest.summary.truncated(degree)
    reduction = Reduction(summary, *moments.invert(summary.factor), noisy=True)
    return None if rows.can_reread and reduction.amplification > _WORTH_REREADING else reduction


def distinct_points(rows: Rows, most: int) -> tuple[float, ...]:
    """Up to `most` distinct x values in Leja order, by a tournament among the chunks."""
    if rows.can_reread:
        points = rows.reduce(_heat, functools.partial(_final, most=most), most)[0]
    else:
        points = _final([(rows.sample().x, np.empty(0))], most)[0]
    return tuple(points.tolist())


def _heat(x: Array, y: Array, weights: Array, scaling: Scaling, most: int) -> tuple[Array, Array]:
    return leja_points(x, weights, most)


def _final(heats: Sequence[tuple[Array, Array]], most: int) -> tuple[Array, Array]:
    points, weights = (frozen(np.concatenate(column)) for column in zip(*heats, strict=True))
    return leja_points(points, weights, most)


def newton_basis(rows: Rows, degree: int) -> Basis:
    """A basis that is well conditioned on these rows, however unevenly they lie."""
    nodes = distinct_points(rows, degree + 1)
    if len(nodes) <= degree:
        raise InputError(
            f"degree={degree} needs {degree + 1} distinct x values, but there are {len(nodes)}. "
            f"Use degree={len(nodes) - 1}, or leave degree out."
        )
    return Basis("newton", degree, rows.domain, nodes)


def residual_sums(rows: Rows, basis: Basis, coefficients: Array) -> Array:
    """The gradient and the residual sum, in double length; see `kernels.residuals`."""
    arguments = basis.interval, basis.steps, coefficients
    return rows.reduce(residuals.residual_sums, _added_in_double_length, *arguments)


def _added_in_double_length(parts: Sequence[Array]) -> Array:
    columns = np.vstack(parts).T.tolist()
    high = list(map(math.fsum, columns))
    return np.array([high, [math.fsum([*c, -h]) for c, h in zip(columns, high, strict=True)]])


def refine(rows: Rows, reduction: Reduction, coefficients: Array) -> float:
    """Take least-squares coefficients to double length, in place; return their residual sum."""
    contraction = 100 * EPSILON * reduction.amplification**2
    for _ in range(_MOST_REFINEMENTS):
        sums = residual_sums(rows, reduction.summary.basis, coefficients)[0]
        remainder, removed = residuals.correct(coefficients, reduction.inverse, sums)
        if contraction * math.sqrt(removed) < 1e-8 * EPSILON * abs(reduction.summary.factor[0, 0]):
            break
    return remainder


def summarise(rows: Rows, degree: int, smoothed: bool = False) -> CurveSummary:
    """The rows in the Chebyshev basis, as accurately as QR would give them.

    With `smoothed`, the caller's prior damps whatever noisy rows barely determine, so those
    directions need little accuracy, and a slow QR is not worth its time.
    """
    if rows.digest is not None:
        return rows.digest.summary.truncated(degree)
    if rows.count * degree**2 > _QUICK_QR_WORK:
        sums = chebyshev_sums(rows, degree)
        if summary := trusted_moments(rows, sums, smoothed):
            return summary
        if (fast := by_moments(rows, sums)).amplification <= MENDED_BY_REFINING:
            coefficients = fast.least_squares()
            remainder = refine(rows, fast, coefficients)
            coefficients[0, 0] -= rows.offset
            projection = fast.summary.factor @ coefficients.sum(axis=0)
            return replace(fast.summary, projection=projection, remainder=remainder)
    return by_qr(rows, Basis("chebyshev", degree, rows.domain))
