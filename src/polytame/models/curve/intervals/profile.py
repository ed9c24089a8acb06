"""A curve and its band, tabulated so finely that each crossing can be bracketed."""

import functools
from dataclasses import dataclass

import numpy as np

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.errors import InputError, Option
from polytame.kernels.solvers.crossings import last_outside
from polytame.models.curve.intervals import windows
from polytame.models.curve.intervals.envelope import Envelope
from polytame.models.curve.intervals.scatter import Scatter
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.state import Curve
from polytame.polynomial import brackets


@dataclass(frozen=True, eq=False)
class Profile:
    """The curve is monotone between neighbouring `nodes`, and x is sought among `nodes[sought]`.

    `reaches` has a row for how far the envelope goes below the `values`, and one for above. `ends`
    are the limits of an interval that runs off the nodes.
    """

    envelope: Envelope
    nodes: Array
    values: Array
    reaches: Array
    sought: slice
    ends: Domain

    @classmethod
    @functools.lru_cache(maxsize=4)  # readings often come one at a time
    def of(cls, curve: Curve, width: float, sought: Domain, ends: Domain) -> "Profile":
        envelope = Envelope.of(curve, width)
        with np.errstate(over="ignore", invalid="ignore"):
            nodes = np.union1d(envelope.nodes, sought)
            nodes = nodes[(nodes >= ends[0]) & (nodes <= ends[1])]
            values = envelope.part.bounded_values(nodes)
            reaches = np.array(envelope.reaches(nodes, values))
            # There must be room for differences.
            finite = np.isfinite(4 * (np.abs(values) + reaches.max(axis=0)))
        nodes, values, reaches = nodes[finite], values[finite], reaches[:, finite]
        span = slice(nodes.searchsorted(sought[0]), nodes.searchsorted(sought[1], "right"))
        if span.stop - span.start < 2:
            raise InputError(
                Option("within"), " is too far from the domain to search. Give a nearer range."
            )
        return cls(envelope, nodes, values, reaches, span, ends)

    @property
    def part(self) -> Derivative:
        return self.envelope.part

    @functools.cached_property
    def continued(self) -> slice:
        """The sought nodes, and those beyond them for as long as the curve keeps its direction.

        A bridge to the controls is no guess, so it counts whichever way it goes.
        """
        trend, start, stop = np.sign(np.diff(self.values)), self.sought.start, self.sought.stop

        def run(steps: Array) -> int:
            return int(np.append(steps[1:] * steps[0] > 0, False).argmin())

        first = 0 if self.part.curve.function.bridge else start - run(trend[start::-1])
        return slice(first, stop + run(trend[stop - 2 :]))

    def roots(self, y: Array, span: slice) -> tuple[Array, np.ndarray]:
        """The first x in the span at which the curve equals each y, and how many there are."""
        nodes, values = self.nodes[span], self.values[span]
        reached = np.clip(y, values.min(), values.max())
        rounding = 16 * EPSILON * np.abs(self.part.curve.polynomial.coefficients).max()
        y = np.where(np.abs(reached - y) <= rounding, reached, y)
        counts, roots = _crossing_counts(values, y), np.full(y.size, np.nan)
        y = y[found := counts > 0]
        after = np.maximum(_first_reaching(values, values, y), 1)
        roots[found] = self._solved(y, nodes[after - 1], nodes[after])
        return roots, counts

    def all_roots(self, y: float, span: slice) -> Array:
        nodes, signs = self.nodes[span], np.sign(self.values[span] - y)
        before = np.flatnonzero(signs[:-1] * signs[1:] < 0)
        between = self._solved(np.full(before.size, y), nodes[before], nodes[before + 1])
        return np.union1d(between, nodes[signs == 0])

    def limits(self, y: Array, scatter: Scatter, roots: Array) -> Array:
        """A row of lower and one of upper limits of the x at which the band holds each y.

        They take in every such x in the domain, and beyond it stop where the band lets go.
        """
        sizes = np.broadcast_to(scatter.reading.size(self.nodes, self.values), self.nodes.shape)
        outer, inner = np.hstack([self._bracket(way, y, scatter, sizes, roots) for way in (1, -1)])
        limits, bounded = np.repeat(self.ends, y.size), np.flatnonzero(~np.isnan(outer))
        y, scatter = y[bounded % y.size], scatter.taking(bounded % y.size)
        roots = roots[bounded % roots.size]
        is_above = y > self.values[self.nodes.searchsorted(outer[bounded])]

        def gap(x: Array, rows: np.ndarray) -> Array:
            values = self.part.bounded_values(x)
            lower, upper = scatter.taking(rows).limits(x, values, *self.envelope.reaches(x, values))
            gaps = np.where(is_above[rows], y[rows] - upper, lower - y[rows])
            # A jump passes over y, though the band on either side of it may not hold y.
            return np.asarray(np.where(x == roots[rows], np.minimum(gaps, 0.0), gaps))

        with np.errstate(over="ignore", invalid="ignore"):
            limits[bounded] = brackets.solve(gap, outer[bounded], inner[bounded])
        windows.widen_limits(self.part.frame, limits.reshape(2, -1), self.ends)
        return limits.reshape(2, -1)

    def _bracket(self, way: int, y: Array, scatter: Scatter, sizes: Array, roots: Array) -> Array:
        """The x just outside each lower limit, or NaN if it is open, and the x just inside.

        With `way` = -1 all is mirrored, which gives the upper limits.
        """
        nodes, band = way * self.nodes[::way], np.vstack([self.values, self.reaches, sizes])
        band = frozen(band[:, ::way])
        readings = np.array(np.broadcast_arrays(y, scatter.median, scatter.below, scatter.above))
        start = self.sought.start if way == 1 else nodes.size - self.sought.stop
        # Far enough out, a band holds any y. That must not undo what the rows rule out.
        start = max(start, int(nodes.searchsorted(way * self.part.frame.domain[::way][0])))
        stops = nodes.searchsorted(way * roots)
        values, below, above, sizes = band[:, start:]
        shift, down, up = np.abs(readings[1:]).max(axis=1, initial=0.0)[:, None] * sizes
        widest = values - shift - np.hypot(below, down), values + shift + np.hypot(above, up)
        starts = np.minimum(start + _first_reaching(*widest, y), stops)
        outer = last_outside(band, readings, starts, stops)
        nodes = np.append(nodes, np.nan)
        return np.array([way * nodes[outer], way * np.fmin(nodes[outer + 1], way * roots)])

    def _solved(self, y: Array, low: Array, high: Array) -> Array:
        roots = brackets.solve(lambda x, rows: self.part.bounded_values(x) - y[rows], low, high)
        if (at := np.flatnonzero(np.nextafter(low, high) == high)).size:  # the two sides of a jump
            roots[at] = np.where(self.part.bounded_values(high[at]) == y[at], high[at], low[at])
        return roots


def _first_reaching(lower: Array, upper: Array, y: Array) -> np.ndarray:
    """The first index by which `lower` has been down to each y, and `upper` up to it."""
    rising, falling = np.maximum.accumulate(upper), np.maximum.accumulate(-lower)
    return np.asarray(np.maximum(rising.searchsorted(y), falling.searchsorted(-y)))


def _crossing_counts(values: Array, y: Array) -> np.ndarray:
    """How often the path through `values` meets each y. A level path does so twice or never."""
    moves = np.flatnonzero(steps := np.sign(np.diff(values)))
    if not moves.size:
        return np.asarray(2 * (y == values[0]))
    turns = values[moves[1:][np.diff(steps[moves]) != 0]]
    corners = np.concatenate([values[:1], turns, values[-1:]])
    lows, highs = np.sort(np.sort([corners[:-1], corners[1:]], axis=0))
    turns.sort()
    shared = turns.searchsorted(y, "right") - turns.searchsorted(y)
    return np.asarray(lows.searchsorted(y, "right") - highs.searchsorted(y) - shared)
