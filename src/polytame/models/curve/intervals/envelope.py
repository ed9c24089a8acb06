"""How far the true curve may lie from the fitted one, given its errors and its shapes."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.functions.axis import UNIT_SECONDS
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.kernels.tables.lookup import cells_of, clip_reaches, interpolated
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.state import Curve
from polytame.polynomial import brackets
from polytame.polynomial.claims import Claim

# Distances past an end, in half-widths. Farther counts as infinite.
_OUTWARD = np.append(0.0, np.geomspace(1e-5, 1e12, 340))
_LARGEST_LOG, _LONGEST_SECONDS = 700.0, 4e12  # what float64 and datetime64 can answer with
_CHORD_ENDS = 64  # points between which chords are tried
_BRIDGE_NODES = 64
_FADING = np.linspace(1.0, 0.0, _OUTWARD.size)
_SIDES = np.array([[-1.0], [1.0]])


@dataclass(frozen=True, eq=False)
class Envelope:
    """A confidence band, less what no curve of the fit's shapes could reach within it.

    `width` is the band's half-width where the variance is 1, before the shapes narrow it.
    """

    part: Derivative
    width: float

    @classmethod
    @functools.lru_cache(maxsize=4)  # points and readings often come one at a time
    def of(cls, curve: Curve, width: float, order: int = 0) -> "Envelope":
        return cls(Derivative.of(curve, order), width)

    def reaches(self, x: Array, values: Array) -> tuple[Array, Array]:
        """How far the band goes below and above the curve's `values` at x."""
        plain = self._plain_reaches(x)
        if not self._bends and not self._trends:
            return plain
        x, reaches, domain = frozen(x), np.array(plain), self.part.frame.domain
        if self._bends:
            cells = cells_of(self.nodes, x, domain)
            for side, cuts in zip(reaches, self._cuts, strict=True):
                side -= interpolated(self.nodes, frozen(cuts), x, cells)
            np.maximum(reaches, 0.0, out=reaches)
        if self._trends:
            edges, ranges = self._cells
            clip_reaches(ranges, cells_of(edges, x, domain), frozen(values), reaches)
        return reaches[0], reaches[1]

    @functools.cached_property
    def nodes(self) -> Array:
        """Rising points, in the domain and past it, between which the curve is monotone."""
        ends = [end for claim in self.part.curve.function.claims for end in claim.interval]
        if (leap := self._leap) is not None:
            ends += [*leap, *np.nextafter(leap, leap[::-1])]
        curve = self.part.curve
        bridge = np.linspace(curve.function.extent[0], self.part.frame.domain[0], _BRIDGE_NODES)
        nodes = np.concatenate([self.part.grid(), _outer_nodes(curve), bridge, ends])
        return frozen(np.unique(nodes))

    @functools.cached_property
    def _leap(self) -> Array | None:
        counts = self.part.curve.counts
        return None if counts is None or not counts.leap or self.part.order else frozen(counts.leap)

    def _plain_reaches(self, x: Array) -> tuple[Array, Array]:
        """Where counts leap from none to all, the curve may be anywhere between its two ends.
        On a bridge to the controls it is nowhere else."""
        reaches, function = self._leaning_reaches(x), self.part.curve.function
        if function.bridge and not self.part.order:
            ends = np.array([function.extent[0], self.part.frame.domain[0]])
            reaches = self._between(ends, x, reaches, np.minimum)
        return reaches if self._leap is None else self._between(self._leap, x, reaches, np.fmax)

    def _between(
        self, ends: Array, x: Array, reaches: tuple[Array, Array], choose: np.ufunc
    ) -> tuple[Array, Array]:
        """Between the `ends`, choose from the `reaches` and those that span the limits there."""
        if not (is_between := (ends[0] < x) & (x < ends[1])).any():
            return reaches
        limits = self.part.values(ends) + _SIDES * self._leaning_reaches(ends)
        opened = _SIDES * (np.c_[[limits.min(), limits.max()]] - self.part.values(x.clip(*ends)))
        below, above = np.where(is_between, choose(reaches, opened), reaches)
        return below, above

    def _leaning_reaches(self, x: Array) -> tuple[Array, Array]:
        """For counts they lean as the limits of the profile likelihood do, to second order."""
        reach = self.part.variances(x)
        np.sqrt(reach, out=reach)
        reach *= self.width
        counts = self.part.curve.counts
        if counts is None or counts.skewness is None or self.part.order:
            return reach, reach
        knots = np.linspace(*self.part.frame.domain, counts.skewness.size)
        lean = np.exp(np.interp(x, knots, counts.skewness * (self.width / 6)).clip(-1, 1))
        return reach / lean, reach * lean

    @functools.cached_property
    def _trends(self) -> list[Claim]:
        return self._claims(self.part.order + 1)

    @functools.cached_property
    def _bends(self) -> list[Claim]:
        return self._claims(self.part.order + 2)

    def _claims(self, order: int) -> list[Claim]:
        return [claim for claim in self.part.curve.function.claims if claim.order == order]

    @functools.cached_property
    def _plain_limits(self) -> Array:
        return np.asarray(
            self.part.bounded_values(self.nodes) + _SIDES * self._plain_reaches(self.nodes)
        )

    @functools.cached_property
    def _cuts(self) -> Array:
        """What convexity takes off each side at the nodes. Past the domain that stays as it is."""
        limits = self._plain_limits.copy()
        for claim in self._bends:
            span, sign = _span(self.nodes, claim.interval), claim.sign
            convex = _convex_limits(self.nodes[span], *(sign * limits[::sign, span]))
            limits[::sign, span] = sign * convex
        inside = _span(self.nodes, self.part.frame.domain)
        cuts = (_SIDES * (self._plain_limits - limits))[:, inside]
        cuts = np.pad(cuts, [(0, 0), (inside.start, self.nodes.size - inside.stop)], "edge")
        if self.part.curve.function.bridge:  # which need not be convex
            cuts[:, : inside.start] = 0.0
        return cuts

    @functools.cached_property
    def _cells(self) -> tuple[Array, Array]:
        """The edges of cells along x, and the least and the most that each limit may be in each.

        A rising curve is above every lower limit to its left, and below every upper limit to its
        right.
        """
        limits = self._plain_limits - (_SIDES * self._cuts if self._bends else 0.0)
        limits = np.hstack([_SIDES * np.inf, limits, _SIDES * np.inf])
        edges = np.concatenate([[-np.inf], self.nodes, [np.inf]])
        spans = [_span(edges, _carried(self.part.curve, claim)) for claim in self._trends]
        is_monotone = np.zeros(edges.size - 1, bool)
        for claim, span in zip(self._trends, spans, strict=True):
            lower, upper = limits[:, span][:, :: claim.sign]
            np.fmax.accumulate(lower, out=lower)
            np.fmin.accumulate(upper[::-1], out=upper[::-1])
            is_monotone[span.start : span.stop - 1] = True
            edges[span.start] = np.nextafter(edges[span.start], -np.inf)  # its cell holds the start
        least, most = np.sort([limits[:, :-1], limits[:, 1:]], axis=0)
        least[:, ~is_monotone], most[:, ~is_monotone] = -np.inf, np.inf
        return frozen(edges[1:-1]), frozen(np.array([least[0], most[0], least[1], most[1]]).T)


