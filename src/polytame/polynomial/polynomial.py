"""The immutable `Polynomial` value."""

from dataclasses import dataclass
from typing import Any

from polytame.arrays import Array, Domain, frozen
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import (
    checked_basis,
    checked_degree,
    checked_domain,
    finite_array,
    real_array,
)


@dataclass(frozen=True, init=False, eq=False)
class Polynomial:
    """A polynomial that carries its basis and domain."""

    frame: Basis
    coefficients: Array

    def __init__(self, coefficients: Any, basis: str = "power", domain: Any = None) -> None:
        values = finite_array(coefficients, "coefficients")
        own = (0.0, 1.0) if checked_basis(basis) == "bernstein" else (-1.0, 1.0)
        ends = own if domain is None else checked_domain(domain)
        frame = Basis(basis, checked_degree(values.size - 1), ends)
        vars(self).update(frame=frame, coefficients=frozen(values.copy()))

    @classmethod
    def over(cls, frame: Basis, coefficients: Array) -> "Polynomial":
        """Wrap coefficients that the caller trusts and gives up, with no check and no copy."""
        self = object.__new__(cls)
        vars(self).update(frame=frame, coefficients=frozen(coefficients))
        return self

    @property
    def basis(self) -> str:
        return self.frame.name

    @property
    def domain(self) -> Domain:
        return self.frame.domain

    @property
    def degree(self) -> int:
        return self.frame.degree

    def __call__(self, x: Any) -> Any:
        points = real_array(x, "x")
        return self.frame.evaluate(self.coefficients, points.ravel()).reshape(points.shape)[()]
