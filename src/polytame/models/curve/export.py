"""What `Fit.export` hands to the writers of source text."""

from polytame.io.export import Subject, checked_language, source_text
from polytame.io.export.recipe import HORNER_DEGREE_LIMIT
from polytame.models.curve.coefficients import converted, frame_for
from polytame.models.curve.prediction import tangents
from polytame.models.curve.shorten import shortened
from polytame.models.curve.state import Curve
from polytame.solve.constraints.stated import bounds_of


def export(curve: Curve, language: str, name: str | None, tolerance: float | None) -> str:
    language, remarks = checked_language(language), []
    if tolerance is not None:
        degree = curve.polynomial.degree
        curve, error = shortened(curve, tolerance)
        remarks.append(
            f"Shortened from degree {degree} to {curve.polynomial.degree}: inside the domain, it "
            f"is within {error!r} of the fit."
            if curve.polynomial.degree < degree
            else f"Not shortened: no degree below {degree} is within the tolerance."
        )
    short = curve.polynomial.degree <= HORNER_DEGREE_LIMIT
    subject = Subject(
        curve.polynomial,
        converted(curve, frame_for(curve, None))[0] if short else None,
        curve.axis,
        curve.names,
        curve.extrapolate,
        *tangents(curve),
        bounds_of(curve.model.constraints),
        tuple(remarks),
    )
    return source_text(subject, language, name)
