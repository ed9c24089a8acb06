"""Rows that have been summarised already: as they streamed by, or in cells along x."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from polytame.arrays import Indices
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.rows.chunk import Chunk, joined
from polytame.rows.curve import CurveRows
from polytame.rows.points import Points
from polytame.rows.rows import Batches, Merge, PartedRows, Result, Task
from polytame.summary.summary import CurveSummary
from polytame.summary.weights import WeightSums


@dataclass
class BatchRows(PartedRows):
    parts: Batches
    open: Callable[[Any], Points]
    kept: Chunk

    def reduce(self, task: Task[Result], merge: Merge[Result]) -> Result:
        is_whole = self.kept.y.size == self.count
        return merge([task(self.kept)]) if is_whole else super().reduce(task, merge)

    def sample(self, share: float) -> Chunk:
        """The one drawn as they streamed by, whatever its share."""
        return self.kept

    def at(self, positions: Indices) -> Chunk:
        found = []
        for points in self.parts.map(self.open):
            if count := positions.searchsorted(points.x.size):
                found.append(points.at(positions[:count]))
            if not (positions := positions[count:] - points.x.size).size:
                break
        return joined(found)


@dataclass(slots=True, kw_only=True)
class SummarisedRows(CurveRows):
    """Solvers take what was gathered, and read the rows again only for more digits."""

    summary: Callable[[int], CurveSummary]  # of a degree
    weight_sums: WeightSums | None  # None if they were not gathered
    can_reread: bool
    # None where the rows themselves are to be read for them.
    piece_summaries: Callable[[PiecewiseBasis], list[CurveSummary]] | None = None
    # Of a degree, in a basis that suits x. None where x was not kept.
    newton_summary: Callable[[int], CurveSummary] | None = None
