"""A program that takes a workbook on standard input, and gives a sheet's cells as text.

Calamine holds every cell up to a sheet's last, and aborts where it cannot. So it runs in a process
of its own, with its memory limited. That starts quickly as this file imports nothing of polytame.
"""

import contextlib
import datetime as dt
import io
import pickle
import re
import sys
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

_LEAST_MEMORY, _MEMORY_FOR_A_BYTE = 400 << 20, 500
_BLANK_ROWS_KEPT = 100
_FIGURES = re.compile(r"\W*+\d[\d\We]*+")
_FULL_MERIT = 6


def _text(cell: Any, is_duration: bool) -> str:
    if is_duration and isinstance(cell, dt.date) and cell.year == 1900:
        # Excel counts a 29 February 1900, which comes out as a second 28th and is left a date.
        since = dt.datetime.fromisoformat(cell.isoformat()) - dt.datetime(1899, 12, 31)
        cell = cell if since.days == 59 else since + dt.timedelta(since.days > 59)
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(cell).lower() if isinstance(cell, bool) else str(cell).replace("\n", " ").strip()


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
    last_filled, durations = 0, set()
    for number, row in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        if row.count("") < len(row):
            # Times that pass a day in a format such as h:mm come as dates in 1900.
            durations |= {k for k, cell in enumerate(row) if isinstance(cell, dt.time)}
            while row[-1] == "":
                row.pop()
            last_filled = number
            yield number, [_text(cell, k in durations) for k, cell in enumerate(row)]
        elif number <= last_filled + _BLANK_ROWS_KEPT:
            yield number, []


def _merit(rows: list[tuple[int, list[str]]]) -> int:
    """How much of three rows of two numbers the sheet holds: a cover sheet has less."""
    counts = (sum(map(bool, map(_FIGURES.fullmatch, cells))) for _, cells in rows[:200])
    return sum(sorted(min(count, 2) for count in counts)[-3:])


def _chosen_sheet(data: bytes, wanted: str | None) -> Any:
    """The name and rows of the sheet, or else the names to choose from."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if wanted:
        named = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
        names = named or [name for k, name in enumerate(book.sheet_names, 1) if str(k) == wanted]
    sheets = []
    for name in names:
        sheets.append((name, list(_rows(book.get_sheet_by_name(name, load_merged_cells=False)))))
        if _merit(sheets[-1][1]) == _FULL_MERIT:
            break
    return max(sheets, key=lambda sheet: _merit(sheet[1]), default=book.sheet_names)


if __name__ == "__main__":
    data, wanted = pickle.load(sys.stdin.buffer)
    with contextlib.suppress(ImportError, ValueError):  # no such limit, or a lower one is set
        import resource

        limit = _LEAST_MEMORY + _MEMORY_FOR_A_BYTE * len(data)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    try:
        pickle.dump(_chosen_sheet(data, wanted), sys.stdout.buffer)
    except Exception as error:
        sys.exit(str(error))
