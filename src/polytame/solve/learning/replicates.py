"""Pure error: the scatter among rows of equal x, which no error of the curve adds to.

Where the noise spans decades, a first curve misses the quietest rows by far more than their noise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytame.arrays import Array, Indices, frozen
from polytame.kernels.passes import cells as sum_of
from polytame.noise.tails import Tails

# With more cells the curve's error is small, and the cells' means may have a noise of their own.
_MOST_CELLS, _MOST_CELLS_A_ROW = 24, 0.6
_OF_THE_SIZE = np.array([sum_of.FREEDOM, sum_of.ROBUST_SQUARES, sum_of.LOG_SQUARES])


def are_replicated(counts: np.ndarray) -> bool:
    """Whether cells of so many rows are few, and hold about a duplicate each or more."""
    return bool(counts.size <= min(_MOST_CELLS, _MOST_CELLS_A_ROW * counts.sum()))


@dataclass(frozen=True, eq=False)
class Replicates:
    """Sorted rows and the cell of each. A cell `starts` with its middle row."""

    x: Array
    y: Array
    cells: Indices
    starts: Indices
    step: float

    def put_pure_error(
        self, sums: Array, weights: Array, z: Array, sds: Array, tails: Tails
    ) -> None:
        """Replace the sums that give the size, in each cell that has a row to spare.

        Slips have no weight, `z` are the residuals from the curve, and `sds` standardised them.
        """
        cells, y = self.cells, self.y
        totals = np.bincount(cells, weights) + 1e-300
        freedom = frozen(np.maximum(1 - weights / totals[cells], 0.0) * (weights > 0))
        deviations = y - (np.bincount(cells, weights * y) / totals)[cells]
        # Readings that are equal only by rounding do not show that there is no noise.
        deviations = np.hypot(deviations, self._resolution * np.sqrt(freedom / 12))
        pure, is_spared = np.zeros(sums.shape), np.zeros(y.size, bool)
        rows = cells, self.x, frozen(weights), deviations, freedom, z, is_spared
        sum_of.add_to_cells(*rows, self.step, tails.influence, pure, np.zeros(len(tails.influence)))

        # Logarithms are for when the slips are not yet known, so they start from the middle row.
        middles = self.starts[cells]
        differences = np.hypot(y - y[middles], self._resolution / 2) / np.hypot(sds, sds[middles])
        logs = sum_of.log_squares(differences)
        logs[self.starts] = 0.0
        pure[:, sum_of.LOG_SQUARES] = np.bincount(cells, logs)

        has_spare = np.ix_(np.flatnonzero(pure[:, sum_of.FREEDOM] > 0.25), _OF_THE_SIZE)
        sums[has_spare] = pure[has_spare]

    @cached_property
    def _resolution(self) -> float:
        return float(np.diff(np.unique(self.y)).min(initial=np.ptp(self.y)))
