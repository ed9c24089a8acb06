"""The chosen columns of a source, and the one way from a chunk of its lines to a `Table`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError, Option
from polytame.io.tables.cells.column import AmbiguityError, Codes, Field
from polytame.io.tables.cells.kinds import Kind, Row, is_value, quoted
from polytame.io.tables.cells.numbers import read_number
from polytame.io.tables.layout.blocks import BlockFinder
from polytame.io.tables.layout.body import RowSorter
from polytame.io.tables.layout.choosing import choose_columns, option_of
from polytame.io.tables.layout.shape import find_layout, holds_words
from polytame.io.tables.request import Wanted
from polytame.io.tables.sources.source import Portion, Source
from polytame.io.tables.sources.splitting import COMMA_AND_SPACE, DECIMALS
from polytame.io.tables.table import Column, LeftOut, Lines, Table, as_array, merged

_JUDGED_BY_LOOK = ("title", "units", "footer")
_FOOTER_ROWS = 50
_FEWEST_COUNTED = 4  # rows; a smaller size is too often matched by chance


class Selection:
    """One source, with its layout found and its columns chosen."""

    def __init__(self, source: Source, wanted: Mapping[str, Wanted]) -> None:
        self.source, self.options = source, source.options
        text = any(want.text is not False for want in wanted.values())
        self.layout = layout = find_layout(source, self.options, text)
        self._sample = [*layout.sample, *source.further_rows()]
        positions = choose_columns(layout, wanted, self._sample)
        self.wanted = wanted = {key: wanted[key] for key in positions}
        self._check_commas([k for key, k in positions.items() if wanted[key].column is None])
        # A column that is wanted both as text and as whatever it holds is text.
        labelled = [positions[key] for key, want in wanted.items() if want.text]
        self.fields: dict[str, Field] = {}
        for key, k in positions.items():
            cells_in, may_be_text = partial(layout.cells, position=k), wanted[key].text is None
            if may_be_text and holds_words(cells_in(self._sample), self.options):
                labelled.append(k)
            field = Field(layout.name(k), k, source.unit, self.options, cells_in, may_be_text)
            if k in labelled and wanted[key].text is not False:
                field.codes = Codes(self.options.na)
            self.fields[key] = field
        numeric = [field.position for field in self.fields.values() if not field.codes]
        self._sort = RowSorter(source, layout, numeric, labelled)

    def tables(self, in_bulk: bool, texts: bool = False) -> Iterator[tuple[Table, float]]:
        """Each chunk's table and its share of the file. Unless `in_bulk`, the file is one chunk."""
        source, layout, options = self.source, self.layout, self.options
        above = np.flatnonzero(options.skips(np.arange(1, layout.first_line))) + 1
        left_out = self._account(layout.heading.left_out, source.head, above)
        blocks = BlockFinder(source, is_curve={"x", "y"} <= set(self.wanted))
        count = 0
        for chunk in self._chunks(in_bulk):
            start, skipped = chunk.lines.start, np.zeros_like(chunk.odd)
            if options.skip:  # numbering every line would slow a plain file
                skipped = options.skips(as_array(chunk.lines))
            at_end = chunk.is_last or options.last_line < chunk.lines.stop
            kept = ~(chunk.odd | skipped)
            if at_end:  # a row of totals, for one, converts as well as any other
                kept[np.flatnonzero(kept)[-_FOOTER_ROWS:]] = False
            odd = ~(kept | skipped)
            rows = chunk.rows(odd) if odd.any() else []
            body = self._sort(rows, at_end)
            if in_bulk:
                self._confirm_notations(body.data)
            else:
                end = min(body.headings, default=chunk.lines.stop)
                self._learn_notations([row for row in body.data if row.line < end] or body.data)
            places = np.array([row.line for row in body.data], np.int64) - start
            kept[places] = True
            arrays, fault = self._arrays(chunk, body.data, places)
            blocks.add(body, start, kept, arrays)
            if fault or chunk.is_last:  # a fault may be the heading of another table
                blocks.check()
            if fault:
                raise fault
            count += int(np.count_nonzero(kept))
            if chunk.is_last:
                self._check_first_row(count - 1)
            left_out += self._account(body.left_out, rows, np.flatnonzero(skipped) + start)
            table = self._table(arrays, chunk.lines, kept, merged(left_out))
            for key, field in self.fields.items():
                if texts and field.notation.kind is Kind.NUMBER:
                    cells = field.cells_in(body.data)
                    numbers = (read_number(cell, field.notation.style) for cell in cells)
                    decimals = np.array([n.value if n else "nan" for n in numbers], object)
                    table.columns[key] = replace(table.columns[key], texts=decimals)
            yield table, chunk.share
            left_out = []

    def _chunks(self, in_bulk: bool) -> Iterable[Portion]:
        layout, fields = self.layout, list(self.fields.values())
        if not in_bulk:
            rows = list(self.source.rows())
            return [Portion.unconverted(rows, range(layout.first_line, rows[-1].line + 1))]
        self._learn_notations(self._sort(self._sample, at_end=False).data)
        if any(field.position + 1 in layout.clocks for field in fields):
            fields = []  # a date and its time are put together row by row
        return self.source.chunks(fields, layout.first_line, layout.width)

    def _learn_notations(self, rows: Sequence[Row]) -> None:
        separator = self.source.separator
        for field in self.fields.values():
            # Without a separator the cells are typed, and tell nothing about those that hold text.
            neighbours = (row.cell(k) for row in rows for k in self.layout.kinds if separator)
            field.learn(rows, neighbours, None if separator == ";" else ".")

    def _confirm_notations(self, rows: list[Row]) -> None:
        fields = self.fields.values()
        if any(field.is_surprised_by(rows) for field in fields):
            before = [field.notation for field in fields]
            self._learn_notations(self._sort(self._sample, at_end=False).data + rows)
            if [field.notation for field in fields] != before:
                raise AmbiguityError(
                    "Later rows are written otherwise than the first ones. Say how, with ",
                    Option("decimal", ","),
                    " or ",
                    Option("decimal", "."),
                    ", or read the file whole with --no-stream.",
                )

    def _arrays(
        self, chunk: Portion, rows: Sequence[Row], places: NDArray[Any]
    ) -> tuple[dict[str, NDArray[Any]], InputError | None]:
        """Each column's value on every line, with the odd rows in their places, and any fault."""
        marks = filter(None, (read_number(mark.replace(",", "."), ".") for mark in self.options.na))
        sentinels = [float(mark.value) for mark in marks]
        arrays, first_fault = {}, self._sort.surplus(rows)
        for k, (key, field) in enumerate(self.fields.items()):
            odd, fault = field.values(rows)
            values = chunk.columns[k] if chunk.columns else np.zeros(len(chunk.lines), odd.dtype)
            values[places] = odd
            if sentinels and field.notation.kind is Kind.NUMBER:
                values[np.isin(values, sentinels)] = field.gap
            arrays[key], first_fault = values, first_fault or fault
        return arrays, first_fault

    def _table(
        self, arrays: dict[str, Any], span: range, kept: NDArray[Any], left_out: list[LeftOut]
    ) -> Table:
        count, columns, layout = np.count_nonzero(kept), {}, self.layout
        rows = slice(count) if kept[:count].all() else kept
        lines: Lines = span[rows] if isinstance(rows, slice) else np.flatnonzero(kept) + span.start
        for key, field in self.fields.items():
            if arrays[key].dtype.kind in "Mm" and not self.wanted[key].dates:
                held = f"{quoted(field.name)} holds {field.notation.kind.value}s"
                raise InputError(f"Column {held}, but {option_of(key)} needs numbers.")
            labels = field.codes.labels if field.codes else None
            columns[key] = Column(field.name, arrays[key][rows], labels=labels)
        by_default = any(want.column is None for want in self.wanted.values())
        chosen = {field.position for field in self.fields.values()}
        others = [layout.name(k) for k in layout.kinds if by_default and k not in chosen]
        return Table(columns, lines, left_out, self.source.unit, self.source.sheet, others)

    def _account(
        self, reasons: Mapping[int, str], rows: Iterable[Row], skipped: NDArray[Any]
    ) -> list[LeftOut]:
        """Gather lines by their reason, and quote the `rows` that were judged by their look."""
        cells, sign = dict(rows), self.source.separator or ", "
        account = [LeftOut.of("skipped", skipped)] if len(skipped) else []
        for reason in set(reasons.values()):
            lines = sorted(line for line in reasons if reasons[line] == reason)
            texts = [sign.join(filter(None, cells[k])) for k in lines if reason in _JUDGED_BY_LOOK]
            account.append(LeftOut.of(reason, np.array(lines), texts))
        return account

    def _check_first_row(self, rows_below: int) -> None:
        """Refuse to take the table's size for its first point, unless x steps evenly from it."""
        layout = self.layout
        if layout.heading.names or self.options.header is not None or rows_below < _FEWEST_COUNTED:
            return
        size = [str(rows_below), str(layout.width)]
        if list(filter(None, layout.sample[0].cells)) != size:
            return
        x = [read_number(row.cell(0), ".") for row in layout.sample[:4]]
        steps = np.diff([float(number.value) if number else np.nan for number in x])
        if not np.allclose(steps, steps[0]):
            raise InputError(
                f"{self.source.unit.capitalize()} {layout.first_line} may give the table's size, "
                f"{rows_below} rows of {layout.width} columns. Leave it out with ",
                Option("skip", layout.first_line),
                ", or use ",
                Option("header", 0),
                " if it is data.",
            )

    def _check_commas(self, by_default: Sequence[int]) -> None:
        """Refuse to take the 5 of 0,5 for a column when no header says that it is one."""
        source, layout = self.source, self.layout
        is_settled = self.options.separator or self.options.decimal == "." or layout.heading.names
        if source.separator != "," or is_settled or source.is_padded(layout.first_line):
            return
        rows = [row for row in layout.sample if any(row.cells[1:]) and is_value(row.cells[0])]
        if layout.width % 2 and (split := _split_decimal(rows, by_default)):
            raise InputError(
                f"{quoted(split)} may be one number or two. If it has a decimal comma, save the "
                "file with semicolons or tabs between its columns. Use ",
                Option("separator", ","),
                " if every comma parts two columns.",
            )
        texts = [",".join(row.cells) for row in rows]
        if layout.width == 2:
            is_doubtful = len(self.wanted) == 1 and all(read_number(text, ",") for text in texts)
        else:
            is_doubtful = all(map(DECIMALS.fullmatch, texts)) and _may_hold_decimals(rows)
        if rows and is_doubtful:
            raise InputError(
                f"{quoted(','.join(rows[0].cells[:2]))} may be one number or two. Use ",
                Option("separator", COMMA_AND_SPACE),
                " if the numbers have decimal commas, or ",
                Option("separator", ","),
                " if every comma parts two columns.",
            )


def _split_decimal(rows: Sequence[Row], positions: Sequence[int]) -> str | None:
    """Such as 1,05: whole numbers in a chosen column, then digits of one length, padded with 0."""
    for k in positions:
        pairs = [f"{row.cell(k)},{row.cell(k + 1)}" for row in rows]
        is_even = len({len(row.cell(k + 1)) for row in rows}) == 1
        padded = next((pair for pair in pairs if ",0" in pair), None)
        if padded and is_even and all(re.fullmatch(r"[-+]?\d+,\d\d+", pair) for pair in pairs):
            return padded
    return None


def _may_hold_decimals(rows: Sequence[Row]) -> bool:
    """Whether every second column has one length, or no trailing zeros, as decimals have."""
    columns = list(zip(*(row.cells for row in rows), strict=False))
    steps = np.diff(np.array(columns[:2], float))
    is_curve = all(all(step > 0) or all(step < 0) for step in steps)  # decimals would wrap round
    return not is_curve and all(
        len(set(map(len, cells))) == 1 or not any(re.search(r"\d0$", cell) for cell in cells)
        for cells in columns[1::2]
    )
