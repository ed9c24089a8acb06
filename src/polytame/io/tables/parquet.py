"""Parquet files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from polytame.errors import InputError
from polytame.io.tables.bulk import collect, from_text
from polytame.io.tables.cells import Row
from polytame.io.tables.source import HEAD_ROWS, Bulk, Field, Source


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
        self.head = list(_as_rows(self._frame.head(HEAD_ROWS), count(1)))
        self.is_large = len(self.head) == HEAD_ROWS

    def rows(self) -> Iterator[Row]:
        """Every row, from the top."""
        return _as_rows(self._frame, count(1))

    def bulk(self, fields: Sequence[Field], first_line: int, width: int) -> Bulk | None:
        """Take typed columns as they are, and convert columns of text."""
        frame = self._frame.slice(first_line - 1)
        types = frame.collect_schema().dtypes()
        cells = [pl.col(str(field.position)) for field in fields]
        values = []
        for cell, field in zip(cells, fields, strict=True):
            value = from_text(cell, field) if types[field.position] == pl.String else cell
            if value is None:
                return None
            values.append(value)
        with _refusing_damage():
            gaps = [cell.is_null() for cell in cells]
            columns, odd = collect(frame, values, gaps, pl.lit(False), HEAD_ROWS)
        indices = np.flatnonzero(odd)
        odd_rows = frame.select(pl.all().gather(indices))
        return Bulk(columns, list(_as_rows(odd_rows, (indices + first_line).tolist())))


def _simplified(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The column as Float64, as a time in UTC, or as text."""
    if dtype.is_decimal():
        return column.cast(pl.String).cast(pl.Float64)  # by way of text, to round once
    if dtype.is_numeric():
        return column.cast(pl.Float64)
    if dtype in (pl.Date, pl.Datetime):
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
