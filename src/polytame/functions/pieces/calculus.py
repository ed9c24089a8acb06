"""Derivatives, integrals and sums of curves in pieces.

Through a logarithm these are not polynomials. They are interpolated to rounding on parts so short
that the logarithm's slope changes by a small factor, which keeps their digits in every decade.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.errors import InputError
from polytame.functions.pieces.basis import Join, PieceBasis, PiecewiseBasis
from polytame.functions.warps import Logarithm
from polytame.polynomial import convert
from polytame.polynomial.basis import Basis
from polytame.polynomial.rounding import require_finite

PieceSeries = tuple[PiecewiseBasis, Array]

_EXPONENTIAL_TERMS = 14  # hold eᵘ to rounding over one unit of u
_LOGARITHM_TERMS = 24  # hold ln x over half a unit
_SMOOTH, _CORNER, _JUMP = Join("smooth"), Join("corner"), Join("jump")


class Part(NamedTuple):
    piece: PieceBasis
    coefficients: Array

    def at(self, u: Array) -> Array:
        return self.piece.basis.evaluate(self.coefficients, u)


def derivative(series: PieceSeries, order: int) -> PieceSeries:
    """Where it is not known to be continuous, its join counts as a jump."""
    frame, parts = series[0], []
    with np.errstate(over="ignore", invalid="ignore"):
        for piece, coefficients in frame.split(series[1]):
            if piece.warp is None:
                basis, values = convert.derivative(piece.basis, coefficients, order)
                parts.append(Part(PieceBasis(piece.interval, basis), values))
                continue
            basis, values = piece.derivative(coefficients, order)
            values = require_finite(values * np.float64(basis.half_width) ** -order)
            inner = Part(PieceBasis(piece.interval, basis, piece.warp), values)
            parts += _times_distance(inner, piece.interval, -order)
    return _assembled(parts, frame, lambda join: _CORNER if join.keeps(order) else _JUMP)


def definite_integral(series: PieceSeries, start: float, stop: float) -> float:
    if start >= stop:
        return -definite_integral(series, stop, start) if start > stop else 0.0
    return math.fsum(map(_area, _integrands(series, (start, stop))))


def antiderivative(series: PieceSeries, start: float) -> PieceSeries:
    """Areas are summed outwards from `start`, so that far larger ones cannot drown near ones."""
    frame = series[0]
    integrands = list(_integrands(series, frame.domain))
    starts, areas = [part.piece.interval[0] for part in integrands], list(map(_area, integrands))
    home = max(int(np.searchsorted(starts, start, "right")) - 1, 0)
    before, after = -np.cumsum(areas[:home][::-1])[::-1], np.cumsum(areas[home:-1])
    offsets = np.r_[before, 0.0, after] + definite_integral(series, start, starts[home])
    parts = []
    for (piece, coefficients), offset in zip(integrands, offsets, strict=True):
        values = np.polynomial.chebyshev.chebint(
            coefficients, k=offset, lbnd=-1, scl=piece.basis.half_width
        )
        parts.append(
            Part(PieceBasis.chebyshev(piece.interval, values.size - 1, piece.warp), values)
        )
    return _assembled(parts, frame, lambda join: _SMOOTH if join.keeps(0) else _CORNER)


def added(first: PieceSeries, second: PieceSeries) -> PieceSeries:
    """The sum, where both curves have their domains."""
    frames = first[0], second[0]
    low, high = max(frame.domain[0] for frame in frames), min(frame.domain[1] for frame in frames)
    if low >= high:
        raise InputError(
            f"The domains {frames[0].domain} and {frames[1].domain} do not overlap, so these "
            "curves have no sum."
        )
    joins: dict[float, Join] = {}
    for frame in frames:
        for at, join in zip(frame.breakpoints.tolist(), frame.joins, strict=True):
            joins[at] = min(join, joins.get(at, join), key=lambda j: (j.keeps(0), j.keeps(1)))
    edges = [low, *sorted(at for at in joins if low < at < high), high]
    parts: list[Part] = []
    for interval in itertools.pairwise(edges):
        parts += _summed([_part_after(series, interval[0]) for series in (first, second)], interval)
    return _joined(parts, joins)


def on_domain(basis: Basis, domain: Domain) -> PiecewiseBasis:
    """A polynomial as one piece, over any interval."""
    return PiecewiseBasis((PieceBasis(domain, basis),), ())


def _part_after(series: PieceSeries, x: float) -> Part:
    frame, coefficients = series
    index = int(frame.breakpoints.searchsorted(x, "right"))
    return Part(frame.pieces[index], coefficients[frame.places[index]])


def _summed(terms: list[Part], interval: Domain) -> Iterator[Part]:
    """In the terms' own variable if they share one, and otherwise in x."""
    warps = {term.piece.warp for term in terms if term.piece.basis.degree} or {None}
    degree = max(term.piece.basis.degree for term in terms)
    if len(warps) == 1:
        piece = PieceBasis.chebyshev(interval, degree, *warps)
        yield Part(piece, np.add(*(_expressed(term, piece) for term in terms)))
        return

    def total(x: Array) -> Array:
        return np.asarray(np.add(*(term.at(term.piece.variable(x)) for term in terms)))

    cuts = functools.reduce(np.union1d, [_cuts(interval, warp, 0.5) for warp in warps])
    for short in itertools.pairwise(cuts.tolist()):
        piece = PieceBasis.chebyshev(short, 3 * degree // 2 + _LOGARITHM_TERMS, None)
        yield _trimmed(piece, _interpolated(total, piece.basis))


def _integrands(series: PieceSeries, interval: Domain) -> Iterator[Part]:
    """The curve times dx/du over the interval, as Chebyshev series in each piece's variable u."""
    (frame, coefficients), (low, high) = series, interval
    first = int(frame.breakpoints.searchsorted(low, "right"))
    inner = frame.breakpoints[first : frame.breakpoints.searchsorted(high)].tolist()
    for index, span in enumerate(itertools.pairwise([low, *inner, high]), first):
        part = Part(frame.pieces[index], coefficients[frame.places[index]])
        basis, warp = part.piece.basis, part.piece.warp
        if warp is None and basis.name == "chebyshev" and span == basis.domain:
            yield part
        elif warp is None:
            piece = PieceBasis.chebyshev(span, basis.degree, None)
            yield Part(piece, _expressed(part, piece))
        elif np.isfinite(warp(np.array(span))).all():
            yield from _times_distance(part, span, 1)
        else:
            raise InputError(
                f"The curve ends in a logarithm of the distance from {warp.origin:g}, so it has "
                f"no integral from {low:g} to {high:g}. Its domain is {frame.domain}."
            )


def _area(part: Part) -> float:
    even = part.coefficients[::2]
    return float(even.dot(_even_areas(even.size)) * part.piece.basis.half_width)


@functools.cache
def _even_areas(count: int) -> Array:
    """The integral of Tₖ over [-1, 1] is 2 / (1 − k²) for even k, and 0 for odd k."""
    return frozen(2 / (1 - 4.0 * np.arange(count) ** 2))


def _times_distance(part: Part, interval: Domain, power: int) -> Iterator[Part]:
    """A piece in a logarithm, times this power of the distance from its origin."""
    warp, degree = part.piece.warp, part.piece.basis.degree + _EXPONENTIAL_TERMS
    assert warp is not None
    rate = power * warp.side
    for short in itertools.pairwise(_cuts(interval, warp, 1 / abs(power)).tolist()):
        piece = PieceBasis.chebyshev(short, degree, warp)
        yield _trimmed(piece, _interpolated(lambda u: part.at(u) * np.exp(rate * u), piece.basis))


def _cuts(interval: Domain, warp: Logarithm | None, step: float) -> Array:
    """The interval's ends, and points between them no farther apart in the logarithm than this."""
    piece = PieceBasis.chebyshev(interval, 0, warp)
    low, high = piece.basis.domain
    count = 1 if warp is None else math.ceil((high - low) / step)
    return np.union1d(piece.points(np.linspace(low, high, count + 1))[1:-1], interval)


def _expressed(part: Part, piece: PieceBasis) -> Array:
    """Its coefficients in a Chebyshev basis of the same variable, and of no lower degree."""
    own, padding = part.piece.basis, piece.basis.degree - part.piece.basis.degree
    if not own.degree or own == piece.basis.truncated(own.degree):
        return np.append(part.coefficients, np.zeros(padding))
    return _interpolated(part.at, piece.basis)


def _interpolated(function: Callable[[Array], Array], basis: Basis) -> Array:
    """By a discrete cosine transform of the values at Chebyshev points of the first kind."""
    size, centre = basis.size, 0.5 * basis.domain[0] + 0.5 * basis.domain[1]
    values = function(centre + basis.half_width * np.cos(np.pi * (np.arange(size) + 0.5) / size))
    spectrum = np.fft.rfft(np.append(require_finite(values), values[::-1]) / size)[:size]
    coefficients = (spectrum * np.exp(-0.5j * np.pi * np.arange(size) / size)).real.copy()
    coefficients[0] /= 2
    return coefficients


def _trimmed(piece: PieceBasis, coefficients: Array) -> Part:
    sizes = np.abs(coefficients)
    degree = int(np.flatnonzero(sizes > 2 * EPSILON * sizes.max()).max(initial=0))
    shorter = PieceBasis(piece.interval, piece.basis.truncated(degree), piece.warp)
    return Part(shorter, coefficients[: degree + 1])


def _assembled(
    parts: list[Part], source: PiecewiseBasis, changed: Callable[[Join], Join]
) -> PieceSeries:
    joins: Iterable[Join] = map(changed, source.joins)
    return _joined(parts, dict(zip(source.breakpoints.tolist(), joins, strict=True)))


def _joined(parts: list[Part], joins: dict[float, Join]) -> PieceSeries:
    """The parts of one piece meet smoothly."""
    pieces = tuple(part.piece for part in parts)
    between = tuple(joins.get(piece.interval[0], _SMOOTH) for piece in pieces[1:])
    coefficients = np.concatenate([part.coefficients for part in parts])
    return PiecewiseBasis(pieces, between), require_finite(coefficients)
