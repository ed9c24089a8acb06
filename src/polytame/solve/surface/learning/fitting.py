"""Alternate between a surface and its noise, around any solver.

The noise is learned on the rows, or on a sample of many. All rows are then screened in passes.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array, frozen
from polytame.errors import InputError
from polytame.kernels.passes.cells import BIN_CENTRES, bins_of
from polytame.noise.quantiles import quantiles_of
from polytame.noise.reweighting import Reweighting, Step
from polytame.noise.tails import NORMAL, ONLY_GROSS, Tails, tails_of
from polytame.rows.chunk import Chunk
from polytame.rows.rows import MemoryRows, Task, added
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.slips.leaps import leaps
from polytame.solve.surface.learning.noise import SurfaceNoise, SurfaceSize
from polytame.solve.surface.learning.residuals import Detail, SampleResiduals
from polytame.solve.surface.learning.suspects import without_suspects, without_wild_rows
from polytame.solve.surface.solution import SurfaceSolution
from polytame.solve.surface.values import Values, relative_variances, standard_weights, with_sums

Solver = Callable[[SurfaceRows], SurfaceSolution]

_SAMPLE = 8192
_FAR = 4.0  # standard deviations
_FEW_ROWS = 200  # among which one slip can flatten a fit, so that rows seem to be spare
_MOST_ROUNDS = 8
_FEWEST_SPARE, _AMPLE_SPARE = 8, 30  # rows
_UNMISTAKABLE = 12.0  # standard deviations, for a slip among few spare rows
_DOUBTFUL_SPARE, _LEAST_SLIPS = (30, 80), (_UNMISTAKABLE, 6.0)
_COARSE, _STEPS = 4.0, 2.5  # y's squared step over the noise variance; steps that are no slip
_EXTRAPOLATED = 1.5  # the variance of a left-out row's residual, over that of its noise
_MOST_LEAPS = 4
_LEAST_FREEDOM = 0.02
_SETTLED = 0.05  # the mean squared step, in standard errors
_EXACT = 1e-10  # a residual sum of squares over the total, below which there is no noise to see


class Influence(NamedTuple):
    """For each row: the chance that it is no slip, the factor on its residual, and its SD."""

    kept: Array
    gains: Array
    sizes: Array

    def working(self, chunk: Chunk, residuals: Array) -> Chunk:
        """`residuals` are in the user's units. Slips have no weight."""
        y = np.where(self.kept > 0, chunk.y + (self.gains - 1) * residuals, 0.0)
        weights = self.kept / self.sizes**2 * (chunk.weights if chunk.weights.size else 1.0)
        return Chunk(chunk.columns, frozen(y), frozen(weights))


def solve_learning(
    rows: SurfaceRows, solver: Solver, may_discount: bool
) -> tuple[SurfaceSolution, SurfaceRows]:
    """The solution, with its `noise` unless that is a textbook's, and the rows less any slips."""
    sample = rows.chunks.sample(min(_SAMPLE / rows.count, 1.0))
    learner = _SurfaceLearner(rows, sample, solver, may_discount)
    learner.unmask_slips()
    learner.run(learner.fitted, _MOST_ROUNDS)
    solution, tails, histogram = learner.solution, learner.tails, learner.histogram
    slips = _keys(sample)[learner.influence.kept < 0.5]
    is_slip: Task[np.ndarray] = functools.partial(_is_among, slips)
    if sample.y.size < rows.count:
        screen = learner.screen()
        histogram = rows.chunks.reduce(screen.histogram, added)
        tails = (
            ONLY_GROSS
            if learner.is_exact or not learner.is_ample
            else tails_of(histogram, may_discount)
        )
        screen = replace(screen, tails=tails)
        is_slip, dropped = screen.is_slip, int(histogram[tails.influence[:, 0] == 0].sum())
        working = rows.changed(screen.working).chunks.without(_has_no_weight, dropped)
        is_textbook = not (tails.discounts(histogram) or learner.size.varies)
        solution = solver(rows if is_textbook else rows.over(working))
    has_slips = slips.size or histogram[tails.influence[:, 0] < 0.5].any()
    outliers = rows.chunks.marked(is_slip).positions if has_slips else np.empty(0, np.intp)
    if not (outliers.size or learner.size.varies or tails.kind != "normal" or learner.has_refitted):
        return solution, rows
    kept = rows.over(rows.chunks.without(is_slip, outliers.size)) if outliers.size else rows
    counted = histogram * tails.influence[:, 0]
    is_normal = tails.kind == "normal" or not counted.any()
    quantiles = None if is_normal else quantiles_of(counted, tails.kind != "heavy")
    noise = SurfaceNoise(learner.size, learner.size_freedom, tails.kind, quantiles, outliers)
    return _described(kept, solution, noise), kept


