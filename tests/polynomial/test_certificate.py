from fractions import Fraction

import numpy as np
import pytest

import polytame as pt

BASES = ["power", "chebyshev", "legendre", "bernstein"]


@pytest.mark.parametrize("degree", [0, 1, 2, 5, 8, 31, 60])
def test_random_polynomials_have_their_shape(degree):
    x = np.linspace(-3, 40, 2000)
    for seed in range(10):
        rising = pt.random_polynomial("increasing", degree, (-3, 40), seed=seed)
        positive = pt.random_polynomial("non-negative", degree, (-3, 40), seed=seed)
        square = pt.random_polynomial("sum-of-squares", degree // 2 * 2, seed=seed)
        assert (rising.degree, positive.degree) == (degree, degree)
        assert min(np.diff(rising(x)).min(), positive(x).min(), square(x).min()) >= 0
        assert rising.certify("increasing")
        assert (-rising).certify("decreasing")
        assert positive.integral().integral().certify("convex")
        assert square.certify(bounds=(0, None), on=(-9, 9))
        assert rising == pt.random_polynomial("increasing", degree, (-3, 40), seed=seed)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("degree", [2, 7, 24])
def test_the_proof_turns_at_the_least_value(basis, degree, rng):
    p = pt.Polynomial(rng.normal(size=degree + 1), basis, (2, 5))
    where, lowest = p.extrema().minimum
    assert p.certify(bounds=(lowest - 1e-12, None))
    failed = p.certify(bounds=(lowest + 1e-12, None))
    assert not failed
    assert failed.point == pytest.approx(where, abs=1e-5)


def test_double_roots_are_settled():
    touching = pt.Polynomial([-1, 0, 3]) ** 2 * pt.Polynomial([-1, 7]) ** 4
    assert touching.certify(bounds=(0, None))
    assert (-touching).certify(bounds=(None, 0))
    assert not touching.certify(bounds=(1e-20, None))


def test_a_dip_that_floats_cannot_see_is_found():
    coefficients = [np.nextafter(1, 0), -6, 9]
    failed = pt.Polynomial(coefficients).certify(bounds=(0, None))
    assert sum(Fraction(c) * Fraction(failed.point) ** k for k, c in enumerate(coefficients)) < 0


def test_a_shape_on_part_of_the_domain():
    parabola = pt.Polynomial([0, 0, 1])
    assert parabola.certify(("increasing", "convex"), on=(0, 5))
    assert parabola.certify("increasing", on=(-1e-300, 5)).failure == "increasing"


@pytest.mark.parametrize("degree", [2, 6, 30, 120])
@pytest.mark.parametrize("bits", [20, 45, 53])
def test_the_least_margin_decides_the_proof(degree, bits):
    """A Chebyshev polynomial reaches -1 exactly, at points that are mostly irrational."""
    wave = pt.Polynomial([0] * degree + [1], basis="chebyshev", domain=(-1, 1))
    assert wave.certify(bounds=(-1 - 2.0 ** (1 - bits), None))
    assert wave.certify(bounds=(-1, 1))
    assert not wave.certify(bounds=(-1 + 2.0**-bits, None))


@pytest.mark.parametrize("depth", [2.0**-70, 2.0**-200, 2.0**-900])
def test_a_dip_far_below_the_integers_of_the_proof_is_found(depth):
    assert pt.Polynomial([depth, 0, 1]).certify(bounds=(0, None), on=(-1, 2))
    assert not pt.Polynomial([0, depth, 1]).certify(bounds=(0, None), on=(-1, 2))
