"""Binary segmentation into polynomials of low degree, by a penalised sum of squares."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, frozen
from polytame.kernels.solvers.segments import leading_costs, residuals_about, scan_statistic
from polytame.solve.pieces.search.descent import descended

TERM_PRICE = 6.0
_SHORTEST = 2  # cells in a segment
_LEAST_GAIN = 1e-6
_LONG_RUN = (500, 4_000)  # cells, over which a run comes to count as long


class Segmentation(NamedTuple):
    """`edges` run from 0 to the number of cells. Residuals are in units of the noise's SD."""

    edges: list[int]
    residuals: Array
    terms: int
    cost: float


def cut_price(cells: int) -> float:
    return math.log(cells) + 2


@dataclass(eq=False)
class Segmenter:
    """The errors of y times `roots` are a first-order autoregression of variance 1."""

    u: Array
    y: Array
    roots: Array
    correlation: float

    def __post_init__(self) -> None:
        self._price = cut_price(self.y.size)
        self._forward = frozen(self.u), frozen(self.y), frozen(self.roots)
        self._backward = tuple(frozen(column[::-1]) for column in self._forward)
        # A sweep from one place serves every shorter run from there, so the longest is kept.
        self._from: dict[int, Array] = {}
        self._to: dict[int, Array] = {}
        self._fits: dict[tuple[int, int], Array] = {}

    def segmented(self, fixed: Sequence[int]) -> Segmentation:
        """The edges `fixed` stay, and u may start afresh at each."""
        edges = [0]
        for start, stop in itertools.pairwise(fixed):
            edges += descended([start, *self._cuts(start, stop), stop], self._best_move)[1:]
        runs = list(itertools.pairwise(edges))
        residuals = np.concatenate([self._residuals(*run) for run in runs])
        cost = sum(self._leading(*run)[-1] for run in runs) + self._price * (len(runs) - 1)
        return Segmentation(edges, residuals, sum(self._fits[run].size for run in runs), cost)

    def _cuts(self, start: int, stop: int) -> list[int]:
        """More than are needed, since a peak pays for its cuts only once it has them both."""
        if stop - start < 2 * _SHORTEST:
            return []
        residuals, costs = self._residuals(start, stop), self._split_costs(start, stop)
        pays = costs.min() + self._price < self._leading(start, stop)[-1]
        # In a long run, noise alone has a window that is worth one cut, so it must be worth both.
        needed = self._price * np.interp(stop - start, _LONG_RUN, (1.0, 2.0))
        if not pays and scan_statistic(residuals, self.correlation) < needed:
            return []
        margin = costs.size // 5  # cuts near the middle keep the recursion shallow
        cut = start + _SHORTEST + margin + int(costs[margin : costs.size - margin].argmin())
        return [*self._cuts(start, cut), cut, *self._cuts(cut, stop)]

    def _best_move(self, start: int, cut: int, stop: int) -> tuple[float, int | None]:
        costs = self._split_costs(start, stop) + self._price
        best, whole = int(costs.argmin()), self._leading(start, stop)[-1]
        now = costs[cut - start - _SHORTEST]
        if whole < costs[best]:
            return now - whole, None
        return now * (1 - 1e-9) - costs[best] - _LEAST_GAIN, start + _SHORTEST + best

    def _split_costs(self, start: int, stop: int) -> Array:
        """Of each cut that leaves both segments long enough."""
        inner = slice(_SHORTEST - 1, -_SHORTEST)
        return np.asarray(
            self._leading(start, stop)[inner] + self._trailing(start, stop)[inner][::-1]
        )

    def _leading(self, start: int, stop: int) -> Array:
        if start not in self._from or self._from[start].size < stop - start:
            self._sweep(start, stop)
        return self._from[start][: stop - start]

    def _trailing(self, start: int, stop: int) -> Array:
        if stop not in self._to or self._to[stop].size < stop - start:
            run = slice(self.y.size - stop, self.y.size - start)
            u, y, roots = (column[run] for column in self._backward)
            self._to[stop] = leading_costs(u, y, roots, self.correlation, TERM_PRICE)[0]
        return self._to[stop][: stop - start]

    def _sweep(self, start: int, stop: int) -> None:
        u, y, roots = (column[start:stop] for column in self._forward)
        costs, self._fits[start, stop] = leading_costs(u, y, roots, self.correlation, TERM_PRICE)
        self._from[start] = max(costs, self._from.get(start, costs), key=len)

    def _residuals(self, start: int, stop: int) -> Array:
        if (start, stop) not in self._fits:
            self._sweep(start, stop)
        u, y, roots = (column[start:stop] for column in self._forward)
        return residuals_about(u, y, roots, self._fits[start, stop])
