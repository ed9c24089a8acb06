"""A curve's residuals, gathered in cells: from sorted rows while they are few, else by a pass."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.kernels.passes import cells as sum_of
from polytame.noise.colour import colour_of
from polytame.noise.huber import NORMAL_MAD
from polytame.noise.learned import Size
from polytame.noise.tails import NORMAL, Tails
from polytame.noise.working import Predictor
from polytame.rows.chunk import Chunk, blocks, by_blocks, joined
from polytame.rows.curve import MOST_ROWS_KEPT, CurveRows, Sample, Scaling, in_standard_units
from polytame.rows.rows import added
from polytame.solve.learning.cells import Cells
from polytame.solve.learning.noiseless import OrderedRows
from polytame.solve.learning.replicates import Replicates, are_replicated
from polytame.solve.learning.spikes import (
    in_runs,
    in_short_pieces,
    isolated,
    led_up_to,
    lone_spikes,
    out_of_order,
    peaks,
    strays,
)
from polytame.solve.learning.trials import Trial

_BINS, _MOST_SHARES = 2048, 8  # each piece has at least an eighth of the bins
_DETAIL = 4.5  # in standard deviations: a run that reaches this far is the curve's
# Rival curves part at a steep end. Their variance overstates the leverage, and must not make slips.
_END_ROWS, _LEAST_AT_AN_END = [0, 1, -2, -1], 0.3
_CHANCE = 1e-6
_UNSEEN = 1e-5  # of the least noise: terms that add up to less are not worth evaluating
_ONE = frozen([1.0])


class Residuals(ABC):
    """`about` chooses the curve, and `cells` then judges the rows by it.

    `step` is the resolution of y in standard units, or 0 if it has many values.
    """

    step: float
    ordered: OrderedRows  # all of them, or a sample
    has_pure_error = is_coloured = False
    _whole: Cells

    @abstractmethod
    def about(self, trial: Trial, size: Size) -> Cells:
        """Standardise the residuals by this size, and gather them with none discounted."""

    def for_a_first_fit(self, trial: Trial) -> Cells:
        """The rows' cells, whatever the noise's size may be."""
        return self.about(trial, trial.size)

    @abstractmethod
    def cells(self, tails: Tails) -> Cells:
        """The same residuals, with the influence that these tails give each."""


def residuals_of(rows: CurveRows) -> Residuals:
    copies = rows.copies or 1.0
    if rows.count / copies > MOST_ROWS_KEPT:
        sample = rows.sample()
        return BinnedResiduals(rows, sample, _bins_for_colour(sample.x, sample.y))
    if copies == 1:
        chunk = rows.chunks.gathered()
    else:
        chunk = rows.chunks.reduce(_distinct, _joined_distinct)
    if bins := _bins_for_colour(chunk.x, chunk.y):
        return BinnedResiduals(rows, chunk, bins)
    return SortedResiduals(chunk, rows.scaling, step_of(chunk.y) * rows.y_scale)


def _bins_for_colour(x: Array, y: Array) -> int | None:
    """So few that their means are about an autoregression, if the rows themselves are not."""
    _, places, counts = np.unique(x, return_inverse=True, return_counts=True)
    colour = colour_of(np.bincount(places, y / (np.abs(y).max() or 1.0)) / counts)
    return colour and counts.size // colour.reach


class SortedResiduals(Residuals):
    """Each distinct x is a cell. Residuals allow for their leverage, and neighbours are known."""

    def __init__(self, chunk: Chunk, scaling: Scaling, step: float) -> None:
        x, y, weights = in_standard_units(chunk, scaling)
        order = np.argsort(x)
        self._starts = np.flatnonzero(np.diff(x[order], prepend=-np.inf))
        counts = np.diff(self._starts, append=x.size)
        self._cells = np.repeat(np.arange(counts.size), counts)
        if counts.size < x.size:
            # Ties go middle first and then to alternate sides, which makes no runs.
            place, last = np.arange(x.size) - self._starts[self._cells], counts[self._cells] - 1
            rank = last // 2 + np.where(place % 2, (place + 1) // 2, -(place // 2))
            keys = np.broadcast_to(weights, x.shape), y, x
            order = np.lexsort(keys)[self._starts[self._cells] + rank]
        self._x, self._y, self._scale, self.step = frozen(x[order]), y[order], scaling[0], step
        self._weights = frozen(weights[order] if weights.size > 1 else np.full(x.size, weights[0]))
        self._roots, self.ordered = np.sqrt(self._weights), OrderedRows(self._x, self._y, step)
        self._replicates, self._sds = None, 1 / self._roots
        self.has_pure_error = are_replicated(counts)
        if self.has_pure_error:
            self._replicates = Replicates(self._x, self._y, self._cells, self._starts, step)

    def spikes(self, trial: Trial) -> np.ndarray:
        if (found := out_of_order(self._x, self._y)).any():
            return found
        found = lone_spikes(self._x, self._y, self._roots, self.step)
        return found & ~in_short_pieces(trial.breakpoints, self._x) if found.any() else found

    def for_a_first_fit(self, trial: Trial) -> Cells:
        return self.without(self.spikes(trial))

    def strays(self) -> np.ndarray:
        return strays(self._y, self._roots, self.step)

    def without(self, dropped: np.ndarray) -> Cells:
        """The rows as they are, for a first fit that leaves these out."""
        self._fitted, self._freedom = np.zeros(self._starts.size), _ONE
        self._fitted[self._cells[~dropped]] = self._y[~dropped]
        self._z, self._is_detail = np.zeros(self._x.size), np.zeros(self._x.size, bool)
        return self._gathered(NORMAL, frozen(self._weights * ~dropped))

    def errors(self, curve: Predictor, chosen: np.ndarray) -> Array:
        """The residuals of some rows, at weight 1."""
        return np.asarray((self._y[chosen] - curve(self._x[chosen])) * self._roots[chosen])

    def about(self, trial: Trial, size: Size) -> Cells:
        x, sds = self._x[self._starts], size(self._x) / self._roots
        self._fitted, variances, self._sds = trial.curve(x), trial.variances(x)[self._cells], sds
        leverages = variances * self._weights / trial.size(self._x) ** 2
        # A row draws the curve towards it, unless it was left out.
        kept = 1.0 if trial.cells is None else trial.cells.cells.kept
        self._freedom = frozen(np.clip(1 + leverages * (1 - 2 * kept), 0.05, 1e6))
        # Where the noise is less than the fit assumed, the curve's own error may stand out from it.
        doubt = np.maximum(variances / sds**2 - leverages, 0.0)
        shares = self._freedom + doubt
        shares[_END_ROWS] = np.maximum(shares[_END_ROWS], _LEAST_AT_AN_END)
        self._z = (self._y - self._fitted[self._cells]) / (sds * np.sqrt(shares))
        usual = max(float(np.median(np.abs(self._z))) / NORMAL_MAD, 1e-6)
        scaled = self._z / usual
        self._is_detail = in_runs(scaled, _DETAIL)
        if (is_far := np.abs(scaled) > _DETAIL).any():
            self._is_detail |= self._are_safe(trial)
            is_far &= ~self._is_detail
            self._is_detail |= led_up_to(self._x, self._y, 1 / sds, self.step, is_far)
        self._whole = self._gathered(NORMAL, self._weights)
        return self._whole

    def cells(self, tails: Tails) -> Cells:
        return self._whole if tails is NORMAL else self._gathered(tails, self._weights)

    def _are_safe(self, trial: Trial) -> np.ndarray:
        """The rows that are never slips, whatever their residuals."""
        return np.asarray(self._stand_alone | in_short_pieces(trial.breakpoints, self._x))

    @functools.cached_property
    def _stand_alone(self) -> np.ndarray:
        return np.asarray(peaks(self._y, self._roots, self.step) | isolated(self._x, self._x.size))

    def _gathered(self, tails: Tails, weights: Array) -> Cells:
        sums, histogram = _empty_sums(self._starts.size)
        residuals = self._y - self._fitted[self._cells]
        rows = self._cells, self._x, weights, residuals, self._freedom, self._z, self._is_detail
        kept = sum_of.add_to_cells(*rows, self.step, tails.influence, sums, histogram)
        if self._replicates is not None:
            self._replicates.put_pure_error(sums, weights * kept, self._z, self._sds, tails)
        used, slips = sums[:, sum_of.WEIGHT] > 0, kept < 0.5
        points = self._x[slips] + 1j * (self._y[slips] / self._scale)
        is_slip = functools.partial(_is_among, points) if points.size else None
        x, fitted = self._x[self._starts][used], self._fitted[used]
        return Cells(x, fitted, sums[used].T, histogram, tails is not NORMAL, is_slip, kept)


class BinnedResiduals(Residuals):
    """Cells are narrow bins. A bin whose rows lie to one side holds the curve's own detail."""

    def __init__(self, rows: CurveRows, sample: Chunk | Sample, bins: int | None) -> None:
        self._bins, self.is_coloured = bins or _BINS, bins is not None
        self._rows, self.step = rows, step_of(sample.y) * rows.y_scale
        order = sample.x.argsort()
        self.ordered = OrderedRows(sample.x[order], sample.y[order] * rows.y_scale, self.step)
        self._x = np.empty(0)  # the bins' means, once a pass has found them
        self._latest: tuple[Trial, list[float]] | None = None

    def about(self, trial: Trial, size: Size) -> Cells:
        if self._latest == (asked := (trial, size.values.tolist())):
            return self._whole
        rows, self._latest = self._rows, asked
        whole, tolerance = PiecewiseBasis.of(trial.solution.basis), _UNSEEN * size.values.min()
        basis, coefficients = whole.trimmed(trial.solution.coefficients, tolerance)
        if not self._x.size:
            each = math.ceil(self._bins / min(len(basis.pieces), _MOST_SHARES))
            self._x = np.repeat([piece.interval[0] for piece in basis.pieces], each)
        units = rows.scaling, self.step
        self._pass = _Pass(basis, coefficients, *units, 1 / size(self._x), np.zeros(self._x.size))
        self._whole = self._gathered(NORMAL)
        if (ceilings := self._ceilings()).any():
            self._pass = replace(self._pass, ceilings=ceilings)
            self._whole = self._gathered(NORMAL)
        return self._whole

    def cells(self, tails: Tails) -> Cells:
        return self._whole if tails is NORMAL else self._gathered(tails)

    def _ceilings(self) -> Array:
        """A slip amid detail still stands out, by several times its mean."""
        count, total, clipped = self._sums[:, [sum_of.COUNT, sum_of.SUM, sum_of.CLIPPED_SUM]].T
        histogram = self._whole.histogram
        share = histogram[np.abs(sum_of.BIN_CENTRES) > sum_of.CLIP].sum() / histogram.sum()
        # So many rows are not all slips by chance, however common slips are.
        fewest = max(math.ceil(math.log(_CHANCE) / math.log(np.clip(share, 1e-9, 0.2))), 3)

        def lie_to_one_side(count: Array, clipped: Array) -> np.ndarray:
            return np.asarray((count >= fewest) & (np.abs(clipped) > 0.75 * sum_of.CLIP * count))

        is_detail = lie_to_one_side(count, clipped)
        # Near the ends, bins are so narrow that it takes several of them to show a run.
        used = np.flatnonzero(count)
        several = np.ones(min(fewest | 1, used.size))
        runs = lie_to_one_side(
            *(np.convolve(each[used], several, "same") for each in (count, clipped))
        )
        is_detail[used] |= np.convolve(runs, several, "same") > 0
        bins = np.repeat(np.arange(count.size), np.minimum(count, 3).astype(int))
        is_detail[bins[isolated(self._x[bins], self._rows.count)]] = True
        is_detail |= in_short_pieces(self._pass.basis.breakpoints, self._x, count) & (count > 0)
        own = np.pad(4 * is_detail * np.abs(total) / np.maximum(count, 1), 1)
        # A bin that a jump divides has rows on both sides, so its neighbours speak for it.
        return np.asarray(np.max([own[:-2], own[1:-1], own[2:]], axis=0))

    def _gathered(self, tails: Tails) -> Cells:
        task, copies = functools.partial(self._pass.sums, tails.influence), self._rows.copies or 1.0
        self._sums, histogram = self._rows.chunks.reduce(task, added)
        used = self._sums[:, sum_of.WEIGHT] > 0
        sums = self._sums[used].T / copies
        self._x[used] = x = np.clip(
            sums[sum_of.X] / sums[sum_of.WEIGHT], *self._pass.ranges[:, used]
        )
        has_slips = histogram[tails.influence[:, 0] < 0.5].any()
        is_slip = functools.partial(self._pass.is_slip, tails.influence) if has_slips else None
        fitted = self._pass.basis.evaluate(self._pass.coefficients, x)
        return Cells(x, fitted, sums, histogram / copies, tails is not NORMAL, is_slip)


