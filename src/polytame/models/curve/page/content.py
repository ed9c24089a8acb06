"""The sections of the page, from the same report that the terminal shows."""

import datetime
import io
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from polytame.errors import InputError
from polytame.io.reports.layout import shown_name
from polytame.io.reports.page import (
    SOFTWARE,
    CaptionedPicture,
    CaptionedTable,
    Page,
    PageSection,
)
from polytame.models.curve.counts.picture import label_of
from polytame.models.curve.diagnostics.residuals import ResidualTable, RowJudge
from polytame.models.curve.diagnostics.rows import PlacedRows
from polytame.models.curve.noise import FittedNoise
from polytame.models.curve.page import tables
from polytame.models.curve.page.method import method_of
from polytame.models.curve.picture.arrays import picture_of
from polytame.models.curve.report.layout import Report, layout_of
from polytame.models.curve.state import Curve
from polytame.plots.curve import draw_curve
from polytame.plots.residuals import draw_residuals

_MOST_MARKS = 8
_ABOUT_THE_DATA, _ABOUT_THE_CURVE = ("rows used", "x from"), ("formula error", "scale")


class Origin(NamedTuple):
    """What the places of the rows are called, their numbers, and how to word a message."""

    unit: str
    place: Callable[[int], int]
    worded: Callable[[str], str]


_ARRAYS = Origin("row", int, str)


def page_of(
    curve: Curve,
    report: Report,
    rows: PlacedRows | None,
    at: Any,
    title: str | None,
    origin: Origin = _ARRAYS,
) -> Page:
    if title is not None and not isinstance(title, str):
        raise InputError(f"title must be text, not {title!r:.60}.")
    layout = layout_of(report)
    names = f"{shown_name(report.y)} against {shown_name(report.x)}"
    values = tables.values_table(curve, at)
    residuals = None if rows is None else RowJudge(curve).table(rows)
    is_placed = rows is not None and rows.positions is not None
    place = origin.place if is_placed else None
    made = datetime.datetime.now().astimezone().isoformat(" ", "minutes")
    statistics = dict(layout.facts)
    about_the_data, about_the_curve = (
        tuple((label, statistics.pop(label)) for label in labels if label in statistics)
        for labels in (_ABOUT_THE_DATA, _ABOUT_THE_CURVE)
    )
    sections = [
        PageSection("Notes", notes=tuple(map(origin.worded, layout.notes))),
        PageSection(
            "Curve",
            _legend(curve, report),
            tuple(layout.formula),
            about_the_curve,
            pictures=(_curve_picture(curve, rows),),
            tables=tables.coefficient_tables(curve, report, layout.coefficients),
        ),
        PageSection("Values", tables=(values,)),
        PageSection("Method", method_of(curve, report)),
        PageSection(
            "Diagnostics",
            facts=tuple(statistics.items()),
            pictures=() if residuals is None else _residual_pictures(residuals, origin.unit, place),
            tables=(CaptionedTable("The degrees that were weighed.", layout.candidates),)
            if layout.candidates
            else (),
        ),
    ]
    if rows is None or residuals is None:
        data = PageSection("Data", ("The model was kept without its rows.",))
    else:
        listed = tables.data_table(curve, rows, residuals, origin.unit, place)
        data = PageSection("Data", tables=(listed, *tables.control_tables(curve)))
    return Page(
        title or names,
        layout.title if title else report.description,
        [*about_the_data, ("made", f"{made}, by {SOFTWARE}")],
        sections,
        data,
    )


def _legend(curve: Curve, report: Report) -> tuple[str, ...]:
    pairs = [("y", label_of(curve, report.y, 0) if curve.has_link else report.y), ("x", report.x)]
    meanings = [f"{letter} is {shown_name(name)}" for letter, name in pairs if name != letter]
    return (f"On this page, {' and '.join(meanings)}.",) if meanings else ()


def _curve_picture(curve: Curve, rows: PlacedRows | None) -> CaptionedPicture:
    drawn: dict[str, Any] = {"x": None, "y": None}
    if rows is not None and rows.given_x is not None and not curve.model.uncertain_x:
        drawn = rows.as_given(curve)
    picture = picture_of(curve, FittedNoise.of(curve), derivative=0, level=tables.LEVEL, **drawn)
    draw_curve(replace(picture, formula=()), svg := io.StringIO())
    caption = "The curve" + f" with its {tables.LEVEL:.0%} bands" * bool(picture.bands)
    if count := picture.rows.y.size + picture.outliers.y.size:
        caption += f", over {'a sample of ' * (count < curve.statistics.rows_used)}the rows"
        caption += ". Beneath are the residuals"
        caption += ", each over its standard deviation" * picture.is_standardised
    return CaptionedPicture(f"{caption}.", svg.getvalue())


def _residual_pictures(
    residuals: ResidualTable, unit: str, place: Callable[[int], int] | None
) -> tuple[CaptionedPicture, ...]:
    known = np.flatnonzero(np.isfinite(residuals.standardised))
    if known.size < 3:
        return ()
    standardised, svg = residuals.standardised[known], io.StringIO()
    flagged = np.flatnonzero(residuals.flag[known] != "")
    worst = flagged[np.argsort(-np.abs(standardised[flagged]))[:_MOST_MARKS]].tolist()
    marks = {row: str(place(residuals.row[known[row]])) if place else "" for row in worst}
    leverages = residuals.leverage[known]
    draw_residuals(standardised, leverages if np.isfinite(leverages).all() else None, marks, svg)
    caption = "Standardised residuals. Normal noise follows the sloping line."
    if marks:
        which = "Flagged rows" if flagged.size == len(marks) else "The worst flagged rows"
        caption += (
            f" {which} are ringed"
            + f", with their {unit} numbers where there is room" * bool(place)
            + "."
        )
    return (CaptionedPicture(caption, svg.getvalue()),)
