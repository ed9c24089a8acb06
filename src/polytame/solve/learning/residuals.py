"""A curve's residuals, gathered in cells: from sorted rows while they are few, else by a pass."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain, Indices, frozen
from polytame.kernels.passes import cells as sum_of
from polytame.noise.learned import Size
from polytame.noise.tails import NORMAL, Tails
from polytame.polynomial.polynomial import Polynomial
from polytame.rows.chunk import Chunk, blocks, joined, spread
from polytame.rows.curve import MOST_ROWS_KEPT, CurveRows, Scaling, in_standard_units
from polytame.rows.rows import added
from polytame.solve.learning.cells import Cells
from polytame.solve.learning.spikes import in_runs, isolated, spikes
from polytame.solve.solution import Solution

_BINS = 2048
_DETAIL = 4.5  # in standard deviations: a run that reaches this far is the curve's
_VARIANCE_POINTS = 400
_NORMAL_MAD = 0.6745
_ONE = frozen([1.0])


class Residuals(ABC):
    """`about` chooses the curve, and `cells` and `is_slip` then judge the rows by it."""

    @abstractmethod
    def about(self, curve: Polynomial, fit: Solution, assumed: Size, size: Size) -> Cells:
        """Standardise the residuals by `size`, and gather them with none discounted.

        `assumed` is the size under which the curve was fitted.
        """

    @abstractmethod
    def cells(self, tails: Tails) -> Cells:
        """The same residuals, with the influence that these tails give each."""

    @abstractmethod
    def is_slip(self, tails: Tails) -> Callable[[Chunk], np.ndarray] | None:
        """A task that marks the rows that these tails discount by over half; None if none."""


def residuals_of(rows: CurveRows) -> Residuals:
    copies = rows.copies or 1.0
    if rows.count / copies > MOST_ROWS_KEPT:
        return BinnedResiduals(rows, copies)
    if copies == 1:
        return SortedResiduals(rows.chunks.reduce(_itself, joined), rows.scaling)
    distinct = rows.chunks.reduce(_distinct, lambda parts: _distinct(joined(parts)))
    return SortedResiduals(distinct, rows.scaling)


class SortedResiduals(Residuals):
    """Each distinct x is a cell. Residuals allow for their leverage, and neighbours are known."""

    def __init__(self, chunk: Chunk, scaling: Scaling) -> None:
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
        self._x, self._y, self._scale = x[order], y[order], scaling[0]
        self._weights = frozen(weights[order] if weights.size > 1 else np.full(x.size, weights[0]))
        self._roots = np.sqrt(self._weights)
        self._is_alone = isolated(self._x, x.size)
        self._kept: Array = np.ones(x.size)  # in the latest fit

    def spikes(self) -> np.ndarray:
        return np.asarray(spikes(self._y, self._roots) & ~self._is_alone)

    def without(self, dropped: np.ndarray) -> Cells:
        """The rows as they are, for a first fit that leaves these out."""
        self._fitted, self._freedom = self._y[self._starts], _ONE
        self._z, self._is_detail = np.zeros(self._x.size), np.zeros(self._x.size, bool)
        cells, self._kept = self._gathered(NORMAL, frozen(self._weights * ~dropped))
        return cells

    def errors(self, curve: Polynomial, chosen: np.ndarray) -> Array:
        """The residuals of some rows, at weight 1."""
        return np.asarray((self._y[chosen] - curve(self._x[chosen])) * self._roots[chosen])

    def about(self, curve: Polynomial, fit: Solution, assumed: Size, size: Size) -> Cells:
        x = self._x[self._starts]
        self._fitted, sds = curve(x), size(self._x) / self._roots
        probes = x[np.union1d(spread(_VARIANCE_POINTS, x.size), [0, x.size - 1])]
        variances = np.interp(self._x, probes, fit.variances(probes))
        leverages = variances * self._weights / assumed(self._x) ** 2
        # A row draws the curve towards it, unless it was left out.
        self._freedom = frozen(np.clip(1 + leverages * (1 - 2 * self._kept), 0.05, 1e6))
        # Where the noise is less than was assumed, the curve's own error may stand out from it.
        doubt = np.maximum(variances / sds**2 - leverages, 0.0)
        self._z = (self._y - self._fitted[self._cells]) / (sds * np.sqrt(self._freedom + doubt))
        usual = float(np.median(np.abs(self._z))) / _NORMAL_MAD
        self._is_detail = in_runs(self._z / max(usual, 1e-6), _DETAIL) | self._is_alone
        return self._gathered(NORMAL, self._weights)[0]

    def cells(self, tails: Tails) -> Cells:
        cells, self._kept = self._gathered(tails, self._weights)
        return cells

    def is_slip(self, tails: Tails) -> Callable[[Chunk], np.ndarray] | None:
        slips = (self._x + 1j * (self._y / self._scale))[self._kept < 0.5]
        return functools.partial(_is_among, slips) if slips.size else None

    def _gathered(self, tails: Tails, weights: Array) -> tuple[Cells, Array]:
        sums, histogram = _empty_sums(self._starts.size)
        residuals = self._y - self._fitted[self._cells]
        rows = self._cells, frozen(self._x), weights, residuals, self._freedom, self._z
        kept = sum_of.add_to_cells(*rows, self._is_detail, tails.influence, sums, histogram)
        used = sums[:, sum_of.WEIGHT] > 0
        return Cells(self._x[self._starts][used], self._fitted[used], sums[used].T, histogram), kept


class BinnedResiduals(Residuals):
    """Cells are narrow bins. A bin whose rows lie to one side holds the curve's own detail."""

    def __init__(self, rows: CurveRows, copies: float) -> None:
        self._rows, self._copies = rows, copies
        self._x = np.full(_BINS, rows.domain[0])  # the bins' means, once a pass has found them

    def about(self, curve: Polynomial, fit: Solution, assumed: Size, size: Size) -> Cells:
        rows, no_detail = self._rows, np.zeros(_BINS)
        self._pass = _Pass(curve, rows.domain, rows.scaling, 1 / size(self._x), no_detail)
        self._whole = self._gathered(NORMAL)
        count, total, clipped = self._sums[:, [sum_of.COUNT, sum_of.SUM, sum_of.CLIPPED_SUM]].T
        is_detail = (count > 2) & (np.abs(clipped) > 0.75 * sum_of.CLIP * count)
        some = np.minimum(count, 3).astype(int)
        is_detail[
            np.repeat(np.arange(_BINS), some)[isolated(np.repeat(self._x, some), rows.count)]
        ] = True
        if is_detail.any():
            # A slip among them still stands out, by several times their mean.
            self._pass.ceilings = 4 * is_detail * np.abs(total) / np.maximum(count, 1)
            self._whole = self._gathered(NORMAL)
        return self._whole

    def cells(self, tails: Tails) -> Cells:
        return self._whole if tails is NORMAL else self._gathered(tails)

    def is_slip(self, tails: Tails) -> Callable[[Chunk], np.ndarray] | None:
        if not self._histogram[tails.influence[:, 0] < 0.5].any():
            return None
        return functools.partial(self._pass.is_slip, tails.influence)

    def _gathered(self, tails: Tails) -> Cells:
        task = functools.partial(self._pass.sums, tails.influence)
        self._sums, self._histogram = self._rows.chunks.reduce(task, added)
        used = self._sums[:, sum_of.WEIGHT] > 0
        sums = self._sums[used].T / self._copies
        self._x[used] = x = np.clip(sums[sum_of.X] / sums[sum_of.WEIGHT], *self._rows.domain)
        return Cells(x, self._pass.curve(x), sums, self._histogram / self._copies)


