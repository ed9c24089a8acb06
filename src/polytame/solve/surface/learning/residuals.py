"""The residuals of rows in memory, and what they show of the noise's size and tails."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, Indices, frozen
from polytame.kernels.passes import cells as sum_of
from polytame.noise.learned import EVEN, Size
from polytame.noise.tails import NORMAL, Tails
from polytame.rows.chunk import Chunk
from polytame.solve.learning.cells import Cells
from polytame.solve.learning.size import FittedSize, fitted_size, rough_size
from polytame.solve.surface.learning.noise import SurfaceSize

_MOST_CELLS = 256
_LEAST_SIZE = 0.02  # of the largest, along one direction
_SCREENING_WAVES, _PROMISING, _PRICE_OF_A_WAVE = 12, 4.0, 2.0  # the last two in chi-squared
_FAR, _MOST_FAR = 3.5, 500  # in standard deviations, and in rows
_NEIGHBOURS, _LARGE, _ALIKE = 4, 2.0, 0.25


class Detail(NamedTuple):
    """Balls, in the columns over their `widths`, where the residuals are the surface's own."""

    widths: Array
    centres: Array
    squared_radii: Array

    def holds(self, chunk: Chunk) -> np.ndarray:
        found = np.zeros(chunk.y.size, bool)
        for centre, squared_radius in zip(self.centres, self.squared_radii, strict=True):
            found |= _squared_distances(chunk, self.widths, centre[None])[0] <= squared_radius
        return found


@dataclass(frozen=True)
class SampleResiduals:
    """In standard units. Each residual has `freedom` times the variance of its row's noise."""

    chunk: Chunk
    fitted: Array  # in the user's units
    residuals: Array
    weights: Array
    freedom: Array

    def standardised(self, size: SurfaceSize) -> Array:
        return np.asarray(self._evened / size(self.chunk.columns, self.fitted))

    def detail(self, z: Array, widths: Array) -> Detail:
        """A slip stands alone. Where its neighbours miss by about as much, the surface is wrong."""
        sizes = np.abs(z) / (np.median(np.abs(z)) / 0.6745 or 1.0)
        far = np.argsort(-sizes)[: min(np.count_nonzero(sizes > _FAR), _MOST_FAR)]
        centres = np.column_stack([column[far] for column in self.chunk.columns])
        distances = _squared_distances(self.chunk, widths, centres)
        distances[np.arange(far.size), far] = np.inf
        nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        second_largest = np.sort(sizes[nearest], axis=1)[:, -2]
        is_shared = second_largest > np.maximum(_LARGE, _ALIKE * sizes[far])
        reach = np.take_along_axis(distances, nearest, axis=1).min(axis=1) / 4
        return Detail(widths, centres[is_shared], reach[is_shared])

    def rough_size(self) -> SurfaceSize:
        """From mean logarithms, which no slip can move far."""
        even = SurfaceSize.even(len(self.chunk.columns))
        z = self._evened / (np.abs(self._evened).mean() or 1.0)
        sizes = [rough_size(self._cells(k, z, z, NORMAL), EVEN, _LEAST_SIZE) for k in self._ways]
        best = max(self._ways, key=lambda k: np.log(sizes[k].values).std())
        return _with_factor(even, best, sizes[best]) if sizes[best].varies else even

    def fitted_size(self, z: Array, tails: Tails, spare: float) -> tuple[SurfaceSize, float]:
        """The size, one direction at a time while the rows call for more, and its freedom.

        `tails` go with the standardised residuals `z`, and `spare` is the share of rows left over.
        """
        size, doubt = SurfaceSize.even(len(self.chunk.columns)), 0.0
        # Log variances scatter more under heavy tails, and where residuals share their errors.
        fit: Callable[[Cells], FittedSize] = partial(
            fitted_size, overdispersion=(1 + 4 * tails.heaviness) / spare, least=_LEAST_SIZE
        )
        ways, weights = list(self._ways), tails.influence[sum_of.bins_of(z)][:, ::2].prod(axis=1)
        while ways:
            left = self.standardised(size)
            if not (ways := [k for k in ways if self._may_vary(k, weights * left**2)]):
                break
            found = {k: fit(self._cells(k, left, z, tails)) for k in ways}
            best = max(ways, key=lambda k: found[k].log_odds)
            if found[best].log_odds < math.log(len(self._ways)):
                break
            size, doubt = (
                _with_factor(size, best, found[best].size),
                doubt + 1 / found[best].freedom,
            )
            ways.remove(best)
        return size, 1 / doubt if doubt else math.inf

    @cached_property
    def _evened(self) -> Array:
        return np.asarray(self.residuals * np.sqrt(self.weights / self.freedom))

    @property
    def _ways(self) -> range:
        """Along each column, and along the fitted values."""
        return range(len(self.chunk.columns) + 1)

    @cached_property
    def _places(self) -> list[Indices]:
        ranks = [np.unique(x, return_inverse=True)[1] for x in (*self.chunk.columns, self.fitted)]
        return [each * _MOST_CELLS // max(each.max() + 1, _MOST_CELLS) for each in ranks]

    def _may_vary(self, way: int, squares: Array) -> bool:
        """Score tests on the first few waves in the rank, which spare most searches for a size."""
        places = self._places[way]
        angles = np.pi * (np.arange(places.max() + 1) + 0.5) / (places.max() + 1)
        waves = np.cos(np.outer(np.arange(1, _SCREENING_WAVES + 1), angles))
        excess = squares - squares.mean()
        scores = 2 * (waves @ np.bincount(places, excess)) ** 2
        counts = np.arange(1, scores.size + 1)
        return bool(
            (scores.cumsum() > (_PROMISING + _PRICE_OF_A_WAVE * counts) * (excess @ excess)).any()
        )

    def _cells(self, way: int, evened: Array, z: Array, tails: Tails) -> Cells:
        x, places = frozen([*self.chunk.columns, self.fitted][way]), self._places[way]
        sums, histogram = (
            np.zeros((places.max() + 1, sum_of.COLUMNS)),
            np.zeros(len(tails.influence)),
        )
        ones, none = frozen(np.ones(1)), np.zeros(x.size, bool)
        rows = places, x, ones, evened, ones, z, none
        sum_of.add_to_cells(*rows, 0.0, tails.influence, sums, histogram)
        means = (np.bincount(places, each) / sums[:, sum_of.COUNT] for each in (x, self.fitted))
        return Cells(next(means), next(means), sums.T, histogram, False, None)


def _with_factor(size: SurfaceSize, way: int, factor: Size) -> SurfaceSize:
    factor = factor.times(1 / factor.values.max())
    return SurfaceSize((*size.factors[:way], factor, *size.factors[way + 1 :]))


def _squared_distances(chunk: Chunk, widths: Array, centres: Array) -> Array:
    """Centres by rows."""
    gaps = zip(chunk.columns, centres.T, widths, strict=True)
    return np.asarray(sum(np.square((x - own[:, None]) / width) for x, own, width in gaps))
