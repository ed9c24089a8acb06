"""Real roots and extrema in the domain.

Between its turning points a polynomial is monotone, so each sign change there is one simple root.
A run of such points where it is zero to within rounding is one root too, perhaps a multiple one.
Values come from the polynomial's own basis, and keep whatever local accuracy that has.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import EPSILON, Array, Domain, frozen
from polytame.errors import InputError
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import derivative
from polytame.polynomial.rounding import term_sizes
from polytame.polynomial.turning_points import monotone_knots

_SHARPEST_MULTIPLICITY = 16  # a root of higher multiplicity is the middle of a flat stretch
_END_SLACK = 8 * EPSILON  # a root this close outside an end, relative to x, counts as that end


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
class _Curve:
    """Coefficients, and the `sizes` of which their rounding errors are a share ε."""

    basis: Basis
    coefficients: Array
    sizes: Array

    def __call__(self, x: Array) -> Array:
        return self.basis.evaluate(self.coefficients, x)

    def noise(self, x: Array) -> Array:
        return (2 + math.sqrt(self.basis.degree)) * EPSILON * term_sizes(self.basis, self.sizes, x)

    def slope(self) -> "_Curve":
        """The derivative with respect to the mapped variable."""
        if self.basis.nodes:
            basis, columns = derivative(self.basis, np.diag(self.sizes), mapped=True)
            shares = self.coefficients / np.where(self.sizes, self.sizes, 1.0)
            return _Curve(basis, columns @ shares, np.abs(columns).sum(axis=1))
        # Bernstein derivatives take differences, whose errors add.
        signs = (-1.0) ** np.arange(self.sizes.size) if self.basis.name == "bernstein" else 1.0
        columns = np.array([self.coefficients, signs * self.sizes]).T
        basis, columns = derivative(self.basis, columns, mapped=True)
        return _Curve(basis, columns[:, 0], np.abs(columns[:, 1]))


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


def _standardised(basis: Basis, coefficients: Array) -> _Curve:
    """The curve in its basis's own variable and at a size near 1, whatever the units."""
    if not basis.nodes:
        basis = replace(basis, domain=(0.0, 1.0) if basis.name == "bernstein" else (-1.0, 1.0))
    coefficients = np.ldexp(coefficients, -math.frexp(np.abs(coefficients).max())[1])
    return _Curve(basis, coefficients, np.abs(coefficients))


def _in_users_x(points: Array, own: Domain, domain: Domain) -> Array:
    return points if own == domain else 2 * np.interp(points, own, np.multiply(domain, 0.5))


def _end_slack(basis: Basis) -> float:
    """How far rounding in x may move a root, in the mapped variable."""
    return _END_SLACK * max(map(abs, basis.domain)) / basis.half_width


def _roots(curve: _Curve, end_slack: float, multiplicity: int = 1) -> Array:
    slope = curve.slope()
    knots = monotone_knots(slope.basis, slope.coefficients)
    roots = _roots_between(curve, slope, knots, np.empty(0), end_slack)
    # Near a multiple root p′² ≤ 2·p·p″, where p is no more than noise.
    blur = 4 * np.sqrt(curve.noise(roots) * np.abs(slope.slope()(roots)))
    is_flat = np.abs(slope(roots)) <= blur + slope.noise(roots)
    if multiplicity < _SHARPEST_MULTIPLICITY and is_flat.any() and slope.coefficients.any():
        # Rounding blurs a root of multiplicity m by ε^(1/m), but it is simple in derivative m − 1.
        level = _roots(slope, end_slack, multiplicity + 1)
        return _roots_between(curve, slope, np.union1d(knots, level), level, end_slack)
    return roots


def _roots_between(
    curve: _Curve, slope: _Curve, knots: Array, level: Array, end_slack: float
) -> Array:
    """The roots, given knots between which the curve is monotone and points where it is level."""
    values, noise = curve(knots), curve.noise(knots)
    ends = [0, -1]
    end_slopes = slope(knots[ends])
    is_heading_out = np.sign(values[ends]) * np.sign(end_slopes) == [1, -1]
    signs = np.sign(values) * (np.abs(values) > noise)
    # The cap is for a curve through a far outlier, which can be steep enough to leap across zero.
    reach = np.minimum(end_slack * np.abs(end_slopes), 1e-3 * curve.sizes.max())
    signs[ends] *= ~(is_heading_out & (np.abs(values[ends]) <= reach))
    left = np.flatnonzero(signs[:-1] * signs[1:] < 0)
    roots = _refined(curve, slope, knots[left], knots[left + 1], signs[left]).tolist()
    runs = np.flatnonzero(np.diff(signs == 0, prepend=False, append=False))
    for first, last in zip(knots[runs[::2]], knots[runs[1::2] - 1], strict=True):
        middle = 0.5 * first + 0.5 * last
        choices = [x for x in level if first <= x <= last] or {first, last} & {*knots[ends]}
        roots.append(min(choices, key=lambda x: abs(x - middle), default=middle))
    return np.sort(roots)


def _refined(curve: _Curve, slope: _Curve, low: Array, high: Array, low_signs: Array) -> Array:
    """Newton's method in every bracket at once, with bisection where it strays or dawdles."""
    x, is_open, rounds = 0.5 * low + 0.5 * high, np.ones(low.size, dtype=bool), 0
    while is_open.any():
        values, rounds = curve(x), rounds + 1
        is_left = values * low_signs > 0
        low, high = np.where(is_left, x, low), np.where(is_left, high, x)
        with np.errstate(all="ignore"):
            step = x - values / slope(x) * curve.basis.half_width
        middle = 0.5 * low + 0.5 * high
        is_done = (
            (np.abs(values) <= curve.noise(x)) | (step == x) | (middle == low) | (middle == high)
        )
        is_safe = (low <= step) & (step <= high) & (is_done | (rounds < 12 or rounds % 2 == 0))
        x = np.where(is_open & is_safe, step, np.where(is_open & ~is_done, middle, x))
        is_open &= ~is_done
    return x
