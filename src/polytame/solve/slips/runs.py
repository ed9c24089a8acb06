"""Runs of slips that their values give away: a stuck reading, or another unit.

Any other run of three or more rows may be a peak or a pulse, and is left to the curve.
"""

import math
from collections.abc import Iterator

import numpy as np

from polytame.arrays import Array, Indices
from polytame.solve.learning.noiseless import OrderedRows
from polytame.solve.pieces.search.series import Series
from polytame.solve.slips.codes import are_level
from polytame.solve.slips.evidence import Neighbourhood, log_total
from polytame.solve.slips.leaps import log_odds_of_a_leap

_SHORTEST, _FEWEST_OTHERS, _FLANK = 3, 8, 12  # cells
_MOST_TRIED = 20  # runs of each kind, longest first
_LONGEST = 0.1  # a share of the rows: a longer spell is real
_MOST_SPELLS = 2  # a value that returns more often is a state of the signal, such as off
_CHANCE = 0.01  # that noise repeats a value so many times, anywhere
_STUCK_LOG_ODDS = 2.0  # that a row of a repeated value is a slip, over those of any other
_ABRUPT = 2.0
_CALM = 0.25  # decades by which a step may miss a power of ten
_PULSE_ODDS = np.log([10.0, 3.0, 3.0])  # against a slip: added, multiplied, or of any shape


def stuck(series: Series) -> np.ndarray:
    """One value, within a curve that is noisy and not level, and cut off from it."""
    y, found = series.y, np.zeros(series.y.size, bool)
    is_repeat = (y[1:] == y[:-1]) & (series.within[1:] + series.within[:-1] == 0)
    if np.count_nonzero(is_repeat) < _SHORTEST - 1:
        return found
    starts, stops = runs_of(is_repeat)
    for index in np.argsort(starts - stops, kind="stable")[:_MOST_TRIED]:
        first, last = starts[index], stops[index]
        is_other = y != y[first]
        ties = np.count_nonzero(is_repeat & is_other[1:]) / y.size
        if last - first < _SHORTEST - 1 or y.size * ties ** (last - first) > _CHANCE:
            break
        is_a_state = np.count_nonzero(y[starts] == y[first]) > _MOST_SPELLS
        if _is_brief(int(np.count_nonzero(~is_other)), y.size) and not is_a_state:
            found[_cut_off(series, np.flatnonzero(is_other & ~found), first, last)] = True
    if not found.any() or np.count_nonzero(~found) < _FEWEST_OTHERS:
        return found & False
    others = series.taking(~found)
    return found & (not (_is_level(others) or OrderedRows(others.x, others.y, 0.0).are_smooth))


def _cut_off(series: Series, others: Indices, first: int, last: int) -> slice:
    """Those of a run of one value that are slips, by whether the curve leads up to its ends."""
    y, roots = series.y, np.sqrt(series.weights)
    sides = others[others < first][-2 * _FLANK :], others[others > last][: 2 * _FLANK]
    if not (sides[0].size and sides[1].size):
        return slice(0)
    near, points = np.concatenate(sides), series.x[:, None]
    is_cut = [
        _is_abrupt(y[row], y[side])
        and log_odds_of_a_leap(points, y, roots, near, row) < _STUCK_LOG_ODDS
        for row, side in ((first, sides[0][::-1]), (last, sides[1]))
    ]
    if all(is_cut):
        return slice(first, last + 1)
    # A reading that was held lies on the way from one side to the other, as no clipped peak does.
    before, after = y[sides[0][-_SHORTEST:]].mean(), y[sides[1][:_SHORTEST]].mean()
    if any(is_cut) and (y[first] - before) * (after - y[first]) > 0:
        return slice(first + is_cut[1], last + is_cut[1])
    return slice(0)


def _is_abrupt(value: float, beside: Array) -> bool:
    """Whether the step to this value outgrows those beside it, as no step to a clipped one does."""
    steps = np.abs(np.diff(beside[: _SHORTEST + 1], prepend=value))
    return bool(steps[0] > _ABRUPT * steps[1:].max(initial=0.0))


