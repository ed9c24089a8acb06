"""`polytame fit --by`: one curve for each group."""

import argparse
import warnings
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from polytame.cli import console, messages, reading
from polytame.cli.fitting import complete_cases, covariances, curves, diagnostics, streaming
from polytame.cli.parser import UsageError, refuse_options
from polytame.errors import InputError, PolytameError, PolytameWarning
from polytame.io.reports.layout import abridged, shown_name
from polytame.io.reports.text import labelled, text_table
from polytame.progress import progress

if TYPE_CHECKING:
    from polytame.io.model_file.schema import Record
    from polytame.io.reports.page import Page
    from polytame.io.tables import Table
    from polytame.models.curve.diagnostics.residuals import ResidualTable

_MOST_COEFFICIENTS_SHOWN = 7
_OWN_FACTS = {  # of the curves that have no sums of squares
    "counts": {"deviance": "deviance", "dispersion": "dispersion"},
    "quantile": {"share below": "share_below", "pinball loss": "mean_loss"},
}
_MOST_PAGES = 500


class _FittedGroup(NamedTuple):
    """All but the report are made only if they were asked for."""

    report: dict[str, Any]
    record: "Record"
    residuals: "ResidualTable | None"
    page: "Page | None"


def run(arguments: argparse.Namespace) -> None:
    from polytame.io.tables import Wanted, read_table
    from polytame.models.curve.many.groups import write_groups

    if arguments.stream:
        refuse_options(arguments, "by", streaming.NEEDS_ROWS)
    if arguments.plot or arguments.plot_slope:
        raise UsageError("--by draws no picture. Use --save, and pt.load(MODEL)[GROUP].plot().")
    wanted, given = curves.request_of(arguments)
    wanted["by"] = Wanted(arguments.by, text=True)
    whole = read_table(arguments.file, wanted, reading.options_from(arguments), arguments.exact)
    given = curves.with_rule(arguments, given, whole.columns)
    table, by = complete_cases.in_table(whole), whole.columns["by"]
    given |= covariances.keywords_from(arguments, whole)
    groups = list(by.rows_by_label())
    if arguments.report and len(groups) > _MOST_PAGES:
        raise UsageError(
            f"--report holds up to {_MOST_PAGES} groups, but there are {len(groups):,}. "
            "Use --json and --residuals."
        )
    fitted, failed = _fit_each(arguments, table, groups, given)
    reports = [{"group": group, **each.report} for group, each in fitted.items()]
    if not reports:
        first = failed[0]
        raise InputError(
            f"No group could be fitted. For {first['group']!r:.100}: {first['reason']}"
        )
    if arguments.residuals:
        residuals = [each.residuals for each in fitted.values() if each.residuals]
        diagnostics.write_group_residuals(arguments.residuals, table, residuals)
    if arguments.report:
        pages = [
            replace(
                each.page, title=f"{each.page.title}, for {abridged(by.name)} = {shown_name(group)}"
            )
            for group, each in fitted.items()
            if each.page
        ]
        diagnostics.write_report(arguments, pages, table, [each["group"] for each in failed])
    if arguments.save:
        write_groups(arguments.save, by.name, {g: each.record for g, each in fitted.items()})
    if arguments.json:
        (x, y), used = (
            curves.names_in(table),
            sum(each.report["rows_used"] for each in fitted.values()),
        )
        result = {"by": by.name, "x": x, "y": y, "rows_used": used}
        console.show_json(
            result | {"groups": reports, "failed": failed} | complete_cases.account_of(table)
        )
    else:
        reading.show_report(_as_text(arguments, by.name, reports, failed), table)
    if failed:
        names = console.listed([group["group"] for group in failed])
        total = len(reports) + len(failed)
        console.tell(f"warning: {len(failed):,} of {total:,} groups could not be fitted: {names}.")


