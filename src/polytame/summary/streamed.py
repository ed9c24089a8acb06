"""Rows that have been summarised already: as they streamed by, or in cells along x."""

from collections.abc import Callable
from dataclasses import dataclass

from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows
from polytame.rows.rows import Merge, PartedRows, Result, Task
from polytame.summary.summary import CurveSummary
from polytame.summary.weights import WeightSums


@dataclass
class BatchRows(PartedRows):
    kept: Chunk

    def reduce(self, task: Task[Result], merge: Merge[Result]) -> Result:
        is_whole = self.kept.y.size == self.count
        return merge([task(self.kept)]) if is_whole else super().reduce(task, merge)

    def sample(self, share: float) -> Chunk:
        """The one drawn as they streamed by, whatever its share."""
        return self.kept


@dataclass(slots=True, kw_only=True)
class SummarisedRows(CurveRows):
    """Solvers take what was gathered, and read the rows again only for more digits."""

    summary: Callable[[int], CurveSummary]  # of a degree
    weight_sums: WeightSums | None  # None if they were not gathered
    can_reread: bool
