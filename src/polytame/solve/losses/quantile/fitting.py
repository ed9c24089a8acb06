"""From a model and its rows to a quantile curve."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, running_median
from polytame.functions.shapes import Shape
from polytame.noise.autoregression import correlation_of
from polytame.noise.learned import EVEN, TEXTBOOK, Size
from polytame.noise.pinball import QuantileFacts, pinball
from polytame.polynomial.claims import UNBOUNDED
from polytame.rows.curve import CurveRows
from polytame.solve.constraints.stated import Bounds
from polytame.solve.learning.fitting import Learner
from polytame.solve.learning.residuals import step_of
from polytame.solve.learning.spikes import spikes, window_to_outvote
from polytame.solve.learning.trials import Solver
from polytame.solve.losses.quantile import covariance
from polytame.solve.losses.quantile.exact import least_pinball
from polytame.solve.losses.quantile.ordered import QuantileRows
from polytame.solve.losses.quantile.peaks import peaks_beside
from polytame.solve.losses.quantile.smoothed import SmoothedFit
from polytame.solve.losses.quantile.ties import Limits, limits_of, uncensored, untied
from polytame.solve.model import Model
from polytame.solve.pieces.solving import Layout
from polytame.solve.solution import Solution

_ON_THE_CURVE = 1e-7  # of the median absolute residual
_IMPUTATIONS = 8
_BASELINE_DEGREE, _BASELINE_ROWS, _ROWS_A_DEGREE = 10, 2_000, 15  # of a first curve under peaks

Solvers = Callable[[Model, Layout | None], Solver]  # for None, on the model's own pieces
Learn = Callable[[Model, CurveRows], tuple[Layout, Learner]]


class _Pilot(NamedTuple):
    """A first curve, and what the noise about it is like."""

    layout: Layout | None
    values: Array
    residuals: Array
    degrees: float
    size: Size
    freedom: float  # of the size at one x
    is_correlated: bool


def solve_quantile(model: Model, whole: CurveRows, solvers: Solvers, learn: Learn) -> Solution:
    """`solvers` gives the least-squares solver of a model, and `learn` its pieces and noise."""
    assert model.quantile is not None
    rows = QuantileRows.of(whole, model.quantile)
    squared = replace(model, loss="squared", quantile=None)
    peaks = 0 if model.breakpoints else peaks_beside(rows.x, rows.y, rows.q)
    first = _under_peaks(rows, solvers) if peaks else _through_the_middle(squared, rows, learn)
    noise = float(np.std(first.residuals))
    pilot, spread = first, replace(rows, y=untied(rows.y, noise))
    limits = UNBOUNDED if peaks else limits_of(spread.y, noise)
    if limits != UNBOUNDED:
        spread = _imputed(spread, limits, first, solvers(Model("automatic"), None))
        pilot = _through_the_middle(squared, spread, learn)
    scales = pilot.size(rows.x) * rows.units
    scales /= math.exp(np.log(scales).mean())

    def smoothed() -> tuple[SmoothedFit, Array]:
        """Constraints are on the readings' curve, not on that of rows beyond their limits."""
        model = squared if limits == UNBOUNDED else replace(squared, constraints=())
        solve = solvers(model, pilot.layout)
        fit = SmoothedFit(solve, spread, scales, pilot.is_correlated, peaks > 0)
        fit.settle(pilot.values, pilot.degrees)
        if limits == UNBOUNDED:
            return fit, np.zeros(scales.size)
        return fit, fit.clip(limits, solvers(_within(squared, limits, whole), pilot.layout))

    def exact(degree: int) -> covariance.Uncertain:
        solve = solvers(replace(squared, method="plain", degree=degree), None)
        optimum = least_pinball(solve, rows)
        values = rows.values_of(optimum if spread.y is rows.y else least_pinball(solve, spread))
        departures = rows.values_of(optimum) - values.clip(*limits)
        return covariance.about_the_optimum(
            optimum, solve, rows, spread.y - values, departures, scales, pilot.is_correlated
        )

    if model.method == "plain":
        found = exact(model.degree)
    elif model.method == "selected":
        selected = smoothed()[0].solution
        found = exact(selected.basis.degree)
        found.solution.candidates = selected.candidates
    else:
        (fit, departures), is_automatic = smoothed(), model.method == "automatic"
        found = covariance.about_the_smoothed(fit, rows, departures, pilot.freedom, is_automatic)
    return _described(found, rows, first.size, peaks)


