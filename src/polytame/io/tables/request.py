"""What a caller asks of the reader."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Any, TypeVar

from polytame.errors import InputError, Message, Option
from polytame.io.tables.cells.kinds import Kind, kind_of

Numbered = TypeVar("Numbered", bound=tuple[int, Any])

SPLIT_OTHERWISE = Message(
    " If the cells were not split as they should be, name the sign between them with ",
    Option("separator", "SIGN", quote=""),
    ".",
)
_NO_END = 10**15


@dataclass(frozen=True)
class Wanted:
    """One column to read.

    Attributes
    ----------
    column
        A name in any letter case, or a position from 1. None takes the next usable column.
    dates
        Whether the column may hold dates or durations.
    lenient
        Whether the first usable column will do when none has that name and no other could be
        meant: the table has no header, or one usable column.
    text
        True reads the cells as labels, whatever they hold. None does so if they are words.
    other
        The name of a column that will not do: the model's other variable.
    optional
        Whether to go on without it, if no column has that name.
    """

    column: str | None = None
    dates: bool = False
    lenient: bool = False
    text: bool | None = False
    other: str | None = None
    optional: bool = False


@dataclass(frozen=True)
class ReadOptions:
    """Settle what a file leaves open, as the options of these names do in docs/files.md."""

    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: int | None = None
    skip: str = ""
    na: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    pool: bool = False

    @cached_property
    def skipped(self) -> list[range]:
        """The line numbers that `skip` names."""
        spans = []
        for part in filter(None, self.skip.replace(" ", "").split(",")):
            match = re.fullmatch(r"(\d{1,15})(-(\d{0,15}))?", part)
            last = match and (int(match[3] or _NO_END) if match[2] else int(match[1]))
            if not match or not last or last < int(match[1]):
                raise InputError(
                    f"{part!r} is not a range of lines. Write as in ", Option("skip", "1-3,17"), "."
                )
            spans.append(range(int(match[1]), last + 1))
        return spans

    @property
    def last_line(self) -> int:
        """The line after which all are skipped."""
        return min((span.start - 1 for span in self.skipped if _NO_END in span), default=_NO_END)

    def kind_of(self, cell: str) -> Kind:
        """The kind of a cell, where the caller's marks are missing values too."""
        return Kind.MISSING if cell in self.na else kind_of(cell)

    def skips(self, lines: Any) -> Any:
        """Whether the caller asked to leave this line out, or each in an array of lines."""
        flags = lines < 0
        for span in self.skipped:
            flags |= (span.start <= lines) & (lines < span.stop)
        return flags

    def first_kept(self, lines: Iterable[Numbered], count: int) -> list[Numbered]:
        """The first of these numbered lines that are not skipped."""
        last = self.last_line
        lines = takewhile(lambda line: line[0] <= last, lines)
        return list(islice((line for line in lines if not self.skips(line[0])), count))
