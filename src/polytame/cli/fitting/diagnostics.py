"""The options of `polytame fit` that check a curve and put it on record."""

import argparse
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from polytame.cli import console, messages, reading
from polytame.cli.parser import UsageError, refuse_options
from polytame.io.atomic import write_atomically
from polytame.io.reports.layout import abridged, shown_name
from polytame.io.reports.text import labelled

if TYPE_CHECKING:
    import polytame as pt
    from polytame.io.reports.page import Page
    from polytame.io.tables import Table
    from polytame.io.tables.table import Lines
    from polytame.models.curve.diagnostics.residuals import ResidualTable
    from polytame.models.curve.diagnostics.rows import PlacedRows
    from polytame.models.curve.report.layout import Report

_LIMIT_KEYWORDS = {"risk": "alpha", "limit_factor": "k", "replicates": "replicates"}
_KEYWORDS = {"trials": "weights", "exposure": "weights"}
_COMPUTED = ("fit", "residual", "standardised", "leverage", "flag")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("diagnostics").add_argument
    add("--residuals", metavar="CSV", help="write each row's fit, residual, leverage and flag")
    add("--report", metavar="HTML", help="write one self-contained page, to print or to file")
    add("--report-at", action="append", metavar="X,X", help="the x of the page's table of values")
    add("--title", metavar="TEXT", help="the page's heading")
    add(
        "--limits",
        action="store_true",
        help="give the decision, detection and quantification limits of DIN 32645 for any curve",
    )
    add("--risk", type=float, metavar="P", help="the limits' alpha and beta (default: 0.01)")
    add("--limit-factor", type=float, metavar="K", help="the quantification limit's k (default: 3)")
    add("--replicates", type=int, metavar="M", help="the limits are for a mean of M readings")


def check(arguments: argparse.Namespace) -> None:
    """Refuse what can be told before the fit."""
    if arguments.report is None:
        refuse_options(arguments, "report-at title", "without --report")
    else:
        from polytame.io.reports.page import check_suffix

        check_suffix(arguments.report)
    for option in ("residuals", "relativities"):
        suffix = os.path.splitext(getattr(arguments, option) or "")[1]
        if suffix.lower() in (".xlsx", ".xls", ".parquet"):
            raise UsageError(f"--{option} writes CSV. Give a name that ends in .csv.")


def unkept_columns(table: "Table", given: Mapping[str, Any]) -> dict[str, Any]:
    """The rows as keywords for the methods of a fit, if they are too many for it to keep."""
    from polytame.rows.curve import MOST_ROWS_KEPT

    if len(table.lines) <= MOST_ROWS_KEPT:
        return {}
    return {key: given[key] for key in given.keys() & {"sigma_x"}} | _columns(table)


def _columns(table: "Table") -> dict[str, Any]:
    return {_KEYWORDS.get(key, key): column.values for key, column in table.columns.items()}


def examined(
    arguments: argparse.Namespace, fit: "pt.Fit", columns: dict[str, Any], is_full: bool = True
) -> tuple["Report", "PlacedRows | None"]:
    """The report, and the rows that it checked."""
    from polytame.models.curve.diagnostics.rows import rows_for
    from polytame.models.curve.report.facts import report_of

    settings = _limit_settings(arguments)
    limits = None if settings is None else fit.detection_limits(**settings)
    rows = rows_for(fit, **columns)
    return report_of(fit, arguments.digits, is_full, rows, limits), rows


def _limit_settings(arguments: argparse.Namespace) -> dict[str, Any] | None:
    given = {keyword: getattr(arguments, name) for name, keyword in _LIMIT_KEYWORDS.items()}
    given = {keyword: value for keyword, value in given.items() if value is not None}
    return given if given or arguments.limits else None


def group_limits(arguments: argparse.Namespace, reports: Sequence[dict[str, Any]]) -> list[str]:
    """A line for each group, if limits were asked for."""
    from polytame.models.curve.diagnostics.limits import DetectionLimits
    from polytame.models.curve.diagnostics.wording import limit_facts

    if _limit_settings(arguments) is None:
        return []
    return [
        labelled(label, f"{abridged(report['group'])}: {text}")
        for report in reports
        for label, text in limit_facts(DetectionLimits(**report["limits"])).items()
    ]


