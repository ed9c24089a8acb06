"""What the curves that are fitted together have in common, whichever way that was done."""

import abc
import math
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.functions.axis import NUMBERS, Axis
from polytame.functions.factor import Factor
from polytame.models.curve.fit import Fit
from polytame.models.curve.request import Request
from polytame.polynomial.basis import Basis
from polytame.rows.curve import Sample
from polytame.rows.points import Columns, Points
from polytame.solve.solution import Solution

ORDINARY = 1e60  # y is not rescaled, so larger and smaller sizes are fitted apart
_UNCHANGED = 1e-11  # of y's size, in the residuals of rows that are still those fitted

Answers = tuple[Array, np.ndarray]  # a column for each curve, and whether it may be used


@dataclass(frozen=True)
class Together(abc.ABC):
    """Curves kept as arrays until one is asked for.

    Those that are not `fitted` need a fit of their own, if only for its error message.
    `tables` has x, y and the weights. They may be the user's own arrays, as a copy would be slow.
    """

    request: Request
    axis: Axis
    weighting: str
    rows: int
    bits: tuple[int, int]
    fitted: np.ndarray
    tables: Columns

    @abc.abstractmethod
    def fit(self, index: int, names: tuple[str, str]) -> Fit: ...

    @abc.abstractmethod
    def values(self, x: Array) -> Answers | None:
        """With a row for each of the axis's numbers. None leaves every curve to its own `Fit`."""

    @abc.abstractmethod
    def coefficients(self, basis: str | None) -> Answers | None: ...

    @abc.abstractmethod
    def standard_errors(self, basis: str | None) -> Array:
        """Those of `Fit`, but not finite where it takes more care to find them."""

    def _values_in(self, basis: Basis, coefficients: Array, x: Array) -> Answers | None:
        """One product, for curves with one basis."""
        factor = Factor(basis, self.request.extrapolate)
        if not np.isfinite(x).all() or (
            factor.extrapolate == "raise" and factor.is_outside(x).any()
        ):
            return None
        with np.errstate(all="ignore"):
            rows = factor.rows(x)
            bounds = np.abs(rows).max(axis=0, initial=0.0) @ np.abs(coefficients)
            return rows @ coefficients, np.isfinite(bounds)

    def _sample(
        self, index: int, fit: Solution, count: int, largest_y: float, unit: float
    ) -> Sample | None:
        """The rows that `pt.fit` would keep, unless the user has written over them since."""
        x, y, weights = (table[:, index % table.shape[1]] for table in self.tables)
        gaps = count < self.rows
        points = Points(x, y, weights if weights.size else None, NUMBERS, None, gaps, None, count)
        (x,), y, weights, *_ = points.chunk()
        roots = np.sqrt(weights * unit) if weights.size else np.ones(1)
        with np.errstate(all="ignore"):
            norm = np.linalg.norm((y - fit.basis.evaluate(fit.coefficients, x)) * roots)
        rounding = _UNCHANGED * largest_y * math.sqrt(count) * roots.max()
        if y.size != count or not abs(norm - math.sqrt(fit.residual_sum)) <= rounding:
            return None
        return Sample.of(points, self.rows, unit, self.bits, count)


def as_floats(table: np.ndarray) -> Array:
    """With NaN for what is masked. A table of floats is not copied, whatever its order."""
    return np.asarray(np.ma.filled(table.astype(float, copy=False), np.nan))


def is_ordinary(sizes: Array) -> np.ndarray:
    return (sizes > 1 / ORDINARY) & (sizes < ORDINARY)
