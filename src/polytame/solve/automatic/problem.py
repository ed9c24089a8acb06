"""A posterior as a least-squares problem, so that constraints can act on it."""

from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.kernels.solvers.dense import upper_inverse
from polytame.polynomial.convert import conversion_matrix
from polytame.solve.evidence.posterior import Posterior
from polytame.solve.problem import Problem
from polytame.solve.solution import Solution
from polytame.summary.summary import CurveSummary

_LEAST_ROOM = 1e-4  # of the mean's standard error. It keeps the covariance invertible.
_ROUNDING = 1e-10  # of the size of y: a move this small is no conflict, however exact the rows


@dataclass(frozen=True, kw_only=True)
class PosteriorProblem(Problem):
    """A problem on pseudo-observations, whose likelihood is the posterior of the real rows."""

    real: CurveSummary
    posterior: Posterior
    to_chebyshev: Array
    degrees_per_leverage: float

    def solution(self, parameters: Array, spread: Array) -> Solution:
        """Effective degrees are those of the posterior, less what binding constraints hold."""
        leverage = _leverage(self.real, self.to_chebyshev @ spread)
        solution = super().solution(parameters, spread)
        return replace(solution, effective_degrees=self.degrees_per_leverage * leverage)

    def series(self, solution: Solution) -> Array:
        """A solution in the terms of the posterior."""
        return self.to_chebyshev @ self.parameters_of(solution.coefficients)

    def tension(self, optimum: Solution) -> float:
        """The squared distance from the posterior mean, in posterior SDs."""
        rounding = _ROUNDING**2 * self.real.total_sum
        return optimum.residual_sum / (self.posterior.noise_variance + rounding)

    def lack_of_fit(self, solution: Solution) -> float:
        """What the constraints add to the real rows' sum of squares."""
        free = self.real.residual_sum(self.posterior.mean)
        return max(self.real.residual_sum(self.series(solution)) - free, 0.0)

    def described(self, solution: Solution) -> Solution:
        """The solution with the statistics of the real rows. Any lack of fit counts as noise."""
        coefficients = solution.coefficients
        level = np.array_equal(coefficients, coefficients[0] * self.basis.constant)
        degrees = min(solution.effective_degrees, 1.0 if level else len(coefficients))
        spare = max(self.real.rows - degrees, 1.0)
        inflated = self.posterior.noise_variance + self.lack_of_fit(solution) / spare
        variance = self.known_variance or inflated
        return replace(
            solution,
            spread=solution.spread * np.sqrt(inflated / variance),
            noise_variance=variance,
            effective_degrees=degrees,
            residual_sum=self.real.residual_sum(self.series(solution)),
            total_sum=self.real.total_sum,
            mean_sum=self.real.mean_sum,
        )


def problem_of(
    real: CurveSummary, posterior: Posterior, basis_name: str, known_variance: float | None
) -> PosteriorProblem:
    """The problem whose objective is the squared distance from the posterior mean."""
    rows = real.truncated(len(posterior.mean) - 1)
    root = posterior.root / np.sqrt(posterior.noise_variance)
    # The constant responds to the room, so that the residuals keep their mean of zero.
    room = np.diag(_LEAST_ROOM * np.arange(1.0, len(root) + 1) ** -3)[:, 1:] / rows.factor[0, 0]
    room[0] = -rows.factor[0, 1:] @ room[1:] / rows.factor[0, 0]
    root = np.hstack([root, room])
    factor = upper_inverse(np.asarray(np.linalg.qr(root[::-1].T, mode="r")).T[::-1, ::-1])
    pseudo = replace(rows, factor=factor, projection=factor @ posterior.mean, remainder=0.0)
    basis = replace(rows.basis, name=basis_name)
    return PosteriorProblem(
        **vars(Problem.of(pseudo, basis, known_variance)),
        real=real,
        posterior=posterior,
        to_chebyshev=conversion_matrix(basis, rows.basis),
        degrees_per_leverage=posterior.effective_degrees / _leverage(real, root),
    )


def loosened(real: CurveSummary, posterior: Posterior, doubt: float, flexible: float) -> Posterior:
    """Take the share `doubt` of the covariance from least squares, stiff past degree `flexible`."""
    rows, k = real.truncated(len(posterior.mean) - 1), np.arange(len(posterior.mean))
    stiffness = rows.factor[0, 0] * np.where(k < 2, 1e-9 * k, (k / flexible) ** 3)
    stiffened = np.vstack([rows.factor, np.diag(stiffness)])
    loose = upper_inverse(np.asarray(np.linalg.qr(stiffened, mode="r")))
    parts = np.sqrt(1 - doubt) * posterior.root, np.sqrt(doubt * posterior.noise_variance) * loose
    degrees = (1 - doubt) * posterior.effective_degrees + doubt * _leverage(real, loose)
    return replace(posterior, root=np.hstack(parts), effective_degrees=degrees)


def _leverage(real: CurveSummary, spread: Array) -> float:
    """The variance of the fitted values, summed over the rows, in noise variances."""
    return float(np.square(real.factor[: len(spread), : len(spread)] @ spread).sum())
