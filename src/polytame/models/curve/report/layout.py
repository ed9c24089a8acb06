"""A curve's report, and what it shows in each section."""

from dataclasses import dataclass
from typing import Any

from polytame.errors import Message, Option
from polytame.io.reports.layout import Cells, ReportLayout, shown_name
from polytame.io.reports.report import ShownReport
from polytame.models.curve.counts.report import CountReport
from polytame.models.curve.diagnostics.findings import (
    ContradictedShape,
    Findings,
    InfluentialRow,
    LackOfFit,
)
from polytame.models.curve.diagnostics.limits import DetectionLimits
from polytame.models.curve.diagnostics.wording import diagnostic_facts, limit_facts
from polytame.models.curve.report.chi_squared import ChiSquared
from polytame.models.curve.report.formula import LONGEST_SHORT, term_name
from polytame.models.curve.report.pieces import facts_of_pieces, table_of
from polytame.models.curve.report.quantile import QuantileReport
from polytame.models.curve.report.short import ShortFormula

_LONGEST_BARE = 64  # the degree past which a bare polynomial's coefficients would bury the rest
_LONGEST_TABLED = 3  # of a short formula. Past a cubic, a coefficient alone says nothing


@dataclass(frozen=True, repr=False)
class Report(ShownReport):
    """The facts of a fit. A field is None where it has no meaning for this fit."""

    x: str
    y: str
    x_unit: str | None
    variable: str | None
    x_range: str
    method: str
    loss: str
    weighting: str
    uncertain_x: bool
    correlated: list[str]
    description: str
    degree: int
    rows_used: int
    rows_dropped: int
    controls: int  # further rows at x = 0, which set the level there and nothing else
    control_level: float | None  # the value at x = 0, where the formula is that of the doses
    extrapolate: str
    trend_slopes: list[float] | None
    constraints: list[str]
    certified: bool | None
    formula: list[str]
    rounded_formula: list[str]
    simplified: ShortFormula | None
    simplification_error: float | None
    coefficients: list[float] | None
    standard_errors: list[float] | None
    rounded_coefficients: list[str] | None
    robust_standard_errors: list[float] | None
    trusted_digits: list[float] | None
    exact_coefficients: list[str] | None
    exact_standard_errors: list[str] | None
    polynomial: dict[str, Any] | None
    pieces: list[dict[str, Any]]
    breakpoints: list[dict[str, Any]]
    alpha: float | None
    effective_degrees: float
    residual_sd: float | None
    worst_error: float | None
    leave_one_out_error: float | None
    leave_one_out_exact: bool
    r_squared: float | None
    r_squared_uncentred: bool
    chi_squared: ChiSquared | None
    noise: str
    correlation: float
    outliers: list[int]
    lack_of_fit: LackOfFit | None
    influential_rows: list[InfluentialRow] | None
    contradicted_shapes: list[ContradictedShape] | None
    limits: DetectionLimits | None
    candidates: list[dict[str, Any]]
    selection_threshold: float | None
    notes: list[str]
    counts: CountReport | None = None
    quantile: QuantileReport | None = None

    def layout(self) -> ReportLayout:
        return layout_of(self)


def layout_of(report: Report) -> ReportLayout:
    x, y = shown_name(report.x), shown_name(report.y)
    formula, coefficients, hints = _formula_sections(report)
    if report.polynomial is None:
        is_dated = " since " in (report.x_unit or "")
        coefficients = table_of(report.pieces, report.breakpoints, is_dated) or coefficients
    if report.selection_threshold is not None:
        hints.append(
            f"The lowest degree with p of at least {report.selection_threshold:.3g} is chosen."
        )
    title, notes = f"{y} against {x}: {report.description}", [*report.notes, *hints]
    return ReportLayout(title, formula, coefficients, _facts(report), _candidates(report), notes)


def _formula_sections(report: Report) -> tuple[list[str], Cells, list[str]]:
    """The formula, its coefficients, and a note in the place of both if they are too long."""
    if short := report.simplified:
        is_tabled = short.degree <= _LONGEST_TABLED and short.standard_errors is not None
        return short.rounded_formula, short_coefficients(short) if is_tabled else [], []
    is_smooth = report.method in ("automatic", "penalised")
    if report.formula and report.degree <= (LONGEST_SHORT if is_smooth else _LONGEST_BARE):
        return report.rounded_formula, _coefficients(report), []
    hint = Message(
        "No short formula is within the fit's uncertainty. " if is_smooth else "",
        "Use export for source code or, for a rougher formula, give a tolerance to ",
        Option("fit.simplified"),
        ".",
    )
    return [], [], [hint]