@dataclass(frozen=True, eq=False)
class _Pass:
    """Each piece has as many bins. A bin has 1 / the noise's size, and a ceiling below which its
    rows are detail."""

    basis: PiecewiseBasis
    coefficients: Array
    scaling: Scaling
    step: float
    reciprocals: Array
    ceilings: Array

    @property
    def ranges(self) -> Array:
        """The least and greatest x of each bin's piece."""
        low, high = np.array([piece.interval for piece in self.basis.pieces]).T
        low[1:] = np.nextafter(low[1:], np.inf)
        return np.repeat([low, high], self._bins_a_piece, axis=1)

    def sums(self, influence: Array, chunk: Chunk) -> list[Array]:
        sums = _empty_sums(self.ceilings.size)
        for index, positions in self.basis.shared_out(chunk.x):
            for block in blocks(chunk.taking(positions)):
                self._add(influence, index, block, sums)
        return list(sums)

    def is_slip(self, influence: Array, chunk: Chunk) -> np.ndarray:
        is_slip = np.empty(chunk.y.size, bool)
        for index, positions in self.basis.shared_out(chunk.x):
            task = functools.partial(self._are_slips, influence, index)
            is_slip[positions] = by_blocks(task, chunk.taking(positions))
        return is_slip

    @property
    def _bins_a_piece(self) -> int:
        return self.ceilings.size // len(self.basis.pieces)

    def _residuals(self, index: int, block: Chunk) -> tuple[Array, Array, Array]:
        """The variable, residuals and weights of rows of the piece with this index."""
        x, y, weights = in_standard_units(block, self.scaling)
        piece, own = self.basis.pieces[index], self.coefficients[self.basis.places[index]]
        u = piece.variable(x)
        y -= piece.basis.evaluate(own, u)
        return u, y, weights

    def _are_slips(self, influence: Array, index: int, block: Chunk) -> np.ndarray:
        """Only rows that come near a slip's size, where the noise is least, need be judged."""
        least = np.abs(sum_of.BIN_CENTRES[influence[:, 0] < 0.5]).min() / 2 / self.reciprocals.max()
        _, residuals, weights = self._residuals(index, block)
        if (is_far := np.asarray(np.abs(residuals) > least / np.sqrt(weights))).any():
            unused = _empty_sums(self.ceilings.size)
            is_far[is_far] = self._add(influence, index, block.taking(is_far), unused) < 0.5
        return is_far

    def _add(self, influence: Array, index: int, block: Chunk, sums: tuple[Array, Array]) -> Array:
        u, residuals, weights = self._residuals(index, block)
        cells = sum_of.cells_along(u, self.basis.pieces[index].basis.domain, self._bins_a_piece)
        if index:
            cells += index * self._bins_a_piece
        z = self.reciprocals.take(cells)
        z *= residuals
        z *= np.sqrt(weights)
        has_detail = self.ceilings.any()
        is_detail = np.abs(z) < self.ceilings.take(cells) if has_detail else np.zeros(z.size, bool)
        rows = cells, frozen(block.x), frozen(weights), residuals, _ONE, z, is_detail
        return sum_of.add_to_cells(*rows, self.step, influence, *sums)


def step_of(y: Array) -> float:
    """The least difference between readings, if they are so coarse that most are repeated."""
    values = np.unique(y / 2)
    return 2 * float(np.diff(values).min()) if 2 < values.size < y.size / 4 else 0.0


def _empty_sums(cells: int) -> tuple[Array, Array]:
    return np.zeros((cells, sum_of.COLUMNS)), np.zeros(sum_of.BIN_CENTRES.size)


def _distinct(chunk: Chunk) -> Chunk:
    return chunk.taking(np.unique(chunk.x + 1j * chunk.y, return_index=True)[1])


def _joined_distinct(chunks: Sequence[Chunk]) -> Chunk:
    return _distinct(joined(chunks))


def _is_among(points: np.ndarray, chunk: Chunk) -> np.ndarray:
    return np.isin(chunk.x + 1j * chunk.y, points)
