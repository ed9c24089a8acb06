"""One column of text cells, turned into numbers, dates or the codes of labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError
from polytame.io.tables.cells import Kind, is_missing, is_number, kind_of, quoted
from polytame.io.tables.dates import choose_order, read_date
from polytame.io.tables.numbers import Doubt, choose_mark, read_number
from polytame.io.tables.request import ReadOptions

_CELLS_TO_JUDGE_BY = 200


class Notation(NamedTuple):
    """How a column is written: numbers with a decimal mark, dates in an order, or words."""

    kind: Kind
    style: str


LABELS = Notation(Kind.WORDS, "")


class Codes:
    """Numbers the labels of a column as they come.

    NA and None may be a region and a treatment, so only a blank and the caller's marks are missing.
    """

    def __init__(self, marks: Iterable[str]) -> None:
        self.labels: list[str] = []
        self._codes = dict.fromkeys(("", *marks), np.nan)

    def of(self, cells: Iterable[str]) -> NDArray[np.float64]:
        return np.fromiter(map(self._code, cells), np.float64)

    def _code(self, cell: str) -> float:
        if cell not in self._codes:
            self._codes[cell] = len(self.labels)
            self.labels.append(cell)
        return self._codes[cell]


@dataclass(frozen=True)
class TextColumn:
    """A column's cells as written, and where they stand. `unit` is "line", "row" or "value"."""

    name: str
    cells: Sequence[str]
    lines: Sequence[int]
    unit: str
    options: ReadOptions
    may_be_text: bool = False

    def notation(self, neighbours: Iterable[str], usual_mark: str | None) -> Notation:
        """Find how the column is written, with the table's other cells as evidence."""
        filled = [cell for cell in self.cells if not self.lacks(cell)]
        kinds = Counter(map(kind_of, filled[:_CELLS_TO_JUDGE_BY]))
        if kinds[Kind.DATE] > kinds[Kind.NUMBER]:
            order = self.options.date_order or choose_order(filled)
            if isinstance(order, Doubt):
                raise self._refusal(
                    order.cell,
                    "is ambiguous: day and month cannot be told apart. Use "
                    'date_order="dmy" for day first, date_order="mdy" for month first, '
                    'or date_order="ymd" for year first.',
                )
            return Notation(Kind.DATE, order)
        mark = self.options.decimal or choose_mark(filled, neighbours, usual_mark)
        if isinstance(mark, Doubt):
            raise self._refusal(
                mark.cell,
                "is ambiguous: it may hold a decimal mark or a thousands mark. "
                'Use decimal="," for decimal commas or decimal="." for decimal points.',
            )
        return Notation(Kind.NUMBER, mark)

    def values(self, notation: Notation) -> NDArray[Any]:
        """Convert every cell; a missing one becomes NaN or NaT."""
        if notation.kind is Kind.DATE:
            return self._dates(notation.style)
        # Python's float rounds correctly, however many digits there are.
        values = np.array([float(text) for text in self.decimals(notation.style)])
        if np.isinf(values).any():
            cell = self.cells[np.isinf(values).argmax()]
            raise self._refusal(cell, "is too large: the limit is about 1.8e308.")
        return values

    def decimals(self, mark: str) -> list[str]:
        """Each cell as plain decimal text with all of its digits, or "nan"."""
        texts, unit = [], None
        for cell in self.cells:
            number = None if cell in self.options.na else read_number(cell, mark)
            if number is None:
                self._require_missing(cell, _why_not_a_number(cell, mark))
                texts.append("nan")
                continue
            if unit is not None and number.unit != unit:
                raise self._refusal(cell, "has another unit than the cells above. Use one unit.")
            unit = number.unit
            texts.append(number.text)
        return texts

    def _dates(self, order: str) -> NDArray[np.datetime64]:
        values, zoned = [], None
        for cell in self.cells:
            moment = None if cell in self.options.na else read_date(cell, order)
            if moment is None:
                self._require_missing(cell, "is not a valid date")
            elif zoned is not None and moment.zoned != zoned:
                raise self._refusal(cell, "mixes times with and without a zone. Use one form.")
            else:
                zoned = moment.zoned
            values.append(moment.value if moment else None)
        return np.array(values, dtype="datetime64[us]")

    def lacks(self, cell: str) -> bool:
        """Whether the cell marks a missing value."""
        return cell in self.options.na or is_missing(cell)

    def _require_missing(self, cell: str, complaint: str) -> None:
        if self.lacks(cell):
            return
        if self.unit == "value":
            raise self._refusal(cell, f"{complaint}.")
        line = self.lines[self.cells.index(cell)]
        way_out = f"Correct it, or leave the {self.unit} out with skip={line}."
        if kind_of(cell) is Kind.WORDS:
            way_out += " If it marks a missing value, name it with na=MARK."
            if line == self.lines[0]:
                way_out += f" If the {self.unit} holds the column names, use header={line}."
        if self.may_be_text:
            way_out += " If the column holds categories, name it with categorical=COLUMN."
        raise self._refusal(cell, f"{complaint}. {way_out}")

    def _refusal(self, cell: str, complaint: str) -> InputError:
        place = f"{self.unit.capitalize()} {self.lines[self.cells.index(cell)]}"
        column = f", column {quoted(self.name)}" if self.name else ""
        return InputError(f"{place}{column}: {quoted(cell)} {complaint}")


def _why_not_a_number(cell: str, mark: str) -> str:
    if is_number(cell):
        return f"is not a number with the column's decimal mark {mark!r}"
    return "is not a finite number" if "inf" in cell.lower() else "is not a number"
