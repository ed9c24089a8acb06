"""`polytame fit --by`: one curve for each group."""

import argparse
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from polytame.cli import console, messages, reading
from polytame.cli.fitting import complete_cases, curves, streaming
from polytame.cli.parser import UsageError, refuse_options
from polytame.errors import InputError, PolytameError, PolytameWarning
from polytame.io.reports.layout import abridged
from polytame.io.reports.text import labelled, text_table
from polytame.progress import progress

if TYPE_CHECKING:
    from polytame.io.tables import Table
    from polytame.models.curve.fit import Fit

_MOST_COEFFICIENTS_SHOWN = 7


def run(arguments: argparse.Namespace) -> None:
    from polytame.io.tables import Wanted, read_table
    from polytame.models.curve.many.groups import Groups

    if arguments.stream:
        refuse_options(arguments, "by", streaming.NEEDS_ROWS)
    if arguments.plot or arguments.plot_slope:
        raise UsageError("--by draws no picture. Use --save, and pt.load(MODEL)[GROUP].plot().")
    wanted, given = curves.request_of(arguments)
    wanted["by"] = Wanted(arguments.by, text=True)
    whole = read_table(arguments.file, wanted, reading.options_from(arguments), arguments.exact)
    given = curves.with_rule(arguments, given, whole.columns)
    table, by = complete_cases.in_table(whole), whole.columns["by"]
    fits, reports, failed = _fit_each(arguments, table, list(by.rows_by_label()), given)
    if not fits:
        first = failed[0]
        raise InputError(
            f"No group could be fitted. For {first['group']!r:.100}: {first['reason']}"
        )
    if arguments.save:
        Groups(by.name, fits).save(arguments.save)
    if arguments.json:
        (x, y), used = curves.names_in(table), sum(fit.rows_used for fit in fits.values())
        result = {"by": by.name, "x": x, "y": y, "rows_used": used}
        console.show_json(
            result | {"groups": reports, "failed": failed} | complete_cases.account_of(table)
        )
    else:
        reading.show_report(_as_text(by.name, reports, failed), table)
    if failed:
        names = console.listed([group["group"] for group in failed])
        total = len(fits) + len(failed)
        console.tell(f"warning: {len(failed):,} of {total:,} groups could not be fitted: {names}.")


def _fit_each(
    arguments: argparse.Namespace, table: "Table", groups: list[str], given: dict[str, Any]
) -> tuple[dict[str, "Fit"], list[dict[str, Any]], list[dict[str, Any]]]:
    """The curves, their reports, and the reason for each group that has none."""
    from polytame.io.tables.table import as_array

    columns = dict(table.columns)
    places = columns.pop("by").rows_by_label()
    table = replace(table, columns=columns, lines=as_array(table.lines))
    fits, reports, failed = {}, [], []
    with progress("Fitting groups", len(groups)) as advance:
        for group in groups:
            try:
                if group not in places:
                    raise InputError("Each of its rows lacks a value or has no weight.")
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always", PolytameWarning)
                    own = table.taking(places[group])
                    fit = curves.fit_to(own, given, arguments.exact)
                    summary = fit.summary(arguments.digits)
                    report = messages.located_report(summary, own.unit, own.lines).as_dict()
            except PolytameError as error:
                reason = messages.worded(error.message, arguments)
                failed.append(
                    {"group": group, "rows": len(places.get(group, ())), "reason": reason}
                )
            else:
                notes = [messages.worded(note, arguments) for note in report["notes"]]
                notes += [messages.worded_warning(each.message, arguments) for each in caught]
                notes = list(dict.fromkeys(notes))
                fits[group] = fit
                names = {key: abridged(report[key]) for key in "xy"}
                reports.append({"group": group} | report | names | {"notes": notes})
            advance(1)
    return fits, reports, failed


def _as_text(by: str, reports: list[dict[str, Any]], failed: list[dict[str, Any]]) -> str:
    first, by = reports[0], abridged(by)
    lists = [report["exact_coefficients"] or report["coefficients"] for report in reports]
    count = max(map(len, lists)) if all(lists) and first["method"] != "automatic" else 0
    count = count if count <= _MOST_COEFFICIENTS_SHOWN else 0
    size = ("degree", "degree") if count else ("parameters", "effective_degrees")
    facts = dict([("rows", "rows_used"), size, ("residual SD", "residual_sd")])
    facts["R-squared" + " (uncentred)" * first["r_squared_uncentred"]] = "r_squared"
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
    lines = text_table(rows, left=[0])
    remarks = [
        labelled("note", f"{abridged(r['group'])}: {note}") for r in reports for note in r["notes"]
    ]
    remarks += [labelled("not fitted", f"{abridged(f['group'])}: {f['reason']}") for f in failed]
    title = f"{first['y']} against {first['x']}, by {by}"
    return "\n\n".join(filter(None, [title, "\n".join(lines), legend, "\n".join(remarks)]))


def _cell(value: Any, digits: int) -> str:
    return (
        "" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)
    )
