"""The immutable `Piecewise` value."""

import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from polytame.arrays import Array, frozen
from polytame.errors import Message, Option
from polytame.functions.pieces import calculus, roots
from polytame.functions.pieces.basis import CurveBasis, PiecewiseBasis
from polytame.functions.pieces.claims import certify_pieces
from polytame.polynomial.basis import Basis
from polytame.polynomial.certificate import Certificate
from polytame.polynomial.checks import checked_degree, checked_domain, checked_number
from polytame.polynomial.claims import asked_claims
from polytame.polynomial.polynomial import Polynomial, SeriesValue
from polytame.polynomial.roots import Extrema
from polytame.polynomial.rounding import require_finite


@dataclass(frozen=True, eq=False, repr=False)
class Piecewise(SeriesValue[PiecewiseBasis]):
    """A curve made of polynomials, each in x or in a logarithm of it, as `fit.polynomial` gives.

    All that it does is with respect to x, whatever the pieces' own variables. A breakpoint belongs
    to the piece on its left, and the end pieces go on beyond the domain. Curves can be added to
    each other, to a `Polynomial` or to a number, and multiplied by a number.

    Examples
    --------
    >>> import polytame as pt
    >>> tent = pt.fit([0, 1, 2, 3, 4], [0, 1, 2, 1, 0], degree=1, pieces=[2]).polynomial
    >>> (tent - 0.5).roots().round(9)
    array([0.5, 3.5])
    >>> round(tent.integral(0, 4), 9)
    4.0
    """

    frame: PiecewiseBasis
    coefficients: Array  # those of each piece in turn

    def __post_init__(self) -> None:
        vars(self).update(coefficients=frozen(self.coefficients))

    @property
    def degree(self) -> int:
        """The highest of any piece."""
        return self.frame.degree

    @property
    def breakpoints(self) -> Array:
        return self.frame.breakpoints

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._series

    def __repr__(self) -> str:
        count = len(self.frame.pieces)
        pieces = f"{count:,} pieces of degree up to" if count > 1 else "1 piece of degree"
        return f"<Piecewise: {pieces} {self.degree} on {self.domain}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            remedy = Message(
                ", which needs one polynomial. fit.pieces holds each piece's, and a fit with ",
                Option("pieces", 1),
                " has only one",
            )
            is_misplaced = name[0] != "_" and hasattr(Polynomial, name)
            raise AttributeError(f"A Piecewise has no {name!r}{remedy if is_misplaced else ''}.")

    def derivative(self, order: int = 1) -> "Piecewise":
        """The derivative of each piece, to which a jump adds nothing.

        That of a piece in a logarithm comes on finer pieces, which hold it only over the domain.
        """
        order = checked_degree(order, name="order")
        return Piecewise(*calculus.derivative(self._series, order)) if order else self

    @overload
    def integral(self, start: float | None = None) -> "Piecewise": ...
    @overload
    def integral(self, start: float | None, stop: float) -> float: ...
    def integral(
        self, start: float | None = None, stop: float | None = None
    ) -> "Piecewise | float":
        """The integral from `start` to `stop` or, without `stop`, to x as a curve.

        `start` defaults to the low end of the domain. The curve may come on finer pieces.
        """
        start = self.domain[0] if start is None else checked_number(start, "start")
        if stop is None:
            return Piecewise(*calculus.antiderivative(self._series, start))
        return calculus.definite_integral(self._series, start, checked_number(stop, "stop"))

    def roots(self) -> Array:
        """The roots in the domain, ends included, sorted. A jump across zero is not one."""
        return roots.real_roots(*self._series)

    def extrema(self) -> Extrema:
        """The local minima and maxima on the domain, its ends and the sides of jumps included."""
        return roots.extrema(*self._series)

    def certify(self, shape: Any = None, bounds: Any = None, on: Any = None) -> Certificate:
        """As `Polynomial.certify`, on each piece and across each join."""
        claims = asked_claims(shape, bounds, self.domain if on is None else checked_domain(on))
        return certify_pieces(*self._series, claims)

    def _with(self, coefficients: Array) -> "Piecewise":
        return Piecewise(self.frame, require_finite(coefficients))

    def __neg__(self) -> "Piecewise":
        return self._with(-self.coefficients)

    def __add__(self, other: "Piecewise | Polynomial | float") -> "Piecewise":
        if isinstance(other, Piecewise):
            return Piecewise(*calculus.added(self._series, other._series))
        if isinstance(other, Polynomial):
            everywhere = calculus.on_domain(other.frame, self.domain), other.coefficients
            return Piecewise(*calculus.added(self._series, everywhere))
        if not isinstance(other, numbers.Real):
            return NotImplemented
        with np.errstate(over="ignore"):
            term = checked_number(other, "A term") * self.frame.constant
            return self._with(self.coefficients + term)

    __radd__ = __add__

    def __sub__(self, other: "Piecewise | Polynomial | float") -> "Piecewise":
        return -(-self).__add__(other) if _is_term(other) else NotImplemented

    def __rsub__(self, other: "Polynomial | float") -> "Piecewise":
        return (-self).__add__(other)

    def __mul__(self, other: float) -> "Piecewise":
        if not isinstance(other, numbers.Real):
            return NotImplemented
        with np.errstate(over="ignore"):
            return self._with(self.coefficients * checked_number(other, "A factor"))

    __rmul__ = __mul__

    def __truediv__(self, other: float) -> "Piecewise":
        if not isinstance(other, numbers.Real):
            return NotImplemented
        if other == 0:
            raise ZeroDivisionError("A curve cannot be divided by zero.")
        with np.errstate(over="ignore"):
            return self._with(self.coefficients / checked_number(other, "A divisor"))


CurveValue = Polynomial | Piecewise


def curve_over(basis: CurveBasis, coefficients: Array) -> CurveValue:
    """As `Polynomial.over`, for either kind of basis."""
    if isinstance(basis, Basis):
        return Polynomial.over(basis, coefficients)
    return Piecewise(basis, coefficients)


def _is_term(other: object) -> bool:
    return isinstance(other, CurveValue | numbers.Real)
