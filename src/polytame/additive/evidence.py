"""The posterior of a weighted least-squares problem, and the settings that make it likeliest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytame.additive.passes import Expansion
from polytame.additive.priors import Prior
from polytame.arrays import Array, frozen
from polytame.kernels.tensor import sparse_product

_LONGEST_STEP = 3.0  # in any setting
# Prior variance times total information multiplies the rounding in what the rows leave open.
_WIDEST, _WIDEST_ON_FEW_ROWS = 1e11, 1e7
_WIDEST_LOG_ODDS = 400.0  # prior variance, which keeps separated classes finite


@dataclass(frozen=True)
class Quadratic:
    """total − 2·targetᵀc + cᵀ·gram·c, with the intercept already at its best for each c.

    `noise` is the dispersion where it is known. A prior of level zero has the variance `unit`.
    """

    gram: Array
    target: Array
    total: float
    information: float
    means: Array
    level: float
    rows: float
    unit: float
    noise: float | None
    least_noise: float = 0.0

    @classmethod
    def of(
        cls, sums: Expansion, output: int, at: Array, rows: float, unit: float, noise: float | None
    ) -> "Quadratic":
        whole, score = sums.gram[output], sums.score[output]
        information = float(whole[0, 0])
        means = whole[0, 1:] / information
        gram = np.outer(-information * means, means)
        gram += whole[1:, 1:]
        slope, pull = score[1:] - means * score[0], gram @ at[1:]
        total = sums.pearson[output] - score[0] ** 2 / information + (2 * slope + pull) @ at[1:]
        level = at[0] + score[0] / information + means @ at[1:]
        return cls(gram, slope + pull, total, information, means, level, rows, unit, noise)

    def deviations(self, log_variances: Array) -> Array:
        """Prior standard deviations, in units of the noise's."""
        limit = _WIDEST if self.rows > 2 * self.target.size else _WIDEST_ON_FEW_ROWS
        widest = min(limit / self.information, _WIDEST_LOG_ODDS if self.noise else np.inf)
        capped = np.clip(log_variances + np.log(self.unit), np.log(widest) - 60, np.log(widest))
        return np.asarray(np.exp(0.5 * capped))


class Posterior:
    """Coefficients are `deviations` times whitened ones, whose prior is the noise's."""

    def __init__(self, problem: Quadratic, deviations: Array) -> None:
        from scipy.linalg import lapack

        self.problem, self.deviations = problem, deviations
        matrix = problem.gram * deviations
        matrix *= deviations[:, None]
        matrix.flat[:: len(matrix) + 1] += 1.0
        self._lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The posterior's precision is not positive definite.")
        target = deviations * problem.target
        self.whitened: Array = self.solve(target)
        explained = float(target @ self.whitened)
        misfit = max(problem.total - explained, 1e-14 * max(problem.total, explained), 1e-300)
        freedom = max(problem.rows - 1, 1.0)
        self.noise: float = problem.noise or max(misfit / freedom, problem.least_noise)
        fit = misfit / self.noise + freedom * np.log(self.noise)
        self.log_evidence = float(-0.5 * fit - np.log(self._lower.diagonal()).sum())

    def solve(self, whitened: Array) -> Array:
        from scipy.linalg import lapack

        return np.asarray(lapack.dpotrs(self._lower, whitened, lower=True)[0])

    @cached_property
    def root(self) -> Array:
        """The whitened covariance is noise·rootᵀ·root."""
        from scipy.linalg import lapack

        return np.asarray(lapack.dtrtri(self._lower, lower=True)[0])

    @cached_property
    def freedom(self) -> Array:
        """Each coefficient's share of the effective degrees of freedom."""
        return np.asarray(1.0 - np.einsum("ij,ij->j", self.root, self.root))


def tuned(problem: Quadratic, prior: Prior, settings: Array, steps: int) -> tuple[Array, Posterior]:
    """Climb the settings' posterior by Newton steps on the average information."""

    def visit(point: Array) -> tuple[Posterior, float]:
        posterior = Posterior(problem, problem.deviations(prior.features @ point))
        gap = point - prior.centre
        return posterior, posterior.log_evidence - 0.5 * float(gap @ prior.precision @ gap)

    posterior, height = visit(settings)
    used = prior.features.any(axis=0)  # a block of one function has no use for a decay
    features, precision = prior.features.compress(used, 1), prior.precision[np.ix_(used, used)]
    enough = 0.02 + 1e-3 * len(problem.target)  # in log-evidence
    for _ in range(steps):
        slope, curvature = _derivatives(posterior, features)
        slope -= precision @ (settings - prior.centre)[used]
        curvature += precision + np.diag(np.abs(slope) / (2 * _LONGEST_STEP))
        step = np.zeros_like(settings)
        step[used] = np.clip(np.linalg.solve(curvature, slope), -_LONGEST_STEP, _LONGEST_STEP)
        if 0.5 * slope @ step[used] < enough:
            break
        for length in (1.0, 0.3, 0.1):
            trial, reached = visit(settings + length * step)
            if reached > height:
                break
        else:
            break
        settings, posterior, gain, height = (
            settings + length * step,
            trial,
            reached - height,
            reached,
        )
        if gain < enough:
            break
    return settings, posterior


def _derivatives(posterior: Posterior, features: Array) -> tuple[Array, Array]:
    """The log-evidence's slope in the settings, and the average information."""
    scaled = posterior.whitened / np.sqrt(posterior.noise)
    moves = features * scaled[:, None]
    kept, power = sparse_product(frozen(moves), frozen(posterior.root.T)), scaled @ moves
    curvature = sparse_product(frozen(moves), frozen(moves)) - kept @ kept.T
    if not posterior.problem.noise and posterior.noise > posterior.problem.least_noise:
        curvature -= np.outer(power, power) / max(posterior.problem.rows - 1, 1.0)
    return 0.5 * (power - posterior.freedom @ features), 0.5 * curvature
