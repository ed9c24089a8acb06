"""Checked rows, which passes read chunk by chunk in standard units."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.kernels.survey import Chunk, Scaling
from polytame.kernels.threads import map_chunks
from polytame.summary.axis import Axis

Result = TypeVar("Result")

NO_WEIGHTS = frozen([])
MOST_ROWS_KEPT = 10_000
_SAMPLE_ROWS = 2_000
_MANTISSA_BITS = {"e": 11, "f": 24}


class Sample(NamedTuple):
    """Rows that a fit keeps, with standard weights or none."""

    x: Array
    y: Array
    weights: Array
    bits: tuple[int, int]  # the precision that x and y came in; 0 if they are exact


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
            keep = np.isfinite(x) & np.isfinite(y)
            if self.hidden is not None:
                keep &= ~self.hidden[part]
            if weights.size:
                keep &= (weights > 0) & (weights < np.inf)
                weights = frozen(weights[keep])
            x, y = frozen(x[keep]), frozen(y[keep])
        if self.sigma_unit is not None and weights.size:
            weights = frozen(np.square(self.sigma_unit / weights))
        return x, y, weights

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


@dataclass(slots=True)
class Rows:
    """Usable rows, with the powers of two that bring y and the weights near 1.

    Standard y is y·y_scale, and a standard weight is the user's (or 1/sigma²) times root_scale².
    """

    source: Source
    count: int
    domain: Domain
    varies: bool
    y_scale: float
    offset: float  # the standard y nearest to zero, taken off so that sums cancel less
    root_scale: float
    known_variance: float | None  # of standard y at standard weight 1, where sigma was given

    @property
    def weighting(self) -> str:
        if self.known_variance is not None:
            return "sigma"
        return "equal" if self.source.weights is None else "weights"

    @property
    def scaling(self) -> Scaling:
        from_sigma = self.known_variance is not None
        return self.y_scale, self.offset, 1.0 if from_sigma else self.root_scale**2

    def in_memory(self) -> "Rows":
        """The usable rows as whole float64 arrays, for losses that weigh each residual."""
        x, y, weights = self.source.chunk(slice(None))
        source = Source(x, y, weights if weights.size else None, self.source.axis, counted=True)
        return replace(self, source=source)

    def standard(self) -> Chunk:
        """x, standard y with no offset, and standard weights, of rows that are in memory."""
        x, y, weights = self.source.raw(slice(None))
        return x, y * self.y_scale, weights * self.scaling[2] if weights.size else np.ones(x.size)

    def with_standard(self, y: Array, weights: Array, kept: Any = slice(None)) -> "Rows":
        """The same x, or the kept ones, with other standard y and weights."""
        x, y, weights = self.source.x[kept], y[kept], weights[kept]
        source = replace(self.source, x=x, y=y / self.y_scale, weights=weights / self.scaling[2])
        return replace(self, source=source, count=x.size, offset=min(max(0.0, y.min()), y.max()))

    def sample(self) -> Sample:
        source = self.source
        x, y, weights = source.sample(self.count)
        weights = weights * self.scaling[2] if weights.size else weights
        bits = (
            _MANTISSA_BITS.get(source.x.dtype.char, 53),
            _MANTISSA_BITS.get(source.y.dtype.char, 53),
        )
        return Sample(x, y, weights, bits)

    def map(self, kernel: Callable[..., Result], *arguments: Any) -> list[Result]:
        """kernel(x, y, weights, scaling, *arguments) for each chunk."""
        return self.source.map(kernel, self.scaling, *arguments)
