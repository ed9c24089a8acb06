"""The automatic surface, against the truth and against least squares at the right degree."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems.surfaces import franke, grid

import polytame as pt
from polytame.functions.lower_sets import closed
from polytame.solve.surface.automatic import MOST_TERMS


def cubic(a, b):
    return 1 + 2 * a - b + 3 * a * b + a**3 - 2 * a * b**2 + b**2 / 2


def error(fit, function, points):
    return np.sqrt(np.mean((fit(points) - function(*points.T)) ** 2))


def test_a_small_grid_comes_out_about_as_well_as_the_right_cubic():
    rng, x = np.random.default_rng(0), grid(7, 5)
    points, errors = rng.random((300, 2)), []
    for _ in range(20):
        y = cubic(*x.T) + rng.normal(0, 0.005, 35)
        errors.append([error(pt.fit(x, y, degree), cubic, points) for degree in (None, 3)])
    automatic, right = np.sqrt(np.square(errors).mean(axis=0))
    assert automatic < 1.25 * right


def test_exact_rows_are_reproduced():
    x, points = np.random.default_rng(1).random((200, 2)), 0.05 + 0.9 * grid(9, 9)
    assert error(pt.fit(x, cubic(*x.T)), cubic, points) < 1e-12
    assert error(pt.fit(x, np.exp(x.prod(axis=1))), lambda a, b: np.exp(a * b), points) < 1e-5
    assert_allclose(pt.fit(x, np.full(200, 3.0))(points), 3.0)


def test_units_and_origins_do_not_matter():
    rng = np.random.default_rng(2)
    x = rng.random((200, 2))
    y = franke(*x.T) + rng.normal(0, 0.03, 200)
    moved = x * [1e-6, 50] + [0, 1e7]
    assert_allclose((pt.fit(moved, 1e9 * y + 1e13)(moved) - 1e13) / 1e9, pt.fit(x, y)(x), atol=1e-4)


def test_copied_rows_are_no_new_evidence():
    rng = np.random.default_rng(3)
    x = rng.random((150, 2))
    y = franke(*x.T) + rng.normal(0, 0.05, 150)
    once, thrice = pt.fit(x, y, noise="even"), pt.fit(x.repeat(3, 0), y.repeat(3), noise="even")
    assert_allclose(thrice(x), once(x), atol=1e-6)


def test_idle_columns_cost_little_and_the_terms_are_bounded():
    rng = np.random.default_rng(4)
    x, points = rng.random((2, 800, 8))
    fit = pt.fit(x, franke(*x.T[:2]) + x[:, 2] + rng.normal(0, 0.02, 800))
    assert error(fit, lambda a, b, c, *_: franke(a, b) + c, points) < 0.02
    assert len(fit.exponents) <= MOST_TERMS
    assert np.array_equal(closed(fit.exponents), fit.exponents)


def test_a_corner_on_a_grid_does_not_ring_between_the_rows():
    def cone(a, b):
        return np.hypot(a - 0.5, b - 0.5)

    x = grid(15, 15)
    assert error(pt.fit(x, cone(*x.T)), cone, grid(57, 57)) < 0.01


def test_collinear_columns_are_named():
    a = np.linspace(0, 1, 30)
    with pytest.raises(pt.InputError, match="twice"):
        pt.fit({"once": a, "twice": 2 * a}, np.sin(a))


@pytest.mark.parametrize("options", [{}, {"degree": "select", "noise": "learned"}], ids=str)
def test_nearly_collinear_columns_are_warned_of_once(options):
    a, b, errors = np.random.default_rng(0).normal(size=(3, 200))
    y = a + 0.01 * errors + (np.arange(200) == 7)
    with pytest.warns(pt.PolytameWarning, match="nearly collinear") as caught:
        pt.fit(np.c_[a, a + 0.003 * b], y, **options)
    assert len(caught) == 1
