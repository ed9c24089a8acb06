"""`polytame predict`."""

import argparse

import polytame as pt
from polytame.cli import queries, reading
from polytame.cli.parser import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    queries.add_arguments(parser, "x")
    add = parser.add_argument
    add("--band", choices=["confidence", "prediction"], help="limits of the curve, or of a reading")
    add("--simultaneous", action="store_true", help="let the band hold at every x at once")
    reading.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from polytame.cli.columns import as_json, show_csv

    fit = pt.load(arguments.model)
    query = queries.query_of(arguments, "x", fit.names[0], fit.axis.is_time)
    if not arguments.band and (query.options or arguments.simultaneous):
        raise UsageError("--level, --simultaneous, --weight and --sigma need --band.")
    table = query.table
    places = (table.unit, table.lines) if table else ("value", query.known.nonzero()[0] + 1)
    with reading.naming_lines(*places):
        x, y, limits = query.column.values, query.filled(fit(query.values)), {}
    if arguments.band:
        options = query.options | {"simultaneous": arguments.simultaneous}
        with reading.naming_lines(*places):
            band = fit.band(query.values, arguments.band, **options)
        limits = {side: query.filled(limit) for side, limit in band._asdict().items()}
    if arguments.json:
        lists = {key: as_json(each) for key, each in ({"x": x, "predictions": y} | limits).items()}
        query.show_json({"x_name": query.column.name, "y_name": fit.names[1]} | lists)
        return
    show_csv([query.column.name, fit.names[1], *limits], [x, y, *limits.values()])
    query.tell_of_rows()
