"""A first fit that no slip has bent, so that its residuals show the noise."""

import functools
import math
from dataclasses import replace

import numpy as np

from polytame.noise.learned import EVEN
from polytame.noise.proportional import proportional_size
from polytame.noise.tails import ONLY_GROSS, slip_density, usual_size
from polytame.rows.curve import CurveRows
from polytame.rows.rows import MemoryRows, Rows
from polytame.solve.learning.cells import WeightedCells
from polytame.solve.learning.residuals import Residuals, SortedResiduals
from polytame.solve.learning.trials import Solver, Trial, TrialFitter

_SLIP_ODDS = 1 / 3
_DECISIVE = 7.0  # log odds
_PILOT_ROWS = 2_000
_SWAMPED = 0.4  # the usual residual over their root mean square, which is 1 for normal noise


def first_trial(fitter: TrialFitter, residuals: Residuals) -> tuple[Trial, float]:
    """With the log odds that the noise is not the textbook's."""
    whole = fitter.textbook()
    if fitter.rows.is_discrete:
        return whole, -math.inf
    if (found := _in_proportion(fitter, residuals, whole)) is not None:
        return found, found.log_evidence - whole.log_evidence
    if isinstance(residuals, SortedResiduals):
        return _without_spikes(fitter, residuals, whole)
    size = EVEN.times(math.sqrt(whole.variance))
    if usual_size(residuals.about(whole, size).histogram) > _SWAMPED:
        return whole, -math.inf
    return _from_a_pilot(fitter, residuals, whole), -math.inf


def _in_proportion(fitter: TrialFitter, residuals: Residuals, whole: Trial) -> Trial | None:
    """Where y spans decades, a fit under noise in proportion to it, if that is far likelier."""
    ordered = residuals.ordered
    if fitter.rows.weighting != "equal" or not (size := proportional_size(ordered.x, ordered.y)):
        return None
    if whole.is_rounding(math.sqrt(whole.variance)) or ordered.are_noiseless_beside(whole.curve):
        return None
    found = fitter.fitted(WeightedCells(residuals.for_a_first_fit(whole), size))
    return found if found.log_evidence > whole.log_evidence + _DECISIVE else None


def _without_spikes(
    fitter: TrialFitter, residuals: SortedResiduals, whole: Trial
) -> tuple[Trial, float]:
    """Lone spikes are left out if the evidence prefers that to a curve that follows them."""
    if not (spikes := residuals.spikes(whole)).any():
        return whole, -math.inf
    rest = fitter.fitted(WeightedCells(residuals.without(spikes), EVEN))
    sd = math.sqrt(rest.variance)
    densities = slip_density(residuals.errors(rest.curve, spikes) / sd) / sd
    chance = _SLIP_ODDS * densities.size / fitter.count * math.sqrt(2 * math.pi)
    log_odds = rest.log_evidence + float(np.log(chance * densities).sum()) - whole.log_evidence
    return (rest, log_odds) if log_odds > 0 else (whole, -math.inf)


def _from_a_pilot(fitter: TrialFitter, residuals: Residuals, whole: Trial) -> Trial:
    """Too many rows to sort are judged by a curve through a sample of them."""
    rows = fitter.rows
    task = functools.partial(_pilot, rows.over(MemoryRows([])), fitter.solve, residuals.step)
    pilot = rows.chunks.on_sample(_PILOT_ROWS / rows.count, task)
    residuals.about(pilot, pilot.size)
    if (kept := residuals.cells(ONLY_GROSS)).is_slip is None:
        return whole
    rest = fitter.fitted(WeightedCells(kept, EVEN))
    # Where the curve cannot follow rows that have no noise, its worst misses are no slips.
    is_missed = not rest.is_rounding(math.sqrt(rest.variance))
    return whole if is_missed and residuals.ordered.are_noiseless_beside(rest.curve) else rest


def _pilot(units: CurveRows, solve: Solver, step: float, sample: Rows) -> Trial:
    """It leaves its cells behind, since they are rows, which must stay on a cluster's workers."""
    few = SortedResiduals(sample.sample(1.0), units.scaling, step)
    cells = WeightedCells(few.without(few.strays()), EVEN)
    return replace(TrialFitter(units.over(sample), solve).fitted(cells), cells=None)
