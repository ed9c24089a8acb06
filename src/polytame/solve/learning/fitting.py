"""Alternate between the curve and its noise, and keep what the evidence supports."""

import functools
import math
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.noise.autoregression import correlation_of
from polytame.noise.learned import EVEN, LearnedNoise, Size
from polytame.noise.quantiles import quantiles_of
from polytame.noise.reweighting import Reweighting, Step
from polytame.noise.tails import NORMAL, tails_of
from polytame.noise.working import Predictor
from polytame.solve.learning import shared
from polytame.solve.learning.cells import Cells, WeightedCells
from polytame.solve.learning.correlation import (
    Neighbours,
    correlated_trial,
    log_odds_of_correlation,
)
from polytame.solve.learning.residuals import Residuals, SortedResiduals, residuals_of
from polytame.solve.learning.size import (
    FittedSize,
    about_the_mean,
    fitted_size,
    rough_size,
    with_lone_rows_tamed,
)
from polytame.solve.learning.start import first_trial
from polytame.solve.learning.statistics import described, tied_correlation
from polytame.solve.learning.trials import Solver, Trial, TrialFitter
from polytame.solve.solution import Solution

_FEWEST_ROWS = 12  # for anything but a slip to be told from the curve
_FEWEST_REPLICATED = 8
_MOST_ROUNDS = 6
_SETTLED = 3.0  # squared standard errors that a last step may span, for each effective degree
_UNFELT = 5e-4  # a mean squared step, over the noise variance
_LEAST_SIZE, _LEAST_SIZE_IF_DISCRETE = 1e-4, 0.2  # of the largest
# Full weights would let the precise rows dictate the whole curve's smoothness. Under skew they
# would also bias the mean, since high rows raise the size beside them.
_WEIGHT_POWER = 0.6
_TEMPERED = 5.0  # the span of the log size beyond which the power rises towards 1
_ROOM = 30.0  # the factor by which the size may span more than at first
_STRONG = 0.5  # a correlation of neighbouring cells
_OTHER_SIZE = 0.1  # the SD along x of the logarithm of two sizes' ratio


