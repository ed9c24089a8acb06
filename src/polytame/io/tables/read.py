"""From a file to its wanted columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from polytame.io.tables.convert import TextColumn
from polytame.io.tables.opening import open_source
from polytame.io.tables.reader import Reader
from polytame.io.tables.request import ReadOptions, Wanted
from polytame.io.tables.table import Table

_AS_FOUND = ReadOptions()


def read_table(
    file: str | Path,
    wanted: Mapping[str, Wanted],
    options: ReadOptions = _AS_FOUND,
    texts: bool = False,
) -> Table:
    r"""Read columns of numbers, dates or text from a file.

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
    """Find the columns as `read_table` does, to read them whole or in blocks."""
    with open_source(file, options) as source:
        yield Reader(source, wanted, options)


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
