import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval, chebvander

import polytame as pt
from polytame.polynomial.basis import Basis
from polytame.solve.automatic.free import general_posterior, solve_automatic
from polytame.solve.automatic.scales import Scales
from polytame.summary.summary import CurveSummary

GRID = np.linspace(-1, 1, 201)


def summarise(x, y, degree, weight=1.0):
    triangle = np.zeros((degree + 2, degree + 2))
    found = np.linalg.qr(np.sqrt(weight) * np.c_[chebvander(x, degree), y], mode="r")
    triangle[: len(found)] = found
    basis = Basis("chebyshev", degree, (-1.0, 1.0))
    return CurveSummary.of_triangle(triangle, len(x), basis)


def solve(x, y, known_variance=None, weight=1.0):
    x, y = np.asarray(x, float), np.asarray(y, float)
    return solve_automatic(lambda degree: summarise(x, y, degree, weight), Scales(known_variance))


def curve(solution, x=GRID):
    return chebval(x, solution.coefficients)


def standard_errors(solution):
    rows = chebvander(GRID, solution.basis.degree) @ solution.spread
    return np.sqrt(solution.noise_variance) * np.linalg.norm(rows, axis=1)


def sample(function, rows, noise, seed=0):
    rng = np.random.default_rng(seed)
    x = np.r_[-1, rng.uniform(-1, 1, rows - 2), 1]
    return x, function(x) + noise * rng.normal(size=rows)


def runge(x):
    return 1 / (1 + 25 * x**2)


def wave(x):
    return np.sin(5 * x)


@pytest.mark.parametrize("rows", [2, 3, 5, 40, 1000])
@pytest.mark.parametrize("coefficients", [[0.0], [0.1, 0.7]])
def test_constants_and_lines_come_back_at_their_own_degree(rows, coefficients):
    solution = solve(*sample(lambda x: chebval(x, coefficients), rows, 0))
    np.testing.assert_allclose(solution.coefficients, coefficients, atol=1e-14)
    assert solution.basis.degree == len(coefficients) - 1


@pytest.mark.parametrize("function", [np.exp, wave, runge, lambda x: x**7])
def test_noiseless_curves_reach_rounding_level(function):
    solution = solve(*sample(function, 2000, 0))
    np.testing.assert_allclose(curve(solution), function(GRID), rtol=0, atol=1e-13)


def test_two_distinct_x_give_the_line_through_their_means():
    solution = solve([-1, -1, 1, 1], [0, 2, 3, 5])
    np.testing.assert_allclose(solution.coefficients, [2.5, 1.5])
    assert solution.noise_variance == pytest.approx(2)


@pytest.mark.parametrize("rows", range(3, 9))
@pytest.mark.parametrize("seed", range(5))
def test_a_few_rows_give_a_curve_that_stays_near_them(rows, seed):
    x, y = sample(np.exp, rows, 0.3, seed)
    solution = solve(x, y)
    assert np.all(np.abs(curve(solution) - np.median(y)) < 1.5 * np.ptp(y))
    assert np.all(np.isfinite(solution.spread))


def test_units_and_direction_do_not_matter():
    x, y = sample(lambda x: np.abs(x - 0.3), 150, 0.05)
    original, changed = solve(x, y), solve(-x, 2 - 0.3 * y, weight=0.01)
    np.testing.assert_allclose(curve(changed, -GRID), 2 - 0.3 * curve(original), atol=1e-11)
    np.testing.assert_allclose(standard_errors(changed)[::-1], 0.3 * standard_errors(original))


def test_doses_over_four_decades_are_resolved():
    dose = np.repeat(np.logspace(-2, 2, 9), 3)
    truth = dose / (dose + 0.3)
    x = 2 * (dose - dose[0]) / np.ptp(dose) - 1
    solution = solve(x, truth + 0.02 * np.random.default_rng(0).normal(size=len(x)))
    np.testing.assert_allclose(curve(solution, x), truth, atol=0.04)
    assert curve(solution).max() < 1.1


def test_noise_that_grows_along_a_sparse_tail_does_not_make_the_curve_soar():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        size = rng.lognormal(0, 2.2, 800)
        y = size * (1 + 0.1 * rng.normal(size=800)) / size.max()
        solution = solve(2 * (size - size.min()) / np.ptp(size) - 1, y)
        np.testing.assert_allclose(curve(solution), (GRID + 1) / 2, atol=0.4)


def test_ordinary_data_are_read_once():
    x, y = sample(wave, 500, 0.1)
    degrees = []
    solve_automatic(lambda degree: degrees.append(degree) or summarise(x, y, degree), Scales())
    assert len(degrees) == 1


def test_a_known_variance_sets_the_uncertainty():
    x, y = sample(lambda x: x, 100, 0)
    solution = solve(x, y, known_variance=0.01)
    of_the_mean = 0.1 / np.sqrt(100)
    assert solution.noise_variance == 0.01
    assert of_the_mean < standard_errors(solution)[100] < 2 * of_the_mean


@pytest.mark.parametrize("rows", [30, 300])
def test_an_understated_variance_does_not_make_the_curve_chase_noise(rows):
    x, y = sample(wave, rows, 0.1)
    np.testing.assert_allclose(curve(solve(x, y, 1e-8)), curve(solve(x, y)), atol=1e-3)


def test_bands_cover_the_truth():
    covered = []
    for seed in range(40):
        for function in (wave, runge, np.exp):
            solution = solve(*sample(function, 150, 0.1, seed))
            covered += [np.abs(curve(solution) - function(GRID)) < 1.96 * standard_errors(solution)]
    assert 0.93 < np.mean(covered) < 0.98


@pytest.mark.parametrize("degree", [20, 33, 47, 64, 65, 100])
def test_the_bank_serves_any_degree(degree):
    posterior = general_posterior(summarise(*sample(wave, 300, 0.01), degree), Scales())
    np.testing.assert_allclose(chebval(GRID, posterior.mean), wave(GRID), atol=0.015)


def test_a_stray_last_row_does_not_turn_the_tangent():
    x = np.linspace(0, 1, 30)
    slopes = []
    for seed in range(20):
        y = x + x**2 + 0.1 * np.random.default_rng(seed).normal(size=30)
        y[-1] -= 0.25
        fit = pt.fit(x, y)
        slopes.append(fit(2.0) - fit(1.0))
    assert min(slopes) > 0


@pytest.mark.parametrize("rate", [150, 200, 400])
def test_waves_too_quick_for_the_first_degree_are_found(rate):
    x = np.linspace(0, 1, 5000)
    assert np.abs(pt.fit(x, np.sin(rate * x))(x) - np.sin(rate * x)).max() < 1e-3
