"""`polytame fit --surface`: one polynomial in several x columns."""

import argparse
from typing import TYPE_CHECKING, Any, cast

import polytame as pt
from polytame.cli import console, messages, reading
from polytame.cli.fitting import additive, complete_cases, curves, diagnostics, streaming
from polytame.cli.parser import UsageError, refuse_options
from polytame.errors import InputError
from polytame.io.reports.text import as_text

if TYPE_CHECKING:
    from polytame.io.tables import Table, Wanted
    from polytame.io.tables.table import Lines

_NOT_FOR_SURFACES = (
    "by terms pieces basis domain loss quantile log-x exact digits simplify shape-on bounds "
    "through derivative coefficient-bounds shape-method sigma-x covariance-x covariance-y family "
    "trials exposure interactions categorical plot-slope report-at residuals limits risk "
    "limit-factor replicates class-weight relativities ordered"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    purpose = "It takes --degree D, D,D or select, --penalty, --noise and --shape COL=S."
    parser.add_argument_group("surfaces", purpose).add_argument(
        "--surface", action="store_true", help="fit one polynomial in 2 to 8 --x columns"
    )


def run(arguments: argparse.Namespace) -> None:
    from polytame.io.tables import open_table
    from polytame.models.surface.report import layout_of

    lines: Lines | dict[int, int]
    wanted, given = _request_of(arguments)
    with open_table(arguments.file, wanted, reading.options_from(arguments)) as reader:
        names = [reader.fields[key].name for key in list(wanted)[: len(arguments.x) + 1]]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"The column {repeated[0]!r} is named twice by --x and --y.")
        given["shape"] = _shapes(arguments, names[:-1])
        if streaming.is_chosen(arguments, reader):
            fit, table, lines = streaming.fit_in_chunks(reader, given)
        else:
            table = complete_cases.in_table(reader.whole())
            fit, lines = _fit_to(table, names, given), table.lines
    surface = cast("pt.Surface", fit)
    report = messages.located(surface.summary(), table.unit, lines)
    layout = layout_of(report)
    layout = layout._replace(notes=[messages.worded(note, arguments) for note in layout.notes])
    if arguments.report:
        from polytame.models.surface.page import page_of

        page = page_of(surface, layout, None, None, (0, 1), arguments.title)
        diagnostics.write_report(arguments, [page], table)
    if arguments.plot:
        surface.plot(path=arguments.plot)
    if arguments.save:
        surface.save(arguments.save)
    if arguments.json:
        notes = [messages.worded(note, arguments) for note in report.notes]
        console.show_json(report.as_dict() | {"notes": notes} | complete_cases.account_of(table))
    else:
        reading.show_report(as_text(layout), table)


def _request_of(arguments: argparse.Namespace) -> tuple[dict[str, "Wanted"], dict[str, Any]]:
    """The columns to read, and the library's keywords for all else."""
    from polytame.io.tables import Wanted

    refuse_options(arguments, _NOT_FOR_SURFACES, "with --surface")
    if len(arguments.x) < 2 or arguments.y is None:
        raise UsageError("A surface needs 2 to 8 columns and y named, as in --x a --x b --y t.")
    if isinstance(arguments.degree, list) and len(arguments.degree) != len(arguments.x):
        raise UsageError(
            f"--degree needs one number, or one for each of the {len(arguments.x)} --x."
        )
    wanted = {f"x {k}": Wanted(name, dates=True) for k, name in enumerate(arguments.x)}
    wanted["y"] = Wanted(arguments.y)
    if arguments.weights is not None:
        wanted["weights"] = Wanted(arguments.weights)
    numbers, columns = reading.numbers_and_columns(arguments, "sigma")
    given = {name: getattr(arguments, name) for name in ("degree", "noise", "extrapolate")}
    return wanted | columns, given | numbers | {"penalty": curves.penalty_of(arguments)}


def _shapes(arguments: argparse.Namespace, names: list[str]) -> dict[str, str]:
    shapes = additive.shapes_of(arguments, names)
    return {name: ",".join(dict.fromkeys(kinds)) for name, kinds in shapes.items()}


def _fit_to(table: "Table", names: list[str], given: dict[str, Any]) -> Any:
    data: dict[str, Any] = {key: column.values for key, column in table.columns.items()}
    columns = {name: data.pop(f"x {k}") for k, name in enumerate(names[:-1])}
    with messages.naming_lines(table.unit, table.lines):
        return pt.fit(columns, names=names, **data, **given)
