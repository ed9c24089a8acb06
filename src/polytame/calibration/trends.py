"""What the log-odds may look like: a simple trend, plus a bend from the automatic fit's priors.

The constants are round judgements of what is usual in log-odds, not the result of a search.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from polytame.arrays import Array
from polytame.calibration.axis import ScoreAxis
from polytame.kernels.bidiagonal import average_chains, reduce_to_chains, sweep_chains
from polytame.kernels.products import multiply
from polytame.polynomial.basis import Basis
from polytame.solve.mixture import Mixture, Posterior
from polytame.solve.priors import priors
from polytame.summary.summary import Summary

BASIS = Basis("chebyshev", 65, (-1.0, 1.0))

_BEND_SIZES = np.geomspace(0.05, 30, 16)  # standard deviations, in log-odds
_LOG_SIZE_PRIOR = -(np.log(_BEND_SIZES) ** 2) / (2 * 1.5**2)
_STRAIGHT = 0.4  # the chance that a trend needs no bend
_NEGLIGIBLE = 1e-4  # of the largest weight
_NODES = chebpts1(BASIS.degree + 1)


@dataclass(frozen=True)
class Trend:
    """The Chebyshev series `centre` + uᵀ·`ways`, for two standard normal numbers u."""

    centre: Array
    ways: Array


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


def weigh_trend(summary: Summary, trend: Trend) -> tuple[Posterior, float]:
    """The posterior over every bend of a trend, and its log evidence, for noise of variance 1."""
    bank, size = priors(BASIS.degree), BASIS.degree + 1
    # The trend's two numbers take the place of the line that the priors leave free.
    to_series = np.column_stack([trend.ways.T, np.eye(size)[:, 2:]])
    misfit = summary.projection - summary.factor @ trend.centre
    rows = np.vstack([np.column_stack([summary.factor @ to_series, misfit]), np.eye(2, size + 1)])
    triangle = np.asarray(np.linalg.qr(rows, mode="r"))
    factor, projection, remainder = triangle[:-1, :-1], triangle[:-1, -1], triangle[-1, -1] ** 2

    target, ridges = projection[2:].copy(), _BEND_SIZES**-2
    columns = multiply(bank.features, factor[2:, 2:].T.copy())
    alpha, beta = reduce_to_chains(columns, bank.starts, target)
    shares, log_determinants = sweep_chains(alpha, beta, bank.starts, ridges)
    odds = np.exp(bank.log_odds[:, None] + _LOG_SIZE_PRIOR)
    odds[0] *= _STRAIGHT / (1 - _STRAIGHT) * odds[1:].sum() / odds[0].sum()
    log_weights = np.log(odds / odds.sum()) - (shares * (target @ target) + log_determinants) / 2
    weights = np.maximum(np.exp(log_weights - log_weights.max()) - _NEGLIGIBLE, 0)
    price = remainder / 2 + np.log(abs(factor[0, 0] * factor[1, 1]))
    evidence = log_weights.max() + np.log(weights.sum()) - price
    weights /= weights.sum()
    parts = average_chains(
        alpha,
        beta,
        bank.starts,
        columns,
        target,
        bank.features,
        ridges,
        weights,
        np.ones(weights.shape),
    )
    own = Summary(BASIS, factor, projection, remainder, summary.rows)
    found = Mixture(own, weights.sum(axis=1), *parts, 1.0, evidence).posterior()
    mean = trend.centre + to_series @ found.mean
    return Posterior(mean, to_series @ found.root, 1.0, found.effective_degrees), float(evidence)


def _series(values: Array) -> Array:
    """The Chebyshev series through values at the nodes."""
    series = values @ BASIS.rows(_NODES) * (2 / len(_NODES))
    series[0] /= 2
    return series
