"""`polytame fit`."""

import argparse
from typing import TYPE_CHECKING, Any, Literal

import polytame as pt
from polytame.cli import console, reading, shaping
from polytame.cli.outputs import check_outputs
from polytame.cli.parser import UsageError
from polytame.errors import InputError

if TYPE_CHECKING:
    from polytame.io.tables import Table
    from polytame.solve.penalties import Penalty


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV, TSV, aligned text, xlsx or Parquet; - is standard input"
    )
    columns = parser.add_argument_group("columns", "By name in any case, or by position from 1.")
    columns.add_argument("--x", metavar="COL", help="numbers or dates (default: first usable)")
    columns.add_argument("--y", metavar="COL", help="numbers (default: next usable)")
    add = columns.add_mutually_exclusive_group().add_argument
    add("--weights", metavar="COL", help="relative weights on squared residuals")
    add(
        "--sigma", metavar="COL|SD", help="known standard deviation of y: a column name or a number"
    )

    add = parser.add_argument_group("model", "By default, smoothness is automatic.").add_argument
    add("--degree", type=_degree, metavar="D|select", help="select finds the lowest adequate one")
    add("--terms", type=_terms, metavar="0,2,4", help="use only these powers of x")
    add("--basis", metavar="B", help="bernstein, chebyshev, legendre or power")
    add("--penalty", choices=["ridge", "difference", "roughness"], help="penalise the fit")
    add("--order", type=int, metavar="K", help="of a difference or roughness penalty (default: 2)")
    add("--alpha", type=float, help="the penalty's strength (default: chosen from the data)")
    add("--domain", nargs=2, metavar=("A", "B"), help="the basis's interval (default: range of x)")
    add("--loss", default="squared", help="squared, huber (resists outliers) or minimax")
    add("--log-x", action="store_true", help="fit a polynomial in ln x")
    add("--exact", action="store_true", help="rational least squares on the file's decimal text")
    add("--digits", type=int, metavar="N", help="with --exact, print decimals and not fractions")
    add("--extrapolate", metavar="E", help="polynomial, linear, constant or raise")

    shaping.add_arguments(parser)

    add = parser.add_argument_group("output").add_argument
    add("--save", metavar="MODEL", help="write the model, for polytame predict")
    add("--plot", metavar="PNG", help="draw the data, curve, bands and residuals")
    add("--plot-slope", metavar="PNG", help="draw the first derivative and its band")
    add("--json", action="store_true", help="print the report as one JSON object")
    reading.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from polytame.io.tables import Wanted, is_number, read_table, read_values

    pictures = {"--plot": arguments.plot, "--plot-slope": arguments.plot_slope}
    check_outputs(arguments.file, {"--save": arguments.save} | pictures)
    penalty, options = _penalty(arguments), reading.options_from(arguments)
    wanted = {"x": Wanted(arguments.x, dates=True), "y": Wanted(arguments.y)}
    given: dict[str, Any] = shaping.keywords_from(arguments, options)
    if arguments.weights is not None:
        wanted["weights"] = Wanted(arguments.weights)
    elif arguments.sigma is not None and is_number(arguments.sigma):
        given["sigma"] = read_values([arguments.sigma], options)[0]
        if arguments.exact:
            given["sigma"] = str(given["sigma"])
    elif arguments.sigma is not None:
        wanted["sigma"] = Wanted(arguments.sigma)
    if arguments.domain:
        given["domain"] = read_values(arguments.domain, options)

    whole = read_table(arguments.file, wanted, options, texts=arguments.exact)
    table = _usable_rows(whole)
    given |= {key: c.values if c.texts is None else c.texts for key, c in table.columns.items()}
    with reading.naming_lines(table.unit, table.lines):
        fit = pt.fit(
            degree=arguments.degree,
            terms=arguments.terms,
            basis=arguments.basis,
            penalty=penalty,
            loss=arguments.loss,
            log_x=arguments.log_x,
            exact=arguments.exact,
            extrapolate=arguments.extrapolate,
            names=(table.columns["x"].name, table.columns["y"].name),
            **given,
        )
    report = fit.summary(arguments.digits)
    if arguments.plot:
        fit.plot(table.columns["x"].values, table.columns["y"].values, path=arguments.plot)
    if arguments.plot_slope:
        fit.plot(derivative=1, path=arguments.plot_slope)
    if arguments.save:
        fit.save(arguments.save)
    if arguments.json:
        dropped = {"rows_dropped": len(whole.lines) - fit.rows_used}
        console.show_json(report.as_dict() | dropped | reading.facts_on(table))
    else:
        console.show("\n\n".join(filter(None, [str(report), "\n".join(reading.notes_on(table))])))


def _usable_rows(whole: "Table") -> "Table":
    """Leave out the rows that give no data, and refuse a weight or sigma that cannot be."""
    table = whole.complete_rows()
    if not len(table.lines):
        counts = (f"{c.name!r} has {(c.values == c.values).sum()}" for c in whole.columns.values())
        raise InputError(f"No row has all of its values: {', '.join(counts)}. Check the columns.")
    for key, need in (("weights", "cannot be negative"), ("sigma", "must be positive")):
        if (column := table.columns.get(key)) is None:
            continue
        if (wrong := column.values < 0 if key == "weights" else column.values <= 0).any():
            place = f"{table.unit.capitalize()} {table.lines[wrong.argmax()]}"
            value = column.values[wrong.argmax()]
            raise InputError(f"{place}, column {column.name!r}: {key} {need}, but it is {value:g}.")
        if key == "weights" and column.values.any():
            table = table.without(column.values == 0, "zero weight")
    return table


def _penalty(arguments: argparse.Namespace) -> "Penalty | None":
    if arguments.order is not None and arguments.penalty in (None, "ridge"):
        raise UsageError("--order needs --penalty difference or --penalty roughness.")
    if arguments.penalty is None:
        if arguments.alpha is not None:
            raise UsageError("--alpha is a penalty's strength. Add --penalty, or leave it out.")
        return None
    if arguments.penalty == "ridge":
        return pt.Ridge(arguments.alpha)
    kind = pt.Difference if arguments.penalty == "difference" else pt.Roughness
    return kind(kind.order if arguments.order is None else arguments.order, arguments.alpha)


def _degree(text: str) -> int | Literal["select"]:
    if text == "select":
        return "select"
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither a whole number from 0 nor select")
    return int(text)


def _terms(text: str) -> list[int]:
    powers = text.replace(",", " ").split()
    if not powers or not all(map(str.isdecimal, powers)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of powers such as 0,2,4")
    return [int(power) for power in powers]
