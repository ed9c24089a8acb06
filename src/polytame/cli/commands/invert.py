"""`polytame invert`."""

import argparse
from typing import Any

from polytame.cli import messages, reading
from polytame.cli.applying import models, queries


def add_arguments(parser: argparse.ArgumentParser) -> None:
    queries.add_arguments(parser, "y")
    add = parser.add_argument
    add("--replicates", type=int, default=1, metavar="N", help="each y is the mean of N readings")
    add(
        "--kind",
        choices=["prediction", "confidence"],
        help="y is a noisy reading (the default), or a true level such as that of an ED50 "
        "(the default for counts and quantiles)",
    )
    add("--within", nargs=2, metavar=("LOW", "HIGH"), help="the range that x is known to lie in")
    add(
        "--unsolved",
        choices=["raise", "mark"],
        default="raise",
        help="refuse a y with no x or several (the default), or mark its row",
    )
    reading.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from polytame.io.tables import read_values

    fit = models.load_curve(arguments, "invert")
    query = queries.query_of(arguments, "y", fit.names)
    options: dict[str, Any] = {key: vars(arguments)[key] for key in ("kind", "replicates")}
    if arguments.within:
        options["within"] = tuple(read_values(arguments.within, reading.options_from(arguments)))
    with messages.naming_lines(*query.places):
        result = fit.inverse(query.values, unsolved=arguments.unsolved, **options, **query.options)
    found = {key: query.filled(getattr(result, key)) for key in ("x", "lower", "upper")}
    status = np.where(query.known, query.filled(result.status), "missing").astype(str)
    names = {"x_name": fit.names[0], "y_name": query.column.name}
    titles = [query.column.name, fit.names[0], "lower", "upper", "status"]
    columns = {"y": query.column.values, **found, "status": status}
    if arguments.standard_error or arguments.json:
        columns["standard_error"] = query.filled(result.standard_error)
        titles.append("standard_error")
    query.show(names, columns, titles, arguments.json)
