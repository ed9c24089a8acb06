"""The standard error of a fitted curve or its derivative, inside and outside the domain."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.models.curve.prediction import tangents
from polytame.models.curve.state import Curve
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import derivative
from polytame.polynomial.roots import monotone_knots

_BLOCK_ENTRIES = 2**16  # of the basis matrix at a time, which then stays in the cache
_MANY_POINTS = 2_000
_GRID_POINTS = 512
_RESOLVED = 1e-4  # of its coefficients' size, above which a series' value keeps 11 digits


@dataclass(frozen=True, eq=False)
class Derivative:
    """One derivative of a curve, or for order 0 the curve, continued as the fit continues it.

    It is taken with respect to the polynomial's variable, mapped onto [-1, 1]. Errors are in units
    of the noise's standard deviation.
    """

    curve: Curve
    order: int
    frame: Basis
    coefficients: Array
    spread: Array

    @classmethod
    def of(cls, curve: Curve, order: int = 0) -> "Derivative":
        polynomial = curve.polynomial
        both = np.column_stack([polynomial.coefficients, curve.spread])
        frame, both = derivative(polynomial.frame, both, order, mapped=True)
        return cls(curve, order, frame, both[:, 0].copy(), both[:, 1:].copy())

    def values(self, x: Array) -> Array:
        values = self.frame.evaluate(self.coefficients, x)
        if (outside := self._off_the_polynomial(x)).size:
            side, distance = self._beyond(x[outside])
            heights, slopes = (np.array(pair)[side] for pair in tangents(self.curve))
            values[outside] = (heights + slopes * distance, slopes, 0.0)[min(self.order, 2)]
        return values

    def responses(self, x: Array) -> Array:
        """Row i takes independent standard errors to the error at x[i]."""
        responses = self.frame.rows(x) @ self.spread
        if (outside := self._off_the_polynomial(x)).size:
            side, distance = self._beyond(x[outside])
            heights, slopes = (ends[side] for ends in self._end_responses)
            along = heights + slopes * distance[:, None]
            responses[outside] = (along, slopes, 0.0)[min(self.order, 2)]
        return responses

    def variances(self, x: Array) -> Array:
        if x.size < _MANY_POINTS or self.frame.nodes:
            return self._by_blocks(x)
        basis, series = self._variance_series
        variances, (low, high) = basis.evaluate(series, x), basis.domain
        kept = (variances >= _RESOLVED * np.abs(series).sum()) & (x >= low) & (x <= high)
        doubtful = np.flatnonzero(~kept)
        variances[doubtful] = self._by_blocks(x[doubtful])
        return variances

    def grid(self) -> Array:
        """Rising points over the domain, close enough to follow the curve and its errors."""
        edges = self._knots
        steps = max(8, _GRID_POINTS // edges.size)
        between = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(steps) / steps)
        return np.unique(np.append(between, edges[-1]))

    def _by_blocks(self, x: Array) -> Array:
        variances, step = np.empty(x.size), _BLOCK_ENTRIES // len(self.spread)
        for start in range(0, x.size, step):
            responses = self.responses(x[start : start + step])
            variances[start : start + step] = np.einsum("ij,ij->i", responses, responses)
        return variances

    @functools.cached_property
    def _knots(self) -> Array:
        return monotone_knots(*derivative(self.frame, self.coefficients, mapped=True))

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

    @functools.cached_property
    def _end_responses(self) -> tuple[Array, Array]:
        frame, spread = self.curve.polynomial.frame, self.curve.spread
        ends, (lower, derived) = np.array(frame.domain), derivative(frame, spread, mapped=True)
        slopes = lower.rows(ends) @ derived * (self.curve.extrapolate == "linear")
        return frame.rows(ends) @ spread, slopes

    def _off_the_polynomial(self, x: Array) -> np.ndarray:
        if self.curve.extrapolate not in ("linear", "constant"):
            return np.empty(0, np.intp)
        return np.flatnonzero((x < self.frame.domain[0]) | (x > self.frame.domain[1]))

    def _beyond(self, x: Array) -> tuple[np.ndarray, Array]:
        """Which end each outside point is past, and by how many half-widths."""
        side = (x > self.frame.domain[1]).astype(np.intp)
        return side, (x - np.array(self.frame.domain)[side]) / self.frame.half_width


def total_error(variances: Array, noise: float, scatter: Array) -> Array:
    """√(noise²·variances + scatter²), in place, and with no square that could overflow."""
    unit = max(noise, float(scatter.max(initial=0.0))) or 1.0
    variances *= (noise / unit) ** 2
    variances += np.square(scatter / unit)
    np.sqrt(variances, out=variances)
    variances *= unit
    return variances
