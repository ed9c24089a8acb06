"""Standard uncertainties of predictions and of inverses, by the GUM's law of propagation."""

from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option, RowIndex
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.models.curve.checking import check_of
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.counts.intervals import count_sds, new_sizes
from polytame.models.curve.counts.predictor import family_of, predictor_of
from polytame.models.curve.intervals.readings import NewReading, reading_of, require_readings
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.state import Curve
from polytame.solve.distance.stated import checked_sds


def standard_error(curve: Curve, x: Any, sigma_x: Any, kind: str, weight: Any, sigma: Any) -> Any:
    require_readings(curve, kind)
    check_same_order(x=x, sigma_x=sigma_x, weight=weight, sigma=sigma)
    x = unwrapped(x, "x")
    points, hidden = curve.axis.checked(x)
    if curve.simplification is not None:  # a correction that is not applied counts (GUM F.2.4.5)
        original = curve.simplification.original
        errors = standard_error(original, x, sigma_x, kind, weight, sigma)
        errors = np.hypot(errors, curve.predict(x) - original.predict(x))
        return errors if points.ndim else float(errors)
    if curve.has_link:
        return _of_counts(curve, x, points.shape, sigma_x, kind, weight, sigma)
    curve = check_of(curve).refit or curve
    reading = reading_of(curve, kind, weight, sigma, points.shape)
    # `predict` refuses the points that the fit refuses.
    values = curve.predict(points if hidden is None else np.ma.array(points, mask=hidden))
    values, numbers = np.ravel(np.ma.filled(values, np.nan)), curve.axis.numbers(points.reshape(-1))
    errors = _of_readings(curve, numbers, values, reading, np.ravel(reading.sd))
    if sigma_x is not None:
        errors = np.hypot(errors, carried_into_y(curve, points, values, sigma_x))
    errors = np.where(np.isnan(values), np.nan, errors).reshape(points.shape)
    if isinstance(x, np.ma.MaskedArray):
        return np.ma.array(errors, mask=np.ma.getmaskarray(x).copy())
    return errors if points.ndim else float(errors)


def _of_counts(
    curve: Curve, x: Any, shape: tuple[int, ...], sigma_x: Any, kind: str, weight: Any, sigma: Any
) -> Any:
    """Of the probability or rate, or of a new count over its size."""
    means, scatter = curve.predict(x), np.zeros(())
    if kind == "prediction":
        sizes = new_sizes(curve, weight, sigma, shape)
        scatter = count_sds(curve, np.ravel(means), sizes).reshape(shape)
        kind, weight = "confidence", None
    errors = standard_error(predictor_of(curve), x, sigma_x, kind, weight, sigma)
    errors = np.hypot(errors * family_of(curve).variance(means), scatter)
    return errors if shape else float(errors)


def carried_into_y(curve: Curve, points: np.ndarray, values: Array, sigma_x: Any) -> Array:
    """What the SD of each new x adds to that of the curve's flat `values` there."""
    sds, x = checked_sds(sigma_x, curve.axis, points.shape).reshape(-1), points.reshape(-1)
    if (gaps := ~np.isfinite(sds) & ~np.isnan(values)).any():
        place = RowIndex(gaps.argmax(), "position")
        raise InputError(Option("sigma_x"), " is missing or infinite at ", place, ".")
    with np.errstate(all="ignore"):
        rises, run = _rises(curve, curve.axis.numbers(x))
        return np.asarray(rises * (sds * curve.axis.slopes(x) / run))


def of_inverses(curve: Curve, roots: Array, reading: NewReading, replicates: Array) -> np.ndarray:
    """In the units of x, or as durations. `roots` are in the axis's numbers."""
    axis, own = curve.axis, reading.curve  # which is the refit, if there is one
    with np.errstate(all="ignore"):
        values = Derivative.of(curve).bounded_values(roots)
        errors = _of_readings(own, roots, values, reading, reading.sd_of_means(replicates))
        if curve.simplification is not None:
            errors = np.hypot(errors, values - Derivative.of(own).bounded_values(roots))
        rises, run = _rises(curve, roots)
        errors = errors / rises * run
        if axis.is_time:
            return axis.durations(errors)
        return errors / axis.slopes(axis.values(roots)) if axis.log else errors


def _of_readings(curve: Curve, x: Array, values: Array, reading: NewReading, sds: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        errors = noise_sd(curve) * np.sqrt(Derivative.of(curve).variances(x))
        return np.asarray(np.hypot(errors, sds * reading.size(x, values)) if sds.any() else errors)


def _rises(curve: Curve, x: Array) -> tuple[Array, float]:
    """The size of the slope, as a rise and a run, whose ratio could overflow."""
    slope = Derivative.of(curve, 1)
    return np.abs(slope.values(x)), slope.frame.half_width
