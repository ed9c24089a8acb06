"""How far a shorter or a rounded curve may stray from a fit, at each x."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError, Option
from polytame.functions.pieces.basis import CurveBasis, PiecewiseBasis
from polytame.functions.pieces.piecewise import CurveValue
from polytame.models.curve.checking import check_of
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.state import Curve
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_number
from polytame.polynomial.rounding import BETWEEN_CHECKS, CHECKS_PER_DEGREE

# The least that a solver can be asked for is a share of the curve's range, and one of its size.
_OF_RANGE, _OF_SIZE = 2**13 * EPSILON, 2**4 * EPSILON
_WIDEST = 2.0  # on a link's scale, where a mean near 0 or 1 would allow any distance


@dataclass(frozen=True, eq=False)
class Allowance:
    """A `tolerance` in the units of y or, with none, the curve's own standard error.

    Call it on the axis's numbers, for distances from the polynomial on the link's scale.
    """

    curve: Curve
    tolerance: float | None = None

    @classmethod
    def of(cls, curve: Curve, tolerance: float | None) -> "Allowance":
        if tolerance is None:
            if curve.statistics.noise_sd is None:
                raise InputError(
                    f"The curve passes through all {curve.statistics.rows_used} rows, so its "
                    "uncertainty is unknown. Give ",
                    Option("fit.simplified"),
                    " a tolerance, in the units of y.",
                )
            return cls(curve)
        tolerance = checked_number(tolerance, "tolerance")
        if tolerance <= 0:
            raise InputError(
                Option("tolerance", tolerance),
                " must be above 0. It is the largest error, in the units of y.",
            )
        return cls(curve, tolerance)

    def __call__(self, x: Array) -> Array:
        if self.tolerance is None:
            return np.fmax(self._standard_errors(x), self._rounding)
        if (link := self.curve.function.link).name == "identity":
            return np.full(x.size, self.tolerance)
        values = self.curve.polynomial(x)
        with np.errstate(divide="ignore", invalid="ignore"):
            limits = link.predictor(link.mean(values) + np.c_[[-1.0, 1.0]] * self.tolerance)
        # A mean that has run out of room on one side sets no limit there.
        reaches = np.c_[[-1.0, 1.0]] * (limits - values)
        return np.asarray(np.where(reaches > 0, reaches, np.inf).min(axis=0, initial=_WIDEST))

    def at_the_rows(self, x: Array) -> Array:
        """No more than the usual standard error at a row, which a grid may miss among clusters."""
        statistics = self._uncertainty.curve.statistics
        usual = (statistics.noise_sd or 0.0) * math.sqrt(
            max(statistics.effective_degrees, 1.0) / statistics.rows_used
        )
        return np.minimum(self(x), max(usual, self._rounding))

    def error_of(self, short: CurveValue) -> float | None:
        """A close bound on its distance from the curve, in the units of y; None if it strays."""
        x, expected, allowed = self._checks
        values = short(x)
        if not (np.abs(values - expected) * BETWEEN_CHECKS <= allowed).all():
            return None
        mean = self.curve.function.link.mean
        return float(np.abs(mean(values) - mean(expected)).max()) * BETWEEN_CHECKS

    @cached_property
    def _checks(self) -> tuple[Array, Array, Array]:
        x = points_over(self.curve.polynomial.frame, CHECKS_PER_DEGREE)
        return x, self.curve.polynomial(x), self(x)

    def _standard_errors(self, x: Array) -> Array:
        noise_sd = self._uncertainty.curve.statistics.noise_sd or 0.0
        return np.asarray(noise_sd * np.sqrt(self._uncertainty.variances(x)))

    @cached_property
    def _uncertainty(self) -> Derivative:
        return Derivative.of(check_of(self.curve).refit or self.curve)

    @cached_property
    def _rounding(self) -> float:
        values = self.curve.polynomial(points_over(self.curve.polynomial.frame, 2))
        return float(np.ptp(_OF_RANGE * values) + _OF_SIZE * np.abs(values).max()) or 1.0


def points_over(frame: CurveBasis, per_degree: int, least_degree: int = 1) -> Array:
    """Chebyshev points in each piece's own variable, with one on each side of a breakpoint."""
    parts: list[Array] = []
    for piece in PiecewiseBasis.of(frame).pieces:
        x = piece.chebyshev_points(per_degree * max(piece.basis.degree, least_degree) + 1)
        parts.append(np.maximum(x, np.nextafter(x[0], np.inf)) if parts else x)
    if isinstance(frame, Basis):  # its nodes are where very uneven rows lie
        parts.append(np.array(frame.nodes))
    return np.concatenate(parts)
