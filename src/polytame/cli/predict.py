"""`polytame predict`."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

import polytame as pt
from polytame.cli import console, reading
from polytame.cli.parser import UsageError

if TYPE_CHECKING:
    from polytame.io.tables import Column, Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file written by polytame fit --save")
    add("inputs", nargs="*", metavar="X|FILE", help="values, or a table (default: standard input)")
    add("--x", metavar="COL", help="the table's x column (default: the model's name for it)")
    add("--json", action="store_true", help="print one JSON object in place of CSV")
    reading.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from polytame.cli.columns import as_json, show_csv

    if not arguments.inputs and sys.stdin and sys.stdin.isatty():
        raise UsageError("Give x values or a file, as in: polytame predict MODEL 1.5 2")
    fit = pt.load(arguments.model)
    column, table = _inputs(arguments, fit)
    x = column.values
    known = ~np.isnan(x)
    y = np.full(len(x), np.nan)
    y[known] = fit(x[known])
    if arguments.json:
        result = {"x_name": column.name, "y_name": fit.names[1]}
        result_values = {"x": as_json(x), "predictions": as_json(y)}
        console.show_json(result | result_values | (reading.facts_on(table) if table else {}))
        return
    show_csv([column.name, fit.names[1]], [x, y])
    for note in reading.notes_on(table) if table else []:
        console.tell(" ".join(note.split()))


def _inputs(arguments: argparse.Namespace, fit: "pt.Fit") -> tuple["Column", "Table | None"]:
    """The x values and, if they come from a file, its account of the rows that have none."""
    from polytame.io.tables import Column, Wanted, is_value, read_table, read_values

    options, inputs = reading.options_from(arguments), arguments.inputs or ["-"]
    if len(inputs) > 1 or is_value(inputs[0]):
        if arguments.x is not None or any(os.path.isfile(i) and not is_value(i) for i in inputs):
            raise UsageError("Give either values, or one file with --x if it needs it.")
        return Column(fit.names[0], read_values(inputs, options)), None
    name = fit.names[0] if arguments.x is None else arguments.x
    wanted = Wanted(name, dates=fit.axis.is_time, lenient=arguments.x is None)
    table = read_table(inputs[0], {"x": wanted}, options)
    return table.columns["x"], table.complete_rows()
