"""`polytame fit`."""

import argparse

from polytame.cli import console, messages, reading
from polytame.cli.fitting import (
    additive,
    complete_cases,
    counts,
    covariances,
    curves,
    diagnostics,
    groups,
    streaming,
    surfaces,
)
from polytame.cli.outputs import check_outputs
from polytame.cli.parser import UsageError, refuse_options
from polytame.io.reports.text import as_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV, TSV, aligned text, xlsx or Parquet; - is standard input"
    )
    columns = parser.add_argument_group("columns", "By name in any case, or by position from 1.")
    columns.add_argument(
        "--x",
        action="append",
        default=[],
        metavar="COL",
        help="numbers or dates (default: first usable); repeat it for several columns",
    )
    columns.add_argument("--y", metavar="COL", help="numbers (default: next usable)")
    columns.add_argument("--by", metavar="COL", help="fit one curve for each group in this column")
    add = columns.add_mutually_exclusive_group().add_argument
    add("--weights", metavar="COL|RULE", help="relative weights, or 1/x, 1/x^2, 1/y or 1/y^2")
    add(
        "--sigma", metavar="COL|SD", help="known standard deviation of y: a column name or a number"
    )

    curves.add_arguments(parser)
    covariances.add_arguments(parser)
    additive.add_arguments(parser)
    surfaces.add_arguments(parser)
    diagnostics.add_arguments(parser)
    streaming.add_arguments(parser)

    add = parser.add_argument_group("output").add_argument
    add("--save", metavar="MODEL", help="write the model, for polytame predict")
    add("--plot", metavar="PNG", help="draw the fit and its residuals, or the effects")
    add("--plot-slope", metavar="PNG", help="draw the first derivative and its band")
    add("--json", action="store_true", help="print the report as one JSON object")
    reading.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    pictures = {"--plot": arguments.plot, "--plot-slope": arguments.plot_slope}
    records = {"--report": arguments.report, "--residuals": arguments.residuals}
    records |= {"--relativities": arguments.relativities}
    check_outputs(
        arguments.file,
        {"--save": arguments.save} | pictures | records,
        covariances.files_of(arguments),
    )
    diagnostics.check(arguments)
    if arguments.family != "tweedie":
        refuse_options(arguments, "power", "without --family tweedie")
    if arguments.surface:
        surfaces.run(arguments)
        return
    if isinstance(arguments.degree, list):
        raise UsageError("--degree takes a number for each column only with --surface.")
    is_count_curve = counts.is_asked_for(arguments) and not counts.is_x_text(arguments)
    if additive.is_asked_for(arguments) and not is_count_curve:
        additive.run(arguments)
    elif arguments.by is not None:
        groups.run(arguments)
    else:
        _run_for_one_curve(arguments)


def _run_for_one_curve(arguments: argparse.Namespace) -> None:
    from polytame.io.tables import open_table
    from polytame.io.tables.table import Lines
    from polytame.models.curve.report.layout import layout_of

    lines: Lines | dict[int, int]
    wanted, given = curves.request_of(arguments)
    with open_table(arguments.file, wanted, reading.options_from(arguments)) as reader:
        given = curves.with_rule(arguments, given, reader.wanted)
        if is_streamed := streaming.is_chosen(arguments, reader):
            fit, table, lines = streaming.fit_in_chunks(reader, given)
        else:
            with streaming.loading_the_library(reader):
                whole = reader.whole(texts=arguments.exact)
            table = complete_cases.in_table(whole)
            given |= covariances.keywords_from(arguments, whole)
            del whole  # where rows were left out, it is a second copy
            fit, lines = curves.fit_to(table, given, arguments.exact), table.lines
        columns = {} if is_streamed else diagnostics.unkept_columns(table, given)
        fit = curves.simplified_if_asked(fit, arguments)
        summary, rows = diagnostics.examined(arguments, fit, columns)
        if arguments.residuals and is_streamed:
            chunks = streaming.tables_of(reader)
            diagnostics.write_streamed_residuals(arguments.residuals, fit, chunks)
        elif arguments.residuals:
            diagnostics.write_residuals(arguments.residuals, fit, table, rows)
    report = messages.located_report(summary, table.unit, lines)
    if arguments.plot:
        fit.plot(**({} if fit.model.uncertain_x else columns), path=arguments.plot)
    if arguments.plot_slope:
        fit.plot(derivative=1, path=arguments.plot_slope)
    if arguments.report:
        page = diagnostics.page_for(arguments, fit, report, rows, table.unit, lines)
        diagnostics.write_report(arguments, [page], table)
    if arguments.save:
        fit.save(arguments.save)
    if arguments.json:
        notes = [messages.worded(note, arguments) for note in report.notes]
        console.show_json(report.as_dict() | {"notes": notes} | complete_cases.account_of(table))
    else:
        layout = layout_of(report)
        notes = [messages.worded(note, arguments) for note in layout.notes]
        reading.show_report(as_text(layout._replace(notes=notes)), table)
