"""Foot points: for each row, the point of a curve that is nearest in its own uncertainties."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.deferred import deferred, pass_seconds, shared

Series = tuple[Array, Array, Domain]  # coefficients, and the steps and interval of their basis

MOST_FOOT_STEPS = 60
# Steps, in standard deviations of x. Rounding may hide the gain of one that is taken on trust.
SETTLED_STEP, TRUSTED_STEP = 1e-7, 1e-4
_LEAST_CURVATURE = 0.1  # of the Gauss–Newton one


@shared()
def with_two_derivatives(series: Series, x: Array) -> tuple[Array, Array, Array]:
    """By Clenshaw's recurrence. Derivatives are along x mapped onto [-1, 1]."""
    coefficients, steps, (low, high) = series
    t = (x - (0.5 * low + 0.5 * high)) * (1 / (0.5 * high - 0.5 * low))
    value, slope, bend = np.full(x.size, coefficients[-1]), np.zeros(x.size), np.zeros(x.size)
    last_value, last_slope, last_bend = slope, slope, slope
    for k in range(coefficients.size - 2, -1, -1):
        gain, node, back = steps[k, 0], steps[k, 1], steps[k + 1, 2]
        bend, last_bend = gain * ((t - node) * bend + 2 * slope) - back * last_bend, bend
        slope, last_slope = gain * ((t - node) * slope + value) - back * last_slope, slope
        value, last_value = gain * (t - node) * value - back * last_value + coefficients[k], value
    return value, slope, bend


@deferred(
    lambda series, _, x, *rest: pass_seconds(x.size, 160 + 60 * series[0].size), compile_seconds=8.0
)
def linearised_at_feet(
    series: Series, limits: Domain, x: Array, y: Array, x_sds: Array, y_variances: Array
) -> Array:
    """Rows of: the foot, the curve's value there, y carried there along the tangent, and the
    variance that the error in x adds to that. Beyond the limits, the curve is its tangent.

    With the foot at x + sd·z, Newton's method minimises z² + (curve − y)² / variance, and halves
    any step that does not lower it.
    """
    found = np.empty((4, x.size))
    stretch = 1 / (0.5 * series[2][1] - 0.5 * series[2][0])
    z, step, least = np.zeros(x.size), np.zeros(x.size), np.full(x.size, np.inf)
    for _ in range(MOST_FOOT_STEPS):
        trial = z + step
        feet = np.minimum(np.maximum(x + x_sds * trial, limits[0]), limits[1])
        value, slope, bend = with_two_derivatives(series, feet)
        rise = slope * x_sds * stretch
        residual = y - value - slope * (x - feet) * stretch
        found[0], found[1], found[2], found[3] = feet, value, value + residual, rise * rise
        gap = rise * trial - residual
        distance = trial * trial * y_variances + gap * gap
        is_kept = (distance <= least) | (np.abs(step) < TRUSTED_STEP)
        plain = y_variances + rise * rise
        curvature = plain + gap * bend * (x_sds * stretch) ** 2 * (feet == x + x_sds * trial)
        newton = -(trial * y_variances + gap * rise) / np.maximum(
            curvature, _LEAST_CURVATURE * plain
        )
        z, least = np.where(is_kept, trial, z), np.where(is_kept, distance, least)
        step = np.where(is_kept, newton, 0.5 * step)
        if not np.any(np.abs(step) > SETTLED_STEP):
            break
    return found
