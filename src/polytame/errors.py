"""The errors and warnings that polytame raises, and the pieces that their messages are made of.

A message keeps its options and rows apart from its text, so that programs can read them and the
command line can write them in its own way. Pass them as arguments, never through an f-string:

>>> error = InputError("y is NaN in ", Row(3), ". Use ", Option("missing", "drop"), ".")
>>> print(error)
y is NaN in row 3 (counting from 0). Use missing="drop".
>>> error.row, error.option
(3, 'missing')
"""

import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple, Self, SupportsInt

_PACKAGE_FOLDER = str(Path(__file__).parent)
_FROM_ZERO = " (counting from 0)"


class Option(NamedTuple):
    """A keyword argument: its name alone, or with a value.

    A tuple is the two ends of a range. A placeholder, such as NAME, takes an empty `quote`.
    """

    name: str
    value: str | float | list[int] | tuple[str, str] | None = None
    quote: str = '"'

    def __str__(self) -> str:
        match self.value:
            case None:
                return self.name
            case str(text):
                return f"{self.name}={self.quote}{text}{self.quote}"
            case float(number):
                return f"{self.name}={number:g}"
            case tuple(ends):
                return f"{self.name}=({', '.join(ends)})"
        return f"{self.name}={self.value}"


class Row(NamedTuple):
    """An index into the arrays that the user gave."""

    position: SupportsInt
    noun: str = "row"
    remark: str = _FROM_ZERO

    def __str__(self) -> str:
        return f"{self.noun} {self.position}{self.remark}"


class Part(NamedTuple):
    """The batch, partition or column of curves that the rest of a message is about."""

    label: str
    position: int

    def __str__(self) -> str:
        return f"{self.label} {self.position}{_FROM_ZERO}: "


Piece = str | Option | Row | Part


class Message(str):
    """Text for Python's users, which remembers the pieces that it was joined from."""

    pieces: tuple[Piece, ...]

    def __new__(cls, *pieces: Piece) -> Self:
        message = super().__new__(cls, "".join(map(str, pieces)))
        nested = (piece.pieces if isinstance(piece, Message) else [piece] for piece in pieces)
        message.pieces = tuple(piece for group in nested for piece in group)
        return message


class _Described(Exception):
    """An exception made of the pieces of a message."""

    def __init__(self, *pieces: Piece) -> None:
        self.message = Message(*pieces)
        super().__init__(str(self.message))

    def __reduce__(self) -> tuple[Any, ...]:
        # Without calling `__init__`, whose arguments a subclass may change.
        return type(self).__new__, (type(self), *self.args), vars(self)

    @property
    def option(self) -> str | None:
        """The first keyword argument named: the one at fault, or else one that is a way out."""
        return next((p.name for p in self.message.pieces if isinstance(p, Option)), None)

    @property
    def row(self) -> int | None:
        """The index of the row at fault, within its `part` if there is one."""
        return next((int(p.position) for p in self.message.pieces if isinstance(p, Row)), None)

    @property
    def part(self) -> int | None:
        """The index of the batch, the Dask partition or the column of `fit_many` at fault."""
        return next((p.position for p in self.message.pieces if isinstance(p, Part)), None)


class PolytameError(_Described):
    """Base of every error that polytame raises on purpose."""


class InputError(PolytameError, ValueError):
    """The data, the options or a file cannot be used as given."""


class PolytameWarning(_Described, UserWarning):
    """Base of every warning that polytame gives."""


def warn(*pieces: Piece) -> None:
    """Warn at the caller's own line, however deep inside the package the cause lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(PolytameWarning(*pieces), stacklevel=level)
