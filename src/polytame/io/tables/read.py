"""From a file to its wanted columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError
from polytame.io.tables.body import Body, sort_rows
from polytame.io.tables.cells import Kind, Row, is_missing, quoted
from polytame.io.tables.choosing import choose_columns
from polytame.io.tables.convert import Notation, TextColumn
from polytame.io.tables.layout import find_layout
from polytame.io.tables.numbers import read_number
from polytame.io.tables.opening import open_source
from polytame.io.tables.request import ReadOptions, Wanted
from polytame.io.tables.source import Field, Source
from polytame.io.tables.table import Column, LeftOut, Lines, Table

_AS_FOUND = ReadOptions()
_JUDGED_BY_LOOK = ("title", "units", "footer")


def read_table(
    file: str | Path,
    wanted: Mapping[str, Wanted],
    options: ReadOptions = _AS_FOUND,
    texts: bool = False,
) -> Table:
    r"""Read columns of numbers or dates from a file.

    Parameters
    ----------
    file
        A text table, a workbook or a Parquet file; ``"-"`` is standard input.
    wanted
        The columns to read, each under the name of the option that chooses it.
    options
        Settings for what the file leaves open.
    texts
        Whether to keep each number's decimal text too. A stored float gives its shortest one.

    Returns
    -------
    Table
        One value in each column for every data row, and an account of all other rows.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "run.csv"
    >>> _ = path.write_text("Run 7\nload;output\n0,5;2,25\n1;n/a\n2;9,5\n")
    >>> table = read_table(path, {"x": Wanted(), "y": Wanted("Output")}).complete_rows()
    >>> table.columns["y"].values.tolist()
    [2.25, 9.5]
    >>> [rows.describe(table.unit) for rows in table.left_out]
    ["1 row, title: line 1 ('Run 7')", '1 row, missing value: line 4']
    """
    reading = _Reading(open_source(file, options), wanted, options)
    return (None if texts else reading.in_bulk()) or reading.row_by_row(texts)


def read_values(texts: Sequence[str], options: ReadOptions = _AS_FOUND) -> NDArray[Any]:
    """Read typed numbers or dates as one column.

    Examples
    --------
    >>> read_values(["-2", "1e-3"]).tolist()
    [-2.0, 0.001]
    """
    cells = [text.strip() for text in texts]
    column = TextColumn("", cells, range(1, len(cells) + 1), "value", options)
    return column.values(column.notation((), "."))


class _Reading:
    """One source, with its layout found and its columns chosen."""

    def __init__(self, source: Source, wanted: Mapping[str, Wanted], options: ReadOptions) -> None:
        self.source, self.wanted, self.options = source, wanted, options
        self.layout = find_layout(source, options)
        self.positions = list(choose_columns(self.layout, wanted).values())
        if len(wanted) == 1:
            self._check_lone_column()

    def row_by_row(self, texts: bool) -> Table:
        """Read every row in Python."""
        body, columns = self._text(self.source.rows())
        notations = self._notations(columns)
        values = list(map(TextColumn.values, columns, notations))
        table = self._table(values, np.array(body.lines, dtype=np.int64), body)
        for key, column, (kind, mark) in zip(self.wanted, columns, notations, strict=True):
            if texts and kind is Kind.NUMBER:
                decimals = np.array(column.decimals(mark), dtype=object)
                table.columns[key] = replace(table.columns[key], texts=decimals)
        return table

    def in_bulk(self) -> Table | None:
        """Read a large file as its head suggests; return None if the rest says otherwise."""
        layout = self.layout
        if not self.source.is_large or any(k + 1 in layout.clocks for k in self.positions):
            return None
        _, head = self._text(layout.sample)
        if (notations := self._notations_if_clear(head)) is None:
            return None
        examples = [next((c for c in column.cells if not is_missing(c)), "") for column in head]
        fields = list(map(Field, self.positions, notations, examples))
        if (bulk := self.source.bulk(fields, layout.first_line, layout.width)) is None:
            return None
        body, columns = self._text(bulk.odd_rows)
        if self._notations_if_clear(columns) != notations:
            return None
        converted = np.array(body.lines, dtype=np.int64) - layout.first_line
        for values, column, notation in zip(bulk.columns, columns, notations, strict=True):
            values[converted] = column.values(notation)
        end = body.lines[-1] + 1 if body.lines else layout.first_line
        for span in self.options.skipped:
            body.left_out.update(dict.fromkeys(range(span.start, min(span.stop, end)), "skipped"))
        lines = range(layout.first_line, end)
        arrays = [values[: len(lines)] for values in bulk.columns]
        if holes := [line - lines.start for line in body.left_out if line in lines]:
            kept = np.delete(np.arange(lines.start, end), holes)
            return self._table([np.delete(values, holes) for values in arrays], kept, body)
        return self._table(arrays, lines, body)

    def _text(self, rows: Iterable[Row]) -> tuple[Body, list[TextColumn]]:
        body = sort_rows(rows, self.positions, self.source, self.layout, self.options)
        return body, [
            TextColumn(self.layout.name(k), cells, body.lines, self.source.unit, self.options)
            for k, cells in zip(self.positions, body.cells, strict=True)
        ]

    def _notations(self, columns: Sequence[TextColumn]) -> list[Notation]:
        def neighbours() -> Iterable[str]:
            if self.source.separator is not None:  # typed cells tell nothing about text cells
                yield from (row.cell(k) for row in self.layout.sample for k in self.layout.kinds)
                yield from (cell for column in columns for cell in column.cells)

        return [column.notation(neighbours(), self.source.usual_mark) for column in columns]

    def _notations_if_clear(self, columns: Sequence[TextColumn]) -> list[Notation] | None:
        try:
            return self._notations(columns)
        except InputError:
            return None  # the rows not yet seen may settle it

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

    def _table(self, arrays: Sequence[NDArray[Any]], lines: Lines, body: Body) -> Table:
        columns = {}
        marks = [read_number(mark.replace(",", "."), ".") for mark in self.options.na]
        sentinels = [float(mark.text) for mark in marks if mark]
        for key, position, values in zip(self.wanted, self.positions, arrays, strict=True):
            name = self.layout.name(position)
            if values.dtype.kind == "M" and not self.wanted[key].dates:
                raise InputError(f"Column {quoted(name)} holds dates, but {key} needs numbers.")
            if sentinels and values.dtype.kind == "f":
                values[np.isin(values, sentinels)] = np.nan
            columns[key] = Column(name, values)
        return Table(columns, lines, self._left_out(body), self.source.unit, self.source.sheet)

    def _left_out(self, body: Body) -> list[LeftOut]:
        skipped = {row.line: "skipped" for row in self.source.head if self.options.skips(row.line)}
        reasons: dict[str, list[int]] = {}
        for line, reason in sorted(
            (self.layout.heading.left_out | body.left_out | skipped).items()
        ):
            reasons.setdefault(reason, []).append(line)
        cells, sign = dict([*self.source.head, *body.footer]), self.source.separator or ", "

        def texts(lines: list[int]) -> list[str]:
            return [sign.join(filter(None, cells[line])) for line in lines]

        return [
            LeftOut(reason, np.array(found), texts(found) if reason in _JUDGED_BY_LOOK else ())
            for reason, found in reasons.items()
        ]
