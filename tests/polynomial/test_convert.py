from fractions import Fraction

import numpy as np
import pytest

from polytame.errors import InputError, PolytameWarning
from polytame.polynomial import exact
from polytame.polynomial.basis import BASES, Basis
from polytame.polynomial.convert import conversion_matrix, derivative_matrix
from polytame.polynomial.polynomial import Polynomial


@pytest.mark.parametrize("degree", [0, 1, 2, 11])
def test_exact_powers(random_polynomial, true_value, degree):
    p = random_polynomial(degree, (0.1, 0.7))
    poly = exact.to_powers(p.frame, p.coefficients)
    assert Fraction(str(poly(exact.rational(0.3)))) == true_value(p, 0.3)
    assert exact.from_powers(p.frame, poly) == [exact.rational(c) for c in p.coefficients]
    assert exact.to_powers(p.frame, p.coefficients, p.coefficients / 4) == poly * 5 / 4


def test_rounding_overflows_to_infinity():
    huge = exact.rational(1e300) ** 2
    values = [huge, -huge, 1 / huge, exact.rational(1.0) / 3]
    assert exact.rounded(values).tolist() == [np.inf, -np.inf, 0, 1 / 3]


@pytest.mark.parametrize("name", [*BASES, "newton"])
@pytest.mark.parametrize("domain", [(2.0, 5.0), (-1.0, 1.0)])
def test_conversion_matrix(frame, name, domain):
    source = frame(12)
    target = Basis(name, 0, domain, domain[1:] if name == "newton" else ()).resized(12)
    columns = [exact.rounded(exact.convert(source, unit, target)) for unit in np.eye(13)]
    for column, truth in zip(conversion_matrix(source, target).T, columns, strict=True):
        assert column == pytest.approx(truth, abs=1e-14 * np.abs(truth).max())


def test_conversion_to_chebyshev_at_high_degree(frame):
    source, target, x = frame(600), Basis("chebyshev", 600, (2.0, 5.0)), np.linspace(2, 5, 23)
    values = target.rows(x) @ conversion_matrix(source, target)
    np.testing.assert_allclose(values, source.rows(x), atol=1e-10)


@pytest.mark.parametrize("order", [0, 1, 3, 8, 9])
def test_derivative_matrix(random_polynomial, order):
    p = random_polynomial(8)
    poly = exact.to_powers(p.frame, p.coefficients)
    for _ in range(order):
        poly = poly.derivative()
    basis, matrix = derivative_matrix(p.frame, order)
    x = np.linspace(2, 5, 9)
    truth = exact.rounded(poly(exact.rational(point)) for point in x)
    assert basis.rows(x) @ matrix @ p.coefficients == pytest.approx(truth, rel=1e-11)
    assert p.derivative(order)(x) == pytest.approx(truth, rel=1e-11)


def test_mapped_derivative_ignores_units(frame):
    tiny, plain = (derivative_matrix(frame(6, (0.0, w)), 4, True)[1] for w in (2.0**-340, 1.0))
    assert tiny == pytest.approx(plain)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("domain", [None, (3, 4), (1, 6)])
def test_convert_keeps_the_curve(random_polynomial, basis, domain):
    p, x = random_polynomial(7), np.linspace(3, 4, 9)
    q = p.convert(basis, domain)
    assert (q.basis, q.domain, q.degree) == (basis, domain or p.domain, 7)
    assert q(x) == pytest.approx(p(x), abs=1e-11)


def test_warning_when_powers_cannot_hold_the_curve():
    t30 = Polynomial(np.eye(31)[30], "chebyshev", (0, 1))
    assert t30(0.9) == pytest.approx(0.898051151916, abs=1e-12)
    for convert in (
        t30.powers,
        lambda: t30.convert("power"),
        lambda: t30.convert("power", (-1, 1)),
    ):
        with pytest.warns(PolytameWarning, match="Chebyshev basis"):
            convert()


def test_powers_that_underflow_or_overflow():
    with pytest.warns(PolytameWarning, match="0 digits"):
        Polynomial(np.ones(6), "chebyshev", (0, 1e100)).powers()
    with pytest.raises(InputError, match="too large"):
        Polynomial(np.ones(6), "chebyshev", (0, 1e-100)).powers()
