"""Parquet files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polytame.errors import InputError
from polytame.io.tables.cells.column import Field
from polytame.io.tables.cells.kinds import Row
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.sources.bulk import POLARS_TYPES, as_arrays, collect, from_text
from polytame.io.tables.sources.source import HEAD_ROWS, SCATTERED_ROWS, Portion, Source

CHUNK_ROWS = 1 << 19


class ParquetSource(Source):
    """A Parquet file, with its rows counted from 1."""

    def __init__(self, content: Path | bytes, options: ReadOptions) -> None:
        # Polars knows no zone such as +05:30. None is needed, as times are stored in UTC.
        os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
        with _refusing_damage():
            frame = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            schema = frame.collect_schema()
            columns = (_simplified(pl.nth(k), t) for k, t in enumerate(schema.dtypes()))
            self._frame = frame.select(column.alias(str(k)) for k, column in enumerate(columns))
            self.expected_rows = frame.select(pl.len()).collect().item()
        self.names, self.options = schema.names(), options
        self.is_large = self.expected_rows >= HEAD_ROWS

    def rows(self) -> Iterator[Row]:
        yield from _as_rows(self._frame.head(HEAD_ROWS), count(1))
        for start in range(HEAD_ROWS, self.expected_rows, CHUNK_ROWS):
            yield from _as_rows(self._frame.slice(start, CHUNK_ROWS), count(start + 1))

    def scattered(self) -> list[Row]:
        """A few rows from the middle and the end. Each place costs the decoding of a row group."""
        starts = self.expected_rows // 2, -SCATTERED_ROWS
        return [r for k in starts for r in _as_rows(self._frame.slice(k, SCATTERED_ROWS), count(1))]

    def chunks(self, fields: Sequence[Field], first_line: int, width: int) -> Iterator[Portion]:
        """Take typed columns as they are, and convert columns of text."""
        types, total = self._frame.collect_schema().dtypes(), self.expected_rows
        found = [_value(field, types[field.position]) for field in fields]
        values = [value for value in found if value is not None]
        gaps = [pl.col(str(field.position)).is_null() for field in fields]
        for start in range(first_line, total + 1, CHUNK_ROWS):
            lines = range(start, min(start + CHUNK_ROWS, total + 1))
            part = self._frame.slice(start - 1, len(lines))
            columns, odd = None, np.ones(len(lines), bool)
            if fields and len(values) == len(fields):
                with _refusing_damage():
                    series, odd = collect(part, fields, values, gaps, pl.lit(False))
                columns = as_arrays(series, fields)
            rows = partial(_flagged_rows, part, start)
            yield Portion(lines, columns, odd, rows, len(lines) / total, total in lines)


def _value(field: Field, dtype: pl.DataType) -> pl.Expr | None:
    cell = pl.col(str(field.position))
    if dtype == pl.String or not field.example:
        return from_text(_as_text(cell, dtype), field)
    return cell.cast(POLARS_TYPES[field.notation.dtype], strict=False)


def _flagged_rows(part: pl.LazyFrame, start: int, flags: NDArray[np.bool_]) -> list[Row]:
    indices = np.flatnonzero(flags)
    return list(_as_rows(part.select(pl.all().gather(indices)), (indices + start).tolist()))


def _simplified(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The column as integers, Float64, dates, times in UTC, durations or text."""
    if dtype.is_integer() or dtype in (pl.Date, pl.Duration):
        return column
    if dtype.is_float():
        return column.cast(pl.Float64)
    if isinstance(dtype, pl.Datetime):
        return column.to_physical().cast(pl.Datetime(dtype.time_unit))
    if dtype == pl.Time:
        return column.dt.to_string("%T%.f")
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Decimal):
        return column.cast(pl.String)
    return pl.when(column.is_not_null()).then(pl.lit(str(dtype.base_type())))


def _as_text(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype != pl.Duration:
        return column.cast(pl.String)
    size = column.abs()
    sign = pl.when(column.to_physical() < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    rest = (size.dt.total_nanoseconds() % (3600 * 10**9)).cast(pl.Time).dt.to_string(":%M:%S%.f")
    return pl.format("{}{}{}", sign, size.dt.total_hours(), rest)


def _as_rows(frame: pl.LazyFrame, numbers: Iterable[int]) -> Iterator[Row]:
    with _refusing_damage():
        texts = (_as_text(pl.col(k), dtype).alias(k) for k, dtype in frame.collect_schema().items())
        text = frame.select(column.str.strip_chars().fill_null("") for column in texts).collect()
    return map(Row, numbers, map(list, text.iter_rows()))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"The Parquet file is damaged ({reason}). Export it again.") from None
