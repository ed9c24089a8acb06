"""The plain rows of a large table, converted by Polars.

Polars guesses no type here, and decides nothing. A row that it cannot convert is flagged as odd,
and read by the same code as a small file.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polytame.io.tables.cells.column import NO_INTEGER, Field, Notation
from polytame.io.tables.cells.kinds import COMMENT, Kind, Row, is_missing
from polytame.io.tables.cells.times import PAST_THE_HOUR, strptime_format
from polytame.io.tables.sources.splitting import SPACE, SURPLUS_CELLS

Scanned = tuple[list[Any], NDArray[np.bool_]]

POLARS_TYPES: dict[str, Any] = {
    "f8": pl.Float64,
    "i8": pl.Int64,
    "M8[us]": pl.Datetime("us"),
    "M8[ns]": pl.Datetime("ns"),
    "m8[ns]": pl.Duration("ns"),
}


@dataclass
class Scanner:
    """Converts chunks of lines that are written as the `sample` is."""

    separator: str
    fields: Sequence[Field]
    sample: Sequence[Row]
    width: int
    padded: bool

    def __post_init__(self) -> None:
        columns = ({row.cell(field.position) for row in self.sample} for field in self.fields)
        self.marks = [list(filter(is_missing, cells)) for cells in columns]
        # Where Polars reads every column, it fails by itself on a row with too many cells.
        ragged = any(len(row.cells) > self.width for row in self.sample)
        self.reads_all = len({f.position for f in self.fields}) == self.width and not ragged

    def __call__(self, data: bytes) -> Scanned | None:
        """Convert the fields of every line and flag the odd lines, or give None if that fails."""
        codes = np.frombuffer(data, np.uint8)
        if not self.fields or len(self.separator.encode()) > 1:
            return None
        if b"\r" in data and ((codes[:-1] == ord("\r")) & (codes[1:] > ord("\r"))).any():
            return None  # a carriage return ends a line by itself
        for surplus in (0, SURPLUS_CELLS) if self.reads_all else (SURPLUS_CELLS,):
            with suppress(pl.exceptions.PolarsError):
                scanned = self._parsed(data, surplus)
                # There are fewer rows than lines if a quoted cell runs over several.
                is_whole = scanned and len(scanned[1]) == np.count_nonzero(codes == ord("\n"))
                return scanned if is_whole else None
        return None

    def _parsed(self, data: bytes, surplus: int) -> Scanned | None:
        aligned = self.separator == SPACE
        names = [f"column_{k + 1}" for k in range(1 if aligned else self.width + surplus)]
        labelled = {field.position for field in self.fields if field.codes}
        # Parsing straight to floats is fastest, but gives the same null for a gap as for a slip.
        typed = {
            names[field.position]: pl.Float64
            for field, found in zip(self.fields, self.marks, strict=True)
            if field.notation == Notation(Kind.NUMBER, ".")
            and not (found or aligned or self.padded or field.position in labelled)
        }
        frame = pl.scan_csv(
            data,
            has_header=False,
            separator="\0" if aligned else self.separator,
            quote_char='"' if b'"' in data and not aligned else None,
            schema=dict.fromkeys(names, pl.String) | typed,
            ignore_errors=bool(typed),
            encoding="utf8-lossy",
            truncate_ragged_lines=bool(surplus),
            missing_columns="insert",
            extra_columns="ignore" if surplus else "raise",
        )
        if aligned:
            frame = frame.select(cells=pl.first().str.extract_all(r"[^ \t\r]+"))
            cells = [pl.col("cells").list.get(k, null_on_oob=True) for k in range(self.width)]
            odd = pl.col("cells").list.len().ne_missing(self.width)
        else:
            cells = [pl.col(n).str.strip_chars() if self.padded else pl.col(n) for n in names]
            odd = pl.any_horizontal(False, *(cell.is_not_null() for cell in cells[self.width :]))
        if 0 in labelled or all(field.position for field in self.fields):
            odd |= cells[0].str.contains(COMMENT.pattern).fill_null(False)
        values, gaps = [], []
        for field, found in zip(self.fields, self.marks, strict=True):
            cell = cells[field.position]
            if (value := from_text(cell, field)) is None:
                return None
            values.append(value)
            gaps.append(cell.is_null() | cell.is_in(found) if found else pl.lit(False))
            if field.position in labelled:  # a header again, quotes left on, or bytes not UTF-8
                is_spoilt = value.cast(pl.String).str.contains('^"|\ufffd')
                odd |= ((cell == field.name) | is_spoilt).fill_null(False)
        return collect(frame, self.fields, values, gaps, odd)


def from_text(cell: pl.Expr, field: Field) -> pl.Expr | None:
    """An expression that gives null unless the cell is written as plainly as the example."""
    kind, style, dtype, unit = field.notation
    if kind is Kind.WORDS:
        return cell.str.strip_chars()
    if kind is Kind.NUMBER:
        if style == ",":
            has_point = cell.str.contains(".", literal=True)
            cell = pl.when(~has_point).then(cell.str.replace(",", ".", literal=True))
        return None if unit else cell.cast(POLARS_TYPES[dtype], strict=False)
    if kind is Kind.DURATION:
        part = cell.str.extract_groups(rf"^(?P<hour>\d{{1,6}}){PAST_THE_HOUR}$").struct
        hours, minutes, seconds = (part[k].cast(pl.Int64, strict=False) for k in range(3))
        digits = part["fraction"].fill_null("").str.slice(1, 9).str.pad_end(9, "0")
        fraction = digits.cast(pl.Int64, strict=False)
        ticks = ((hours * 60 + minutes) * 60 + seconds) * 10**9 + fraction
        return ticks.cast(POLARS_TYPES[dtype])
    if (pattern := strptime_format(field.example, style)) is None:
        return None
    tick = POLARS_TYPES[dtype].time_unit
    value = cell.str.to_datetime(pattern, time_unit=tick, strict=False, cache=False)
    value = value.dt.replace_time_zone(None)
    if dtype == "M8[ns]":
        return value
    # Polars would drop a seventh decimal, and take the slip 202-01-31 for the year 202.
    is_short = cell.str.len_bytes() <= len(re.sub(r"(?<=:\d\d)\.\d+", "", field.example)) + 7
    return pl.when(is_short & (value >= pl.datetime(1000, 1, 1))).then(value)


def collect(
    frame: pl.LazyFrame,
    fields: Sequence[Field],
    values: Sequence[pl.Expr],
    gaps: Sequence[pl.Expr],
    odd: pl.Expr,
) -> Scanned:
    """Compute the values. A row is odd if a value fails where there is no gap, or all fail."""
    names = [f"value {k}" for k in range(len(values))]
    frame = frame.with_columns(**dict(zip(names, values, strict=True)))
    failed, slips = [], []
    for name, field, gap in zip(names, fields, gaps, strict=True):
        if field.codes:
            failed.append(pl.col(name).fill_null("") == "")
        else:
            failed.append(~pl.col(name).to_physical().is_finite().fill_null(False))
            slips.append(failed[-1] & ~gap)
    odd = pl.any_horizontal(odd, pl.all_horizontal(failed), *slips)
    *columns, flags = frame.select(*names, odd=odd).collect()
    return columns, flags.to_numpy(writable=True)


def as_arrays(columns: Sequence[pl.Series], fields: Sequence[Field]) -> list[NDArray[Any]]:
    """NumPy's arrays, with the code of each label looked up once for each that differs."""
    arrays = []
    for column, field in zip(columns, fields, strict=True):
        if field.codes:
            distinct = (labels := column.fill_null("")).unique(maintain_order=True)
            indices = labels.cast(pl.Enum(distinct)).to_physical().to_numpy()
            arrays.append(field.codes.of(distinct.to_list()).take(indices))
        else:
            filled = column.fill_null(NO_INTEGER) if column.dtype == pl.Int64 else column
            arrays.append(filled.to_numpy(writable=True))
    return arrays
