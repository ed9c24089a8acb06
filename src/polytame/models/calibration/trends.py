"""What the log-odds may look like: a simple trend, plus a bend from the automatic fit's priors.

The constants are round judgements of what is usual in log-odds, not the result of a search.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from polytame.arrays import Array
from polytame.models.calibration.axis import ScoreAxis
from polytame.polynomial.basis import Basis
from polytame.priors.families import curve_bank
from polytame.solve.evidence.grid import GridSearch
from polytame.solve.evidence.posterior import Posterior, log_marginal_likelihood
from polytame.summary.summary import Summary

BASIS = Basis("chebyshev", 64, (-1.0, 1.0))

_BEND_SIZES = np.geomspace(0.05, 30, 16)  # standard deviations, in log-odds
_LOG_SIZE_PRIOR = -(np.log(_BEND_SIZES) ** 2) / (2 * 1.5**2)
_STRAIGHT = 0.4  # the chance that a trend needs no bend
_NEGLIGIBLE = 1e-4  # of the largest weight
_NODES = chebpts1(BASIS.degree + 1)


@dataclass(frozen=True)
class Trend:
    """The prior of the series `centre` + uᵀ·`ways` + a bend, for two standard normal numbers u."""

    centre: Array
    ways: Array

    def condition(self, summary: Summary) -> Posterior:
        """The posterior over every bend, for noise of variance 1."""
        bank, ridges = curve_bank(BASIS.degree), _BEND_SIZES**-2
        # The trend's two numbers take the place of the line that the bank leaves free.
        to_series = np.column_stack([self.ways.T, np.eye(BASIS.degree + 1)[:, 2:]])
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


def trends_of(axis: ScoreAxis) -> list[Trend]:
    """Lines in the level, as in Platt scaling, and in t, which levels off."""
    one, standard = BASIS.constant, axis.standard_at(_NODES)
    line, calm = _series(standard), _series(np.arcsinh(standard))
    trends = [
        Trend(0 * one, np.array([4 * one, 4 * line])),
        Trend(0 * one, np.array([4 * one, 4 * calm])),
    ]
    if (identity := identity_of(axis)) is not None:
        trends.append(Trend(identity, np.array([0.5 * one, 0.3 * axis.width * line])))
    return trends


def identity_of(axis: ScoreAxis) -> Array | None:
    """The log-odds that leave probabilities as they are."""
    return _series(axis.centre + axis.width * axis.standard_at(_NODES)) if axis.logit else None


def _series(values: Array) -> Array:
    """The Chebyshev series through values at the nodes."""
    series = values @ BASIS.rows(_NODES) * (2 / len(_NODES))
    series[0] /= 2
    return series
