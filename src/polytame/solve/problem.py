"""A small least-squares problem in the user's coordinates, and its solution."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.kernels.solvers.dense import pivoted_qr
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.solve.solution import Solution, noise_variance
from polytame.summary.summary import CurveSummary


@dataclass(frozen=True)
class Problem:
    """Minimise ‖summary.projection − design·θ‖² + ‖penalty·θ‖².

    The coefficients in `basis` are subspace·θ, plus the summary's offset.
    """

    summary: CurveSummary
    basis: Basis
    subspace: Array
    design: Array
    penalty: Array
    known_variance: float | None
    terms: tuple[int, ...] | None = None
    alpha: float | None = None

    @classmethod
    def of(
        cls,
        summary: CurveSummary,
        basis: Basis,
        known_variance: float | None,
        subspace: Array | None = None,
        terms: tuple[int, ...] | None = None,
    ) -> "Problem":
        """The problem with no penalty.

        It goes through the map from `basis` to Chebyshev, which is stable; the reverse is not.
        """
        design = summary.factor @ conversion_matrix(basis, summary.basis)
        if subspace is None:
            subspace = np.eye(basis.degree + 1)
        else:
            summary, design = summary.unshifted(), design @ subspace
        no_penalty = np.zeros((0, design.shape[1]))
        return cls(summary, basis, subspace, design, no_penalty, known_variance, terms)

    def stacked(self) -> tuple[Array, Array]:
        """The matrix and target of the whole objective."""
        target = np.concatenate([self.summary.projection, np.zeros(len(self.penalty))])
        return np.vstack([self.design, self.penalty]), target

    def factorised(self) -> tuple[Array, Array]:
        """The best θ, and S such that the objective is its least value plus ‖u‖² at θ + S·u."""
        best, spread = self._solved(self.summary.projection[:, None])
        return best[:, 0], spread

    def gain(self) -> Array:
        """The matrix that takes any projection to its best θ."""
        return self._solved(np.eye(len(self.design)))[0]

    def _solved(self, projections: Array) -> tuple[Array, Array]:
        stacked, count = self.stacked()[0], projections.shape[1]
        targets = np.vstack([projections, np.zeros((len(self.penalty), count))])
        # Large rows first and pivoted columns keep QR accurate at any strength (Cox and Higham).
        order = np.argsort(-np.abs(stacked).max(axis=1), kind="stable")
        q, r, columns = pivoted_qr(stacked[order])
        sides = np.column_stack([q.T @ targets[order], np.eye(len(r))])
        solved = np.linalg.solve(r, sides)[np.argsort(columns)]
        return solved[:, :count], solved[:, count:]

    def coordinates_of(self, coefficients: Array) -> Array:
        """The θ of a vector of the subspace, or of a matrix's columns."""
        if self.subspace.shape[0] == self.subspace.shape[1]:
            return coefficients
        return np.asarray(np.linalg.lstsq(self.subspace, coefficients)[0])

    def parameters_of(self, coefficients: Array) -> Array:
        return self.coordinates_of(coefficients - self.summary.offset * self.basis.constant)

    def solution(self, parameters: Array, spread: Array) -> Solution:
        summary = self.summary
        misfit = summary.projection - self.design @ parameters
        residual_sum = summary.remainder + float(misfit @ misfit)
        effective_degrees = float(np.square(self.design @ spread).sum())
        has_constant = self.terms is None or 0 in self.terms  # if not, R² is measured from zero
        return Solution(
            self.basis,
            self.subspace @ parameters,
            self.subspace @ spread,
            noise_variance(residual_sum, summary.rows - effective_degrees, self.known_variance),
            effective_degrees,
            residual_sum,
            summary.total_sum + (0.0 if has_constant else summary.projection[0] ** 2),
            alpha=self.alpha,
            mean_sum=summary.mean_sum if has_constant else 0.0,
        ).shifted(summary.offset)

    def solve(self) -> Solution:
        return self.solution(*self.factorised())
