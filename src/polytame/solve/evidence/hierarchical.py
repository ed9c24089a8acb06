"""Priors for many terms, whose settings are found by Newton steps on the evidence.

The first coefficient is an intercept, and is left free. The others are independent and normal.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polytame.arrays import Array, frozen
from polytame.kernels.passes.tensor import sparse_product
from polytame.kernels.solvers.dense import cholesky_solve, lower_factor, lower_inverse
from polytame.solve.evidence.posterior import Posterior, Prior, log_marginal_likelihood
from polytame.summary.summary import NormalEquations

_LONGEST_STEP = 3.0  # in any setting
# Prior variance times total information multiplies the rounding in what the rows leave open.
_WIDEST, _WIDEST_ON_FEW_ROWS, _FLAT = 1e11, 1e7, 1e12
_WIDEST_LOG_ODDS = 400.0  # prior variance, which keeps separated classes finite


@dataclass(frozen=True, kw_only=True)
class TunedPosterior(Posterior):
    """`deviations` are the prior's, in units of the noise's, and `freedom` each coefficient's share
    of the effective degrees. Both leave out the intercept."""

    settings: Array
    deviations: Array
    freedom: Array

    def penalty(self, coefficients: Array) -> float:
        return float(np.square(coefficients[1:] / self.deviations).sum())


@dataclass(frozen=True)
class HierarchicalPrior(Prior[NormalEquations]):
    """The variances are unit·exp(features·settings), and the settings are normal about `centre`.

    The search takes up to `steps` steps from `settings`, while each promises a `least_gain` in
    log-evidence. `widest` is the most that a variance times the total information may be, where
    the terms outnumber half the rows.
    """

    features: Array
    centre: Array
    precision: Array
    settings: Array
    steps: int
    unit: float
    known_variance: float | None
    least_variance: float
    least_gain: float = 0.02
    widest: float = _WIDEST_ON_FEW_ROWS

    def condition(self, summary: NormalEquations) -> TunedPosterior:
        ridge, settings, _ = self._climb(_Centred(summary))
        return ridge.posterior(ridge.deviations * ridge.whitened, ridge.noise_variance, settings)

    def marginalised(self, summary: NormalEquations) -> "Marginal":
        ridge, settings, height = self._climb(_Centred(summary))
        values, vectors = np.linalg.eigh(self._derivatives(ridge, self.features)[1])
        lower = np.linalg.cholesky(vectors * values.clip(0) @ vectors.T + self.precision)
        price = np.log(lower.diagonal()).sum() - np.linalg.slogdet(self.precision)[1] / 2
        return Marginal(settings, float(height - price), ridge, self.features, lower)

    def _climb(self, centred: "_Centred") -> tuple["_RidgeFit", Array, float]:
        """Up the settings' posterior, by Newton steps on the average information."""
        settings = self.settings
        ridge, height = self._visit(centred, settings)
        used = self.features.any(axis=0)  # a block of one function has no use for a decay
        features, precision = self.features.compress(used, 1), self.precision[np.ix_(used, used)]
        enough = self.least_gain + 1e-3 * len(centred.target)
        for _ in range(self.steps):
            slope, curvature = self._derivatives(ridge, features)
            slope -= precision @ (settings - self.centre)[used]
            curvature += precision + np.diag(np.abs(slope) / (2 * _LONGEST_STEP))
            step = np.zeros_like(settings)
            step[used] = np.linalg.solve(curvature, slope).clip(-_LONGEST_STEP, _LONGEST_STEP)
            if 0.5 * slope @ step[used] < enough:
                break
            for length in (1.0, 0.3, 0.1):
                trial, reached = self._visit(centred, settings + length * step)
                if reached > height:
                    break
            else:
                break
            settings, ridge, gain = settings + length * step, trial, reached - height
            height = reached
            if gain < enough:
                break
        return ridge, settings, height

    def _visit(self, centred: "_Centred", settings: Array) -> tuple["_RidgeFit", float]:
        """The fit at these settings, and their log posterior."""
        limit = _WIDEST if centred.rows > 2 * centred.target.size else self.widest
        widest = min(
            limit / centred.information, _WIDEST_LOG_ODDS if self.known_variance else np.inf
        )
        log_variances = self.features @ settings + math.log(self.unit)
        deviations = np.exp(0.5 * log_variances.clip(math.log(widest) - 60, math.log(widest)))
        ridge = _RidgeFit(centred, deviations, self.known_variance, self.least_variance)
        gap = settings - self.centre
        return ridge, ridge.log_evidence - 0.5 * float(gap @ self.precision @ gap)

    def _derivatives(self, ridge: "_RidgeFit", features: Array) -> tuple[Array, Array]:
        """The log-evidence's slope in the settings, and the average information."""
        scaled = ridge.whitened / np.sqrt(ridge.noise_variance)
        moves = frozen(features * scaled[:, None])
        kept, power = sparse_product(moves, frozen(ridge.root)), scaled @ moves
        curvature = sparse_product(moves, moves) - kept @ kept.T
        if not self.known_variance and ridge.noise_variance > self.least_variance:
            curvature -= np.outer(power, power) / max(ridge.centred.rows - 1, 1.0)
        return 0.5 * (power - ridge.freedom @ features), 0.5 * curvature


