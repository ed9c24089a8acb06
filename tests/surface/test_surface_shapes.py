"""Monotone surfaces: the proof against closed forms and grids, and the optimum against SciPy's."""

import numpy as np
import pytest
from numpy.polynomial import chebyshev
from numpy.testing import assert_allclose
from problems.surfaces import franke, grid
from scipy.optimize import nnls

import polytame as pt
from polytame.functions.boxes import Slope
from polytame.functions.function import Function
from polytame.functions.surface import graded_orders, surface_space


def ramp(a, b, *others):
    return np.tanh(8 * (a - 0.3 - 0.4 * b)) + b**2 + 0.2 * a * sum(others)


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_is_below_the_slope_and_near_its_least(seed):
    orders = graded_orders(7, (7, 7))
    coefficients = np.random.default_rng(seed).normal(size=len(orders))
    table, t = np.zeros((8, 8)), np.cos(np.linspace(0, np.pi, 400))
    table[tuple(orders.T)] = coefficients
    lowest = chebyshev.chebgrid2d(t, t, chebyshev.chebder(table, axis=1)).min()
    assert lowest - 0.1 <= Slope(orders, 1).least(coefficients, lowest - 0.1).bound <= lowest
    assert Slope(orders, 1).least(coefficients, lowest + 1e-9).bound <= lowest


@pytest.mark.parametrize("least", [1e-9, -1e-9])
def test_the_proof_sees_a_dip_that_no_grid_would(least):
    """The slope is (a − 0.3)² + (b + 0.7)² + least."""
    orders, t = graded_orders(3, (3, 3)), 2 * grid(4, 4) - 1
    values = (t[:, 0] - 0.3) ** 3 / 3 + t[:, 0] * ((t[:, 1] + 0.7) ** 2 + least)
    design = chebyshev.chebvander2d(*t.T, [3, 3])[:, orders @ [4, 1]]
    space = surface_space(orders, [(-1, 1)] * 2, "ab", shapes=[(pt.Shape("increasing"),), ()])
    proof = Function(space, np.linalg.lstsq(design, values)[0][None]).certify()
    assert proof.failure == (None if least > 0 else "increasing in a")


@pytest.mark.filterwarnings("ignore:The rows go against")
def test_least_squares_under_a_shape_is_the_optimum():
    rng, x = np.random.default_rng(0), grid(9, 9)
    y = ramp(*x.T) + rng.normal(0, 0.05, 81)
    fit = pt.fit(x, y, 5, shape={0: "increasing"})
    (i, j), points = fit.exponents.T, grid(81, 81)
    slopes = i * points[:, :1] ** np.maximum(i - 1, 0) * points[:, 1:] ** j
    q, r = np.linalg.qr(x[:, :1] ** i * x[:, 1:] ** j)
    normals = np.linalg.solve(r.T, slopes.T)
    best = q @ (q.T @ y + normals @ nnls(normals, -q.T @ y)[0])  # by the dual problem
    assert fit.certify()
    assert np.square(fit(x) - y).sum() == pytest.approx(np.square(best - y).sum(), rel=2e-3)


@pytest.mark.parametrize("width", [2, 4])
def test_a_true_shape_costs_no_accuracy(width):
    rng = np.random.default_rng(width)
    x, points = rng.random((2, 300, width))
    y = ramp(*x.T) + rng.normal(0, 0.05, 300)
    fits = pt.fit(x, y, shape={0: "increasing"}), pt.fit(x, y)
    held, free = (np.square(fit(points) - ramp(*points.T)).mean() for fit in fits)
    assert fits[0].certify()
    assert held < 1.05 * free


@pytest.mark.parametrize("options", [{}, {"degree": 4}, {"penalty": pt.Roughness()}], ids=str)
@pytest.mark.filterwarnings("ignore:The rows go against")
def test_shapes_hold_against_the_rows_and_outside_the_domain(options):
    x = grid(12, 12)
    y = franke(*x.T) + np.random.default_rng(1).normal(0, 0.02, 144)
    fit = pt.fit(x, y, shape=["increasing", "decreasing"], **options)
    values = fit(3 * grid(150, 150) - 1).reshape(150, 150)
    assert fit.certify()
    assert np.diff(values, axis=0).min() >= -1e-14
    assert np.diff(values, axis=1).max() <= 1e-14


def test_a_surface_that_has_the_shape_is_left_alone():
    x = grid(5, 5)
    y = np.exp(x[:, 0] + x[:, 1])
    assert_allclose(pt.fit(x, y, 3, shape={1: "increasing"})(x), pt.fit(x, y, 3)(x), rtol=1e-14)
    for flat in (np.zeros(25), np.full(25, 7.0), x[:, 0]):
        fit = pt.fit(x, flat, shape={1: "increasing"})
        assert fit.certify()
        assert_allclose(fit(x), flat, atol=1e-9)


def test_extrapolation_that_could_break_the_shape_is_refused():
    with pytest.raises(pt.InputError, match="could break"):
        pt.fit(grid(3, 3), range(9), 1, shape={0: "increasing"}, extrapolate="polynomial")


@pytest.mark.parametrize("degree", [None, 2])
def test_a_shape_that_the_rows_go_against_is_warned_of(degree):
    rng = np.random.default_rng(0)
    load, temp = rng.random((2, 60))
    table, y = {"load": load, "temp": temp}, load**2 + rng.normal(0, 0.01, 60)
    pt.fit(table, y, degree, shape={"load": "increasing", "temp": "decreasing"})
    with pytest.warns(pt.PolytameWarning, match="go against .* decreasing in 'load'"):
        pt.fit(table, y, degree, shape={"load": "decreasing"})