def _formula_error(report: Report) -> str | None:
    if report.simplification_error is not None:
        return f"at most {report.simplification_error:g} from the fit that it simplifies"
    if report.simplified is None or not report.simplified.error:
        return None
    return f"at most {report.simplified.error:g} from the fit, and within its standard error"


def _facts(report: Report) -> dict[str, str]:
    per_row = {"weights": " at weight 1", "sigma": " at the least sigma"}.get(report.weighting, "")
    per_row += " for a row whose x is exact" * report.uncertain_x
    estimate = "" if report.leave_one_out_exact else " (an estimate)"
    left_out = f" ({report.rows_dropped:,} left out)" if report.rows_dropped else ""
    controls = f", and {report.controls:,} at x = 0 for the level there" if report.controls else ""
    facts = {
        "formula error": _formula_error(report),
        "rows used": f"{report.rows_used:,}{controls}{left_out}",
        "x from": report.x_range,
        "at x = 0": "" if report.control_level is None else f"{report.control_level:.6g}",
        "variable": report.variable,
        **facts_of_pieces(report.pieces, report.breakpoints),
        "constraints": "; ".join(report.constraints) + (" (proved)" if report.certified else ""),
        "extrapolation": _extrapolation(report),
        "parameters": f"{report.effective_degrees:.4g}"
        + ("" if report.effective_degrees % 1 == 0 else " (effective)"),
        "noise": report.noise,
        "residual SD": shown(report.residual_sd, ".6g", per_row),
        **(report.quantile.facts() if report.quantile else {}),
        "worst error": shown(report.worst_error, ".6g", per_row),
        "leave-one-out": shown(report.leave_one_out_error, ".6g", per_row + estimate),
        "R-squared": shown(report.r_squared, ".10g", " (uncentred)" * report.r_squared_uncentred),
    }
    facts["chi-squared"] = str(report.chi_squared or "")
    facts |= report.counts.facts() if report.counts else {}
    facts |= diagnostic_facts(
        Findings(report.lack_of_fit, report.influential_rows, report.contradicted_shapes),
        report.rows_used,
    )
    facts |= limit_facts(report.limits)
    return {label: value for label, value in facts.items() if value}


def _extrapolation(report: Report) -> str:
    if report.trend_slopes is None:
        return report.extrapolate
    below, above = report.trend_slopes
    return f"trend (its slope settles at {below:.3g} below the rows, and {above:.3g} above)"


def shown(value: float | None, style: str, suffix: str = "") -> str | None:
    return None if value is None else f"{value:{style}}{suffix}"


def _coefficients(report: Report) -> Cells:
    """A minimax formula stands alone: its worst error says what there is to say of it."""
    if report.coefficients is None or report.loss == "minimax":
        return []
    columns = _estimates(report)
    if report.exact_coefficients:
        errors = [f"{error:.6g}" for error in report.standard_errors or []]
        columns = {
            "term": columns["term"],
            "coefficient": report.exact_coefficients,
            "standard error": report.exact_standard_errors or errors,
        }
    columns["robust error"] = [
        f"{error:#.2g}".rstrip(".") for error in report.robust_standard_errors or []
    ]
    if not report.exact_coefficients and report.method != "simplified":
        columns["trusted digits"] = [str(int(each)) for each in report.trusted_digits or []]
    return _cells(columns)


def short_coefficients(short: ShortFormula) -> Cells:
    return _cells(_estimates(short))


def _estimates(facts: Report | ShortFormula) -> dict[str, list[str]]:
    variable = "u" if facts.variable else "x"
    title = "coefficient" + " (standard error)" * (facts.standard_errors is not None)
    return {
        "term": [term_name(power, variable) for power in range(facts.degree + 1)],
        title: facts.rounded_coefficients or [],
    }


def _cells(columns: dict[str, list[str]]) -> Cells:
    cells = [[title, *column] for title, column in columns.items() if column]
    return list(map(list, zip(*cells, strict=True)))


def _candidates(report: Report) -> Cells:
    size = "residual SD" if report.counts is None else "RMS deviance"
    return candidate_cells(report.candidates, report.degree, size)


def candidate_cells(
    candidates: list[dict[str, Any]], chosen: int, size: str = "residual SD"
) -> Cells:
    rows = [
        [
            ("chosen: " if row["degree"] == chosen else "") + f"{row['degree']}",
            f"{row['residual_sd']:.6g}",
            f"{row['p_value']:.3g}",
        ]
        for row in candidates
    ]
    return [["degree", size, "p against higher degrees"], *rows] if rows else []
