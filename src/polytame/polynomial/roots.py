"""Real roots, turning points and extrema in the domain.

Between its turning points a polynomial is monotone, so each sign change there is one simple root.
A run of such points where it is zero to within rounding is one root too, perhaps a multiple one.
Values come from the polynomial's own basis, and keep whatever local accuracy that has.
"""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.errors import InputError
from polytame.polynomial import brackets
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix, derivative
from polytame.polynomial.rounding import chebyshev_points, term_sizes

_SHARPEST_MULTIPLICITY = 16  # a root of higher multiplicity is the middle of a flat stretch
_END_SLACK = 8 * EPSILON  # a root this close outside an end, relative to x, counts as that end
_LOCAL_DEGREE = 16
_PARTS = 16  # of a piece at each division
_MOST_DIVISIONS = 13  # which reach the rounding of x
_SHRINKING = 0.25 ** np.arange(1, 33)


@dataclass(frozen=True, eq=False)
class Extrema:
    """The local minima and maxima on a domain, both ends included, in rising order of `x`."""

    x: Array
    y: Array
    is_maximum: np.typing.NDArray[np.bool_]

    @property
    def minimum(self) -> tuple[float, float]:
        """The lowest point, as (x, y)."""
        return float(self.x[self.y.argmin()]), float(self.y.min())

    @property
    def maximum(self) -> tuple[float, float]:
        """The highest point, as (x, y)."""
        return float(self.x[self.y.argmax()]), float(self.y.max())


@dataclass(frozen=True)
class _RoundedSeries:
    """Coefficients, and the `sizes` of which their rounding errors are a share ε."""

    basis: Basis
    coefficients: Array
    sizes: Array

    def __call__(self, x: Array) -> Array:
        return self.basis.evaluate(self.coefficients, x)

    def noise(self, x: Array) -> Array:
        return (2 + math.sqrt(self.basis.degree)) * EPSILON * term_sizes(self.basis, self.sizes, x)

    def slope(self) -> "_RoundedSeries":
        """The derivative with respect to the mapped variable."""
        if self.basis.nodes:
            basis, columns = derivative(self.basis, np.diag(self.sizes), mapped=True)
            shares = self.coefficients / np.where(self.sizes, self.sizes, 1.0)
            return _RoundedSeries(basis, columns @ shares, np.abs(columns).sum(axis=1))
        # Bernstein derivatives take differences, whose errors add.
        signs = (-1.0) ** np.arange(self.sizes.size) if self.basis.name == "bernstein" else 1.0
        columns = np.array([self.coefficients, signs * self.sizes]).T
        basis, columns = derivative(self.basis, columns, mapped=True)
        return _RoundedSeries(basis, columns[:, 0], np.abs(columns[:, 1]))


def real_roots(basis: Basis, coefficients: Array) -> Array:
    if not coefficients.any():
        raise InputError("The polynomial is zero everywhere, so every x is a root.")
    curve = _standardised(basis, coefficients)
    return np.unique(
        _in_users_x(_roots(curve, _end_slack(basis)), curve.basis.domain, basis.domain)
    )


def extrema(basis: Basis, coefficients: Array) -> Extrema:
    slope = _standardised(basis, coefficients).slope()
    points, rises = np.array(slope.basis.domain), np.array([True])
    if slope.coefficients.any():
        points = np.union1d(points, _roots(slope, _end_slack(basis)))
        # Quarters as well as the middle, which may underflow beside a very flat point.
        between = points[:-1, None] + np.diff(points)[:, None] * [0.25, 0.5, 0.75]
        rises = slope(between.ravel()).reshape(-1, 3).sum(axis=1) >= 0
    before, after = np.r_[~rises[0], rises], np.r_[rises, ~rises[-1]]
    x = _in_users_x(points[before != after], slope.basis.domain, basis.domain)
    return Extrema(frozen(x), frozen(basis.evaluate(coefficients, x)), before[before != after])


