"""The plain rows of a large table, converted by Polars.

Polars guesses no type here, and decides nothing. A row that it cannot convert is flagged as odd,
and read by the same code as a small file.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polytame.io.tables.cells import Kind, Row, is_missing
from polytame.io.tables.convert import LABELS, Codes
from polytame.io.tables.numbers import read_number
from polytame.io.tables.source import Field
from polytame.io.tables.splitting import SPACE

Scanned = tuple[list[Any], NDArray[np.bool_]]

_DATE = re.compile(
    r"(?:(?P<iso>\d{4})|\d\d?)(?P<dash>[-/.])\d\d?(?P=dash)(?(iso)\d\d?|\d{4})"
    r"(?:(?P<gap>[T ])\d\d:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<zone>Z|[-+][\d:]+)?)?"
)


@dataclass(frozen=True)
class Scanner:
    """Converts blocks of lines that are written as the `sample` is."""

    separator: str
    fields: Sequence[Field]
    marks: Sequence[list[str]]  # for each field, those for a missing value that the sample has
    width: int
    padded: bool
    ragged: bool

    @classmethod
    def of(
        cls,
        separator: str,
        fields: Sequence[Field],
        sample: Sequence[Row],
        width: int,
        padded: bool,
    ) -> "Scanner":
        marks = [list(filter(is_missing, {row.cell(f.position) for row in sample})) for f in fields]
        ragged = any(len(row.cells) > width for row in sample)
        return cls(separator, fields, marks, max(width, 1), padded, ragged)

    def __call__(self, data: bytes) -> Scanned | None:
        """Convert the fields of every line and flag the odd lines, or give None if that fails."""
        codes = np.frombuffer(data, np.uint8)
        if not self.separator.isascii() or (b"\r" in data and _has_lone_return(codes)):
            return None
        # Where Polars reads every column, it fails by itself on a row with too many cells.
        reads_all = len({field.position for field in self.fields}) == self.width and not self.ragged
        for strict in (True, False) if reads_all else (False,):
            try:
                scanned = self._parsed(data, strict)
            except pl.exceptions.PolarsError:
                continue
            if scanned is None or len(scanned[1]) != np.count_nonzero(codes == ord("\n")):
                return None  # a quoted cell runs over several lines
            if not strict and self.separator != SPACE:
                scanned[1][self._overfull(codes, b'"' in data)] = True
            return scanned
        return None

    def _parsed(self, data: bytes, strict: bool) -> Scanned | None:
        aligned = self.separator == SPACE
        names = [f"column_{k + 1}" for k in range(1 if aligned else self.width)]
        labelled = {field.position for field in self.fields if field.notation == LABELS}
        # Parsing straight to floats is fastest, but gives the same null for a gap as for a slip.
        typed = {
            names[field.position]: pl.Float64
            for field, found in zip(self.fields, self.marks, strict=True)
            if field.notation == (Kind.NUMBER, ".")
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
            truncate_ragged_lines=not strict,
            missing_columns="insert",
            extra_columns="raise" if strict else "ignore",
        )
        odd = pl.lit(False)
        if aligned:
            frame = frame.select(cells=pl.first().str.extract_all(r"[^ \t\r]+"))
            cells = [pl.col("cells").list.get(k, null_on_oob=True) for k in range(self.width)]
            odd = pl.col("cells").list.len().ne_missing(self.width)
        else:
            cells = [pl.col(n).str.strip_chars() if self.padded else pl.col(n) for n in names]
        if 0 in labelled or all(field.position for field in self.fields):
            odd |= cells[0].str.contains(r"^\s*(#|//|%|```)").fill_null(False)
        values, gaps = [], []
        for field, found in zip(self.fields, self.marks, strict=True):
            cell = cells[field.position]
            if (value := from_text(cell, field)) is None:
                return None
            values.append(value)
            gaps.append(cell.is_null() | cell.is_in(found) if found else pl.lit(False))
            if field.notation == LABELS:  # a header again, or quotes that Polars has left on
                odd |= ((value == field.example) | value.str.starts_with('"')).fill_null(False)
        return collect(frame, self.fields, values, gaps, odd)

    def _overfull(self, codes: NDArray[np.uint8], quoted: bool) -> NDArray[np.intp]:
        """The lines that hold more than separators past the last column."""
        ends, signs = (np.flatnonzero(codes == ord(sign)) for sign in ("\n", self.separator))
        if quoted:
            signs = signs[np.searchsorted(np.flatnonzero(codes == ord('"')), signs) % 2 == 0]
        before = np.searchsorted(signs, ends)
        surplus = np.diff(before, prepend=0) - (self.width - 1)
        lines = np.flatnonzero(surplus > 0)
        ends, surplus = ends[lines], surplus[lines]
        length = ends - signs[before[lines] - surplus] - (codes[ends - 1] == ord("\r"))
        return np.compress(length > surplus, lines)


def _has_lone_return(codes: NDArray[np.uint8]) -> bool:
    return bool(((codes[:-1] == ord("\r")) & (codes[1:] > ord("\r"))).any())


def from_text(cell: pl.Expr, field: Field) -> pl.Expr | None:
    """An expression that gives null unless the cell is written as plainly as the example."""
    kind, style = field.notation
    if kind is Kind.WORDS:
        return cell.str.strip_chars()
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
        if field.notation == LABELS:
            failed.append(pl.col(name).fill_null("") == "")
        else:
            failed.append(~pl.col(name).to_physical().is_finite().fill_null(False))
            slips.append(failed[-1] & ~gap)
    odd = pl.any_horizontal(odd, pl.all_horizontal(failed), *slips)
    *columns, flags = frame.select(*names, odd=odd).collect()
    converted = [c if c.dtype == pl.String else c.to_numpy(writable=True) for c in columns]
    return converted, flags.to_numpy(writable=True)


def coded(cells: pl.Series, codes: Codes) -> NDArray[np.float64]:
    """The code of each label, looked up once for each that differs."""
    cells = cells.fill_null("")
    distinct = cells.unique(maintain_order=True)
    return codes.of(distinct).take(cells.cast(pl.Enum(distinct)).to_physical().to_numpy())
