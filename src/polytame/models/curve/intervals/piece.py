"""The values and errors of one piece of a fitted curve, or of its derivative."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import PieceBasis
from polytame.models.curve.intervals.gaps import Gap
from polytame.polynomial.basis import Basis
from polytame.polynomial.roots import monotone_knots

_BLOCK_ENTRIES = 2**16  # of the basis matrix at a time, which then stays in the cache
_MANY_POINTS = 2_000
_RESOLVED = 1e-4  # of its coefficients' size, above which a series' value keeps 11 digits


@dataclass(frozen=True, eq=False)
class PieceDerivative:
    """The derivative of this `order` along x, in steps of one `unit`, from `PieceBasis.derivative`.

    `original` are the coefficients of the piece itself.
    """

    piece: PieceBasis
    original: Array
    order: int
    unit: float
    frame: Basis
    coefficients: Array
    spread: Array
    gap: Gap | None = None  # of a bridge

    @classmethod
    def of(
        cls, piece: PieceBasis, coefficients: Array, spread: Array, order: int, unit: float
    ) -> "PieceDerivative":
        frame, both = piece.derivative(np.column_stack([coefficients, spread]), order)
        return cls(piece, coefficients, order, unit, frame, both[:, 0].copy(), both[:, 1:].copy())

    def values(self, x: Array) -> Array:
        values = self.frame.evaluate(self.coefficients, self.piece.variable(x))
        return self._scaled(values, x, self.order)

    def variances(self, x: Array) -> Array:
        variances = self._scaled(self._series_variances(self.piece.variable(x)), x, 2 * self.order)
        return self.gap.opened(variances, x, self.order, self.unit) if self.gap else variances

    def directions(self, x: Array) -> Array:
        """Row i takes independent standard errors to a positive multiple of the error at x[i]."""
        return self.frame.combined(self.spread, self.piece.variable(x))

    @functools.cached_property
    def knots(self) -> Array:
        """Values of the piece's variable, between which the derivative is monotone."""
        return monotone_knots(*self.piece.derivative(self.original, self.order + 1))

    def grid(self, steps: int) -> Array:
        """The x of the knots, and of even steps between them."""
        edges = self.knots
        between = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(steps) / steps)
        return np.unique(self.piece.points(np.append(between, edges[-1])))

    def _scaled(self, values: Array, x: Array, power: int) -> Array:
        if power:
            with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
                values *= self.piece.gain(x, self.unit) ** power
        return values

    def _series_variances(self, u: Array) -> Array:
        if u.size < _MANY_POINTS or self.frame.nodes:
            return self._by_blocks(u)
        basis, series = self._variance_series
        variances, (low, high) = basis.evaluate(series, u), basis.domain
        kept = (variances >= _RESOLVED * np.abs(series).sum()) & (u >= low) & (u <= high)
        doubtful = np.flatnonzero(~kept)
        variances[doubtful] = self._by_blocks(u[doubtful])
        return variances

    def _by_blocks(self, u: Array) -> Array:
        variances = np.empty(u.size)
        for rows in blocks(u.size, len(self.spread)):
            responses = self.frame.combined(self.spread, u[rows])
            variances[rows] = np.einsum("ij,ij->i", responses, responses)
        return variances

    @functools.cached_property
    def _variance_series(self) -> tuple[Basis, Array]:
        """The variance is a polynomial of twice the degree: O(degree) a point, not O(degree²)."""
        count = 2 * self.frame.degree + 1
        angles = np.pi * (np.arange(count) + 0.5) / count
        responses = replace(self.frame, domain=(-1.0, 1.0)).rows(np.cos(angles)) @ self.spread
        cosines = np.cos(np.outer(np.arange(count), angles))
        series = cosines @ np.square(responses).sum(axis=1) * (2 / count)
        series[0] /= 2
        return Basis("chebyshev", count - 1, self.frame.domain), series


def blocks(count: int, width: int) -> Iterator[slice]:
    """Runs of the rows of a matrix that is not formed whole."""
    step = max(_BLOCK_ENTRIES // width, 1)
    return (slice(start, start + step) for start in range(0, count, step))