@dataclass(frozen=True)
class Marginal:
    """A prior's settings, integrated out by Laplace's method. The evidence pays for them.

    `lower` is the Cholesky factor of their posterior's precision.
    """

    settings: Array
    log_evidence: float
    ridge: "_RidgeFit"
    features: Array
    lower: Array

    def posterior(self) -> TunedPosterior:
        """Its covariance includes the doubt in the settings (Kass and Steffey)."""
        ridge, variance = self.ridge, self.ridge.noise_variance
        found = ridge.posterior(ridge.deviations * ridge.whitened, variance, self.settings)
        moves = ridge.root.T @ (self.features * ridge.whitened[:, None])
        doubt = found.root[:, 1:] @ (moves @ lower_inverse(self.lower).T)
        root = np.hstack([found.root, doubt / np.sqrt(variance)])
        return replace(found, root=root, log_evidence=self.log_evidence)


@dataclass(frozen=True)
class FlatPrior(Prior[NormalEquations]):
    """Maximum likelihood. A faint ridge on the step settles duplicate columns, and repeated steps
    undo it."""

    known_variance: float | None

    def condition(self, summary: NormalEquations) -> TunedPosterior:
        centred = _Centred(summary)
        deviations = np.full(centred.target.size, np.sqrt(_FLAT / centred.information))
        ridge = _RidgeFit(centred, deviations, self.known_variance, 0.0)
        slopes = summary.centre[1:] + deviations**2 * ridge.solve(centred.score)
        spare = max(summary.rows - 1 - ridge.freedom.sum(), 1e-3)
        variance = self.known_variance or max(summary.squares / spare, 1e-300)
        return ridge.posterior(slopes, variance, np.empty(0))


class _Centred:
    """total − 2·targetᵀc + cᵀ·gram·c, with the intercept at its best, level − meansᵀc."""

    def __init__(self, summary: NormalEquations) -> None:
        self.rows, self.information = summary.rows, float(summary.gram[0, 0])
        self.means = summary.gram[0, 1:] / self.information
        self.gram = np.outer(-self.information * self.means, self.means)
        self.gram += summary.gram[1:, 1:]
        slopes, shift = summary.centre[1:], summary.score[0] / self.information
        self.score, pull = summary.score[1:] - self.means * summary.score[0], self.gram @ slopes
        self.target = self.score + pull
        self.total = summary.squares - summary.score[0] * shift + (2 * self.score + pull) @ slopes
        self.level = summary.centre[0] + shift + self.means @ slopes


class _RidgeFit:
    """The coefficients are `deviations` times whitened ones, which have a unit ridge."""

    def __init__(
        self, centred: _Centred, deviations: Array, known_variance: float | None, least: float
    ) -> None:
        self.centred, self.deviations = centred, deviations
        precision = centred.gram * deviations
        precision *= deviations[:, None]
        precision.flat[:: len(precision) + 1] += 1.0
        self._lower = lower_factor(precision)
        target = deviations * centred.target
        self.whitened = self.solve(target)
        explained = float(target @ self.whitened)
        misfit = max(centred.total - explained, 1e-14 * max(centred.total, explained), 1e-300)
        freedom = max(centred.rows - 1, 1.0)
        self.noise_variance: float = known_variance or max(misfit / freedom, least)
        log_determinant = 2 * np.log(self._lower.diagonal()).sum()
        self.log_evidence = float(
            log_marginal_likelihood(misfit, log_determinant, freedom, self.noise_variance)
        )

    def solve(self, whitened: Array) -> Array:
        return cholesky_solve(self._lower, whitened)

    @cached_property
    def root(self) -> Array:
        """Of the whitened coefficients' covariance, for noise of variance 1."""
        return lower_inverse(self._lower).T

    @cached_property
    def freedom(self) -> Array:
        return np.asarray(1.0 - np.einsum("ij,ij->i", self.root, self.root))

    def posterior(self, slopes: Array, noise_variance: float, settings: Array) -> TunedPosterior:
        centred, root = self.centred, np.zeros((slopes.size + 1, slopes.size + 1))
        np.multiply(self.root, np.sqrt(noise_variance) * self.deviations[:, None], root[1:, 1:])
        root[0] = -centred.means @ root[1:]
        root[0, 0] = np.sqrt(noise_variance / centred.information)
        return TunedPosterior(
            np.r_[centred.level - centred.means @ slopes, slopes],
            root,
            noise_variance,
            1 + float(self.freedom.sum()),
            self.log_evidence,
            settings=settings,
            deviations=self.deviations,
            freedom=self.freedom,
        )
