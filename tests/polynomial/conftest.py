from fractions import Fraction
from math import comb

import pytest

from polytame.polynomial.basis import BASES, Basis
from polytame.polynomial.polynomial import Polynomial


@pytest.fixture(params=[*BASES, "newton"])
def frame(request):
    """Makes the basis under test, at a degree and on a domain."""

    def make(degree, domain=(2.0, 5.0)):
        nodes = domain[:1] if request.param == "newton" else ()
        return Basis(request.param, 0, domain, nodes).resized(degree)

    return make


@pytest.fixture
def random_polynomial(frame, rng):
    def make(degree, domain=(2.0, 5.0)):
        return Polynomial.over(frame(degree, domain), rng.normal(size=degree + 1))

    return make


@pytest.fixture
def true_row():
    """Every basis function at one point, in fractions, from the textbook definitions."""

    def row(basis, x):
        n, x, (low, high) = basis.degree, Fraction(x), map(Fraction, basis.domain)
        u = (x - low) / (high - low)
        t = 2 * u - 1
        if basis.name == "bernstein":
            return [comb(n, k) * u**k * (1 - u) ** (n - k) for k in range(n + 1)]
        values = [Fraction(1)]
        for k in range(n):
            if basis.name == "newton":
                values.append(
                    values[k] * (x - Fraction(basis.nodes[k])) * Fraction(basis.steps[k, 0])
                )
            elif basis.name == "power" or k == 0:
                values.append(t * values[k])
            elif basis.name == "chebyshev":
                values.append(2 * t * values[k] - values[k - 1])
            else:
                values.append(((2 * k + 1) * t * values[k] - k * values[k - 1]) / (k + 1))
        return values

    return row


@pytest.fixture
def true_value(true_row):
    def value(p, x):
        return sum(
            Fraction(c) * f for c, f in zip(p.coefficients, true_row(p.frame, x), strict=True)
        )

    return value
