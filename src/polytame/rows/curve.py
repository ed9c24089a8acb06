"""A curve's checked rows, and the standard units that passes read them in."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array, Domain, Indices, frozen
from polytame.functions.axis import Axis
from polytame.rows.chunk import Chunk, spread
from polytame.rows.copies import Repeats
from polytame.rows.extremes import Extremes
from polytame.rows.points import Columns, Points
from polytame.rows.rows import ChangedRows, Rows

MOST_ROWS_KEPT = 10_000
SAMPLE_ROWS = 2_000  # of more than that
_ONE = frozen([1.0])
_MANTISSA_BITS = {"e": 11, "f": 24}

Scaling = tuple[float, float, float]  # y·scale − offset, and the factor on weights


class Sample(NamedTuple):
    """Rows that a fit keeps, with standard weights or none."""

    x: Array
    y: Array
    weights: Array
    bits: tuple[int, int]  # the precision that x and y came in; 0 if they are exact
    positions: Indices | None = None  # in the user's rows, if it lacks only the unusable ones
    outliers: Chunk | None = None  # for the plot, where the positions of the rows are not known
    run: Chunk | None = None  # consecutive rows, since a spread sample has no neighbours
    # Where x is uncertain, `weights` are the effective ones, which allow for that.
    x_sds: Array | None = None
    y_weights: Array | None = None
    controls: Chunk | None = None  # for the plot, where they are not among the rows

    @classmethod
    def of(
        cls, rows: Rows, given: int, factor: float, bits: tuple[int, int], count: int
    ) -> "Sample":
        """Every row while they are few, and otherwise some spread among them.

        `count` of the `given` rows are usable, and `factor` makes their weights standard.
        """
        (x,), y, weights, *_ = rows.sample(1.0 if count <= MOST_ROWS_KEPT else SAMPLE_ROWS / count)
        positions = run = None
        if x.size < given and isinstance(rows, Points):
            if x.size == count:
                positions = np.flatnonzero(rows.usable(slice(None)))
            else:
                part = rows.chunk(slice(given // 2, given // 2 + SAMPLE_ROWS))
                run = Chunk((part.x.copy(),), part.y.copy(), part.weights * factor)
        return cls(x, y, weights * factor if weights.size else weights, bits, positions, run=run)

    @classmethod
    def of_no_rows(cls, weights: Array, bits: tuple[int, int]) -> "Sample":
        """For a fit that keeps no rows, but knows the range of their weights."""
        return cls(np.empty(0), np.empty(0), weights, bits)

    def places(self, rows_given: int) -> Indices | None:
        """The position of each row among the user's, where that is known."""
        return np.arange(rows_given) if self.x.size == rows_given else self.positions


class Controls(NamedTuple):
    """Rows at x = 0 that were set apart from the doses."""

    size: int
    sample: Chunk | None  # None where only a constraint names x = 0
    level: float  # in the user's units, or on the link's scale
    error: float  # of that level, in units of the noise's SD
    variance: float = 0.0  # their own, as in a `Solution`


def mantissa_bits(column: np.ndarray) -> int:
    return _MANTISSA_BITS.get(column.dtype.char, 53)


@dataclass(slots=True)
class RowFacts:
    """How many rows there are, and the powers of two that bring y and the weights near 1.

    Standard y is y·y_scale, and a standard weight is the user's (or 1/sigma²) times root_scale².
    """

    axis: Axis
    weighting: str  # "equal", "weights" or "sigma"; or "working", for the information in counts
    given: int
    count: int  # of the usable ones
    y_scale: float
    root_scale: float
    controls: Controls | None = field(default=None, kw_only=True)


@dataclass(slots=True)
class CurveRows(RowFacts):
    """Passes read `chunks`. `source` holds the user's arrays or, where the rows come in parts,
    the least and greatest of each column."""

    source: Points
    chunks: Rows
    domain: Domain
    varies: bool
    offset: float  # the standard y nearest to zero, taken off so that sums cancel less
    known_variance: float | None  # of standard y at standard weight 1, where sigma was given
    copies: float | None = None  # rows to each independent one, once that is known
    is_discrete: bool = False  # as in `Repeats`; it is found along with the copies
    extremes: Extremes | None = None  # likewise

    @property
    def scaling(self) -> Scaling:
        from_sigma = self.known_variance is not None
        return self.y_scale, self.offset, 1.0 if from_sigma else self.root_scale**2

    def sample(self) -> Sample:
        bits = mantissa_bits(self.source.x), mantissa_bits(self.source.y)
        sample = Sample.of(self.chunks, self.given, self.scaling[2], bits, self.count)
        return self.with_controls(sample)

    def with_controls(self, sample: Sample) -> Sample:
        if self.controls is None or (kept := self.controls.sample) is None:
            return sample
        return sample._replace(controls=kept._replace(weights=kept.weights * self.scaling[2]))

    def with_outliers(self, sample: Sample, positions: Indices) -> Sample:
        """The sample, with the rows at these positions beside it unless it can tell them."""
        if not positions.size or sample.places(self.given) is not None:
            return sample
        found = self.chunks.at(positions[spread(MOST_ROWS_KEPT, positions.size)])
        outliers = found and found._replace(weights=found.weights * self.scaling[2])
        return sample._replace(outliers=outliers)

    def changed(self, change: Callable[[Chunk], Chunk]) -> "CurveRows":
        """The same x, with the y and weights that a function of each chunk gives."""
        return self.over(ChangedRows(self.chunks, change))

    def over(self, chunks: Rows) -> "CurveRows":
        """Other rows in the same units."""
        return CurveRows(**self.field_values(chunks=chunks, count=chunks.count))

    def drop_units(self) -> None:
        """For counts: a link's scale has no units, and a weight is a count's size."""
        self.y_scale, self.offset, self.root_scale = 1.0, 0.0, 1.0

    def note_repeats(self, repeats: Repeats) -> None:
        self.copies, self.is_discrete = repeats.copies_of_a_point(), repeats.is_discrete()
        self.extremes = repeats.extremes

    def field_values(self, **changes: Any) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CurveRows.__match_args__} | changes


def in_standard_units(chunk: Chunk, scaling: Scaling) -> Columns:
    """x, y with no offset, and the weights. If they are equal, a single 1 stands for them all."""
    weights = chunk.weights * scaling[2] if chunk.weights.size else _ONE
    return chunk.x, chunk.y * scaling[0], weights
