"""The rank scale of a column of numbers.

Effects are smooth on this scale. By plain ranks, the gaps beside a heaped value would take all of
its mass, and any trend would cross them in two steps. So a heap is spread over its neighbourhood,
and a gap only gets that length back where the rows show a step.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polytame.arrays import Array, Indices

_RANK_SHARE = 0.7  # of the rank scale; the rest is the column's own
_LARGEST_SHARE = 0.1  # that one value counts for, so that a common zero leaves room for the others
_MOST_KNOTS = 128
_LEAST_STEP = 0.003  # of the scale; no polynomial of ours would follow a shorter one
_STEP_ROOM = 4.0  # the length that a step gets, over what plain ranks would add
_MOST_ROOM = 0.1  # of the scale


@dataclass(frozen=True, eq=False)
class Spacing:
    """The lengths of the gaps between rising `values`, each of which is held by some `rows`."""

    values: Array
    rows: Array

    @cached_property
    def masses(self) -> Array:
        """The rows that each value counts for."""
        most = max(_LARGEST_SHARE, 1 / self.rows.size) * float(self.rows.sum())
        return np.minimum(self.rows, most)

    @cached_property
    def steep_gaps(self) -> Indices:
        """Those at which plain ranks would make a step. Gap i lies above value i."""
        return np.flatnonzero(self._withheld > np.maximum(_LEAST_STEP, self._smooth / 2))

    def scale(self, steps: Array | float = 0.0) -> tuple[Array, Array]:
        """Knots, and their ranks from 0 to 1. `steps` is the belief in one at each steep gap."""
        if self.values.size == 1:
            return self.values, np.zeros(1)
        lengths, gaps = self._smooth.copy(), self.steep_gaps
        lengths[gaps] += steps * np.minimum(_STEP_ROOM * self._withheld[gaps], _MOST_ROOM)
        ranks = np.r_[0.0, np.cumsum(lengths)]
        picks = evenly(ranks, int(np.clip(np.sqrt(self.rows.sum()), 4, _MOST_KNOTS)))
        opened = gaps[np.broadcast_to(steps, gaps.shape) > 0]
        picks = np.unique(np.r_[picks, opened, opened + 1])
        return self.values[picks], ranks[picks] / ranks[-1]

    @cached_property
    def _smooth(self) -> Array:
        heaps = np.maximum(self.masses - max(self.masses.sum() / (2 * _MOST_KNOTS), 1.0), 0.0)
        return self._blended(_halved(self.masses - heaps) + self._spread(heaps))

    @cached_property
    def _withheld(self) -> Array:
        return self._blended(_halved(self.masses)) - self._smooth

    def _blended(self, masses: Array) -> Array:
        widths = np.diff(0.5 * self.values)
        own = widths / widths.sum()
        return np.asarray(_RANK_SHARE * masses / masses.sum() + (1 - _RANK_SHARE) * own)

    def _spread(self, heaps: Array) -> Array:
        """Each half of a heap, laid evenly on its side, about as far as it takes to pass as much
        other mass as the heap's own (a nearest-neighbour bandwidth)."""
        x, below, at = 0.25 * self.values, np.cumsum(self.masses), np.flatnonzero(heaps)
        first = below.searchsorted(below[at] - self.masses[at] - heaps[at], "right")
        last = np.minimum(below.searchsorted(below[at] + heaps[at]), x.size - 1)
        sides = np.maximum((first < at).astype(float) + (last > at), 1.0)
        reach = (x[last] - x[first]) / sides
        spread = np.zeros(x.size - 1)
        for low, high in ((-reach, 0.0), (0.0, reach)):
            covered = np.diff(np.clip((x[:, None] - x[at]), low, high), axis=0)
            totals = covered.sum(axis=0)
            spread += (covered / np.where(totals > 0, totals, 1.0)) @ (heaps[at] / 2)
        return spread


def evenly(rising: Array, count: int) -> Indices:
    """The indices of about `count` evenly spread values, both ends and both sides of any gap."""
    steps = np.floor((rising - rising[0]) * ((count - 1) / (rising[-1] - rising[0])))
    rises = np.diff(steps)
    return np.flatnonzero(np.concatenate([[True], (rises[:-1] > 0) | (rises[1:] > 1), [True]]))


def _halved(masses: Array) -> Array:
    """Each gap takes half the mass of the value on either side."""
    return (masses[:-1] + masses[1:]) / 2
