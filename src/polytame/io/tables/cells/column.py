"""One column of text cells, turned into numbers, dates, durations or the codes of labels."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError, Message, Option, Phrase
from polytame.io.tables.cells.kinds import VALUES, Kind, Row, is_missing, is_number, kind_of, quoted
from polytame.io.tables.cells.numbers import Doubt, Reading, choose_mark, read_number
from polytame.io.tables.cells.times import choose_form, choose_order, read_date, read_duration
from polytame.io.tables.request import ReadOptions

NO_INTEGER = -(2**63)  # stands for a missing integer, and is NumPy's NaT
_CELLS_TO_JUDGE_BY = 200
_READERS: dict[Kind, Callable[[str, str], Reading | None]] = {
    Kind.NUMBER: read_number,
    Kind.DATE: read_date,
    Kind.DURATION: read_duration,
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,19}")
_PAST_MICROSECONDS = re.compile(r":\d\d[.,]\d{7}")
_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_WAYS_TO_SETTLE = {
    Kind.DATE: Message(
        "day and month cannot be told apart. Use ",
        Option("date_order", "dmy"),
        " for day first, ",
        Option("date_order", "mdy"),
        " for month first, or ",
        Option("date_order", "ymd"),
        " for year first.",
    ),
    Kind.NUMBER: Message(
        "it may hold a decimal mark or a thousands mark. Use ",
        Option("decimal", ","),
        " for decimal commas or ",
        Option("decimal", "."),
        " for decimal points.",
    ),
}


class AmbiguityError(InputError):
    """The cells seen do not tell how a column is written. More of them might."""


class Notation(NamedTuple):
    """How a column is written, and the NumPy type that holds it.

    `style` is the decimal mark, the order of dates or the form of durations. `unit` is the sign,
    such as %, or the zone that every cell has.
    """

    kind: Kind
    style: str = ""
    dtype: str = "f8"
    unit: str = ""


_LABELS = Notation(Kind.WORDS)


class Codes:
    """Numbers the labels of a column as they come. Those that print alike are one.

    NA and None may be a region and a treatment, so only a blank and the caller's marks are missing.
    """

    def __init__(self, marks: Iterable[str]) -> None:
        self.labels: list[str] = []
        self._codes = dict.fromkeys(("", *marks), np.nan)

    def of(self, cells: Sequence[str]) -> NDArray[np.float64]:
        codes = {cell: self._code(cell) for cell in dict.fromkeys(cells)}
        return np.fromiter(map(codes.get, cells), np.float64)

    def _code(self, cell: str) -> float:
        plain = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).split())
        code = self._codes.setdefault(plain, len(self.labels))
        if code == len(self.labels):
            self.labels.append(cell)
        elif cell == plain and isinstance(code, int):
            self.labels[code] = plain
        return code


@dataclass
class Field:
    """A chosen column, and what is known of how it is written.

    It has `codes` if it is read as text. `unit` is what its places are called: "line", "row" or
    "value". `cells_in` takes its text from rows, and `example` is its first filled cell.
    """

    name: str
    position: int
    unit: str
    options: ReadOptions
    cells_in: Callable[[Sequence[Row]], list[str]]
    may_be_text: bool = False
    codes: Codes | None = None
    notation: Notation = _LABELS
    example: str = ""

    def learn(self, rows: Sequence[Row], neighbours: Iterable[str], usual_mark: str | None) -> None:
        """Find how the column is written, with the table's other cells as evidence."""
        if not self.codes:
            self.notation = self._notation_of(rows, neighbours, usual_mark)
            self.example = next(filterfalse(self._lacks, self.cells_in(rows)), "")

    def is_surprised_by(self, rows: Sequence[Row]) -> bool:
        """Whether these cells alone would be read otherwise, as a late 1,234 may be."""
        if self.codes or all(map(self._lacks, self.cells_in(rows))):
            return False
        try:
            return self._notation_of(rows, (), ".") != self.notation
        except AmbiguityError:
            return True

    def values(self, rows: Sequence[Row]) -> tuple[NDArray[Any], InputError | None]:
        """Convert every cell, and give the refusal of the first that fails, which is left a gap."""
        if self.codes:
            return self.codes.of(self.cells_in(rows)), None
        kind, style, dtype, unit = self.notation
        read, values, fault = _READERS[kind], [], None
        for cell in self.cells_in(rows):
            reading = None if cell in self.options.na else read(cell, style)
            value = _stored(reading.value, dtype) if reading and reading.unit == unit else None
            if value is None and fault is None and not self._lacks(cell):
                fault = self._refusal(cell, rows)
            values.append(self.gap if value is None else value)
        return np.array(values, "f8" if dtype == "f8" else "i8").view(dtype), fault

    @property
    def gap(self) -> float:
        return math.nan if self.notation.dtype == "f8" else NO_INTEGER

    def _notation_of(
        self, rows: Sequence[Row], others: Iterable[str], usual: str | None
    ) -> Notation:
        filled = list(filterfalse(self._lacks, self.cells_in(rows)))
        kind = max(VALUES, key=Counter(map(kind_of, filled[:_CELLS_TO_JUDGE_BY])).__getitem__)
        if kind is Kind.NUMBER:
            style = self.options.decimal or choose_mark(filled, others, usual)
            dtype = "i8" if _are_long_integers(filled) else "f8"
        elif kind is Kind.DATE:
            style = self.options.date_order or choose_order(filled)
            dtype = "M8[ns]" if any(map(_PAST_MICROSECONDS.search, filled)) else "M8[us]"
        else:
            style, dtype = choose_form(filled, self.name), "m8[ns]"
        if isinstance(style, Doubt):
            _, place = self._located(style.cell, rows)
            raise AmbiguityError(f"{place} is ambiguous: ", _WAYS_TO_SETTLE[kind])
        readings = filter(None, (_READERS[kind](cell, style) for cell in filled))
        return Notation(kind, style, dtype, next(readings, Reading("")).unit)

    def _lacks(self, cell: str) -> bool:
        return cell in self.options.na or is_missing(cell)

    def _refusal(self, cell: str, rows: Sequence[Row]) -> InputError:
        line, place = self._located(cell, rows)
        message = f"{place} {_complaint(cell, self.notation)}."
        if self.unit == "value":
            return InputError(message)
        advice: list[Phrase] = [
            f" Correct it, or leave the {self.unit} out with ",
            Option("skip", line),
        ]
        if kind_of(cell) is Kind.WORDS:
            advice += ". If it marks a missing value, name it with ", Option("na", "MARK", quote="")
            if line == rows[0].line:
                advice += (
                    f". If the {self.unit} holds the column names, use ",
                    Option("header", line),
                )
        if self.may_be_text:
            option = Option("categorical", "COLUMN", quote="")
            advice += ". If the column holds categories, name it with ", option
        return InputError(message, *advice, ".")

    def _located(self, cell: str, rows: Sequence[Row]) -> tuple[int, str]:
        line = rows[self.cells_in(rows).index(cell)].line
        column = f", column {quoted(self.name)}" if self.name else ""
        return line, f"{self.unit.capitalize()} {line}{column}: {quoted(cell)}"


