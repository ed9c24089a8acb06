"""What one cell's text looks like."""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from polytame.io.tables.cells.numbers import read_number
from polytame.io.tables.cells.times import is_date, read_duration


class Row(NamedTuple):
    """Cells without their padding, and the line on which they start."""

    line: int
    cells: list[str]

    def cell(self, position: int) -> str:
        """The text at this position; blank past the end of a short row."""
        return self.cells[position] if position < len(self.cells) else ""

    @property
    def lead(self) -> str:
        """The first cell that is not blank."""
        return next(filter(None, self.cells), "")


class Kind(Enum):
    """The sorts of cell. A slip is a failed attempt at a value."""

    MISSING = "missing"
    NUMBER = "number"
    DATE = "date"
    DURATION = "duration"
    SLIP = "slip"
    WORDS = "words"


VALUES = (Kind.NUMBER, Kind.DATE, Kind.DURATION)
ATTEMPTS = (*VALUES, Kind.SLIP)
COMMENT = re.compile(r"^\s*(?:#+|//|%(?:\s|$)|```|\$\$)\s*")

_MISSING = re.compile(
    r"|[-–—−]+|\*+|\?+|\.{1,3}|…|[-+]?nan|nat|n[./]?a\.?|n[./]?d\.?|k\.a\.|<na>|\\n|null|none|nil"
    r"|missing|\(blank\)|#(n/a|nv|div/0!|value!|wert!|ref!|bezug!|num!|zahl!|name\?|null!)",
    re.IGNORECASE,
)
# Begins as a number does, and holds one letter at most beside those mistaken for digits.
_SLIP = re.compile(
    r"[-+−<>~≈.,']*+ ?(?:\d|[OoIl][.,]\d)[\W\dOoIl_]*+[^\W\d]?[\W\dOoIl_]*+"
    r"|(?i:[-+−]?(?:inf|infinity|∞))"
    r"|[<>≤≥] ?[\w.]{1,6}"  # past a limit of detection, as in <LOD
)
_LOOKALIKES = str.maketrans("OoIl", "0011")


def is_missing(text: str) -> bool:
    """Whether the cell is blank or holds a usual mark for no value."""
    return _MISSING.fullmatch(text) is not None


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return bool(read_number(text, ".") or read_number(text, ","))


@lru_cache(1 << 14)
def kind_of(text: str) -> Kind:
    """Sort a cell by its look alone.

    Examples
    --------
    >>> [kind_of(cell).value for cell in ("1.234,5", "25:00:00", "3..2")]
    ['number', 'duration', 'slip']
    """
    if is_number(text):
        return Kind.NUMBER
    if is_missing(text):
        return Kind.MISSING
    if is_date(text):
        return Kind.DATE
    if read_duration(text, "h:mm"):
        return Kind.DURATION
    return Kind.SLIP if _SLIP.fullmatch(text) else Kind.WORDS


def is_mistyped(text: str) -> bool:
    """Whether the text is a number once each O is taken for 0, and each l or I for 1."""
    return is_number(text.translate(_LOOKALIKES))


def is_value(text: str) -> bool:
    """Whether the text is a number or a duration, or has the form of a date."""
    return kind_of(text) in VALUES


def is_words(text: str) -> bool:
    return kind_of(text) is Kind.WORDS


def opens_comment(text: str) -> bool:
    """Whether the text starts with a comment sign, which ``#N/A`` does not."""
    return COMMENT.match(text) is not None and not is_missing(text)


def quoted(text: str) -> str:
    """A file's text, cut short and escaped, for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
