"""Linear maps, in floats, that change basis or differentiate."""

import functools
import math
from dataclasses import replace

import numpy as np

from polytame.arrays import Array, frozen
from polytame.polynomial import exact, newton
from polytame.polynomial.basis import Basis


def conversion_matrix(source: Basis, target: Basis) -> Array:
    """M such that the target's coefficients are M @ the source's.

    The target has at least the source's degree. Entries too large for float64 are not finite.
    The matrix is cached, and so read-only.
    """
    if source.domain == target.domain and not (source.nodes or target.nodes):
        source, target = (Basis(b.name, b.degree, (-1.0, 1.0)) for b in (source, target))
    return _conversion_matrix(source, target)


@functools.lru_cache(maxsize=32)
def _conversion_matrix(source: Basis, target: Basis) -> Array:
    if source == target:
        return frozen(np.eye(source.degree + 1))
    if "bernstein" not in (source.name, target.name):
        return frozen(_by_recurrence(source, target))
    if target == replace(source, name="chebyshev"):
        return frozen(_bernstein_to_chebyshev(source.degree))
    # The other maps to and from Bernstein cancel in floats, by about a bit a degree.
    units = np.eye(source.degree + 1)
    return frozen(np.column_stack([exact.rounded(exact.convert(source, u, target)) for u in units]))


def _times_variable(basis: Basis, coefficients: Array) -> Array:
    """t·Σ cⱼ·Pⱼ less Σ nodeⱼ·cⱼ·Pⱼ, from (t − node)·Pⱼ = (Pⱼ₊₁ + back·Pⱼ₋₁) / slope."""
    slope, _, back = basis.steps.T
    scaled, product = coefficients / slope, np.zeros(coefficients.size)
    product[1:] = scaled[:-1]
    product[:-1] += (back * scaled)[1:]
    return product


def _by_recurrence(source: Basis, target: Basis) -> Array:
    """Run the source's recurrence on vectors of the target's coefficients."""
    (low, high), (new_low, new_high) = ((0.5 * end for end in b.interval) for b in (source, target))
    unit, new_unit = high - low, new_high - new_low
    # The distance between centres needs double length where Newton nodes lie far from zero.
    shift = math.fsum((new_low, new_high, -low, -high))
    shift_low = math.fsum((new_low, new_high, -low, -high, -shift))
    new_nodes = shift + new_unit * target.steps[:, 1]
    columns = np.zeros((source.degree + 1, target.degree + 1))
    columns[0, 0] = 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        for k, (slope, node, back) in enumerate(source.steps[:-1].tolist()):
            product = _times_variable(target, columns[k]) * (new_unit / unit)
            product += (new_nodes - unit * node + shift_low) / unit * columns[k]
            columns[k + 1] = slope * product - back * columns[k - 1] if back else slope * product
    return columns.T


def _bernstein_to_chebyshev(degree: int) -> Array:
    """With t = (z + 1/z)/2, Bₖ = C(n, k)·(−1)ⁿ⁻ᵏ·(1 + z)²ᵏ·(1 − z)²ⁿ⁻²ᵏ / (4z)ⁿ.

    The product's coefficients are Krawtchouk numbers, whose recurrence is stable up to the middle
    one. Exponents are carried apart, since 4⁻ⁿ underflows.
    """
    k = np.arange(degree + 1)
    binomials = [1]
    for j in range(degree):
        binomials.append(binomials[j] * (degree - j) // (j + 1))
    exponents = np.array([binomial.bit_length() - 2 * degree for binomial in binomials])
    current = np.array([b / (1 << b.bit_length()) for b in binomials]) * (-1.0) ** (degree - k)
    previous, matrix = np.zeros(degree + 1), np.empty((degree + 1, degree + 1))
    for j in range(degree + 1):
        matrix[degree - j] = np.ldexp(current, exponents + (j < degree))
        following = ((4 * k - 2 * degree) * current - (2 * degree - j + 1) * previous) / (j + 1)
        growth = np.frexp(np.abs(current) + np.abs(following))[1]
        previous, current = np.ldexp(current, -growth), np.ldexp(following, -growth)
        exponents += growth
    return matrix


def derivative_matrix(basis: Basis, order: int = 1, mapped: bool = False) -> tuple[Basis, Array]:
    """The basis of the order-th derivative, and the map from coefficients to its coefficients.

    The derivative is with respect to the user's x or, if `mapped`, to x mapped from the domain onto
    [-1, 1]. That one is half_width**order times as large, and does not depend on the units of x.
    The derivative of a Newton basis has nodes of its own.
    """
    basis, matrix = derivative(basis, np.eye(basis.degree + 1), order, mapped)
    return basis, frozen(matrix)


def derivative(
    basis: Basis, coefficients: Array, order: int = 1, mapped: bool = False
) -> tuple[Basis, Array]:
    """`derivative_matrix` applied to a vector or to a matrix's columns, without forming it."""
    if order > basis.degree:
        return basis.truncated(0), np.zeros_like(coefficients[:1])
    for _ in range(order):
        if basis.nodes:
            basis, coefficients = newton.mapped_derivative(basis, coefficients)
        else:
            coefficients = _mapped_derivative(basis, coefficients.T).T
            basis = basis.truncated(basis.degree - 1)
        coefficients = coefficients if mapped else coefficients / basis.half_width
    return basis, coefficients


def _mapped_derivative(basis: Basis, rows: Array) -> Array:
    k = np.arange(1.0, basis.degree + 1)
    if basis.name == "power":
        return k * rows[..., 1:]
    if basis.name == "bernstein":
        return 0.5 * basis.degree * np.diff(rows)
    # T′ₖ = 2k·(Tₖ₋₁ + Tₖ₋₃ + …) with T₀ halved, and P′ₖ = (2k − 1)·Pₖ₋₁ + (2k − 5)·Pₖ₋₃ + …
    inner, outer = (k, 1.0 + (k > 1)) if basis.name == "chebyshev" else (1.0, 2 * k - 1)
    sums: Array = inner * rows[..., 1:]
    for last in (-1, -2):
        sums[..., last::-2] = sums[..., last::-2].cumsum(axis=-1)
    sums *= outer
    return sums
