"""The plain rows of a large table, converted by Polars.

Polars guesses no type here, and decides nothing. A row that it cannot convert is flagged as odd,
and read by the same code as a small file.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polytame.io.tables.cells import Kind, Row, is_missing
from polytame.io.tables.numbers import read_number
from polytame.io.tables.source import Field
from polytame.io.tables.splitting import SPACE

Scanned = tuple[list[NDArray[Any]], NDArray[np.bool_]]

_FOOTER_ROWS = 50
_DATE = re.compile(
    r"(?:(?P<iso>\d{4})|\d\d?)(?P<dash>[-/.])\d\d?(?P=dash)(?(iso)\d\d?|\d{4})"
    r"(?:(?P<gap>[T ])\d\d:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<zone>Z|[-+][\d:]+)?)?"
)


def scan_text(
    content: Path | bytes,
    separator: str,
    fields: Sequence[Field],
    sample: Sequence[Row],
    width: int,
    padded: bool,
    ragged: bool = False,
) -> Scanned | None:
    """Convert the fields of every line from the sample's first on, and flag the odd lines."""
    aligned = separator == SPACE
    if not separator.isascii():
        return None
    marks = [
        {text for row in sample if is_missing(text := row.cell(field.position))} for field in fields
    ]
    # Parsing straight to floats is fastest, but gives the same null for a gap as for a slip.
    typed = {
        f"column_{field.position + 1}": pl.Float64
        for field, found in zip(fields, marks, strict=True)
        if field.notation == (Kind.NUMBER, ".") and not (found or aligned or padded)
    }
    # A spare column shows up rows with too many cells, but is slow to fill. Where Polars reads
    # every column, it fails on such a row by itself, and only then is the spare one needed.
    spare = ragged or len(typed) < width or any(len(row.cells) > width for row in sample)
    names = [f"column_{k + 1}" for k in range(1 if aligned else max(width, 1) + spare)]
    frame = pl.scan_csv(
        content,
        has_header=False,
        separator="\0" if aligned else separator,
        quote_char=None if aligned else '"',
        skip_lines=sample[0].line - 1,
        schema=dict.fromkeys(names, pl.String) | typed,
        ignore_errors=bool(typed),
        encoding="utf8-lossy",
        truncate_ragged_lines=spare,
        missing_columns="insert",
        extra_columns="ignore" if spare else "raise",
        glob=False,
    )
    if aligned:
        frame = frame.select(cells=pl.first().str.extract_all(r"[^ \t\r]+"))
        cells = [pl.col("cells").list.get(k, null_on_oob=True) for k in range(width)]
        odd = pl.col("cells").list.len().ne_missing(width)
    else:
        cells = [pl.col(name).str.strip_chars() if padded else pl.col(name) for name in names]
        odd = cells[-1].is_not_null() & (cells[-1] != "") if spare else pl.lit(False)
    if all(field.position for field in fields):
        odd |= cells[0].str.contains(r"^\s*(#|//|%|```)").fill_null(False)
    values, gaps = [], []
    for field, found in zip(fields, marks, strict=True):
        cell = cells[field.position]
        value = from_text(cell, field)
        if value is None:
            return None
        values.append(value)
        gaps.append(cell.is_null() | cell.is_in(list(found)) if found else pl.lit(False))
    try:
        return collect(frame, values, gaps, odd, len(sample))
    except pl.exceptions.PolarsError:
        if spare:
            return None
        return scan_text(content, separator, fields, sample, width, padded, ragged=True)


def from_text(cell: pl.Expr, field: Field) -> pl.Expr | None:
    """An expression that gives null unless the cell is written as plainly as the example."""
    kind, style = field.notation
    if kind is Kind.NUMBER:
        number = read_number(field.example, style)
        if number and number.unit:
            return None
        if style == ",":
            cell = pl.when(~cell.str.contains(".", literal=True)).then(
                cell.str.replace(",", ".", literal=True)
            )
        return cell.cast(pl.Float64, strict=False)
    form = _DATE.fullmatch(field.example)
    if form is None:
        return None
    order = "ymd" if form["iso"] else style
    pattern = form["dash"].join("%" + letter.replace("y", "Y") for letter in order)
    if form["gap"]:
        pattern += form["gap"] + "%H:%M" + ":%S%.f" * bool(form["seconds"])
        pattern += "%#z" * bool(form["zone"])
    value = cell.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    value = value.dt.replace_time_zone(None)
    # Polars would take the slip 202-01-31 for the year 202.
    return pl.when(value >= pl.datetime(1000, 1, 1)).then(value)


def collect(
    frame: pl.LazyFrame,
    values: Sequence[pl.Expr],
    gaps: Sequence[pl.Expr],
    odd: pl.Expr,
    head_rows: int,
) -> Scanned:
    """Compute the values. A row is odd if a value fails where there is no gap, or all fail."""
    names = [f"value {k}" for k in range(len(values))]
    frame = frame.with_columns(**dict(zip(names, values, strict=True)))
    failed = [~pl.col(name).to_physical().is_finite().fill_null(False) for name in names]
    slips = [fails & ~gap for fails, gap in zip(failed, gaps, strict=True)]
    odd = pl.any_horizontal(odd, pl.all_horizontal(failed), *slips)
    result = frame.select(*names, odd=odd).collect(engine="streaming")
    flags = result["odd"].to_numpy(writable=True)
    # Both ends get the closer look: a row of totals, for one, converts as well as any other.
    last_plain = len(flags) - 1 - int(flags[::-1].argmin())
    flags[:head_rows] = flags[max(last_plain - _FOOTER_ROWS, 0) :] = True
    return [result.drop_in_place(name).to_numpy(writable=True) for name in names], flags
