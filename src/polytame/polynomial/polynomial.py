"""The immutable `Polynomial` value."""

import numbers
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar, overload

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.errors import InputError
from polytame.polynomial import arithmetic, claims, convert, exact, interchange, rounding
from polytame.polynomial.basis import Basis
from polytame.polynomial.certificate import Certificate, certify
from polytame.polynomial.checks import (
    checked_basis,
    checked_degree,
    checked_domain,
    checked_number,
    finite_array,
    real_array,
)
from polytame.polynomial.roots import Extrema, extrema, real_roots


class _Frame(Protocol):
    @property
    def domain(self) -> Domain: ...

    def evaluate(self, coefficients: Array, x: Array, /) -> Array: ...


Frame = TypeVar("Frame", bound=_Frame)


class SeriesValue(Generic[Frame]):
    """A basis and its coefficients, as a function of x that compares by value."""

    frame: Frame
    coefficients: Array

    __array_ufunc__ = None  # so that NumPy scalars on the left leave the operation to us

    @property
    def domain(self) -> Domain:
        return self.frame.domain

    @property
    def _series(self) -> tuple[Frame, Array]:
        return self.frame, self.coefficients

    def __call__(self, x: Any) -> Any:
        """The values at x, in the shape of x. They are NaN where a logarithm is undefined."""
        points = real_array(x, "x")
        return self.frame.evaluate(self.coefficients, points.ravel()).reshape(points.shape)[()]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SeriesValue):
            return NotImplemented
        return self.frame == other.frame and np.array_equal(self.coefficients, other.coefficients)

    def __hash__(self) -> int:
        return hash((self.frame, *self.coefficients.tolist()))

    def __pos__(self) -> Self:
        return self


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Polynomial(SeriesValue[Basis]):
    """An immutable polynomial that carries its basis and domain.

    Parameters
    ----------
    coefficients : array_like
        One for each function of the basis, lowest first. They multiply functions of x *mapped* from
        the domain; `powers` gives the coefficients of x itself.
    basis : {"power", "chebyshev", "legendre", "bernstein"}
    domain : (float, float), optional
        The interval that is mapped onto [-1, 1], or onto [0, 1] for Bernstein, and in which roots
        and extrema are sought. By default it is that interval itself, so x is not mapped.

    Examples
    --------
    >>> p = Polynomial([-1, 0, 4])
    >>> p([0, 1])
    array([-1.,  3.])
    >>> p.roots()
    array([-0.5,  0.5])
    >>> (2 * p + 1).convert("bernstein", (0, 1))
    Polynomial([-1.0, -1.0, 7.0], basis='bernstein', domain=(0.0, 1.0))
    """

    frame: Basis
    coefficients: Array

    def __init__(self, coefficients: Any, basis: str = "power", domain: Any = None) -> None:
        values = finite_array(coefficients, "coefficients")
        if values.ndim > 1 or not values.size:
            raise InputError(
                f"coefficients must be a flat, non-empty list, not of shape {values.shape}."
            )
        own = (0.0, 1.0) if checked_basis(basis) == "bernstein" else (-1.0, 1.0)
        ends = own if domain is None else checked_domain(domain)
        frame = Basis(str(basis), checked_degree(values.size - 1), ends)
        vars(self).update(frame=frame, coefficients=frozen(values.copy()))

    @classmethod
    def over(cls, frame: Basis, coefficients: Array) -> Self:
        """Wrap coefficients that the caller trusts and gives up, with no check and no copy."""
        self = object.__new__(cls)
        vars(self).update(frame=frame, coefficients=frozen(coefficients))
        return self

    @property
    def basis(self) -> str:
        return self.frame.name

    @property
    def degree(self) -> int:
        """The number of coefficients less one, whether or not the highest power vanishes."""
        return self.frame.degree

    def __reduce__(self) -> tuple[Any, ...]:
        return self.over, self._series

    def __repr__(self) -> str:
        terms = [repr(value + 0.0) for value in self.coefficients.tolist()]
        if len(terms) > 32:
            terms[3:-3] = [f"... {len(terms) - 6} more ..."]
        return f"Polynomial([{', '.join(terms)}], basis={self.basis!r}, domain={self.domain})"

    def derivative(self, order: int = 1) -> Self:
        """The derivative with respect to x, in the same basis."""
        with np.errstate(over="ignore", invalid="ignore"):
            frame, values = convert.derivative(*self._series, checked_degree(order, name="order"))
        return self.over(frame, rounding.require_finite(values))

    @overload
    def integral(self, start: float | None = None) -> Self: ...
    @overload
    def integral(self, start: float | None, stop: float) -> float: ...
    def integral(self, start: float | None = None, stop: float | None = None) -> Self | float:
        """The integral from `start` to `stop` or, without `stop`, to x as a polynomial.

        `start` defaults to the low end of the domain.

        Examples
        --------
        >>> Polynomial([0, 2]).integral(0, 3)
        9.0
        >>> Polynomial([0, 2]).integral(0).powers()
        array([0., 0., 1.])
        """
        start = self.domain[0] if start is None else checked_number(start, "start")
        if stop is None:
            return self.over(*arithmetic.antiderivative(self._series, start))
        return arithmetic.definite_integral(self._series, start, checked_number(stop, "stop"))

    def roots(self) -> Array:
        """The real roots in the domain, ends included, sorted. A multiple root appears once."""
        return real_roots(*self._series)

    def extrema(self) -> Extrema:
        """The local minima and maxima on the domain, ends included.

        Examples
        --------
        >>> Polynomial([3, 0, -1]).extrema().maximum
        (0.0, 3.0)
        """
        return extrema(*self._series)

    def certify(self, shape: Any = None, bounds: Any = None, on: Any = None) -> Certificate:
        """Prove shapes and bounds for the stored numbers, or find a point where one fails.

        Parameters
        ----------
        shape : str or tuple of str, optional
            Among "increasing", "decreasing", "convex" and "concave"; none is strict.
        bounds : (low, high), optional
            None leaves a side open.
        on : (low, high), optional
            The interval, by default the domain.

        Examples
        --------
        >>> Polynomial([0, 0, 0, 1]).certify("increasing", bounds=(-1, 1))
        <Certificate: proved at least -1 on [-1, 1]; at most 1 on [-1, 1]; increasing on [-1, 1]>
        >>> Polynomial([0, -1e-300, 0, 1]).certify("increasing")
        <Certificate: not increasing at x = 0.0>
        """
        interval = self.domain if on is None else checked_domain(on)
        return certify(*self._series, claims.asked_claims(shape, bounds, interval))

    def elevate(self, degree: int) -> Self:
        """The same curve in the same basis, with `degree` + 1 coefficients."""
        if checked_degree(degree) < self.degree:
            raise InputError(f"elevate needs a degree of at least {self.degree}, not {degree}.")
        frame = self.frame.resized(int(degree))
        if self.basis == "bernstein":
            return self.over(frame, exact.rounded(exact.convert(*self._series, frame)))
        return self.over(frame, np.pad(self.coefficients, (0, frame.degree - self.degree)))

    def convert(self, basis: str, domain: Any = None) -> Self:
        """The same curve in another basis, on the same domain unless one is given.

        The conversion is exact, and rounded once. If float64 coefficients in the new form cannot
        hold the curve, a `PolytameWarning` says so.
        """
        low, high = self.domain if domain is None else checked_domain(domain)
        frame = Basis(checked_basis(basis), self.degree, (low, high))
        if frame == self.frame:
            return self
        is_part = (low, high) != self.domain and self.domain[0] <= low and high <= self.domain[1]
        x = rounding.chebyshev_points(frame.domain, 2 * self.degree + 2) if is_part else None
        return self.over(frame, rounding.converted(*self._series, frame, x))

    def powers(self) -> Array:
        """The coefficients of 1, x, x², … in x itself, with a warning where they lose the curve.

        Examples
        --------
        >>> Polynomial([0, 1], "chebyshev", (10, 20)).powers()
        array([-3. ,  0.2])
        """
        frame = exact.users_powers(self.degree)
        if frame == self.frame:
            return self.coefficients.copy()
        return rounding.converted(*self._series, frame)

    def to_numpy(self) -> Any:
        """The `numpy.polynomial` series of this basis, or Chebyshev where NumPy lacks the basis."""
        form = self if self.basis in interchange.NUMPY_CLASSES else self.convert("chebyshev")
        return interchange.numpy_class(form.basis)(form.coefficients, domain=form.domain)

    @classmethod
    def from_numpy(cls, series: Any) -> Self:
        """The same curve as a `numpy.polynomial` series of any kind, domain and window."""
        return cls(*interchange.read_numpy(series))

    def to_bpoly(self) -> Any:
        """The `scipy.interpolate.BPoly` of one piece over the domain."""
        from scipy.interpolate import BPoly

        return BPoly(self.convert("bernstein").coefficients[:, None].copy(), self.domain)

    @classmethod
    def from_bpoly(cls, bpoly: Any) -> Self:
        """The same curve as a `scipy.interpolate.BPoly` of one piece."""
        return cls(*interchange.read_bpoly(bpoly))

    def _termwise(self, operation: Callable[..., Array], other: Array | float) -> Self:
        with np.errstate(over="ignore"):
            return self.over(
                self.frame, rounding.require_finite(operation(self.coefficients, other))
            )

    def _combined(self, operation: Callable[..., Any], degree: int, other: "Polynomial") -> Self:
        return self.over(*arithmetic.combine(operation, degree, self._series, other._series))

    def __neg__(self) -> Self:
        return self._termwise(operator.mul, -1.0)

    def __add__(self, other: "Polynomial | float") -> Self:
        if not isinstance(other, Polynomial):
            if not isinstance(other, numbers.Real):
                return NotImplemented
            other = self.over(self.frame, checked_number(other, "A term") * self.frame.constant)
        if other.frame == self.frame:
            return self._termwise(operator.add, other.coefficients)
        return self._combined(operator.add, max(self.frame.degree, other.frame.degree), other)

    __radd__ = __add__

    def __sub__(self, other: "Polynomial | float") -> Self:
        if isinstance(other, Polynomial):
            return self + -other
        if not isinstance(other, numbers.Real):
            return NotImplemented
        return self + -checked_number(other, "A term")

    def __rsub__(self, other: float) -> Self:
        return (-self).__add__(other)

    def __mul__(self, other: "Polynomial | float") -> Self:
        if isinstance(other, Polynomial):
            return self.over(*arithmetic.product(self._series, other._series))
        if not isinstance(other, numbers.Real):
            return NotImplemented
        return self._termwise(operator.mul, checked_number(other, "A factor"))

    __rmul__ = __mul__

    def __truediv__(self, other: float) -> Self:
        if not isinstance(other, numbers.Real):
            return NotImplemented
        if other == 0:
            raise ZeroDivisionError("A polynomial cannot be divided by zero.")
        return self._termwise(operator.truediv, checked_number(other, "A divisor"))

    def __pow__(self, exponent: int) -> Self:
        count = checked_degree(exponent, name="exponent")
        degree = count * self.frame.degree
        return self.over(*arithmetic.combine(lambda p: p**count, degree, self._series))

    def __floordiv__(self, other: "Polynomial") -> Self:
        if not isinstance(other, Polynomial):
            return NotImplemented
        degree = max(0, self.frame.degree - other._degree_as_divisor())
        return self._combined(operator.floordiv, degree, other)

    def __mod__(self, other: "Polynomial") -> Self:
        if not isinstance(other, Polynomial):
            return NotImplemented
        return self._combined(operator.mod, max(0, other._degree_as_divisor() - 1), other)

    def __divmod__(self, other: "Polynomial") -> tuple[Self, Self]:
        return self // other, self % other

    def _degree_as_divisor(self) -> int:
        if not self.coefficients.any():
            raise ZeroDivisionError("A polynomial cannot be divided by the zero polynomial.")
        return int(exact.to_own_powers(*self._series).degree())
