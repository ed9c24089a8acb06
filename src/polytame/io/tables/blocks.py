"""A large file as a series of tables, each of which takes little memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError
from polytame.io.tables.bulk import coded
from polytame.io.tables.cells import Kind, is_missing
from polytame.io.tables.convert import TextColumn
from polytame.io.tables.selection import Selection
from polytame.io.tables.source import Block, Field
from polytame.io.tables.table import LeftOut, Lines, Table, merged

_FOOTER_ROWS = 50


class UnsettledError(InputError):
    """A part of the file does not tell how numbers or dates are written. All of it might."""


class Blocks:
    """Gives each block's table and its share of the file, as often as it is iterated over."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        heads = selection.sorted(selection.layout.sample, at_end=False)[1]
        last = selection.layout.sample[-1].line
        scattered = selection.scattered
        self._evidence = [
            _joined(head, [row.cell(k) for row in scattered], [last] * len(scattered))
            for head, k in zip(heads, selection.positions, strict=True)
        ]
        try:
            self._notations = selection.notations(self._evidence)
        except InputError as error:
            raise UnsettledError(str(error)) from None
        self._examples = list(map(_first_filled, self._evidence))

    def __iter__(self) -> Iterator[tuple[Table, float]]:
        selection, layout = self._selection, self._selection.layout
        fields = [
            Field(k, notation, example.name if codes else "".join(example.cells))
            for k, notation, example, codes in zip(
                selection.positions, self._notations, self._examples, selection.codes, strict=True
            )
        ]
        if any(k + 1 in layout.clocks for k in selection.positions):
            fields = []  # a date and its time are put together row by row
        above = selection.left_out_above()
        for block in selection.source.blocks(fields, layout.first_line, layout.width):
            yield self._table(block, above), block.share
            above = []

    def _table(self, block: Block, left_out: list[LeftOut]) -> Table:
        selection, start = self._selection, block.lines.start
        skipped = np.zeros(len(block.lines), bool)
        for span in selection.options.skipped:
            skipped[max(span.start - start, 0) : max(span.stop - start, 0)] = True
        at_end = block.is_last or selection.options.last_line < block.lines.stop
        odd = block.odd
        if at_end:  # a row of totals, for one, converts as well as any other
            plain = np.flatnonzero(~(odd | skipped))
            odd[plain[-_FOOTER_ROWS:]] = True
        odd &= ~skipped
        body, columns = selection.sorted(block.rows(odd) if odd.any() else (), at_end)
        self._check_notations(columns)
        places = np.array(body.lines, dtype=np.int64) - start
        arrays = [self._values(block, k, column, places) for k, column in enumerate(columns)]
        kept = ~(odd | skipped)
        kept[places] = True
        lines: Lines = block.lines
        if kept[: (count := np.count_nonzero(kept))].all():
            arrays, lines = [values[:count] for values in arrays], lines[:count]
        else:
            arrays, lines = [values[kept] for values in arrays], np.flatnonzero(kept) + start
        left_out = left_out + selection.left_out(body.left_out, body.footer)
        if skipped.any():
            left_out.append(LeftOut.of("skipped", np.flatnonzero(skipped) + start))
        return selection.table(arrays, lines, merged(left_out))

    def _values(self, block: Block, k: int, odd: TextColumn, places: NDArray[Any]) -> NDArray[Any]:
        """Column k of the block, with the cells of the odd rows in their places."""
        codes, example = self._selection.codes[k], self._examples[k]
        if codes:
            exact = codes.of(odd.cells)
        else:  # the example shows which unit or kind of time the rest of the column has
            column = _joined(example, odd.cells, odd.lines)
            exact = column.values(self._notations[k])[len(example.cells) :]
        if block.columns is None:
            values = np.empty(len(block.lines), exact.dtype)
        else:
            values = coded(block.columns[k], codes) if codes else block.columns[k]
        values[places] = exact
        return values

    def _check_notations(self, columns: Sequence[TextColumn]) -> None:
        """A late 1,234 may put in doubt the decimal mark that the evidence suggested."""
        if not any(
            ("," if mark == "." else ".") in cell or not (example.cells or is_missing(cell))
            for column, (kind, mark), example in zip(
                columns, self._notations, self._examples, strict=True
            )
            if kind is Kind.NUMBER
            for cell in column.cells
        ):
            return
        pairs = zip(self._evidence, columns, strict=True)
        try:
            notations = self._selection.notations([_joined(a, b.cells, b.lines) for a, b in pairs])
        except InputError as error:
            raise UnsettledError(str(error)) from None
        if notations != self._notations:
            raise UnsettledError(
                "Later rows are written otherwise than the first ones. Say how, with "
                'decimal="," or decimal=".", or read the file whole.'
            )


def _joined(column: TextColumn, cells: Sequence[str], lines: Sequence[int]) -> TextColumn:
    return replace(column, cells=[*column.cells, *cells], lines=[*column.lines, *lines])


def _first_filled(column: TextColumn) -> TextColumn:
    filled = (k for k, cell in enumerate(column.cells) if not column.lacks(cell))
    k = next(filled, len(column.cells))
    return replace(column, cells=column.cells[k : k + 1], lines=column.lines[k : k + 1])
