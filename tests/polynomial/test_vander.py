import numpy as np
import pytest
from scipy.stats import binom

from polytame.errors import InputError
from polytame.polynomial.basis import BASES
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.vander import vander


@pytest.mark.parametrize("degree", [0, 1, 7, 70])
@pytest.mark.parametrize("domain", [(2.0, 5.0), (1.7e9, 1.7e9 + 0.3), (-1e-100, 3e-100)])
def test_rows_and_values_match_fractions(random_polynomial, true_row, degree, domain):
    p = random_polynomial(degree, domain)
    x = np.r_[domain, domain[0] + np.array([-0.7, 0.3, 0.99, 1.2]) * (domain[1] - domain[0])]
    for point, row in zip(x, p.frame.rows(x), strict=True):
        truth = np.array(true_row(p.frame, point), dtype=float)
        assert row == pytest.approx(truth, abs=1e-12 * np.abs(truth).max())
        assert p(point) == pytest.approx(truth @ p.coefficients, abs=1e-12 * np.abs(truth).sum())


def test_a_value_does_not_depend_on_its_position(random_polynomial, rng):
    p, x = random_polynomial(45), rng.uniform(1.5, 5.5, 75)
    assert p(x).tolist() == [p(point) for point in x]


@pytest.mark.parametrize("degree", [1100, 2000, 5000])
def test_bernstein_at_high_degree(degree, rng):
    x, coefficients = np.r_[0, 1e-9, 0.5, 1, rng.random(20)], rng.normal(size=degree + 1)
    truth = binom.pmf(np.arange(degree + 1), degree, x[:, None])
    np.testing.assert_allclose(vander(x, degree, "bernstein"), truth, rtol=1e-10, atol=1e-290)
    assert Polynomial(coefficients, "bernstein")(x) == pytest.approx(
        truth @ coefficients, abs=1e-13
    )
    assert (Polynomial(np.ones(degree + 1), "bernstein")(x) == 1).all()


def test_bernstein_outside_the_domain_at_high_degree():
    x = np.array([-0.1, 1.1])
    p = Polynomial((-1.0) ** np.arange(2001), "bernstein")
    assert p(x) == pytest.approx((1 - 2 * x) ** 2000, rel=1e-11)


@pytest.mark.parametrize(("low", "high"), [(10, 20), (0, 0.5)])
def test_bernstein_rows_follow_the_domain(low, high):
    u = np.linspace(0, 1, 9)
    rows = vander(low + (high - low) * u, 6, "bernstein", (low, high))
    assert rows == pytest.approx(vander(u, 6, "bernstein", (0, 1)), abs=1e-15)


@pytest.mark.parametrize("basis", BASES)
def test_shapes(basis):
    assert vander(np.arange(6).reshape(2, 3), 4, basis).shape == (2, 3, 5)
    assert vander(0.5, 4, basis, (0, 1)).shape == (5,)
    assert vander([], 4, basis, (0, 1)).shape == (0, 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, np.nan], 2), "nan at position 1"),
        ((np.ma.array([0, 1, 2], mask=[0, 0, 1]), 2), "position 2"),
        (([3, 3], 2), "two distinct"),
        (([0, 1j], 2), "complex"),
        ((["0", "1"], 2), "text"),
        (([[0], [1, 2]], 2), "unequal"),
        (([0, 10**400], 2), "too large"),
        (([0, 1], 2.5), "integer"),
        (([0, 1], -1), "integer"),
        (([0, 1], 10**9), "limit"),
        ((np.arange(10**6), 5000), "40 GB"),
        (([0, 1], 2, "hermite"), "one of"),
        (([0, 1], 2, "power", (1, 0)), "low < high"),
        (([0, 1], 2, "power", 3), "pair"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        vander(*arguments)
