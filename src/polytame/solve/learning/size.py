"""The size of the noise along x: a small automatic fit to the log variances of groups of cells."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, running_median
from polytame.kernels.passes import cells as sum_of
from polytame.noise.laws import likeliest_law
from polytame.noise.learned import Size
from polytame.priors.bank import Bank
from polytame.solve.evidence.grid import GridSearch
from polytame.solve.evidence.posterior import log_marginal_likelihood
from polytame.solve.learning.cells import Cells, WeightedCells
from polytame.solve.learning.replicates import are_replicated
from polytame.special import digamma, trigamma
from polytame.summary.summary import Summary

_ROWS_A_GROUP, _MOST_GROUPS = 4, 64
_WAVES = 24
# Of noise in proportion to y, in its largest value. The lowest may fall with the least size.
_HIGH_FLOOR, _LOW_FLOOR, _ABOVE_THE_LEAST = 0.3, 0.003, 30.0
_LONE, _LONE_WINDOW = 4.0, 7  # in standard deviations, and in cells
_AMPLITUDES = np.geomspace(0.2, 6, 9)  # standard deviations of the log variance
_AMPLITUDE_ODDS = np.exp(-((np.log(_AMPLITUDES) / 1.2) ** 2) / 2)
_EVEN_ODDS = 22.0
_HOPELESS = -2.0  # log odds at which the search ends
_SLIGHT = 0.01  # a variance of the log variance that is worth no weighting
_SLIGHT_BIAS = 0.3  # standard errors of the mean
_VARIANCE_OF_A_LOG_SQUARE = 4.0


class FittedSize(NamedTuple):
    """`freedom` is what the size at one x is worth, and `log_odds` are against even noise."""

    size: Size
    freedom: float
    log_odds: float


def rough_size(cells: Cells, used: Size, least: float) -> Size:
    """From mean logarithms, which no slip can move far. The residuals were divided by `used`."""
    groups = _CellGroups(cells)
    logs = groups.total(cells.sums[sum_of.LOG_SQUARES]) / groups.freedom
    logs += 2 * np.log(used(groups.x))
    size = groups.fit(logs, _VARIANCE_OF_A_LOG_SQUARE / groups.freedom, least).size
    return size.times(math.exp(np.log(used(groups.x) / size(groups.x)).mean()))


def fitted_size(cells: Cells, overdispersion: float, least: float) -> FittedSize:
    """From mean squares, whose scatter is `overdispersion` times that under normal noise.

    The size is nowhere below the share `least` of its largest.
    """
    groups = _CellGroups(cells)
    variances, half = (
        groups.total(cells.sums[sum_of.ROBUST_SQUARES]) / groups.freedom,
        groups.freedom / 2,
    )
    variances = np.maximum(variances, least**2 * variances.max() + 1e-280)
    if groups.are_levels and (found := groups.by_a_law(variances, least)):
        return found
    counted = np.maximum(half, 0.05)  # with no rows, the correction for bias would overflow
    logs = np.log(variances) - digamma(counted) + np.log(counted)
    return groups.fit(logs, overdispersion * trigamma(half), least)


def about_the_mean(weighted: WeightedCells, fitted: Array, size: Size) -> WeightedCells | None:
    """The cells, moved so that their fit is the mean; None if `fitted` is near enough to that.

    Under skew a far row raises the size beside it, and so lowers its own weight. The bias is in
    proportion to the size, and shows in the residuals at the user's own weights.
    """
    cells = weighted.cells
    residuals, sds = cells.y - fitted, size(cells.x)
    share = cells.weights @ residuals / (cells.weights @ sds)
    if share**2 * cells.weights.sum() < _SLIGHT_BIAS**2:
        return None
    sums = cells.sums.copy()
    moves = share * sds * cells.weights
    sums[sum_of.WORKING_SQUARES] += share * sds * (2 * sums[sum_of.WORKING] + moves)
    sums[sum_of.WORKING] += moves
    return replace(weighted, cells=replace(cells, sums=sums))


def with_lone_rows_tamed(cells: Cells, weighting: Size, size: Size) -> Size:
    """A `weighting` under which no one cell far out in a tail can buy a bump of its own."""
    z = np.abs(cells.y - running_median(cells.y, _LONE_WINDOW)) * np.sqrt(cells.weights)
    excess = z / size(cells.x) / _LONE
    excess[: _LONE_WINDOW // 2] = excess[-(_LONE_WINDOW // 2) :] = 0.0  # there the medians lag
    excess[cells.rows > _LONE_WINDOW] = 0.0
    if not (excess > 1).any():
        return weighting
    return Size(cells.x, weighting(cells.x) * np.maximum(excess, 1.0) ** 2)


class _CellGroups:
    """Runs of cells with about as many rows as each other."""

    def __init__(self, cells: Cells) -> None:
        counts = cells.sums[sum_of.COUNT]
        ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
        self.are_levels = are_replicated(counts)
        number = min(max(int(counts.sum()) // _ROWS_A_GROUP, 2), _MOST_GROUPS)
        # Cells are labelled from the middle, so that the groups are their own mirror image.
        labels = np.rint((ranks - 0.5) * number * (1 - 1e-9) + 0.5 * (1 - number % 2))
        self._starts = np.flatnonzero(self.are_levels | (np.diff(labels, prepend=-np.inf) != 0))
        self.freedom = self.total(cells.sums[sum_of.FREEDOM]) + 1e-3
        table = np.array([cells.x, ranks, cells.fitted])
        means = self.total(table * counts) / self.total(counts)
        self.x = means[0]
        self._knots = np.column_stack([table[:, 0], means, table[:, -1]])

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self._starts, axis=-1)

    def by_a_law(self, variances: Array, least: float) -> FittedSize | None:
        if (law := likeliest_law(self._knots[2, 1:-1], variances, self.freedom)) is None:
            return None
        values = np.exp(law.log_variances / 2)
        size = Size(self.x, np.maximum(values, least * values.max()))
        return FittedSize(size, _freedom(law.doubts.mean()), law.log_odds)

    def fit(self, logs: Array, variances: Array, least: float) -> FittedSize:
        design, bank, ridges = self._design(least), _bank(), _AMPLITUDES**-2
        table = np.column_stack([design[1:-1], logs - logs.mean()]) / np.sqrt(variances)[:, None]
        padded = np.vstack([table, np.zeros((max(table.shape[1] - len(table), 0), table.shape[1]))])
        search = GridSearch(
            Summary.of_triangle(np.asarray(np.linalg.qr(padded, mode="r")), logs.size), bank
        )
        log_weights = bank.log_odds[:, None] + np.log(_AMPLITUDE_ODDS / _AMPLITUDE_ODDS.sum())
        log_weights += log_marginal_likelihood(*search.at(ridges), 0.0, 1.0)
        odds = np.exp(log_weights - log_weights.max()).sum(axis=1)
        log_odds = float(np.log(odds[1:].sum() + 1e-300) - np.log(odds[0] + 1e-300))

        if log_odds < _HOPELESS:
            level = np.average(logs, weights=1 / variances)
            return FittedSize(Size(self.x[:1], np.exp([level / 2])), math.inf, log_odds)
        posterior = search.average(ridges, log_weights, np.ones(log_weights.shape), 1e-3)
        fitted = design @ posterior.mean + logs.mean()
        if log_odds < 0 and fitted[1:-1].var() < _SLIGHT:
            return FittedSize(Size(self.x[:1], np.exp([fitted.mean() / 2])), math.inf, log_odds)
        values = np.exp(fitted.clip(logs.min() - 10, logs.max() + 10) / 2)
        knots, places = np.unique(self._knots[0], return_index=True)
        doubt = np.square(design @ posterior.root).sum(axis=1).mean()
        size = Size(knots, np.maximum(values, least * values.max())[places])
        return FittedSize(size, _freedom(doubt), log_odds)

    def _design(self, least: float) -> Array:
        """A constant, lines in the rank and x, logarithms of the curve, and waves in the rank."""
        (x, ranks, fitted), lowest = self._knots, min(_LOW_FLOOR, _ABOVE_THE_LEAST * least)
        floors = np.array([[_HIGH_FLOOR], [math.sqrt(_HIGH_FLOOR * lowest)], [lowest]])
        heights = np.log((fitted / (np.abs(fitted).max() or 1.0)) ** 2 + floors**2)
        trends = np.vstack([ranks, (x - x[0]) / (np.ptp(x) or 1.0), heights])
        trends -= trends.mean(axis=1, keepdims=True)
        trends /= trends.std(axis=1, keepdims=True) + 1e-6
        waves = math.sqrt(2) * np.cos(np.pi * np.outer(ranks, np.arange(1, _WAVES + 1)))
        return np.column_stack([np.ones(x.size), trends.T, waves])


def _freedom(doubt: float) -> float:
    """The logarithm of a variance on f degrees of freedom has a variance of 2/f + 2/f²."""
    return float((1 + math.sqrt(1 + 2 * doubt)) / doubt)


@functools.cache
def _bank() -> Bank:
    """Even noise; one trend; or waves that are smooth, rough or on top of a trend."""
    trends, waves = np.split(np.eye(5 + _WAVES), [5])
    rank, x, *proportional = trends[:, None]
    k = np.arange(1.0, _WAVES + 1)[:, None]
    return Bank.of(
        [
            (_EVEN_ODDS, waves[:0]),
            (0.5, rank),
            (0.5, x),
            *((0.3, trend) for trend in proportional),
            (0.5, np.vstack([rank, waves * 0.5 / k**2])),
            (0.3, waves / k),
            (0.3, (waves * np.exp(-((k / 4) ** 2) / 2))[:12]),
            (0.2, waves * np.exp(-((k / 10) ** 2) / 2)),
            (0.2, np.vstack([proportional[1], waves * 0.3 / k])),
        ]
    )
