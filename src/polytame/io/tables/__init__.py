"""Columns from tables as people save them: CSV, aligned text, workbooks and Parquet.

One of the `sources` yields rows of text cells. From its first rows come the `layout` and the choice
of columns. The rows are then sorted into data and the rest, and the `cells` converted. In a large
file, which comes in chunks, Polars converts the plain rows, and only the others take that road.
"""

from polytame.io.tables.cells.kinds import is_number, is_value
from polytame.io.tables.reader import Reader, open_table, read_table, read_values
from polytame.io.tables.request import ReadOptions, Wanted
from polytame.io.tables.table import Column, LeftOut, Table

__all__ = [
    "Column",
    "LeftOut",
    "ReadOptions",
    "Reader",
    "Table",
    "Wanted",
    "is_number",
    "is_value",
    "open_table",
    "read_table",
    "read_values",
]
