"""The tables of the page: coefficients, their correlations, values and data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.io.reports.layout import Cells, shown_name
from polytame.io.reports.numbers import beside_uncertainty
from polytame.io.reports.page import CaptionedTable
from polytame.models.curve.checking import ROUNDING, check_of
from polytame.models.curve.coefficients import error_map, frame_for
from polytame.models.curve.counts.picture import label_of
from polytame.models.curve.diagnostics.residuals import ResidualTable, has_noise
from polytame.models.curve.diagnostics.rows import PlacedRows
from polytame.models.curve.intervals import critical
from polytame.models.curve.intervals.bands import band
from polytame.models.curve.intervals.standard import standard_error
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.report.layout import Report, short_coefficients
from polytame.models.curve.report.short import short_curve
from polytame.models.curve.state import Curve
from polytame.rows.chunk import spread

LEVEL = 0.95
MOST_ROWS_LISTED, _ROWS_OF_MORE = 1_000, 100
_MOST_VALUES, _STEPS = 1_000, 16
_MOST_CORRELATED = 13  # terms, which still fit across a page
_ROUNDED_OFF = 0.005  # of an uncertainty, which has two digits


def coefficient_tables(curve: Curve, report: Report, cells: Cells) -> tuple[CaptionedTable, ...]:
    """`cells` are those of the text report, which has less room."""
    if report.breakpoints:
        return (CaptionedTable("Where the pieces meet.", cells),) if cells else ()
    if report.simplified is not None and report.simplified.rounded_coefficients:
        curve, cells = short_curve(curve), short_coefficients(report.simplified)
    if not cells:
        return ()
    caption = "Coefficients of the formula."
    if any(row[1].count("(") for row in cells[1:]):
        caption += " In brackets is the standard uncertainty of the last digits."
    tables, terms = [CaptionedTable(caption, cells)], [row[0] for row in cells[1:]]
    if has_noise(curve) and 1 < len(terms) <= _MOST_CORRELATED:
        tables.append(CaptionedTable("Their correlations.", _correlations(curve, terms)))
    return tuple(tables)


def _correlations(curve: Curve, terms: list[str]) -> Cells:
    """A term that is left out, or fixed by a constraint, has none."""
    responses = error_map(curve, frame_for(curve, None))
    with np.errstate(all="ignore"):
        directions = responses / np.hypot.reduce(np.abs(responses), axis=1)[:, None]
    cells = [["", *terms]]
    for index, row in enumerate((directions @ directions.T).tolist()):
        texts = [*map(_correlation, row[:index]), "1" if math.isfinite(row[index]) else ""]
        cells.append([terms[index], *texts, *[""] * (len(terms) - index - 1)])
    return cells


def _correlation(value: float) -> str:
    """Near ±1, it is the distance from there that decides an uncertainty of the curve."""
    if not math.isfinite(value):
        return ""
    nines = -math.floor(math.log10(max(1 - abs(value), 1e-12)))
    return f"{value:z.{max(3, nines + 1)}f}"


def values_table(curve: Curve, at: Any) -> CaptionedTable:
    x = _round_points(curve) if at is None else _checked_points(curve, at)
    (x_name, y_name), fitted = map(shown_name, curve.names), np.asarray(curve.predict(x))
    y_name = label_of(curve, y_name, 0) if curve.has_link else y_name
    columns = {"x": [x_name, *_texts_of_x(curve, x)]}
    if not has_noise(curve) or curve.model.loss == "minimax":
        columns["y"] = [y_name, *(f"{value:.10g}" for value in fitted.tolist())]
        return CaptionedTable(
            "The curve's values. The fit gives them no uncertainty.", _rows(columns)
        )
    lower, upper = band(curve, x, "confidence", LEVEL, False, 0, None, None)
    expanded = np.maximum(upper - fitted, fitted - lower)
    freedom = critical.freedom_of(check_of(curve).refit or curve)
    factor = critical.quantile(critical.tail_of(LEVEL), freedom)
    standard = standard_error(curve, x, None, "confidence", None, None)
    columns["y"] = [y_name, *_rounded(fitted, np.minimum(standard, expanded))]
    columns["u"] = ["standard uncertainty", *_rounded(standard, standard)]
    columns["U"] = ["expanded uncertainty U", *_rounded(expanded, expanded)]
    caption = (
        "The values of the fit. U is k times the standard uncertainty, and covers the true value "
        f"with a probability of {LEVEL:.0%}"
    )
    if np.allclose(expanded, factor * standard, rtol=_ROUNDED_OFF, atol=0):
        caption += f"; k = {factor:.2f}, from {_distribution(freedom)}."
    else:
        with np.errstate(all="ignore"):
            factors = (expanded / standard).tolist()
        columns["k"] = ["k", *(f"{k:.2f}" if math.isfinite(k) else "" for k in factors)]
        columns["interval"] = ["interval", *_spans(lower, upper, expanded)]
        caption += " or more: where the interval is lopsided, U is its longer side."
    if _has_new_readings(curve):
        lower, upper = band(curve, x, "prediction", LEVEL, False, 0, None, None)
        columns["reading"] = ["one new reading", *_spans(lower, upper, (upper - lower) / 2)]
        caption += " The last column adds the noise of a single reading."
    numbers, (low, high) = curve.axis.numbers(x), curve.function.extent
    outside = frozenset((np.flatnonzero((numbers < low) | (numbers > high)) + 1).tolist())
    caption += " Rows in bold lie outside the range that was fitted." * bool(outside)
    return CaptionedTable(caption, _rows(columns), outside)


def _has_new_readings(curve: Curve) -> bool:
    is_known = bool(curve.model.rule or common_weight(curve))
    return is_known and curve.model.loss != "quantile" and not curve.has_link


def _distribution(freedom: float) -> str:
    if math.isinf(freedom):
        return "a normal distribution"
    return f"Student's t with {round(freedom, int(freedom < 100)):,.12g} degrees of freedom"


def _checked_points(curve: Curve, at: Any) -> np.ndarray:
    points, hidden = curve.axis.checked(at, "at")
    points = points.reshape(-1)
    is_whole = hidden is None and np.isfinite(curve.axis.numbers(points)).all()
    if not (is_whole and 0 < points.size <= _MOST_VALUES):
        raise InputError(
            "The table of values needs from 1 to "
            f"{_MOST_VALUES:,} values of x at which the curve is defined, with none missing."
        )
    return points


def _round_points(curve: Curve) -> np.ndarray:
    """Round values of the user's x, across the domain."""
    axis, (low, high) = curve.axis, curve.polynomial.domain
    first, last = axis.values(np.array([low, high]))
    if axis.log and last > 10 * (least := axis.least_dose or first):
        powers = np.arange(math.floor(math.log10(least)), math.ceil(math.log10(last)) + 1)
        steps = [1, 2, 5] if powers.size <= 8 else [1]
        powers = powers[:: math.ceil(powers.size / (_STEPS))]
        points = np.array([float(f"{step}e{power}") for power in powers for step in steps])
        points = points[(points >= least * (1 - 1e-12)) & (points <= last * (1 + 1e-12))]
        return np.append(0.0, points) if axis.least_dose else points
    ends = (first, last) if axis.log else (low, high)
    locator = MaxNLocator(_STEPS, steps=[1, 2, 5, 10])
    ticks = np.array([float(f"{tick:.15g}") for tick in locator.tick_values(*ends)])
    slack = 1e-12 * (ends[1] - ends[0]) * axis.log
    ticks = ticks[(ticks >= ends[0] - slack) & (ticks <= ends[1] + slack)]
    ticks = ticks if ticks.size else np.array(ends)
    return ticks if axis.log else axis.values(ticks)