def write_residuals(path: str, fit: "pt.Fit", table: "Table", rows: "PlacedRows | None") -> None:
    from polytame.models.curve.diagnostics.residuals import residuals_of

    residuals = residuals_of(fit, rows)
    _write_csv(path, [(table.taking(residuals.row), residuals.as_dict())])


def write_streamed_residuals(path: str, fit: "pt.Fit", chunks: Iterable["Table"]) -> None:
    from polytame.models.curve.diagnostics.residuals import RowJudge
    from polytame.models.curve.diagnostics.rows import given_rows

    def parts() -> Iterator[tuple["Table", Mapping[str, Any]]]:
        judge, start = RowJudge(fit), 0
        for table in chunks:
            rows = given_rows(fit, **_columns(table))
            assert rows.positions is not None
            residuals = judge.table(rows._replace(positions=rows.positions + start))
            yield table.taking(rows.positions), residuals.as_dict()
            start += len(table.lines)

    _write_csv(path, parts())


def write_group_residuals(path: str, table: "Table", groups: Sequence["ResidualTable"]) -> None:
    """In the order of the file. Each group's `row` counts among all those of the table."""
    import numpy as np

    rows = np.concatenate([group.row for group in groups])
    order = rows.argsort()
    computed = {
        name: np.concatenate([getattr(group, name) for group in groups])[order]
        for name in _COMPUTED
    }
    _write_csv(path, [(table.taking(rows[order]), computed)])


def _write_csv(path: str, parts: Iterable[tuple["Table", Mapping[str, Any]]]) -> None:
    import numpy as np

    from polytame.cli.columns import csv_batches, csv_header

    def texts() -> Iterator[str]:
        for index, (table, computed) in enumerate(parts):
            given = sorted(table.columns.items(), key=lambda item: item[0] != "by")
            if not index:
                header = csv_header([table.unit, *(c.name for _, c in given), *_COMPUTED])
                # Without a byte order mark, Excel would misread names such as µg/l.
                labels = (label for _, column in given for label in column.labels or ())
                is_ascii = header.isascii() and all(map(str.isascii, labels))
                yield header if is_ascii else "\ufeff" + header
            *numbers, flags = (computed[name] for name in _COMPUTED)
            own = [np.asarray(table.lines), *(column.cells() for _, column in given)]
            yield from csv_batches([*own, *numbers, np.where(flags == "", np.array(None), flags)])

    write_atomically(path, (text.encode(errors="backslashreplace") for text in texts()))


def page_for(
    arguments: argparse.Namespace,
    fit: "pt.Fit",
    report: "Report",
    rows: "PlacedRows | None",
    unit: str,
    lines: "Lines | Mapping[int, int]",
) -> "Page":
    from polytame.cli.fitting.curves import listed_values
    from polytame.models.curve.page.content import Origin, page_of

    at = None
    if arguments.report_at:
        at = listed_values(arguments.report_at, reading.options_from(arguments), "--report-at")
    origin = Origin(
        unit, lambda row: int(lines[row]), lambda note: messages.worded(note, arguments)
    )
    return page_of(fit, report, rows, at, arguments.title, origin)


def write_report(
    arguments: argparse.Namespace,
    pages: Sequence["Page"],
    table: "Table",
    failed: Sequence[str] = (),
) -> None:
    """Each page also gets the account of the whole file, with any groups that have no curve."""
    from polytame.io.reports.page import write_pages

    facts = [*_identity_of(arguments.file), *reading.rows_read(table)]
    facts += [("not fitted", console.listed(failed))] if failed else []
    write_pages(arguments.report, [replace(page, facts=facts + page.facts) for page in pages])


def _identity_of(path: str) -> list[tuple[str, str]]:
    """The digest ties a page to its data, though it may list only some of the rows."""
    import hashlib

    if path == "-":
        return [("file", "standard input")]
    name = [("file", shown_name(os.path.basename(path)))]
    if not os.path.isfile(path):  # a pipe cannot be read again
        return name
    with open(path, "rb") as file:
        return [*name, ("SHA-256", hashlib.file_digest(file, "sha256").hexdigest())]
