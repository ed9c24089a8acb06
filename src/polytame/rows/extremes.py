"""The few least and greatest values of y, among which any code for a missing value lies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array

VALUES_AT_AN_END = 6
_PROBES = 1024


class Extremes(NamedTuple):
    """Distinct values, rising, and the number of rows that hold each."""

    values: Array
    counts: Array


def extremes_of(y: Array) -> Extremes:
    if y.size > 4 * _PROBES:  # most rows need never be sorted
        probes = np.unique(y[:: y.size // _PROBES])
        if probes.size > 2 * VALUES_AT_AN_END:
            y = y[(y < probes[VALUES_AT_AN_END]) | (y > probes[-1 - VALUES_AT_AN_END])]
    return _outermost(*np.unique(y, return_counts=True))


def merge_extremes(parts: Sequence[Extremes]) -> Extremes:
    values, counts = map(np.concatenate, zip(*parts, strict=True))
    distinct, places = np.unique(values, return_inverse=True)
    return _outermost(distinct, np.bincount(places, counts))


def _outermost(values: Array, counts: np.ndarray) -> Extremes:
    inner = slice(VALUES_AT_AN_END, -VALUES_AT_AN_END)
    return Extremes(np.delete(values, inner), np.delete(counts, inner))
