"""`pt.Piecewise` against closed forms."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pieced import decades, mixed, pieced, step, waves

import polytame as pt

DECADES = np.geomspace(1e-6, 1e6, 97)
U = np.log(DECADES)
EVEN = np.linspace(0, 3, 301)
both_sides = pytest.mark.parametrize("side", [1, -1])


def test_it_is_an_immutable_value():
    curve = step().polynomial
    assert isinstance(curve, pt.Piecewise)
    assert (curve.domain, curve.degree, curve.breakpoints.tolist()) == ((0, 2), 2, [1])
    assert repr(curve) == "<Piecewise: 2 pieces of degree up to 2 on (0.0, 2.0)>"
    assert_allclose(curve([[0.5], [1.5]]), [[0.5], [6.25]])
    copy = pickle.loads(pickle.dumps(curve))
    assert copy == curve != -curve and hash(copy) == hash(curve)
    assert not copy.coefficients.flags.writeable
    with pytest.raises(AttributeError, match=r"'powers'.*fit\.pieces.*pieces=1"):
        curve.powers()


@both_sides
def test_derivatives_keep_their_digits_in_every_decade(side):
    curve, x = decades(side=side).polynomial, DECADES
    truths = [(2 * U + 40) / x, (-2 * U - 38) / x**2, (4 * U + 74) / x**3]
    for order, truth in enumerate(truths, 1):
        assert_allclose(curve.derivative(order)(side * x), side**order * truth, rtol=1e-13)
    assert_allclose(curve.derivative().derivative()(side * x), truths[1], rtol=1e-11)
    assert curve.derivative(0) == curve


def test_a_derivative_that_overflows_is_refused():
    with pytest.raises(pt.InputError, match="too large"):
        decades().polynomial.derivative(4000)


@both_sides
def test_integrals_keep_their_digits_in_every_decade(side):
    curve, x = decades(side=side).polynomial, DECADES
    truth = x * (U * U + 38 * U - 38)
    found = curve.integral(side * x[0])(side * x)
    assert_allclose(found[1:], side * (truth - truth[0])[1:], rtol=1e-12)
    parts = [curve.integral(side * a, side * b) for a, b in itertools.pairwise(x)]
    assert_allclose(parts, side * np.diff(truth), rtol=1e-12)


def test_integrals_run_across_joins_and_beyond_the_domain():
    curve = step().polynomial
    assert curve.integral(-1, 3) == pytest.approx(8 + 26 / 3, rel=1e-14)
    assert curve.integral(2, 0.5) == pytest.approx(-(0.375 + 4 + 7 / 3), rel=1e-14)
    assert curve.integral(1, 1) == 0
    for start in (-1, 0, 1, 1.5, 2, 3):
        expected = [curve.integral(start, x) for x in (0, 0.5, 1, 1.7)]
        assert_allclose(curve.integral(start)([0, 0.5, 1, 1.7]), expected, atol=1e-13)
    x = np.linspace(0, 80, 999)
    assert_allclose(waves().polynomial.integral()(x), np.sin(np.pi * x) ** 2 / np.pi, atol=1e-12)
    with pytest.raises(pt.InputError, match="no integral from 0 to 1"):
        decades().polynomial.integral(0, 1)


def test_each_root_is_found_once_though_it_lies_on_a_join():
    assert_allclose(waves().polynomial.roots(), np.arange(161) / 2, atol=1e-12)
    assert_allclose(mixed().polynomial.roots(), [1, 3 + np.sqrt(2)], rtol=1e-13)
    touching = pieced(EVEN, (EVEN - 1) ** 2, [1.0], 2).polynomial
    assert_allclose(touching.roots(), [1], atol=1e-7)
    crossing = pieced(EVEN, (EVEN - 1) + 1e-12 * np.sign(EVEN - 1.001), [1.0], 1, "corner")
    assert_allclose(crossing.polynomial.roots(), [1], atol=1e-11)


@both_sides
def test_roots_are_accurate_in_every_decade(side):
    curve = decades(side=side).polynomial
    for x, u in zip(DECADES[4::8], U[4::8], strict=True):
        assert_allclose((curve - u * (u + 40)).roots(), [side * x], rtol=1e-13)


def test_a_jump_across_zero_is_no_root():
    curve = step().polynomial
    assert not (curve - 3).roots().size
    assert_allclose((curve - 1).roots(), [1])
    tent = pieced(EVEN, np.abs(EVEN - 1), [1.0], 1, "corner").polynomial
    assert not tent.derivative().roots().size
    with pytest.raises(pt.InputError, match="zero from 0 to 1"):
        curve.derivative(2).roots()


def test_a_continuous_derivative_has_its_root_on_a_join():
    cubic = pieced(EVEN, (EVEN - 1) ** 3 * np.where(EVEN < 1, 1, 2), [1.0], 3).polynomial
    assert_allclose(cubic.derivative(2).roots(), [1], atol=1e-12)


def test_extrema_are_turns_corners_ends_and_the_sides_of_jumps():
    found = waves().polynomial.extrema()
    assert_allclose(found.x, np.r_[0, np.arange(160) / 2 + 0.25, 80], atol=1e-11)
    assert found.is_maximum.tolist() == [False, True] * 81
    assert_allclose(mixed().polynomial.extrema().x, [1e-9, 3, 5])
    assert step().polynomial.extrema().x.tolist() == [0, 2]
    saw = pieced(EVEN, EVEN - (EVEN > 1), [1.0], 1, "jump").polynomial
    found = saw.extrema()
    assert found.x.tolist() == [0, 1, np.nextafter(1, 2), 3]
    assert_allclose([found.y, saw(found.x)], [[0, 1, 0, 2]] * 2, atol=1e-14)
    stairs = pieced(EVEN, -np.ceil(EVEN.clip(0.5)), [1.0, 2.0], 0, "jump").polynomial.extrema()
    assert stairs.x.tolist() == [0, 3] and stairs.is_maximum.tolist() == [True, False]
    summit = pieced(EVEN, np.cos(EVEN - 1), [1.0], 14).polynomial.extrema()
    assert_allclose(summit.x, [0, 1, 3], atol=1e-7)


def test_sums_and_multiples():
    first, second, line = mixed().polynomial, decades().polynomial, pt.Polynomial([1, 2, 3])
    x = np.geomspace(1e-6, 5, 500)
    a, b = first(x), second(x)
    for found, expected in [
        (first + second, a + b),
        (second - first, b - a),
        (line - first, line(x) - a),
        (first + line, a + line(x)),
        (np.float64(2) * first / 4 + 1, a / 2 + 1),
        (3 - +first, 3 - a),
        (first - first.derivative().integral(1), 0 * a),
    ]:
        assert_allclose(found(x), expected, atol=1e-12, rtol=1e-13)
    assert (first + second).domain == (1e-6, 5)
    assert not (step().polynomial + first - 3).roots().size  # the jump stays one
    with pytest.raises(pt.InputError, match="do not overlap"):
        first + decades(side=-1).polynomial
    with pytest.raises(TypeError):
        first * first
    with pytest.raises(TypeError):
        first - "1"
