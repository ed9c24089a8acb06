"""The rows from the start of the data on, sorted into data and the rest."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from polytame.errors import InputError, Option
from polytame.io.tables.cells.kinds import (
    ATTEMPTS,
    Kind,
    Row,
    is_missing,
    is_mistyped,
    is_words,
    kind_of,
    quoted,
)
from polytame.io.tables.layout.heading import is_rule
from polytame.io.tables.layout.shape import Layout, is_comment
from polytame.io.tables.sources.source import Source
from polytame.io.tables.sources.splitting import COMMA_AND_SPACE, SPACE, SURPLUS_CELLS

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average|avg|mittelwert)\W*", re.I)
_TITLE = re.compile(
    r"\W+(title|run|scan|sweep|spectrum|block|series|data ?set|trace|curve|sample|specimen|test)\b"
)
_STATISTIC = re.compile(
    r"(totals?|sum|mean|average|min\w*|max\w*|median|count|n|rows|sd|st\w*\.? ?dev\w*)\b\D*|\D+:",
    re.I,
)


@dataclass(frozen=True)
class Body:
    """The data rows, and the reason for each row left out.

    `remarks` are the lines among the data that read as text, and `headings` the lines that
    open another table.
    """

    data: list[Row]
    left_out: dict[int, str]
    remarks: list[int]
    headings: list[int]


@dataclass(frozen=True)
class RowSorter:
    """Sorts rows by their chosen columns, which are `numeric` or `labelled`."""

    source: Source
    layout: Layout
    numeric: Sequence[int]
    labelled: Sequence[int]

    def __call__(self, rows: Iterable[Row], at_end: bool) -> Body:
        """Keep every row as data, for conversion to judge, unless it surely is something else."""
        if self.source.names is not None:
            return Body(list(rows), {}, [], [])
        layout, data, left_out, titles = self.layout, [], {}, []
        is_named = 0 in self.labelled or 0 not in layout.kinds
        for row in rows:
            if not any(row.cells) and layout.width > 1:
                left_out[row.line] = "blank"
            elif is_comment(row, layout.labels, is_named):
                left_out[row.line] = "comment"
                if _title_word(row) in self._title_words:
                    titles.append(row.line)
            elif row.cells == layout.heading.names:
                left_out[row.line] = "repeated header"
            else:
                data.append(row)
        if at_end:
            while count := self._footer_length(data, left_out):
                left_out |= {r.line: "footer" if any(r.cells) else "blank" for r in data[-count:]}
                del data[-count:]
            end = data[-1].line if data else 0
            left_out = {line: why for line, why in left_out.items() if why != "blank" or line < end}
        remarks = list(filter(self._is_remark, data))
        if self.source.options.pool:
            names = sorted(layout.heading.names)  # reordered columns cannot be pooled
            left_out |= {row.line: "title" for row in remarks if sorted(row.cells) != names}
            return Body([row for row in data if row.line not in left_out], left_out, [], [])
        headings = [row.line for row in remarks if self._is_heading(row, left_out)]
        return Body(data, left_out, [row.line for row in remarks], sorted(headings + titles))

    def surplus(self, rows: Iterable[Row]) -> InputError | None:
        """Refuse a surplus number, the sign of a cell split in two. A remark there is fine."""
        width, separator = self.layout.width, self.source.separator
        for row in rows:
            extra = next(filter(None, row.cells[width : width + SURPLUS_CELLS]), None)
            if separator and extra and kind_of(extra) in ATTEMPTS:
                return InputError(
                    f"Line {row.line} has more cells than the table's {width} columns: "
                    f"{quoted(separator.join(row.cells))}. A number may hold the separator, as a "
                    "decimal or thousands mark. If all have decimal commas, use ",
                    Option("separator", COMMA_AND_SPACE),
                    ". Or correct it, leave the line out with ",
                    Option("skip", row.line),
                    ", or use ",
                    Option("header", 0),
                    " if the table has no column names.",
                )
        return None

    @cached_property
    def _title_words(self) -> set[str]:
        """Such as "run", where the first block has the comment ``# Run 1``."""
        above = (row for row in self.source.head if row.line < self.layout.first_line)
        return set(filter(None, map(_title_word, above)))

    def _has_values(self, row: Row) -> bool:
        return any(_may_be_value(row.cell(k)) for k in {*self.numeric, *self.layout.kinds})

    def _is_cut_short(self, row: Row) -> bool:
        """Whether a line of text has no separator, as the number of a block has none."""
        cells = list(filter(None, row.cells)) if self.source.separator == SPACE else row.cells
        return bool(self.source.separator and self.numeric) and len(cells) == 1 < self.layout.width

    def _is_remark(self, row: Row) -> bool:
        """Whether words stand where the table has none, and before any value."""
        if self._is_cut_short(row):
            return True
        kind = self.source.options.kind_of
        if row.lead[:1].isdigit() or kind(row.lead) is not Kind.WORDS:
            return row.lead.startswith("-") and is_rule(row)
        position = row.cells.index(row.lead)
        if position in self.numeric:
            return not _may_be_value(row.lead)
        if position not in (*self.layout.worded, *self.labelled):
            return bool(self.numeric)
        return Kind.WORDS in (kind(row.cell(k)) for k in self.numeric) and not self._has_values(row)

    def _is_heading(self, remark: Row, left_out: dict[int, str]) -> bool:
        """Whether two of these hold: it stands apart, over values, or in several cells."""
        names = set(filter(is_words, remark.cells))
        is_over_values = any(is_words(remark.cell(k)) for k in self.layout.kinds)
        is_apart = remark.line - 1 in left_out
        return not self._has_values(remark) and sum([is_apart, is_over_values, len(names) > 1]) >= 2

    def _footer_length(self, data: Sequence[Row], left_out: dict[int, str]) -> int:
        """How many last rows are set apart as remarks, or else 1 for a labelled statistic."""
        remarks = list(takewhile(self._is_remark, reversed(data)))[: len(data) - 1]
        while remarks and self._has_values(remarks[-1]):
            is_apart = len(remarks) > 1 and remarks[-1].line - 1 in left_out
            if is_apart and any(is_words(remarks[-1].cell(k)) for k in self.numeric):
                break
            remarks.pop()
        return len(remarks) or int(len(data) > 1 and self._closes_table(data[-1]))

    def _closes_table(self, row: Row) -> bool:
        """Whether a last row is a closing remark or a labelled statistic, and no slip."""
        label, layout = row.lead, self.layout
        if not is_words(label):
            return not label or (len(label) > 3 and is_rule(row))
        position = row.cells.index(label)
        in_label_column = position not in layout.kinds
        is_category = in_label_column and sum(r.cell(position) == label for r in layout.sample) > 1
        if _TOTAL.fullmatch(label) or (not in_label_column and _STATISTIC.fullmatch(label)):
            return not is_category
        if self._has_values(row):
            return False
        if self.labelled and (is_category or layout.width == 1 or sum(map(bool, row.cells)) > 1):
            return False
        # A named row whose values are all missing is still a data row.
        cells = [row.cell(k) for k in layout.kinds]
        return not (in_label_column and any(cells) and all(map(is_missing, cells)))


def _title_word(row: Row) -> str:
    match = _TITLE.match(" ".join(row.cells).lower())
    return match[1] if match else ""


def _may_be_value(cell: str) -> bool:
    if kind_of(cell) in ATTEMPTS or is_mistyped(cell):
        return True
    return len(cell) < 12 and sum(map(str.isdigit, cell)) >= max(sum(map(str.isalpha, cell)), 1)
