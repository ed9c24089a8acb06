"""How much weight makes one independent row.

Copies of a row, from a bootstrap or a whole-number weight, say nothing new about the noise. Taken
for measurements that agree exactly, they would make the fit chase every row. Equal rows also arise
by chance, where y has few values, and those do count. The two are told apart by whether rows of
equal X ever differ in y. Nothing here depends on whether a row is repeated or weighted.
"""

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.inputs.columns import EXACT_INTEGERS
from polytame.inputs.tables import Labels, Values
from polytame.models.additive.column import numbers_of
from polytame.models.additive.sketch import Quantiles, Sketch, fixed_axis
from polytame.models.additive.table import Chunk, Result, Table

_KEPT = 4096  # distinct rows in a sample
_FEW_NUMBERS = 10
_Y_BITS = 28
_ODD = np.uint64(0x9E3779B97F4A7C15)
_FEW_COPIES = (1.2, 1.3)  # mean weights over which the discount sets in; fewer do little harm
_FEW_SETTINGS = (10, 20)  # so few distinct rows are an experiment, repeated without noise
_COMMON_TIES = 0.02  # a chance that two rows share their y, from which on y has few values
_CLEAR_NOISE = 0.1  # disagreement in y at equal X, over that at any X, that proves repeats real


class _Sample(NamedTuple):
    """The distinct rows of least hash. The high bits of a key come from X, the low ones from y."""

    keys: np.ndarray
    weights: Array


def _sample_of(chunk: Chunk) -> _Sample:
    cells = np.zeros(chunk.y.size, np.uint64)
    for values in (*chunk.columns, chunk.offset):
        cells = _mixed(cells ^ _bits(values))
    outcomes = _mixed(_mixed(_bits(chunk.y))) >> (64 - _Y_BITS)
    keys = (_mixed(cells) >> _Y_BITS << _Y_BITS) | outcomes
    return _least(keys, chunk.weights)


def _merged(first: _Sample, second: _Sample) -> _Sample:
    return _least(np.r_[first.keys, second.keys], np.r_[first.weights, second.weights])


def weight_of_one_row(table: Table, sketches: list[Sketch], classes: bool) -> float:
    """From 1, for independent repeats, to the mean weight of a distinct row, for copies."""
    keys, weights = table.reduce(_sample_of, _merged)
    # One very heavy row must not decide, since it is in the sample only by chance.
    capped = np.minimum(weights, np.sort(weights)[-1 - keys.size // 1000])
    # Classes have no noise level to absorb uneven weights, so they get Kish's effective size.
    mean = capped @ capped / capped.sum() if classes else capped.mean()
    if mean <= _FEW_COPIES[0] or keys.size < 2:
        return 1.0
    cells = np.unique(keys >> _Y_BITS, return_inverse=True)[1]
    outcomes = np.unique(keys % 2**_Y_BITS, return_inverse=True)[1]
    counts, totals = np.bincount(outcomes), np.bincount(cells, weights)
    ties = 1.0 if classes else counts @ (counts - 1) / (keys.size * (keys.size - 1))
    within = weights @ (1 - weights / totals[cells]) / np.maximum(totals - 1, 0).sum()
    overall = 1 - ((np.bincount(outcomes, weights) / weights.sum()) ** 2).sum()
    # Where no column has many numbers, rows recur even if X settles y.
    coarse = all(s.values.size <= _FEW_NUMBERS for s in sketches if isinstance(s, Quantiles))
    noisy = 1.0 if coarse or not overall else min(within / overall / _CLEAR_NOISE, 1.0)
    copied = 1 - noisy * min(ties / _COMMON_TIES, 1.0)
    copied *= np.interp(keys.size, _FEW_SETTINGS, (0.0, 1.0))
    return float(mean ** (copied * np.interp(mean, _FEW_COPIES, (0.0, 1.0))))


@dataclass(frozen=True)
class Discounted:
    """A table whose weights are divided by `unit`."""

    table: Table
    unit: float

    @property
    def names(self) -> tuple[str, ...]:
        return self.table.names

    @property
    def named(self) -> bool:
        return self.table.named

    @property
    def count(self) -> int:
        return self.table.count

    def reduce(
        self, task: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.table.reduce(functools.partial(_discounted, task, self.unit), merge)


def _discounted(task: Callable[[Chunk], Result], unit: float, chunk: Chunk) -> Result:
    return task(replace(chunk, weights=chunk.weights / unit))


def _bits(values: Values) -> np.ndarray:
    if isinstance(values, Labels):
        hashes = [zlib.crc32(ascii(level).encode()) for level in values.levels]
        return np.array(hashes, np.uint64).take(values.codes)
    numbers = numbers_of(values, fixed_axis(values))
    # Every NaN becomes one value, and so do both zeros.
    bits = np.asarray(np.fmin(numbers, np.inf) + 0.0).view(np.uint64)
    if values.dtype.kind in "iuO" or values.dtype == "M8[ns]":  # add what float64 rounds away
        whole = values.view(np.int64) if values.dtype.kind == "M" else values
        long = np.abs(whole.astype(float)) > EXACT_INTEGERS
        if long.any():
            bits[long] ^= (whole[long] % 2**16).astype(np.uint64) << 32
    return bits


def _mixed(bits: np.ndarray) -> np.ndarray:
    return np.asarray((bits ^ (bits >> 32)) * _ODD)


def _least(keys: np.ndarray, weights: Array) -> _Sample:
    rising = np.sort(keys)
    least = np.r_[rising[:1], rising[1:][rising[1:] != rising[:-1]]][:_KEPT]
    held = keys <= least.max(initial=0)
    places = np.unique(keys[held], return_inverse=True)[1]
    return _Sample(least, np.asarray(np.bincount(places, weights[held]), float))
