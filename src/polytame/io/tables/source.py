"""What the reader needs of each file format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytame.io.tables.cells import Row
from polytame.io.tables.convert import Notation

HEAD_ROWS = 2000
SCATTERED_ROWS = 100


class Field(NamedTuple):
    """A column to convert in bulk. `example` is its first filled cell or, for text, its name."""

    position: int
    notation: Notation
    example: str


class Block(NamedTuple):
    """Some lines of a large file.

    `columns` has each field's values, or a Polars series of its text, for every line. It is None
    if nothing could be converted. `odd` flags the lines that need a closer look, and `rows` gives
    the cells of those that a mask flags. `share` is the block's part of the file.
    """

    lines: range
    columns: list[Any] | None
    odd: NDArray[np.bool_]
    rows: Callable[[NDArray[np.bool_]], list[Row]]
    share: float
    is_last: bool


class Source(ABC):
    """Rows of text cells.

    Attributes
    ----------
    head
        The first `HEAD_ROWS` rows, from which the layout is found.
    names
        Column names, in a format that stores them apart from the rows.
    separator
        What parts the cells, in a text file.
    usual_mark
        The decimal mark to assume when the cells leave it open.
    expected_rows
        About how many rows a large file has.
    """

    head: list[Row]
    unit = "row"
    names: list[str] | None = None
    sheet: str | None = None
    separator: str | None = None
    usual_mark: str | None = "."
    is_large = False
    expected_rows = 0

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row, from the top."""

    def scattered(self) -> list[Row]:
        """A few rows from all over a large file, whose lines are not known."""
        return []

    def blocks(self, fields: Sequence[Field], first_line: int, width: int) -> Iterator[Block]:
        """The lines of a large file from the first data row on, with the plain ones converted."""
        return iter(())
