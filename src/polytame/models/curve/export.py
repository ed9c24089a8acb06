"""A curve as an expression tree, for `Fit.export`."""

import math
from collections.abc import Iterator

from polytame.arrays import EPSILON
from polytame.errors import InputError
from polytame.functions.axis import UNIT_SECONDS
from polytame.io.export import tree, writer_for
from polytame.io.export.forms import HORNER_DEGREE_LIMIT, safe_form
from polytame.io.export.tree import Expression, Number, apply, minus, over, plus
from polytame.models.curve.coefficients import converted, frame_for
from polytame.models.curve.prediction import tangents
from polytame.models.curve.shorten import shortened
from polytame.models.curve.state import Curve
from polytame.solve.constraints.stated import bounds_of

_CLOCK_ROUNDING = 2e-6  # seconds; a float64 date is good to about a microsecond
_OUTSIDE = {
    "polynomial": "the polynomial goes on",
    "linear": "the curve follows its tangents",
    "constant": "the curve stays level",
    "raise": "{}",
}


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
    x, (low, high) = _input(curve), map(curve.axis.show, curve.polynomial.domain)
    description = (
        f"A polynomial of degree {curve.polynomial.degree}{' in ln x' if curve.axis.log else ''}, "
        "fitted by polytame.",
        f"The domain is {low} to {high}. Outside it, {_OUTSIDE[curve.extrapolate]}.",
    )
    return write(tree.Formula((x,), _value(curve, x), curve.names[1], description, tuple(remarks)))


def _input(curve: Curve) -> tree.Input:
    axis = curve.axis
    if axis.origin % 1:
        raise InputError(
            "These dates lie nanoseconds apart, which exported code cannot tell. "
            "Subtract the first date, and fit the durations."
        )
    unit, largest = UNIT_SECONDS[axis.unit or "seconds"], int(curve.polynomial.domain[1])
    return tree.Input("x", curve.names[0], axis.kind, axis.origin, unit, axis.origin + largest)


def _value(curve: Curve, x: tree.Input) -> Expression:
    u: Expression = x
    if curve.axis.log or x.origin or x.unit != 1:
        u = tree.Named("u", apply("ln", x) if curve.axis.log else x)
    short = curve.polynomial.degree <= HORNER_DEGREE_LIMIT
    confined = curve.extrapolate != "polynomial"
    powers = converted(curve, frame_for(curve, None))[0] if short else None
    value = safe_form(curve.polynomial, u, powers, confined)
    if confined:
        outside = _refusals(curve, x) if curve.extrapolate == "raise" else _tangents(curve, u)
        for sign, (end, beyond) in zip("<>", outside, strict=True):
            value = apply("if", apply(sign, u, Number(end)), beyond, value)
    for function, bound in zip(("max", "min"), bounds_of(curve.model.constraints), strict=True):
        if math.isfinite(bound):
            value = apply(function, tree.Named("q", value), Number(bound))
    return apply("if", apply("<=", x, Number(0.0)), None, value) if curve.axis.log else value


def _refusals(curve: Curve, x: tree.Input) -> list[tuple[float, Expression]]:
    """The ends of the domain, with room for rounding in a logarithm or a time."""
    (low, high), axis = curve.polynomial.domain, curve.axis
    slack = 4 * EPSILON * max(abs(low), abs(high)) if axis.log or axis.is_time else 0.0
    if axis.kind == "dates":
        slack += _CLOCK_ROUNDING / x.unit
    return [(low - slack, None), (high + slack, None)]


def _tangents(curve: Curve, u: Expression) -> Iterator[tuple[float, Expression]]:
    """Each end of the domain, and the line beyond it."""
    frame = curve.polynomial.frame
    for end, value, slope in zip(frame.domain, *tangents(curve), strict=True):
        rise = apply("*", over(minus(u, end), frame.half_width), Number(slope, every_digit=False))
        yield end, plus(rise, Number(value)) if slope else Number(value)