def _fit_each(
    arguments: argparse.Namespace, table: "Table", groups: list[str], given: dict[str, Any]
) -> tuple[dict[str, _FittedGroup], list[dict[str, Any]]]:
    """Each group's results, and the reason for each that has none."""
    from polytame.io.tables.table import as_array
    from polytame.models.curve.many.loop import each_result

    columns = dict(table.columns)
    places = columns.pop("by").rows_by_label()
    table = replace(table, columns=columns, lines=as_array(table.lines))

    def fit_group(group: str) -> _FittedGroup | PolytameError:
        if group not in places:
            return InputError("Each of its rows lacks a value or has no weight.")
        try:
            found = _fitted(arguments, table.taking(places[group]), given)
        except PolytameError as error:
            return error
        if own := found.residuals:  # whose rows then count among those of all the groups
            return found._replace(residuals=replace(own, row=places[group][own.row]))
        return found

    fitted, failed = {}, []
    results = closing(each_result(fit_group, groups))
    with progress("Fitting groups", len(groups)) as advance, results as each:
        for group, result in zip(groups, each, strict=True):
            if isinstance(result, PolytameError):
                rows = len(places.get(group, ()))
                reason = messages.worded(result.message, arguments)
                failed.append({"group": group, "rows": rows, "reason": reason})
            else:
                fitted[group] = result
            advance(1)
    return fitted, failed


def _fitted(arguments: argparse.Namespace, table: "Table", given: dict[str, Any]) -> _FittedGroup:
    from polytame.models.curve.record import record_of

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PolytameWarning)
        fit = curves.simplified_if_asked(curves.fit_to(table, given, arguments.exact), arguments)
        columns = diagnostics.unkept_columns(table, given)
        is_full = arguments.json or arguments.report is not None
        summary, rows = diagnostics.examined(arguments, fit, columns, is_full)
    summary, page = messages.located_report(summary, table.unit, table.lines), None
    if arguments.report:
        page = diagnostics.page_for(arguments, fit, summary, rows, table.unit, table.lines)
    report = summary.as_dict()
    notes = [messages.worded(note, arguments) for note in report["notes"]]
    notes += [messages.worded_warning(each.message, arguments) for each in caught]
    names = {key: abridged(report[key]) for key in "xy"}
    record = record_of(fit) if arguments.save else {}
    residuals = fit.residuals(**columns) if arguments.residuals else None
    report |= names | {"notes": list(dict.fromkeys(notes))}
    return _FittedGroup(report, record, residuals, page)


def _as_text(
    arguments: argparse.Namespace,
    by: str,
    reports: list[dict[str, Any]],
    failed: list[dict[str, Any]],
) -> str:
    first, by = reports[0], abridged(by)
    lists = [report["exact_coefficients"] or report["coefficients"] for report in reports]
    count = max(map(len, lists)) if all(lists) and first["method"] != "automatic" else 0
    count = count if count <= _MOST_COEFFICIENTS_SHOWN else 0
    size = ("degree", "degree") if count else ("parameters", "effective_degrees")
    facts = dict([("rows", "rows_used"), size, ("residual SD", "residual_sd")])
    facts["R-squared" + " (uncentred)" * first["r_squared_uncentred"]] = "r_squared"
    for kind, own in _OWN_FACTS.items():
        if first[kind]:
            facts = dict([("rows", "rows_used"), size]) | own
            reports = [report | report[kind] for report in reports]
    rows = [[by, *facts, *(f"c{k}" for k in range(count))]]
    for report, values in zip(reports, lists, strict=True):
        shown = [*(values if count else ()), *[None] * count][:count]
        cells = [_cell(report[key], 6) for key in facts.values()] + [_cell(v, 10) for v in shown]
        rows.append([abridged(console.harmless(report["group"])), *cells])
    if count and len({report["variable"] for report in reports}) > 1:
        for row, variable in zip(rows, ["in", *(r["variable"] for r in reports)], strict=True):
            row.append(variable or "")
        legend = "ck is the coefficient of the k-th power of the group's own variable."
    elif count:
        legend = f"ck is the coefficient of the k-th power of {first['variable'] or first['x']}."
    else:
        legend = "--json gives each group's formula."
    if count and first["counts"]:
        legend += f" They are on the {first['counts']['link']} scale."
    lines = text_table(rows, left=[0])
    remarks = [
        labelled("note", f"{abridged(r['group'])}: {note}") for r in reports for note in r["notes"]
    ]
    remarks += diagnostics.group_limits(arguments, reports)
    remarks += [labelled("not fitted", f"{abridged(f['group'])}: {f['reason']}") for f in failed]
    title = f"{first['y']} against {first['x']}, by {by}"
    return "\n\n".join(filter(None, [title, "\n".join(lines), legend, "\n".join(remarks)]))


def _cell(value: Any, digits: int) -> str:
    return (
        "" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)
    )
