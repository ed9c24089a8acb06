"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator

import fastexcel

from polytame.errors import InputError
from polytame.io.tables.cells import Row, is_value, quoted
from polytame.io.tables.source import HEAD_ROWS, Source

_FULL_MERIT = 4


class WorkbookSource(Source):
    """The named sheet, or else the one that has the first table of numbers."""

    def __init__(self, data: bytes, sheet: str | None) -> None:
        try:
            book = fastexcel.read_excel(data)
            names = [_find(sheet, book.sheet_names)] if sheet else book.sheet_names
            best = -1
            for name in names:
                rows = _read_sheet(book, name)
                if (merit := _merit(rows)) > best:
                    best, self.sheet, self._rows = merit, name, rows
                if best == _FULL_MERIT:
                    break
        except fastexcel.FastExcelError as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"The file is not a workbook that can be read ({reason}). Save it again as xlsx "
                "or CSV, with no password."
            ) from None
        if best < 0:
            raise InputError("The workbook has no sheets.")
        self.head = self._rows[:HEAD_ROWS]

    def rows(self) -> Iterator[Row]:
        """Every row, from the top."""
        return iter(self._rows)


def _merit(rows: list[Row]) -> int:
    """How much of two rows of two numbers the sheet holds: a cover sheet has less."""
    counts = (sum(is_value(cell) for cell in row.cells) for row in rows[:200])
    return sum(sorted(min(count, 2) for count in counts)[-2:])


def _find(sheet: str, names: list[str]) -> str:
    for name in names:
        if name.casefold() == sheet.casefold():
            return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    listed = ", ".join(map(quoted, names))
    raise InputError(f"There is no sheet {quoted(sheet)}. The sheets are {listed}.")


def _read_sheet(book: fastexcel.ExcelReader, name: str) -> list[Row]:
    # As text, fastexcel rounds numbers to nine decimals, so they are also read as floats.
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    floats = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    pairs = zip(texts.iter_rows(), floats.iter_rows(), strict=True)
    return [Row(number, list(map(_cell, *pair))) for number, pair in enumerate(pairs, 1)]


def _cell(text: str | None, number: float | None) -> str:
    text = " ".join((text or "").split("\n")).strip()
    if number is not None and text.lstrip("-").replace(".", "", 1).isdecimal():
        return text if float(text) == number else repr(number)
    return text
