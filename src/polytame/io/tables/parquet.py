"""Parquet files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polytame.errors import InputError
from polytame.io.tables.bulk import collect, from_text
from polytame.io.tables.cells import Row
from polytame.io.tables.convert import LABELS
from polytame.io.tables.source import HEAD_ROWS, SCATTERED_ROWS, Block, Field, Source

BLOCK_ROWS = 1 << 19


class ParquetSource(Source):
    """A Parquet file, with its rows counted from 1."""

    def __init__(self, content: Path | bytes) -> None:
        with _refusing_damage():
            frame = pl.scan_parquet(content, glob=False, hive_partitioning=False)
            schema = frame.collect_schema()
            self.names = schema.names()
            self._frame = frame.select(
                _simplified(pl.nth(k), dtype).alias(str(k))
                for k, dtype in enumerate(schema.dtypes())
            )
            self.expected_rows = frame.select(pl.len()).collect().item()
        self.head = list(_as_rows(self._frame.head(HEAD_ROWS), count(1)))
        self.is_large = len(self.head) == HEAD_ROWS

    def rows(self) -> Iterator[Row]:
        """Every row, from the top."""
        return _as_rows(self._frame, count(1))

    def scattered(self) -> list[Row]:
        """A few rows from the middle and the end. Each place costs the decoding of a row group."""
        places = (self.expected_rows // 2, -SCATTERED_ROWS) if self.is_large else ()
        parts = (self._frame.slice(place, SCATTERED_ROWS) for place in places)
        return [row for part in parts for row in _as_rows(part, count(1))]

    def blocks(self, fields: Sequence[Field], first_line: int, width: int) -> Iterator[Block]:
        """Take typed columns as they are, and convert columns of text."""
        types, total = self._frame.collect_schema().dtypes(), self.expected_rows
        found = [_value(field, types[field.position]) for field in fields]
        values = [value for value in found if value is not None]
        gaps = [pl.col(str(field.position)).is_null() for field in fields]
        for start in range(first_line, total + 1, BLOCK_ROWS):
            lines = range(start, min(start + BLOCK_ROWS, total + 1))
            part = self._frame.slice(start - 1, len(lines))
            columns, odd = None, np.ones(len(lines), bool)
            if fields and len(values) == len(fields):
                with _refusing_damage():
                    columns, odd = collect(part, fields, values, gaps, pl.lit(False))
            rows = partial(_flagged_rows, part, start)
            yield Block(lines, columns, odd, rows, len(lines) / total, total in lines)


def _value(field: Field, dtype: pl.DataType) -> pl.Expr | None:
    cell = pl.col(str(field.position))
    if dtype == pl.String or field.notation == LABELS:
        return from_text(cell.cast(pl.String), field)
    return cell.cast(pl.Float64 if dtype.is_numeric() else pl.Datetime("us"))


def _flagged_rows(part: pl.LazyFrame, start: int, flags: NDArray[np.bool_]) -> list[Row]:
    indices = np.flatnonzero(flags)
    return list(_as_rows(part.select(pl.all().gather(indices)), (indices + start).tolist()))


def _simplified(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The column as integers, Float64, dates, times in UTC, or text."""
    if dtype.is_integer() or dtype == pl.Date:
        return column
    if dtype.is_decimal():
        return column.cast(pl.String).cast(pl.Float64)  # by way of text, to round once
    if dtype.is_numeric():
        return column.cast(pl.Float64)
    if dtype == pl.Datetime:
        return column.dt.epoch("us").cast(pl.Datetime("us"))
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Time):
        return column.cast(pl.String)
    return pl.when(column.is_not_null()).then(pl.lit(str(dtype.base_type())))


def _as_rows(frame: pl.LazyFrame, numbers: Iterable[int]) -> Iterator[Row]:
    with _refusing_damage():
        text = frame.select(pl.all().cast(pl.String).str.strip_chars().fill_null("")).collect()
    return map(Row, numbers, map(list, text.iter_rows()))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"The Parquet file is damaged ({reason}). Export it again.") from None
