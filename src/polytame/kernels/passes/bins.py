"""The pass that reduces rows to bins along x, for the search for pieces and for pure error."""

import functools
from collections.abc import Sequence

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.deferred import deferred, pass_seconds

# The columns of the sums. Those of y are about the bin's first y, so that few digits cancel.
ROWS, WEIGHT, X, Y, SQUARES, FIRST_Y, LOW, HIGH = range(8)


def _sums_in_bins(bins: Indices, x: Array, y: Array, weights: Array, count: int) -> Array:
    sums = np.zeros((count, 8))
    for i in range(x.size):
        weight, at = weights[min(i, weights.size - 1)], np.uint64(bins[i])
        if sums[at, ROWS] == 0:
            sums[at, FIRST_Y], sums[at, LOW], sums[at, HIGH] = y[i], x[i], x[i]
        deviation = y[i] - sums[at, FIRST_Y]
        sums[at, ROWS] += 1.0
        sums[at, WEIGHT] += weight
        sums[at, X] += weight * x[i]
        sums[at, Y] += weight * deviation
        sums[at, SQUARES] += weight * deviation * deviation
        sums[at, LOW] = min(sums[at, LOW], x[i])
        sums[at, HIGH] = max(sums[at, HIGH], x[i])
    return sums


@deferred(lambda bins, *_: pass_seconds(bins.size, 50), _sums_in_bins)
def sums_in_bins(bins: Indices, x: Array, y: Array, weights: Array, count: int) -> Array:
    """A row for each of `count` bins. `weights` may hold a single value."""
    sums, (filled, firsts) = np.zeros((count, 8)), np.unique(bins, return_index=True)
    sums[filled, FIRST_Y], sums[filled, LOW], sums[filled, HIGH] = y[firsts], x[firsts], x[firsts]
    np.minimum.at(sums[:, LOW], bins, x)
    np.maximum.at(sums[:, HIGH], bins, x)
    deviations = y - sums[bins, FIRST_Y]
    terms = {
        ROWS: 1.0,
        WEIGHT: weights,
        X: weights * x,
        Y: weights * deviations,
        SQUARES: weights * deviations * deviations,
    }
    for column, values in terms.items():
        np.add.at(sums[:, column], bins, values)
    return sums


def within(sums: Array) -> Array:
    """The weighted sum of squares about the mean of each bin, none of which is empty."""
    return np.asarray(np.maximum(sums[:, SQUARES] - sums[:, Y] ** 2 / sums[:, WEIGHT], 0.0))


def merged(parts: Sequence[Array]) -> Array:
    return functools.reduce(_added, parts)


def _added(first: Array, second: Array) -> Array:
    """The second's sums of y are moved to the first's origin."""
    total, shift = first + second, second[:, FIRST_Y] - first[:, FIRST_Y]
    moved = shift * second[:, WEIGHT]
    total[:, Y] += moved
    total[:, SQUARES] += shift * (moved + 2 * second[:, Y])
    total[:, FIRST_Y] = first[:, FIRST_Y]
    total[:, LOW] = np.minimum(first[:, LOW], second[:, LOW])
    total[:, HIGH] = np.maximum(first[:, HIGH], second[:, HIGH])
    for one, other in ((first, second), (second, first)):
        np.copyto(total, one, where=other[:, [ROWS]] == 0)
    return total