def _standardised(basis: Basis, coefficients: Array) -> _RoundedSeries:
    """The curve in its basis's own variable and at a size near 1, whatever the units."""
    if not basis.nodes:
        basis = replace(basis, domain=(0.0, 1.0) if basis.name == "bernstein" else (-1.0, 1.0))
    coefficients = np.ldexp(coefficients, -math.frexp(np.abs(coefficients).max())[1])
    return _RoundedSeries(basis, coefficients, np.abs(coefficients))


def _in_users_x(points: Array, own: Domain, domain: Domain) -> Array:
    return points if own == domain else 2 * np.interp(points, own, np.multiply(domain, 0.5))


def _end_slack(basis: Basis) -> float:
    """How far rounding in x may move a root, in the mapped variable."""
    return _END_SLACK * max(map(abs, basis.domain)) / basis.half_width


def _roots(curve: _RoundedSeries, end_slack: float, multiplicity: int = 1) -> Array:
    slope = curve.slope()
    knots = monotone_knots(slope.basis, slope.coefficients)
    roots = _roots_between(curve, slope, knots, np.empty(0), end_slack)
    if not roots.size:
        return roots
    # Near a multiple root p′² ≤ 2·p·p″, where p is no more than noise.
    blur = 4 * np.sqrt(curve.noise(roots) * np.abs(slope.slope()(roots)))
    is_flat = np.abs(slope(roots)) <= blur + slope.noise(roots)
    if multiplicity < _SHARPEST_MULTIPLICITY and is_flat.any() and slope.coefficients.any():
        # Rounding blurs a root of multiplicity m by ε^(1/m), but it is simple in derivative m − 1.
        level = _roots(slope, end_slack, multiplicity + 1)
        return _roots_between(curve, slope, np.union1d(knots, level), level, end_slack)
    return roots


def _roots_between(
    curve: _RoundedSeries, slope: _RoundedSeries, knots: Array, level: Array, end_slack: float
) -> Array:
    """The roots, given knots between which the curve is monotone and points where it is level."""
    values, noise, slopes = curve(knots), curve.noise(knots), slope(knots)
    # A turning point is itself rounded, which counts where the terms all vanish beside it.
    noise[1:-1] += np.abs(slopes * np.spacing(knots))[1:-1] / curve.basis.half_width
    ends = np.s_[:: knots.size - 1]
    end_slopes = slopes[ends]
    is_heading_out = np.sign(values[ends]) * np.sign(end_slopes) == [1, -1]
    signs = np.sign(values) * (np.abs(values) > noise)
    # The cap is for a curve through a far outlier, which can be steep enough to leap across zero.
    reach = np.minimum(end_slack * np.abs(end_slopes), 1e-3 * curve.sizes.max())
    signs[ends] *= ~(is_heading_out & (np.abs(values[ends]) <= reach))
    left = np.flatnonzero(signs[:-1] * signs[1:] < 0)
    simple = brackets.solve(lambda x, _: curve(x), knots[left], knots[left + 1], curve.noise)
    if signs.all():
        return simple
    roots = simple.tolist()
    runs = np.flatnonzero(np.diff(signs == 0, prepend=False, append=False))
    for first, last in zip(knots[runs[::2]], knots[runs[1::2] - 1], strict=True):
        middle = 0.5 * first + 0.5 * last
        choices = [x for x in level if first <= x <= last] or {first, last} & {*knots[ends]}
        roots.append(min(choices, key=lambda x: abs(x - middle), default=middle))
    return np.sort(roots)


def monotone_knots(basis: Basis, slope: Array) -> Array:
    """Rising points, the ends among them, between which the series `slope` keeps its sign."""
    edges = _edges(basis)
    cuts = _isolating_cuts(basis, slope, edges)
    signs = np.sign(basis.evaluate(slope, cuts))
    left = np.flatnonzero(signs[:-1] * signs[1:] < 0)
    turns = brackets.solve(lambda x, _: basis.evaluate(slope, x), cuts[left], cuts[left + 1])
    exact_turns = cuts[1:-1][(signs[1:-1] == 0) & (signs[:-2] != signs[2:])]
    return np.unique(np.concatenate([edges, turns, exact_turns]))


