"""The facts that a surface's `summary()` tells, and their layout."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import Message, Option, warn
from polytame.functions.surface import term_name
from polytame.io.reports.layout import Cells, ReportLayout, shown_name
from polytame.io.reports.numbers import with_uncertainty
from polytame.io.reports.report import ShownReport
from polytame.models.curve.report.chi_squared import ChiSquared
from polytame.models.curve.report.layout import candidate_cells, shown
from polytame.models.surface import coefficients
from polytame.models.surface.formula import formula_of, symbols_of
from polytame.models.surface.noise import FittedSurfaceNoise
from polytame.models.surface.residuals import leave_one_out_error
from polytame.models.surface.short import MOST_SHORT_TERMS, ShortSurface, short_surface_of
from polytame.models.surface.state import SurfaceState
from polytame.polynomial.rounding import TOLERABLE_LOSS
from polytame.solve.solution import selection_threshold

_MOST_TERMS_SHOWN = 66  # past this, the coefficients would bury the rest


@dataclass(frozen=True, repr=False)
class SurfaceReport(ShownReport):
    """The facts of a surface. A field is None where it has no meaning for this fit."""

    x: list[str]
    y: str
    symbols: list[str]  # what the formula calls the columns and y
    x_units: list[str | None]
    x_ranges: list[str]
    method: str
    weighting: str
    description: str
    degree: int
    degrees: list[int]
    rows_used: int
    rows_dropped: int
    extrapolate: str
    constraints: list[str]
    certified: bool | None
    formula: list[str]
    rounded_formula: list[str]
    simplified: ShortSurface | None
    exponents: list[list[int]]
    coefficients: list[float] | None
    standard_errors: list[float] | None
    alpha: float | None
    effective_degrees: float
    residual_sd: float | None
    leave_one_out_error: float | None
    r_squared: float | None
    chi_squared: ChiSquared | None
    noise: str
    outliers: list[int]
    candidates: list[dict[str, Any]]
    selection_threshold: float | None
    notes: list[str]

    def layout(self) -> ReportLayout:
        return layout_of(self)


def report_of(surface: SurfaceState) -> SurfaceReport:
    statistics, model, notes = surface.statistics, surface.model, []
    powers = errors = formula = None
    is_smooth = model.method != "least squares"
    if not is_smooth or len(surface.exponents) <= MOST_SHORT_TERMS:
        changes = coefficients.changes_to(surface, None)
        powers = coefficients.converted(surface, changes)
        holds = coefficients.rounding_loss(surface, changes, powers) <= TOLERABLE_LOSS
        formula = formula_of(surface, powers if holds else None)
        if not holds:
            notes.append(
                "float64 powers of the columns cannot hold this surface. "
                + ("Use the formula, or export it." if formula else "Export it.")
            )
        if statistics.noise_sd is not None:
            errors = coefficients.standard_errors(surface, changes)
    if statistics.noise_sd is None:
        notes.append("The surface passes through every row, so the noise cannot be estimated.")
    spare, chi_squared = surface.spare_rows, None
    if statistics.weighting == "sigma" and spare >= 0.5:
        chi_squared = ChiSquared.of(statistics.residual_norm / statistics.root_scale, spare)
        if complaint := chi_squared.complaint(sigma_stands=True, subject="surface"):
            notes.append(complaint)
            warn(complaint)
    noise = FittedSurfaceNoise(surface)
    notes += noise.details + ["The statistics above leave the outliers out."] * bool(noise.details)
    per_row = 1 / statistics.root_scale if statistics.weighting == "weights" else 1.0
    left_out, proof = leave_one_out_error(surface), surface.function.certify()
    unexplained = statistics.residual_norm / (statistics.total_norm or math.nan)
    has_one_sigma = statistics.weighting == "sigma" and surface.weight_range[0] == 1
    return SurfaceReport(
        x=list(surface.names[:-1]),
        y=surface.target,
        symbols=symbols_of(surface),
        x_units=[own.axis.meaning for own in surface.inputs],
        x_ranges=[
            " to ".join(map(own.axis.show, domain))
            for own, domain in zip(surface.inputs, surface.domain, strict=True)
        ],
        method="selected" if model.degree == "select" else model.method,
        weighting="equal" if has_one_sigma else statistics.weighting,
        description=_description(surface),
        degree=surface.degree,
        degrees=list(surface.degrees),
        rows_used=statistics.rows_used,
        rows_dropped=statistics.rows_given - statistics.rows_used,
        extrapolate=surface.extrapolate,
        constraints=[claim.name for claim in proof.claims],
        certified=bool(proof) if proof.claims else None,
        formula=formula.full if formula else [],
        rounded_formula=formula.rounded if formula else [],
        simplified=short_surface_of(surface) if is_smooth else None,
        exponents=surface.exponents.tolist(),
        coefficients=_listed(powers),
        standard_errors=_listed(errors),
        alpha=statistics.alpha,
        effective_degrees=statistics.effective_degrees,
        residual_sd=statistics.residual_norm / math.sqrt(spare) * per_row if spare >= 0.5 else None,
        leave_one_out_error=None if left_out is None else left_out * per_row,
        r_squared=None if math.isnan(unexplained) else 1 - unexplained * unexplained,
        chi_squared=chi_squared,
        noise=noise.description,
        outliers=noise.outliers.tolist(),
        candidates=[
            row._replace(residual_sd=row.residual_sd * per_row)._asdict()
            for row in statistics.candidates
        ],
        selection_threshold=(
            selection_threshold(statistics.rows_used) if statistics.candidates else None
        ),
        notes=notes,
    )


def _listed(values: Array | None) -> list[float] | None:
    return values.tolist() if values is not None and np.isfinite(values).all() else None


def _description(surface: SurfaceState) -> str:
    model, statistics = surface.model, surface.statistics
    if model.method == "automatic":
        return f"automatic surface, {statistics.effective_degrees:,.1f} effective parameters"
    parts = ["least squares", f"total degree {surface.degree}"]
    if min(surface.degrees) < surface.degree:
        parts[-1] += f" (by column: {', '.join(map(str, surface.degrees))})"
    if model.penalty is not None and statistics.alpha is not None:
        penalty = dataclasses.replace(model.penalty, alpha=float(f"{statistics.alpha:.4g}"))
        parts.append(f"{penalty}{' (chosen)' * (model.penalty.alpha is None)}")
    return ", ".join(parts) + " (selected)" * (model.degree == "select")


def layout_of(report: SurfaceReport) -> ReportLayout:
    *others, last = map(shown_name, report.x)
    title = f"{shown_name(report.y)} against {', '.join(others)} and {last}: {report.description}"
    notes, formula, table = list(report.notes), report.rounded_formula, _coefficients(report)
    if report.simplified and report.simplified.degree < report.degree:
        formula, table = report.simplified.rounded_formula, []
        notes.append(
            f"The formula is within about {report.simplified.error:.2g} of the fit, and within its "
            "standard error, over the domain."
        )
    elif not formula or len(report.exponents) > _MOST_TERMS_SHOWN:
        formula, table = [], []
        notes.append(
            Message(
                f"The formula has {len(report.exponents):,} terms. Use export for source code or, "
                "for a short formula, fit with a low degree or with ",
                Option("degree", "select"),
                ".",
            )
        )
    if (threshold := report.selection_threshold) is not None:
        notes.append(f"The lowest degree with p of at least {threshold:.3g} is chosen.")
    candidates = candidate_cells(report.candidates, report.degree)
    return ReportLayout(title, formula, table, _facts(report), candidates, notes)


def _coefficients(report: SurfaceReport) -> Cells:
    if report.coefficients is None:
        return []
    errors = report.standard_errors or [0.0] * len(report.coefficients)
    rows = [
        [term_name(exponents, report.symbols[:-1]), with_uncertainty(value, error)]
        for exponents, value, error in zip(
            report.exponents, report.coefficients, errors, strict=True
        )
    ]
    return [["term", "coefficient" + " (standard error)" * bool(report.standard_errors)], *rows]


def _facts(report: SurfaceReport) -> dict[str, str]:
    per_row = {"weights": " at weight 1", "sigma": " at the least sigma"}.get(report.weighting, "")
    left_out = f" ({report.rows_dropped:,} left out)" if report.rows_dropped else ""
    facts = {"rows used": f"{report.rows_used:,}{left_out}"}
    for k, (name, symbol) in enumerate(zip(report.x, report.symbols, strict=False)):
        label = shown_name(name) if name == symbol else f"{symbol} = {shown_name(name)}"
        unit = f" ({unit})" if (unit := report.x_units[k]) else ""
        facts[f"column {k + 1}"] = f"{label}{unit}, from {report.x_ranges[k]}"
    is_whole = report.effective_degrees % 1 == 0
    facts |= {
        "constraints": "; ".join(map(shown_name, report.constraints))
        + " (proved)" * bool(report.certified),
        "extrapolation": report.extrapolate,
        "parameters": f"{report.effective_degrees:.4g}" + " (effective)" * (not is_whole),
        "noise": report.noise,
        "residual SD": shown(report.residual_sd, ".6g", per_row) or "",
        "leave-one-out": shown(report.leave_one_out_error, ".6g", per_row) or "",
        "R-squared": shown(report.r_squared, ".10g") or "",
        "chi-squared": str(report.chi_squared or ""),
    }
    return {label: value for label, value in facts.items() if value}