def _span(nodes: Array, interval: Domain) -> slice:
    return slice(nodes.searchsorted(interval[0]), nodes.searchsorted(interval[1], "right"))


def _carried(curve: Curve, claim: Claim) -> Domain:
    """Where a claim holds, if the curve's continuation keeps it past the ends of the domain."""
    (low, high), (first, last) = claim.interval, curve.polynomial.domain
    rule = curve.extrapolate
    above = rule in ("linear", "trend") or (rule == "constant" and claim.order == 1)
    below = claim.order == 1 if curve.function.bridge else above
    return (
        -math.inf if below and low == first else low,
        math.inf if above and high == last else high,
    )


def _convex_limits(x: Array, lower: Array, upper: Array) -> Array:
    """A convex curve lies below its chords, and above their continuations (Dümbgen, 2003)."""
    ends = np.unique(np.linspace(0, x.size - 1, _CHORD_ENDS).astype(int))
    runs = x - x[ends, None]
    is_after, is_before = runs > 0, runs < 0
    runs[runs == 0] = np.nan

    # The slopes from each end's upper limit to every upper limit, and to each end's lower limit.
    chords = (upper - upper[ends, None]) / runs
    chords = np.where(is_after, chords, np.inf)
    gentlest = np.minimum.accumulate(chords[:, ::-1], axis=1)[:, ::-1]
    ceiling = np.where(is_after, upper[ends, None] + gentlest * runs, upper).min(axis=0)

    slopes = (upper - lower[ends, None]) / runs
    arriving = np.where(is_before, slopes, -np.inf).max(axis=1, keepdims=True)
    leaving = np.where(is_after, slopes, np.inf).min(axis=1, keepdims=True)
    lines = lower[ends, None] + np.where(is_after, arriving, leaving) * runs
    return np.array([np.fmax(lower, np.fmax.reduce(lines)), ceiling])


def _outer_nodes(curve: Curve) -> Array:
    """Ever sparser points on both sides of the domain, and the turning points among them."""
    if curve.extrapolate == "raise":
        return np.empty(0)
    frame, axis = PiecewiseBasis.of(curve.polynomial.frame), curve.axis
    sides = np.array([_outward(frame, end, curve.extrapolate == "polynomial") for end in (0, -1)])
    nodes = sides.ravel()
    if curve.extrapolate == "polynomial":
        slope = Derivative.of(curve, 1)
        signs = np.sign(slope.values(nodes)).reshape(sides.shape)
        turning = signs[:, :-1] * signs[:, 1:] < 0
        ends = sides[:, :-1][turning], sides[:, 1:][turning]
        nodes = np.append(nodes, brackets.solve(lambda x, _: slope.values(x), *ends))
    else:
        nodes = np.append(nodes, [lines.domain for lines in curve.function.tangents.stages()])
    least = frame.domain[0] if curve.function.bridge else axis.control_number
    farthest = _LARGEST_LOG if axis.log else np.inf
    if axis.unit is not None:
        farthest = _LONGEST_SECONDS / UNIT_SECONDS[axis.unit]
    return np.asarray(nodes[(np.abs(nodes) < farthest) & (nodes >= least)])


def _outward(frame: PiecewiseBasis, end: int, is_polynomial: bool) -> Array:
    """Points past one end, on the scale of the piece there; NaN where its logarithm has ended."""
    piece, way = frame.pieces[end], 1 if end else -1
    start = np.array(piece.interval[end])
    if is_polynomial and piece.warp is not None:
        with np.errstate(over="ignore"):
            x = piece.warp.inverse(piece.warp(start) + way * piece.basis.half_width * _OUTWARD)
        x[0] = start
        return np.where(np.isfinite(piece.warp(x)), x, np.nan)
    # The first steps suit the piece, and the last ones the whole domain.
    finest = min(1 / float(piece.gain(start, frame.half_width)), 1.0)
    steps = frame.half_width * _OUTWARD * finest**_FADING
    return np.asarray(start + way * steps)