class _SurfaceLearner(Reweighting[Influence]):
    """The estimate is the fitted values at the sample, in standard units."""

    def __init__(
        self, rows: SurfaceRows, sample: Chunk, solver: Solver, may_discount: bool
    ) -> None:
        self._rows, self._sample, self._solver = rows, sample, solver
        self._may_discount, self._widths = may_discount, np.ptp(rows.intervals, axis=1)
        self._y, self._weights = sample.y * rows.y_scale, standard_weights(sample, rows.scaling)
        self._step, self._returns = _step_of(self._y), np.zeros(self._y.size, int)
        self.size, self.size_freedom = SurfaceSize.even(len(rows.names)), math.inf
        self.tails, self.histogram = NORMAL, np.zeros(BIN_CENTRES.size)
        self.influence, self.has_refitted = Influence(*np.ones((3, sample.y.size))), False
        self._detail = Detail(self._widths, np.empty((0, self._widths.size)), np.empty(0))
        if may_discount and not (kept := without_wild_rows(self._y)).all():
            with contextlib.suppress(InputError):  # the others may not determine the surface
                self._fit(sample.taking(kept > 0))
                if self._spare - np.count_nonzero(kept == 0) >= 1:
                    self.influence, self.has_refitted = self.influence._replace(kept=kept), True
                    return
        self._fit(sample)

    @property
    def is_exact(self) -> bool:
        return self.solution.residual_sum <= _EXACT * self.solution.total_sum

    @property
    def _spare(self) -> float:
        return np.count_nonzero(self.influence.kept) - self.solution.effective_degrees

    @property
    def is_ample(self) -> bool:
        """Otherwise what the surface misses, or coarse rounding, could pass for any noise."""
        is_coarse = self._step**2 > _COARSE * self.solution.noise_variance / self._weights.mean()
        return self._spare > max(_AMPLE_SPARE, self.solution.effective_degrees) and not is_coarse

    def _in_doubt(self, seen: SampleResiduals, z: Array) -> np.ndarray:
        """The rows that must keep their full influence, whatever the tails."""
        usual = 0.0 if self.is_ample else np.interp(self._spare, _DOUBTFUL_SPARE, _LEAST_SLIPS)
        is_small = (np.abs(z) < usual) | (np.abs(seen.residuals) < _STEPS * self._step)
        return np.asarray(is_small | (self._returns > 1) | self._leaps(seen, np.abs(z) > _FAR))

    def _leaps(self, seen: SampleResiduals, is_far: np.ndarray) -> np.ndarray:
        """Of the far rows where the surface extrapolates, as in a corner, those that are true."""
        doubts = np.where(is_far, np.maximum(seen.freedom, 1 / seen.freedom), 0.0)
        rows = np.argsort(-doubts)[: min(np.count_nonzero(doubts > _EXTRAPOLATED), _MOST_LEAPS)]
        roots = np.sqrt(self._weights) / self.influence.sizes
        points = np.column_stack(self._sample.columns)
        return leaps(points, self._y, roots, is_far, rows[::-1])

    def unmask_slips(self) -> None:
        """With few rows to spare, a surface can bend to a slip and hide it. So leave out the rows
        that a stiff one misses most, and keep that fit if any proves to be a slip."""
        if self.is_exact or (self.is_ample and self._y.size > _FEW_ROWS) or not self._may_discount:
            return
        before, kept = (
            dict(vars(self)),
            without_suspects(self._rows, self._sample, self.influence.kept),
        )
        if not (is_suspect := kept < self.influence.kept).any():
            return
        with contextlib.suppress(InputError):  # the others may not determine the surface
            self.solve(self.fitted, self.influence._replace(kept=kept))
            if self._spare < _FEWEST_SPARE:
                chances = self._with_sound_rows_restored(self.fitted).kept
            else:
                z, tails = self._judged(seen := self._residuals(self.fitted))
                chances, _ = _influences(tails, z, self._in_doubt(seen, z))
            if not chances[is_suspect].all():
                return
        vars(self).update(before)

    def summarise(self, estimate: Array) -> Influence:
        if self.is_exact or (spare := self._spare) < _FEWEST_SPARE:
            return self._with_sound_rows_restored(estimate)
        seen = self._residuals(estimate)
        z, tails = self._judged(seen)
        if self._rows.known_variance is None and self.is_ample:
            # Uneven noise looks heavy-tailed, and a slip looks like a burst. Logs see neither.
            if tails is not NORMAL and not self.has_refitted:
                self.size = seen.rough_size()
                z, tails = self._judged(seen)
            was_even = not self.size.varies
            size, self.size_freedom = seen.fitted_size(z, tails, spare / z.size)
            self.size = size.times(
                np.square(size(self._sample.columns, seen.fitted)).mean() ** -0.5
            )
            if size.varies or not was_even:
                z, tails = self._judged(seen)
        self.tails = tails if self.is_ample else ONLY_GROSS
        used = tails if tails.discounts(self.histogram) else NORMAL
        kept, gains = _influences(
            used, z, self._in_doubt(seen, z) | self._detail.holds(self._sample)
        )
        if not self.is_ample or ((kept < 0.5) & (self.influence.kept >= 0.5)).any():
            gains = np.ones(gains.size)  # new slips have spoiled the residuals of the other rows
        return Influence(kept, gains, self.size(self._sample.columns, seen.fitted))

    def solve(self, estimate: Array, sums: Influence) -> Array:
        if np.allclose(sums, self.influence, rtol=0.02, atol=0):
            return estimate
        # A row that the others predict well time and again is no slip, however odd it looks.
        self._returns = self._returns + ((self.influence.kept == 0) & (sums.kept == 1))
        self.influence, self.has_refitted = sums, True
        working = sums.working(self._sample, (self._y - estimate) / self._rows.y_scale)
        self._fit(working.taking(sums.kept > 0))
        return self.fitted

    def overlap(self, step: Step[Influence], other: Step[Influence]) -> float:
        weights = self._weights * step.sums.kept / step.sums.sizes**2
        product = weights @ ((step.end - step.start) * (other.end - other.start))
        doubt = self.solution.noise_variance * self.solution.effective_degrees
        return float(product / (_SETTLED * doubt)) if doubt > 0 else 0.0

    def swings(self, step: Step[Influence], last: Step[Influence]) -> bool:
        """No step is shortened: residuals must be those of the fit that gave the leverages."""
        return False

    def screen(self) -> "_ManyRowJudge":
        seen = self._residuals(self.fitted)
        usual = np.median(np.abs(seen.standardised(self.size))) / 0.6745
        least = math.sqrt(_EXACT * self.solution.total_sum / self._y.size) + EPSILON * np.median(
            np.abs(self._y)
        )
        values = Values.of(self._rows, self.solution)
        return _ManyRowJudge(
            values,
            self.solution.spread,
            self.size,
            float(max(usual, least, self._step / 4)) or 1.0,
            self._detail,
            NORMAL,
        )

    def _with_sound_rows_restored(self, fitted: Array) -> Influence:
        """Where the noise cannot be seen, only a row that is missed by far stays out."""
        if self.influence.kept.all():
            return self.influence
        squares = (seen := self._residuals(fitted)).standardised(self.size) ** 2
        usual = max(self.solution.noise_variance, _EXACT * self.solution.total_sum)
        is_far = (squares > _UNMISTAKABLE**2 * usual) & (self.influence.kept < 1)
        kept = np.where(is_far & ~self._leaps(seen, is_far), self.influence.kept, 1.0)
        return self.influence._replace(kept=kept)

    def _fit(self, working: Chunk) -> None:
        self.solution = self._solver(self._rows.over(MemoryRows([working])))
        self._design = self._rows.design(self.solution.orders).matrix(self._sample.columns)
        self.fitted: Array = self._design @ self.solution.coefficients

    def _residuals(self, fitted: Array) -> SampleResiduals:
        """A row that was fitted loses its leverage from its variance, and one left out gains it."""
        kept, _, sizes = self.influence
        variances = np.square(self._design @ self.solution.spread).sum(axis=1)
        if self._rows.known_variance and self.solution.residual_sum:
            spare = max(kept.sum() - self.solution.effective_degrees, 1.0)
            variances *= min(self._rows.known_variance * spare / self.solution.residual_sum, 1.0)
        leverages = variances * self._weights / sizes**2
        freedom = np.maximum(1 + (1 - 2 * kept) * leverages, _LEAST_FREEDOM)
        users = fitted / self._rows.y_scale
        return SampleResiduals(self._sample, users, self._y - fitted, self._weights, freedom)

    def _judged(self, seen: SampleResiduals) -> tuple[Array, Tails]:
        z = seen.standardised(self.size)
        z /= np.median(np.abs(z)) / 0.6745 or np.abs(z).mean() or 1.0
        if not self.is_ample:
            sound = z[(np.abs(z) < _UNMISTAKABLE) & (self.influence.kept > 0)]
            z /= max(math.sqrt(np.square(sound).mean()), 1.0)
        self._detail = seen.detail(z, self._widths)
        self.histogram = _histogram(z[~self._detail.holds(self._sample)])
        return z, tails_of(self.histogram, self._may_discount)


