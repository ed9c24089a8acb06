"""Columns of results, as CSV or as JSON lists."""

import csv
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.cli import console
from polytame.io.tables import is_number

_BATCH_ROWS = 100_000
_TIME_FORMATS = {"D": "%F", "s": "%FT%T", "us": "%FT%T%.6f"}


def as_json(values: NDArray[Any]) -> list[Any]:
    """Numbers, labels or ISO dates, with None where a value is missing or infinite."""
    if values.dtype == object:
        return list(values)
    plain = np.datetime_as_string(values, _time_unit(values)) if _is_time(values) else values
    listed = plain.astype(object)
    listed[~np.isfinite(values)] = None
    return list(listed)


def show_csv(names: Sequence[str], columns: Sequence[NDArray[Any]]) -> None:
    """Print every digit of the columns under their names; a missing value is a blank cell."""
    import polars as pl

    header = io.StringIO()
    csv.writer(header, lineterminator="").writerow(map(_as_text, names))
    console.show(header.getvalue())
    units = [_time_unit(values) if _is_time(values) else None for values in columns]
    for start in range(0, len(columns[0]), _BATCH_ROWS):
        batch = []
        for index, (values, unit) in enumerate(zip(columns, units, strict=True)):
            cells = values[start : start + _BATCH_ROWS]
            if cells.dtype == object:
                safe = {label: label and _as_text(label) for label in set(cells)}
                part = pl.Series(str(index), [safe[label] for label in cells], pl.String)
            else:
                part = pl.Series(str(index), cells, nan_to_null=True)
            batch.append(part.dt.to_string(_TIME_FORMATS[unit]) if unit else part)
        print(pl.DataFrame(batch).write_csv(include_header=False), end="", flush=True)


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
