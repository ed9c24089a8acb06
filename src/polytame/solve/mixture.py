"""The posterior over every family of curves and every strength, from one summary."""

from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.kernels.bidiagonal import Indices, average_chains, reduce_to_chains, sweep_chains
from polytame.kernels.products import multiply, upper_root, weighted_gram
from polytame.solve.priors import Priors
from polytame.solve.scales import Scales
from polytame.summary.summary import Summary

# A strength is the features' expected sum of squares over the noise variance. The grid widens
# on its way to noiseless data. The prior falls slowly, so that a few rows are not interpolated.
_LOG_STRENGTHS = 1 + 20 * np.sinh(np.linspace(0, 2.1, 56))
_STRENGTHS = np.exp(_LOG_STRENGTHS)
_STRENGTH_FALL = 0.2
_LOG_STRENGTH_PRIOR = np.log(np.gradient(_LOG_STRENGTHS)) - _STRENGTH_FALL * _LOG_STRENGTHS

_TEMPER = 0.75  # real noise is not quite normal or even, so the likelihood overstates the evidence
_USUAL_SWING = 4.0  # a family's variance over the whole domain, in units of the variance of y
_NEGLIGIBLE = 3e-4  # of the largest weight. It is taken off all, so none drops out with a jump.
_LOG_ODDS_OF_UNDERSTATED_NOISE = -4.0


@dataclass(frozen=True)
class Posterior:
    """Chebyshev coefficients with this mean, and covariance root·rootᵀ."""

    mean: Array
    root: Array
    noise_variance: float
    effective_degrees: float

    def resized(self, size: int) -> "Posterior":
        """The first `size` terms; those that are added are zero for certain."""
        mean, root = np.zeros(size), np.zeros((size, self.root.shape[1]))
        mean[: len(self.mean)], root[: len(self.mean)] = self.mean[:size], self.root[:size]
        return replace(self, mean=mean, root=root)


@dataclass(frozen=True)
class Mixture:
    """One Gaussian posterior per family, of the bend: the coefficients that are not left free.

    Family f has `weights[f]`, `means[f]` and covariance rootᵀ·root, for
    root = `roots[owners == f]`. Those with no weight have no root. To reweight the others,
    replace `weights` by numbers that add up to 1.
    """

    summary: Summary
    weights: Array
    means: Array
    roots: Array
    owners: Indices
    effective_degrees: Array
    noise_variance: float
    log_evidence: float  # comparable between sets of families on the same rows

    def moments(self) -> tuple[Array, Array]:
        """The bend's mean, and a square root S of its covariance S·Sᵀ."""
        mean = self.weights @ self.means
        between = weighted_gram(self.means - mean, self.weights)
        within = weighted_gram(self.roots, self.weights[self.owners])
        return mean, upper_root(between + within).T

    def posterior(self) -> Posterior:
        """The one Gaussian with the mixture's mean and covariance, over all coefficients."""
        bend, spread = self.moments()
        factor, projection = self.summary.factor, self.summary.projection
        free = len(factor) - len(bend)
        inverse = np.linalg.inv(factor[:free, :free])
        response = -inverse @ factor[:free, free:]
        root = np.zeros(factor.shape)
        root[:free, :free] = np.sqrt(self.noise_variance) * inverse
        root[:free, free:], root[free:, free:] = response @ spread, spread
        mean = np.concatenate([inverse @ projection[:free] + response @ bend, bend])
        degrees = free + float(self.weights @ self.effective_degrees)
        return Posterior(mean, root, self.noise_variance, degrees)


def rounding_variance(summary: Summary) -> float:
    """The noise variance that rounding alone puts into rows of this size."""
    squares = summary.projection @ summary.projection + summary.remainder
    return float((2 * EPSILON) ** 2 * (squares + 1e-30 * summary.factor[0, 0] ** 2) / summary.rows)


def weigh_families(summary: Summary, bank: Priors, scales: Scales) -> Mixture:
    """Weigh each family and strength by its marginal likelihood.

    The summary has three or more distinct x. The bank covers a multiple of 32 of its coefficients,
    and leaves free either the line or only the constant.
    """
    free = len(summary.factor) - bank.features.shape[1]
    starts, target = bank.starts, summary.projection[free:].copy()
    columns = multiply(bank.features, summary.factor[free:, free:].T.copy())
    ridges = scales.weight(summary) / _STRENGTHS
    alpha, beta = reduce_to_chains(columns, starts, target)
    shares, log_determinants = sweep_chains(alpha, beta, starts, ridges)

    freedom = summary.rows - 2
    misfits = shares * (target @ target) + summary.remainder
    misfits += freedom * rounding_variance(summary)
    log_likelihoods, variances = _noise_likelihood(misfits, freedom, scales.known_variance)
    # An exponential prior on the swing keeps a curve from fitting rows by soaring between them.
    total_squares = scales.squares(summary) + freedom * rounding_variance(summary)
    swings = _STRENGTHS * (misfits / freedom / total_squares)
    log_priors = bank.log_odds[:, None] + _LOG_STRENGTH_PRIOR - swings / _USUAL_SWING
    if free == 1:  # these families carry the whole rise, so a small swing is no likelier than any
        log_priors += _STRENGTH_FALL * _LOG_STRENGTHS + np.log(swings) / 2
    log_weights = log_priors + _TEMPER * (log_likelihoods - log_determinants / 2)
    weights = np.exp(np.maximum(log_weights - log_weights.max(), -50))
    weights = np.maximum(weights - _NEGLIGIBLE, 0)
    log_evidence = log_weights.max() + np.log(weights.sum())
    weights /= weights.sum()
    noise_variance = float(np.sum(weights * variances))
    if free == 2:  # the price of a slope that may be as large as y's variation allows
        log_evidence -= _TEMPER * np.log1p(total_squares / noise_variance) / 2
    parts = average_chains(
        alpha, beta, starts, columns, target, bank.features, ridges, weights, variances
    )
    return Mixture(summary, weights.sum(axis=1), *parts, noise_variance, float(log_evidence))


def _noise_likelihood(misfits: Array, freedom: int, known: float | None) -> tuple[Array, Array]:
    """The log likelihood of each penalised sum of squares, and the noise variance it implies.

    A known variance competes with the chance that the noise is really larger.
    """
    estimates = np.maximum(misfits / freedom, known or 0.0)
    if known is None:
        return -freedom / 2 * np.log(estimates), estimates
    known = max(known, 1e-100 * estimates.min())
    trusting = -(freedom * np.log(known) + misfits / known) / 2
    doubting = -(freedom * np.log(estimates) + misfits / estimates) / 2
    either = np.logaddexp(trusting, doubting + _LOG_ODDS_OF_UNDERSTATED_NOISE)
    trust = np.exp(trusting - either)
    return either, trust * known + (1 - trust) * estimates
