"""The standard error of a fitted curve or its derivative, inside and outside the domain."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from polytame.arrays import Array
from polytame.functions.factor import Tangents
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.intervals.piece import PieceDerivative, blocks
from polytame.models.curve.state import Curve

# Distances past an end, in half-widths. Farther counts as infinite.
OUTWARD = np.append(0.0, np.geomspace(1e-5, 1e12, 340))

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
            self._pieces[index] = PieceDerivative.of(piece, *both, self.order, frame.half_width)
        return self._pieces[index]

    def values(self, x: Array) -> Array:
        values = self._gathered(PieceDerivative.values, x)
        if self._is_continued(x):
            self.curve.function.tangents.derivative(self.order).follow(x, values[None])
        return values

    def bounded_values(self, x: Array) -> Array:
        """The values, where the curve's continuation stops at its bounds."""
        values = self.values(x)
        return values if self.order else values.clip(*self.curve.function.bounds)

    def variances(self, x: Array) -> Array:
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
        """Of the curve's continuation along its tangents."""
        curve, variances = self.curve, np.empty(x.size)
        if self.order or curve.model.method != "automatic" or curve.extrapolate != "linear":
            for rows in blocks(x.size, curve.spread.shape[1]):
                responses = np.empty((curve.spread.shape[1], x[rows].size))
                self._spread_tangents.follow(x[rows], responses)
                variances[rows] = np.einsum("ij,ij->j", responses, responses)
            return variances
        ends = np.clip(x, *self.frame.domain)
        distances = (x - ends) / self.frame.half_width
        for is_past, errors in zip((x < ends, x > ends), self._outward_errors, strict=True):
            away = np.abs(distances[is_past])
            beyond = np.maximum(away / OUTWARD[-1], 1.0)
            variances[is_past] = np.square(np.interp(away, OUTWARD, errors) * beyond)
        return variances

    @functools.cached_property
    def _outward_errors(self) -> Array:
        """At `OUTWARD` past each end, the tangent errs as much as it does that far within.

        A flexible curve's slope at the very end is all but unknown, and says little of where the
        curve goes. So the errors follow the chord from the mirror image of x, and the chord's
        departure from the tangent is one more error. They never shrink on the way out.
        """
        frame, within = self.frame, np.append(OUTWARD[OUTWARD < 2], 2.0)
        mirrored = within[np.minimum(np.arange(OUTWARD.size), within.size - 1)]
        columns = np.column_stack([self.curve.polynomial.coefficients, self.curve.spread])
        stretch, errors = np.maximum(OUTWARD / 2, 1.0)[:, None], []
        for side, end in zip((-1, 1), frame.domain, strict=True):
            images = np.clip(end - side * frame.half_width * mirrored, *frame.domain)
            both = frame.combined(columns, images)
            # The errors of other pieces count as independent of those at the end.
            owners = frame.breakpoints.searchsorted(images)
            apart = both[:, 1:] * (owners != owners[0])[:, None]
            both[:, 1:] -= apart
            chords = both[0] + stretch * (both[0] - both)
            chords[:, 0] -= self.values(end + side * frame.half_width * OUTWARD)
            chords[:, 0] /= noise_sd(self.curve) or np.inf
            errors.append(np.linalg.norm(np.hstack([chords, stretch * apart]), axis=1))
        return np.fmax.accumulate(errors, axis=1)

    @functools.cached_property
    def _spread_tangents(self) -> Tangents:
        return self.curve.function.space.factor.tangents(self.curve.spread).derivative(self.order)

    def _is_continued(self, x: Array) -> bool:
        factor = self.curve.function.space.factor
        return factor.has_tangents and bool(factor.is_outside(x).any())
