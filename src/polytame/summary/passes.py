"""The passes over rows, and the choice of the cheapest one that is accurate enough."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.errors import InputError, Option
from polytame.kernels.passes import rows as loops
from polytame.kernels.solvers import dense, refinement
from polytame.polynomial.basis import Basis
from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows, Scaling
from polytame.rows.rows import MemoryRows, added
from polytame.summary.streamed import SummarisedRows
from polytame.summary.summary import CurveSummary
from polytame.summary.weights import WeightSums, merge_weight_sums, weight_sums

# Moments square the condition number. These bounds on its square root are empirical.
AS_GOOD_AS_QR = 4.0
MENDED_BY_REFINING = 100.0
_MANY_ROWS = 100_000
# With many rows, standard errors good to 7 digits are worth the time that QR would take.
_MENDED_WITH_MANY_ROWS = 1e4
_WORTH_REREADING = 1e4
BEYOND_FLOAT64 = 1e11
# A residual sum found by subtraction keeps 8 digits while it is this share of the whole.
LEAST_NOISE_SHARE = 1e-7
QUICK_QR_WORK = 4e6
_BEARABLE_QR_WORK = 1e9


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


@dataclass(frozen=True)
class Span:
    """What a summary of moments needs to know of its rows."""

    domain: Domain
    count: int
    offset: float


def mendable(rows: int) -> float:
    """The greatest amplification at which moments serve plain least squares, once refined."""
    return _MENDED_WITH_MANY_ROWS if rows > _MANY_ROWS else MENDED_BY_REFINING


def chebyshev_sums(rows: CurveRows, degree: int) -> Array:
    sums: Array = rows.chunks.reduce(partial(moments_of, rows.scaling, rows.domain, degree), added)
    return sums


# Tasks are plain functions, which travel by name. A pickled kernel would be compiled afresh.
def moments_of(scaling: Scaling, domain: Domain, degree: int, chunk: Chunk) -> Array:
    return loops.chebyshev_sums(chunk.x, chunk.y, chunk.weights, scaling, domain, degree)


def triangle_in(scaling: Scaling, basis: Basis, chunk: Chunk) -> Array:
    columns = chunk.x, chunk.y, chunk.weights
    return loops.triangularise(*columns, scaling, basis.interval, basis.steps)


def _residuals(scaling: Scaling, basis: Basis, coefficients: Array, chunk: Chunk) -> Array:
    columns = chunk.x, chunk.y, chunk.weights
    return loops.residual_sums(*columns, scaling, basis.interval, basis.steps, coefficients)


def by_moments(rows: CurveRows | Span, sums: Array, damping: float = 0.0) -> Reduction:
    factor, projection, remainder = dense.factorise(sums, damping)
    basis = Basis("chebyshev", len(sums) - 1, rows.domain)
    summary = CurveSummary(factor, projection, max(remainder, 0.0), rows.count, basis, rows.offset)
    return Reduction(summary, *dense.invert(factor), remainder > LEAST_NOISE_SHARE * sums[0, 1])


def by_damped_moments(rows: CurveRows | Span, sums: Array) -> Reduction:
    return by_moments(rows, sums, 8 * len(sums) * EPSILON)


def trusted_moments(rows: CurveRows | Span, sums: Array, smoothed: bool) -> CurveSummary | None:
    """The summary from moments alone, if that will do; see `summarise`."""
    fast = by_moments(rows, sums)
    if fast.noisy and fast.amplification <= AS_GOOD_AS_QR:
        return fast.summary
    slow = smoothed and rows.count * (len(sums) - 1) ** 2 > _BEARABLE_QR_WORK
    return damped.summary if slow and (damped := by_damped_moments(rows, sums)).noisy else None


def by_qr(rows: CurveRows, basis: Basis) -> CurveSummary:
    return CurveSummary.of_triangle(triangle_of(rows, basis), rows.count, basis, rows.offset)


def triangle_of(rows: CurveRows, basis: Basis) -> Array:
    return rows.chunks.reduce(partial(triangle_in, rows.scaling, basis), merge_triangles)


def merge_triangles(parts: Sequence[Array]) -> Array:
    return functools.reduce(lambda a, b: np.asarray(np.linalg.qr(np.vstack([a, b]), "r")), parts)


def from_stream(rows: CurveRows, degree: int) -> Reduction | None:
    """What the one pass over batches gave, unless reading them again would do much better."""
    if not isinstance(rows, SummarisedRows):
        return None
    reduction = _reduction_of(rows.summary(degree))
    if reduction.amplification > BEYOND_FLOAT64 and rows.newton_summary:
        return _reduction_of(rows.newton_summary(degree))
    return None if rows.can_reread and reduction.amplification > _WORTH_REREADING else reduction


def _reduction_of(summary: CurveSummary) -> Reduction:
    squares = summary.remainder + summary.projection @ summary.projection
    noisy = bool(summary.remainder > LEAST_NOISE_SHARE * squares)
    return Reduction(summary, *dense.invert(summary.factor), noisy)


def can_reread(rows: CurveRows) -> bool:
    return not isinstance(rows, SummarisedRows) or rows.can_reread


def weight_sums_of(rows: CurveRows) -> WeightSums:
    if isinstance(rows, SummarisedRows) and rows.weight_sums is not None:
        return rows.weight_sums
    return rows.chunks.reduce(partial(weight_sums, rows.scaling), merge_weight_sums)


def distinct_points(rows: CurveRows, most: int) -> tuple[float, ...]:
    """Up to `most` distinct x values in Leja order, by a tournament among the chunks."""
    chunks = rows.chunks if can_reread(rows) else MemoryRows([rows.chunks.sample(1.0)])
    return tuple(chunks.reduce(partial(_heat, most), partial(_final, most=most))[0].tolist())


def _heat(most: int, chunk: Chunk) -> tuple[Array, Array]:
    return loops.leja_points(chunk.x, chunk.weights, most)


def _final(heats: Sequence[tuple[Array, Array]], most: int) -> tuple[Array, Array]:
    points, weights = (frozen(np.concatenate(column)) for column in zip(*heats, strict=True))
    return loops.leja_points(points, weights, most)


def newton_basis(rows: CurveRows, degree: int) -> Basis:
    """A basis that is well conditioned on these rows, however unevenly they lie."""
    nodes = distinct_points(rows, degree + 1)
    if len(nodes) <= degree:
        raise InputError(
            Option("degree", degree),
            f" needs {degree + 1} distinct x values, but there are {len(nodes)}. Use ",
            Option("degree", len(nodes) - 1),
            ", or leave degree out.",
        )
    return Basis("newton", degree, rows.domain, nodes)


def residual_sums(rows: CurveRows, basis: Basis, coefficients: Array) -> Array:
    """The gradient and the residual sum, in double length; see `kernels.passes.rows`."""
    task = partial(_residuals, rows.scaling, basis, coefficients)
    return rows.chunks.reduce(task, _added_in_double_length)


def _added_in_double_length(parts: Sequence[Array]) -> Array:
    columns = np.vstack(parts).T.tolist()
    high = list(map(math.fsum, columns))
    return np.array([high, [math.fsum([*c, -h]) for c, h in zip(columns, high, strict=True)]])


def refine(rows: CurveRows, reduction: Reduction, coefficients: Array) -> float:
    """Take least-squares coefficients to double length, in place; return their residual sum."""
    return refinement.iterate(
        lambda: residual_sums(rows, reduction.summary.basis, coefficients)[0],
        coefficients,
        reduction.inverse,
        reduction.amplification,
    )


def correct_once(rows: CurveRows, reduction: Reduction, coefficients: Array) -> float:
    """As `refine`, but only to the accuracy of QR, by the corrected semi-normal equations."""
    task = partial(_residual_moments, rows.scaling, reduction.summary.basis, coefficients[0])
    sums = rows.chunks.reduce(task, added)
    gradient = np.append(sums[:, 2], sums[0, 1])
    return refinement.correct(coefficients, reduction.inverse, gradient)[0]


def _residual_moments(scaling: Scaling, basis: Basis, coefficients: Array, chunk: Chunk) -> Array:
    fitted = np.empty(chunk.y.size)
    basis.evaluate_into(frozen(coefficients / scaling[0]), chunk.x, fitted)
    residuals = chunk._replace(y=frozen(np.subtract(chunk.y, fitted, out=fitted)))
    return moments_of((scaling[0], 0.0, scaling[2]), basis.domain, basis.degree, residuals)


def summarise(rows: CurveRows, degree: int, smoothed: bool = False) -> CurveSummary:
    """The rows in the Chebyshev basis, as accurately as QR would give them.

    With `smoothed`, the caller's prior damps whatever noisy rows barely determine, so those
    directions need little accuracy, and a slow QR is not worth its time.
    """
    if isinstance(rows, SummarisedRows):
        return rows.summary(degree)
    if rows.count * degree**2 > QUICK_QR_WORK:
        sums = chebyshev_sums(rows, degree)
        if summary := trusted_moments(rows, sums, smoothed):
            return summary
        if (fast := by_moments(rows, sums)).amplification <= MENDED_BY_REFINING:
            coefficients = fast.least_squares()
            remainder = (correct_once if fast.noisy else refine)(rows, fast, coefficients)
            coefficients[0, 0] -= rows.offset
            projection = fast.summary.factor @ coefficients.sum(axis=0)
            return replace(fast.summary, projection=projection, remainder=remainder)
    return by_qr(rows, Basis("chebyshev", degree, rows.domain))
