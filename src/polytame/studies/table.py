"""The tidy table that every study returns."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from polytame.io.atomic import PathLike, write_atomically
from polytame.io.reports.text import text_table

_MOST_ROWS_SHOWN = 60


class StudyTable(dict[str, NDArray[Any]]):
    """A dict of equally long, read-only NumPy columns.

    Examples
    --------
    >>> table = StudyTable(basis=["power", "legendre"], error=[0.25, 0.5])
    >>> table.where(table["error"] < 0.3)
    basis  error
    power   0.25
    """

    def __init__(self, **columns: Any) -> None:
        super().__init__({name: np.array(values) for name, values in columns.items()})
        for values in self.values():
            values.setflags(write=False)

    @classmethod
    def of_rows(cls, names: str, rows: Iterable[Sequence[Any]]) -> Self:
        """`names` are separated by spaces."""
        return cls(**dict(zip(names.split(), zip(*rows, strict=True), strict=True)))

    def where(self, rows: Any) -> Self:
        """The rows that a mask or a list of positions selects."""
        return type(self)(**{name: values[rows] for name, values in self.items()})

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self)

    def to_polars(self) -> Any:
        """NaN, which marks a cell that does not apply, becomes null."""
        import polars as pl

        return pl.DataFrame(self, nan_to_null=True)

    def to_csv(self, path: PathLike) -> None:
        """Write every digit, whole or not at all. A cell that does not apply is blank."""
        write_atomically(path, self.to_polars().write_csv().encode())

    def as_text(self) -> str:
        """Every row, in aligned columns."""
        columns = [[name, *map(_cell, values.tolist())] for name, values in self.items()]
        words = [k for k, values in enumerate(self.values()) if values.dtype.kind == "U"]
        return "\n".join(text_table(list(zip(*columns, strict=True)), left=words, gap=2))

    def __repr__(self) -> str:
        lines, half = self.as_text().split("\n"), _MOST_ROWS_SHOWN // 4
        if len(lines) > _MOST_ROWS_SHOWN + 1:
            lines[half + 1 : -half] = [f"... {len(lines) - 1 - 2 * half:,} more rows"]
        return "\n".join(lines)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.4g}"
    return str(value)
