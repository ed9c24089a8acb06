"""The automatic fit on pieces under constraints: the most probable curve that meets them all."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import Join, PiecewiseBasis
from polytame.functions.shapes import Shape
from polytame.solve.automatic.free import distinct_x, significant_terms
from polytame.solve.automatic.problem import PosteriorProblem
from polytame.solve.automatic.shaped import (
    CREDIBLE,
    projected,
    with_errors_of,
    with_slope_families,
)
from polytame.solve.constraints import welding, windows
from polytame.solve.constraints.chain import Chain
from polytame.solve.constraints.constrainer import Constrainer
from polytame.solve.constraints.stated import Bounds, Through, bounds_of
from polytame.solve.evidence.posterior import Posterior, stacked_roots
from polytame.solve.pieces.fitted import FittedPiece, unpriced
from polytame.solve.pieces.joining import joined
from polytame.solve.pieces.solving import free_pieces
from polytame.solve.solution import Solution
from polytame.summary.pieces import level_summary
from polytame.summary.summary import CurveSummary

_FAINT = 1e-3  # of a usual row's root weight: how firmly a bridge keeps to its straight line
_BENDING_TERMS = 17  # of a bridge within which a constraint lies or ends
_CLOSED = 1e-8  # of the variation in y: a smaller step is no longer a jump

Belief = tuple[CurveSummary, Posterior]


def shaped_pieces(
    fitted: Sequence[FittedPiece], joins: Sequence[Join], constrainer: Constrainer
) -> Solution:
    """The proved fit. As for one polynomial, bounds change the errors only where they bend it."""
    shaper = _Shaper(fitted, joins, constrainer)
    solution = shaper.solution(constrainer)
    chain = Chain(constrainer, _basis_of(solution), shaper.variation)
    coefficients = welding.proved(chain, solution.coefficients)
    basis = _with_closed_jumps(chain.basis, coefficients, shaper.variation)
    solution = replace(solution, basis=basis, coefficients=coefficients)
    others = tuple(item for item in constrainer.constraints if not isinstance(item, Bounds))
    if len(others) == len(constrainer.constraints):
        return solution
    unbounded = shaper.solution(replace(constrainer, constraints=others)) if others else shaper.free
    bounds = np.multiply(bounds_of(constrainer.constraints), constrainer.rows.y_scale)
    pairs = zip(_each_piece(unbounded), _each_piece(solution), strict=True)
    parts = [with_errors_of(*pair, bounds) for pair in pairs]
    return replace(
        parts[0],
        basis=basis,
        coefficients=coefficients,
        spread=stacked_roots([part.spread for part in parts]),
    )


class _Shaper:
    """`free` is the curve with no constraint but its joins."""

    def __init__(
        self, fitted: Sequence[FittedPiece], joins: Sequence[Join], constrainer: Constrainer
    ) -> None:
        self._fitted, self._joins = fitted, tuple(joins)
        self._basis = PiecewiseBasis(tuple(each.piece for each in fitted), self._joins)
        self._known = constrainer.rows.known_variance
        self._level = level_summary([each.summary for each in fitted])
        self.free = free_pieces(fitted, joins, self._known)
        self.variation = math.sqrt(fitted[0].scales.y_variance or 0.0)
        ends = _ends(_basis_of(self.free), self.free.coefficients)
        self._beliefs = [
            self._bridge(each, own, constrainer) if each.is_bridge else _belief(each, constrainer)
            for each, own in zip(fitted, ends, strict=True)
        ]

    def solution(self, constrainer: Constrainer) -> Solution:
        """It meets the constraints to rounding. Any lack of fit counts as noise."""
        summaries, posteriors = zip(*self._beliefs, strict=True)
        problems, optima = projected(summaries, posteriors, constrainer, "chebyshev", self._optima)
        chain = Chain(constrainer, self._basis, self.variation)
        roots = [chain.pinned(index, root) for index, root in enumerate(self._roots(optima))]
        parts = [
            np.pad(optimum.coefficients, (0, len(root) - optimum.coefficients.size))
            for optimum, root in zip(optima, roots, strict=True)
        ]
        residual_sum = math.fsum(
            each.summary.residual_sum(problem.series(optimum))
            for each, problem, optimum in zip(self._fitted, problems, optima, strict=True)
        )
        degrees = max(sum(map(_effective_degrees, self._fitted, optima)), 1.0)
        lack = max(residual_sum - self.free.residual_sum, 0.0) / max(self._level.rows - degrees, 1)
        inflated = self.free.noise_variance + lack
        variance = self._known or inflated
        return Solution(
            chain.part(range(len(parts)), list(map(len, parts))),
            np.concatenate(parts),
            stacked_roots(roots) * math.sqrt(inflated / variance),
            variance,
            degrees,
            residual_sum,
            self._level.total_sum,
            mean_sum=self._level.mean_sum,
        )

    def _optima(self, problems: Sequence[PosteriorProblem], onto: Constrainer) -> list[Solution]:
        chain = Chain(onto, self._basis, self.variation)
        return windows.optima(chain, problems, CREDIBLE * self.free.noise_variance)

    def _roots(self, optima: Sequence[Solution]) -> list[Array]:
        """Of each piece's covariance once it is joined, in units of the noise."""
        variance, alone = self._assumed_variance, []
        for each, optimum in zip(self._fitted, optima, strict=True):
            root = optimum.spread * math.sqrt(each.posterior.noise_variance)
            own = replace(each.posterior, mean=optimum.coefficients, root=root)
            is_open = each.is_bridge and optimum.coefficients.size <= 2
            posterior = each.posterior if is_open else own.resized(each.posterior.mean.size)
            alone.append(replace(each, posterior=posterior))
        posteriors = joined(alone, [join.kind for join in self._joins])
        sizes = (
            max(optimum.coefficients.size, significant_terms(each.posterior) * each.is_bridge)
            for each, optimum in zip(alone, optima, strict=True)
        )
        return [
            each.root[:size] / math.sqrt(variance)
            for each, size in zip(posteriors, sizes, strict=True)
        ]

    @functools.cached_property
    def _assumed_variance(self) -> float:
        """What the posteriors took the noise to be."""
        variances = [each.posterior.noise_variance for each in self._fitted]
        rows = [each.summary.rows for each in self._fitted]
        return self._known or float(np.average(variances, weights=rows))

    def _bridge(self, fitted: FittedPiece, ends: Array, constrainer: Constrainer) -> Belief:
        """Any row that it has, and faint ones on its line, so that its neighbours set its ends."""
        low, high = fitted.piece.interval
        bends = any(low < x < high for item in constrainer.constraints for x in _places(item))
        size = _BENDING_TERMS if bends else 2
        own = fitted.summary.truncated(size - 1)
        mean = np.pad([ends.mean() - own.offset, (ends[1] - ends[0]) / 2], (0, size - 2))
        weight = (fitted.scales.total_weight or self._level.factor[0, 0] ** 2) / self._level.rows
        faint = np.diag(_FAINT * math.sqrt(weight) * np.maximum(np.arange(size), 1.0) ** 2)
        stacked = np.vstack([own.triangle, np.c_[faint, faint @ mean]])
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
        summary = CurveSummary.of_triangle(triangle, size, own.basis, own.offset)
        spread, variance = np.linalg.inv(summary.factor), fitted.posterior.noise_variance
        root = math.sqrt(variance) * spread
        return summary, Posterior(spread @ summary.projection, root, variance, size)


