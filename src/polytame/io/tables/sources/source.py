"""What the reader needs of each file format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytame.io.tables.cells.column import Field
from polytame.io.tables.cells.kinds import Row
from polytame.io.tables.request import ReadOptions

HEAD_ROWS = 2000
SCATTERED_ROWS = 100


class Portion(NamedTuple):
    """Some lines of a file, which are the `share` of it.

    `columns` has each field's values for every line, or is None if nothing was converted.
    `odd` flags the lines that need a closer look, and `rows` gives the
    cells of those that a mask flags.
    """

    lines: range
    columns: list[Any] | None
    odd: NDArray[np.bool_]
    rows: Callable[[NDArray[np.bool_]], list[Row]]
    share: float = 1.0
    is_last: bool = True

    @classmethod
    def unconverted(cls, rows: Sequence[Row], lines: range) -> "Portion":
        def flagged(flags: NDArray[np.bool_]) -> list[Row]:
            return [row for row in rows if row.line in lines and flags[row.line - lines.start]]

        return cls(lines, None, np.ones(len(lines), bool), flagged)


class Source(ABC):
    """Rows of text cells.

    Attributes
    ----------
    names
        Column names, in a format that stores them apart from the rows.
    separator
        What parts the cells, in a text file.
    expected_rows
        About how many rows a large file has.
    """

    options: ReadOptions
    unit = "row"
    names: list[str] | None = None
    sheet: str | None = None
    separator: str | None = None
    is_large = False
    expected_rows = 0

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row, from the top."""

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not skipped, from which the layout is found."""
        return self.options.first_kept(self.rows(), HEAD_ROWS)

    def further_rows(self) -> list[Row]:
        """Rows past the head, as evidence. Those of a large file might be skipped ones."""
        if not self.is_large:
            return [row for row in self.rows() if not self.options.skips(row.line)][HEAD_ROWS:]
        skips_later = any(span.stop > self.head[-1].line for span in self.options.skipped)
        return [] if skips_later or len(self.head) < HEAD_ROWS else self.scattered()

    def is_padded(self, first_line: int) -> bool:
        """Whether blanks stand around the cells of a text file, in the head from this line on."""
        return False

    def scattered(self) -> list[Row]:
        """A few rows from all over a large file, whose lines are not known."""
        return []

    def chunks(self, fields: Sequence[Field], first_line: int, width: int) -> Iterator[Portion]:
        """The lines of a large file from the first data row on, with the plain ones converted."""
        return iter(())
