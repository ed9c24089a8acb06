"""What `Fit.export` hands to the writers of source text."""

from polytame.errors import InputError, Option
from polytame.functions.pieces.piecewise import CurveValue
from polytame.io.export import writer_for
from polytame.io.export.device import device_source, is_for_device
from polytame.io.export.forms import HORNER_DEGREE_LIMIT
from polytame.io.export.function import formula_of
from polytame.models.curve.coefficients import converted, frame_for
from polytame.models.curve.simplify.shorten import shortened
from polytame.models.curve.state import Curve
from polytame.polynomial.polynomial import Polynomial


def export(
    curve: Curve,
    language: str,
    name: str | None,
    tolerance: float | None,
    number: str,
    scale: float | None,
    dialect: str | None,
) -> str:
    write, approximated = writer_for(language, name, dialect), curve.approximated
    if is_for_device(language, number, scale):
        options = name, number, scale, tolerance
        return device_source(curve.function, curve.target, *options, approximated)
    remarks, error = list[str](), 0.0
    if tolerance is not None:
        if approximated and approximated.relative:
            raise InputError(
                Option("tolerance"),
                " would shorten this approximation in the units of y, and lose its relative error. "
                "Approximate the function again, to a larger tolerance.",
            )
        whole = curve.polynomial
        curve, error = shortened(curve, tolerance)
        remarks.append(_remark(whole, curve.polynomial, error))
    if approximated:
        remarks += approximated.remarks(error)
    is_short = (
        isinstance(curve.polynomial, Polynomial) and curve.polynomial.degree <= HORNER_DEGREE_LIMIT
    )
    powers = converted(curve, frame_for(curve, None))[0] if is_short else None
    return write(formula_of(curve.function, curve.target, powers, tuple(remarks)))


def _remark(whole: CurveValue, short: CurveValue, error: float) -> str:
    if isinstance(whole, Polynomial):
        change, shorter = f"degree {whole.degree} to {short.degree}", f"degree below {whole.degree}"
    else:
        change, shorter = f"{whole.frame.size} coefficients to {short.frame.size}", "shorter piece"
    if short.frame.size == whole.frame.size:
        return f"Not shortened: no {shorter} is within the tolerance."
    return f"Shortened from {change}: inside the domain, it is within {error!r} of the fit."
