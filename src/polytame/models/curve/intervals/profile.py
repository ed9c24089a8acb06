"""A curve and its band, tabulated so finely that each crossing can be bracketed."""

import functools
from dataclasses import dataclass

import numpy as np

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.errors import InputError, Option
from polytame.functions.axis import UNIT_SECONDS
from polytame.models.curve.intervals.uncertainty import Derivative, total_error
from polytame.models.curve.state import Curve
from polytame.polynomial import brackets

_OUTWARD = np.geomspace(1e-5, 1e12, 340)  # half-widths past an end; farther counts as infinite
_LARGEST_LOG, _LONGEST_SECONDS = 700.0, 4e12  # what float64 and datetime64 can answer with


@dataclass(frozen=True, eq=False)
class Profile:
    """The curve is monotone between neighbouring `nodes`, and x is sought among `nodes[sought]`.

    The band is values ± √(reach² + scatter²), for a reading's own scatter. `ends` are the limits
    of an interval that runs off the nodes.
    """

    part: Derivative
    width: float  # the band's half-width where the variance is 1
    nodes: Array
    values: Array
    reach: Array
    sought: slice
    ends: Domain

    @classmethod
    @functools.lru_cache(maxsize=4)  # readings often come one at a time
    def of(cls, curve: Curve, width: float, sought: Domain, ends: Domain) -> "Profile":
        part = Derivative.of(curve)
        with np.errstate(over="ignore", invalid="ignore"):
            nodes = np.concatenate([part.grid(), _outer_nodes(curve), sought])
            nodes = np.unique(nodes[(nodes >= ends[0]) & (nodes <= ends[1])])
            values, reach = _clipped(part, nodes), width * np.sqrt(part.variances(nodes))
            finite = np.isfinite(4 * (np.abs(values) + reach))  # with room for differences
        nodes, values, reach = nodes[finite], values[finite], reach[finite]
        span = slice(nodes.searchsorted(sought[0]), nodes.searchsorted(sought[1], "right"))
        if span.stop - span.start < 2:
            raise InputError(
                Option("within"), " is too far from the domain to search. Give a nearer range."
            )
        return cls(part, width, nodes, values, reach, span, ends)

    @functools.cached_property
    def continued(self) -> slice:
        """The sought nodes, and those beyond them for as long as the curve keeps its direction."""
        trend, start, stop = np.sign(np.diff(self.values)), self.sought.start, self.sought.stop

        def run(steps: Array) -> int:
            return int(np.append(steps[1:] * steps[0] > 0, False).argmin())

        return slice(start - run(trend[start::-1]), stop + run(trend[stop - 2 :]))

    def roots(self, y: Array, span: slice) -> tuple[Array, np.ndarray]:
        """The first x in the span at which the curve equals each y, and how many there are."""
        nodes, values = self.nodes[span], self.values[span]
        reached = np.clip(y, values.min(), values.max())
        rounding = 16 * EPSILON * np.abs(self.part.coefficients).max()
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

    def limits(self, y: Array, scatter: Array, roots: Array) -> Array:
        """A row of lower and one of upper limits of the x at which the band holds each y.

        They take in every such x that is sought, and beyond those stop where the band lets go.
        """
        outer, inner = np.hstack([self._bracket(way, y, scatter, roots) for way in (1, -1)])
        limits, bounded = np.repeat(self.ends, y.size), np.flatnonzero(~np.isnan(outer))
        y, scatter = (np.concatenate([each, each])[bounded] for each in (y, scatter))

        def gap(x: Array, rows: np.ndarray) -> Array:
            half_width = total_error(self.part.variances(x), self.width, scatter[rows])
            return np.asarray(np.abs(y[rows] - _clipped(self.part, x)) - half_width)

        limits[bounded] = brackets.solve(gap, outer[bounded], inner[bounded])
        return limits.reshape(2, -1)

    def _bracket(self, way: int, y: Array, scatter: Array, roots: Array) -> Array:
        """The x just outside each lower limit, or NaN if it is open, and the x just inside.

        With `way` = -1 all is mirrored, which gives the upper limits.
        """
        from polytame.kernels.solvers.crossings import last_outside

        nodes, values, reach = way * self.nodes[::way], self.values[::way], self.reach[::way]
        start = self.sought.start if way == 1 else nodes.size - self.sought.stop
        if _stays_monotone(self.part.curve, end := self.part.frame.domain[::way][0]):
            # Far out the band holds any y, but the shape rules out all past where it lets go.
            start = max(start, int(nodes.searchsorted(way * end)))
        stops = nodes.searchsorted(way * roots)
        widest = np.hypot(reach[start:], scatter.max(initial=0.0))
        starts = start + _first_reaching(values[start:] - widest, values[start:] + widest, y)
        starts = np.minimum(starts, stops)
        outer = last_outside(frozen(values), frozen(reach), y, scatter, starts, stops)
        nodes = np.append(nodes, np.nan)
        return np.array([way * nodes[outer], way * np.fmin(nodes[outer + 1], way * roots)])

    def _solved(self, y: Array, low: Array, high: Array) -> Array:
        return brackets.solve(lambda x, rows: _clipped(self.part, x) - y[rows], low, high)


def _clipped(part: Derivative, x: Array) -> Array:
    low, high = part.curve.function.bounds
    return part.values(x).clip(low, high)


def _stays_monotone(curve: Curve, end: float) -> bool:
    """Whether a shape keeps the curve from turning back past this end of the domain."""
    is_shaped = any(claim.order == 1 and end in claim.interval for claim in curve.function.claims)
    return is_shaped and curve.extrapolate != "polynomial"


def _outer_nodes(curve: Curve) -> Array:
    """Ever sparser points on both sides of the domain, and the turning points among them."""
    if curve.extrapolate == "raise":
        return np.empty(0)
    frame, axis = curve.polynomial.frame, curve.axis
    steps = frame.half_width * np.append(0.0, _OUTWARD)
    sides = np.array([frame.domain[0] - steps, frame.domain[1] + steps])
    nodes = sides.ravel()
    if curve.extrapolate == "polynomial":
        slope = Derivative.of(curve, 1)
        signs = np.sign(slope.values(nodes)).reshape(sides.shape)
        turning = signs[:, :-1] * signs[:, 1:] < 0
        ends = sides[:, :-1][turning], sides[:, 1:][turning]
        nodes = np.append(nodes, brackets.solve(lambda x, _: slope.values(x), *ends))
    farthest = _LARGEST_LOG if axis.log else np.inf
    if axis.unit is not None:
        farthest = _LONGEST_SECONDS / UNIT_SECONDS[axis.unit]
    return np.asarray(nodes[np.abs(nodes) < farthest])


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
