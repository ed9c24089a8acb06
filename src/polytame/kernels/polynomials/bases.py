"""Values of the bases: each rule, and the NumPy loop that applies it.

A rule takes a NumPy array here, and lanes in the compiled loops of `recurrence` and `bernstein`.
Both give the same bits: only the rule in double length uses a fused multiply-add, which NumPy
imitates to far below the one rounding of its result.

With t the image of x when `interval` is mapped onto [-1, 1], and row k of `steps` holding
(slope, node, back), a three-term recurrence is  P₀ = 1,  Pₖ₊₁ = slope·(t − node)·Pₖ − back·Pₖ₋₁.
`steps` has one row for each basis polynomial.

The Bernstein basis is Bₖ = C(n, k)·uᵏ·vⁿ⁻ᵏ with v = 1 − u. Binomials overflow and powers underflow
from degree 1,000 or so. The rules therefore find the Bₖ only up to a common factor, and recover it
from Σ|Bₖ| = (|u| + |v|)ⁿ, which is 1 in the domain.
"""

from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels import double_double as dd
from polytame.kernels.deferred import deferred, pass_seconds, shared

Values = Any  # an array, or lanes; `one` is ones of the same kind
Mapping = tuple[tuple[float, float], tuple[float, float]]
Extent = tuple[float, float, bool]  # the range of x, and whether x and the values are all finite

_STEPS_PER_RESCALE = 32  # binomials grow by at most 1e83 in as many steps at degree 5,000


# Three operations that the compiled loops define anew for lanes.


@shared("polytame.kernels.lanes:store_in_row")
def set_column(columns: Array, k: int, start: int, values: Values) -> None:
    columns[k, start : start + values.size] = values


def get_column(columns: Array, k: int) -> Values:
    return columns[k]


def clamped(values: Values) -> Values:
    return np.clip(values, -1.0, 1.0)


# The rules.


@shared()
def mapping_of(interval: Domain) -> Mapping:
    """The centre, and the reciprocal of the half-width, both to double length."""
    low, high = 0.5 * interval[0], 0.5 * interval[1]
    return dd.two_sum(high, low), dd.reciprocal(dd.two_sum(high, -low))


@shared()
def precisely_mapped(x: Values, mapping: Mapping) -> dd.Pair:
    centre, stretch = mapping
    return dd.two_sum(*dd.multiply(dd.add((x, 0.0), dd.scale(centre, -1.0)), stretch))


@shared()
def mapped(x: Values, mapping: Mapping) -> Values:
    # The centre's low part matters on a narrow interval far from zero, as with timestamps.
    centre, stretch = mapping
    return (x - centre[0] - centre[1]) * stretch[0]


@shared()
def fill_columns(t: Values, first: Values, steps: Array, out: Array, start: int) -> None:
    """Write first·Pₖ(t) into row k of `out`, from column `start` on."""
    previous, current = first * 0.0, first
    for k in range(len(steps)):
        set_column(out, k, start, current)
        following = (t - steps[k, 1]) * steps[k, 0] * current - previous * steps[k, 2]
        previous, current = current, following


def clenshaw(t: Values, one: Values, steps: Array, coefficients: Array) -> Values:
    """Σ cₖ·Pₖ(t). Each kind of basis leaves out the operations that it has no use for."""
    current, carried, degree = one * coefficients[-1], one * 0.0, len(steps) - 1
    if steps[degree, 2] == 1.0:  # Chebyshev
        twice = t + t
        for k in range(degree - 1, 0, -1):
            carried, current = current, twice * current + (coefficients[k] - carried)
        return t * current + (coefficients[0] - carried)
    if steps[degree, 2] == 0.0:  # powers and Newton, where this is Horner's rule
        for k in range(degree - 1, -1, -1):
            current = (t - steps[k, 1]) * steps[k, 0] * current + coefficients[k]
        return current
    for k in range(degree - 1, -1, -1):  # Legendre, which has no nodes
        rest = coefficients[k] - carried * steps[k + 1, 2]
        carried, current = current, t * steps[k, 0] * current + rest
    return current


@shared()
def double_length_clenshaw(t: Values, zero: Values, coefficients: Array) -> Values:
    """Σ cₖ·Tₖ(t), rounded only once, so that a rising polynomial never steps back in floats."""
    current, carried = (zero, zero), (zero, zero)
    for k in range(coefficients.size - 1, -1, -1):
        product = dd.multiply(current, (t * (2.0 if k else 1.0), 0.0))
        rest = dd.add(dd.scale(carried, -1.0), (coefficients[k], 0.0))
        carried, current = current, dd.two_sum(*dd.add(product, rest))
    return current[0] + current[1]


def barycentric(x: Values, domain: Domain) -> tuple[Values, Values]:
    """u and v, each measured from its own end so that it is accurate where it is small."""
    low, high = 0.5 * domain[0], 0.5 * domain[1]
    stretch = 1.0 / (high - low)
    return (x * 0.5 - low) * stretch, (high - x * 0.5) * stretch


