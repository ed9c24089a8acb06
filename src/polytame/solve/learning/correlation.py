"""Serial correlation along x: a first-order autoregression of the cells' means.

A flexible curve soaks up correlated noise, and correlation can as well stand in for a curve's own
detail. So a trial needs both the evidence, and residuals that look like an autoregression.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.noise.autoregression import correlation_of, lag_one
from polytame.noise.huber import NORMAL_MAD
from polytame.solve.learning.cells import WeightedCells
from polytame.solve.learning.trials import Trial, TrialFitter

FEWEST_NEIGHBOURS = 24
_SUSPICIOUS = 1.3  # standard errors of a correlation that is worth trying
# Shares of the rows over which a correlation falls to 1/e. Beyond the second, it is the curve's.
_REACH, _LONGEST_REACH = 0.03, 0.035
_IF_GIVEN = 8.0  # times as far, where the curve's form is the user's and cannot follow it
_CLEAR = 3.0  # standard errors of a correlation away from any peaks
_LOG_ODDS = -0.7
_FEW_PIECES = 6
_CLOSE = 0.1  # of 1 - correlation: a shorter step is not worth a fit
# In standard deviations, so that a peak or jump does not pass for correlation.
_CLIP, _PEAK = 3.0, 6.0
# Squared second differences over first: 2 to 3 in an autoregression, and less along a curve.
_SMOOTH, _SMOOTH_IF_CORRELATED = 1.2, 1.6
_MOST_WAVES, _CHANCE = 64, 0.005
_FELT = 0.1  # a wave's share of the variance, over the correlation


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The residuals of some cells about a trial's curve."""

    trial: Trial
    cells: WeightedCells

    @cached_property
    def correlation(self) -> float:
        """A step of the EM algorithm."""
        residuals, absorbed = self._clipped, self._absorbed
        products = residuals[1:] @ residuals[:-1] + absorbed
        return float(products / (residuals @ residuals + absorbed + 1e-300))

    @property
    def allowed_correlation(self) -> float:
        return min(max(self.correlation, 0.0), self.strongest)

    @property
    def strongest(self) -> float:
        return longest_correlation(_stretch(self.trial) * self.cells.chain.size)

    @cached_property
    def inflation(self) -> float:
        """The variance of a long mean, over what independent rows would give it."""
        correlation, cells = self.trial.correlation or 0.0, self.cells
        ratio, rows = (1 + correlation) / (1 - correlation), cells.cells.rows.sum()
        if rows - cells.chain.size < 0.5:
            return ratio
        between = self.residuals @ self.residuals + self._absorbed
        total = between + cells.within * self.unevenness
        return float(ratio * (between / cells.chain.size) / (total / rows))

    @property
    def excess(self) -> float:
        """The variance of the cells' means, over what the scatter within them would give it."""
        cells, between = self.cells, self.residuals @ self.residuals + self._absorbed
        pure = cells.within / (cells.cells.rows.sum() - cells.chain.size)
        return float(between / cells.chain.size / pure / self.unevenness)

    @cached_property
    def unevenness(self) -> float:
        """The variance of rows in the average bin, over that of the average row.

        Tempered weights leave the noise uneven, and bins differ in their rows. So the bins' means
        scatter this many times as much as `within` suggests, with no correlation at all.
        """
        cells, chain = self.cells.cells, self.cells.chain
        freedom, within = cells.rows[chain] - 1, (cells.within * self.cells.precisions)[chain]
        if not (cells.is_binned and within[shows := freedom > 0.5].any()):
            return 1.0
        pooled = within[shows].sum() / freedom[shows].sum()
        # A bin of one row has no scatter within it, so its residual tells its variance.
        squares = self.residuals**2 + self._absorbed_by_cell[chain]
        with_lone_rows = squares.mean() / (squares[shows].mean() + 1e-300)
        return float(np.mean(within[shows] / freedom[shows]) / pooled * with_lone_rows) or 1.0

    @property
    def gain_from_unevenness(self) -> float:
        """In log likelihood, for any model that gives the cells' means a variance of their own."""
        if (unevenness := self.unevenness) == 1:
            return 0.0
        return self.cells.chain.size / 2 * (self.excess * (unevenness - 1) - math.log(unevenness))

    @property
    def significance(self) -> float:
        """In standard errors. Correlation within the cells shows only as scatter between them."""
        excess = max(self.correlation, (self.inflation - 1) / math.sqrt(2))
        return excess * math.sqrt(self.cells.chain.size)

    @property
    def overdispersion(self) -> float:
        """The variance of their estimated correlation, over what even noise would give it."""
        squares = np.square(self._clipped[1:] - self.correlation * self._clipped[:-1])
        return max(float(np.mean(squares[1:] * squares[:-1]) / (squares.mean() ** 2 + 1e-300)), 1.0)

    def are_autoregressive(self) -> bool:
        return (
            (self.trial.correlation or 0.0) / 2 - 0.05 < self.correlation
            and self.significance > 2
            and not self._owe_it_to_peaks()
            and self.inflation >= 1
            and not _is_smooth(self._clipped, _SMOOTH_IF_CORRELATED)
            and not self._owe_it_to_a_wave()
        )

    def are_missed_detail(self) -> bool:
        """Whether they are mostly detail that the curve cannot follow, and not noise."""
        residuals = self.residuals[1:-1]  # a slip at an end has no way back, as others have
        dominate = residuals.size >= FEWEST_NEIGHBOURS and residuals @ residuals > self.cells.within
        return bool(dominate) and (
            _is_smooth(residuals, _SMOOTH) or _is_smooth(self._clipped, _SMOOTH)
        )

    @cached_property
    def residuals(self) -> Array:
        return self.cells.residuals(self.trial.curve(self.cells.cells.x))

    @cached_property
    def _clipped(self) -> Array:
        return np.asarray(self.residuals.clip(-_CLIP * self.usual, _CLIP * self.usual))

    @cached_property
    def usual(self) -> float:
        return _usual(self.residuals)

    @cached_property
    def _absorbed(self) -> float:
        """What the curve's own uncertainty takes from the sum of squares."""
        return float(self._absorbed_by_cell.sum())

    @cached_property
    def _absorbed_by_cell(self) -> Array:
        return self.trial.variances(self.cells.cells.x) * self.cells.weights

    def _owe_it_to_peaks(self) -> bool:
        """Heavy tails reach as far as peaks do, but leave the other runs correlated too."""
        evened = self.cells.evened(self.residuals)
        evened = evened - np.median(evened)  # peaks draw the curve away from the other cells
        usual = _usual(evened)
        runs = np.cumsum(np.diff(evened > 0, prepend=False))
        rest = evened[~np.isin(runs, runs[np.abs(evened) >= _CLIP * usual])]
        if not rest.size:
            return True
        if np.abs(evened).max() < _PEAK * usual and rest.var() > evened.var() / 2:
            return False
        rest -= rest.mean()
        if self.cells.cells.is_binned:  # where it shows in the scatter of their means
            left = self.excess * rest.var() / evened.var()
            if left - 1 > max(self.excess - 1, _CLEAR * math.sqrt(8 / rest.size)) / 2:
                return False
        return bool(lag_one(rest) < max(self.correlation / 2, _CLEAR / math.sqrt(rest.size)))

    def _owe_it_to_a_wave(self) -> bool:
        """Fisher's test for a peak in the innovations' periodogram, which a curve could follow.

        A wave that is too faint to cause the correlation does not count.
        """
        x, residuals = self.cells.cells.x[self.cells.chain] / 2, self.residuals
        innovations = residuals[1:] - self.correlation * residuals[:-1]
        places = np.rint((x[1:] - x[0]) / (x[-1] - x[0]) * 511).astype(np.intp)
        count = 2 * min(_MOST_WAVES, x.size // 4)
        powers, own_powers = (
            np.abs(np.fft.rfft(np.bincount(places, each), 1024)[:count]) ** 2
            / (each @ each + 1e-300)
            for each in (innovations, residuals[1:])
        )
        share = 2 * own_powers[powers.argmax()] / x.size
        is_felt = share > _FELT * correlation_of(self.inflation)
        return bool(is_felt and powers.max() > math.log(count / _CHANCE))


def longest_correlation(count: float) -> float:
    """Between neighbours, among so many. A stronger one would be the curve's."""
    return math.exp(-1 / (_LONGEST_REACH * count))


def correlated_trial(fitter: TrialFitter, independent: Trial, cells: WeightedCells) -> Trial | None:
    """The best trial with correlation, if there is a sign of any and its residuals agree."""
    count, seen = cells.chain.size, Neighbours(independent, cells)
    if count < FEWEST_NEIGHBOURS:
        return None
    # Many pieces were chosen against correlation, and are slow to fit again.
    pieces = len(PiecewiseBasis.of(independent.solution.basis).pieces)
    is_wavy = independent.solution.effective_degrees > count / 5 and pieces <= _FEW_PIECES
    if seen.significance < _SUSPICIOUS * (1 if pieces <= _FEW_PIECES else 3) and not is_wavy:
        return None

    def at(correlation: float) -> Neighbours:
        return Neighbours(fitter.fitted(replace(cells, correlation=correlation)), cells)

    def search_from(correlation: float) -> Neighbours:
        best = at(correlation)
        if abs(best.allowed_correlation - correlation) > _CLOSE * (1 - correlation):
            return max(best, at(best.allowed_correlation), key=_log_weight_of)
        return best

    # What the curve has soaked up does not show, so the search starts from a strong correlation.
    first = min(0.45 + seen.allowed_correlation / 2, seen.strongest)
    found = [search_from(first)]
    # A curve that still waves within the longest reach may be holding the search at a lower peak.
    if first < seen.strongest and found[0].trial.solution.effective_degrees > 0.5 / _LONGEST_REACH:
        found.append(search_from(seen.strongest))
    found.sort(key=_log_weight_of, reverse=True)
    # From the strongest correlation, an EM step overshoots a little even where that is too strong.
    if found[0].correlation > seen.strongest + min((1 - seen.strongest) / 8, 0.01):
        return None
    return next((each.trial for each in found if each.are_autoregressive()), None)


def log_odds_of_correlation(correlated: Trial, independent: Trial, cells: WeightedCells) -> float:
    """Both likelihoods take the weighted noise for even, which tempered weights do not make it.

    So their ratio is divided by its overdispersion, as a quasi-likelihood's is.
    """
    ratio = correlated.log_evidence - independent.log_evidence
    ratio -= Neighbours(independent, cells).gain_from_unevenness
    overdispersion = Neighbours(correlated, cells).overdispersion
    return ratio / overdispersion + _log_prior_odds(correlated)


def _log_weight_of(neighbours: Neighbours) -> float:
    return neighbours.trial.log_evidence + _log_prior_odds(neighbours.trial)


def _log_prior_odds(trial: Trial) -> float:
    """With Schwarz's price of the correlation and, in bins, of their means' own variance."""
    parameters = 2 if trial.cells is not None and trial.cells.cells.is_binned else 1
    reach = -1 / math.log(max(trial.correlation or 0.0, 1e-9)) / trial.count
    price = (reach / _REACH / _stretch(trial)) ** 2 / 2
    return _LOG_ODDS - price - parameters * math.log(trial.count / 20) / 2


def _stretch(trial: Trial) -> float:
    """How much farther than usual a correlation may reach about this curve."""
    solution = trial.solution
    adapts = solution.log_evidence is not None or solution.candidates or solution.alpha is not None
    return 1.0 if adapts else _IF_GIVEN


def _usual(residuals: Array) -> float:
    middle = residuals.size // 2
    return float(np.partition(np.abs(residuals), middle)[middle]) / NORMAL_MAD


def _is_smooth(residuals: Array, ratio: float) -> bool:
    steps = residuals[1:] - residuals[:-1]
    return bool(np.square(steps[1:] - steps[:-1]).sum() < ratio * (steps @ steps))
