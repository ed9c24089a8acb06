"""A surface's report as a web page."""

import io
from typing import Any

from polytame.io.reports.layout import ReportLayout
from polytame.io.reports.page import CaptionedPicture, CaptionedTable, Page, PageSection
from polytame.models.surface.picture import picture_of
from polytame.models.surface.state import SurfaceState
from polytame.plots.surface import draw_surface


def page_of(
    surface: SurfaceState, layout: ReportLayout, table: Any, y: Any, columns: Any, title: str | None
) -> Page:
    svg = io.StringIO()
    draw_surface(picture_of(surface, table, y, columns), svg)
    tables = {"Coefficients.": layout.coefficients, "The degrees tried.": layout.candidates}
    result = PageSection(
        "Surface",
        formula=tuple(layout.formula),
        notes=tuple(map(str, layout.notes)),
        pictures=(CaptionedPicture("Contours, and the residuals of any rows.", svg.getvalue()),),
        tables=tuple(CaptionedTable(caption, cells) for caption, cells in tables.items() if cells),
    )
    return Page(
        title or layout.title,
        layout.title if title else "",
        list(layout.facts.items()),
        [result],
        PageSection(""),
    )
