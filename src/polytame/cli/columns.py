"""Columns of results, as CSV or as JSON lists."""

import csv
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.cli import console
from polytame.inputs.columns import as_column, with_gaps
from polytame.io.tables import is_number

Cells = Any  # an array, or a list of texts with None for gaps

_BATCH_ROWS = 100_000
_MANY_CELLS = 50_000  # fewer take less time to write than Polars does to import
_TIME_FORMATS = {"D": "%F", "s": "%FT%T", "us": "%FT%T%.6f", "ns": "%FT%T%.9f"}
_DECIMALS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def _unmasked(values: NDArray[Any]) -> NDArray[Any]:
    """With NaN for masked integers, none of them rounded."""
    return with_gaps(*as_column(values, "A column")) if np.ma.isMaskedArray(values) else values


def as_json(columns: Mapping[str, NDArray[Any]]) -> dict[str, list[Any]]:
    """Lists of numbers, labels or times as text, with None where a value is missing or infinite."""
    return {name: _listed(_unmasked(values)) for name, values in columns.items()}


def _listed(values: NDArray[Any]) -> list[Any]:
    if values.dtype.kind == "U":
        return list(map(str, values))
    if values.dtype.kind == "m":
        return _elapsed_times(values)
    if values.dtype == object:
        return [None if isinstance(v, float) and not math.isfinite(v) else v for v in values]
    plain = np.datetime_as_string(values, _time_unit(values)) if _is_time(values) else values
    listed = plain.astype(object)
    listed[~np.isfinite(values)] = None
    return list(listed)


def show_csv(names: Sequence[str], columns: Sequence[NDArray[Any]]) -> None:
    """Print the columns under their names."""
    console.redirect_as_utf8()
    print(csv_header(names), end="", flush=True)
    for lines in csv_batches(columns):
        print(lines, end="", flush=True)


def csv_header(names: Sequence[str]) -> str:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(_distinct([*map(_as_text, names)]))
    return header.getvalue()


def csv_batches(columns: Sequence[NDArray[Any]]) -> Iterator[str]:
    """Lines with every digit, in which a missing value is a blank cell."""
    columns = list(map(_unmasked, columns))
    units = [_time_unit(values) if _is_time(values) else None for values in columns]
    lines_of = _lines_by_polars if len(columns) * len(columns[0]) > _MANY_CELLS else _lines
    for start in range(0, len(columns[0]), _BATCH_ROWS):
        batch = [_cells(values[start : start + _BATCH_ROWS]) for values in columns]
        yield lines_of(batch, units)


def _cells(values: NDArray[Any]) -> Cells:
    if values.dtype.kind == "m":
        return _elapsed_times(values)
    if values.dtype == object:
        safe = {cell: _cell_text(cell) for cell in set(values)}
        return [safe[cell] for cell in values]
    return values


def _lines_by_polars(batch: Sequence[Cells], units: Sequence[Any]) -> str:
    import polars as pl

    parts = []
    for index, (cells, unit) in enumerate(zip(batch, units, strict=True)):
        kind = pl.String if isinstance(cells, list) else None
        part = pl.Series(str(index), cells, kind, nan_to_null=True)
        parts.append(part.dt.to_string(_TIME_FORMATS[unit]) if unit else part)
    return pl.DataFrame(parts).write_csv(include_header=False)


def _lines(batch: Sequence[Cells], units: Sequence[Any]) -> str:
    """The same text as Polars writes."""
    columns = (
        np.where(np.isnat(cells), np.array(None), np.datetime_as_string(cells, unit))
        if unit
        else cells
        for cells, unit in zip(batch, units, strict=True)
    )
    return "".join(",".join(map(_written, row)) + "\n" for row in zip(*columns, strict=True))


def _written(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, str):
        is_plain = cell and set(cell).isdisjoint(',"\r\n')
        return cell if is_plain else '"' + cell.replace('"', '""') + '"'
    text = str(cell).lower()
    return np.format_float_positional(cell) if "e-05" in text else text.replace("e-0", "e-")


def _distinct(names: list[str]) -> list[str]:
    """Number each repeat of a name. Spreadsheets and databases ignore letter case."""
    given, used, result = {name.casefold() for name in names}, set(), []
    for name in names:
        new, count = name, 1
        while new.casefold() in used or (count > 1 and new.casefold() in given):
            count += 1
            new = f"{name}_{count}"
        used.add(new.casefold())
        result.append(new)
    return result


def _cell_text(cell: Any) -> str | None:
    """A label, or a long integer beside NaN and infinities."""
    if isinstance(cell, str):
        return _as_text(cell)
    return None if cell is None or cell != cell else str(cell)


def _elapsed_times(values: NDArray[Any]) -> list[str | None]:
    """As in 25:00:00.5, which the reader and spreadsheets take for a duration."""
    unit: Any = np.datetime_data(values.dtype)[0]
    unit = unit if unit in _DECIMALS else "s"
    decimals = _DECIMALS[unit]

    def text(ticks: int) -> str:
        seconds, fraction = divmod(abs(ticks), 10**decimals)
        clock = f"{'-' * (ticks < 0)}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return f"{clock}.{fraction:0{decimals}}".rstrip("0") if fraction else clock

    ticks = values.astype(f"m8[{unit}]").astype(np.int64).tolist()
    return [None if gap else text(each) for each, gap in zip(ticks, np.isnat(values), strict=True)]


def _is_time(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "M"


def _time_unit(values: NDArray[Any]) -> Any:
    """The coarsest unit that loses nothing."""
    known = values[~np.isnan(values)]
    return next(unit for unit in _TIME_FORMATS if (known.astype(f"M8[{unit}]") == known).all())


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula, whichever sign it splits cells at."""
    if is_number(name):
        return name
    name = console.harmless(name).replace("\n", " ")
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(("=", "+", "-", "@")) else part
        for part in name.split(";")
    )
