"""`polytame predict` with a surface."""

import argparse
import os
import sys
from typing import TYPE_CHECKING, Any

from polytame.cli import console, messages, reading
from polytame.cli.applying.queries import Query
from polytame.cli.parser import UsageError, refuse_options

if TYPE_CHECKING:
    from polytame.io.tables import Column
    from polytame.models.surface.surface import Surface


def run(arguments: argparse.Namespace, surface: "Surface") -> None:
    refuse_options(arguments, "by sigma-x exposure", "with a surface")
    columns, query = _read(arguments, surface)
    own = zip(surface.names, columns, strict=False)
    table = {name: column.values[query.known] for name, column in own}
    options: dict[str, Any] = dict(query.options)
    with messages.naming_lines(*query.places):
        found = {"predictions": surface(table)}
        if arguments.band:
            level = 0.95 if arguments.level is None else arguments.level
            band = surface.band(table, arguments.band, level, arguments.simultaneous, **options)
            found |= band._asdict()
        if arguments.standard_error:
            kind = arguments.band or "confidence"
            found["standard_error"] = surface.standard_error(table, kind=kind, **options)
    names, results = [c.name for c in columns], {k: query.filled(v) for k, v in found.items()}
    if arguments.json:
        query.show({"x_names": names, "y_name": surface.target}, results, [], True)
    else:
        given = {f"x {k}": column.values for k, column in enumerate(columns)}
        query.show({}, given | results, [*names, surface.target, *list(found)[1:]], False)


def _read(arguments: argparse.Namespace, surface: "Surface") -> tuple[list["Column"], Query]:
    """From a file, or from the line, where each point is a value for each column in turn."""
    import numpy as np

    from polytame.io.tables import Column, Wanted, is_value, read_table, read_values

    names, layout = surface.names[:-1], reading.options_from(arguments)
    listed, inputs = console.listed(list(names), 30), arguments.inputs or ["-"]
    options, wanted = reading.numbers_and_columns(arguments, "weight", "sigma")
    is_typed = len(inputs) > 1 or (is_value(inputs[0]) and not os.path.exists(inputs[0]))
    is_waiting = not arguments.inputs and sys.stdin and sys.stdin.isatty()
    if is_waiting or (is_typed and (len(inputs) % len(names) or arguments.x or wanted)):
        raise UsageError(f"Give one file, or for each point a value of each of {listed}.")
    if len(arguments.x) not in (0, len(names)):
        raise UsageError(f"Give --x once for each of {listed}, in that order.")
    if is_typed:
        columns = [
            Column(name, read_values(inputs[k :: len(names)], layout))
            for k, name in enumerate(names)
        ]
        known = ~np.any([column.gaps() for column in columns], axis=0)
        return columns, Query(columns[0], known, options, None)
    own = {
        f"x {k}": Wanted(name, dates=each.axis.is_time)
        for k, (name, each) in enumerate(zip(arguments.x or names, surface.inputs, strict=True))
    }
    table = read_table(inputs[0], own | wanted, layout)
    known = ~np.any([column.gaps() for column in table.columns.values()], axis=0)
    options |= {option: table.columns[option].values[known] for option in wanted}
    columns = [table.columns[key] for key in own]
    return columns, Query(columns[0], known, options, table.complete_rows())
