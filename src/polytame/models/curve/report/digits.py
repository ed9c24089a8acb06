"""How many digits of each coefficient survive the rounding of inputs and of arithmetic.

Each input is taken to be off by up to half a unit in its last place, independently, except that
equal values are off alike. The errors reach the coefficients through their first derivatives.
"""

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.models.curve.coefficients import dust, error_map, frame_for
from polytame.models.curve.state import Curve
from polytame.polynomial.convert import conversion_matrix, derivative_matrix
from polytame.rows.curve import Sample

_STANDARD_DEVIATIONS = 3.0
_SPARE_BITS = 8  # a column whose values all end in this many zero bits was never rounded
# Empirical: the error of unrefined least squares in ε, and of iterative fits in the curve's size.
_UNREFINED = 8.0
_AUTOMATIC, _ITERATED = 1e-8, 1e-6


def trusted_digits(curve: Curve, sample: Sample, values: Array) -> Array:
    """`values` are the coefficients of the powers of x."""
    target = frame_for(curve, None)
    with np.errstate(all="ignore"):
        # Row j times spreadᵀ takes a change in Vᵀ·W·r to the relative change of coefficient j.
        response = error_map(curve, target)
        lengths = np.hypot.reduce(np.abs(response), axis=1)
        directions = np.nan_to_num(response / lengths[:, None])
        size = float(np.abs(curve.polynomial.coefficients).max()) or 1.0
        # At a high degree most coefficients overflow, and those have no digits to count.
        errors, finite = np.zeros(values.size), np.isfinite(values) & np.isfinite(lengths)
        errors[finite] = _from_inputs(curve, sample, directions[finite], size)
        if (curve.low_parts is None or curve.model.penalty) and curve.rational is None:
            errors += _from_arithmetic(curve, sample.weights, directions, size)
        errors *= lengths
        iterated = curve.model.constraints or curve.model.loss != "squared" or curve.learned
        if iterated or curve.model.method == "automatic":
            reach = np.abs(conversion_matrix(curve.single_polynomial.frame, target)).sum(axis=1)
            errors += reach * (_ITERATED * _iterated_share(curve, size) if iterated else _AUTOMATIC)
        elif curve.low_parts is not None and not curve.model.terms:
            errors += np.where(values, dust(curve, target) / size, 0.0)
        relative = np.where(errors == 0, 0.0, errors / np.abs(values / size))
        digits = -np.log10(relative + EPSILON / 2)
    return np.where(np.isfinite(values) & (digits > 0), digits, 0.0)


def _iterated_share(curve: Curve, size: float) -> float:
    """Minimax iterates on the errors that least squares leaves, and not on the whole curve."""
    worst = curve.statistics.worst_error
    return 1.0 if worst is None or curve.model.constraints else min(worst / size, 1.0)


def _from_inputs(curve: Curve, sample: Sample, directions: Array, size: float) -> Array:
    (x, y, weights, (x_bits, y_bits), *_), frame = sample, curve.single_polynomial.frame
    weights = weights if weights.size else np.ones(x.size)
    if curve.learned is not None:
        weights = weights / curve.learned.size(x) ** 2
    lower, derivative = derivative_matrix(frame, mapped=True)
    influence = curve.spread @ directions.T
    by_value = frame.rows(x) @ influence * weights[:, None]
    by_slope = lower.rows(x) @ (derivative @ influence) * weights[:, None]
    coefficients = curve.polynomial.coefficients / size
    residuals = y / size - frame.evaluate(coefficients, x)
    slopes = lower.evaluate(derivative @ coefficients, x)

    x_steps, y_steps = _last_places(x, x_bits) / frame.half_width, _last_places(y, y_bits) / size
    by_x = (by_slope * residuals[:, None] - by_value * slopes[:, None]) * x_steps[:, None]
    share = curve.statistics.rows_used / max(x.size, 1)
    variances = _summed(by_x, x, share) + _summed(by_value * y_steps[:, None], y, share)
    if sample.weights.size and curve.rational is None:
        variances += _summed(by_value * (2 * EPSILON * residuals)[:, None], weights, share)
    if share > 1:  # a sample may have missed the few rows that matter most
        variances = np.maximum(variances, np.mean(weights * (y_steps**2 + (slopes * x_steps) ** 2)))
    return np.asarray(_STANDARD_DEVIATIONS * np.sqrt(variances / 12))


def _last_places(values: Array, bits: int) -> Array:
    mantissas, exponents = np.frexp(values)
    if not bits or not (np.ldexp(mantissas, bits - _SPARE_BITS) % 1).any():
        return np.zeros(values.size)
    return np.asarray(np.ldexp(1.0 * (values != 0), exponents - bits))


def _summed(effects: Array, values: Array, share: float) -> Array:
    """The sum of squared effects over all rows, where each one here stands for `share` of them."""
    order = np.argsort(values)
    starts = np.flatnonzero(np.diff(values[order], prepend=-np.inf))
    alone = np.square(effects).sum(axis=0)
    grouped = np.square(np.add.reduceat(effects[order], starts)).sum(axis=0)
    return np.asarray(share * alone + share**2 * np.maximum(grouped - alone, 0.0))


def _from_arithmetic(curve: Curve, weights: Array, directions: Array, size: float) -> Array:
    statistics = curve.statistics
    root_weight = np.sqrt(statistics.rows_used * (weights.mean() if weights.size else 1.0))
    # The first-order bound for least squares has a term in the curve and one in the residuals.
    twice = np.linalg.norm(directions @ curve.spread.T, axis=1)
    terms = (
        np.linalg.norm(curve.polynomial.coefficients / size)
        + twice * statistics.residual_norm / size
    )
    return np.asarray(_UNREFINED * EPSILON * root_weight * terms)