def sum_of_magnitudes(u: Values, v: Values, one: Values, degree: int) -> Values:
    square, power = (abs(u) - u) + (abs(v) - v) + 1.0, one
    while degree:
        if degree & 1:
            power = power * square
        square, degree = square * square, degree >> 1
    return power


def binomial_ratios(degree: int) -> Array:
    """C(n, k + 1) / C(n, k) for each k below n."""
    ratios = np.empty(degree)
    for k in range(degree):
        ratios[k] = (degree - k) / (k + 1)
    return ratios


def fill_bernstein(x: Values, one: Values, domain: Domain, ratios: Array, columns: Array) -> None:
    """Write Bₖ(x) into row k of `columns`.

    The |Bₖ| rise to one peak and then fall. Ratios of neighbours, clamped to 1, multiply to the
    fall from that peak on either side, with no need to know where it lies.
    """
    degree, (u, v) = ratios.size, barycentric(x, domain)
    odds, fall = u / abs(v), one
    for k in range(degree):
        set_column(columns, k, 0, fall)
        fall = fall * clamped(odds * ratios[k])
    set_column(columns, degree, 0, fall)
    odds, fall, magnitudes = v / abs(u), one, abs(fall)
    for k in range(degree - 1, -1, -1):
        fall = fall * clamped(odds * ratios[degree - 1 - k])
        column = get_column(columns, k) * fall
        set_column(columns, k, 0, column)
        magnitudes = magnitudes + abs(column)
    factor = sum_of_magnitudes(u, v, one, degree) / magnitudes
    for k in range(degree + 1):
        set_column(columns, k, 0, get_column(columns, k) * factor)


def bernstein_horner(
    x: Values, one: Values, domain: Domain, ratios: Array, coefficients: Array
) -> Values:
    """Σ cₖ·Bₖ(x)."""
    degree, (u, v) = ratios.size, barycentric(x, domain)
    term, value, magnitudes = one, one * coefficients[0], one
    for first in range(0, degree, _STEPS_PER_RESCALE):
        if first:
            term, value, magnitudes = term / magnitudes, value / magnitudes, one
        for k in range(first, min(first + _STEPS_PER_RESCALE, degree)):
            term = term * (u * ratios[k])
            value = value * v + term * coefficients[k + 1]
            magnitudes = magnitudes * abs(v) + abs(term)
    return value / magnitudes * sum_of_magnitudes(u, v, one, degree)


# The loops.


def _seconds(x: Array, terms: int, operations: int) -> float:
    return pass_seconds(x.size, 20 + terms * operations)


def _mapped(x: Array, interval: Domain) -> Array:
    low, high = 0.5 * interval[0], 0.5 * interval[1]
    return np.asarray(mapped(x, (dd.two_sum(high, low), (1.0 / (high - low), 0.0))))


def _extent(x: Array, values: Array) -> Extent:
    finite = bool(np.isfinite(x).all() and np.isfinite(values).all())
    return np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf), finite


@deferred(
    lambda x, *rest: _seconds(x, rest[-1].shape[1], 8),
    "polytame.kernels.polynomials.recurrence:rows",
)
def recurrence_rows(x: Array, interval: Domain, steps: Array, out: Array) -> None:
    """out[i, k] = Pₖ(xᵢ)."""
    fill_columns(_mapped(x, interval), np.ones(x.size), steps, out.T, 0)


@deferred(
    lambda x, *rest: _seconds(x, rest[-2].size, 4), "polytame.kernels.polynomials.recurrence:values"
)
def recurrence_values(
    x: Array, interval: Domain, steps: Array, coefficients: Array, out: Array
) -> Extent:
    """out[i] = Σ cₖ·Pₖ(xᵢ)."""
    out[:] = clenshaw(_mapped(x, interval), np.ones(x.size), steps, coefficients)
    return _extent(x, out)


@deferred(
    lambda x, *rest: _seconds(x, rest[-1].shape[1], 24),
    "polytame.kernels.polynomials.bernstein:rows",
)
def bernstein_rows(x: Array, domain: Domain, out: Array) -> None:
    """out[i, k] = Bₖ(xᵢ)."""
    fill_bernstein(x, np.ones(x.size), domain, binomial_ratios(out.shape[1] - 1), out.T)


@deferred(
    lambda x, *rest: _seconds(x, rest[-2].size, 9), "polytame.kernels.polynomials.bernstein:values"
)
def bernstein_values(x: Array, domain: Domain, coefficients: Array, out: Array) -> Extent:
    """out[i] = Σ cₖ·Bₖ(xᵢ)."""
    ratios = binomial_ratios(coefficients.size - 1)
    out[:] = bernstein_horner(x, np.ones(x.size), domain, ratios, coefficients)
    return _extent(x, out)


@deferred(
    lambda t, coefficients, _: _seconds(t, coefficients.size, 60),
    "polytame.kernels.polynomials.recurrence:ordered_values",
)
def ordered_values(t: Array, coefficients: Array, out: Array) -> None:
    """out[i] = Σ cₖ·Tₖ(tᵢ)."""
    out[:] = double_length_clenshaw(t, np.zeros(t.size), coefficients)
