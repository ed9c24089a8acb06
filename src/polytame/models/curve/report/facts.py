"""The facts that `fit.summary()` tells."""

import dataclasses
import math

import numpy as np

from polytame.arrays import Array
from polytame.errors import warn
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.models.curve import coefficients, exactness
from polytame.models.curve.checking import check_of
from polytame.models.curve.counts.report import constraint_texts, count_report_of
from polytame.models.curve.diagnostics.examination import findings_of
from polytame.models.curve.diagnostics.limits import DetectionLimits, usual_limits
from polytame.models.curve.diagnostics.rows import PlacedRows
from polytame.models.curve.diagnostics.wording import diagnostic_notes, shape_warnings
from polytame.models.curve.noise import FittedNoise
from polytame.models.curve.report import stated_errors
from polytame.models.curve.report.chi_squared import chi_squared_of
from polytame.models.curve.report.diagnostics import diagnostics_of
from polytame.models.curve.report.formula import formula_of, variable_of
from polytame.models.curve.report.layout import Report
from polytame.models.curve.report.pieces import breakpoint_fields, piece_fields
from polytame.models.curve.report.quantile import QuantileReport
from polytame.models.curve.report.rounded import rounded_coefficients, rounded_formula
from polytame.models.curve.report.short import needs_short_formula, short_formula_of, stated_error
from polytame.models.curve.state import Curve, unresolved_detail
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.rounding import TOLERABLE_LOSS
from polytame.priors.penalties import Roughness
from polytame.solve.solution import selection_threshold

_LOSS_NAMES = {"squared": "least squares", "huber": "Huber loss", "minimax": "minimax"}


def report_of(
    curve: Curve,
    digits: int | None = None,
    is_full: bool = True,
    rows: PlacedRows | None = None,
    limits: DetectionLimits | None = None,
) -> Report:
    """Unless it `is_full`, no short formula or usual limits are sought.

    `rows` are all the fit's rows, where it kept only some. `limits` replace the usual ones.
    """
    coefficients.check_digits(curve, digits)
    statistics, notes = curve.statistics, []
    powers, errors, holds, has_powers = None, None, False, False
    if is_single := isinstance(curve.polynomial, Polynomial):
        powers, loss = coefficients.converted(curve, coefficients.frame_for(curve, None))
        holds = loss <= TOLERABLE_LOSS
        has_powers = holds or curve.model.is_unrestricted
    if has_powers and not holds:
        notes.append("float64 powers of x cannot hold this curve. Use the formula, or export it.")
    if statistics.noise_sd is None:
        notes.append("The curve passes through every row, so the noise cannot be estimated.")
    elif has_powers:
        errors = coefficients.standard_errors(curve, coefficients.frame_for(curve, None))
    if curve.simplification and _has_borrowed_statistics(curve, curve.simplification.original):
        notes.append("The statistics are those of the fit that this one simplifies.")
    if statistics.unresolved:
        notes.append(unresolved_detail(curve.model))
    if curve.model.loss == "huber":
        notes.append("Outliers count less in the residual SD, leave-one-out error and R-squared.")
    noise, chi_squared, refit = FittedNoise.of(curve), chi_squared_of(curve), check_of(curve).refit
    sigma_stands = (refit or curve).sigma_stands
    if chi_squared and (complaint := chi_squared.complaint(sigma_stands)):
        notes.append(complaint)
        warn(complaint)
    findings = findings_of(curve, rows)
    for complaint in shape_warnings(curve, findings):
        warn(complaint)
    notes += diagnostic_notes(curve, findings) + noise.details
    if quantile := QuantileReport.of(curve):
        notes += quantile.notes(statistics.rows_used)
    if curve.outliers.size:
        notes.append("The statistics above leave the outliers out.")
    spare = curve.rows_counted - statistics.effective_degrees
    residual_sd = statistics.residual_norm / math.sqrt(spare) if spare >= 0.5 else None
    diagnostics = diagnostics_of(curve, powers)
    equal_sigmas = statistics.weighting == "sigma" and diagnostics.common_weight is not None
    proof = curve.function.certify()
    trusted, pieces = diagnostics.trusted_digits, piece_fields(curve)
    exact_values, exact_errors = _exact_texts(curve, digits)
    threshold = selection_threshold(statistics.rows_used) if statistics.candidates else None
    formula, written = formula_of(curve, powers if holds else None), None
    if curve.rational is None and not needs_short_formula(curve):
        written = rounded_formula(curve, powers if holds else None)
    return Report(
        *curve.names,
        x_unit=curve.polynomial_axis.meaning,
        variable=variable_of(curve),
        x_range=" to ".join(map(curve.axis.show, curve.polynomial.domain)),
        method=curve.method,
        loss=curve.model.loss,
        weighting="equal" if equal_sigmas else statistics.weighting,
        uncertain_x=curve.model.uncertain_x,
        correlated=list(curve.model.correlated),
        description=_description(curve),
        degree=curve.polynomial.degree,
        rows_used=statistics.rows_used,
        rows_dropped=statistics.rows_given - statistics.rows_used - statistics.controls,
        controls=statistics.controls,
        control_level=None if curve.function.control is None else curve.predict(0.0),
        extrapolate=curve.extrapolate,
        trend_slopes=_trend_slopes(curve),
        constraints=constraint_texts(curve),
        certified=bool(proof) if proof.claims else None,
        formula=formula,
        rounded_formula=written.lines if written else formula,
        simplified=short_formula_of(curve) if is_full else None,
        simplification_error=stated_error(curve, written) if curve.simplification else None,
        coefficients=_listed(powers) if has_powers else None,
        standard_errors=_listed(errors),
        rounded_coefficients=rounded_coefficients(powers, errors, written) if has_powers else None,
        robust_standard_errors=None if errors is None else _listed(_robust_errors(curve)),
        trusted_digits=None if trusted is None else trusted.round(1).tolist(),
        exact_coefficients=exact_values,
        exact_standard_errors=exact_errors,
        polynomial=pieces[0]["polynomial"] if is_single else None,
        pieces=pieces,
        breakpoints=breakpoint_fields(curve),
        alpha=statistics.alpha,
        effective_degrees=statistics.effective_degrees,
        residual_sd=None if curve.counts or quantile else _per_row(curve, residual_sd),
        worst_error=_per_row(curve, statistics.worst_error),
        leave_one_out_error=_per_row(curve, diagnostics.leave_one_out_error),
        leave_one_out_exact=diagnostics.leave_one_out_exact,
        r_squared=None if curve.counts or quantile else _r_squared(curve),
        r_squared_uncentred=statistics.uncentred,
        chi_squared=chi_squared,
        noise=noise.description,
        correlation=noise.correlation,
        outliers=noise.outliers.tolist(),
        lack_of_fit=findings.lack_of_fit,
        influential_rows=findings.influential_rows,
        contradicted_shapes=findings.contradicted_shapes,
        limits=limits or (usual_limits(curve) if is_full else None),
        candidates=[
            row._asdict() | {"residual_sd": _per_row(curve, row.residual_sd)}
            for row in statistics.candidates
        ],
        selection_threshold=threshold,
        notes=notes,
        counts=count_report_of(curve),
        quantile=quantile,
    )


