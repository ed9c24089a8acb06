"""Which columns are absorbed, and where their levels lie among all of theirs."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytame.arrays import Array, Indices
from polytame.functions.inputs import CategoryInput, Input
from polytame.functions.space import Block, spans
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk

# These sizes choose the quicker treatment.
_FEW_LEVELS, _MOST_INDICATORS = 50, 250
_MOST_SUMS = 2e7


def absorbed_columns(
    columns: Sequence[Input], distinct: Sequence[int], family: Family
) -> tuple[int, ...]:
    """The largest categories, largest first, until the rest have few indicators among them.

    Above a power of 1, rare levels need the corrections that only absorbed ones get.
    """
    most = 0 if family.power > 1 else _MOST_INDICATORS
    sizes = {
        index: len(own.levels)  # those that an order declares need indicators too
        for index, own in enumerate(columns)
        if isinstance(own, CategoryInput) and not own.shapes and distinct[index] > 1
    }
    chosen, left = [], sum(size for size in sizes.values() if size > _FEW_LEVELS)
    for index in sorted(sizes, key=lambda index: -sizes[index]):
        if left > most:
            chosen.append(index)
            left -= sizes[index]
    return tuple(chosen)


def room_beside(levels: int) -> float:
    """How many functions a model may grow to, since each has a sum for each absorbed level."""
    return _MOST_SUMS / levels if levels else math.inf


@dataclass(frozen=True)
class LevelColumns:
    """The absorbed columns by their position in the table. Their levels are numbered in turn."""

    inputs: dict[int, Input]
    rows: int

    @cached_property
    def is_factored(self) -> bool:
        """Whether the rows' own levels are far fewer numbers than the pairs that they form, as
        they are among many columns. The first column is always kept apart."""
        rest = self.sizes[1:]
        pairs = sum(min(a * b, self.rows) for a, b in itertools.combinations(rest, 2))
        return pairs > 2 * len(rest) * self.rows

    @cached_property
    def sizes(self) -> list[int]:
        return [own.shares.size for own in self.inputs.values()]

    @cached_property
    def shares(self) -> Array:
        return np.concatenate([own.shares for own in self.inputs.values()])

    @property
    def blocks(self) -> list[Block]:
        return [
            Block(((index, own.indicator_scale),), 1 + np.arange(own.shares.size)[:, None])
            for index, own in self.inputs.items()
        ]

    @cached_property
    def spans(self) -> list[slice]:
        return spans(self.blocks)

    def spread(self, values: Array) -> Array:
        """From a value for each column to one for each level."""
        return np.repeat(values, self.sizes, axis=-1)

    def totals(self, values: Array) -> Array:
        """From values for each level to their sum for each column."""
        return np.array([values[span].sum(axis=0) for span in self.spans])

    def codes(self, chunk: Chunk) -> Indices:
        """Columns by rows."""
        cache = {} if chunk.cache is None else chunk.cache
        if (key := tuple(self.inputs.values())) not in cache:
            codes = [own.codes(chunk.columns[index]) for index, own in self.inputs.items()]
            starts = [[span.start] for span in self.spans]
            cache[key] = np.add(codes, starts).astype(np.intp)
        return np.asarray(cache[key], np.intp)

    def holding(self, effects: Array, chunk: Chunk) -> Chunk:
        """The chunk, with these effects (outputs by levels) as a fixed part of its predictor."""
        return chunk._replace(held=np.sum([effects[:, own] for own in self.codes(chunk)], axis=0))
