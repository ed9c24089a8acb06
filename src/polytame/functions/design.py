"""The functions of blocks at rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from polytame.arrays import WIDTH, Array, Indices, frozen
from polytame.functions.inputs import Input, NumberInput, OrderedInput
from polytame.functions.space import Block, FactorKey, size_of, spans
from polytame.functions.warps import Ranks
from polytame.inputs.tables import Values
from polytame.kernels.passes import tensor

Cache = dict[Any, Array] | None


class Design:
    """The constant, then the functions of some blocks, or all these in another `order`."""

    def __init__(
        self, inputs: Sequence[Input], blocks: Sequence[Block], order: np.ndarray | None = None
    ) -> None:
        self._inputs = inputs
        highest: dict[FactorKey, int] = {}
        for block in blocks:
            for key, top in zip(block.factors, block.highest_orders, strict=True):
                highest[key] = max(highest.get(key, 0), top)
        self._runs: dict[FactorKey, slice] = {}
        self._height = 1
        for key, top in highest.items():
            self._runs[key] = slice(self._height, self._height + top + 1)
            self._height += top + 1
        self.size = 1 + size_of(blocks)
        width = max([1, *(len(block.factors) for block in blocks)])
        members = np.zeros((self.size, width), np.intp)
        for block, span in zip(blocks, spans(blocks, 1), strict=True):
            starts = [self._runs[key].start for key in block.factors]
            members[span, : len(starts)] = np.where(block.orders, starts + block.orders, 0)
        self._rows = tensor.without_ones(members if order is None else members[order])

    def batches(
        self, values: Any, rows: int, cache: Cache = None, length: int = 1024
    ) -> Iterator[tuple[slice, "Batch"]]:
        """Each run of `length` rows, until the next is asked for. `values[k]` is input k."""
        width = min(length, -(-rows // WIDTH) * WIDTH)
        batch = Batch(np.empty((self._height, width)), self._rows)
        batch.factors[0] = 1.0
        fills = [
            self._filler(key, values[key[0]], batch.factors[run], cache)
            for key, run in self._runs.items()
        ]
        for start in range(0, rows, length):
            part = slice(start, min(start + length, rows))
            batch.count = part.stop - start
            for fill in fills:
                fill(part)
            yield part, batch

    def matrix(self, values: Any, rows: int | None = None) -> Array:
        """Rows by functions, for few enough rows to hold them all."""
        out = np.empty((rows or len(values[0]), self.size))
        for part, batch in self.batches(values, len(out)):
            out[part] = batch.matrix().T
        return out

    def _filler(
        self, key: FactorKey, values: Values, out: Array, cache: Cache
    ) -> Callable[[slice], None]:
        """What writes the first members of one factor, at a run of the rows, into `out`."""
        own, scale = self._inputs[key[0]], key[1]
        if scale == own.indicator_scale:
            known = {} if cache is None or isinstance(own, NumberInput) else cache
            if own not in known:  # many levels are slow to match
                known[own] = frozen(own.codes(values))
            codes, shares = known[own], frozen(own.shares)
            return lambda part: tensor.level_factor(codes[part], shares, out)
        assert isinstance(own, NumberInput | OrderedInput)
        factor = own.factors[scale]
        # Only ranks are slow to find. A fit may change them between passes.
        ranks = [warp.ranks.tobytes() for warp in factor.warps if isinstance(warp, Ranks)]
        if cache is None or (u := cache.get((key, *ranks))) is None:
            u = factor.variable(own.numbers(values))
            if factor.extrapolate == "constant":  # the quick way to follow level tangents
                u = frozen(u.clip(*factor.domain))
            if cache is not None and ranks:
                cache[key, *ranks] = u
        steps = factor.single_basis.truncated(len(out) - 1).steps
        is_continued = factor.extrapolate == "linear" and factor.is_outside(u).any()
        tangents = factor.member_tangents(len(out) - 1) if is_continued else None

        def fill(part: slice) -> None:
            tensor.chebyshev_factor(u[part], steps, out)
            if tangents:
                tangents.follow(u[part], out)

        return fill


class Batch:
    """A design at a few rows."""

    def __init__(self, factors: Array, rows: Indices) -> None:
        self.factors, self._rows = factors, rows
        self.count = 0
        self._matrix = np.empty((len(rows), factors.shape[1]))

    def matrix(self, scale: Array | None = None) -> Array:
        """Functions by rows, each row times its `scale`. The next call overwrites it."""
        scale = frozen(np.ones(self.count) if scale is None else scale)
        tensor.products(self.factors, self._rows, scale, self._matrix)
        return self._matrix[:, : self.count]

    def combined(self, coefficients: Array, span: slice = slice(None)) -> Array:
        """Outputs by rows, from coefficients (outputs by functions) of the functions in `span`."""
        out = np.empty((len(coefficients), self.factors.shape[1]))
        for weights, row in zip(coefficients, out, strict=True):
            tensor.combine(self.factors, self._rows[span], frozen(weights), row)
        return out[:, : self.count]
