"""Each compiled loop against its plain equivalent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from polytame.arrays import frozen
from polytame.kernels.polynomials import bases
from polytame.polynomial import arithmetic

DOMAINS = [(2.0, 5.0), (-0.1, 0.7), (1.7e9, 1.7e9 + 0.3), (-1e-100, 3e-100), (-1e308, 1.7e308)]


@pytest.mark.parametrize("degree", [0, 1, 2, 7, 70])
@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("strays", [[], [np.nan], [np.inf, -np.inf, 0.0, -1e300]])
def test_values_and_rows_have_the_same_bits(frame, degree, domain, strays, rng):
    with np.errstate(all="ignore"):
        basis, shares = frame(degree, domain), rng.uniform(-0.02, 1.02, 75)
        x = frozen(np.r_[domain, domain[0] * (1 - shares) + domain[1] * shares, strays])
        coefficients = frozen(rng.normal(size=degree + 1))
        if basis.name == "bernstein":
            values, rows, form = bases.bernstein_values, bases.bernstein_rows, (domain,)
        else:
            values, rows = bases.recurrence_values, bases.recurrence_rows
            form = basis.interval, basis.steps
        plain, compiled = np.empty((2, x.size))
        extent = values.plain(x, *form, coefficients, plain)
        assert extent == values.compiled(x, *form, coefficients, compiled)
        assert_array_equal(plain, compiled)
        plain, compiled = np.empty((2, x.size, degree + 1))
        rows.plain(x, *form, plain)
        rows.compiled(x, *form, compiled)
        assert_array_equal(plain, compiled)


@pytest.mark.parametrize("degree", [0, 1, 6, 40])
def test_double_length_rounds_as_exact_arithmetic_does(degree, rng):
    a, b = (frozen(rng.normal(size=size) * 0.5 ** np.arange(size)) for size in (degree + 1, 9))
    cases = [(arithmetic._chebyshev_product, b)]
    cases += [(arithmetic._chebyshev_integral, domain) for domain in DOMAINS[:4]]
    for loop, second in cases:
        assert_allclose(loop.compiled(a, second), loop.plain(a, second), rtol=2.3e-16)
