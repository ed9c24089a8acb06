"""The exact median of a value of each row, in memory that does not grow with the rows.

This is radix selection. The bits of floats that are not negative sort as the floats do, so each
pass counts the values by their next few bits, until so few can be the median that they are fetched.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from polytame.arrays import Array
from polytame.rows.chunk import Chunk, by_blocks
from polytame.rows.rows import Rows

_BITS, _BITS_A_PASS = 64, 16
_FEW = 2**17

Measure = Callable[[Chunk], Array]


def median(rows: Rows, measure: Measure) -> float:
    """`measure` gives a value from 0 up for each row of a chunk."""
    ranks = np.array([(rows.count - 1) // 2, rows.count // 2])
    low, high = _selected(rows, measure, ranks, 0, _BITS, rows.count)
    return 0.5 * low + 0.5 * high


def _selected(
    rows: Rows, measure: Measure, ranks: np.ndarray, prefix: int, open_bits: int, count: int
) -> list[float]:
    """The values of these ranks among the `count` whose bits, but the last few, are `prefix`."""
    if not open_bits:
        return [float(np.uint64(prefix).view(np.float64))] * ranks.size
    matching = functools.partial(_matching, measure, prefix, open_bits)
    if count <= _FEW:
        values = rows.reduce(matching, np.concatenate).view(np.float64)
        return list(np.partition(values, ranks)[ranks].tolist())
    open_bits -= _BITS_A_PASS
    digits, counts = rows.reduce(functools.partial(_histogram, matching, open_bits), _merged)
    below = np.cumsum(counts) - counts
    bins = below.searchsorted(ranks, "right") - 1
    found = []
    for index in np.unique(bins):
        within, longer = (
            ranks[bins == index] - below[index],
            prefix << _BITS_A_PASS | int(digits[index]),
        )
        found += _selected(rows, measure, within, longer, open_bits, counts[index])
    return found


def _matching(measure: Measure, prefix: int, open_bits: int, chunk: Chunk) -> np.ndarray:
    bits = by_blocks(measure, chunk).view(np.int64)
    return bits if open_bits == _BITS else bits[bits >> open_bits == prefix]


def _histogram(matching: Callable[[Chunk], np.ndarray], shift: int, chunk: Chunk) -> np.ndarray:
    return _occupied(np.bincount(matching(chunk) >> shift & (2**_BITS_A_PASS - 1)))


def _merged(histograms: Sequence[np.ndarray]) -> np.ndarray:
    return _occupied(np.bincount(*np.hstack(histograms)).astype(np.int64))


def _occupied(counts: np.ndarray) -> np.ndarray:
    """A row of the digits that occur, and one of their counts."""
    digits = np.flatnonzero(counts)
    return np.array([digits, counts[digits]])
