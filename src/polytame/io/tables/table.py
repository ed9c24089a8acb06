"""What the reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.io.tables.cells import quoted

Lines = range | NDArray[np.int64]  # a range spares a large clean file one more array

_SPANS_IN_TEXT, _TEXTS_AT_EACH_END = 12, 2


@dataclass(frozen=True)
class Column:
    """Float64 or datetime64 values, one for each data row; NaN or NaT where one is missing."""

    name: str
    values: NDArray[Any]
    texts: NDArray[np.object_] | None = None  # numbers as plain decimal text, if asked for

    def taking(self, rows: NDArray[Any]) -> "Column":
        return Column(
            self.name, self.values[rows], None if self.texts is None else self.texts[rows]
        )


@dataclass(frozen=True)
class LeftOut:
    """Rows that give no data, and why. `texts` lets a reader check those judged by their look."""

    reason: str
    lines: NDArray[np.int64]
    texts: Sequence[str] = ()

    def describe(self, unit: str) -> str:
        """Count and locate the rows in one line of text."""
        breaks = np.flatnonzero(np.diff(self.lines) > 1)
        firsts, lasts = self.lines[np.r_[0, breaks + 1]], self.lines[np.r_[breaks, -1]]
        spans = [
            f"{first}" if first == last else f"{first}-{last}"
            for first, last in zip(firsts[:_SPANS_IN_TEXT], lasts, strict=False)
        ]
        more = ", ..." if len(firsts) > _SPANS_IN_TEXT else ""
        s = "s" if len(self.lines) > 1 else ""
        place = f"{len(self.lines)} row{s}, {self.reason}: {unit}{s} {', '.join(spans)}{more}"
        shown = list(map(quoted, self.texts))
        if len(shown) > 2 * _TEXTS_AT_EACH_END:  # the row next to the data is at one end
            shown[_TEXTS_AT_EACH_END:-_TEXTS_AT_EACH_END] = ["..."]
        return f"{place} ({', '.join(shown)})" if shown else place

    def as_dict(self) -> dict[str, Any]:
        """The reason, the count, every line number and any texts, ready for JSON."""
        facts = {"reason": self.reason, "count": len(self.lines), "lines": self.lines.tolist()}
        return facts | {"texts": list(self.texts)} if self.texts else facts


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file.

    Attributes
    ----------
    columns
        Under the keys that they were asked for by.
    lines
        Where each data row stands in the file, counted from 1.
    left_out
        Titles, units, comments, footers and the like.
    unit
        What the file's own program calls those places: ``"line"`` or ``"row"``.
    sheet
        The sheet that was read, in a workbook.
    """

    columns: dict[str, Column]
    lines: Lines
    left_out: Sequence[LeftOut]
    unit: str
    sheet: str | None = None

    def complete_rows(self) -> "Table":
        """Move the rows that lack a value to `left_out`."""
        lacking = reduce(np.logical_or, (np.isnan(c.values) for c in self.columns.values()))
        return self.without(lacking, "missing value")

    def without(self, unwanted: NDArray[np.bool_], reason: str) -> "Table":
        """Move the flagged rows to `left_out`."""
        if not unwanted.any():
            return self
        keep, lines = ~unwanted, self.lines
        if isinstance(lines, range):
            lines = np.arange(lines.start, lines.stop)
        columns = {key: old.taking(keep) for key, old in self.columns.items()}
        left_out = [*self.left_out, LeftOut(reason, lines[unwanted])]
        return Table(columns, lines[keep], left_out, self.unit, self.sheet)
