"""`fit.pieces`: a fitted curve's polynomials, in the user's own terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.functions.axis import Axis
from polytame.functions.pieces.basis import PieceBasis, PiecewiseBasis
from polytame.functions.warps import Logarithm
from polytame.inputs.containers import unwrapped
from polytame.models.curve.state import Curve
from polytame.polynomial.polynomial import Polynomial


@dataclass(frozen=True, eq=False, repr=False)
class Piece:
    """One of `fit.pieces`. Call it on x, as you would the fit.

    Attributes
    ----------
    interval : (low, high)
        In the fit's own kind of x. A breakpoint belongs to the piece on its left.
    variable : str
        What `polynomial` takes, such as "x" or "ln(x)".
    polynomial : Polynomial

    Examples
    --------
    >>> import polytame as pt
    >>> (piece,) = pt.fit([1, 10, 100], [0, 1, 2], degree=1, log_x=True).pieces
    >>> piece.variable, round(piece(1000), 9)
    ('ln(x)', 3.0)
    """

    polynomial: Polynomial
    _basis: PieceBasis
    _axis: Axis

    @property
    def interval(self) -> tuple[Any, Any]:
        ends = self._axis.values(np.array(self._basis.interval))
        low, high = ends if self._axis.is_time else ends.tolist()
        return low, high

    @property
    def variable(self) -> str:
        return variable_name(self._axis, self._basis.warp)

    def __call__(self, x: Any) -> Any:
        """The polynomial's values in the shape of x, whether or not x is in the interval."""
        x = unwrapped(x, "x")
        points, hidden = self._axis.checked(x)
        u = self._basis.variable(self._axis.numbers(points.reshape(-1)))
        values = self.polynomial(u).reshape(points.shape)
        if hidden is not None or isinstance(x, np.ma.MaskedArray):
            return np.ma.masked_array(values, False if hidden is None else hidden, copy=True)
        return values if points.ndim else float(values)

    def __repr__(self) -> str:
        low, high = map(self._axis.show, self._basis.interval)
        return f"<Piece from {low} to {high}: degree {self.polynomial.degree} in {self.variable}>"


def pieces_of(curve: Curve) -> tuple[Piece, ...]:
    frame, coefficients = PiecewiseBasis.of(curve.polynomial.frame), curve.polynomial.coefficients
    return tuple(
        Piece(Polynomial.over(piece.basis, own), piece, curve.polynomial_axis)
        for piece, own in frame.split(coefficients)
    )


def variable_name(axis: Axis, warp: Logarithm | None = None) -> str:
    x = "x"
    if axis.least_dose is not None:
        x = f"ln(max(x, x + ({axis.least_dose!r} - x)*exp({-axis.control_gap:.15g})))"
    elif axis.log:
        x = "ln(x)"
    elif axis.has_integer_origin:
        x = f"x {signed(-axis.origin)}"
    elif axis.is_time:
        x = f"x in {axis.meaning}"
    if warp is None:
        return x
    if warp.side > 0 and not warp.origin:
        return f"ln({x})"
    x = f"({x})" if axis.has_integer_origin or axis.is_time else x
    if warp.side > 0:
        return f"ln({x} {signed(-float(warp.origin))})"
    return f"-ln({float(warp.origin)!r} - {x})" if warp.origin else f"-ln(-{x})"


def signed(value: float) -> str:
    """As a term of a sum."""
    return f"{'-' if value < 0 else '+'} {abs(value)!r}"
