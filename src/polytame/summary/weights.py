"""Sums over weighted rows that keep the few heaviest apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.rows.chunk import Chunk
from polytame.rows.curve import Scaling, in_standard_units

MOST_ANCHORS = 8


class WeightSums(NamedTuple):
    """The few heaviest standard weights, rising; the sums of the others, of y and of y²."""

    heaviest: Array
    light: float
    first: float
    second: float

    @classmethod
    def of_ones(cls, count: int) -> "WeightSums":
        """With no pass, and so with no sums of y."""
        heaviest = np.ones(min(count, MOST_ANCHORS + 1))
        return cls(heaviest, count - heaviest.size, np.nan, np.nan)


def weight_sums(scaling: Scaling, chunk: Chunk) -> WeightSums:
    _, y, weights = in_standard_units(chunk, scaling)
    y -= scaling[1]
    return _split(np.broadcast_to(weights, y.shape), 0.0, y.sum(), np.square(y).sum())


def merge_weight_sums(parts: Sequence[WeightSums]) -> WeightSums:
    heaviest, *sums = zip(*parts, strict=True)
    return _split(np.concatenate(heaviest), *map(sum, sums))


def _split(weights: Array, light: float, first: float, second: float) -> WeightSums:
    split = max(weights.size - MOST_ANCHORS - 1, 0)
    weights = np.partition(weights, split)
    return WeightSums(np.sort(weights[split:]), light + weights[:split].sum(), first, second)
