"""The forecast past one end of a curve: simple methods, weighted by how well they do within it.

It reads only the fitted curve and its covariance. So it needs no pass over the rows, and slips,
weights and the order of rows mean to it what they meant to the fit.
"""

import math
from dataclasses import dataclass

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.functions.factor import slopes_at
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.solve.forecast.backtest import ODDS, Backtest, backtest

# The constants are empirical: see docs/forecasts.md.
_DOUBT = 2.0  # a forecast's variance counts this many times, since trials on the curve see no noise
_CHORD = 1 / 32  # of the domain, over which the doubt of the tangent is judged
_SHARPNESS = 3  # weights fall as this power of the mean squared error
_LEAN = 0.9  # a tangent that always fell short has its odds raised by 1 / (1 − this)
_SURPRISE = 2.0  # real forecasts err this many times as much as the trials of the best methods
_DOUBLINGS = np.arange(1, 5)  # of the longest horizon that can be tried
_GROWTH = (2.0, 16.0)  # of the squared error in each: from a random walk's to a parabola's
_ROUNDING = 4096 * EPSILON
_DEEPEST = 24


@dataclass(frozen=True, eq=False)
class Forecast:
    """At `distances` past an end: the `changes` from the value there, and their standard `errors`.

    Distances start at 0, and are in half-widths of the domain. `tangent` is the outward slope at
    the end. `gentlest` is the curve's slope nearest to 0, or 0 if it turns anywhere.
    """

    distances: Array
    changes: Array
    errors: Array
    tangent: float
    gentlest: float

    def changes_at(self, distances: Array) -> Array:
        return self._continued(self.changes, distances)

    def errors_at(self, distances: Array) -> Array:
        return self._continued(self.errors, distances)

    def _continued(self, values: Array, distances: Array) -> Array:
        slope = (values[-1] - values[-2]) / (self.distances[-1] - self.distances[-2])
        beyond = np.maximum(distances - self.distances[-1], 0.0)
        return np.asarray(np.interp(distances, self.distances, values) + slope * beyond)


