"""Checked rows, and the standard units that passes read them in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array, Domain
from polytame.functions.axis import Axis
from polytame.kernels.survey import Chunk, Scaling
from polytame.summary.source import Result, Source
from polytame.summary.summary import CurveSummary

_MANTISSA_BITS = {"e": 11, "f": 24}


class Sample(NamedTuple):
    """Rows that a fit keeps, with standard weights or none."""

    x: Array
    y: Array
    weights: Array
    bits: tuple[int, int]  # the precision that x and y came in; 0 if they are exact

    @classmethod
    def of_no_rows(cls, weights: Array, bits: tuple[int, int]) -> "Sample":
        """For a fit that keeps no rows, but knows the range of their weights."""
        return cls(np.empty(0), np.empty(0), weights, bits)


def mantissa_bits(column: np.ndarray) -> int:
    return _MANTISSA_BITS.get(column.dtype.char, 53)


class Tally(NamedTuple):
    """The few heaviest standard weights, rising; the sums of the others, of y and of y²."""

    heaviest: Array
    light: float
    first: float
    second: float


class Digest(NamedTuple):
    summary: CurveSummary
    tally: Tally


@dataclass(slots=True)
class RowFacts:
    """How many rows there are, and the powers of two that bring y and the weights near 1.

    Standard y is y·y_scale, and a standard weight is the user's (or 1/sigma²) times root_scale².
    """

    axis: Axis
    weighting: str  # "equal", "weights" or "sigma"
    given: int
    count: int  # of the usable ones
    y_scale: float
    root_scale: float


@dataclass(slots=True)
class Rows(RowFacts):
    """Usable rows, ready for passes."""

    source: Source
    domain: Domain
    varies: bool
    offset: float  # the standard y nearest to zero, taken off so that sums cancel less
    known_variance: float | None  # of standard y at standard weight 1, where sigma was given
    digest: Digest | None = None  # what one pass over batches gathered
    can_reread: bool = True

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
        weighting = "sigma" if self.weighting == "sigma" else "weights"
        offset = min(max(0.0, y.min()), y.max())
        return replace(self, source=source, weighting=weighting, count=x.size, offset=offset)

    def sample(self) -> Sample:
        source = self.source
        x, y, weights = source.sample(self.count)
        weights = weights * self.scaling[2] if weights.size else weights
        return Sample(x, y, weights, (mantissa_bits(source.x), mantissa_bits(source.y)))

    def sketch(self) -> Sample:
        """Points that show a solver how the rows lie: the sample, where there is one."""
        return self.sample()

    def reduce(
        self,
        task: Callable[..., Result],
        merge: Callable[[Sequence[Result]], Result],
        *arguments: Any,
    ) -> Result:
        """Merge task(x, y, weights, scaling, *arguments) over the chunks, wherever they are."""
        results = self.source.map(task, self.scaling, *arguments)
        return results[0] if len(results) == 1 else merge(results)
