"""A surface's points in the user's own arrays, read chunk by chunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.axis import NUMBERS, Axis
from polytame.rows.chunk import NO_VALUES, Chunk
from polytame.rows.points import Columns, Points


@dataclass(slots=True)
class TablePoints(Points):
    """`x` and `axis` are the first of `columns` and `axes`.

    Where the user gave one array of floats, `columns` is its transpose, and chunks are views of it.
    """

    columns: Any = ()
    axes: Sequence[Axis] = ()

    def raw(self, part: Any) -> Columns:
        table: Any
        if isinstance(self.columns, np.ndarray) and all(axis == NUMBERS for axis in self.axes):
            table = self.columns[:, part]
        else:
            pairs = zip(self.axes, self.columns, strict=True)
            table = [axis.numbers(column[part]) for axis, column in pairs]
        weights = NO_VALUES if self.weights is None else frozen(self.weights[part])
        return as_table(table), frozen(self.y[part]), weights

    def chunk(self, part: Any = slice(None)) -> Chunk:
        table, y, weights = self.raw(part)
        if self.has_gaps:
            keep = self.usable(part, (table, y, weights))
            table, y = as_table(table[:, keep]), frozen(y[keep])
            weights = frozen(weights[keep]) if weights.size else weights
        if self.sigma_unit is not None and weights.size:
            weights = frozen(np.square(self.sigma_unit / weights))
        return Chunk(table, y, weights)  # type: ignore[arg-type]

    def usable(self, part: Any, raw: Columns | None = None) -> np.ndarray:
        table, y, weights = raw or self.raw(part)
        is_finite = np.logical_and.reduce([np.isfinite(column) for column in table])
        return np.asarray(is_finite & Points.usable(self, part, (y, y, weights)))


def as_table(columns: Any) -> Array:
    """Frozen columns by rows. Kernels read either memory order, so neither is copied."""
    table = np.asarray(columns, np.float64)
    return frozen(table.T).T if table.flags.f_contiguous else frozen(table)
