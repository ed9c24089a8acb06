import csv

import cvxpy as cp
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.polynomial import chebyshev
from numpy.testing import assert_allclose
from random_problems import random_problem
from scipy.optimize import linprog

import polytame as pt


@pytest.fixture
def spoiled(rng):
    x = rng.uniform(0, 3, 150)
    y = np.tanh(2 * x - 3) + 0.05 * rng.normal(size=150)
    y[:8] += [9, -40, 1e6, 3, 2, 5, -7, 100]
    return x, y


def test_huber_equals_statsmodels(spoiled):
    x, y = spoiled
    peer = sm.RLM(y, np.vander(x, 5, increasing=True)).fit(tol=1e-13, maxiter=500, conv="coefs")
    fit = pt.fit(x, y, 4, loss="huber")
    assert_allclose(fit.coefficients(), peer.params, atol=1e-6)
    assert_allclose(fit.standard_errors(), peer.bse, rtol=1e-5)


def test_huber_with_sigma_and_a_shape_is_the_convex_optimum(spoiled, rng):
    (x, y), a = spoiled, cp.Variable(9)
    y, sigma, matrix = (
        np.clip(y, -50, 50),
        rng.uniform(0.04, 0.1, 150),
        pt.vander(x, 8, "bernstein"),
    )
    loss = cp.sum(cp.huber((matrix @ a - y) / sigma, 1.345))
    cp.Problem(cp.Minimize(loss), [cp.diff(a) >= 0]).solve("CLARABEL")
    fit = pt.fit(
        x, y, 8, sigma=sigma, loss="huber", shape="increasing", shape_method="coefficients"
    )
    assert fit.certify()
    assert_allclose(fit(x), matrix @ a.value, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{}, {"shape": "increasing"}, {"degree": "select"}, {"penalty": pt.Roughness()}],
    ids=str,
)
def test_huber_keeps_flexible_fits_off_outliers(options, spoiled):
    x, y = spoiled
    fit = pt.fit(x, y, loss="huber", **options)
    assert np.sqrt(np.mean((fit(x) - np.tanh(2 * x - 3)) ** 2)) < 0.025


def test_huber_keeps_a_real_peak(rng):
    x = np.linspace(0, 1, 300)
    truth = 10 * np.exp(-(((x - 0.5) / 0.04) ** 2))
    assert (
        np.abs(pt.fit(x, truth + 0.05 * rng.normal(size=300), loss="huber")(x) - truth).max() < 0.15
    )


@pytest.mark.parametrize("degree", [1, None])
def test_huber_finds_an_exact_line_behind_an_outlier(degree):
    x = np.arange(12.0)
    y = np.where(x == 5, 99, 1 + 2 * x)
    assert_allclose(pt.fit(x, y, degree, loss="huber")(x), 1 + 2 * x, atol=1e-6)


def least_worst(matrix, y, roots=1.0, rising=None):
    matrix, y, ones = (matrix.T * roots).T, y * roots, np.ones((len(y), 1))
    rows, limits = np.block([[matrix, -ones], [-matrix, -ones]]), np.r_[y, -y]
    if rising is not None:
        rows, limits = (
            np.r_[rows, np.c_[-rising, 0 * rising[:, 0]]],
            np.r_[limits, 0 * rising[:, 0]],
        )
    return linprog(np.eye(rows.shape[1])[-1], rows, limits, bounds=(None, None)).fun


@pytest.mark.parametrize("degree", [1, 5, 30])
def test_minimax_of_a_power_is_chebyshevs(degree):
    x = np.r_[np.linspace(-1, 1, 20_001), chebyshev.chebpts2(degree + 2)]
    y = x ** (degree + 1)
    error = np.abs(pt.fit(x, y, degree, loss="minimax")(x) - y).max()
    assert error == pytest.approx(2.0**-degree, rel=1e-5)


