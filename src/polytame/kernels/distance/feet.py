"""Foot points: for each row, the point of a curve that is nearest in its own uncertainties.

Each rule takes NumPy arrays here, and lanes in `vectorised`.
"""

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.kernels.deferred import deferred, pass_seconds, shared
from polytame.kernels.double_double import Values
from polytame.kernels.passes.rows import chebyshev_sums
from polytame.kernels.solvers.dense import factorise, invert

Series = tuple[Array, Array, Domain]  # coefficients, and the steps and interval of their basis

MOST_FOOT_STEPS = 60
# Steps, in standard deviations of x. Rounding may hide the gain of one that is taken on trust.
SETTLED_STEP, TRUSTED_STEP = 1e-7, 1e-4
_LEAST_CURVATURE = 0.1  # of the Gauss–Newton one
_MOST_QUICK_ROUNDS = 30
_BEARABLE_AMPLIFICATION = 1e3  # of rounding, in a mere start
_VECTORISED = "polytame.kernels.distance.vectorised"


# The operations that the compiled loops define anew.


@shared(f"{_VECTORISED}:if_positive")
def _if_positive(test: Values, then: Values, otherwise: Values) -> Values:
    return np.where(test > 0, then, otherwise)


@shared(f"{_VECTORISED}:held")
def _held(values: Values, low: Values, high: Values) -> Values:
    return np.minimum(np.maximum(values, low), high)


@shared(f"{_VECTORISED}:largest")
def _largest(values: Values) -> float:
    return float(np.fmax.reduce(values))


@shared(f"{_VECTORISED}:all_feet")
def _all_feet(
    series: Series, limits: Domain, x: Array, y: Array, x_sds: Array, y_variances: Array
) -> Array:
    return np.array(foot(series, limits, x, y, x_sds, y_variances))


@shared(f"{_VECTORISED}:by_moments")
def _by_moments(x: Array, y: Array, weights: Array, domain: Domain, degree: int) -> Values:
    """The triangular factor and the projection, then that factor's inverse and amplification."""
    sums = chebyshev_sums(frozen(x), frozen(y), frozen(weights), (1.0, 0.0, 1.0), domain, degree)
    factor, projection, _ = factorise(sums, 0.0)
    return factor, projection, invert(factor)


# The rules.


@shared()
def with_two_derivatives(series: Series, x: Values) -> tuple[Values, Values, Values]:
    """By Clenshaw's recurrence. Derivatives are along x mapped onto [-1, 1]."""
    coefficients, steps, (low, high) = series
    t = (x - (0.5 * low + 0.5 * high)) * (1 / (0.5 * high - 0.5 * low))
    slope = bend = last_value = last_slope = last_bend = t * 0.0
    value = slope + coefficients[-1]
    for k in range(coefficients.size - 2, -1, -1):
        gain, back = steps[k, 0], steps[k + 1, 2]
        factor = gain * (t - steps[k, 1])
        bend, last_bend = factor * bend + 2 * gain * slope - back * last_bend, bend
        slope, last_slope = factor * slope + gain * value - back * last_slope, slope
        value, last_value = factor * value + coefficients[k] - back * last_value, value
    return value, slope, bend


@shared()
def foot(
    series: Series, limits: Domain, x: Values, y: Values, x_sd: Values, y_variance: Values
) -> tuple[Values, Values, Values, Values]:
    """With the foot at x + sd·z, Newton's method minimises z²·variance + (curve − y)².

    A step that does not lower it is halved.
    """
    stretch = 1 / (0.5 * series[2][1] - 0.5 * series[2][0])
    reach = x_sd * stretch
    z = step = place = value = residual = rise = x * 0.0
    least = z + np.inf
    for _ in range(MOST_FOOT_STEPS):
        trial = z + step
        unconfined = x + x_sd * trial
        place = _held(unconfined, limits[0], limits[1])
        value, slope, bend = with_two_derivatives(series, place)
        rise, residual = slope * reach, y - value - slope * (x - place) * stretch
        gap = rise * trial - residual
        distance = trial * trial * y_variance + gap * gap
        plain = y_variance + rise * rise
        curvature = plain + _if_positive(abs(unconfined - place), 0.0, gap * bend * reach * reach)
        curvature = _held(curvature, _LEAST_CURVATURE * plain, np.inf)
        newton = -(trial * y_variance + gap * rise) / curvature
        gain = _if_positive(TRUSTED_STEP - abs(step), 1.0, least - distance)
        z, least = _if_positive(gain, trial, z), _if_positive(gain, distance, least)
        step = _if_positive(gain, newton, 0.5 * step)
        if not _largest(abs(step)) > SETTLED_STEP:
            break
    return place, value, value + residual, rise * rise


@shared()
def full_steps(
    steps: Array, domain: Domain, x: Array, y: Array, x_sds: Array, y_variances: Array, goal: float
) -> Array:
    degree, everywhere = len(steps) - 1, (-np.inf, np.inf)
    feet, carried, weights = x.copy(), y.copy(), 1 / y_variances
    coefficients, last_move = np.zeros(degree + 1), np.inf
    for done in range(_MOST_QUICK_ROUNDS):
        factor, projection, (inverse, amplification) = _by_moments(
            feet, carried, weights, domain, degree
        )
        move = np.sum(np.square(projection - np.sum(factor * coefficients, axis=1)))
        if not (amplification < _BEARABLE_AMPLIFICATION and move < last_move):
            break
        coefficients = np.sum(inverse * projection, axis=1)
        if done and move < goal:
            return np.asarray(coefficients)
        found = _all_feet((coefficients, steps, domain), everywhere, x, y, x_sds, y_variances)
        feet, carried, weights = found[0], found[2], 1 / (y_variances + found[3])
        last_move = move if done else np.inf
    return np.zeros(0)


# The loops.


@deferred(
    lambda series, _, x, *rest: pass_seconds(x.size, 160 + 50 * series[0].size),
    f"{_VECTORISED}:linearised_at_feet",
    compile_seconds=2.0,
)
def linearised_at_feet(
    series: Series, limits: Domain, x: Array, y: Array, x_sds: Array, y_variances: Array
) -> Array:
    """Rows of: the foot, the curve's value there, y carried there along the tangent, and the
    variance that the error in x adds to that. Beyond the limits, the curve is its tangent."""
    return _all_feet(series, limits, x, y, x_sds, y_variances)


@deferred(
    lambda steps, _, x, *rest: pass_seconds(x.size, 800 + 200 * len(steps)),
    f"{_VECTORISED}:quick_start",
    compile_seconds=5.0,
)
def quick_start(
    steps: Array, domain: Domain, x: Array, y: Array, x_sds: Array, y_variances: Array, goal: float
) -> Array:
    """Chebyshev coefficients by full Gauss–Newton steps, until one's squared length in standard
    errors is below the goal. There are none unless the steps keep shrinking."""
    return full_steps(steps, domain, x, y, x_sds, y_variances, goal)