@dataclass(frozen=True)
class _ManyRowJudge:
    """Judges all the rows by the fit to a sample of them."""

    values: Values
    spread: Array
    size: SurfaceSize
    unit: float  # the usual size of a residual
    detail: Detail
    tails: Tails

    def histogram(self, chunk: Chunk) -> Array:
        return _histogram(self._seen(chunk)[0][~self.detail.holds(chunk)])

    def is_slip(self, chunk: Chunk) -> np.ndarray:
        kept, _ = _influences(self.tails, self._seen(chunk)[0], self.detail.holds(chunk))
        return np.asarray(kept < 0.5)

    def working(self, chunk: Chunk) -> Chunk:
        z, residuals, sizes = self._seen(chunk)
        kept, gains = _influences(self.tails, z, self.detail.holds(chunk))
        return Influence(kept, gains, sizes).working(chunk, residuals)

    def _seen(self, chunk: Chunk) -> tuple[Array, Array, Array]:
        scaling = self.values.scaling
        fitted = self.values(chunk) / scaling[0]
        residuals, sizes = chunk.y - fitted, self.size(chunk.columns, fitted)
        roots = np.sqrt(standard_weights(chunk, scaling))
        z = residuals * scaling[0] * roots / sizes / self.unit
        # Only for a far row is it worth allowing for the doubt in the surface itself.
        far = np.flatnonzero(np.abs(z) > _FAR)
        doubts = relative_variances(self.values.design, self.spread, chunk.taking(far).columns)
        z[far] /= np.sqrt(1 + doubts * np.square(roots[far] / sizes[far]))
        return z, residuals, sizes


