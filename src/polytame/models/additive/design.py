"""Blocks of basis functions, and their values at rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polytame.arrays import Array, Indices, frozen
from polytame.inputs.tables import Values
from polytame.kernels import tensor
from polytame.kernels.lanes import WIDTH
from polytame.models.additive.column import Column
from polytame.polynomial.basis import Basis

POLYNOMIAL_SCALES = ("own", "rank")

Factor = tuple[int, str]  # a column's index, and "own", "rank", "levels" or "missing"


@dataclass(frozen=True, eq=False)
class Block:
    """Functions of one or two columns. Function j takes member `orders[j, f]` of each factor f.

    Member k is the Chebyshev polynomial Tₖ on the "own" and "rank" scales. On the others it is the
    indicator of level k − 1, less that level's share of the rows.
    """

    factors: tuple[Factor, ...]
    orders: Indices

    @cached_property
    def columns(self) -> tuple[int, ...]:
        return tuple(column for column, _ in self.factors)

    @cached_property
    def size(self) -> int:
        return len(self.orders)


def spans(blocks: Sequence[Block], first: int = 0) -> list[slice]:
    """Where each block lies in a vector of coefficients."""
    ends = first + np.cumsum([block.size for block in blocks], dtype=int)
    return [slice(int(end) - block.size, int(end)) for block, end in zip(blocks, ends, strict=True)]


class Design:
    """The constant, then the functions of some blocks, or all these in another `order`."""

    def __init__(
        self, columns: Sequence[Column], blocks: Sequence[Block], order: np.ndarray | None = None
    ) -> None:
        self._columns = columns
        highest: dict[Factor, int] = {}
        for block in blocks:
            for factor, top in zip(block.factors, block.orders.max(axis=0), strict=True):
                highest[factor] = max(highest.get(factor, 0), int(top))
        self._runs: dict[Factor, slice] = {}
        self._height = 1
        for factor, top in highest.items():
            self._runs[factor] = slice(self._height, self._height + top + 1)
            self._height += top + 1
        self.size = 1 + sum(block.size for block in blocks)
        self._rows = np.zeros((2, self.size), np.intp)
        for block, span in zip(blocks, spans(blocks, 1), strict=True):
            for side, factor in enumerate(block.factors):
                self._rows[side, span] = self._runs[factor].start + block.orders[:, side]
        if order is not None:
            self._rows = self._rows.take(order, axis=1)

    def batches(
        self, values: Any, rows: int, cache: dict[Any, Array] | None = None, length: int = 1024
    ) -> Iterator[tuple[slice, "Batch"]]:
        """Each run of `length` rows, until the next is asked for. `values[k]` is column k."""
        positions = {f: self._positions(values[f[0]], f, cache) for f in self._runs}
        width = min(length, -(-rows // WIDTH) * WIDTH)
        batch = Batch(np.empty((self._height, width)), self._rows)
        batch.factors[0] = 1.0
        fills = [
            (*self._filler(factor, run), positions[factor], batch.factors[run])
            for factor, run in self._runs.items()
        ]
        for start in range(0, rows, length):
            part = slice(start, min(start + length, rows))
            batch.count = part.stop - start
            for fill, constants, points, out in fills:
                fill(points[part], constants, out)
            yield part, batch

    def _filler(self, factor: Factor, run: slice) -> tuple[Callable[..., None], Array]:
        if factor[1] not in POLYNOMIAL_SCALES:
            return tensor.level_factor, frozen(self._columns[factor[0]].shares)
        basis = Basis("chebyshev", run.stop - run.start - 1, (-1.0, 1.0))
        return tensor.chebyshev_factor, basis.steps

    def _positions(self, values: Values, factor: Factor, cache: dict[Any, Array] | None) -> Array:
        if cache is not None and factor in cache:
            return cache[factor]
        positions = frozen(self._columns[factor[0]].positions(values, factor[1]))
        if cache is not None and factor[1] == "rank":
            cache[factor] = positions
        return positions


class Batch:
    """A design at a few rows."""

    def __init__(self, factors: Array, rows: Indices) -> None:
        self.factors, self._rows = factors, rows
        self.count = 0
        self._matrix = np.empty((rows.shape[1], factors.shape[1]))

    def matrix(self, scale: Array | None = None) -> Array:
        """Functions by rows, each row times its `scale`. The next call overwrites it."""
        scale = frozen(np.ones(self.count) if scale is None else scale)
        tensor.products(self.factors, self._rows[0], self._rows[1], scale, self._matrix)
        return self._matrix[:, : self.count]

    def combined(self, coefficients: Array, span: slice = slice(None)) -> Array:
        """Outputs by rows, from coefficients (outputs by functions) of the functions in `span`."""
        out = np.empty((len(coefficients), self.factors.shape[1]))
        for weights, row in zip(coefficients, out, strict=True):
            left, right = self._rows[0, span], self._rows[1, span]
            tensor.combine(self.factors, left, right, frozen(weights), row)
        return out[:, : self.count]
