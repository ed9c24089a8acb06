"""What the reader returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.io.tables.cells.kinds import quoted

Lines = range | NDArray[np.int64]  # a range spares a large clean file one more array

_LINES_LISTED = 100_000
_JUDGED_BY_VALUE = {"missing value": 1, "zero weight": 2}  # these close an account, in this order
_SPANS_IN_TEXT, _TEXTS_AT_EACH_END = 12, 2


@dataclass(frozen=True)
class Column:
    """Float64, datetime64 or timedelta64 values, one for each data row; NaN or NaT in a gap.

    Integers that float64 would round are int64, with any gaps masked. In a column of text, each
    value is a position in `labels`.
    """

    name: str
    values: NDArray[Any]
    texts: NDArray[np.object_] | None = None  # numbers as plain decimal text, if asked for
    labels: Sequence[str] | None = None

    def taking(self, rows: NDArray[Any]) -> "Column":
        texts = None if self.texts is None else self.texts[rows]
        values = self.values[rows]
        return replace(
            self, values=values if np.ma.is_masked(values) else np.asarray(values), texts=texts
        )

    def gaps(self) -> NDArray[np.bool_]:
        """Which rows lack a value."""
        is_integer = self.values.dtype.kind == "i"
        return np.ma.getmaskarray(self.values) if is_integer else np.isnan(self.values)

    def cells(self) -> NDArray[Any]:
        """The values or, for text, each row's label or None."""
        if self.labels is None:
            return self.values
        return np.array([*self.labels, None], object)[self.codes()]

    def rows_by_label(self) -> dict[str, NDArray[np.intp]]:
        """The positions of each label's rows, with the labels in their order of appearance."""
        codes, labels = self.codes(), self.labels or ()
        order = np.argsort(codes, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if codes.size else []
        parts.sort(key=lambda rows: rows[0])
        return {labels[codes[rows[0]]]: rows for rows in parts if codes[rows[0]] >= 0}

    def codes(self) -> NDArray[np.intp]:
        """Each row's position in `labels`, or -1."""
        return np.asarray(np.nan_to_num(self.values, nan=-1), np.intp)


@dataclass(frozen=True)
class LeftOut:
    """Rows that give no data, and why. `texts` lets a reader check those judged by their look.

    `lines` holds the first of them only, if they are very many.
    """

    reason: str
    count: int
    lines: NDArray[np.int64]
    texts: Sequence[str] = ()

    @classmethod
    def of(cls, reason: str, lines: NDArray[np.int64], texts: Sequence[str] = ()) -> "LeftOut":
        return cls(reason, len(lines), lines[:_LINES_LISTED].copy(), texts)

    def describe(self, unit: str) -> str:
        """Count and locate the rows in one line of text."""
        breaks = np.flatnonzero(np.diff(self.lines) > 1)
        firsts, lasts = self.lines[np.r_[0, breaks + 1]], self.lines[np.r_[breaks, -1]]
        spans = [
            f"{first}" if first == last else f"{first}-{last}"
            for first, last in zip(firsts[:_SPANS_IN_TEXT], lasts, strict=False)
        ]
        more = ", ..." if len(firsts) > _SPANS_IN_TEXT or self.count > len(self.lines) else ""
        s = "s" if self.count > 1 else ""
        place = f"{self.count} row{s}, {self.reason}: {unit}{s} {', '.join(spans)}{more}"
        shown = list(map(quoted, self.texts))
        if len(shown) > 2 * _TEXTS_AT_EACH_END:  # the row next to the data is at one end
            shown[_TEXTS_AT_EACH_END:-_TEXTS_AT_EACH_END] = ["..."]
        return f"{place} ({', '.join(shown)})" if shown else place

    def as_dict(self) -> dict[str, Any]:
        """The reason, the count, the line numbers and any texts, ready for JSON."""
        facts = {"reason": self.reason, "count": self.count, "lines": self.lines.tolist()}
        return facts | {"texts": list(self.texts)} if self.texts else facts


def merged(accounts: Iterable[LeftOut]) -> list[LeftOut]:
    """One entry for each reason, from entries in the order of the file."""
    found: dict[str, LeftOut] = {}
    for new in accounts:
        if old := found.get(new.reason):
            lines = np.concatenate([old.lines, new.lines[: _LINES_LISTED - len(old.lines)]])
            new = LeftOut(new.reason, old.count + new.count, lines, [*old.texts, *new.texts])
        found[new.reason] = new
    return sorted(found.values(), key=lambda f: (_JUDGED_BY_VALUE.get(f.reason, 0), f.lines[0]))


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
    other_columns
        Those that could have been meant, where a column was chosen by default.
    """

    columns: dict[str, Column]
    lines: Lines
    left_out: Sequence[LeftOut]
    unit: str
    sheet: str | None = None
    other_columns: Sequence[str] = ()

    def complete_rows(self, keys: Iterable[str] | None = None) -> "Table":
        """Move the rows that lack a value, in these columns or in any, to `left_out`."""
        needed = (self.columns[key] for key in keys or self.columns)
        lacking = reduce(np.logical_or, (column.gaps() for column in needed))
        return self.without(lacking, "missing value")

    def without(self, unwanted: NDArray[np.bool_], reason: str) -> "Table":
        """Move the flagged rows to `left_out`."""
        if not unwanted.any():
            return self
        lines = as_array(self.lines)
        left_out = [*self.left_out, LeftOut.of(reason, lines[unwanted])]
        return replace(self, lines=lines, left_out=left_out).taking(~unwanted)

    def taking(self, rows: NDArray[Any]) -> "Table":
        """These rows alone, with no account of the others."""
        columns = {key: column.taking(rows) for key, column in self.columns.items()}
        return replace(self, columns=columns, lines=as_array(self.lines)[rows])


def as_array(lines: Lines) -> NDArray[np.int64]:
    return np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines
