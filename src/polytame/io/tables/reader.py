"""An open table, read whole or in blocks."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.io.tables.cells import Kind
from polytame.io.tables.selection import Selection
from polytame.io.tables.table import LeftOut, Lines, Table, as_array, merged
from polytame.progress import progress


class Reader(Selection):
    """The wanted columns of a file, which can be read as often as needed."""

    def whole(self, texts: bool = False) -> Table:
        """All the rows. With `texts`, each number's decimal text is kept too."""
        if texts or not self.source.is_large:
            return self._row_by_row(texts)
        from polytame.io.tables.blocks import UnsettledError

        try:
            return self._joined(self.blocks("Reading"))
        except UnsettledError:
            return self._row_by_row(texts)

    def blocks(self, label: str) -> Generator[Table, None, None]:
        """The rows in tables of bounded size, with a progress bar of this label."""
        if not self.source.is_large:
            yield self._row_by_row(texts=False)
            return
        from polytame.io.tables.blocks import Blocks

        with progress(label, 1.0) as advance:
            for table, share in Blocks(self):
                yield table
                advance(share)

    def _row_by_row(self, texts: bool) -> Table:
        body, columns = self.sorted(self.source.rows())
        notations = self.notations(columns)
        values = [
            codes.of(column.cells) if codes else column.values(notation)
            for column, notation, codes in zip(columns, notations, self.codes, strict=True)
        ]
        left_out = merged(self.left_out_above() + self.left_out(body.left_out, body.footer))
        table = self.table(values, np.array(body.lines, dtype=np.int64), left_out)
        for key, column, (kind, mark) in zip(self.wanted, columns, notations, strict=True):
            if texts and kind is Kind.NUMBER:
                decimals = np.array(column.decimals(mark), dtype=object)
                table.columns[key] = replace(table.columns[key], texts=decimals)
        return table

    def _joined(self, tables: Iterable[Table]) -> Table:
        """Copy each block as it comes, so that its memory serves the next."""
        arrays: dict[str, NDArray[Any]] = {}
        left_out: list[LeftOut] = []
        lines, size = [], 0
        for table in tables:
            end = size + len(table.lines)
            for key, column in table.columns.items():
                held = arrays.setdefault(key, np.empty(0, column.values.dtype))
                if end > len(held):  # pages that are never written cost nothing
                    arrays[key] = np.empty(2 * max(end, self.source.expected_rows), held.dtype)
                    arrays[key][:size] = held[:size]
                arrays[key][size:end] = column.values
            lines.append(table.lines)
            size, left_out = end, merged([*left_out, *table.left_out])
        columns = {key: replace(c, values=arrays[key][:size]) for key, c in table.columns.items()}
        return replace(table, columns=columns, lines=_in_one(lines, size), left_out=left_out)


def _in_one(parts: list[Lines], size: int) -> Lines:
    filled = [part for part in parts if len(part)] or [range(1, 2)]
    first = int(filled[0][0])
    if not size or filled[-1][-1] - first == size - 1:
        return range(first, first + size)
    return np.concatenate(list(map(as_array, filled)))
