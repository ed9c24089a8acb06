"""The standard error of a fitted curve or its derivative, inside and outside the domain."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.factor import Tangents
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.state import Curve
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import derivative
from polytame.polynomial.roots import monotone_knots

# Distances past an end, in half-widths. Farther counts as infinite.
OUTWARD = np.append(0.0, np.geomspace(1e-5, 1e12, 340))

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
        if self._is_continued(x):
            self.curve.function.tangents.derivative(self.order).follow(x, values[None])
        return values

    def bounded_values(self, x: Array) -> Array:
        """The values, where the curve's continuation stops at its bounds."""
        values = self.values(x)
        return values if self.order else values.clip(*self.curve.function.bounds)

    def responses(self, x: Array) -> Array:
        """Row i takes independent standard errors to the error at x[i]."""
        responses = self.frame.rows(x) @ self.spread
        if self._is_continued(x):
            self._spread_tangents.follow_rows(x, responses)
        return responses

    def variances(self, x: Array) -> Array:
        curve = self.curve
        is_mirrored = curve.model.method == "automatic" and curve.extrapolate == "linear"
        if self.order or not is_mirrored or not self._is_continued(x):
            return self._variances(x)
        ends = np.clip(x, *self.frame.domain)
        variances, distances = self._variances(ends), (x - ends) / self.frame.half_width
        for side, errors in zip((-1, 1), self._outward_errors, strict=True):
            away = side * distances[outside := side * distances > 0]
            beyond = np.maximum(away / OUTWARD[-1], 1.0)
            variances[outside] = np.square(np.interp(away, OUTWARD, errors) * beyond)
        return variances

    @functools.cached_property
    def _outward_errors(self) -> Array:
        """At `OUTWARD` past each end, the tangent errs as much as it does that far within.

        A flexible curve's slope at the very end is all but unknown, and says little of where the
        curve goes. So the errors follow the chord from the mirror image of x, and the chord's
        departure from the tangent is one more error. They never shrink on the way out.
        """
        frame, within = self.frame, np.append(OUTWARD[OUTWARD < 2], 2.0)
        places = np.minimum(np.arange(OUTWARD.size), within.size - 1)
        stretch, errors = np.maximum(OUTWARD / 2, 1.0)[:, None], []
        for side, end in zip((-1, 1), frame.domain, strict=True):
            rows = frame.rows(end - side * frame.half_width * within)
            both = rows @ np.column_stack([self.coefficients, self.spread])
            chords = both[0] + stretch * (both[0] - both[places])
            chords[:, 0] -= self.values(end + side * frame.half_width * OUTWARD)
            chords[:, 0] /= noise_sd(self.curve) or np.inf
            errors.append(np.linalg.norm(chords, axis=1))
        return np.fmax.accumulate(errors, axis=1)

    def _variances(self, x: Array) -> Array:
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
    def _spread_tangents(self) -> Tangents:
        return self.curve.function.space.factor.tangents(self.curve.spread).derivative(self.order)

    def _is_continued(self, x: Array) -> bool:
        factor = self.curve.function.space.factor
        return factor.has_tangents and bool(factor.is_outside(x).any())
