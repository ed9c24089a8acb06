"""A curve's report, and what it shows in each section."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from polytame.errors import Message, Option
from polytame.io.reports.html import as_html
from polytame.io.reports.layout import Cells, ReportLayout, shown_name
from polytame.io.reports.text import as_text
from polytame.models.curve.report.chi_squared import ChiSquared
from polytame.models.curve.report.formula import term_name
from polytame.models.curve.report.pieces import facts_of_pieces, table_of

# Past these degrees, coefficients would bury the rest. The second is for bare polynomials.
_LONGEST_SMOOTH, _LONGEST_BARE = 12, 64


@dataclass(frozen=True, repr=False)
class Report:
    """The facts of a fit. A field is None where it has no meaning for this fit."""

    x: str
    y: str
    x_unit: str | None
    variable: str | None
    x_range: str
    method: str
    loss: str
    weighting: str
    description: str
    degree: int
    rows_used: int
    rows_dropped: int
    extrapolate: str
    trend_slopes: list[float] | None
    constraints: list[str]
    certified: bool | None
    formula: list[str]
    coefficients: list[float] | None
    standard_errors: list[float] | None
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
    candidates: list[dict[str, Any]]
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON."""
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        return as_text(layout_of(self))

    def _repr_html_(self) -> str:
        return as_html(layout_of(self))


def layout_of(report: Report) -> ReportLayout:
    x, y = shown_name(report.x), shown_name(report.y)
    is_bare = report.method in ("plain", "selected")
    formula, coefficients, notes = report.formula, _coefficients(report), report.notes
    if report.polynomial is None:
        is_dated = " since " in (report.x_unit or "")
        coefficients = table_of(report.pieces, report.breakpoints, is_dated)
        hint = Message(
            "Use export for source code, or ", Option("pieces", 1), " for one polynomial in x."
        )
        notes = notes if formula else [*notes, hint]
    elif report.degree > (_LONGEST_BARE if is_bare else _LONGEST_SMOOTH):
        formula, coefficients = [], []
        hint = Message(
            f"The {report.degree + 1} coefficients are not shown. Use export for source code, or ",
            Option("degree", "select"),
            " for a short formula.",
        )
        notes = [*notes, hint]
    title = f"{y} against {x}: {report.description}"
    return ReportLayout(title, formula, coefficients, _facts(report), _candidates(report), notes)


def _facts(report: Report) -> dict[str, str]:
    per_row = {"weights": " at weight 1", "sigma": " at the least sigma"}.get(report.weighting, "")
    estimate = "" if report.leave_one_out_exact else " (an estimate)"
    left_out = f" ({report.rows_dropped:,} left out)" if report.rows_dropped else ""
    facts = {
        "rows used": f"{report.rows_used:,}{left_out}",
        "x from": report.x_range,
        "variable": report.variable,
        **facts_of_pieces(report.pieces, report.breakpoints),
        "constraints": "; ".join(report.constraints) + (" (proved)" if report.certified else ""),
        "extrapolation": _extrapolation(report),
        "parameters": f"{report.effective_degrees:.4g}"
        + ("" if report.effective_degrees % 1 == 0 else " (effective)"),
        "noise": report.noise,
        "residual SD": _shown(report.residual_sd, ".6g", per_row),
        "worst error": _shown(report.worst_error, ".6g", per_row),
        "leave-one-out": _shown(report.leave_one_out_error, ".6g", per_row + estimate),
        "R-squared": _shown(report.r_squared, ".10g", " (uncentred)" * report.r_squared_uncentred),
    }
    if check := report.chi_squared:
        facts["chi-squared"] = (
            f"{check.value:.6g} on {check.freedom:.6g} degrees of freedom, p = {check.p_value:.3g}"
        )
    return {label: value for label, value in facts.items() if value}


def _extrapolation(report: Report) -> str:
    if report.trend_slopes is None:
        return report.extrapolate
    below, above = report.trend_slopes
    return f"trend (its slope settles at {below:.3g} below the rows, and {above:.3g} above)"


def _shown(value: float | None, style: str, suffix: str = "") -> str | None:
    return None if value is None else f"{value:{style}}{suffix}"


def _coefficients(report: Report) -> Cells:
    if report.coefficients is None:
        return []
    errors = [f"{error:.6g}" for error in report.standard_errors or []]
    digits = None if report.exact_coefficients else report.trusted_digits
    trusted = [str(int(each)) for each in digits or []]
    variable = "u" if report.variable else "x"
    columns = {
        "term": [term_name(power, variable) for power in range(report.degree + 1)],
        "coefficient": report.exact_coefficients or list(map(repr, report.coefficients)),
        "standard error": report.exact_standard_errors or errors,
        "robust error": [f"{error:.6g}" for error in report.robust_standard_errors or []],
        "trusted digits": trusted,
    }
    cells = [[title, *column] for title, column in columns.items() if column]
    return list(map(list, zip(*cells, strict=True)))


def _candidates(report: Report) -> Cells:
    rows = [
        [
            ("chosen: " if row["degree"] == report.degree else "") + f"{row['degree']}",
            f"{row['residual_sd']:.6g}",
            f"{row['p_value']:.3g}",
        ]
        for row in report.candidates
    ]
    return [["degree", "residual SD", "p against higher degrees"], *rows] if rows else []
