"""Whether the rows are one table, or several blocks that must not be pooled unasked."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError, Option
from polytame.io.tables.cells.times import DAY
from polytame.io.tables.layout.body import Body
from polytame.io.tables.sources.source import Source

_POINTS_IN_A_CHUNK = 4000
_MOST_BREAKS = 1_000_000
_STEPS_TO_JUDGE_BY = 4
_ORDERED = 0.8  # the share of its travel that x must make good, which allows for jitter


class BlockFinder:
    """Follows x across the breaks in a table: any lines that give no x, unless they are skipped.

    A block starts at a break that holds a heading, or after which x starts again. Where x is in no
    order, it starts at a repeated header, or where y shows another curve.
    """

    def __init__(self, source: Source, is_curve: bool) -> None:
        self._source, self._is_curve, self._is_duration = source, is_curve, False
        self._points: list[NDArray[np.float64]] = []  # a sample of lines, with x, y and the group
        self._breaks = np.empty(0, np.int64)
        self._headings: list[int] = []
        self._remarks: list[int] = []
        self._partings: list[int] = []  # the breaks that are no rows of data
        self._headers: list[int] = []

    def add(self, body: Body, start: int, kept: NDArray[np.bool_], arrays: dict[str, Any]) -> None:
        """Note a chunk. The arrays have an entry for each line from `start` on."""
        if len(self._breaks) > _MOST_BREAKS:
            return
        self._headings += body.headings
        self._remarks += body.remarks
        self._headers += (line for line, why in body.left_out.items() if why == "repeated header")
        x = next(iter(arrays.values()))
        self._is_duration = x.dtype.kind == "m"
        is_break = kept & np.isnan(x)
        if self._headings:  # below one, x may be of another kind or stand in another column
            is_break[max(self._headings[0] - start, 0) :] = False
        blanks = {line for line, reason in body.left_out.items() if reason == "blank"}
        is_double_spaced = len(blanks) > 0.7 * np.count_nonzero(kept)
        parting = {*body.left_out, *body.remarks} - (blanks if is_double_spaced else set())
        is_break[np.fromiter(parting, np.int64) - start] = True
        self._partings += sorted(parting)
        is_point = kept & ~is_break
        edges = np.flatnonzero(is_point[1:] != is_point[:-1])
        evenly = np.linspace(0, len(x) - 1, _POINTS_IN_A_CHUNK, dtype=int)
        rows = np.unique(np.r_[evenly, edges, edges + 1])
        rows = rows[is_point[rows]]
        y, group = (arrays[key][rows] if key in arrays else 0 * rows for key in ("y", "by"))
        self._points.append(np.array([rows + start, x[rows].astype(float), y.astype(float), group]))
        self._breaks = np.r_[self._breaks, np.flatnonzero(is_break) + start]

    def check(self) -> None:
        """Refuse several blocks. Only for a curve does it matter that x starts again."""
        lines, x, y, groups = np.concatenate(self._points, axis=1)
        if not len(lines) or self._source.options.pool:
            return
        # A run is the rows between two breaks.
        firsts = np.flatnonzero(np.diff(np.searchsorted(self._breaks, lines), prepend=-1))
        lasts = np.r_[firsts[1:], len(lines)] - 1
        headed, named, parted = (
            np.diff(np.searchsorted(marks, lines[firsts])) > 0
            for marks in (self._headings, self._headers, self._partings)
        )
        differ = parted.any() and _curves_differ(x, y, np.searchsorted(self._partings, lines))
        again = _starts_again(x, firsts, lasts, named | parted & differ)
        again &= (np.diff(groups[firsts]) == 0) & self._is_curve
        if len(parts := np.flatnonzero(headed | again)):
            starts, ends = lines[firsts[np.r_[0, parts + 1]]], lines[lasts[np.r_[parts, -1]]]
            raise self._refusal(starts.astype(int), ends.astype(int), headed[parts[0]])
        steps = np.diff(x)
        falls = np.flatnonzero(steps < 0)
        is_clock = self._is_duration and self._is_curve and x.max() < DAY and not groups.any()
        if is_clock and len(falls) and steps[falls].max() < -DAY / 2 and steps.max() < DAY / 2:
            raise InputError(
                f"The times of day pass midnight near {self._source.unit} {lines[falls[0]] + 1:.0f}"
                ". Put a column of dates before them. If they are elapsed times, use --pool."
            )

    def _refusal(self, starts: NDArray[Any], ends: NDArray[Any], is_headed: bool) -> InputError:
        unit, given = self._source.unit, self._source.options.skip
        spans = ", ".join(f"{start}-{end}" for start, end in zip(starts[:5], ends, strict=False))
        skipped = f"{given}," if given else ""
        # A block with no heading of its own keeps that of the first, and loses its title.
        title = max([ends[0], *(line for line in self._remarks if line < starts[1])])
        second = f"1-{ends[0]}" if is_headed and title > ends[0] else f"{starts[0]}-{title}"
        second += f",{ends[1] + 1}-" if len(ends) > 2 else ""
        return InputError(
            f"{unit.capitalize()} {ends[0] + 1} parts two blocks of data. The file has them in "
            f"{unit}s {spans}{', ...' * (len(ends) > 5)}. Use ",
            Option("skip", f"{skipped}{ends[0] + 1}-", quote=""),
            " for the first block, ",
            Option("skip", skipped + second, quote=""),
            " for the second, or --pool to take them all as one table.",
        )


def _curves_differ(x: NDArray[Any], y: NDArray[Any], parts: NDArray[Any]) -> bool:
    """Whether y, along x, zigzags twice as much with the parts pooled as within each."""
    order = np.lexsort((x, parts))
    within = np.abs(np.diff(y[order]))[np.diff(parts[order]) == 0]
    pooled = np.abs(np.diff(y[np.argsort(x)]))
    within, pooled = within[~np.isnan(within)], pooled[~np.isnan(pooled)]
    enough = len(within) >= _STEPS_TO_JUDGE_BY * len(np.unique(parts)) and len(pooled) > 0
    return enough and bool(pooled.mean() > 2 * within.mean())


def _starts_again(x: NDArray[Any], firsts: NDArray[Any], lasts: NDArray[Any], apart: Any) -> Any:
    """For each run but the first, whether it goes back over an ordered x, or repeats the last.

    Where x has no order to go by, the runs flagged as `apart` start again.
    """
    steps = np.abs(np.diff(x, append=x[-1]))
    steps[lasts] = 0
    travel, advance = np.add.reduceat(steps, firsts), x[lasts] - x[firsts]
    is_ordered = np.abs(advance).sum() >= _ORDERED * travel.sum() and len(x) > 2 * len(firsts)
    direction = np.sign(np.where(advance, advance, advance.sum()))[:-1]
    seconds = np.minimum(firsts + 1, lasts)  # one stray row does not start a block
    retreat = ((x[lasts[:-1]] - x[[seconds[1:], lasts[1:]]]) * direction).max(axis=0)
    jitter = np.maximum(travel - np.abs(advance), 0)[:-1]
    repeats = (np.diff([x[firsts], x[lasts], travel]) == 0).all(axis=0)
    repeats &= 2 * repeats.sum() >= len(repeats)  # among many runs, a few match by chance
    return ((retreat > jitter if is_ordered else apart) | repeats) & (travel[1:] > 0)
