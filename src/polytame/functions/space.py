"""The basis functions of some inputs: factors, and blocks of their products."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from polytame.arrays import Array, Indices
from polytame.functions.factor import Factor
from polytame.functions.inputs import CategoryInput, Input, NumberInput

FactorKey = tuple[int, str]  # an input's index, and the scale of its polynomials or indicators


@dataclass(frozen=True, eq=False)
class Block:
    """Functions of some inputs. Function j takes member `orders[j, f]` of each factor f.

    Member k of polynomials is the Chebyshev polynomial Tₖ. Member k of indicators is that of level
    k − 1, less that level's share of the rows.
    """

    factors: tuple[FactorKey, ...]
    orders: Indices

    @cached_property
    def columns(self) -> tuple[int, ...]:
        return tuple(column for column, _ in self.factors)

    @cached_property
    def size(self) -> int:
        return len(self.orders)

    @cached_property
    def highest_orders(self) -> list[int]:
        return list(self.orders.max(axis=0).tolist())

    @property
    def is_table(self) -> bool:
        """Whether it holds the levels of one category, so that its sum can be looked up."""
        return [scale for _, scale in self.factors] == [CategoryInput.indicator_scale]

    def table(self, coefficients: Array, shares: Array) -> Array:
        """The sum at each level and, last, at an unseen one. Leading axes are kept."""
        sums = np.zeros((*coefficients.shape[:-1], shares.size + 1))
        np.add.at(sums.T, self.orders[:, 0] - 1, coefficients.T)
        sums[..., :-1] -= (sums[..., :-1] * shares).sum(axis=-1, keepdims=True)
        return sums


def size_of(blocks: Iterable[Block]) -> int:
    return sum(block.size for block in blocks)


def spans(blocks: Sequence[Block], first: int = 0) -> list[slice]:
    """Where each block lies in a vector of coefficients."""
    ends = first + np.cumsum([block.size for block in blocks], dtype=int)
    return [slice(int(end) - block.size, int(end)) for block, end in zip(blocks, ends, strict=True)]


@dataclass(frozen=True, eq=False)
class Space:
    """The constant, then the functions of each block.

    With None for `blocks`, there is one input with one factor, and the functions are its members.
    """

    inputs: tuple[Input, ...]
    blocks: tuple[Block, ...] | None = None
    input: NumberInput = field(init=False, repr=False)  # the only one, where blocks is None
    factor: Factor = field(init=False, repr=False)  # and its only factor

    def __post_init__(self) -> None:
        if self.blocks is None:
            (only,) = self.inputs
            (factor,) = only.factors.values()
            vars(self).update(input=only, factor=factor)

    @property
    def size(self) -> int:
        if self.blocks is None:
            return self.factor.basis.size
        return 1 + size_of(self.blocks)

    @cached_property
    def terms(self) -> dict[tuple[int, ...], slice]:
        """Where the functions of each input, or pair of inputs, lie among the coefficients."""
        places, start = {}, 1
        for columns, group in itertools.groupby(self.blocks or (), lambda block: block.columns):
            places[columns] = slice(start, start := start + size_of(group))
        return places
