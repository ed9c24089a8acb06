"""From a model and its rows to a quantile curve."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, running_median
from polytame.noise.learned import EVEN, TEXTBOOK, Size
from polytame.noise.pinball import QuantileFacts, pinball
from polytame.rows.curve import CurveRows
from polytame.solve.learning.fitting import Learner
from polytame.solve.learning.residuals import step_of
from polytame.solve.learning.spikes import spikes
from polytame.solve.learning.trials import Solver
from polytame.solve.losses.quantile import covariance
from polytame.solve.losses.quantile.exact import least_pinball
from polytame.solve.losses.quantile.ordered import QuantileRows
from polytame.solve.losses.quantile.peaks import peaks_beside
from polytame.solve.losses.quantile.smoothed import SmoothedFit
from polytame.solve.model import Model
from polytame.solve.pieces.solving import Layout
from polytame.solve.solution import Solution

_ON_THE_CURVE = 1e-7  # of the median absolute residual
_SPIKE_WINDOW = 7
_BASELINE_DEGREE, _BASELINE_ROWS, _ROWS_A_DEGREE = 10, 2_000, 15  # of a first curve under peaks

Solvers = Callable[[Model, Layout | None], Solver]  # for None, on the model's own pieces
Learn = Callable[[Model, CurveRows], tuple[Layout, Learner]]


class _Pilot(NamedTuple):
    """A first curve, and what the noise about it is like."""

    layout: Layout | None
    values: Array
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
    pilot = _under_peaks(rows, solvers) if peaks else _through_the_middle(squared, rows, learn)
    scales = pilot.size(rows.x) * rows.units
    scales /= math.exp(np.log(scales).mean())

    def smoothed() -> SmoothedFit:
        solve = solvers(squared, pilot.layout)
        fit = SmoothedFit(solve, rows, scales, pilot.is_correlated, peaks > 0)
        fit.settle(pilot.values, pilot.degrees)
        return fit

    def exact(degree: int) -> covariance.Uncertain:
        solve = solvers(replace(squared, method="plain", degree=degree), None)
        optimum = least_pinball(solve, rows)
        return covariance.about_the_optimum(optimum, solve, rows, scales, pilot.is_correlated)

    if model.method == "plain":
        found = exact(model.degree)
    elif model.method == "selected":
        selected = smoothed().solution
        found = exact(selected.basis.degree)
        found.solution.candidates = selected.candidates
    else:
        is_automatic = model.method == "automatic"
        found = covariance.about_the_smoothed(smoothed(), rows, pilot.freedom, is_automatic)
    return _described(found, rows, pilot.size, peaks)


def _through_the_middle(model: Model, rows: QuantileRows, learn: Learn) -> _Pilot:
    is_free = model.method in ("automatic", "selected")
    free = replace(model, method="automatic", constraints=()) if is_free else model
    # A few wild rows would pass for a burst of noise, though they cannot move a quantile.
    is_spike = spikes(rows.y, 1 / rows.units, step_of(rows.y))
    tamed = np.where(is_spike, running_median(rows.y, _SPIKE_WINDOW), rows.y)
    layout, learner = learn(free, rows.working(tamed, rows.units**-2))
    trial, sized = learner.trial, learner.sized
    size = sized.size if sized.size.varies else EVEN
    degrees, is_correlated = trial.solution.effective_degrees, trial.correlation is not None
    return _Pilot(layout, trial.curve(rows.x), degrees, size, sized.freedom, is_correlated)


def _under_peaks(rows: QuantileRows, solvers: Solvers) -> _Pilot:
    """The feet of peaks count as correlated noise."""
    degree = min(_BASELINE_DEGREE, rows.x.size // _ROWS_A_DEGREE)
    start = least_pinball(solvers(Model("plain", degree), None), rows.thinned(_BASELINE_ROWS))
    return _Pilot(None, rows.values_of(start), degree + 1, EVEN, math.inf, True)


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
    correlation = (inflation - 1) / (inflation + 1)
    noise = replace(TEXTBOOK, size=size, freedom=freedom / 2, correlation=correlation)
    return replace(solution, spread=spread, noise_variance=variance, noise=noise)