def _has_borrowed_statistics(short: Curve, original: Curve) -> bool:
    return short.statistics == original.statistics._replace(alpha=None, candidates=())


def _robust_errors(curve: Curve) -> Array | None:
    """Of a textbook fit's coefficients, under the noise that its residuals showed."""
    check = check_of(curve)
    if check.refit is None or check.spread is None:
        return None
    allowing = dataclasses.replace(
        curve, spread=check.spread, statistics=check.refit.statistics, rational=None
    )
    return coefficients.standard_errors(allowing, coefficients.frame_for(curve, None))


def _per_row(curve: Curve, size: float | None) -> float | None:
    """A size from `Statistics`, for a row of weight 1 or of the least sigma."""
    if size is None or curve.statistics.weighting != "weights":
        return size
    return size / curve.statistics.root_scale


def _r_squared(curve: Curve) -> float | None:
    if curve.rational is not None:
        return curve.rational.r_squared
    residual, total = curve.statistics.residual_norm, curve.statistics.total_norm
    return 1 - (residual / total) * (residual / total) if total else None


def _exact_texts(curve: Curve, digits: int | None) -> tuple[list[str] | None, list[str] | None]:
    if curve.rational is None:
        return None, None
    values = list(curve.rational.coefficients)
    if digits is None:
        return list(map(str, values)), None
    errors = None
    if curve.statistics.noise_sd is not None:
        target = coefficients.frame_for(curve, None)
        errors = list(map(str, coefficients.standard_errors(curve, target, digits)))
    return list(map(str, exactness.decimals(values, digits))), errors


def _listed(values: Array | None) -> list[float] | None:
    return values.tolist() if values is not None and np.isfinite(values).all() else None


def _trend_slopes(curve: Curve) -> list[float] | None:
    """Of the farthest lines, along the axis's number."""
    if curve.extrapolate != "trend":
        return None
    lines = curve.function.tangents.stages()[-1]
    return [slope / lines.unit + 0.0 for slope in lines.slopes[:, 0].tolist()]


def _description(curve: Curve) -> str:
    model, pieces = curve.model, PiecewiseBasis.of(curve.polynomial.frame).pieces
    method = stated_errors.method_name(curve)
    name = _LOSS_NAMES.get(model.loss) or f"quantile {model.quantile:.12g}"
    if model.method == "automatic":
        # Its degree is only the room that it was given, most of which the prior holds still.
        loss = "" if model.loss == "squared" else f" {'of' if model.quantile else 'with'} {name}"
        loss = f" by {method}" if method else loss
        count = f"{len(pieces):,} pieces, " if pieces[1:] else ""
        parameters = round(curve.statistics.effective_degrees, 1)
        return f"automatic fit{loss}, {count}{parameters:,.1f} effective parameters"
    degrees = [piece.basis.degree for piece in pieces]
    size = "degree " + " to ".join(map(str, sorted({min(degrees), max(degrees)})))
    size = f"{len(pieces):,} pieces of {size}" if pieces[1:] else size
    if curve.simplification is not None:
        return f"{size}, simplified from: {_description(curve.simplification.original)}"
    name = method or name
    if curve.counts is not None:
        name = "Firth's penalised likelihood" if curve.counts.is_separated else "maximum likelihood"
    parts = [name, size]
    if model.penalty is not None and curve.statistics.alpha is not None:
        where = "" if isinstance(model.penalty, Roughness) else f" in the {model.basis} basis"
        chosen = " (chosen)" if model.penalty.alpha is None else ""
        penalty = dataclasses.replace(model.penalty, alpha=float(f"{curve.statistics.alpha:.4g}"))
        parts.append(f"{penalty}{chosen}{where}")
    return ", ".join(parts) + (" (selected)" if model.method == "selected" else "")