class Learner(Reweighting[WeightedCells | None]):
    """`trial` is the latest fit, and its curve the estimate. Unless it `learns`, noise is even.

    `size` is the SD of a row of standard weight 1. The sums are None if there is no noise to see.
    """

    def __init__(self, fitter: TrialFitter, learns: bool = True) -> None:
        self._fitter, self._rows, self._learns = fitter, fitter.rows, learns
        self.trial, self._log_odds = (
            first_trial(fitter, self._residuals) if learns else (fitter.textbook(), -math.inf)
        )
        self._first = self.trial
        self.first_size = EVEN if self.trial.cells is None else self.trial.cells.size
        self._size = self.first_size.times(math.sqrt(self.trial.variance))
        self._tails, self._sized = NORMAL, FittedSize(EVEN, math.inf, -math.inf)
        self._cells: Cells | None = None
        self._is_rough = self._keeps_mean = False
        self._standard = self._size  # which standardised the residuals in `_cells`
        self._rival: Trial | None = None  # with a shared error that is likely, but may be curve

    def learn(self, keeps_mean: bool = False) -> None:
        """With `keeps_mean`, only slips are discounted, whatever the tails."""
        self._keeps_mean = keeps_mean
        if self._learns and self._can_learn():
            self.run(self.trial.curve, _MOST_ROUNDS)
            self._try_a_shared_error()
            self._restore_the_mean()

    @property
    def sized(self) -> FittedSize:
        return self._sized._replace(size=self._size)

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are those of rounding."""
        return self.trial.is_rounding(self._size.values.max())

    @property
    def is_skewed(self) -> bool:
        return self._tails.kind.startswith("skewed")

    def neighbours(self) -> Neighbours:
        """The latest residuals, over the noise's size."""
        cells = self._cells or self._residuals.about(self.trial, self._size)
        return Neighbours(self.trial, WeightedCells(cells, self._size))

    def misses_detail(self, seen: Neighbours) -> bool:
        """Smooth residuals are the curve's, unless the noise is known to be as smooth."""
        return not self._residuals.is_coloured and seen.are_missed_detail()

    @functools.cached_property
    def _residuals(self) -> Residuals:
        return residuals_of(self._rows)

    def _can_learn(self) -> bool:
        count, degrees = self._fitter.count, self.trial.solution.effective_degrees
        fewest = _FEWEST_REPLICATED if self._residuals.has_pure_error else _FEWEST_ROWS
        if count < fewest or count - degrees <= 3 or self.is_exact:
            return False
        residuals = self._residuals
        return residuals.is_coloured or not residuals.ordered.are_noiseless_beside(self.trial.curve)

    def summarise(self, estimate: Predictor) -> WeightedCells | None:
        residuals, may_discount = self._residuals, not self._rows.is_discrete
        cells = residuals.about(self.trial, self._size)
        if self.misses_detail(Neighbours(self.trial, WeightedCells(cells, self._size))):
            if self._is_rough:  # rows were discounted on a guess, which cannot now be checked
                self.trial, self._cells, self._is_rough = self._first, None, False
            return None
        dependence = self._dependence()
        tails, is_rough = tails_of(cells.histogram, may_discount, dependence), False
        self._standard = self._size
        # Uneven noise looks heavy-tailed, and a slip looks like a burst. Logarithms see neither.
        if self._cells is None and tails is not NORMAL:
            rough = rough_size(cells, self._size, self._least_size)
            if is_rough := rough.varies:
                cells, self._standard = residuals.about(self.trial, rough), rough
                tails = tails_of(cells.histogram, may_discount, dependence)
        self._tails = tails = tails.keeping_the_mean() if self._keeps_mean else tails
        self._cells = residuals.cells(tails if tails.discounts(cells.histogram) else NORMAL)
        self._is_rough = is_rough and self._cells.is_slip is not None
        self._fit_size(self._cells)
        return self._weighted(self._cells)

    def solve(self, estimate: Predictor, sums: WeightedCells | None) -> Predictor:
        if sums is None:
            return estimate
        if self.trial.correlation is not None:
            correlation = Neighbours(self.trial, sums).allowed_correlation
            self.trial = self._fitter.fitted(replace(sums, correlation=correlation))
            return self.trial.curve
        if self.trial.cells is not None or sums.size.varies or sums.cells.is_discounted:
            self.trial = self._fitter.fitted(sums)
        if (correlated := correlated_trial(self._fitter, self.trial, sums)) is not None:
            # Bins lose a little of the evidence, so both sides must be binned alike.
            is_alike = self.trial.cells is not None or isinstance(self._residuals, SortedResiduals)
            independent = self.trial if is_alike else self._fitter.fitted(sums)
            if (log_odds := log_odds_of_correlation(correlated, independent, sums)) > 0:
                self.trial, self._log_odds = correlated, max(self._log_odds, log_odds)
                # Swells of strongly correlated noise pass for a size.
                self._is_rough |= sums.size.varies and (correlated.correlation or 0.0) > _STRONG
        return self.trial.curve

    def overlap(self, step: Step[WeightedCells | None], other: Step[WeightedCells | None]) -> float:
        assert self._cells is not None
        x, degrees = self._cells.x, self.trial.solution.effective_degrees
        first, second = (each.end(x) - each.start(x) for each in (step, other))
        allowed = _SETTLED * degrees
        if not self._cells.is_discounted and self.trial.correlation is None:
            # The curve then bears on the next fit only through the size of the residuals.
            allowed = max(allowed, _UNFELT * self._fitter.count)
        return float((self._cells.weights / self._size(x) ** 2 * first) @ second / allowed)

    def is_settled(self, step: Step[WeightedCells | None], stride: float) -> bool:
        """No row stays discounted, or weighted, on the word of a rough size alone."""
        return step.end is step.start or (not self._is_rough and super().is_settled(step, stride))

    def swings(self, step: Step[WeightedCells | None], last: Step[WeightedCells | None]) -> bool:
        return False  # the rounds are few, and each estimate must be a fit with its own leverages

    def _try_a_shared_error(self) -> None:
        if self._cells is None or not shared.may_share(self.trial, self._weighted(self._cells)):
            return
        sizes = self._size, self._sized
        if self._size.varies:  # perhaps only because the curve misses some levels
            self._fit_size(shared.with_pure_error(self._cells))
        found = shared.shared_trial(self._fitter, self.trial, self._weighted(self._cells))
        if found and (self._residuals.is_coloured or not shared.may_be_curve(self.trial, found[1])):
            self.trial, self._log_odds = found[0], max(self._log_odds, found[1])
        else:
            (self._size, self._sized), self._rival = sizes, found[0] if found else None

    def _restore_the_mean(self) -> None:
        cells = self.trial.cells
        if cells is not None and cells.size.varies and self.is_skewed:
            moved = about_the_mean(cells, self.trial.curve(cells.cells.x), self._size)
            self.trial = self._fitter.fitted(moved) if moved else self.trial

    def result(self, solve_last: Solver | None) -> Solution:
        """`solve_last`, if given, adds the constraints."""
        solution = self._described(solve_last)
        return shared.widened(solution, self.trial, self._rival) if self._rival else solution

    def _described(self, solve_last: Solver | None) -> Solution:
        weighted, solution = self.trial.cells, self.trial.solution
        if solve_last is not None:
            last = self._rows if weighted is None else self._fitter.summarised(weighted)
            solution = solve_last(last)
        if weighted is None:
            is_normal = self._tails.kind == "normal"
            return solution if is_normal else replace(solution, noise=self._learned(EVEN, 1.0))
        size = self._size if weighted.size.varies else EVEN
        size = size.times(
            np.average(size(weighted.cells.x) ** 2, weights=weighted.cells.rows) ** -0.5
        )
        inflation = self._inflation()
        solution = described(solution, self._fitter, self.trial, size, inflation)
        return replace(solution, noise=self._learned(size, inflation))

    def _inflation(self) -> float:
        cells = self.trial.cells
        if cells is None or cells.correlation is None:
            return 1.0
        return max(Neighbours(self.trial, cells).inflation, 1.0)

    def _dependence(self) -> float:
        """The inflation of the variance of a long mean of squared residuals."""
        memory = correlation_of(self._inflation()) ** 2
        return (1 + memory) / (1 - memory)

    @property
    def _least_size(self) -> float:
        values = self.first_size.values
        return min(_LEAST_SIZE, float(values.min() / values.max()) / _ROOM)

    def _fit_size(self, cells: Cells) -> None:
        # Log variances scatter more under heavy tails, and where residuals share their errors.
        spare = max(1 - self.trial.solution.effective_degrees / self._fitter.count, 0.1)
        overdispersion = (1 + 4 * self._tails.heaviness) * self._dependence() / spare**2
        least = _LEAST_SIZE_IF_DISCRETE if self._rows.is_discrete else self._least_size
        self._sized = fitted_size(cells, overdispersion, least)
        self._size = self._sized.size

    def _weighted(self, cells: Cells) -> WeightedCells:
        is_automatic = self.trial.solution.log_evidence is not None
        lost = 1 - _WEIGHT_POWER if is_automatic or self.is_skewed else 0.0
        span = float(np.ptp(np.log(self._size.values)))
        size = Size(self._size.knots, self._size.values ** (1 - lost / max(span / _TEMPERED, 1)))
        if is_automatic and self.is_skewed:
            size = with_lone_rows_tamed(cells, size, self._size)
        # Weights have a geometric mean of 1, so that all trials are comparable.
        typical = math.exp(np.average(np.log(size(cells.x)), weights=cells.rows))
        return WeightedCells(cells, size.times(1 / typical), full_size=self._size)

    def _quantiles(self, size: Size) -> Array | None:
        """Of residuals over this very size, or near it, since bands multiply the two."""
        if self._cells is None:
            return None
        histogram, tails, x = self._cells.histogram, self._tails, self._cells.x
        if np.log(size(x) / self._standard(x)).std() > _OTHER_SIZE:
            histogram = self._residuals.about(self.trial, self._size).histogram
            tails = tails_of(histogram, not self._rows.is_discrete)
        kept = histogram * tails.influence[:, 0]
        return quantiles_of(kept, self.is_skewed) if kept.any() else None

    def _learned(self, size: Size, inflation: float) -> LearnedNoise:
        tails = self._tails
        quantiles = None if tails.kind == "normal" else self._quantiles(size)
        is_slip = self.trial.cells and self.trial.cells.cells.is_slip
        outliers = self._rows.chunks.marked(is_slip).positions if is_slip else np.empty(0, np.intp)
        # What the rows of a bin share is no error of replicates, but their correlation.
        common = None if self._residuals.is_coloured else shared.shared_error(self.trial)
        correlation = 0.0 if common else correlation_of(inflation)
        log_odds = max(self._log_odds, tails.log_odds, self._sized.log_odds)
        # The variance of a long mean is known only as well as there are independent stretches.
        freedom = min(
            self._sized.freedom, self._fitter.count / inflation / 2 if correlation else math.inf
        )
        tied = tied_correlation(self.trial, self._residuals.ordered.x) if correlation else 0.0
        found = size, freedom, tails.kind, quantiles, correlation, outliers, log_odds, common
        return LearnedNoise(*found, tied_correlation=tied)
