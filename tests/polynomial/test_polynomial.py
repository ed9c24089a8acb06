import copy
import operator
import pickle

import numpy as np
import pytest
from scipy.interpolate import BPoly

from polytame.errors import InputError, PolytameWarning
from polytame.polynomial.basis import BASES
from polytame.polynomial.polynomial import Polynomial

X = np.linspace(2, 5, 13)


def test_is_a_value(random_polynomial):
    p = random_polynomial(4)
    for twin in (pickle.loads(pickle.dumps(p)), copy.deepcopy(p)):
        assert twin == p and hash(twin) == hash(p) and twin != p + 1
        assert not twin.coefficients.flags.writeable
    with pytest.raises(AttributeError):
        p.coefficients = np.zeros(5)


def test_owns_its_coefficients():
    source = np.array([1.0, 2.0])
    p = Polynomial(source, "legendre", (0, 3))
    source[0] = 9
    assert repr(p) == "Polynomial([1.0, 2.0], basis='legendre', domain=(0.0, 3.0))"


@pytest.mark.parametrize("coefficients", [[], [[1, 2]], [1, np.inf], "12", np.ones(5002)])
def test_bad_coefficients(coefficients):
    with pytest.raises(InputError):
        Polynomial(coefficients)


def test_call_keeps_the_shape(random_polynomial):
    p = random_polynomial(3)
    assert isinstance(p(3), float)
    assert p([]).shape == (0,)
    assert np.array_equal(p(X[1:].reshape(3, 4).T), p(X[1:]).reshape(3, 4).T)


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul])
@pytest.mark.parametrize("basis", BASES)
def test_arithmetic(random_polynomial, operation, basis):
    p = random_polynomial(5)
    for q in (Polynomial([1, -2, 0.5], basis, (1, 7)), random_polynomial(5), random_polynomial(8)):
        assert operation(p, q)(X) == pytest.approx(operation(p(X), q(X)), abs=1e-11)
        assert operation(q, p)(X) == pytest.approx(operation(q(X), p(X)), abs=1e-10)
    for number in (3, np.float32(0.5), np.uint8(2)):
        assert operation(p, number)(X) == pytest.approx(operation(p(X), number))
        assert operation(number, p)(X) == pytest.approx(operation(number, p(X)))


def test_powers_and_quotients(random_polynomial):
    p, q = random_polynomial(6), random_polynomial(2)
    assert (p**3)(X) == pytest.approx(p(X) ** 3)
    assert (p**0)(X) == pytest.approx(1)
    assert (-p / 4)(X) == pytest.approx(-p(X) / 4)
    quotient, remainder = divmod(p, q)
    assert (quotient.degree, remainder.degree) == (4, 1)
    assert quotient(X) * q(X) + remainder(X) == pytest.approx(p(X))


def test_bad_arithmetic():
    p = Polynomial([1, 2, 3])
    for error, attempts in {
        ZeroDivisionError: [lambda: p / 0, lambda: p // (0 * p)],
        InputError: [lambda: p**-1, lambda: p**4000, lambda: p + np.nan, lambda: p * 1e308],
        TypeError: [lambda: p + "1", lambda: p * 1j, lambda: p / p, lambda: np.ones(2) * p],
    }.items():
        for attempt in attempts:
            with pytest.raises(error):
                attempt()


def test_results_that_powers_cannot_hold():
    t15 = Polynomial(np.eye(16)[15], "chebyshev")
    total = Polynomial([0, 1]) + t15**4
    assert total.basis == "chebyshev"
    assert total(0.99) == pytest.approx(0.99 + t15(0.99) ** 4, abs=1e-13)
    with pytest.warns(PolytameWarning, match="Chebyshev"):
        t15.convert("power") ** 4


def test_integral(random_polynomial):
    p, (nodes, weights) = random_polynomial(9), np.polynomial.legendre.leggauss(5)
    assert p.integral(3, 4) == pytest.approx(weights @ p(3.5 + nodes / 2) / 2)
    assert p.integral()(X) == pytest.approx([p.integral(2, x) for x in X], abs=1e-14)
    assert p.integral(4).derivative()(X) == pytest.approx(p(X))


def test_elevate(random_polynomial):
    p = random_polynomial(4)
    q = p.elevate(40)
    assert (q.basis, q.degree) == (p.basis, 40)
    assert q(X) == pytest.approx(p(X), abs=1e-14)
    with pytest.raises(InputError, match="at least 4"):
        p.elevate(3)


def test_export(random_polynomial):
    p = random_polynomial(6)
    assert p.to_numpy()(X) == pytest.approx(p(X))
    assert p.to_bpoly()(X) == pytest.approx(p(X))
    assert np.polyval(p.powers()[::-1], X) == pytest.approx(p(X))


@pytest.mark.parametrize("kind", ["Polynomial", "Chebyshev", "Legendre", "Hermite", "Laguerre"])
@pytest.mark.parametrize("domain", [(2, 5), (5, 2)])
@pytest.mark.parametrize("window", [(-1, 1), (0, 3), (1, -1)])
def test_from_numpy(kind, domain, window, rng):
    series = getattr(np.polynomial, kind)(rng.normal(size=6), domain, window)
    p = Polynomial.from_numpy(series)
    assert p.domain == (2, 5)
    assert p(X) == pytest.approx(series(X), abs=1e-10)


@pytest.mark.parametrize("ends", [(2, 5), (5, 2)])
def test_from_bpoly(ends, rng):
    bpoly = BPoly(rng.normal(size=(6, 1)), ends)
    assert Polynomial.from_bpoly(bpoly)(X) == pytest.approx(bpoly(X))
    with pytest.raises(InputError, match="one piece"):
        Polynomial.from_bpoly(BPoly(np.ones((2, 2)), [0, 1, 2]))
