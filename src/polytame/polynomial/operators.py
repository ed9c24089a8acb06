"""The arithmetic operators of `Polynomial`."""

import numbers
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from polytame.arrays import Array
from polytame.polynomial import exact
from polytame.polynomial.arithmetic import Series, combine, product
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_degree, checked_number
from polytame.polynomial.rounding import require_finite


class Operators(ABC):
    frame: Basis
    coefficients: Array

    __array_ufunc__ = None  # so that NumPy scalars on the left leave the operation to us

    @classmethod
    @abstractmethod
    def over(cls, frame: Basis, coefficients: Array) -> Self: ...

    @property
    def _series(self) -> Series:
        return self.frame, self.coefficients

    def _termwise(self, operation: Callable[..., Array], other: Array | float) -> Self:
        with np.errstate(over="ignore"):
            return self.over(self.frame, require_finite(operation(self.coefficients, other)))

    def _combined(self, operation: Callable[..., Any], degree: int, other: "Operators") -> Self:
        return self.over(*combine(operation, degree, self._series, other._series))

    def __pos__(self) -> Self:
        return self

    def __neg__(self) -> Self:
        return self._termwise(operator.mul, -1.0)

    def __add__(self, other: "Operators | float") -> Self:
        if not isinstance(other, Operators):
            if not isinstance(other, numbers.Real):
                return NotImplemented
            other = self.over(self.frame, checked_number(other, "A term") * self.frame.constant)
        if other.frame == self.frame:
            return self._termwise(operator.add, other.coefficients)
        return self._combined(operator.add, max(self.frame.degree, other.frame.degree), other)

    __radd__ = __add__

    def __sub__(self, other: "Operators | float") -> Self:
        if isinstance(other, Operators):
            return self + -other
        if not isinstance(other, numbers.Real):
            return NotImplemented
        return self + -checked_number(other, "A term")

    def __rsub__(self, other: float) -> Self:
        return (-self).__add__(other)

    def __mul__(self, other: "Operators | float") -> Self:
        if isinstance(other, Operators):
            return self.over(*product(self._series, other._series))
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
        return self.over(*combine(lambda p: p**count, degree, self._series))

    def __floordiv__(self, other: "Operators") -> Self:
        if not isinstance(other, Operators):
            return NotImplemented
        degree = max(0, self.frame.degree - other._degree_as_divisor())
        return self._combined(operator.floordiv, degree, other)

    def __mod__(self, other: "Operators") -> Self:
        if not isinstance(other, Operators):
            return NotImplemented
        return self._combined(operator.mod, max(0, other._degree_as_divisor() - 1), other)

    def __divmod__(self, other: "Operators") -> tuple[Self, Self]:
        return self // other, self % other

    def _degree_as_divisor(self) -> int:
        if not self.coefficients.any():
            raise ZeroDivisionError("A polynomial cannot be divided by the zero polynomial.")
        return int(exact.to_own_powers(*self._series).degree())
