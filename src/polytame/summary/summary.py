"""What a least-squares solver needs to know of the rows, for any design.

`Summary` is the square-root form, which keeps every digit. `NormalEquations` is its square, which
is cheaper to gather for many terms, and is good enough under a prior.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from polytame.arrays import Array
from polytame.polynomial.basis import Basis


@dataclass(frozen=True)
class Summary:
    """Rows reduced so that their weighted sum of squares is ‖projection − factor·c‖² + remainder.

    `factor` is upper triangular, and singular where the rows cannot determine every coefficient.
    """

    factor: Array
    projection: Array
    remainder: float
    rows: float

    @classmethod
    def of_triangle(cls, triangle: Array, rows: float, *more: object) -> Self:
        """From the R of a QR factorisation of [design, y]."""
        factor, projection = triangle[:-1, :-1].copy(), triangle[:-1, -1].copy()
        return cls(factor, projection, float(triangle[-1, -1] ** 2), rows, *more)

    @property
    def triangle(self) -> Array:
        triangle = np.zeros(np.add(self.factor.shape, 1))
        triangle[:-1, :-1], triangle[:-1, -1] = self.factor, self.projection
        triangle[-1, -1] = np.sqrt(self.remainder)
        return triangle

    @property
    def total_sum(self) -> float:
        """The sum of squares about the mean, where the first function is the constant."""
        varying = self.projection[1:]
        return self.remainder + float(varying.dot(varying))

    def discounted(self, copies: float) -> Self:
        """The summary of the independent rows, if each came in this many copies."""
        if copies == 1:
            return self
        root = np.sqrt(copies)
        return replace(
            self,
            factor=self.factor / root,
            projection=self.projection / root,
            remainder=self.remainder / copies,
            rows=self.rows / copies,
        )

    def residual_sum(self, coefficients: Array) -> float:
        """The sum of squares at these leading coefficients, with the others at zero."""
        residuals = self.projection - self.factor[:, : len(coefficients)] @ coefficients
        return float(residuals @ residuals + self.remainder)

    def squared(self, level: float) -> "NormalEquations":
        """For y less `level` times the first function."""
        target = self.projection - level * self.factor[:, 0]
        equations = NormalEquations.empty(np.zeros(target.size))
        equations.include(self.factor.T, target)
        return replace(equations, squares=equations.squares + self.remainder, rows=self.rows)

    def with_design(self, design: Array, shrunk: int = 0) -> "Summary":
        """The summary in other unknowns u, for which factor·c = design·u.

        The first `shrunk` of them get a standard normal prior, as rows that observe them to be 0.
        """
        size = design.shape[1]
        left_over = np.sqrt(self.remainder) * np.eye(1, size + 1, size)
        stacked = np.vstack([np.c_[design, self.projection], left_over, np.eye(shrunk, size + 1)])
        return Summary.of_triangle(np.asarray(np.linalg.qr(stacked, mode="r")), self.rows)


@dataclass(frozen=True)
class CurveSummary(Summary):
    """The coefficients are those of `basis`, for y in standard units less `offset`."""

    basis: Basis
    offset: float = 0.0

    @property
    def mean_sum(self) -> float:
        """What the mean adds to that, to make the sum of squares about zero."""
        return float(self.projection[0] + self.offset * self.factor[0, 0]) ** 2

    def truncated(self, degree: int) -> "CurveSummary":
        """The summary of the same rows at a lower degree."""
        size = degree + 1
        dropped = self.projection[size:]
        return replace(
            self,
            basis=self.basis.truncated(degree),
            factor=np.ascontiguousarray(self.factor[:size, :size]),
            projection=self.projection[:size],
            remainder=self.remainder + float(dropped @ dropped),
        )

    def unshifted(self) -> "CurveSummary":
        """The same with no offset, for models that do not leave the constant free."""
        return replace(
            self, projection=self.projection + self.offset * self.factor[:, 0], offset=0.0
        )


@dataclass
class NormalEquations:
    """At coefficients centre + δ, the sum of squares is squares − 2·scoreᵀδ + δᵀ·gram·δ.

    `deviance` is that of the noise at `centre`, and `rows` the rows' total weight.
    """

    centre: Array
    gram: Array
    score: Array
    squares: float = 0.0
    deviance: float = 0.0
    rows: float = 0.0

    @classmethod
    def empty(cls, centre: Array) -> "NormalEquations":
        return cls(centre, np.zeros((centre.size, centre.size)), np.zeros(centre.size))

    def include(self, functions: Array, residuals: Array, known: int = 0) -> None:
        """Take in functions by rows, and working residuals, both times the root of the weight.

        The Gram matrix is left as it is among the first `known` functions.
        """
        self.squares += float(residuals @ residuals)
        self.score += functions @ residuals
        fresh = functions[known:]
        self.gram[known:, known:] += fresh @ fresh.T
        if known:
            self.gram[known:, :known] += fresh @ functions[:known].T
            self.gram[:known, known:] = self.gram[known:, :known].T

    def __add__(self, other: "NormalEquations") -> "NormalEquations":
        return NormalEquations(
            self.centre,
            self.gram + other.gram,
            self.score + other.score,
            self.squares + other.squares,
            self.deviance + other.deviance,
            self.rows + other.rows,
        )

    def factorised(self, ridge: float) -> Summary:
        """By Cholesky's method. The ridge acts on the step, and the remainder is left out."""
        from scipy.linalg import solve_triangular

        factor = np.asarray(np.linalg.cholesky(self.gram + ridge * np.eye(len(self.gram))).T, float)
        step = solve_triangular(factor, self.score, trans="T", check_finite=False)
        return Summary(factor, factor @ self.centre + step, 0.0, self.rows)
