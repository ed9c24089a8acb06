"""Some rows in memory, and how a sample is drawn from them."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array, Indices, frozen

NO_VALUES = frozen([])
_BLOCK_ROWS = 2**15
# Multiples of the golden ratio never fall in step with a design that repeats.
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class Chunk(NamedTuple):
    """A curve has one column, and no weights at all where they are equal.

    `offset` is the logarithm of a table's exposure. `cache` only saves work: it may be dropped
    between passes. `held` is a part of the predictor that a pass takes as known, outputs by rows.
    `trust` multiplies the rows' precisions, where the weights also count them.
    """

    columns: Sequence[Any]
    y: Array
    weights: Array
    offset: Array = NO_VALUES
    cache: dict[Any, Array] | None = None
    held: Array | None = None
    trust: Array | None = None

    @property
    def x(self) -> Array:
        x: Array = self.columns[0]
        return x

    def taking(self, rows: Any) -> "Chunk":
        weights, offset = (
            part[rows] if part.size else part for part in (self.weights, self.offset)
        )
        columns = [column[rows] for column in self.columns]
        held = None if self.held is None else self.held[:, rows]
        trust = None if self.trust is None else self.trust[rows]
        return Chunk(columns, self.y[rows], weights, offset, held=held, trust=trust)


def blocks(chunk: Chunk) -> Iterator[Chunk]:
    """So few rows at a time that NumPy's temporaries stay in the cache."""
    for start in range(0, chunk.y.size, _BLOCK_ROWS):
        yield chunk.taking(slice(start, start + _BLOCK_ROWS))


def by_blocks(task: Callable[[Chunk], np.ndarray], chunk: Chunk) -> np.ndarray:
    """The task's results for each block, joined along their last axis."""
    if chunk.y.size <= _BLOCK_ROWS:
        return task(chunk)
    return np.concatenate([task(block) for block in blocks(chunk)], axis=-1)


def spread(count: int, size: int) -> Indices:
    """One position in each of `count` equal stretches of `size` rows: a stratified sample."""
    if count >= size:
        return np.arange(size)
    edges = np.arange(0, (count + 1) * size, size) // max(count, 1)
    return np.asarray(edges[:-1] + _golden_shares(count) * (edges[1:] - edges[:-1]), np.intp)


@functools.lru_cache(maxsize=2)  # every large fit draws a sample of the same size
def _golden_shares(count: int) -> Array:
    steps = np.arange(1, count + 1) * _GOLDEN_RATIO
    return frozen(steps - np.floor(steps))


def drawn(share: float, chunk: Chunk) -> Chunk:
    return chunk.taking(spread(math.ceil(share * chunk.y.size), chunk.y.size))


def thinned(size: int, chunk: Chunk) -> Chunk:
    return chunk.taking(spread(size, chunk.y.size))


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """The rows of a curve's chunks."""
    columns, y, weights, *_ = zip(*chunks, strict=True)
    numbers = [frozen(np.concatenate(column)) for column in zip(*columns, strict=True)]
    return Chunk(numbers, frozen(np.concatenate(y)), frozen(np.concatenate(weights)))
