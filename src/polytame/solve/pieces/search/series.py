"""The rows in order of x: each distinct x while they are few, and otherwise bins that adapt."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array, Domain, Indices, frozen, running_median
from polytame.kernels.passes import bins as sum_of
from polytame.kernels.solvers.segments import divided_differences
from polytame.kernels.tables.lookup import cells_of
from polytame.noise.huber import NORMAL_MAD
from polytame.rows.chunk import Chunk
from polytame.rows.curve import MOST_ROWS_KEPT, CurveRows, Scaling, in_standard_units

_BINS, _MOST_PASSES = 16_384, 6
_CROWDED = 8  # times the rows of an average bin
_ORDER, _ABRUPT = 4, 5.5  # of differences between cells, and in their standard deviations
_BLOCK = 64  # differences whose median is their usual size
_PARTS, _MOST_ABRUPT = 64, 64  # of a bin that is abrupt; and such places in one pass


class Series(NamedTuple):
    """Rising cells, each with its mean x and y, total weight, and the range of its x.

    `within` is the weighted sum of squares about a cell's mean.
    """

    x: Array
    y: Array
    weights: Array
    rows: Array
    within: Array
    low: Array
    high: Array

    def taking(self, cells: Any) -> "Series":
        return Series(*(column[cells] for column in self))

    def without(self, dropped: np.ndarray) -> "Series":
        """The range of x of each cell that is dropped goes to the nearest that is kept."""
        rest = self.taking(~dropped)
        nearest = (rest.x[:-1] / 2 + rest.x[1:] / 2).searchsorted(self.x[dropped])
        np.minimum.at(rest.low, nearest, self.low[dropped])
        np.maximum.at(rest.high, nearest, self.high[dropped])
        return rest


def series_of(rows: CurveRows) -> Series:
    """In standard units, with copied rows counted once."""
    if rows.count <= MOST_ROWS_KEPT:
        x, y, weights = in_standard_units(rows.chunks.sample(1.0), rows.scaling)
        distinct, bins = np.unique(x, return_inverse=True)
        series = _series_from(_sums(bins, x, y, weights, distinct.size))
    else:
        series = _adaptive(rows)
    copies = rows.copies or 1.0
    return series._replace(
        weights=series.weights / copies, rows=series.rows / copies, within=series.within / copies
    )


def _adaptive(rows: CurveRows) -> Series:
    """Even bins, of which those that hide something are divided, in a few passes."""
    low, high = np.array([rows.domain]).T
    edges = _dividing(low, high, np.array([_BINS]))
    for _ in range(_MOST_PASSES):
        task = functools.partial(_binned, rows.scaling, rows.domain, frozen(edges))
        series = _series_from(rows.chunks.reduce(task, sum_of.merged))
        parts = _parts(series)
        if parts.max() == 1:
            break
        edges = np.union1d(series.high[:-1], _dividing(series.low, series.high, parts))
    return series


def _parts(series: Series) -> Indices:
    """How many bins each should become, if it is crowded or parts abruptly from its neighbours."""
    average, is_divisible = max(series.rows.sum() / _BINS, 1.0), series.high > series.low
    parts = np.where(series.rows > _CROWDED * average, series.rows / average, 1.0)
    if series.x.size > 2 * _BLOCK:
        # A jump in the very middle of a bin hides from an even difference, but not from a step.
        sds = series.weights**-0.5
        steps, lasting = (
            (y[3:-1] - y[1:-3]) / np.hypot(sds[3:-1], sds[1:-3])
            for y in (series.y, running_median(series.y, 5))
        )
        differences = divided_differences(series.x / 2, series.y, sds, _ORDER)
        least = least_noise(series)
        sizes = np.max(
            [np.abs(each) / _usual(each, least) for each in (steps, differences)], axis=0
        )
        # Steps that last have a share of their own, which slips cannot use up.
        sizes, window = (
            np.array([sizes, np.abs(lasting) / _usual(steps, least)]),
            np.ones(_ORDER + 1),
        )
        sizes[:, np.convolve(is_divisible, window, "valid") == 0] = 0.0
        is_abrupt = np.convolve(_greatest(sizes).any(axis=0), window) > 0
        parts[is_abrupt] = np.maximum(parts, np.minimum(_PARTS, 8 * series.rows))[is_abrupt]
    return np.where(is_divisible, parts, 1).astype(np.intp)


def least_noise(series: Series) -> float:
    """At weight 1. A bin's mean misses the curve by a little of what its rows vary."""
    spare = np.where(series.high > series.low, series.rows - 1, 0.0)
    if not (is_binned := spare > 0.5).any():
        return 1e-200
    return 0.01 * math.sqrt(np.median(series.within[is_binned] / spare[is_binned])) + 1e-200


def _greatest(sizes: Array) -> np.ndarray:
    cutoffs = np.partition(sizes, -_MOST_ABRUPT)[:, [-_MOST_ABRUPT]]
    return np.asarray(sizes >= np.maximum(cutoffs, _ABRUPT))


def _usual(differences: Array, least: float) -> Array:
    sizes = np.abs(differences)
    blocks = np.sort(sizes[: sizes.size // _BLOCK * _BLOCK].reshape(-1, _BLOCK))
    usual = np.repeat(blocks[:, _BLOCK // 2], _BLOCK) / NORMAL_MAD + least
    return np.pad(usual, (0, sizes.size - usual.size), "edge")


def _dividing(low: Array, high: Array, parts: Indices) -> Array:
    """The edges inside each range. An irrational share keeps rows on a grid off them."""
    owners = np.repeat(np.arange(parts.size), parts - 1)
    ranks = np.arange(owners.size) - (np.cumsum(parts - 1) - parts)[owners]
    shares = (ranks - 0.01 * np.e) / (parts[owners] - 0.02 * np.e)
    return np.asarray((1 - shares) * low[owners] + shares * high[owners])


def _binned(scaling: Scaling, domain: Domain, edges: Array, chunk: Chunk) -> Array:
    x, y, weights = in_standard_units(chunk, scaling)
    return _sums(cells_of(edges, frozen(x), domain), x, y, weights, edges.size + 1)


def _sums(bins: Indices, x: Array, y: Array, weights: Array, count: int) -> Array:
    return sum_of.sums_in_bins(bins, frozen(x), frozen(y), frozen(weights), count)


def _series_from(sums: Array) -> Series:
    filled = sums[sums[:, sum_of.WEIGHT] > 0]
    rows, weights, x, y, _, first_y, low, high = filled.T.copy()
    mean_x = np.clip(x / weights, low, high)
    return Series(mean_x, first_y + y / weights, weights, rows, sum_of.within(filled), low, high)
