"""The least-squares spline on given breakpoints, from each piece's summary.

The unknowns are B-spline coefficients. Each piece sees only degree + 1 of them, so one sweep of
small QR factorisations gives a banded factor, in time linear in the pieces.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError, Option
from polytame.functions.pieces.basis import (
    Join,
    PiecewiseBasis,
)
from polytame.kernels.solvers.dense import block_diagonal, solve_upper_banded
from polytame.rows.curve import CurveRows
from polytame.solve.breakpoints import basis_between
from polytame.solve.constraints import projection, welding
from polytame.solve.constraints.chain import Chain
from polytame.solve.constraints.constrainer import (
    Constrainer,
    negligible_distance,
    pinned,
    variation,
)
from polytame.solve.evidence.posterior import narrowed, stacked_roots
from polytame.solve.solution import Solution, noise_variance
from polytame.summary.pieces import level_summary, summarise_pieces
from polytame.summary.summary import CurveSummary

CONSTRAINED_TERM_LIMIT = 2_000  # over all the pieces
_DEPENDENT = 1e-11  # of a B-spline's values at the rows: a smaller pivot is rounding
_UNSEEN = 1e-13  # of the root of the weight near it: a smaller B-spline is rounding


def spline_basis(domain: Domain, breakpoints: Sequence[float], degree: int) -> PiecewiseBasis:
    basis = basis_between(tuple(breakpoints), domain, degree)
    if degree == 0:
        return replace(basis, joins=tuple(Join("jump", (x, x)) for x in breakpoints))
    return replace(basis, joins=(Join("corner" if degree == 1 else "smooth"),) * len(breakpoints))


def solve_spline(
    rows: CurveRows, breakpoints: Sequence[float], degree: int, constrainer: Constrainer
) -> Solution:
    basis = spline_basis(rows.domain, breakpoints, degree)
    if constrainer.constraints and basis.size > CONSTRAINED_TERM_LIMIT:
        raise InputError(
            Option("pieces"),
            f" makes {len(basis.pieces):,} pieces, and a constrained spline of degree {degree} may "
            f"have {CONSTRAINED_TERM_LIMIT // (degree + 1):,}. Use fewer, or leave degree out.",
        )
    summaries = summarise_pieces(rows, basis)
    spline = BandedSpline.of(basis, summaries)
    _check_determined(spline, summaries, rows)
    level = level_summary(summaries)
    if constrainer.constraints:
        chain = Chain(constrainer, basis, variation(level))
        coefficients, spread, degrees = _constrained(chain, spline, summaries)
    else:
        coefficients = spline.series(spline.solved(spline.projection[:, None]))[:, 0]
        coefficients += rows.offset * basis.constant
        spread, degrees = spline.spread(), spline.projection.size
    centred = (coefficients - rows.offset * basis.constant).reshape(len(summaries), -1)
    residual_sum = math.fsum(map(CurveSummary.residual_sum, summaries, centred))
    return Solution(
        basis,
        coefficients,
        spread,
        noise_variance(residual_sum, rows.count - degrees, rows.known_variance),
        degrees,
        residual_sum,
        level.total_sum,
        mean_sum=level.mean_sum,
    )


@dataclass(frozen=True)
class BandedSpline:
    """In B-spline coefficients θ, the sum of squares is its least plus ‖projection − R·θ‖².

    Row j of `bands` is that of R from its diagonal on. Piece i has the series maps[i]·θ[i:i+d+1].
    """

    basis: PiecewiseBasis
    maps: Array
    bands: Array
    projection: Array

    @classmethod
    def of(cls, basis: PiecewiseBasis, summaries: Sequence[CurveSummary]) -> "BandedSpline":
        maps, degree = _b_splines(basis), basis.degree
        size = degree + 1
        finished = np.zeros((len(maps) + degree, size + 1))
        stacked = np.zeros((degree + size, size + 1))
        for index, summary in enumerate(summaries):
            stacked[degree:, :size] = summary.factor @ maps[index]
            stacked[degree:, size] = summary.projection
            triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
            # No later piece sees the first unknown. The other rows are carried on.
            finished[index] = triangle[0]
            stacked[:degree, :degree] = triangle[1:size, 1:size]
            stacked[:degree, size] = triangle[1:size, size]
        for k, row in enumerate(stacked[:degree]):
            finished[len(maps) + k, : degree - k] = row[k:degree]
            finished[len(maps) + k, size] = row[size]
        return cls(basis, maps, finished[:, :size], finished[:, size])

    def solved(self, columns: Array) -> Array:
        """R⁻¹·columns."""
        count, size = self.bands.shape
        diagonals = np.zeros((size, count))
        for k in range(size):
            diagonals[size - 1 - k, k:] = self.bands[: count - k, k]
        return solve_upper_banded(diagonals, columns)

    def series(self, columns: Array) -> Array:
        """Columns of B-spline coefficients as those of each piece in turn."""
        seen = np.lib.stride_tricks.sliding_window_view(columns, self.bands.shape[1], axis=0)
        return np.asarray(self.maps @ seen.swapaxes(1, 2)).reshape(-1, columns.shape[1])

    def factor(self) -> Array:
        """R in full, which grows as the square of the pieces."""
        count, size = self.bands.shape
        return np.asarray(sum(np.diag(self.bands[: count - k, k], k) for k in range(size)))

    def spread(self) -> Array:
        """A root of each piece's covariance, by back substitution in a window that moves left."""
        size = self.bands.shape[1]
        root, roots = np.zeros((size, size)), []
        for band in self.bands[::-1]:
            later = narrowed(root[:-1])
            root = np.zeros((size, size))
            root[0, 0], root[0, 1:], root[1:, 1:] = 1.0, -band[1:] @ later, later
            root[0] /= band[0]
            roots.append(root)
        return np.asarray(self.maps @ np.array(roots[::-1][: len(self.maps)])).reshape(-1, size)