def data_table(
    curve: Curve,
    rows: PlacedRows,
    residuals: ResidualTable,
    unit: str,
    place: Callable[[int], int] | None,
) -> CaptionedTable:
    """Of many rows, the flagged ones and some that are spread among the others."""
    count, used = len(residuals), curve.statistics.rows_used
    shown, caption = np.arange(count), f"All {used:,} rows that were used."
    if used > MOST_ROWS_LISTED:
        flagged = np.flatnonzero(residuals.flag != "")
        sizes = np.nan_to_num(np.abs(residuals.standardised[flagged]), nan=np.inf)
        worst = flagged[np.argsort(-sizes)[:_ROWS_OF_MORE]]
        shown = np.union1d(spread(_ROWS_OF_MORE, count), worst)
        caption = f"{shown.size:,} of the {used:,} rows that were used, spread among them"
        if flagged.size:
            some = f"the worst {worst.size:,} of " * (worst.size < flagged.size)
            caption += f", with {some}the {flagged.size:,} flagged"
            caption += "" if place else f" in a sample of {count:,}"
        caption += "."
    (x_name, y_name), picked = map(shown_name, curve.names), rows.taking(shown)
    columns = {}
    if place is not None:
        columns["place"] = [unit, *(str(place(row)) for row in residuals.row[shown].tolist())]
    columns["x"] = [x_name, *_texts_of_x(curve, residuals.x[shown])]
    given, family = picked.as_given(curve), curve.model.count_family
    columns["y"] = [y_name, *map(_as_given, given["y"].tolist())]
    titles = {
        "weights": family.size_name if family else "weight",
        "sigma": "SD of y",
        "sigma_x": "SD of x",
    }
    for key in filter(given.__contains__, titles):
        texts = (f"{v:.6g}" if isinstance(v, float) else str(v) for v in given[key].tolist())
        columns[key] = [titles[key], *texts]
    typical = np.full(shown.size, np.median(np.abs(residuals.residual[shown])) / 10)
    columns["fit"] = ["fit", *_rounded(residuals.fit[shown], typical)]
    columns["residual"] = ["residual", *_rounded(residuals.residual[shown], typical)]
    for name, style in [("standardised", "z.2f"), ("leverage", "#.3g")]:
        if np.isfinite(values := getattr(residuals, name)[shown]).any():
            columns[name] = [name, *(f"{v:{style}}" if v == v else "" for v in values.tolist())]
    marked = frozenset((np.flatnonzero(residuals.flag[shown] != "") + 1).tolist())
    if marked:
        columns["flag"] = ["flag", *residuals.flag[shown]]
    return CaptionedTable(caption, _rows(columns), marked)


