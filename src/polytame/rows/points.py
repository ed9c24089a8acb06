"""A curve's points in the user's own arrays, read chunk by chunk."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polytame.arrays import Array, Indices, frozen
from polytame.functions.axis import Axis
from polytame.inputs.weight_rules import WeightRule
from polytame.kernels.threads import map_chunks
from polytame.rows.chunk import NO_VALUES, Chunk, spread
from polytame.rows.rows import Marked, Merge, Result, Rows, Task, merge_marked

Columns = tuple[Array, Array, Array]  # x, y and any weights


@dataclass(slots=True)
class Points(Rows):
    """Each pass converts one chunk at a time, so no array is copied whole."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    axis: Axis
    hidden: np.ndarray | None = None
    has_gaps: bool = False  # some rows are missing or have no weight
    sigma_unit: float | None = None  # if set, `weights` holds sigmas, and this one gives weight 1
    count: int = 0
    rule: WeightRule | None = None  # if set, `weights` is the column that it makes them from

    def raw(self, part: Any) -> Columns:
        weights = NO_VALUES if self.weights is None else frozen(self.weights[part])
        if self.rule is not None:
            weights = frozen(self.rule.weights(weights))
        return self.axis.numbers(self.x[part]), frozen(self.y[part]), weights

    def chunk(self, part: Any = slice(None)) -> Chunk:
        """The usable rows of a slice."""
        x, y, weights = self.raw(part)
        if self.has_gaps:
            keep = self.usable(part, (x, y, weights))
            x, y = frozen(x[keep]), frozen(y[keep])
            weights = frozen(weights[keep]) if weights.size else weights
        if self.sigma_unit is not None and weights.size:
            weights = frozen(np.square(self.sigma_unit / weights))
        return Chunk((x,), y, weights)

    def usable(self, part: Any, raw: Columns | None = None) -> np.ndarray:
        x, y, weights = raw or self.raw(part)
        keep = np.isfinite(x) & np.isfinite(y)
        if self.hidden is not None:
            keep &= ~self.hidden[part]
        if weights.size:
            keep &= (weights > 0) & (weights < np.inf)
        return np.asarray(keep)

    def hiding(self, mask: np.ndarray) -> "Points":
        """With these rows left out too. The others keep their positions."""
        count = self.count - int(np.count_nonzero(self.usable(mask)))
        hidden = mask if self.hidden is None else mask | self.hidden
        return replace(self, hidden=hidden, has_gaps=True, count=count)

    def map(self, task: Task[Result]) -> list[Result]:
        """The task's result for each chunk that has rows."""

        def run(part: slice) -> "Result | None":
            chunk = self.chunk(part)
            return task(chunk) if chunk.y.size else None

        return [result for result in map_chunks(run, self.x.size) if result is not None]

    def reduce(self, task: Task[Result], merge: Merge[Result]) -> Result:
        results = self.map(task)
        return results[0] if len(results) == 1 else merge(results)

    def marked(self, test: Task[np.ndarray]) -> Marked:
        def within(part: slice) -> Marked:
            chunk = self.chunk(part)
            passing = np.flatnonzero(test(chunk) if chunk.y.size else [])
            if self.has_gaps:
                passing = np.flatnonzero(self.usable(part))[passing]
            return Marked(passing, self.x[part].size)

        return merge_marked(map_chunks(within, self.x.size))

    def at(self, positions: Indices) -> Chunk:
        return self.chunk(positions)

    def sample(self, share: float) -> Chunk:
        """Unless most rows are unusable, positions can be drawn with no pass."""
        size = self.x.size
        if size > 2 * self.count:
            return Rows.sample(self, share)
        return self.chunk(spread(math.ceil(share * size), size))
