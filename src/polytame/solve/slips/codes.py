"""Codes for a missing value, such as −9999 or 99: a value of y that repeats, far from all others.

They are left out before anything is fitted, since no share or run of them is noise or curve.
Neither the digits of a value nor its sign are a clue, as the units of y must not matter.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.kernels.passes.cells import cells_along
from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows
from polytame.rows.extremes import VALUES_AT_AN_END, Extremes
from polytame.rows.rows import added
from polytame.solve.slips.leaving import solve_without
from polytame.solve.slips.misprints import ROUNDING
from polytame.solve.solution import Solution

# Distances from the other values, in their span. The more a value looks like something else, the
# farther it must be: scattered rows; a stretch or one row; a majority, a pulse or a first plateau.
_FAR, _VERY_FAR, _OUT_OF_SCALE = 5.0, 10.0, 300.0
_FEWEST_OTHERS = 8
_BINS = 2048
_SCATTERED = 0.25  # the share of a value's rows that have ordinary rows on both sides
_FLANK = 0.1  # of the span of the other values


def solve_without_codes(rows: CurveRows, solve: Callable[[CurveRows], Solution]) -> Solution:
    """The solution for the other rows, with the coded ones among its outliers."""
    assert rows.extremes is not None
    cuts = cuts_among(rows.extremes, rows.count, rows.copies or 1.0, rows.is_discrete)
    cut = next((cut for cut in cuts if cut.parts_codes(rows)), None)
    if cut is None:
        return solve(rows)
    # Under normal noise, each ordinary row would pay for a variance so much larger.
    log_odds = rows.count / 2 * math.log(min(cut.distance, _OUT_OF_SCALE))
    solve_others = functools.partial(solve_without_codes, solve=solve)
    return solve_without(cut.is_outside, log_odds, rows, solve_others)


@dataclass(frozen=True)
class Cut:
    """The ordinary values run from `low` to `high`. The others lie `distance` times as far out.

    `flanks` are those of the two limits that face such values and stand out from the rest.
    """

    low: float
    high: float
    distance: float
    flanks: tuple[float, ...]

    def is_outside(self, chunk: Chunk) -> np.ndarray:
        return np.asarray((chunk.y < self.low) | (chunk.y > self.high))

    def parts_codes(self, rows: CurveRows) -> bool:
        """Whether the rows outside are codes, and not a state of the signal, by their places."""
        sums = rows.chunks.reduce(functools.partial(self._sums, rows.domain), added)
        outside, inside, flanks, totals, squares = sums[:, sums[0] + sums[1] > 0]
        is_ordinary = np.pad(inside > outside, 1, "reflect")
        is_amid = is_ordinary[1:-1] | (is_ordinary[:-2] & is_ordinary[2:])
        if outside @ is_amid > _SCATTERED * outside.sum():
            return True
        # Stretches are numbered by the bins before them that hold anything beyond the flanks.
        stretches = np.cumsum(inside > flanks)
        adjoining = stretches[outside > 0, None] + [-1, 0, 1]
        if flanks.any() and np.isin(stretches[flanks > 0], adjoining).all():
            return False  # the top of a peak or of a staircase
        is_enclosed = is_ordinary[1] and is_ordinary[-2]
        has_curve = is_enclosed and not are_level(inside, totals, squares)
        return self.distance > (_VERY_FAR if has_curve else _OUT_OF_SCALE)

    def _sums(self, domain: Domain, chunk: Chunk) -> Array:
        """In each bin along x: the rows outside, inside and on a flank, and the inside's y, y²."""
        bins, is_outside = cells_along(frozen(chunk.x), domain, _BINS), self.is_outside(chunk)
        y = (np.where(is_outside, self.low, chunk.y) - self.low) / (self.high - self.low)
        columns = is_outside, ~is_outside, np.isin(chunk.y, self.flanks), y, y * y
        return np.array([np.bincount(bins, column, _BINS) for column in columns])


def cuts_among(
    extremes: Extremes, rows: int, copies: float, is_discrete: bool, single: float = math.inf
) -> Iterator[Cut]:
    """The ways to part some far values from the rest, fewest first. Ordinary rows have none.

    `single` is how far out a value must lie that does not repeat.
    """
    values, counts = (each.tolist() for each in extremes)
    spans = [b - a for a, b in itertools.pairwise(values)]
    if len(values) == 2 * VALUES_AT_AN_END and max(spans) == spans[VALUES_AT_AN_END - 1]:
        return  # no gap is as wide as the values in the middle
    repeat = [count > 1.5 * copies for count in counts]
    for below, above in sorted(itertools.product(range(VALUES_AT_AN_END - 1), repeat=2), key=sum):
        first, last = below, len(values) - 1 - above
        if below + above == 0 or first >= last:
            continue
        low, high, others = values[first], values[last], slice(first, last + 1)
        # Each end that is cut, as the places of its last ordinary value, the next, and the far one.
        ends = [(first, first + 1, first - 1)] * (below > 0)
        ends += [(last, last - 1, last + 1)] * (above > 0)
        span, outside = high - low, sum(counts) - sum(counts[others])
        if span <= ROUNDING * max(-low, high) or rows - outside < _FEWEST_OTHERS:
            continue
        distance = min(abs(values[far] - values[end]) for end, _, far in ends) / span
        if sum(repeat) > sum(repeat[others]):
            needed = _FAR if 2 * outside < rows else _OUT_OF_SCALE
        else:
            # Nothing else would discount one row among counts or answers. A long tail has no ties.
            is_closed = all(repeat[end] or repeat[inner] for end, inner, _ in ends)
            needed = _VERY_FAR if is_discrete and is_closed else single
        if distance > needed:
            flanks = (values[e] for e, i, _ in ends if abs(values[e] - values[i]) > _FLANK * span)
            yield Cut(low, high, distance, tuple(flanks))


def are_level(counts: Array, totals: Array, squares: Array) -> bool:
    """Whether the rows of these bins differ as much from their neighbours as from their mean."""
    counts, totals, squares = (each[counts > 0] for each in (counts, totals, squares))
    whole = squares.sum() - totals.sum() ** 2 / counts.sum()
    pairs, pair_totals = counts[1:] + counts[:-1], totals[1:] + totals[:-1]
    local = (squares[1:] + squares[:-1] - pair_totals**2 / pairs).sum()
    return bool(2 * local * (counts.sum() - 1) >= whole * (pairs - 1).sum())
