"""Sums over weighted rows that take no notice of a few very heavy ones."""

from collections.abc import Sequence

import numpy as np

from polytame.arrays import Array
from polytame.kernels.survey import Scaling
from polytame.summary.rows import Rows, Tally

MOST_ANCHORS = 8


def tally_of(rows: Rows) -> Tally:
    return rows.digest.tally if rows.digest else rows.reduce(_tally, merge_tallies)


def merge_tallies(tallies: Sequence[Tally]) -> Tally:
    heaviest, *sums = zip(*tallies, strict=True)
    return _split(np.concatenate(heaviest), *map(sum, sums))


def _tally(x: Array, y: Array, weights: Array, scaling: Scaling) -> Tally:
    y_scale, offset, weight_scale = scaling
    y, weights = y * y_scale - offset, weights * weight_scale if weights.size else np.ones(x.size)
    return _split(weights, 0.0, y.sum(), np.square(y).sum())


def _split(weights: Array, light: float, first: float, second: float) -> Tally:
    split = max(weights.size - MOST_ANCHORS - 1, 0)
    weights = np.partition(weights, split)
    return Tally(np.sort(weights[split:]), light + weights[:split].sum(), first, second)
