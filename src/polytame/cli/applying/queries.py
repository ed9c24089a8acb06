"""What `predict` and `invert` share: values in, an interval's options, and columns out."""

import argparse
import os
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from polytame.cli import console, reading
from polytame.cli.applying import models
from polytame.cli.parser import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from polytame.io.tables import Column, Table

_PER_ROW = ("sigma_x", "weight", "sigma", "exposure")


def add_arguments(parser: argparse.ArgumentParser, key: str) -> None:
    """`key` is "x" or "y": what the command is given."""
    add, inputs = parser.add_argument, f"{key.upper()}|FILE"
    models.add_arguments(parser)
    add("inputs", nargs="*", metavar=inputs, help="values, or a table (default: standard input)")
    purpose = f"the table's {key} column (default: the model's name for it)"
    add(f"--{key}", action="append", default=[], metavar="COL", help=purpose)
    add("--level", type=float, metavar="P", help="the interval's coverage (default: 0.95)")
    add(
        "--weight",
        metavar="W|COL",
        help="the weight of a new reading, after a weighted fit; a count's trials",
    )
    add("--sigma", metavar="SD|COL", help="the standard deviation of a new reading")
    add("--standard-error", action="store_true", help="add each result's standard uncertainty")
    add("--json", action="store_true", help="print one JSON object in place of CSV")


@dataclass(frozen=True)
class Query:
    """The values given, and the library's options for an interval at the `known` ones."""

    column: "Column"
    known: "NDArray[Any]"
    options: dict[str, Any]
    table: "Table | None"  # a file's account of its rows
    groups: Any = None  # the column of groups, if one was asked for

    @cached_property
    def values(self) -> "NDArray[Any]":
        import numpy as np

        return np.asarray(self.column.taking(self.known).values)

    @cached_property
    def places(self) -> tuple[str, "NDArray[Any]"]:
        """What to call the places of the known values, and their numbers."""
        from polytame.io.tables.table import as_array

        if self.table is None:
            return "value", self.known.nonzero()[0] + 1
        return self.table.unit, as_array(self.table.lines)

    def filled(self, answers: "NDArray[Any]") -> "NDArray[Any]":
        """One answer for each row, missing where the row's input was."""
        import numpy as np

        column = np.full(self.known.size, None, answers.dtype)
        column[self.known] = answers
        return column

    def show(
        self, names: dict[str, Any], columns: dict[str, Any], titles: list[str], json: bool
    ) -> None:
        """Print the columns as JSON after the `names`, or as CSV under the `titles`."""
        from polytame.cli.columns import as_json, show_csv

        if json:
            console.show_json(names | as_json(columns) | reading.facts_on(self.table))
        else:
            show_csv(titles, list(columns.values()))
            reading.tell_of_rows(self.table)


def query_of(
    arguments: argparse.Namespace,
    key: str,
    names: tuple[str, str],
    dates: bool = False,
    by: str | None = None,
) -> Query:
    """Read values from the line or from a file, in which the model's `names` are likely.

    `by` names a further column, of groups.
    """
    import numpy as np

    from polytame.io.tables import Column, Wanted, is_value, read_table, read_values

    name, other = names if key == "x" else names[::-1]
    if not arguments.inputs and sys.stdin and sys.stdin.isatty():
        raise UsageError(f"Give {key} values or a file after the model, as in: MODEL 1.5 2")
    layout, inputs = reading.options_from(arguments), arguments.inputs or ["-"]
    options, wanted = reading.numbers_and_columns(
        arguments, *filter(arguments.__contains__, _PER_ROW)
    )
    options |= {} if arguments.level is None else {"level": arguments.level}
    if len(named := getattr(arguments, key)) > 1:
        raise UsageError(f"A curve has one {key}. Give --{key} once.")
    chosen = named[0] if named else None
    if len(inputs) > 1 or is_value(inputs[0]):
        if by is not None:
            raise UsageError("The model has a curve for each group. Choose one with --group NAME.")
        files = any(os.path.isfile(each) and not is_value(each) for each in inputs)
        if chosen is not None or wanted or files:
            raise UsageError("Give either values, or one file with the names of its columns.")
        typed = Column(name, read_values(inputs, layout))
        return Query(typed, ~typed.gaps(), options, None)
    first = Wanted(
        name if chosen is None else chosen, dates=dates, lenient=chosen is None, other=other
    )
    groups = {} if by is None else {"by": Wanted(by, text=True)}
    table = read_table(inputs[0], {key: first} | wanted | groups, layout)
    known = ~np.any([column.gaps() for column in table.columns.values()], axis=0)
    options |= {option: table.columns[option].values[known] for option in wanted}
    return Query(table.columns[key], known, options, table.complete_rows(), table.columns.get("by"))
