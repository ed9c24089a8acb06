"""What an approximation knows of its own error."""

import decimal
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.function import Function
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.solve.approximation.peaks import highest_of_runs
from polytame.solve.approximation.target import Target

_POINTS, _POINTS_PER_TERM = 1024, 8
_ROUNDED_UP = decimal.Context(prec=6, rounding=decimal.ROUND_CEILING)


class Accuracy(NamedTuple):
    worst_error: float
    worst_x: float
    relative: bool
    tolerance: float | None
    is_rounding: bool  # the error is that of float64, so more terms would not lower it
    least_share: float  # of the function's largest size, that a relative error is a share of

    def __str__(self) -> str:
        error = float(_ROUNDED_UP.create_decimal(repr(self.worst_error)))
        return f"{error:g} ({'relative' if self.relative else 'absolute'})"


class ErrorTrace(NamedTuple):
    """The approximation less the function, or that as a share of it, at enough points to draw."""

    x: Array
    errors: Array

    @classmethod
    def of(cls, target: Target, function: Function) -> "ErrorTrace":
        def errors_at(x: Array, y: Array) -> Array:
            excess = function.polynomial(x) - y
            return np.asarray(excess / y if target.relative else excess)

        pieces = PiecewiseBasis.of(function.polynomial.frame).pieces
        own = [each.chebyshev_points(_POINTS_PER_TERM * (each.basis.size + 1)) for each in pieces]
        peaks = target.x[highest_of_runs(errors_at(target.x, target.y))[:_POINTS]]
        regular = target.x[:: 1 + target.x.size // _POINTS]
        x, y = target.sampled(np.unique(np.concatenate([*own, peaks, regular])))
        return cls(x, errors_at(x, y))
