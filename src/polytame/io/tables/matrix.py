"""A square matrix in a file, with or without labels on its rows and columns."""

from pathlib import Path

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.io.tables.cells.column import Field
from polytame.io.tables.cells.kinds import Row, is_number
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.sources.opening import open_source


def read_matrix(file: str | Path, options: ReadOptions) -> Array:
    r"""The numbers, with NaN for those that are missing. A triangle alone is mirrored.

    Tables are found by their columns, but a matrix is one kind of number throughout, and any of its
    rows may look like a heading or a total.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "matrix.csv"
    >>> _ = path.write_text(";a;b\na;0,5;\nb;0,1;2\n")
    >>> read_matrix(path, ReadOptions()).tolist()
    [[0.5, 0.1], [0.1, 2.0]]
    """
    with open_source(file, options) as source:
        rows = [row for row in source.rows() if any(map(is_number, row.cells))]
        unit, decimal = source.unit, None if source.separator == ";" else "."
    if not (rows := _without_labels(rows)):
        raise InputError("No rows of numbers were found.")
    width = _width(rows)
    cells = [Row(row.line, [row.cell(k)]) for row in rows for k in range(width)]
    field = Field("", 0, unit, options, lambda some: [row.cell(0) for row in some])
    field.learn(cells, (), decimal)
    values, fault = field.values(cells)
    if fault:
        raise fault
    matrix = np.asarray(values, float).reshape(len(rows), width)
    if len(rows) == width:
        above = np.triu(np.ones(matrix.shape, bool), 1)
        for half in (above, above.T):
            if np.isnan(matrix[half]).all():
                return np.where(half, matrix.T, matrix)
    return matrix


def _without_labels(rows: list[Row]) -> list[Row]:
    """Rows of words are gone already. Labels may also count, if the matrix is square without."""
    if rows and _counts(list(filter(is_number, rows[0].cells)), len(rows) - 1):
        rows = rows[1:]
    firsts = [row.cell(0) for row in rows]
    if not any(map(is_number, firsts)) or (_width(rows) > len(rows) and _counts(firsts, len(rows))):
        return [Row(row.line, row.cells[1:]) for row in rows]
    return rows


def _counts(cells: list[str], size: int) -> bool:
    return size > 1 and any(cells == [str(start + k) for k in range(size)] for start in (0, 1))


def _width(rows: list[Row]) -> int:
    return max((k + 1 for row in rows for k, cell in enumerate(row.cells) if cell), default=0)
