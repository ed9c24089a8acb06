"""The complete cases of a table: the rows that have every value and a positive weight."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from polytame.cli import reading
from polytame.errors import InputError

if TYPE_CHECKING:
    from polytame.io.tables import Table

_POSITIVE = {
    "weights": "cannot be negative",
    "sigma": "must be positive",
    "exposure": "must be positive",
    "trials": "cannot be negative",
}


def in_chunk(whole: "Table", needed: Iterable[str] | None = None) -> "Table":
    """Leave out the rows that give no data, and refuse a weight, sigma or exposure that cannot be.

    `needed` are the columns that a row must have, if not all.
    """
    table = whole.complete_rows(needed)
    for key, need in _POSITIVE.items():
        if (column := table.columns.get(key)) is None:
            continue
        if (
            wrong := column.values < 0 if key in ("weights", "trials") else column.values <= 0
        ).any():
            row = int(wrong.argmax())
            complaint = f"{key} {need}, but it is {column.values[row]:g}"
            raise reading.cell_error(table, column, row, complaint)
        if key == "weights":
            table = table.without(column.values == 0, "zero weight")
    return table


def in_table(whole: "Table", needed: Iterable[str] | None = None) -> "Table":
    """As `in_chunk`, but at least one row must be left."""
    table = in_chunk(whole, needed)
    if not len(table.lines):
        refuse_no_rows(table, filled_counts(whole))
    return table


def filled_counts(table: "Table") -> dict[str, int]:
    return {c.name: int((~c.gaps()).sum()) for c in table.columns.values()}


def refuse_no_rows(table: "Table", filled: Mapping[str, int]) -> NoReturn:
    if any(rows.reason == "zero weight" for rows in table.left_out):
        raise InputError("Every weight is zero. At least one must be positive.")
    counts = ", ".join(f"{name!r} has {count}" for name, count in filled.items())
    raise InputError(f"No row has all of its values: {counts}. Check the columns.")


def account_of(table: "Table") -> dict[str, Any]:
    """The account of rows in a fit's JSON."""
    dropped = (r.count for r in table.left_out if r.reason in ("missing value", "zero weight"))
    return {"rows_dropped": sum(dropped)} | reading.facts_on(table)
