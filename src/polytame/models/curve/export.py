"""What `Fit.export` hands to the writers of source text."""

from polytame.io.export import writer_for
from polytame.io.export.forms import HORNER_DEGREE_LIMIT
from polytame.io.export.function import formula_of
from polytame.models.curve.coefficients import converted, frame_for
from polytame.models.curve.shorten import shortened
from polytame.models.curve.state import Curve


def export(curve: Curve, language: str, name: str | None, tolerance: float | None) -> str:
    write, remarks = writer_for(language, name), []
    if tolerance is not None:
        degree = curve.polynomial.degree
        curve, error = shortened(curve, tolerance)
        remarks.append(
            f"Shortened from degree {degree} to {curve.polynomial.degree}: inside the domain, it "
            f"is within {error!r} of the fit."
            if curve.polynomial.degree < degree
            else f"Not shortened: no degree below {degree} is within the tolerance."
        )
    is_short = curve.polynomial.degree <= HORNER_DEGREE_LIMIT
    powers = converted(curve, frame_for(curve, None))[0] if is_short else None
    return write(formula_of(curve.function, curve.target, powers, tuple(remarks)))