def _within(model: Model, limits: Limits, rows: CurveRows) -> Model:
    """No quantile passes a limit, unless the user's own points, bounds or terms make it."""
    if model.method != "automatic" or not all(isinstance(c, Shape) for c in model.constraints):
        return model
    bounds = Bounds(*(float(limit / rows.y_scale) for limit in limits))
    return replace(model, constraints=(*model.constraints, bounds))


def _imputed(rows: QuantileRows, limits: Limits, pilot: _Pilot, solve: Solver) -> QuantileRows:
    """Draws the rows on a limit from beyond it, by stochastic EM for a model of the mean."""
    is_heaped, tamed = np.isin(rows.y, limits), _tamed(rows)
    means, residuals = pilot.values, (pilot.residuals / rows.units)[~is_heaped]
    for _ in range(_IMPUTATIONS):
        sd = math.sqrt(residuals @ residuals / max(residuals.size, 1)) + 1e-100
        y = uncensored(rows.y, limits, means, sd * rows.units)
        tamed = np.where(is_heaped, y, tamed)
        means = rows.values_of(solve(rows.working(tamed, rows.units**-2)))
        residuals = (tamed - means) / rows.units
    return replace(rows, y=y)


def _through_the_middle(model: Model, rows: QuantileRows, learn: Learn) -> _Pilot:
    is_free = model.method in ("automatic", "selected")
    free = replace(model, method="automatic", constraints=()) if is_free else model
    tamed = _tamed(rows)
    layout, learner = learn(free, rows.working(tamed, rows.units**-2))
    trial, sized = learner.trial, learner.sized
    size = sized.size if sized.size.varies else EVEN
    degrees, is_correlated = trial.solution.effective_degrees, trial.correlation is not None
    values = trial.curve(rows.x)
    return _Pilot(layout, values, tamed - values, degrees, size, sized.freedom, is_correlated)


def _tamed(rows: QuantileRows) -> Array:
    """Wild rows would pass for a burst of noise, or for curve, though they move no quantile far."""
    is_spike = spikes(rows.y, 1 / rows.units, step_of(rows.y))
    return np.where(is_spike, running_median(rows.y, window_to_outvote(is_spike)), rows.y)


def _under_peaks(rows: QuantileRows, solvers: Solvers) -> _Pilot:
    """The feet of peaks count as correlated noise."""
    degree = min(_BASELINE_DEGREE, rows.x.size // _ROWS_A_DEGREE)
    start = least_pinball(solvers(Model("plain", degree), None), rows.thinned(_BASELINE_ROWS))
    values = rows.values_of(start)
    return _Pilot(None, values, rows.y - values, degree + 1, EVEN, math.inf, True)


def _described(found: covariance.Uncertain, rows: QuantileRows, size: Size, peaks: int) -> Solution:
    """With the statistics of the real rows. The noise's SD is theirs, about their own mean."""
    solution, freedom, inflation = found
    residuals, weights = rows.y - rows.values_of(solution), rows.counts / rows.units**2
    is_on = np.abs(residuals) <= _ON_THE_CURVE * np.median(np.abs(residuals))
    share_below = np.average(np.where(is_on, rows.q, residuals < 0), weights=rows.counts)
    mean_loss = np.average(pinball(residuals, rows.q), weights=rows.loss_weights)
    solution = replace(
        solution,
        residual_sum=float(weights @ residuals**2),
        total_sum=float(weights @ np.square(rows.y - np.average(rows.y, weights=weights))),
        unresolved=0.0,
        quantile=QuantileFacts(float(share_below), float(mean_loss) / rows.whole.y_scale, peaks),
    )
    if math.isnan(solution.noise_variance):
        return solution
    size = size.times(1 / size(rows.x).mean())
    errors = residuals / (size(rows.x) * rows.units)
    variance = float(errors.var()) * errors.size / max(errors.size - solution.effective_degrees, 1)
    spread = solution.spread * (math.sqrt(solution.noise_variance / variance) if variance else 1.0)
    # A learned size counts twice over in a band for the curve.
    correlation = correlation_of(inflation)
    noise = replace(TEXTBOOK, size=size, freedom=freedom / 2, correlation=correlation)
    return replace(solution, spread=spread, noise_variance=variance, noise=noise)