def _described(
    kept: SurfaceRows, solution: SurfaceSolution, noise: SurfaceNoise
) -> SurfaceSolution:
    """The fit of working rows, restated for the rows that were kept at the user's own weights."""
    found = replace(with_sums(kept, solution), noise=noise)
    if kept.known_variance is not None or not solution.noise_variance > 0:
        return found
    task = functools.partial(_evened_squares, Values.of(kept, solution), noise.size)
    variance = kept.chunks.reduce(task, added) / max(kept.count - solution.effective_degrees, 1.0)
    variance = variance or solution.noise_variance
    spread = solution.spread * math.sqrt(solution.noise_variance / variance)
    return replace(found, spread=spread, noise_variance=variance)


def _evened_squares(values: Values, size: SurfaceSize, chunk: Chunk) -> float:
    fitted, y_scale = values(chunk), values.scaling[0]
    evened = (chunk.y * y_scale - fitted) / size(chunk.columns, fitted / y_scale)
    return float(standard_weights(chunk, values.scaling) @ evened**2)


def _step_of(y: Array) -> float:
    """The least gap between readings, where so many tie that they must have been rounded."""
    values = np.unique(y)
    return float(np.diff(values).min()) if 2 < values.size <= y.size / 2 else 0.0


def _histogram(z: Array) -> Array:
    return np.bincount(bins_of(z), minlength=BIN_CENTRES.size).astype(float)


def _influences(tails: Tails, z: Array, is_detail: np.ndarray) -> Array:
    """A row of chances that each is no slip, and one of gains."""
    return np.where(is_detail, 1.0, tails.influence[bins_of(z), :2].T)


def _has_no_weight(chunk: Chunk) -> np.ndarray:
    return np.asarray(chunk.weights == 0)


def _keys(chunk: Chunk) -> np.ndarray:
    table = np.ascontiguousarray(np.column_stack([*chunk.columns, chunk.y]))
    return table.view(f"V{table.itemsize * table.shape[1]}").ravel()


def _is_among(keys: np.ndarray, chunk: Chunk) -> np.ndarray:
    return np.isin(_keys(chunk), keys)