def _b_splines(basis: PiecewiseBasis) -> Array:
    """For each piece, columns with the Chebyshev series of the B-splines that it sees.

    It is the recurrence of Cox and de Boor, on series in place of values.
    """
    degree, count = basis.degree, len(basis.pieces)
    knots = np.pad([basis.domain[0], *basis.breakpoints, basis.domain[1]], degree, "edge") / 2
    near = np.lib.stride_tricks.sliding_window_view(knots, 2 * degree + 2)
    near = near - near[:, degree, None]  # from each piece's low end, so that no digit is lost
    half_widths = near[:, degree + 1, None, None] / 2
    # t·T₀ = T₁, and t·Tₖ = (Tₖ₋₁ + Tₖ₊₁)/2.
    times_t = (np.eye(degree + 1, k=1) + np.eye(degree + 1, k=-1)) / 2
    times_t[1:2, 0] = 1.0
    splines = np.tile(np.eye(degree + 1, 1), (count, 1, 1))
    for order in range(1, degree + 1):
        lows = near[:, None, degree + 1 - order : degree + 1]
        highs = near[:, None, degree + 1 : degree + 1 + order]
        rising = (half_widths * (times_t @ splines) + (half_widths - lows) * splines) / (
            highs - lows
        )
        falling, splines = splines - rising, np.zeros((count, degree + 1, order + 1))
        splines[:, :, :-1] += falling
        splines[:, :, 1:] += rising
    return splines


def _check_determined(
    spline: BandedSpline, summaries: Sequence[CurveSummary], rows: CurveRows
) -> None:
    """Each B-spline needs a distinct x of its own where it is not zero (Schoenberg and Whitney)."""
    basis, (count, size) = spline.basis, spline.bands.shape
    squares = np.zeros(count)
    for k in range(size):
        squares[k:] += spline.bands[: count - k, k] ** 2
    nearby = np.convolve([summary.factor[0, 0] ** 2 for summary in summaries], np.ones(size))
    least = _DEPENDENT * np.sqrt(squares) + _UNSEEN * np.sqrt(nearby)
    if (lacking := np.flatnonzero(np.abs(spline.bands[:, 0]) <= least)).size:
        first, last = max(lacking[0] - basis.degree, 0), min(lacking[0], len(summaries) - 1)
        low, high = basis.pieces[first].interval[0], basis.pieces[last].interval[1]
        raise InputError(
            Option("pieces"),
            f" leaves too few distinct x values from {rows.axis.show(low)} to "
            f"{rows.axis.show(high)} for a spline of degree {basis.degree}. Use fewer breakpoints "
            "there or a lower degree, or leave degree out.",
        )


def _constrained(
    chain: Chain, spline: BandedSpline, summaries: Sequence[CurveSummary]
) -> tuple[Array, Array, float]:
    """The proved coefficients, their spread, and the effective degrees.

    The projection moves B-spline coefficients, so that the joins hold whatever it rounds.
    """
    basis, level, count = chain.basis, level_summary(summaries), len(spline.bands)
    run, sizes = range(len(summaries)), [basis.degree + 1] * len(summaries)
    factor, inverse = spline.factor(), spline.solved(np.eye(count))
    centre = inverse @ spline.projection + level.offset
    negligible = negligible_distance(level, sum(each.remainder for each in summaries))
    distance = projection.Distance(factor, factor @ centre, centre, inverse.T, negligible)
    series = spline.series(np.eye(count))
    region = chain.region(run, sizes, list(map(chain.added, range(len(basis.joins)))))
    region = region._replace(normals=region.normals @ series, maps=region.maps @ series)
    for slack in projection.SLACKS:
        if found := distance.nearest(region, chain.size, slack):
            points = block_diagonal([chain.points(index, sizes[index])[0] for index in run])
            spread = pinned(spline.series(inverse), points)
            roots = stacked_roots([spread[place] for place in basis.places])
            return welding.proved(chain, series @ found[0]), roots, float(len(found[1]))
        chain.refuse_contradiction(run, sizes, series.T)
    raise chain.constrainer.unconfirmed(f"at degree {basis.degree}", "Use fewer breakpoints.")
