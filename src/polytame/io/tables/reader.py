"""From a file to its wanted columns, read whole or in chunks."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.io.tables.cells.column import AmbiguityError, Field, gaps_masked
from polytame.io.tables.cells.kinds import Row
from polytame.io.tables.request import ReadOptions, Wanted
from polytame.io.tables.selection import Selection
from polytame.io.tables.sources.opening import open_source
from polytame.io.tables.table import LeftOut, Lines, Table, as_array, merged
from polytame.progress import progress

_AS_FOUND = ReadOptions()


class Reader(Selection):
    """The wanted columns of a file, which can be read as often as needed."""

    def whole(self, texts: bool = False) -> Table:
        """All the rows. With `texts`, each number's decimal text is kept too."""
        if self.source.is_large and not texts:
            with suppress(AmbiguityError):  # all the rows may settle what a sample does not
                return _finished(self._joined(self._with_progress()))
        return _finished(next(self.tables(in_bulk=False, texts=texts))[0])

    def chunks(self) -> Generator[Table, None, None]:
        """The rows in tables of bounded size."""
        for table in self._with_progress():
            yield _finished(table)

    def _with_progress(self) -> Iterator[Table]:
        with progress("Reading", 1.0) as advance:
            for table, share in self.tables(in_bulk=self.source.is_large):
                yield table
                advance(share)

    def _joined(self, tables: Iterable[Table]) -> Table:
        """Copy each chunk as it comes, so that its memory serves the next."""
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


def _finished(table: Table) -> Table:
    columns = {key: replace(c, values=gaps_masked(c.values)) for key, c in table.columns.items()}
    return replace(table, columns=columns)


def read_table(
    file: str | Path,
    wanted: Mapping[str, Wanted],
    options: ReadOptions = _AS_FOUND,
    texts: bool = False,
) -> Table:
    r"""Read columns of numbers, dates, durations or text from a file.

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
    with open_table(file, wanted, options) as reader:
        return reader.whole(texts)


@contextmanager
def open_table(
    file: str | Path, wanted: Mapping[str, Wanted], options: ReadOptions = _AS_FOUND
) -> Iterator[Reader]:
    """Find the columns as `read_table` does, to read them whole or in chunks."""
    with open_source(file, options) as source:
        yield Reader(source, wanted)


def read_values(texts: Sequence[str], options: ReadOptions = _AS_FOUND) -> NDArray[Any]:
    """Read typed numbers, dates or durations as one column.

    Examples
    --------
    >>> read_values(["-2", "1e-3"]).tolist()
    [-2.0, 0.001]
    """
    rows = [Row(place, [text.strip()]) for place, text in enumerate(texts, 1)]
    field = Field("", 0, "value", options, lambda rows: [row.cell(0) for row in rows])
    field.learn(rows, (), ".")
    values, fault = field.values(rows)
    if fault:
        raise fault
    return gaps_masked(values)
