"""What a caller asks of the reader."""

import re
from dataclasses import dataclass
from functools import cached_property

from polytame.errors import InputError

_NO_END = 10**15


@dataclass(frozen=True)
class Wanted:
    """One column to read.

    Attributes
    ----------
    column
        A name in any letter case, or a position from 1. None takes the next usable column.
    dates
        Whether the column may hold dates.
    lenient
        Whether the first usable column will do when none has that name and no other could be
        meant: the table has no header, or one usable column.
    text
        True reads the cells as labels, whatever they hold. None does so if they are words.
    """

    column: str | None = None
    dates: bool = False
    lenient: bool = False
    text: bool | None = False


@dataclass(frozen=True)
class ReadOptions:
    """Settle what a file leaves open. Whatever is not given is found from the file.

    Attributes
    ----------
    separator
        One character, ``"tab"`` or ``"space"``.
    decimal
        ``"."`` or ``","``.
    date_order
        ``"dmy"``, ``"mdy"`` or ``"ymd"``.
    header
        The line that holds the column names, or 0 for none.
    skip
        Lines to leave out, such as ``"1-3,17,40-"``.
    na
        Further marks for a missing value, such as ``"-999"``.
    sheet
        A workbook's sheet, by name or position from 1.
    encoding
        The name of a text encoding.
    """

    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: int | None = None
    skip: str = ""
    na: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None

    @cached_property
    def skipped(self) -> list[range]:
        """The line numbers that `skip` names."""
        spans = []
        for part in filter(None, self.skip.replace(" ", "").split(",")):
            match = re.fullmatch(r"(\d{1,15})(-(\d{0,15}))?", part)
            last = match and (int(match[3] or _NO_END) if match[2] else int(match[1]))
            if not match or not last or last < int(match[1]):
                raise InputError(f'{part!r} is not a range of lines. Write as in skip="1-3,17".')
            spans.append(range(int(match[1]), last + 1))
        return spans

    @property
    def last_line(self) -> int:
        """The line after which all are skipped."""
        return min((span.start - 1 for span in self.skipped if _NO_END in span), default=_NO_END)

    def skips(self, line: int) -> bool:
        """Whether the caller asked to leave this line out."""
        return bool(self.skip) and any(line in span for span in self.skipped)
