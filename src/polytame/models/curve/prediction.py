"""Values of a fitted curve, inside and outside its domain."""

from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError, Option, Row
from polytame.kernels.tangents import follow_tangents
from polytame.kernels.threads import map_chunks
from polytame.models.curve.state import Curve
from polytame.polynomial.claims import UNBOUNDED
from polytame.polynomial.convert import derivative
from polytame.solve.constraints.stated import bounds_of, claims_of


def predict(curve: Curve, x: Any) -> Any:
    points, hidden = curve.axis.checked(x)
    flat, out = points.reshape(-1), np.empty(points.size)
    shown = None if hidden is None else ~hidden.reshape(-1)
    frame, coefficients = curve.polynomial.frame, curve.polynomial.coefficients
    bounds = bounds_of(curve.model.constraints)

    def fill(part: slice) -> None:
        numbers = curve.axis.numbers(flat[part])
        low, high, finite = frame.evaluate_into(coefficients, numbers, out[part])
        outside = low < frame.domain[0] or high > frame.domain[1]
        if outside and curve.extrapolate in ("linear", "constant"):
            finite = follow_tangents(numbers, frame.domain, *tangents(curve), out[part])
        if bounds != UNBOUNDED:
            np.clip(out[part], *bounds, out=out[part])
        if not finite or (outside and curve.extrapolate == "raise"):
            counted = True if shown is None else shown[part]
            curve.axis.refuse_outside(flat[part], counted, part.start)
            _refuse_bad_points(curve, numbers, out[part], counted, part.start)

    map_chunks(fill, flat.size)
    values = out.reshape(points.shape)
    if hidden is not None or isinstance(x, np.ma.MaskedArray):
        return np.ma.masked_array(values, False if hidden is None else hidden, copy=True)
    return values if points.ndim else float(values)


def tangents(curve: Curve) -> tuple[Domain, Domain]:
    """The values at the ends of the domain, and the slopes beyond them per half-width."""
    frame, coefficients = curve.polynomial.frame, curve.polynomial.coefficients
    ends, slopes = np.array(frame.domain), [0.0, 0.0]
    values = frame.evaluate(coefficients, ends).tolist()
    if curve.extrapolate == "linear":
        lower, derived = derivative(frame, coefficients, mapped=True)
        slopes = lower.evaluate(derived, ends).tolist()
    for claim in claims_of(curve.model.constraints, frame.domain):
        for end in (0, 1):  # rounding must not tip a level tangent the wrong way
            if claim.order == 1 and claim.interval[end] == ends[end]:
                slopes[end] = claim.sign * max(claim.sign * slopes[end], 0.0)
    return (values[0], values[1]), (slopes[0], slopes[1])


def _refuse_bad_points(curve: Curve, x: Array, values: Array, counted: Any, start: int) -> None:
    (low, high), show, known = curve.polynomial.domain, curve.axis.show, np.isfinite(x)
    values[~known] = np.nan
    if curve.missing == "raise" and (bad := counted & ~known).any():
        raise InputError(
            "x is missing or infinite at ",
            Row(start + bad.argmax(), "position"),
            ". Mend it, or fit with ",
            Option("missing", "drop"),
            " to get NaN there.",
        )
    if curve.extrapolate == "raise" and (bad := counted & known & ((x < low) | (x > high))).any():
        raise InputError(
            f"x = {show(x[bad.argmax()])} is outside the domain, {show(low)} to {show(high)}. "
            "The model was fitted to refuse that; fit again with another extrapolation rule."
        )
    if (bad := counted & known & ~np.isfinite(values)).any():
        raise InputError(
            f"The curve overflows float64 at x = {show(x[bad.argmax()])}. "
            f"Its domain is {show(low)} to {show(high)}."
        )
