"""The chosen columns of a source, and the way from their cells to a `Table`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError
from polytame.io.tables.body import Body, sort_rows
from polytame.io.tables.cells import Row, quoted
from polytame.io.tables.choosing import choose_columns, option_of
from polytame.io.tables.convert import LABELS, Codes, Notation, TextColumn
from polytame.io.tables.layout import find_layout, holds_words
from polytame.io.tables.numbers import read_number
from polytame.io.tables.request import ReadOptions, Wanted
from polytame.io.tables.source import Source
from polytame.io.tables.table import Column, LeftOut, Lines, Table

_JUDGED_BY_LOOK = ("title", "units", "footer")


class Selection:
    """One source, with its layout found and its columns chosen.

    `codes` has an entry for each column, which is None unless the column is read as text.
    """

    def __init__(self, source: Source, wanted: Mapping[str, Wanted], options: ReadOptions) -> None:
        self.source, self.wanted, self.options = source, wanted, options
        self.layout = find_layout(
            source, options, any(w.text is not False for w in wanted.values())
        )
        self.positions = list(choose_columns(self.layout, wanted).values())
        if len(wanted) == 1:
            self._check_lone_column()
        pairs = list(zip(self.positions, wanted.values(), strict=True))
        # A column that is wanted both as text and as whatever it holds is text.
        named = {position for position, want in pairs if want.text}
        self.codes = [
            Codes(options.na)
            if want.text is not False and (position in named or self._holds_words(position))
            else None
            for position, want in pairs
        ]

    @cached_property
    def scattered(self) -> list[Row]:
        """Further evidence on how columns are written, unless it might come from skipped lines."""
        late = any(span.stop > self.source.head[-1].line for span in self.options.skipped)
        return [] if late else self.source.scattered()

    def sorted(self, rows: Iterable[Row], at_end: bool = True) -> tuple[Body, list[TextColumn]]:
        """The rows told apart, and each column's cells in the data rows."""
        source, layout, options = self.source, self.layout, self.options
        labelled = [k for k, codes in zip(self.positions, self.codes, strict=True) if codes]
        body = sort_rows(rows, self.positions, source, layout, options, labelled, at_end)
        return body, [
            TextColumn(layout.name(k), cells, body.lines, source.unit, options, want.text is None)
            for k, cells, want in zip(self.positions, body.cells, self.wanted.values(), strict=True)
        ]

    def notations(self, columns: Sequence[TextColumn]) -> list[Notation]:
        numeric = [c for c, codes in zip(columns, self.codes, strict=True) if not codes]

        def neighbours() -> Iterable[str]:
            if self.source.separator is not None:  # typed cells tell nothing about text cells
                yield from (row.cell(k) for row in self.layout.sample for k in self.layout.kinds)
                yield from (cell for column in numeric for cell in column.cells)

        return [
            LABELS if codes else column.notation(neighbours(), self.source.usual_mark)
            for column, codes in zip(columns, self.codes, strict=True)
        ]

    def table(self, arrays: Sequence[NDArray[Any]], lines: Lines, left_out: list[LeftOut]) -> Table:
        columns = {}
        marks = [read_number(mark.replace(",", "."), ".") for mark in self.options.na]
        sentinels = [float(mark.text) for mark in marks if mark]
        for key, k, values, codes in zip(
            self.wanted, self.positions, arrays, self.codes, strict=True
        ):
            name = self.layout.name(k)
            if values.dtype.kind == "M" and not self.wanted[key].dates:
                option = option_of(key)
                raise InputError(f"Column {quoted(name)} holds dates, but {option} needs numbers.")
            if sentinels and values.dtype.kind == "f" and not codes:
                values[np.isin(values, sentinels)] = np.nan
            columns[key] = Column(name, values, labels=codes.labels if codes else None)
        return Table(columns, lines, left_out, self.source.unit, self.source.sheet)

    def left_out_above(self) -> list[LeftOut]:
        """The account of the rows above the data."""
        above = [row for row in self.source.head if row.line < self.layout.first_line]
        skipped = {row.line: "skipped" for row in above if self.options.skips(row.line)}
        return self.left_out(self.layout.heading.left_out | skipped, above)

    def left_out(self, reasons: Mapping[int, str], rows: Iterable[Row]) -> list[LeftOut]:
        """Gather lines by their reason. `rows` has those that were judged by their look."""
        found: dict[str, list[int]] = {}
        for line, reason in sorted(reasons.items()):
            found.setdefault(reason, []).append(line)
        cells, sign = dict(rows), self.source.separator or ", "

        def texts(lines: list[int]) -> list[str]:
            return [sign.join(filter(None, cells[line])) for line in lines]

        return [
            LeftOut.of(reason, np.array(lines), texts(lines) if reason in _JUDGED_BY_LOOK else ())
            for reason, lines in found.items()
        ]

    def _holds_words(self, position: int) -> bool:
        rows = [*self.layout.sample, *self.scattered]
        return holds_words((row.cell(position) for row in rows), self.options)

    def _check_lone_column(self) -> None:
        """Refuse to take the 0 of 0,5 for a column when no header says that there are two."""
        layout = self.layout
        if self.source.separator != "," or self.options.separator or layout.heading.names:
            return
        texts = [",".join(row.cells) for row in layout.sample if any(row.cells)]
        split = [text for text in texts if re.search(r",\d", text)]
        if split and all(read_number(text, ",") for text in split):
            raise InputError(
                f'{quoted(split[0])} may be one number or two. Use separator=";" if the file has '
                'one column, or separator="," if it has two.'
            )
