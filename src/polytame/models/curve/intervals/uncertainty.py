"""The standard error of a fitted curve or its derivative, inside and outside the domain."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.factor import Tangents
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.intervals.gaps import Gap
from polytame.models.curve.intervals.piece import PieceDerivative, blocks
from polytame.models.curve.state import Curve
from polytame.solve.forecast.forecast import Forecast
from polytame.solve.forecast.trends import Forecaster

_GRID_POINTS = 512


@dataclass(frozen=True, eq=False)
class Derivative:
    """One derivative of a curve, or for order 0 the curve, continued as the fit continues it.

    It is taken with respect to the axis's number, with the domain mapped onto [-1, 1]. Errors are
    in units of the noise's standard deviation.
    """

    curve: Curve
    order: int
    frame: PiecewiseBasis
    _pieces: dict[int, PieceDerivative] = field(default_factory=dict)

    @classmethod
    def of(cls, curve: Curve, order: int = 0) -> "Derivative":
        return cls(curve, order, PiecewiseBasis.of(curve.polynomial.frame))

    def piece(self, index: int) -> PieceDerivative:
        """Each is made when it is first needed, since one point needs only one of them."""
        if index not in self._pieces:
            frame, curve, place = self.frame, self.curve, self.frame.places[index]
            both = curve.polynomial.coefficients[place], curve.spread[place]
            piece = frame.pieces[index]
            own = PieceDerivative.of(piece, *both, self.order, frame.half_width)
            self._pieces[index] = replace(own, gap=Gap.of(curve, index)) if piece.is_bridge else own
        return self._pieces[index]

    def values(self, x: Array) -> Array:
        values = self._gathered(PieceDerivative.values, x)
        if self._is_continued(x):
            self.curve.function.tangents.derivative(self.order).follow(x, values[None])
        if bridge := self.curve.function.bridge:
            bridge.derivative(self.order).follow(x, values[None])
        return values

    def bounded_values(self, x: Array) -> Array:
        """The values, where the curve's continuation stops at its bounds."""
        values = self.values(x)
        return values if self.order else values.clip(*self.curve.function.bounds)

    def variances(self, x: Array) -> Array:
        variances, start = self._unbridged_variances(x), self.frame.domain[0]
        if self.curve.function.bridge and (is_below := x < start).any():
            variances[is_below] = self._bridge_variances(x[is_below])
        return variances

    def _bridge_variances(self, x: Array) -> Array:
        """Its ends err independently. Between them the curve may be at any level from the one to
        the other, whose variance is at most share·(1 − share)·rise² (Bhatia and Davis, 2000)."""
        curve, ends = self.curve, np.array([self.curve.axis.control_number, self.frame.domain[0]])
        size = 1.0 if curve.learned is None else curve.learned.size(ends[1:])[0]
        at_zero = (curve.statistics.control_error * size) ** 2
        at_dose = Derivative.of(curve).variances(ends[1:])[0]
        rise = np.ptp(curve.function.bridged(ends)) / (noise_sd(curve) or np.inf)
        if self.order:
            run = np.ptp(ends) / self.frame.half_width
            return np.full(x.size, (at_zero + at_dose + rise**2) / run**2 * (self.order == 1))
        share = np.interp(x, ends, (0.0, 1.0))
        rest = 1 - share
        return np.asarray(rest**2 * at_zero + share**2 * at_dose + share * rest * rise**2)

    def _unbridged_variances(self, x: Array) -> Array:
        if not self._is_continued(x):
            return self._gathered(PieceDerivative.variances, x)
        variances, outside = np.empty(x.size), self.curve.function.space.factor.is_outside(x)
        if not outside.all():
            variances[~outside] = self._gathered(PieceDerivative.variances, x[~outside])
        variances[outside] = self._variances_beyond(x[outside])
        return variances

    def grids(self) -> list[Array]:
        """Each piece's rising points, close enough to follow the curve and its errors."""
        pieces = list(map(self.piece, range(len(self.frame.pieces))))
        steps = max(8, _GRID_POINTS // sum(piece.knots.size for piece in pieces))
        return [piece.grid(steps) for piece in pieces]

    def grid(self) -> Array:
        """Those points over the whole domain, with one on each side of a jump."""
        if not self.frame.joins:
            return self.grids()[0]
        jumps = self.frame.breakpoints[[not join.keeps(self.order) for join in self.frame.joins]]
        return np.unique(np.concatenate([*self.grids(), np.nextafter(jumps, np.inf)]))

    def _gathered(self, ask: Callable[[PieceDerivative, Array], Array], x: Array) -> Array:
        if not self.frame.joins:
            return ask(self.piece(0), x)
        answers = np.empty(x.size)
        for index, rows in self.frame.shared_out(x):
            answers[rows] = ask(self.piece(index), x[rows])
        return answers

    def _variances_beyond(self, x: Array) -> Array:
        """An automatic fit errs as its forecast does, and by as much again as it departs from that.

        The slope of its trend is in doubt by the mean slope that would bring such an error about.
        """
        curve = self.curve
        highest = {"linear": 0, "trend": 1}.get(curve.extrapolate, -1)
        if curve.model.method != "automatic" or self.order > highest:
            return self._tangent_variances(x)
        ends, errors = np.clip(x, *self.frame.domain), np.empty(x.size)
        for end, is_past in enumerate((x < ends, x > ends)):
            forecast = self._forecasts[end]
            away = np.abs(x[is_past] - ends[is_past]) / self.frame.half_width
            if self.order:
                errors[is_past] = (forecast.errors_at(away) - forecast.errors[0]) / away
            else:
                changes = self.values(x[is_past]) - curve.function.tangents.values[end]
                departures = changes - forecast.changes_at(away)
                errors[is_past] = np.hypot(forecast.errors_at(away), departures)
        variances = np.square(errors / (noise_sd(curve) or np.inf))
        return np.maximum(variances, self._tangent_variances(x)) if self.order else variances

    def _tangent_variances(self, x: Array) -> Array:
        variances, width = np.empty(x.size), self.curve.spread.shape[1]
        for rows in blocks(x.size, width):
            responses = np.empty((width, x[rows].size))
            self._spread_tangents.follow(x[rows], responses)
            variances[rows] = np.einsum("ij,ij->j", responses, responses)
        return variances

    @functools.cached_property
    def _forecasts(self) -> list[Forecast]:
        curve = self.curve
        coefficients = curve.polynomial.coefficients
        return Forecaster(self.frame, coefficients, curve.spread, noise_sd(curve)).forecasts

    @functools.cached_property
    def _spread_tangents(self) -> Tangents:
        return self.curve.function.space.factor.tangents(self.curve.spread).derivative(self.order)

    def _is_continued(self, x: Array) -> bool:
        factor = self.curve.function.space.factor
        return factor.has_tangents and bool(factor.is_outside(x).any())
