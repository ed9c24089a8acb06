"""The user's own arrays, read chunk by chunk."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.axis import Axis
from polytame.kernels.survey import Chunk
from polytame.kernels.threads import map_chunks

Result = TypeVar("Result")

NO_WEIGHTS = frozen([])
MOST_ROWS_KEPT = 10_000
_SAMPLE_ROWS = 2_000


@dataclass(slots=True)
class Source:
    """The user's own arrays. Each pass converts one chunk at a time, so none is copied whole."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    axis: Axis
    hidden: np.ndarray | None = None
    has_gaps: bool = False  # some rows are missing or have no weight
    sigma_unit: float | None = None  # if set, `weights` holds sigmas, and this one gives weight 1
    counted: bool = False  # x is already the polynomial's variable

    def raw(self, part: Any) -> Chunk:
        weights = NO_WEIGHTS if self.weights is None else frozen(self.weights[part])
        x = frozen(self.x[part]) if self.counted else self.axis.numbers(self.x[part])
        return x, frozen(self.y[part]), weights

    def chunk(self, part: Any) -> Chunk:
        """The usable rows of a slice."""
        x, y, weights = self.raw(part)
        if self.has_gaps:
            keep = self.usable(part, (x, y, weights))
            x, y = frozen(x[keep]), frozen(y[keep])
            weights = frozen(weights[keep]) if weights.size else weights
        if self.sigma_unit is not None and weights.size:
            weights = frozen(np.square(self.sigma_unit / weights))
        return x, y, weights

    def usable(self, part: Any, raw: Chunk | None = None) -> np.ndarray:
        x, y, weights = raw or self.raw(part)
        keep = np.isfinite(x) & np.isfinite(y)
        if self.hidden is not None:
            keep &= ~self.hidden[part]
        if weights.size:
            keep &= (weights > 0) & (weights < np.inf)
        return np.asarray(keep)

    def map(self, task: Callable[..., Result], *arguments: Any) -> list[Result]:
        """task(x, y, weights, *arguments) for each chunk that has rows."""

        def run(part: slice) -> Result | None:
            chunk = self.chunk(part)
            return task(*chunk, *arguments) if chunk[0].size else None

        return [result for result in map_chunks(run, self.x.size) if result is not None]

    def sample(self, usable: int) -> Chunk:
        """A copy of the `usable` rows or, past `MOST_ROWS_KEPT`, of a few spread among them."""
        if self.x.size <= MOST_ROWS_KEPT:
            x, y, weights = self.chunk(slice(None))
            return x.copy(), y.copy(), weights.copy()
        if usable > max(MOST_ROWS_KEPT, self.x.size // 2):
            return self.chunk(_spread(_SAMPLE_ROWS, self.x.size))

        def share(*columns: Array) -> list[Array]:
            size = columns[0].size
            few = usable <= MOST_ROWS_KEPT
            kept = np.arange(size) if few else _spread(_SAMPLE_ROWS * size // usable, size)
            return [column[kept] if column.size else column for column in columns]

        # Most rows are unusable, so it takes a pass to find the others.
        x, y, weights = map(np.concatenate, zip(*self.map(share), strict=True))
        return x, y, weights


def _spread(count: int, size: int) -> np.ndarray:
    return np.asarray(_GOLDEN_STEPS[:count] * size, np.intp)


# Multiples of the golden ratio never fall in step with a design that repeats.
_GOLDEN_STEPS = np.arange(_SAMPLE_ROWS) * (math.sqrt(5) - 1) / 2 % 1
