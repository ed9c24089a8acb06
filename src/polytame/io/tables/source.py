"""What the reader needs of each file format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from polytame.io.tables.cells import Row
from polytame.io.tables.convert import Notation

HEAD_ROWS = 2000


class Field(NamedTuple):
    """A column to convert in bulk, with its first filled cell as a pattern."""

    position: int
    notation: Notation
    example: str


class Bulk(NamedTuple):
    """Values for every line from the first data row on, and the rows that need a closer look."""

    columns: list[NDArray[Any]]
    odd_rows: list[Row]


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
    """

    head: list[Row]
    unit = "row"
    names: list[str] | None = None
    sheet: str | None = None
    separator: str | None = None
    usual_mark: str | None = "."
    is_large = False

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row, from the top."""

    def bulk(self, fields: Sequence[Field], first_line: int, width: int) -> Bulk | None:
        """Convert the plain rows of a large file at once, or return None if that can't be done."""
        return None
