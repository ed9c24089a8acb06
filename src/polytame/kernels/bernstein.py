"""Values of the Bernstein basis, Bₖ = C(n, k)·uᵏ·vⁿ⁻ᵏ with v = 1 − u, in O(n) work a point.

Binomials overflow and powers underflow from degree 1,000 or so. The kernels therefore find the Bₖ
only up to a common factor, and recover it from Σ|Bₖ| = (|u| + |v|)ⁿ, which is 1 in the domain.
"""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import (
    WIDTH,
    Lanes,
    fma,
    greatest,
    least,
    load,
    maximum,
    minimum,
    read,
    repeat,
    store,
    total,
    write,
)
from polytame.kernels.recurrence import write_rows

_STEPS_PER_RESCALE = 32  # binomials grow by at most 1e83 in as many steps at degree 5,000


@inline
def _barycentric(x: Lanes, domain: Domain) -> tuple[Lanes, Lanes]:
    """u and v, each measured from its own end so that it is accurate where it is small."""
    low, high = 0.5 * domain[0], 0.5 * domain[1]
    stretch = 1.0 / (high - low)
    return fma(x, 0.5, -low) * stretch, fma(x, -0.5, high) * stretch


@inline
def _sum_of_magnitudes(u: Lanes, v: Lanes, degree: int) -> Lanes:
    square, power = fma(minimum(0.0, minimum(u, v)), -2.0, 1.0), repeat(1.0)
    while degree:
        if degree & 1:
            power = power * square
        square, degree = square * square, degree >> 1
    return power


@inline
def _binomial_ratios(degree: int) -> Array:
    """C(n, k + 1) / C(n, k) for each k below n."""
    ratios = np.empty(degree)
    for k in range(degree):
        ratios[k] = (degree - k) / (k + 1)
    return ratios


@inline
def _clamped(value: Lanes) -> Lanes:
    return maximum(-1.0, minimum(1.0, value))


@kernel
def basis_rows(x: Array, domain: Domain, out: Array) -> None:
    """out[i, k] = Bₖ(xᵢ).

    The |Bₖ| rise to one peak and then fall. Ratios of neighbours, clamped to 1, multiply to the
    fall from that peak on either side, with no need to know where it lies.
    """
    degree = out.shape[1] - 1
    ratios, columns = _binomial_ratios(degree), np.empty((degree + 1, WIDTH))
    for start in range(0, x.size, WIDTH):
        u, v = _barycentric(read(x, start, x[start]), domain)
        odds, fall = u / abs(v), repeat(1.0)
        for k in range(degree):
            store(columns, k * WIDTH, fall)
            fall = fall * _clamped(odds * ratios[k])
        store(columns, degree * WIDTH, fall)
        odds, fall, magnitudes = v / abs(u), repeat(1.0), abs(fall)
        for k in range(degree - 1, -1, -1):
            fall = fall * _clamped(odds * ratios[degree - 1 - k])
            column = load(columns, k * WIDTH) * fall
            store(columns, k * WIDTH, column)
            magnitudes = magnitudes + abs(column)
        factor = _sum_of_magnitudes(u, v, degree) / magnitudes
        for k in range(degree + 1):
            store(columns, k * WIDTH, load(columns, k * WIDTH) * factor)
        write_rows(columns, out, start)


@kernel
def horner(x: Array, domain: Domain, coefficients: Array, out: Array) -> tuple[float, float, bool]:
    """out[i] = Σ cₖ·Bₖ(xᵢ). Returns the range of x, and whether x and `out` are all finite."""
    degree = coefficients.size - 1
    ratios = _binomial_ratios(degree)
    low, high, poison = repeat(np.inf), repeat(-np.inf), repeat(0.0)
    for start in range(0, x.size, WIDTH):
        points = read(x, start, x[start])
        u, v = _barycentric(points, domain)
        term, value, magnitudes = repeat(1.0), repeat(coefficients[0]), repeat(1.0)
        for first in range(0, degree, _STEPS_PER_RESCALE):
            if first:
                term, value, magnitudes = term / magnitudes, value / magnitudes, repeat(1.0)
            for k in range(first, min(first + _STEPS_PER_RESCALE, degree)):
                term = term * (u * ratios[k])
                value = fma(value, v, term * coefficients[k + 1])
                magnitudes = fma(magnitudes, abs(v), abs(term))
        value = value / magnitudes * _sum_of_magnitudes(u, v, degree)
        write(out, start, value)
        low, high = minimum(points, low), maximum(points, high)
        poison = fma(points, 0.0, fma(value, 0.0, poison))  # 0·∞ and 0·NaN are NaN
    return least(low), greatest(high), total(poison) == 0.0
