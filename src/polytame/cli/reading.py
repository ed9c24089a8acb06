"""For every command that reads a file: the reader's options, and its part of a report."""

import argparse
import dataclasses
from typing import TYPE_CHECKING, Any

from polytame.cli import console
from polytame.errors import InputError, Option
from polytame.io.reports.text import labelled

if TYPE_CHECKING:
    from polytame.io.tables import Column, ReadOptions, Table, Wanted

_COLUMNS_NAMED = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading", "Needed only where a file is ambiguous."
    ).add_argument
    add("--separator", metavar="SIGN", help="what parts the cells: a character, tab or space")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 01/02/26")
    add("--header", type=line_number, metavar="LINE", help="the line of column names; 0 for none")
    add("--skip", action="append", default=[], metavar="LINES", help="leave out, as in 1-3,17,40-")
    add("--na", action="append", default=[], metavar="MARK", help="a mark for a missing value")
    add("--pool", action="store_true", help="take all the blocks in a file as one table")
    add("--sheet", help="a workbook's sheet, by name or position")
    add("--encoding", metavar="NAME", help="a text encoding other than Unicode or Windows-1252")


def line_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a line number")
    return int(text)


def options_from(arguments: argparse.Namespace) -> "ReadOptions":
    from polytame.io.tables import ReadOptions

    given = {
        field.name: getattr(arguments, field.name) for field in dataclasses.fields(ReadOptions)
    }
    given.update(skip=",".join(arguments.skip), na=tuple(arguments.na))
    return ReadOptions(**given)


def numbers_and_columns(
    arguments: argparse.Namespace, *names: str
) -> tuple[dict[str, Any], dict[str, "Wanted"]]:
    """Sort the options that take either one number for all rows or the name of a column."""
    from polytame.io.tables import Wanted, is_number, is_value, read_values

    numbers, wanted = {}, {}
    for name in names:
        may_be_time = name == "sigma_x"
        if (text := getattr(arguments, name)) and (is_value if may_be_time else is_number)(text):
            if name.startswith("sigma") and text.rstrip().endswith(("%", "‰")):
                raise InputError(
                    Option(name),
                    f" {text!r:.40} is ambiguous. For a share of each value, give a column of "
                    "standard deviations. For a number in the values' own units, drop the sign.",
                )
            numbers[name] = read_values([text], options_from(arguments))[0]
        elif text is not None:
            wanted[name] = Wanted(text, dates=may_be_time)
    return numbers, wanted


def as_input(column: "Column") -> Any:
    """The column as an additive model takes it."""
    from polytame.inputs.tables import Labels

    if column.labels is None:
        return column.values
    levels = (*column.labels, None)
    return Labels(column.codes() % len(levels), levels)


def cell_error(table: "Table", column: "Column", row: int, complaint: str) -> InputError:
    place = f"{table.unit.capitalize()} {table.lines[row]}, column {column.name!r}"
    return InputError(f"{place}: {complaint}.")


def notes_on(table: "Table | None") -> list[str]:
    """Which sheet was read, which other columns it has, and which rows were left out."""
    if table is None:
        return []
    notes = rows_read(table)
    if table.other_columns:
        names = console.listed(table.other_columns, _COLUMNS_NAMED)
        others = ("other columns", f"{names} (choose with --x and --y)")
        notes.insert(int(table.sheet is not None), others)
    return [labelled(label, note) for label, note in notes]


def rows_read(table: "Table") -> list[tuple[str, str]]:
    """The sheet and the rows left out, each with a label."""
    sheet = [] if table.sheet is None else [("sheet", table.sheet)]
    return sheet + [("left out", rows.describe(table.unit)) for rows in table.left_out]


def show_report(report: str, table: "Table") -> None:
    console.show("\n\n".join(filter(None, [report, "\n".join(notes_on(table))])))


def tell_of_rows(table: "Table | None") -> None:
    for note in notes_on(table):
        console.tell(" ".join(note.split()))


def facts_on(table: "Table | None") -> dict[str, Any]:
    """The same as `notes_on`, with the line numbers, for JSON."""
    if table is None:
        return {}
    left_out = [rows.as_dict() for rows in table.left_out]
    return {"sheet": table.sheet, "other_columns": list(table.other_columns), "left_out": left_out}