def control_tables(curve: Curve) -> tuple[CaptionedTable, ...]:
    """Controls that were set apart are not among the rows of `data_table`."""
    if curve.sample is None or curve.sample.controls is None:
        return ()
    readings, count = curve.sample.controls.y[:_ROWS_OF_MORE], curve.statistics.controls
    name = shown_name(curve.target)
    title = f"{label_of(curve, name, 0) if curve.has_link else name} at 0"
    some = f": {readings.size:,} of {count:,}" * (readings.size < count)
    cells = _rows({"y": [title, *map(_as_given, readings.tolist())]})
    return (CaptionedTable(f"The controls{some}.", cells),)


def _rows(columns: dict[str, list[str]]) -> Cells:
    return list(map(list, zip(*columns.values(), strict=True)))


def _texts_of_x(curve: Curve, x: np.ndarray) -> list[str]:
    if curve.axis.is_time:
        return list(map(curve.axis.show, curve.axis.numbers(x).tolist()))
    return list(map(_as_given, x.tolist()))


def _as_given(number: float) -> str:
    return repr(number).removesuffix(".0")


def _rounded(values: Array, uncertainties: Array) -> list[str]:
    """An uncertainty that is mere rounding, as where the curve is pinned, gives no more digits."""
    largest = uncertainties.max()
    uncertainties = np.where(uncertainties < ROUNDING * largest, largest, uncertainties)
    return list(map(beside_uncertainty, values.tolist(), uncertainties.tolist()))


def _spans(lower: Array, upper: Array, uncertainties: Array) -> list[str]:
    ends = zip(_rounded(lower, uncertainties), _rounded(upper, uncertainties), strict=True)
    return list(map(" to ".join, ends))
