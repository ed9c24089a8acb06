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
