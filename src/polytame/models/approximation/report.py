"""What an approximation's `summary()` tells."""

from dataclasses import dataclass
from typing import Any

from polytame.arrays import EPSILON
from polytame.io.reports.layout import ReportLayout, shown_name
from polytame.io.reports.report import ShownReport
from polytame.models.approximation.state import Accuracy
from polytame.models.curve.coefficients import converted, frame_for
from polytame.models.curve.report.formula import formula_of
from polytame.models.curve.report.pieces import breakpoint_fields, piece_fields
from polytame.models.curve.state import Curve
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.rounding import TOLERABLE_LOSS, largest_size

_SPARE = 0.01  # of the worst error: what a written form may add to it, by a cautious bound
_LEAST_LOSS = 8 * EPSILON


def tolerable_loss(curve: Curve, accuracy: Accuracy) -> float:
    """The share of one polynomial's size that writing it in another form may lose."""
    polynomial = curve.single_polynomial
    size = largest_size(polynomial.frame, polynomial.coefficients) or 1.0
    share = accuracy.worst_error * (accuracy.least_share if accuracy.relative else 1 / size)
    return min(max(_SPARE * share, _LEAST_LOSS), TOLERABLE_LOSS)


@dataclass(frozen=True, repr=False)
class ApproximationReport(ShownReport):
    """`coefficients` are None for pieces, and where powers of x could not keep to the error."""

    x: str
    y: str
    method: str
    domain: list[float]
    degree: int
    terms: list[int] | None
    relative: bool
    tolerance: float | None
    worst_error: float
    worst_x: float
    stated_error: str  # rounded up
    formula: list[str]
    coefficients: list[float] | None
    pieces: list[dict[str, Any]]
    breakpoints: list[dict[str, Any]]
    notes: list[str]

    @classmethod
    def of(cls, curve: Curve, accuracy: Accuracy) -> "ApproximationReport":
        powers, notes = None, []
        if isinstance(curve.polynomial, Polynomial):
            values, loss = converted(curve, frame_for(curve, None))
            tolerable = tolerable_loss(curve, accuracy)
            powers = values if loss <= tolerable else None
            formula = formula_of(curve, powers, tolerable)
        elif not (formula := formula_of(curve, None)):
            notes.append("The pieces are too many to show. Use export for source code.")
        if accuracy.is_rounding and accuracy.worst_error:
            notes.append("The error is down to the rounding of float64.")
        return cls(
            *curve.names,
            method=curve.method,
            domain=list(curve.polynomial.domain),
            degree=curve.polynomial.degree,
            terms=list(curve.model.terms) if curve.model.terms else None,
            relative=accuracy.relative,
            tolerance=accuracy.tolerance,
            worst_error=accuracy.worst_error,
            worst_x=accuracy.worst_x,
            stated_error=str(accuracy),
            formula=formula,
            coefficients=None if powers is None else powers.tolist(),
            pieces=piece_fields(curve),
            breakpoints=breakpoint_fields(curve),
            notes=notes,
        )

    def layout(self) -> ReportLayout:
        count, (low, high) = len(self.pieces), self.domain
        size = f"{count:,} pieces of " * (count > 1) + f"degree {self.degree}"
        step = max((abs(each["rise"]) for each in self.breakpoints), default=None)
        facts = {
            "x from": f"{low:.16g} to {high:.16g}",
            "terms": ", ".join(map(str, self.terms or [])),
            "tolerance": "" if self.tolerance is None else f"{self.tolerance:g}",
            "worst error": f"{self.stated_error}, at x = {self.worst_x:.12g}",
            "joins": "" if step is None else f"the curve steps by at most {step:.3g}",
        }
        title = f"{shown_name(self.y)}: minimax approximation, {size}"
        facts = {label: value for label, value in facts.items() if value}
        return ReportLayout(title, self.formula, [], facts, [], self.notes)