@pytest.mark.parametrize("shape", [None, "increasing"])
@pytest.mark.parametrize("degree", [0, 3, 12])
def test_minimax_equals_the_linear_programme(shape, degree, rng):
    x, weights = np.r_[-1, 1, rng.uniform(-1, 1, 300)], rng.uniform(1, 4, 302)
    y = np.tanh(8 * x) + 0.02 * rng.normal(size=302)
    slopes = chebyshev.chebval(np.linspace(-1, 1, 5001), chebyshev.chebder(np.eye(degree + 1))).T
    expected = least_worst(chebyshev.chebvander(x, degree), y, weights**0.5, shape and slopes)
    fit = pt.fit(x, y, degree, loss="minimax", weights=weights, shape=shape)
    assert fit.certify()
    assert np.abs((fit(x) - y) * weights**0.5).max() == pytest.approx(expected, rel=2e-5)


def test_minimax_with_terms_or_a_point():
    x = np.linspace(0, 1, 200)
    expected = least_worst(np.column_stack([x, x**2]), np.sqrt(x))
    for options in ({"terms": [1, 2]}, {"degree": 2, "constraints": [pt.Through(0, 0)]}):
        fit = pt.fit(x, np.sqrt(x), loss="minimax", **options)
        assert np.abs(fit(x) - np.sqrt(x)).max() == pytest.approx(expected, rel=1e-7)


def test_minimax_on_the_thermocouple_tables(shared):
    folder = shared / "data/its90"
    for case in csv.DictReader((folder / "inverse_error_ranges.csv").read_text().splitlines()):
        table = np.loadtxt(folder / f"type_{case['type'].lower()}.csv", delimiter=",", skiprows=1)
        inside = (table[:, 0] >= float(case["t_min_c"])) & (table[:, 0] <= float(case["t_max_c"]))
        (celsius, emf), degree = table[inside].T, int(case["degree"])
        worst = np.abs(pt.fit(emf, celsius, degree, loss="minimax")(emf) - celsius).max()
        assert worst <= least_worst(pt.vander(emf, degree, "chebyshev"), celsius) * (1 + 1e-5)


@pytest.mark.filterwarnings("ignore:.*do not determine")
@pytest.mark.parametrize("loss", ["huber", "minimax"])
def test_random_shaped_problems(loss):
    for seed in range(40):
        x, y, options = random_problem(seed, most_rows=2000, highest_degree=25)
        assert pt.fit(x, y, loss=loss, **options).certify(), seed


def test_a_log_scale_is_kept_in_the_model(tmp_path):
    dose = np.geomspace(1e-3, 1e3, 20)
    pt.fit(dose, 2 + np.log(dose) ** 2, 2, log_x=True).save(tmp_path / "model.json")
    fit = pt.load(tmp_path / "model.json")
    assert_allclose(fit.coefficients(), [2, 0, 1], atol=1e-13)
    assert fit(np.e**10) == pytest.approx(102)
    with pytest.raises(pt.InputError, match="positive x"):
        fit([1, 0])
    with pytest.raises(pt.InputError, match="positive x, but it is -1 in row 0"):
        pt.fit([-1, 1, 2], [1, 2, 3], log_x=True, missing="drop")


def test_minimax_needs_a_degree():
    with pytest.raises(pt.InputError, match="needs a degree"):
        pt.fit([0, 1, 2], [1, 2, 3], loss="minimax")


@pytest.mark.parametrize("shape", [None, "concave"])
def test_an_instruments_overflow_value_is_an_outlier_like_any_other(shape, rng):
    x = np.linspace(0, 1, 60)
    y, is_slip = np.sin(3 * x) + 0.05 * rng.normal(size=60), np.arange(60) % 23 == 7
    mild, wild = (
        pt.fit(x, np.where(is_slip, slip, y), loss="huber", shape=shape) for slip in (100, 9.9e37)
    )
    assert wild(x) == pytest.approx(mild(x), abs=2e-3)