def forecast_past(
    end: int, basis: PiecewiseBasis, coefficients: Array, spread: Array, noise_sd: float
) -> Forecast:
    """`end` is 0 for the lower and 1 for the upper. The covariance root is `noise_sd`·`spread`."""
    unit = max(float(np.abs(coefficients).max()), noise_sd) or 1.0  # so that no square overflows
    trials, side = backtest(_depth(basis, end)), 2 * end - 1

    def inward(distances: Array) -> Array:
        reach = side * basis.half_width * distances
        return np.asarray(np.clip(basis.domain[end] - reach - reach, *basis.domain))

    x, coefficients = inward(trials.points), coefficients / unit
    samples = inward(trials.samples(4 + basis.size // 16))  # enough for any wave to average out
    both = basis.evaluate(coefficients, np.append(x, samples))
    both -= both[0]
    values, means = both[: x.size], both[x.size :].reshape(samples.shape).mean(axis=1)
    slopes = 2 * side * slopes_at(basis, coefficients[:, None], x)[:, 0]
    covariance = _covariance(basis, spread, x) * (noise_sd / unit) ** 2

    inputs = np.concatenate([[0.0, slopes[0]], means])
    horizons, changes, variances = _combined(
        trials, trials.errors(values, slopes, means), inputs, covariance
    )
    errors = np.sqrt(np.maximum.accumulate(np.append(covariance[0, 0], variances)))
    distances, changes = np.append(0.0, 2 * horizons), np.append(0.0, changes)
    tangent, gentlest = np.array([slopes[0], np.clip(0, slopes.min(), slopes.max())]) / 2 * unit
    return Forecast(distances, changes * unit, errors * unit, float(tangent), float(gentlest))


def _combined(
    trials: Backtest, errors: Array, inputs: Array, covariance: Array
) -> tuple[Array, Array, Array]:
    """Horizons, and the forecast and its variance at each (after Bates and Granger, 1969).

    Past the longest horizon that can be tried, the weights stay as they are.
    """
    tried = trials.horizons.size
    horizons = np.append(trials.horizons, trials.horizons[-1] * 2.0**_DOUBLINGS)
    operators, rounding = trials.operators(horizons), np.square(_ROUNDING * (1 + horizons))
    steady = trials.with_chords(operators[:tried], np.full(tried, _CHORD))
    doubts = _doubts(trials, steady, covariance)
    losses = trials.pooling @ np.square(errors).T + _DOUBT * doubts + rounding[:tried, None]
    weights = ODDS * (losses.min(axis=1, keepdims=True) / losses) ** _SHARPNESS
    weights /= weights.sum(axis=1, keepdims=True)

    missed = (trials.pooling * np.square(weights @ errors)).sum(axis=1)
    growth = np.clip(missed[-1] / (missed[-2] + rounding[0]), *_GROWTH)
    missed = np.append(missed, missed[-1] * growth**_DOUBLINGS)
    # The band still hears every method, since growth may stop.
    leaning, nearest = weights.copy(), np.minimum(np.arange(horizons.size), tried - 1)
    leaning[:, 0] /= 1 - _LEAN * _falls_short(trials, errors[0] * np.sign(inputs[1]))
    weights, leaning = weights[nearest], (leaning / leaning.sum(axis=1, keepdims=True))[nearest]
    forecasts, operator = operators @ inputs, (leaning[:, :, None] * operators).sum(axis=1)
    changes = operator @ inputs
    disagreement = (weights * np.square(forecasts - changes[:, None])).sum(axis=1)
    near = trials.with_chords(operator[:, None], np.minimum(horizons, _CHORD))[:, 0]
    doubt = (near @ covariance * near).sum(axis=1).clip(min=0) + np.square(near @ inputs - changes)
    return horizons, changes, doubt + _SURPRISE**2 * (missed + disagreement) + rounding


def _falls_short(trials: Backtest, errors: Array) -> Array:
    """From 0 to 1 at each horizon: how much of the tangent's error lay in being too gentle.

    Where a curve rises ever faster, all other methods are gentler still, and cannot offset that.
    """
    shortfall, total = (trials.pooling @ (each * errors) for each in (-np.abs(errors), errors))
    return np.asarray((shortfall / (total + _ROUNDING**2)).clip(min=0))


def _doubts(trials: Backtest, operators: Array, covariance: Array) -> Array:
    """Horizons by methods: the variance that another method could avoid.

    All share that of the whole line. And the error at the end can be left behind only as fast as
    the curve's errors change, or the forecast would start with a step.
    """
    variances = (operators @ covariance * operators).sum(axis=2)
    cells, at_end = trials.points.searchsorted(trials.horizons) + 1, covariance[0, 0]
    change = at_end + covariance[cells, cells] - 2 * covariance[0, cells]
    left_behind = np.clip(change / (at_end or 1.0), 0.0, 1.0)
    return np.asarray((variances - variances[:, -1:]).clip(min=0) * left_behind[:, None])


def _covariance(basis: PiecewiseBasis, spread: Array, x: Array) -> Array:
    """Of the inputs of `Backtest.with_chords`, which has no slope. Pieces count as independent."""
    middles = 0.5 * x[:-1] + 0.5 * x[1:]
    places = np.append(x[[0, 0]], middles)
    responses = basis.combined(spread, places)
    owners = basis.breakpoints.searchsorted(places)
    return np.asarray(responses @ responses.T * (owners == owners[:, None]))


def _depth(basis: PiecewiseBasis, end: int) -> int:
    """A narrow last piece, or a logarithm near its origin, has detail on a scale of its own."""
    piece = basis.pieces[-end]
    scale = 0.5 * piece.interval[1] - 0.5 * piece.interval[0]
    if piece.warp is not None:
        scale = min(scale, abs(basis.domain[end] - piece.warp.origin))
    share = max(scale / basis.half_width, 4.0**-_DEEPEST)
    return max(math.floor(-math.log(share, 4)) - 1, 0)
