import flint
import numpy as np
import pytest

from polytame.errors import InputError
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import derivative_matrix
from polytame.polynomial.polynomial import Polynomial


def with_roots(roots, basis):
    poly = flint.fmpq_poly([1])
    for root in roots:
        poly *= flint.fmpq_poly([-exact.rational(float(root)), 1])
    return Polynomial.over(basis, exact.rounded(exact.from_powers(basis, poly)))


@pytest.mark.parametrize("degree", [1, 2, 5, 17, 40])
def test_roots_match_certified_ones(random_polynomial, degree):
    for _ in range(8):
        p = random_polynomial(degree)
        roots = exact.to_powers(p.frame, p.coefficients).complex_roots()
        truth = sorted(float(z.real) for z, _ in roots if z.imag == 0 and 2 <= z.real <= 5)
        assert p.roots() == pytest.approx(truth, abs=1e-12)


@pytest.mark.parametrize(
    "roots",
    [
        [2, 5],
        [2, 2, 5, 5, 5],
        [3.3] * 2,
        [3.3] * 3,
        [4.1] * 9,
        [2.7] * 2 + [3.5] + [4.4] * 4,
        [3, 3.0001],
    ],
)
def test_multiple_close_and_end_roots(frame, roots):
    assert with_roots(roots, frame(len(roots))).roots() == pytest.approx(np.unique(roots), abs=1e-9)


def test_random_multiplicities(frame, rng):
    for _ in range(25):
        distinct = np.linspace(2.3, 4.7, 3) + rng.uniform(-0.25, 0.25, 3)
        roots = np.repeat(distinct, rng.integers(1, 5, 3))
        assert with_roots(roots, frame(roots.size)).roots() == pytest.approx(distinct, abs=1e-8)


def test_roots_that_rounding_puts_just_outside(frame):
    basis = frame(2, (0.1, 0.7))
    assert with_roots(np.nextafter([0.1, 0.7], [0, 1]), basis).roots().tolist() == [0.1, 0.7]
    assert with_roots([0.1 - 1e-12, 0.7 + 1e-12], basis).roots().size == 0


def test_near_miss_is_no_root(frame):
    assert (with_roots([3.3, 3.3], frame(2)) + 1e-12).roots().size == 0


@pytest.mark.parametrize("domain", [(0.0, 1e-100), (-1e100, 1e100), (1.7e9, 1.7e9 + 1)])
def test_units_do_not_matter(frame, domain):
    roots = domain[0] + np.array([0.25, 0.625]) * (domain[1] - domain[0])
    p = with_roots(roots, frame(2, domain))
    assert p.roots() == pytest.approx(roots, rel=1e-14, abs=0)
    assert p.extrema().minimum[0] == pytest.approx(roots.mean(), rel=1e-14, abs=0)


def test_tiny_roots_in_powers():
    roots = [1e-10, 2e-10, 3e-10, 0.5]
    assert with_roots(roots, exact.users_powers(4)).roots() == pytest.approx(
        roots, rel=1e-13, abs=0
    )
    assert Polynomial(np.eye(31)[30]).roots() == pytest.approx([0], abs=1e-18)


def test_degree_2000():
    p = Polynomial(np.eye(2001)[2000], "chebyshev")
    assert p.roots() == pytest.approx(np.polynomial.chebyshev.chebpts1(2000), abs=1e-14)
    line = Polynomial(np.linspace(-1, 3, 2001), "bernstein")
    assert line.roots() == pytest.approx([0.25], abs=1e-14)


@pytest.mark.parametrize("start", [0.0, 0.4])
def test_newton_resolves_a_cluster(start, true_value):
    nodes = start + 1e-6 * np.array([0, 1, 0.5, 0.2, 0.8, 0.35, 0.93])
    basis = Basis("newton", 7, (0.0, 1.0), (start, 1.0, *nodes[1:].tolist()))
    roots = start + 1e-6 * np.array([0.1, 0.3, 0.45, 0.6, 0.7, 0.9])
    p = with_roots([*roots, 1], basis) * 1e40
    assert p.roots() == pytest.approx([*roots, 1], abs=1e-15)
    assert p.extrema().x.size == 8
    assert (p * p).roots() == pytest.approx([*roots, 1], abs=1e-14)
    x = start + 1e-6 * np.array([0.15, 0.55, 0.85])
    truth = np.array([float(true_value(p, point)) for point in x])
    for q in (p.elevate(12), p.integral(start).derivative(), Polynomial([1]) * p):
        assert q(x) == pytest.approx(truth, rel=1e-10)
    second = exact.to_powers(basis, p.coefficients).derivative().derivative()
    bends = exact.rounded(second(exact.rational(point)) for point in x)
    new_basis, matrix = derivative_matrix(basis, 2)
    assert p.derivative(2)(x) == pytest.approx(bends, rel=1e-11)
    assert new_basis.rows(x) @ matrix @ p.coefficients == pytest.approx(bends, rel=1e-11)
    assert (p * p)(x) == pytest.approx(truth**2, rel=1e-9)
    assert (p**3)(x) == pytest.approx(truth**3, rel=1e-9)


def test_constants(frame):
    one = Polynomial.over(frame(3), frame(3).constant)
    assert one.roots().size == 0
    assert one.extrema().y.tolist() == [1, 1]
    with pytest.raises(InputError, match="every x"):
        (0 * one).roots()


def test_extrema_match_a_fine_grid(random_polynomial):
    x = np.linspace(2, 5, 30001)
    for degree in (1, 2, 6, 25):
        p = random_polynomial(degree)
        y, extrema = p(x), p.extrema()
        turns = x[1:-1][np.diff(np.sign(np.diff(y))) != 0]
        assert extrema.x == pytest.approx([2, *turns, 5], abs=1e-4)
        assert np.array_equal(extrema.is_maximum[:-1], np.diff(extrema.y) < 0)
        assert extrema.maximum[1] == pytest.approx(y.max(), abs=1e-4)


def test_a_level_inflection_is_no_extremum(frame):
    assert with_roots([3.3] * 3, frame(3)).extrema().x.tolist() == [2, 5]


def test_a_steep_end_far_from_zero_is_no_root():
    basis = Basis("newton", 5, (0.0, 1.0), (0.0, 1.0, 1e-6, 5e-7, 2e-7, 8e-7))
    for sign in (1, -1):
        p = Polynomial.over(basis, np.array([1, 0, 0, 0, 0, sign]))
        crosses_inside = p(1 - 1e-9) < 0
        assert p(1) == 1
        assert (p.roots() > 0.5).sum() == crosses_inside