@dataclass
class _Pass:
    """Each bin has 1 / the noise's size, and a ceiling below which rows are detail."""

    curve: Polynomial
    domain: Domain
    scaling: Scaling
    reciprocals: Array
    ceilings: Array

    def sums(self, influence: Array, chunk: Chunk) -> list[Array]:
        sums = _empty_sums(_BINS)
        for block in blocks(chunk):
            self._add(influence, block, sums)
        return list(sums)

    def is_slip(self, influence: Array, chunk: Chunk) -> np.ndarray:
        sums = _empty_sums(_BINS)
        return np.concatenate([self._add(influence, block, sums) < 0.5 for block in blocks(chunk)])

    def _add(self, influence: Array, block: Chunk, sums: tuple[Array, Array]) -> Array:
        x, y, weights = in_standard_units(block, self.scaling)
        cells: Indices = sum_of.cells_along(frozen(x), self.domain, _BINS)
        residuals = y - self.curve(x)
        z = residuals * self.reciprocals.take(cells) * np.sqrt(weights)
        is_detail = np.abs(z) < (self.ceilings.take(cells) if self.ceilings.any() else 0.0)
        rows = cells, frozen(x), frozen(weights), residuals, _ONE, z
        return sum_of.add_to_cells(*rows, is_detail, influence, *sums)


def _empty_sums(cells: int) -> tuple[Array, Array]:
    return np.zeros((cells, sum_of.COLUMNS)), np.zeros(sum_of.BIN_CENTRES.size)


def _itself(chunk: Chunk) -> Chunk:
    return chunk


def _distinct(chunk: Chunk) -> Chunk:
    return chunk.taking(np.unique(chunk.x + 1j * chunk.y, return_index=True)[1])


def _is_among(points: np.ndarray, chunk: Chunk) -> np.ndarray:
    return np.isin(chunk.x + 1j * chunk.y, points)