def _belief(fitted: FittedPiece, constrainer: Constrainer) -> Belief:
    (low, high), summary = fitted.piece.interval, fitted.summary
    shapes = (item for item in constrainer.constraints if isinstance(item, Shape))
    is_shaped = any(shape.on[0] < high and low < shape.on[1] for shape in shapes)
    if is_shaped and distinct_x(summary, fitted.scales) > 2:
        return summary, with_slope_families(summary, unpriced(fitted), fitted.scales)
    return summary, fitted.posterior


def _places(item: object) -> tuple[float, ...]:
    return (item.x,) if isinstance(item, Through) else item.on if isinstance(item, Shape) else ()


def _effective_degrees(fitted: FittedPiece, optimum: Solution) -> float:
    most = fitted.posterior.effective_degrees if fitted.is_bridge else optimum.coefficients.size
    return min(optimum.effective_degrees, most)


def _with_closed_jumps(basis: PiecewiseBasis, coefficients: Array, size: float) -> PiecewiseBasis:
    """A jump that the shape forbids is left as a corner."""
    ends = _ends(basis, coefficients)
    joins = (
        Join("corner") if not join.keeps(0) and abs(right[0] - left[1]) <= _CLOSED * size else join
        for join, left, right in zip(basis.joins, ends, ends[1:], strict=False)
    )
    return replace(basis, joins=tuple(joins))


def _ends(basis: PiecewiseBasis, coefficients: Array) -> list[Array]:
    """Each piece's first and last value."""
    parts = basis.split(coefficients)
    return [piece.basis.evaluate(own, np.array(piece.basis.domain)) for piece, own in parts]


def _each_piece(solution: Solution) -> list[Solution]:
    """As a polynomial in its own variable, with the statistics of the whole curve."""
    basis = _basis_of(solution)
    return [
        replace(
            solution,
            basis=piece.basis,
            coefficients=solution.coefficients[place],
            spread=solution.spread[place],
        )
        for piece, place in zip(basis.pieces, basis.places, strict=True)
    ]


def _basis_of(solution: Solution) -> PiecewiseBasis:
    return PiecewiseBasis.of(solution.basis)
