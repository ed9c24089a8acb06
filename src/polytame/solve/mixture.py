"""The posterior over every family of curves and every strength, from one summary."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.kernels.bidiagonal import Indices, average_chains, reduce_to_chains, sweep_chains
from polytame.kernels.products import multiply, upper_root, weighted_gram
from polytame.solve.priors import priors
from polytame.summary.summary import Summary

# A strength is the features' expected sum of squares over the noise variance. The grid widens
# on its way to noiseless data. The prior falls slowly, so that a few rows are not interpolated.
_LOG_STRENGTHS = 1 + 20 * np.sinh(np.linspace(0, 2.1, 56))
_STRENGTHS = np.exp(_LOG_STRENGTHS)
_LOG_STRENGTH_PRIOR = np.log(np.gradient(_LOG_STRENGTHS)) - 0.2 * _LOG_STRENGTHS

_TEMPER = 0.75  # real noise is not quite normal or even, so the likelihood overstates the evidence
_USUAL_SWING = 4.0  # a family's variance over the whole domain, in units of the variance of y
_NEGLIGIBLE = 3e-4  # of the largest weight. It is taken off all, so none drops out with a jump.
_LOG_ODDS_OF_UNDERSTATED_NOISE = -4.0


@dataclass(frozen=True)
class Mixture:
    """One Gaussian posterior per family, of the bend: the coefficients from degree 2 up.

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

    def moments(self) -> tuple[Array, Array]:
        """The bend's mean, and a square root S of its covariance S·Sᵀ."""
        mean = self.weights @ self.means
        between = weighted_gram(self.means - mean, self.weights)
        within = weighted_gram(self.roots, self.weights[self.owners])
        return mean, upper_root(between + within).T

    def with_line(self, bend: Array, spread: Array) -> tuple[Array, Array]:
        """Extend a bend's mean and covariance root to all coefficients, by least squares."""
        factor, projection = self.summary.factor, self.summary.projection
        inverse = np.linalg.inv(factor[:2, :2])
        response = -inverse @ factor[:2, 2:]
        whole = np.zeros((len(factor), 2 + spread.shape[1]))
        whole[:2, :2] = np.sqrt(self.noise_variance) * inverse
        whole[:2, 2:], whole[2:, 2:] = response @ spread, spread
        return np.concatenate([inverse @ projection[:2] + response @ bend, bend]), whole


def rounding_variance(summary: Summary) -> float:
    """The noise variance that rounding alone puts into rows of this size."""
    squares = summary.projection @ summary.projection + summary.remainder
    return float((2 * EPSILON) ** 2 * (squares + 1e-30 * summary.factor[0, 0] ** 2) / summary.rows)


def weigh_families(summary: Summary, known_variance: float | None) -> Mixture:
    """Weigh each family and strength by its marginal likelihood, with the line left free.

    The summary has three or more distinct x, and a degree one more than a multiple of 32.
    """
    bank = priors(summary.basis.degree)
    starts, target = bank.starts, summary.projection[2:].copy()
    columns = multiply(bank.features, summary.factor[2:, 2:].T.copy())
    ridges = summary.factor[0, 0] ** 2 / _STRENGTHS
    alpha, beta = reduce_to_chains(columns, starts, target)
    shares, log_determinants = sweep_chains(alpha, beta, starts, ridges)

    freedom = summary.rows - 2
    misfits = shares * (target @ target) + summary.remainder
    misfits += freedom * rounding_variance(summary)
    log_likelihoods, variances = _noise_likelihood(misfits, freedom, known_variance)
    # An exponential prior on the swing keeps a curve from fitting rows by soaring between them.
    total_squares = misfits[0, 0] + summary.projection[1] ** 2
    swings = _STRENGTHS * (misfits / freedom / total_squares)
    log_priors = bank.log_odds[:, None] + _LOG_STRENGTH_PRIOR - swings / _USUAL_SWING
    log_weights = log_priors + _TEMPER * (log_likelihoods - log_determinants / 2)
    weights = np.exp(np.maximum(log_weights - log_weights.max(), -50))
    weights = np.maximum(weights - _NEGLIGIBLE, 0)
    weights /= weights.sum()
    parts = average_chains(
        alpha, beta, starts, columns, target, bank.features, ridges, weights, variances
    )
    return Mixture(summary, weights.sum(axis=1), *parts, float(np.sum(weights * variances)))


def _noise_likelihood(misfits: Array, freedom: int, known: float | None) -> tuple[Array, Array]:
    """The log likelihood of each penalised sum of squares, and the noise variance it implies.

    A known variance competes with the chance that the noise is really larger.
    """
    estimates = np.maximum(misfits / freedom, known or 0.0)
    smallest = estimates.min()
    if known is None:
        return -freedom / 2 * np.log(estimates / smallest), estimates
    known = max(known, 1e-100 * smallest)
    trusting = -(freedom * np.log(known / smallest) + misfits / known) / 2
    doubting = -(freedom * np.log(estimates / smallest) + misfits / estimates) / 2
    either = np.logaddexp(trusting, doubting + _LOG_ODDS_OF_UNDERSTATED_NOISE)
    trust = np.exp(trusting - either)
    return either, trust * known + (1 - trust) * estimates
