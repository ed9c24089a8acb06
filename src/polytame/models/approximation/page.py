"""An approximation's report as a web page."""

import io
from collections.abc import Callable

from polytame.io.reports.page import CaptionedPicture, CaptionedTable, Page, PageSection
from polytame.models.approximation.report import ApproximationReport

_METHOD = (
    "Each polynomial has the least worst error of its kind over its interval. The error was "
    "measured in float64 on a dense grid, which was refined about each peak, kink and jump."
)


def page_of(
    report: ApproximationReport, draw: Callable[[io.StringIO], object], title: str | None
) -> Page:
    layout, svg = report.layout(), io.StringIO()
    draw(svg)
    result = PageSection(
        "Approximation",
        formula=tuple(layout.formula),
        notes=tuple(layout.notes),
        pictures=(
            CaptionedPicture("The curve, and its error where that is known.", svg.getvalue()),
        ),
    )
    cells = [["from", "to", "basis", "coefficients"]]
    for piece in report.pieces:
        own = piece["polynomial"]
        basis = own["basis"] + (f", nodes {own['nodes']}" if "nodes" in own else "")
        cells.append([*map(repr, piece["interval"]), basis, str(own["coefficients"])[1:-1]])
    appendix = PageSection("Every digit", tables=(CaptionedTable("The stored series.", cells),))
    return Page(
        title or layout.title,
        layout.title if title else "",
        list(layout.facts.items()),
        [result, PageSection("Method", (_METHOD,))],
        appendix,
    )
