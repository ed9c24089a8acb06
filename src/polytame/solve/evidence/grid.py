"""The grid search: every family of a bank, at every strength, on one summary."""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.solvers.ridges import ridge_problems
from polytame.priors.bank import Bank
from polytame.solve.evidence.posterior import Posterior
from polytame.summary.summary import Summary


class GridSearch:
    """The bank covers the summary's last coefficients, and leaves those before them free.

    A family at a ridge λ gives its amplitudes the prior variance σ²/λ, for noise of variance σ².
    Tables have a row for each family and a column for each ridge.
    """

    def __init__(self, summary: Summary, bank: Bank) -> None:
        self._summary = summary
        self.free = free = len(summary.factor) - bank.features.shape[1]
        design, target = summary.factor[free:, free:], summary.projection[free:]
        self._problems = ridge_problems(design, target, bank.features, bank.starts)

    def at(self, ridges: Array) -> tuple[Array, Array]:
        """The misfits and log-determinants that `log_marginal_likelihood` takes."""
        misfits, log_determinants = self._problems.sweep(ridges)
        return misfits + self._summary.remainder, log_determinants

    def average(
        self, ridges: Array, log_weights: Array, variances: Array, negligible: float
    ) -> Posterior:
        """The one Gaussian with the mean and covariance of the weighted mixture.

        `negligible`, a share of the largest weight, is taken off all: that spares the work of most
        families, and none drops out with a jump.
        """
        top = float(log_weights.max())
        weights = np.exp(np.maximum(log_weights - top, -50))
        weights = np.maximum(weights - negligible, 0)
        total = weights.sum()
        weights /= total
        noise_variance, shares = float(np.vdot(weights, variances)), weights.sum(axis=1)
        means, within, degrees = self._problems.average(ridges, weights, variances)
        bend = shares @ means
        between = (means - bend) * np.sqrt(shares)[:, None]
        spread = _lower_root(between.T @ between + within)

        # The free coefficients are at their least-squares values, given the others.
        factor, projection, free = self._summary.factor, self._summary.projection, self.free
        inverse = np.linalg.inv(factor[:free, :free])
        response = -inverse @ factor[:free, free:]
        root = np.zeros(factor.shape)
        root[:free, :free] = np.sqrt(noise_variance) * inverse
        root[:free, free:], root[free:, free:] = response @ spread, spread
        mean = np.concatenate([inverse @ projection[:free] + response @ bend, bend])
        effective, log_evidence = free + float(shares @ degrees), top + float(np.log(total))
        return Posterior(mean, root, noise_variance, effective, log_evidence)


def _lower_root(covariance: Array) -> Array:
    """Cholesky's, with the diagonal raised by more than rounding can have taken from it."""
    covariance.flat[:: len(covariance) + 1] += 1e-12 * covariance.diagonal() + 1e-200
    return np.asarray(np.linalg.cholesky(covariance))
