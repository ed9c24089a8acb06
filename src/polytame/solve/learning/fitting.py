"""Alternate between the curve and its noise, and keep what the evidence supports."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polytame.arrays import Array
from polytame.kernels.passes import cells as sum_of
from polytame.noise.learned import EVEN, LearnedNoise
from polytame.noise.quantiles import quantiles_of
from polytame.noise.reweighting import Reweighting, Step
from polytame.noise.tails import NORMAL, slip_density, tails_of
from polytame.polynomial.polynomial import Polynomial
from polytame.rows.curve import CurveRows
from polytame.solve.learning.cells import Cells, WeightedCells
from polytame.solve.learning.residuals import SortedResiduals, residuals_of
from polytame.solve.learning.size import FittedSize, fitted_size, rough_size
from polytame.solve.solution import Solution
from polytame.summary.passes import weight_sums_of
from polytame.summary.streamed import SummarisedRows
from polytame.summary.weights import WeightSums

_FEWEST_ROWS = 12  # for anything but a slip to be told from the curve
_MOST_ROUNDS = 6
_SETTLED = 3.0  # squared standard errors that a last step may span, for each effective degree
_ROUNDING = 1e-9  # of the curve's size: smaller residuals are no noise
_LEAST_SIZE, _LEAST_SIZE_IF_DISCRETE = 1e-4, 0.05  # of the largest
_FIRST_SLIP_ODDS = 1 / 3

_FEWEST_NEIGHBOURS = 24
_SUSPICIOUS = 1.3  # standard errors of a correlation that is worth trying
_REACH = 0.03  # of the rows: the usual length of a correlation. Twice this is the curve's.
_LOG_ODDS_OF_CORRELATION = -0.7
# Squared second differences over first: 2 to 3 in an autoregression, and less along a curve.
_SMOOTH, _SMOOTH_IF_CORRELATED = 1.2, 1.6
_MOST_WAVES, _CHANCE = 64, 0.005

Solver = Callable[[CurveRows], Solution]


def solve_with_noise(rows: CurveRows, solve: Solver, solve_last: Solver | None) -> Solution:
    """The noise is learned with `solve`. `solve_last`, if given, then adds the constraints."""
    learner = _Learner(rows, solve)
    if learner.can_learn():
        learner.run(learner.fit.curve, _MOST_ROUNDS)
    return learner.result(solve_last)


@dataclass(frozen=True, eq=False)
class _Fit:
    """`cells` is None for the textbook fit of the rows themselves."""

    solution: Solution
    cells: WeightedCells | None = None

    @cached_property
    def curve(self) -> Polynomial:
        return Polynomial.over(self.solution.basis, self.solution.coefficients)

    @property
    def correlation(self) -> float | None:
        return None if self.cells is None else self.cells.correlation


class _Learner(Reweighting[WeightedCells]):
    """`fit` is the latest, and `size` the absolute SD of a row of standard weight 1."""

    def __init__(self, rows: CurveRows, solve: Solver) -> None:
        self._rows, self._solve, self._residuals = rows, solve, residuals_of(rows)
        self._count = rows.count / (rows.copies or 1.0)
        self._tails, self._sized = NORMAL, FittedSize(EVEN, math.inf, -math.inf)
        self._cells: Cells | None = None
        self._is_rough = False
        self._log_odds = -math.inf  # of slips at the start, or of correlation
        self.fit = self._first_fit()
        self.size = EVEN.times(math.sqrt(self._variance(self.fit)))

    def can_learn(self) -> bool:
        solution, rounding = (
            self.fit.solution,
            _ROUNDING * np.abs(self.fit.curve.coefficients).max(),
        )
        spare = self._count - solution.effective_degrees
        return bool(self._count >= _FEWEST_ROWS and spare > 3 and self.size.values[0] > rounding)

    def summarise(self, estimate: Polynomial) -> WeightedCells:
        residuals, is_first = self._residuals, self._cells is None
        solution, relative = (
            self.fit.solution,
            EVEN if self.fit.cells is None else self.fit.cells.size,
        )
        assumed = relative.times(
            math.sqrt(np.fmax(solution.noise_variance, self._variance(self.fit)))
        )
        cells = residuals.about(estimate, solution, assumed, self.size)
        if self._misses_the_curve(cells):
            return self.fit.cells or WeightedCells(cells, EVEN)
        # Uneven noise looks heavy-tailed, and a slip looks like a burst. Logarithms see neither.
        if is_first and (rough := rough_size(cells, self.size)).varies:
            cells = residuals.about(estimate, solution, assumed, rough)
        self._tails = tails = tails_of(cells.histogram, not self._rows.is_discrete)
        self._cells = cells = residuals.cells(tails if self._discounts(cells) else NORMAL)
        memory = (self.fit.correlation or 0.0) ** 2
        overdispersion = (1 + 4 * tails.heaviness) * (1 + memory) / (1 - memory)
        least = _LEAST_SIZE_IF_DISCRETE if self._rows.is_discrete else _LEAST_SIZE
        self._is_rough = is_first and rough.varies and self._discounts(cells)
        overdispersion /= (
            1 - solution.effective_degrees / self._count
        ) ** 2  # residuals share errors
        self._sized = fitted_size(cells, overdispersion, least)
        self.size = self._sized.size
        # Weights have a geometric mean of 1, so that the evidence of all fits is comparable.
        typical = math.exp(np.average(np.log(self.size(cells.x)), weights=cells.rows))
        return WeightedCells(cells, self.size.times(1 / typical), self.fit.correlation)

    def solve(self, estimate: Polynomial, sums: WeightedCells) -> Polynomial:
        if sums.cells is not self._cells:
            return estimate
        if sums.correlation is not None:
            self.fit = self._fitted(replace(sums, correlation=self._neighbourly(self.fit, sums)[0]))
            return self.fit.curve
        if self.fit.cells is not None or sums.size.varies or self._discounts(sums.cells):
            self.fit = self._fitted(sums)
        self._try_correlation(sums)
        return self.fit.curve

    def overlap(self, step: Step[WeightedCells], other: Step[WeightedCells]) -> float:
        x, weights = step.sums.cells.x, step.sums.cells.weights
        first, second = ((each.end(x) - each.start(x)) / self.size(x) for each in (step, other))
        return float((weights * first) @ second / (_SETTLED * self.fit.solution.effective_degrees))

    def is_settled(self, step: Step[WeightedCells], stride: float) -> bool:
        """No row stays discounted on the word of the rough size alone."""
        return step.end is step.start or (not self._is_rough and super().is_settled(step, stride))

    def swings(self, step: Step[WeightedCells], last: Step[WeightedCells]) -> bool:
        return False  # the rounds are few, and each estimate must be a fit with its own leverages

    def result(self, solve_last: Solver | None) -> Solution:
        """The last fit, with the statistics of the rows that were kept, at the user's weights."""
        weighted, solution = self.fit.cells, self.fit.solution
        if solve_last is not None:
            solution = solve_last(self._rows if weighted is None else self._summarised(weighted))
        if weighted is None:
            is_skewed = self._tails.kind != "normal"
            return replace(solution, noise=self._learned()) if is_skewed else solution
        cells, copies = weighted.cells, self._rows.count / self._count
        fitted = solution.basis.evaluate(solution.coefficients, cells.x)
        squares, total = cells.squares_about(fitted), cells.weights.sum()
        mean = cells.weights @ fitted / total
        spare = self._spare_rows(weighted)
        scaled = float(squares @ weighted.precisions) / spare
        if self._known_variance(weighted) is None:
            variance = scaled * float(np.average(1 / weighted.precisions, weights=cells.rows))
            noise = replace(self._learned(), size=weighted.size.times(math.sqrt(scaled / variance)))
        else:
            variance, noise = solution.noise_variance, self._learned()
        return replace(
            solution,
            spread=solution.spread * math.sqrt(solution.noise_variance / variance),
            noise_variance=float(variance),
            residual_sum=copies * float(squares.sum()),
            total_sum=copies * float(squares.sum() + cells.weights @ (fitted - mean) ** 2),
            mean_sum=copies * float(total * mean**2),
            noise=noise,
        )

    def _first_fit(self) -> _Fit:
        """Lone spikes are left out if the evidence prefers that to a curve that follows them."""
        residuals = self._residuals
        if self._rows.is_discrete or not isinstance(residuals, SortedResiduals):
            return _Fit(self._solve(self._rows))
        if not (spikes := residuals.spikes()).any():
            return _Fit(self._solve(self._rows))
        whole = self._fitted(WeightedCells(residuals.without(np.zeros_like(spikes)), EVEN))
        rest = self._fitted(WeightedCells(residuals.without(spikes), EVEN))
        count = np.count_nonzero(spikes)
        sd = math.sqrt(self._variance(rest))
        densities = slip_density(residuals.errors(rest.curve, spikes) / sd) / sd
        chance = _FIRST_SLIP_ODDS * count / self._count * math.sqrt(2 * math.pi)
        log_odds = self._evidence(rest) + np.log(chance * densities).sum() - self._evidence(whole)
        if log_odds > 0:
            self._log_odds = float(log_odds)
            return rest
        residuals.without(np.zeros_like(spikes))
        return _Fit(self._solve(self._rows))

    def _try_correlation(self, cells: WeightedCells) -> None:
        """A flexible curve soaks up correlated noise, so the search starts from a strong one."""
        count, independent = cells.chain.size, self.fit
        if count < _FEWEST_NEIGHBOURS:
            return
        correlation, _ = self._neighbourly(independent, cells)
        is_wavy = independent.solution.effective_degrees > count / 5
        excess = max(correlation, (self._inflation(independent, cells) - 1) / math.sqrt(2))
        if excess * math.sqrt(count) < _SUSPICIOUS and not is_wavy:
            return
        first = min(0.45 + correlation / 2, _strongest_correlation(count))
        trials = [self._fitted(replace(cells, correlation=first))]
        if abs((second := self._neighbourly(trials[0], cells)[0]) - first) > 0.04:
            trials.append(self._fitted(replace(cells, correlation=second)))

        def log_weight(trial: _Fit) -> float:
            reach = -1 / math.log(max(trial.correlation or 0.0, 1e-9)) / count
            price = (reach / _REACH) ** 2 / 2 + math.log(count / 20) / 2
            return self._evidence(trial) + _LOG_ODDS_OF_CORRELATION - price

        best = max(trials, key=log_weight)
        if self._neighbourly(best, cells)[1] or self._inflation(best, cells) < 1:
            return
        if _has_a_wave(cells, best):
            return
        if independent.cells is None and not isinstance(self._residuals, SortedResiduals):
            independent = self._fitted(cells)  # binned alike, so that the two are comparable
        if (log_odds := log_weight(best) - self._evidence(independent)) > 0:
            self.fit, self._log_odds = best, max(self._log_odds, log_odds)

    def _neighbourly(self, fit: _Fit, cells: WeightedCells) -> tuple[float, bool]:
        """An EM step for the correlation of neighbours, and whether that is really the curve's."""
        residuals = cells.residuals(fit.curve(cells.cells.x))
        absorbed = self._absorbed(fit, cells)
        estimate = (residuals[1:] @ residuals[:-1] + absorbed) / (residuals @ residuals + absorbed)
        strongest = _strongest_correlation(residuals.size)
        is_curve = estimate > strongest + 0.03 or _is_smooth(residuals, _SMOOTH_IF_CORRELATED)
        return float(np.clip(estimate, 0.0, strongest)), bool(is_curve)

    def _absorbed(self, fit: _Fit, cells: WeightedCells) -> float:
        """What the curve's own uncertainty takes from the cells' sum of squares."""
        return float(fit.solution.variances(cells.cells.x) @ cells.weights)

    def _inflation(self, fit: _Fit, cells: WeightedCells) -> float:
        """The variance of a long mean, over what independent rows would give it."""
        correlation, freedom = fit.correlation or 0.0, cells.cells.rows.sum() - cells.chain.size
        ratio = (1 + correlation) / (1 - correlation)
        if freedom < 0.5:
            return ratio
        residuals = cells.residuals(fit.curve(cells.cells.x))
        between = residuals @ residuals + self._absorbed(fit, cells)
        pooled = (between + cells.within) / cells.cells.rows.sum()
        return float(ratio * between / residuals.size / pooled)

    def _misses_the_curve(self, cells: Cells) -> bool:
        """Whether the residuals are mostly detail that the curve cannot follow, and not noise."""
        weighted = WeightedCells(cells, self.size)
        residuals = weighted.residuals(cells.fitted)
        dominates = bool(residuals @ residuals > weighted.within)
        return dominates and residuals.size >= _FEWEST_NEIGHBOURS and _is_smooth(residuals, _SMOOTH)

    def _discounts(self, cells: Cells) -> bool:
        """Whether the tails change any row's influence by enough to matter."""
        if self._tails is NORMAL:
            return False
        kept, gain, _ = self._tails.influence.T
        squares = cells.histogram * sum_of.BIN_CENTRES**2
        has_slips = cells.histogram[kept < 0.5].any()
        return bool(has_slips or squares @ (kept * gain - 1) ** 2 > 0.01 * squares.sum())

    def _fitted(self, cells: WeightedCells) -> _Fit:
        return _Fit(self._solve(self._summarised(cells)), cells)

    def _summarised(self, cells: WeightedCells) -> SummarisedRows:
        rows, count = self._rows, max(round(cells.count), 1)
        heaviest, light, *_ = self._weight_sums
        scale = np.average(cells.precisions, weights=cells.cells.rows) * self._count / rows.count
        sums = WeightSums(heaviest * scale, light * scale, 0.0, count * cells.cells.variance_of_y)
        known = self._known_variance(cells)
        values = rows.field_values(
            count=count, copies=1.0, weighting="weights", known_variance=known
        )
        summary = functools.partial(cells.summary, rows)
        return SummarisedRows(**values, summary=summary, weight_sums=sums, can_reread=False)

    @cached_property
    def _weight_sums(self) -> WeightSums:
        return weight_sums_of(self._rows)

    def _known_variance(self, cells: WeightedCells) -> float | None:
        """A stated sigma stands until the rows show another size, or correlation."""
        stands = not cells.size.varies and cells.correlation is None
        return self._rows.known_variance if stands else None

    def _variance(self, fit: _Fit) -> float:
        """Of the observations about a fit, whatever sigma was stated."""
        solution, copies = (
            fit.solution,
            self._rows.count / self._count if fit.cells is None else 1.0,
        )
        spare = max(self._observations(fit) - solution.effective_degrees, 1)
        rounding = np.square(1e-15 * np.abs(solution.coefficients).max()) + 1e-280
        return float(solution.residual_sum / copies / spare + rounding)

    def _observations(self, fit: _Fit) -> float:
        return self._count if fit.cells is None else fit.cells.count

    def _spare_rows(self, cells: WeightedCells) -> float:
        taken = self.fit.solution.effective_degrees
        if cells.correlation is not None:
            taken *= min(self._inflation(self.fit, cells), self._count / 2 / taken)
        return max(float(cells.cells.rows.sum()) - taken, 1.0)

    def _evidence(self, fit: _Fit) -> float:
        """The log marginal likelihood or, for a fit with no prior, Schwarz's approximation."""
        apart = 0.0 if fit.cells is None else fit.cells.log_likelihood_apart()
        if fit.solution.log_evidence is not None:
            return fit.solution.log_evidence + apart
        count, degrees = self._observations(fit), fit.solution.effective_degrees
        return (
            apart
            - (count * math.log(self._variance(fit)) + count + degrees * (math.log(count) - 1)) / 2
        )

    def _learned(self) -> LearnedNoise:
        fit, tails = self.fit, self._tails
        task = self._residuals.is_slip(tails)
        quantiles = None
        if tails.kind != "normal" and self._cells is not None:
            quantiles = quantiles_of(self._cells.histogram * tails.influence[:, 0])
        inflation = (
            1.0 if fit.cells is None or fit.correlation is None else self._inflation(fit, fit.cells)
        )
        return LearnedNoise(
            EVEN,
            self._sized.freedom,
            tails.kind,
            quantiles,
            (inflation - 1) / (inflation + 1),
            np.empty(0, np.intp) if task is None else self._rows.chunks.marked(task).positions,
            max(self._log_odds, tails.log_odds, self._sized.log_odds),
        )


def _strongest_correlation(count: int) -> float:
    return math.exp(-1 / (2 * _REACH * count))


def _has_a_wave(cells: WeightedCells, fit: _Fit) -> bool:
    """Fisher's test for a peak in the innovations' periodogram, which a curve could follow."""
    x, residuals = cells.cells.x[cells.chain], cells.residuals(fit.curve(cells.cells.x))
    innovations = residuals[1:] - (fit.correlation or 0.0) * residuals[:-1]
    places = np.rint((x[1:] / 2 - x[0] / 2) / (x[-1] / 2 - x[0] / 2) * 511).astype(np.intp)
    waves = np.fft.rfft(np.bincount(places, innovations), 1024)[: 2 * min(_MOST_WAVES, x.size // 4)]
    return bool(
        np.abs(waves).max() ** 2 > math.log(waves.size / _CHANCE) * innovations @ innovations
    )


def _is_smooth(residuals: Array, ratio: float) -> bool:
    steps = np.diff(residuals)
    return bool(np.square(np.diff(steps)).sum() < ratio * (steps @ steps))