def _isolating_cuts(basis: Basis, series: Array, edges: Array) -> Array:
    """Rising points, the edges among them, with at most one root of the series between any two.

    On a piece no longer than one of its waves, a polynomial of any degree equals its interpolant of
    degree 16 to rounding. By Descartes' rule of signs, that has no more roots than its Bernstein
    coefficients have changes of sign, so pieces are divided until each holds at most one. The work
    is O(degree²), where the eigenvalues of a companion matrix take O(degree³).
    """
    points, to_chebyshev, to_bernstein, to_parts = _local_maps(min(basis.degree, _LOCAL_DEGREE))
    starts, radii = edges[:-1], 0.5 * edges[1:] - 0.5 * edges[:-1]
    x = (starts + radii)[:, None] + radii[:, None] * points
    values = basis.evaluate(series, x.ravel()).reshape(x.shape)
    # Two products, not one: the large entries of the second meet only small coefficients.
    pieces, cuts = values @ to_chebyshev @ to_bernstein, [edges]
    for division in range(_MOST_DIVISIONS):
        is_positive = pieces > 0
        changes = (is_positive[:, 1:] != is_positive[:, :-1]).sum(axis=1)
        # A piece with one root is divided once too, which shortens its bracket.
        divided = np.flatnonzero(changes > min(division, 1))
        if not divided.size:
            break
        radii = radii[divided] / _PARTS
        starts = (starts[divided, None] + radii[:, None] * np.arange(0, 2 * _PARTS, 2)).ravel()
        radii = radii.repeat(_PARTS)
        pieces = (pieces[divided] @ to_parts).reshape(starts.size, -1)
        cuts.append(starts)
    return np.unique(np.concatenate(cuts))


@functools.lru_cache(maxsize=32)
def _edges(basis: Basis) -> Array:
    """The ends of the pieces, which shrink towards points where the basis resolves finer detail."""
    low, high = basis.domain
    steps = basis.half_width * _SHRINKING
    edges = [chebyshev_points(basis.domain, basis.degree + 2)]
    if basis.name == "power":
        edges.append(0.5 * low + 0.5 * high + np.concatenate([-steps, [0.0], steps]))
    elif basis.name == "bernstein":
        edges += [low + steps, high - steps]
    elif basis.name == "newton":
        nodes = np.unique(basis.nodes)
        gaps = np.diff(nodes, prepend=-np.inf, append=np.inf)
        for node, gap in zip(nodes, np.minimum(gaps[:-1], gaps[1:]), strict=True):
            offsets = steps[steps > gap / 16]
            edges.append(node + np.concatenate([-offsets, [0.0], offsets]))
    return frozen(np.unique(np.clip(np.concatenate(edges), low, high)))


@functools.cache
def _local_maps(degree: int) -> tuple[Array, Array, Array, Array]:
    """Points in [-1, 1], and maps of rows: values there to Chebyshev, Bernstein, and its parts."""
    chebyshev, bernstein = (Basis(name, degree, (-1.0, 1.0)) for name in ("chebyshev", "bernstein"))
    points = chebyshev_points((-1, 1), degree + 1)
    to_chebyshev = np.asarray(np.linalg.inv(chebyshev.rows(points).T), dtype=np.float64)
    # De Casteljau's halving, again and again. The second half mirrors the first.
    k = range(degree + 1)
    first_half = np.array([[math.comb(j, i) / 2**j for j in k] for i in k])
    parts = [np.eye(degree + 1)]
    while len(parts) < _PARTS:
        parts = [part @ half for part in parts for half in (first_half, first_half[::-1, ::-1])]
    return points, to_chebyshev, conversion_matrix(chebyshev, bernstein).T, np.hstack(parts)
