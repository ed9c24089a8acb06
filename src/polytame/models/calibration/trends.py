"""What the log-odds may look like: a simple trend, plus a bend from the automatic fit's priors.

The constants are round judgements of what is usual in log-odds, not the result of a search.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from polytame.arrays import Array
from polytame.functions.factor import Factor
from polytame.functions.warps import Affine, Logit
from polytame.models.calibration.axis import BASIS
from polytame.priors.families import curve_bank
from polytame.solve.evidence.grid import GridSearch
from polytame.solve.evidence.posterior import Posterior, Prior, log_marginal_likelihood
from polytame.summary.summary import Summary

_BEND_SIZES = np.geomspace(0.05, 30, 16)  # standard deviations, in log-odds
_LOG_SIZE_PRIOR = -(np.log(_BEND_SIZES) ** 2) / (2 * 1.5**2)
_STRAIGHT = 0.4  # the chance that a trend needs no bend
_NEGLIGIBLE = 1e-4  # of the largest weight
_NODES = chebpts1(BASIS.degree + 1)


@dataclass(frozen=True)
class Trend(Prior[Summary]):
    """The prior of the series `centre` + uᵀ·`directions` + a bend, for standard normal u."""

    centre: Array
    directions: Array

    def condition(self, summary: Summary) -> Posterior:
        """The posterior over every bend, for noise of variance 1."""
        bank, ridges = curve_bank(BASIS.degree), _BEND_SIZES**-2
        # The trend's two numbers take the place of the line that the bank leaves free.
        to_series = np.column_stack([self.directions.T, np.eye(BASIS.degree + 1)[:, 2:]])
        centred = replace(summary, projection=summary.projection - summary.factor @ self.centre)
        own = centred.with_design(summary.factor @ to_series, shrunk=2)
        grid = GridSearch(own, bank)
        misfits, log_determinants = grid.at(ridges)
        log_determinants += 2 * np.log(abs(own.factor[0, 0] * own.factor[1, 1]))
        odds = np.exp(bank.log_odds[:, None] + _LOG_SIZE_PRIOR)
        odds[0] *= _STRAIGHT / (1 - _STRAIGHT) * odds[1:].sum() / odds[0].sum()
        log_weights = np.log(odds / odds.sum())
        log_weights += log_marginal_likelihood(misfits, log_determinants, summary.rows, 1.0)
        found = grid.average(ridges, log_weights, np.ones(odds.shape), _NEGLIGIBLE)
        return replace(
            found, mean=self.centre + to_series @ found.mean, root=to_series @ found.root
        )


def trends_of(factor: Factor) -> tuple[list[Trend], Array | None]:
    """Lines in the level, as in Platt scaling, and in t, which levels off.

    For probabilities, there is also the series of the log-odds that leave them as they are.
    """
    scale = factor.warps[-1]
    assert isinstance(scale, Affine) and factor.stretch
    one, standard = BASIS.constant, factor.stretch.inverse(_NODES)
    line, saturating = _series(standard), _series(np.arcsinh(standard))
    trends = [
        Trend(0 * one, np.array([4 * one, 4 * line])),
        Trend(0 * one, np.array([4 * one, 4 * saturating])),
    ]
    if not isinstance(factor.warps[0], Logit):
        return trends, None
    identity = _series(scale.inverse(standard))
    return [*trends, Trend(identity, np.array([0.5 * one, 0.3 * scale.width * line]))], identity


def _series(values: Array) -> Array:
    """The Chebyshev series through values at the nodes."""
    series = values @ BASIS.rows(_NODES) * (2 / len(_NODES))
    series[0] /= 2
    return series
