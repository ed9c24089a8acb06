"""The exact median of a value of each row, in memory that does not grow with the rows.

This is radix selection. The bits of floats that are not negative sort as the floats do, so each
pass counts the values by their next few bits, until so few can be the median that they are fetched.
"""

import functools
from collections.abc import Callable

import numpy as np

from polytame.arrays import Array
from polytame.rows.chunk import Chunk
from polytame.rows.rows import Rows, added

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
    counts = rows.reduce(functools.partial(_counts, matching, open_bits), added)
    below = np.cumsum(counts) - counts
    digits = below.searchsorted(ranks, "right") - 1
    found = []
    for digit in np.unique(digits).tolist():
        within, longer = ranks[digits == digit] - below[digit], prefix << _BITS_A_PASS | digit
        found += _selected(rows, measure, within, longer, open_bits, counts[digit])
    return found


def _matching(measure: Measure, prefix: int, open_bits: int, chunk: Chunk) -> np.ndarray:
    bits = measure(chunk).view(np.int64)
    return bits if open_bits == _BITS else bits[bits >> open_bits == prefix]


def _counts(matching: Callable[[Chunk], np.ndarray], shift: int, chunk: Chunk) -> np.ndarray:
    digits = matching(chunk) >> shift & (2**_BITS_A_PASS - 1)
    return np.bincount(digits, minlength=2**_BITS_A_PASS)