def in_another_unit(series: Series) -> np.ndarray:
    """A few rows that are a power of ten times the curve of those around them."""
    found = np.zeros(series.y.size, bool)
    for start, decades in _stretches(series.y):
        values, counts = np.unique(decades, return_counts=True)
        decades = decades - values[counts.argmax()]
        stretch = series.taking(slice(start, stop := start + decades.size))
        is_usual = decades == 0
        if counts.max() < _FEWEST_OTHERS or not _is_brief(decades.size - counts.max(), found.size):
            continue
        for power in values[counts >= _SHORTEST] - values[counts.argmax()]:
            is_odd = decades == power
            if not power or is_odd[0] or is_odd[-1]:  # a change that lasts is a step
                continue
            edges = np.flatnonzero(np.diff(is_odd))
            distances = np.arange(decades.size)[:, None] - 0.5 - edges[[0, edges.size // 2, -1]]
            near = (np.abs(distances).min(axis=1) < _FLANK) & (is_odd | is_usual)
            if _log_odds_of_a_unit(stretch.taking(near), is_odd[near], 10.0**power) > 0:
                found[start:stop] |= is_odd
    return found


def _stretches(y: Array) -> Iterator[tuple[int, Array]]:
    """Where each step is near a power of ten, and some are not near 1: the start, and the decade
    that each cell has reached."""
    with np.errstate(all="ignore"):
        steps = np.log10(y[1:] / y[:-1])
        powers = np.rint(steps)
        is_calm = np.abs(steps - powers) < _CALM
    if not powers[is_calm].any():
        return
    starts, stops = runs_of(is_calm)
    crossings = np.append(0, np.cumsum(is_calm & (powers != 0)))
    lengths = (stops - starts + 1) * (crossings[stops] > crossings[starts])
    for index in np.argsort(-lengths, kind="stable")[:_MOST_TRIED]:
        if lengths[index] >= _SHORTEST + _FEWEST_OTHERS:
            yield starts[index], np.append(0.0, np.cumsum(powers[starts[index] : stops[index]]))


def _log_odds_of_a_unit(near: Series, is_odd: np.ndarray, factor: float) -> float:
    """Against a pulse. Another unit scales the slope and the noise too, and by just that factor."""
    if not np.ptp(near.y[is_odd]) or np.count_nonzero(~is_odd) < _FEWEST_OTHERS / 2 + 1:
        return -math.inf
    points, roots = near.x[:, None] / 2, np.sqrt(near.weights / near.weights.mean())
    y = (near.y / np.abs(near.y[~is_odd]).mean())[:, None]
    mended, pulse = np.where(is_odd[:, None], y / factor, y), 1.0 * is_odd[:, None]
    jacobian = -np.count_nonzero(is_odd) * math.log(factor)
    around, outside = Neighbourhood(points, roots), Neighbourhood(points[~is_odd], roots[~is_odd])
    as_slips = around.log_evidence(mended, 0 * pulse) + jacobian
    as_pulses = [
        around.log_evidence(y, pulse * max(factor, 1.0)),
        around.log_evidence(mended, pulse) + jacobian,
        outside.log_evidence(y[~is_odd], pulse[~is_odd]) - np.log(np.abs(y[is_odd])).sum(),
    ]
    return as_slips - log_total(as_pulses + _PULSE_ODDS)


def _is_brief(cells: int, of: int) -> bool:
    return bool(cells <= max(_LONGEST * of, _SHORTEST + 1))


def _is_level(series: Series) -> bool:
    y = (series.y - series.y.mean()) / (np.ptp(series.y) or 1.0)
    return are_level(np.ones(y.size), y, y * y)


def runs_of(is_in: np.ndarray) -> tuple[Indices, Indices]:
    """The start and stop of each."""
    edges = np.flatnonzero(np.diff(is_in, prepend=False, append=False))
    return edges[::2], edges[1::2]
