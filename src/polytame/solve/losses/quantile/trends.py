"""How the mean of any function of the errors changes along x.

Few rows lie near an outer quantile, but all show how the noise's size, skew and tails change. So
the function is expanded in orthogonal polynomials of the errors' normal scores, as in Neyman's
smooth test. The trend of each, and of the remainder, is a random walk weighed by its evidence.
"""

from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.noise.learned import Size
from polytame.solve.losses.quantile.errors import normal_scores

_ROWS_A_GROUP, _MOST_GROUPS = 8, 24
_MOMENTS = 4
_MOST_CHANGE = 1.5  # in a logarithm
_RIDGE = 1e-9  # rows that tie have fewer moments than that
# SDs of a trend over that of its values, and their prior odds.
_AMPLITUDES = np.array([0.0, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0])
_ODDS = np.array([10.0, 1.0, 1.0, 1.0, 1.0, 0.5, 0.25])


class Drift(NamedTuple):
    """Each row's departure from the overall mean, and its posterior variance."""

    change: Array
    doubt: Array


class Trends:
    """For rows in order of x, whose serial correlation has this `inflation`."""

    def __init__(self, x: Array, errors: Array, counts: Array, inflation: float) -> None:
        groups = min(max(x.size // _ROWS_A_GROUP, 2), _MOST_GROUPS)
        self._starts = np.unique(x.searchsorted(x[np.arange(groups) * x.size // groups]))
        self._x, self._shares = x, counts / counts.sum()
        self._totals = self._sums(np.ones(x.size))
        self._places = self._sums(x) / self._totals
        self._powers = np.vander(normal_scores(errors, counts), _MOMENTS + 1, increasing=True).T
        self._noise = np.sqrt(inflation * self._sums(self._shares)) / self._totals

        ranks = np.cumsum(self._totals) - self._totals / 2
        centring = np.eye(ranks.size) - self._totals
        # A walk in the ranks, less its mean, has a variance of a sixth.
        prior = 6 * centring @ np.minimum.outer(ranks, ranks) @ centring.T
        gains, self._modes = np.linalg.eigh(prior / np.outer(self._noise, self._noise))
        self._signals = np.outer(_AMPLITUDES**2, np.maximum(gains, 0.0))

    def of(self, values: Array) -> Drift:
        unit = float(np.abs(values).max()) or 1.0
        table = np.vstack([self._powers, values / unit])
        root = np.linalg.cholesky(table * self._shares @ table.T + _RIDGE * np.eye(len(table)))
        orthonormal = np.linalg.solve(root, self._sums(table) / self._totals)[1:].astype(float)
        means, variances = self._posterior(orthonormal)
        loadings = unit * root[-1, 1:]
        of_groups = loadings @ means, loadings**2 @ variances
        return Drift(*(Size(self._places, each)(self._x) for each in of_groups))

    def factors(self, values: Array) -> Array:
        """For values that are relative changes, to first order."""
        return np.asarray(np.exp(self.of(values).change.clip(-_MOST_CHANGE, _MOST_CHANGE)))

    def _posterior(self, observed: Array) -> tuple[Array, Array]:
        """The mean and variance of each series, from its groups' means."""
        scores, signals = observed / self._noise @ self._modes, self._signals
        shrinkage = signals / (1 + signals)
        log_evidence = (scores**2 @ shrinkage.T - np.log1p(signals).sum(axis=1)) / 2
        odds = _ODDS * np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True))
        chances, modes = odds / odds.sum(axis=1, keepdims=True), self._modes.T * self._noise
        each = scores[:, None] * shrinkage @ modes
        means = np.einsum("sa,sag->sg", chances, each)
        scatter = (each - means[:, None]) ** 2 + shrinkage @ modes**2
        return means, np.einsum("sa,sag->sg", chances, scatter)

    def _sums(self, values: Array) -> Array:
        return np.add.reduceat(values * self._shares, self._starts, axis=-1)
