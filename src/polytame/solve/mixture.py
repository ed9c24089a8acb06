"""The posterior over every family of curves and every strength, from one summary."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.kernels.bidiagonal import average_chain, reduce_to_chains, sweep_chains
from polytame.solve.priors import priors
from polytame.summary.summary import Summary

# A strength is the features' expected sum of squares over the noise variance. The grid widens
# on its way to noiseless data. The prior falls slowly, so that a few rows are not interpolated.
_LOG_STRENGTHS = 20 * np.sinh(np.linspace(0, 2.1, 56))
_STRENGTH_ODDS = np.gradient(_LOG_STRENGTHS) * np.exp(-0.1 * _LOG_STRENGTHS)
_LOG_STRENGTH_PRIOR = np.log(_STRENGTH_ODDS / _STRENGTH_ODDS.sum())

_NEGLIGIBLE = 1e-4  # of the largest weight. It is taken off all, so none drops out with a jump.
_LOG_ODDS_OF_UNDERSTATED_NOISE = -4.0


@dataclass(frozen=True)
class Component:
    """One family's posterior of the coefficients from degree 2 up: covariance is rootᵀ·root."""

    weight: float
    mean: Array
    root: Array
    effective_degrees: float


@dataclass(frozen=True)
class Mixture:
    """Components whose weights add up to 1. They describe the bend: all but the straight line."""

    summary: Summary
    components: tuple[Component, ...]
    noise_variance: float

    def moments(self) -> tuple[Array, Array]:
        """The bend's mean, and a square root S of its covariance S·Sᵀ."""
        weights = np.array([component.weight for component in self.components])
        means = np.array([component.mean for component in self.components])
        mean = weights @ means
        root = np.concatenate(
            [np.sqrt(weights)[:, None] * (means - mean)]
            + [component.weight**0.5 * component.root for component in self.components]
        )
        covariance = root.T @ root
        # Rounding can leave the matrix just short of positive definite.
        diagonal = np.diag_indices_from(covariance)
        covariance[diagonal] = covariance[diagonal] * (1 + 1e-12) + 1e-200
        return mean, np.linalg.cholesky(covariance)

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
    squares = summary.projection[1:] @ summary.projection[1:] + summary.remainder
    return float((2 * EPSILON) ** 2 * (squares + 1e-30 * summary.factor[0, 0] ** 2) / summary.rows)


def weigh_families(summary: Summary, known_variance: float | None) -> Mixture:
    """Weigh each family and strength by its marginal likelihood, with the line left free.

    The summary has three or more distinct x, and a degree one more than a multiple of 32.
    """
    bank = priors(summary.basis.degree)
    starts, target = bank.starts, summary.projection[2:].copy()
    columns = bank.features @ summary.factor[2:, 2:].T
    sizes = np.add.reduceat(np.einsum("ij,ij->i", columns, columns), starts[:-1])
    ridges = np.outer(sizes + 1e-100, np.exp(-_LOG_STRENGTHS))
    alpha, beta = reduce_to_chains(columns, starts, target)
    shares, log_determinants = sweep_chains(alpha, beta, starts, ridges)

    freedom = summary.rows - 2
    misfits = shares * (target @ target) + summary.remainder
    misfits += freedom * rounding_variance(summary)
    log_weights, variances = _noise_likelihood(misfits, freedom, known_variance)
    log_weights += bank.log_odds[:, None] + _LOG_STRENGTH_PRIOR - log_determinants / 2
    weights = np.exp(np.maximum(log_weights - log_weights.max(), -50))
    weights = np.maximum(weights - _NEGLIGIBLE, 0)
    weights /= weights.sum()
    family_weights, weighted_variances = weights.sum(axis=1), (weights * variances).sum(axis=1)

    first_beta = -np.copysign(np.linalg.norm(target), target[0])
    components = []
    for family in np.flatnonzero(family_weights).tolist():
        own, weight = slice(starts[family], starts[family + 1]), family_weights[family]
        chain = alpha[own], beta[own], columns[own], bank.features[own], first_beta
        variance = weighted_variances[family] / weight
        components.append(
            Component(weight, *average_chain(*chain, ridges[family], weights[family], variance))
        )
    return Mixture(summary, tuple(components), float(weighted_variances.sum()))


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
