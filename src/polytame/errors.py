"""The errors and warnings that polytame raises, and the phrases that their messages are made of.

A message keeps its options and rows apart from its text, so that programs can read them and the
command line can write them in its own way. Pass them as arguments, never through an f-string:

>>> error = InputError("y is NaN in ", RowIndex(3), ". Use ", Option("missing", "drop"), ".")
>>> print(error)
y is NaN in row 3 (counting from 0). Use missing="drop".
>>> error.row, error.option
(3, 'missing')
"""

import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple, Self, SupportsInt, TypeVar

_PACKAGE_FOLDER = str(Path(__file__).parent)
_FROM_ZERO = " (counting from 0)"
_Kind = TypeVar("_Kind")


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


class RowIndex(NamedTuple):
    """An index into the arrays that the user gave."""

    position: SupportsInt
    noun: str = "row"
    remark: str = _FROM_ZERO

    def __str__(self) -> str:
        return f"{self.noun} {self.position}{self.remark}"


class PartIndex(NamedTuple):
    """The batch, partition or column of curves that the rest of a message is about."""

    label: str
    position: int

    def __str__(self) -> str:
        return f"{self.label} {self.position}{_FROM_ZERO}: "


Phrase = str | Option | RowIndex | PartIndex


class Message(str):
    """Text for Python's users, which remembers the phrases that it was joined from."""

    phrases: tuple[Phrase, ...]

    def __new__(cls, *phrases: Phrase) -> Self:
        message = super().__new__(cls, "".join(map(str, phrases)))
        nested = (phrase.phrases if isinstance(phrase, Message) else [phrase] for phrase in phrases)
        message.phrases = tuple(phrase for group in nested for phrase in group)
        return message


class _Described(Exception):
    """An exception made of the phrases of a message."""

    def __init__(self, *phrases: Phrase) -> None:
        self.message = Message(*phrases)
        super().__init__(str(self.message))

    def __reduce__(self) -> tuple[Any, ...]:
        # Without calling `__init__`, whose arguments a subclass may change.
        return type(self).__new__, (type(self), *self.args), vars(self)

    def _first(self, kind: type[_Kind]) -> _Kind | None:
        return next((each for each in self.message.phrases if isinstance(each, kind)), None)

    @property
    def option(self) -> str | None:
        """The first keyword argument named: the one at fault, or else one that is a way out."""
        return found.name if (found := self._first(Option)) else None

    @property
    def row(self) -> int | None:
        """The index of the row at fault, within its `part` if there is one."""
        return int(found.position) if (found := self._first(RowIndex)) else None

    @property
    def part(self) -> int | None:
        """The index of the batch, the Dask partition or the column of `fit_many` at fault."""
        return found.position if (found := self._first(PartIndex)) else None


class PolytameError(_Described):
    """Base of every error that polytame raises on purpose."""


class InputError(PolytameError, ValueError):
    """The data, the options or a file cannot be used as given."""


class PolytameWarning(_Described, UserWarning):
    """Base of every warning that polytame gives."""


def warn(*phrases: Phrase) -> None:
    """Warn at the caller's own line, however deep inside the package the cause lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(PolytameWarning(*phrases), stacklevel=level)
