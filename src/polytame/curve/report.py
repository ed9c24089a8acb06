"""What `fit.summary()` tells: the facts first, then their layout as text."""

import dataclasses
import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.curve import coefficients, exactness
from polytame.curve.diagnostics import diagnostics_of
from polytame.curve.formula import formula_of, term_name
from polytame.curve.record import polynomial_record
from polytame.curve.state import Curve
from polytame.polynomial.rounding import TOLERABLE_LOSS
from polytame.solve.constrained import certificate_of
from polytame.solve.constraints import describe
from polytame.solve.penalties import Roughness

_LOSS_NAMES = {"squared": "least squares", "huber": "Huber loss", "minimax": "minimax"}


@dataclass(frozen=True, repr=False)
class Report:
    """The facts of a fit. A field is None where it has no meaning for this fit."""

    x: str
    y: str
    x_unit: str | None
    x_range: str
    method: str
    description: str
    degree: int
    rows_used: int
    rows_dropped: int
    extrapolate: str
    constraints: list[str]
    certified: bool | None
    formula: list[str]
    coefficients: list[float] | None
    standard_errors: list[float] | None
    trusted_digits: list[float]
    exact_coefficients: list[str] | None
    exact_standard_errors: list[str] | None
    polynomial: dict[str, Any]
    alpha: float | None
    effective_degrees: float
    residual_sd: float | None
    r_squared: float | None
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON."""
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        x, y = (name if name.isprintable() else repr(name) for name in (self.x, self.y))
        facts = {
            "rows used": f"{self.rows_used:,}"
            + (f" ({self.rows_dropped:,} left out)" if self.rows_dropped else ""),
            "x from": self.x_range,
            "x counts": self.x_unit,
            "constraints": "; ".join(self.constraints) + (" (proved)" if self.certified else "")
            or None,
            "extrapolation": self.extrapolate,
            "parameters": f"{self.effective_degrees:.4g}",
            "residual SD": None if self.residual_sd is None else f"{self.residual_sd:.6g}",
            "R-squared": None if self.r_squared is None else f"{self.r_squared:.10g}",
        }
        blocks = [
            [f"{y} against {x}: {self.description}"],
            [textwrap.fill(line, 100, subsequent_indent="    ") for line in self.formula],
            self._coefficient_table(),
            [f"{label:<15}{value}" for label, value in facts.items() if value is not None],
            self.notes,
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block)

    def _coefficient_table(self) -> list[str]:
        if self.coefficients is None:
            return []
        errors = [f"{error:.6g}" for error in self.standard_errors or []]
        trusted = [] if self.exact_coefficients else [str(int(d)) for d in self.trusted_digits]
        columns = {
            "term": list(map(term_name, range(self.degree + 1))),
            "coefficient": self.exact_coefficients or list(map(repr, self.coefficients)),
            "standard error": self.exact_standard_errors or errors,
            "trusted digits": trusted,
        }
        cells = [[title, *column] for title, column in columns.items() if column]
        widths = [min(max(map(len, column)), 60) for column in cells]
        return ["   ".join(map(str.rjust, row, widths)) for row in zip(*cells, strict=True)]


def report_of(curve: Curve, digits: int | None = None) -> Report:
    statistics, target = curve.statistics, coefficients.frame_for(curve, None)
    powers, loss = coefficients.converted(curve, target)
    holds, errors, notes = loss <= TOLERABLE_LOSS, None, []
    if not holds:
        notes.append("float64 powers of x cannot hold this curve. Use the formula above.")
    if statistics.noise_sd is None:
        notes.append("The curve passes through every row, so the noise cannot be estimated.")
    elif curve.model.is_unrestricted:
        errors = coefficients.standard_errors(curve, target)
    spare = statistics.rows_used - statistics.effective_degrees
    residual_norm = statistics.residual_norm
    if statistics.weighting == "weights":
        residual_norm /= statistics.root_scale
    frame, constraints = curve.polynomial.frame, curve.model.constraints
    proof = certificate_of(frame, curve.polynomial.coefficients, constraints)
    exact_values, exact_errors = _exact_texts(curve, digits)
    return Report(
        *curve.names,
        x_unit=curve.axis.meaning,
        x_range=" to ".join(map(curve.axis.show, curve.polynomial.domain)),
        method=curve.model.method,
        description=_description(curve),
        degree=curve.polynomial.degree,
        rows_used=statistics.rows_used,
        rows_dropped=statistics.rows_given - statistics.rows_used,
        extrapolate=curve.extrapolate,
        constraints=[describe(item, curve.axis, frame.domain) for item in constraints],
        certified=bool(proof) if proof.claims else None,
        formula=formula_of(curve, powers if holds else None),
        coefficients=_listed(powers) if holds or curve.model.is_unrestricted else None,
        standard_errors=_listed(errors),
        trusted_digits=diagnostics_of(curve).trusted_digits.round(1).tolist(),
        exact_coefficients=exact_values,
        exact_standard_errors=exact_errors,
        polynomial=polynomial_record(curve.polynomial),
        alpha=statistics.alpha,
        effective_degrees=statistics.effective_degrees,
        residual_sd=residual_norm / math.sqrt(spare) if spare >= 0.5 else None,
        r_squared=_r_squared(curve),
        notes=notes,
    )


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


def _description(curve: Curve) -> str:
    model, degree = curve.model, f"degree {curve.polynomial.degree}"
    if model.penalty is not None and curve.statistics.alpha is not None:
        where = "" if isinstance(model.penalty, Roughness) else f" in the {model.basis} basis"
        chosen = " (chosen)" if model.penalty.alpha is None else ""
        penalty = dataclasses.replace(model.penalty, alpha=float(f"{curve.statistics.alpha:.4g}"))
        return f"{degree}, {penalty}{chosen}{where}"
    if model.method == "automatic":
        return f"automatic smoothness, {degree}"
    return f"{_LOSS_NAMES[model.loss]}, {degree}" + (
        " (selected)" if model.method == "selected" else ""
    )