def _are_long_integers(cells: Sequence[str]) -> bool:
    """Whether int64 holds all the numbers, and float64 might not."""
    if not any(len(cell) > 15 and _INTEGER.fullmatch(cell) for cell in cells):
        return False
    numbers = list(filter(is_number, cells))
    largest = max(abs(int(n)) for n in numbers) if all(map(_INTEGER.fullmatch, numbers)) else 0
    return 2**53 < largest < 2**63


def _stored(reading: Any, dtype: str) -> float | None:
    """Decimal text or nanoseconds as an array of this type holds them, if it can."""
    if dtype == "f8":  # Python's float rounds correctly, however many digits there are
        return value if math.isfinite(value := float(reading)) else None
    whole = int(reading) // 1000 if dtype == "M8[us]" else int(reading)
    return whole if abs(whole) < 2**63 else None


def _complaint(cell: str, notation: Notation) -> str:
    kind = notation.kind
    if reading := _READERS[kind](cell, notation.style):
        if reading.unit == notation.unit:
            return f"is too large for {np.dtype(notation.dtype)}"
        if kind is Kind.DATE:
            return "mixes times with and without a zone"
        return "has another unit than the cells above"
    if kind is not Kind.NUMBER:
        return f"is not a valid {kind.value}"
    if is_number(cell):
        return f"is not a number with the column's decimal mark {notation.style!r}"
    return "is not a finite number" if "inf" in cell.lower() else "is not a number"


def gaps_masked(values: NDArray[Any]) -> NDArray[Any]:
    """Integers have no NaN, so their gaps become a mask."""
    has_gaps = values.dtype.kind == "i" and (values == NO_INTEGER).any()
    return np.ma.masked_equal(values, NO_INTEGER) if has_gaps else values
