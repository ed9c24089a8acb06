"""Confidence and prediction bands."""

from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.models.curve.checking import check_of
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.counts.intervals import count_limits, new_sizes
from polytame.models.curve.counts.predictor import means_of, predictor_of
from polytame.models.curve.intervals import critical, standard, windows
from polytame.models.curve.intervals.envelope import Envelope
from polytame.models.curve.intervals.readings import reading_of, require_readings
from polytame.models.curve.intervals.scatter import Scatter
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.state import Curve
from polytame.polynomial.checks import checked_degree, checked_level
from polytame.polynomial.claims import UNBOUNDED
from polytame.solve.model import DEGREE_LIMIT

_BLOCK = 2**15  # points at a time, whose working arrays stay in the cache
_BLOCK_PER_PIECE = 2**12  # so that unsorted points still reach each piece in bulk


class Band(NamedTuple):
    """Limits in the shape of x: floats for one x."""

    lower: Any
    upper: Any


def band(
    curve: Curve,
    x: Any,
    kind: str,
    level: float,
    simultaneous: bool,
    derivative: int,
    weight: Any,
    sigma: Any,
    sigma_x: Any = None,
) -> Band:
    level, order = checked_level(level), checked_degree(derivative, DEGREE_LIMIT, "derivative")
    if order and kind == "prediction":
        raise InputError(
            "A derivative is never read, so its band needs ", Option("kind", "confidence"), "."
        )
    if order and sigma_x is not None:
        raise InputError(Option("sigma_x"), " is for the curve's band, and not a derivative's.")
    require_readings(curve, kind)
    check_same_order(x=x, weight=weight, sigma=sigma, sigma_x=sigma_x)
    x = unwrapped(x, "x")
    points, hidden = curve.axis.checked(x)
    is_new = kind == "prediction"
    counted, sizes = curve if curve.has_link and not order else None, None
    if counted and is_new:  # a new count's own scatter is added on its own scale
        sizes = new_sizes(curve, weight, sigma, points.shape)
        kind, weight = "confidence", None
    curve = predictor_of(curve) if curve.has_link else curve
    fitted, curve = curve, check_of(curve).refit or curve
    reading, noise = reading_of(curve, kind, weight, sigma, points.shape), noise_sd(curve)
    # `predict` refuses the points that the fit refuses.
    shown = points if hidden is None else np.ma.array(points, mask=hidden)
    centre = np.ravel(curve.predict(shown))
    centre, numbers = np.ma.getdata(centre), curve.axis.numbers(points.reshape(-1))

    freedom = critical.freedom_of(curve)
    count = max(points.size, 1) if simultaneous and is_new else 1
    tail = critical.tail_of(level, count)
    width = critical.quantile(tail, freedom)
    if simultaneous:
        width = max(width, critical.over_the_domain(Derivative.of(curve, order), level, freedom))
    envelope = Envelope.of(curve, width * noise, order)
    scatter = Scatter.of(reading, tail) if kind == "prediction" else None

    def limits_at(rows: np.ndarray | slice, at: Array, values: Array) -> tuple[Array, Array]:
        if scatter is None:
            return _of_the_curve(envelope, at, values)
        return scatter.taking(rows).limits(at, values, *envelope.reaches(at, values))

    limits = np.empty((2, numbers.size))
    with np.errstate(over="ignore", invalid="ignore"):
        block = max(_BLOCK, _BLOCK_PER_PIECE * len(envelope.part.frame.pieces))
        for start in range(0, numbers.size, block):
            rows = slice(start, start + block)
            limits[0, rows], limits[1, rows] = limits_at(rows, numbers[rows], centre[rows])
        if (window := windows.across(envelope.part, numbers)) is not None:
            values = Derivative.of(curve).bounded_values(window.x)
            lower, upper = window.widened(*limits_at(window.rows, window.x, values))
            if scatter is None:
                _cut(curve, order, window.x, lower)
                _cut(curve, order, window.x, upper)
            limits[0, window.rows] = np.minimum(limits[0, window.rows], lower)
            limits[1, window.rows] = np.maximum(limits[1, window.rows], upper)
        if sigma_x is not None:
            x_count = max(points.size, 1) if simultaneous else 1
            score = critical.quantile(critical.tail_of(level, x_count))
            reach = score * standard.carried_into_y(curve, points, centre, sigma_x)
            limits = centre + np.array([[-1.0], [1.0]]) * np.hypot(limits - centre, reach)
            if scatter is None:
                _cut(curve, order, numbers, limits)
        if curve is not fitted:  # a refit's band must hold the textbook curve
            own = _derivative(fitted, order, numbers) if order else np.ravel(fitted.predict(shown))
            own = np.ma.getdata(own)
            limits[0], limits[1] = np.minimum(limits[0], own), np.maximum(limits[1], own)
    if counted:
        limits = means_of(counted, limits)
    if counted and sizes is not None:
        score = critical.quantile(tail, freedom)
        limits = count_limits(counted, means_of(counted, centre), limits, sizes, score)
    shaped: list[Any] = [limit.reshape(points.shape) for limit in limits]
    if isinstance(x, np.ma.MaskedArray):
        return Band(*(np.ma.array(limit, mask=np.ma.getmaskarray(x).copy()) for limit in shaped))
    return Band(*(shaped if points.ndim else map(float, shaped)))


def _of_the_curve(envelope: Envelope, x: Array, values: Array) -> tuple[Array, Array]:
    """The confidence limits of the curve that has these values, or of its derivative."""
    part = envelope.part
    if part.order:
        values = np.where(np.isnan(values), np.nan, part.values(x))
    below, above = envelope.reaches(x, values)
    limits = values - below, values + above
    for limit in limits:
        for _ in range(part.order):
            limit /= part.frame.half_width
        _cut(part.curve, part.order, x, limit)
    return limits


def _derivative(curve: Curve, order: int, x: Array) -> Array:
    part = Derivative.of(curve, order)
    values = part.values(x)
    for _ in range(order):
        values /= part.frame.half_width
    _cut(curve, order, x, values)
    return values


def _cut(curve: Curve, order: int, x: Array, limit: Array) -> None:
    """Take off what the constraints rule out."""
    function = curve.function
    if not order:
        if function.bounds != UNBOUNDED:
            np.clip(limit, *function.bounds, out=limit)
        return
    # A tangent carries a shape past the domain, and the polynomial does not.
    place = x if curve.extrapolate == "polynomial" else np.clip(x, *curve.polynomial.domain)
    for claim in function.claims:
        if claim.order == order:
            covered = (claim.interval[0] <= place) & (place <= claim.interval[1])
            limit[covered & (claim.sign * limit < 0)] = 0.0
