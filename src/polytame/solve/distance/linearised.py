"""Rows whose errors in x have been carried into y, along a curve's tangents at the foot points.

Their least-squares fit is a Gauss–Newton step on the generalised distance.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

from polytame.arrays import Array
from polytame.functions.pieces.piecewise import CurveValue
from polytame.rows.curve import CurveRows


@dataclass(slots=True)
class Linearised(ABC):
    """All is in standard units, and `variance` is that of y at weight 1.

    `rows` lie at the `feet`, where the curve has the values `fitted`. Their y is `carried`, and
    their `weights` are the effective ones.
    """

    rows: CurveRows
    variance: float
    feet: Array
    fitted: Array
    carried: Array
    weights: Array

    @abstractmethod
    def whitened(self, errors: Array) -> Array:
        """Errors of the rows' kind, made independent and of the variance of y at weight 1."""

    @abstractmethod
    def components(self) -> tuple[Array, Array]:
        """Independent residuals, each with the variance of y at weight 1 plus what x adds."""

    def distance(self) -> float:
        """The generalised distance of the rows from the curve, squared: chi-squared."""
        residuals = self.whitened(self.carried - self.fitted)
        return float(residuals @ residuals) / self.variance


class ErrorModel(Protocol):
    def linearised(self, curve: CurveValue, variance: float, is_flexible: bool) -> Linearised:
        """A curve that `is_flexible` has a prior or penalty, and no meaning beyond its domain."""
