"""The immutable `Piecewise` value."""

from dataclasses import dataclass
from typing import Any

from polytame.arrays import Array, Domain, frozen
from polytame.functions.pieces.basis import CurveBasis, PiecewiseBasis
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import real_array
from polytame.polynomial.polynomial import Polynomial


@dataclass(frozen=True, eq=False, repr=False)
class Piecewise:
    """A curve made of polynomials, each in x or in a logarithm of it."""

    frame: PiecewiseBasis
    coefficients: Array

    @property
    def domain(self) -> Domain:
        return self.frame.domain

    @property
    def degree(self) -> int:
        """The highest of any piece."""
        return self.frame.degree

    def __call__(self, x: Any) -> Any:
        """The values at x, in the shape of x."""
        points = real_array(x, "x")
        return self.frame.evaluate(self.coefficients, points.ravel()).reshape(points.shape)[()]


CurveValue = Polynomial | Piecewise


def curve_over(basis: CurveBasis, coefficients: Array) -> CurveValue:
    """As `Polynomial.over`, for either kind of basis."""
    if isinstance(basis, Basis):
        return Polynomial.over(basis, coefficients)
    return Piecewise(basis, frozen(coefficients))
