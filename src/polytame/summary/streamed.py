"""Rows that have been summarised already, as they streamed by."""

from dataclasses import dataclass

from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows
from polytame.rows.rows import PartedRows
from polytame.summary.summary import CurveSummary
from polytame.summary.weights import WeightSums


@dataclass
class BatchRows(PartedRows):
    kept: Chunk

    def sample(self, share: float) -> Chunk:
        """The one drawn as they streamed by, whatever its share."""
        return self.kept


@dataclass(slots=True, kw_only=True)
class StreamedRows(CurveRows):
    """Solvers take what the pass gathered, and read the batches again only for more digits."""

    summary: CurveSummary
    weight_sums: WeightSums
    can_reread: bool
