"""Uncertain x and covariance matrices, against standards, closed forms and brute force."""

import numpy as np
import pytest
from numpy.polynomial import polynomial as powers
from numpy.testing import assert_allclose
from scipy import optimize

import polytame as pt
from polytame.arrays import frozen
from polytame.kernels.distance import feet
from polytame.polynomial.basis import Basis


def noisy(rng, curve, count=20, x_sd=0.03, y_sd=0.02):
    true_x = np.linspace(0, 1, count)
    x_sds, y_sds = (sd * rng.uniform(0.5, 1.5, count) for sd in (x_sd, y_sd))
    return rng.normal(true_x, x_sds), rng.normal(curve(true_x), y_sds), x_sds, y_sds


def correlated(sds, rho):
    steps = np.arange(sds.size)
    return np.outer(sds, sds) * rho ** np.abs(steps - steps[:, None])


def brute_force(x, y, of_x, of_y, start, curve=powers.polyval):
    """Coefficients and true x as the unknowns of one least-squares problem."""
    whiten_x, whiten_y = (np.linalg.inv(np.linalg.cholesky(each)) for each in (of_x, of_y))
    size = len(start)

    def residuals(unknowns):
        true_x = unknowns[size:]
        return np.r_[whiten_x @ (x - true_x), whiten_y @ (y - curve(true_x, unknowns[:size]))]

    tight = {"xtol": 1e-14, "ftol": 1e-14, "gtol": 1e-14}
    found = optimize.least_squares(residuals, np.r_[start, x], "3-point", **tight)
    return found.x[:size], np.linalg.inv(found.jac.T @ found.jac)[:size, :size], 2 * found.cost


def assert_matches(fit, coefficients, covariance, chi_squared):
    errors = np.sqrt(covariance.diagonal())
    assert_allclose((fit.coefficients() - coefficients) / errors, 0, atol=1e-4)
    assert_allclose((fit.covariance() - covariance) / np.outer(errors, errors), 0, atol=1e-4)
    assert fit.summary().chi_squared.value == pytest.approx(chi_squared, rel=1e-7)


def test_iso_ts_28037(shared, each_form):
    x, u_x, y, u_y = np.loadtxt(shared / "data/lab/iso28037_both.csv", delimiter=",", skiprows=1).T
    fit = pt.fit(x, y, 1, sigma=u_y, sigma_x=u_x)
    assert fit.coefficients().round(4).tolist() == [0.5788, 2.1597]
    assert fit.standard_errors().round(4).tolist() == [0.4764, 0.1355]
    assert round(fit.summary().chi_squared.value, 3) == 2.743


def test_iso_6143(shared):
    y, u_y, x, u_x = np.loadtxt(
        shared / "data/lab/iso6143_example2.csv", delimiter=",", skiprows=1
    ).T
    fit = pt.fit(x, y, 2, sigma=u_y, sigma_x=u_x)
    printed = map(format, fit.coefficients(), [".3e", ".6e", ".4e"])
    assert list(printed) == ["-1.311e-04", "2.440107e-05", "-4.0865e-13"]
    errors = [f"{error:.4e}" for error in fit.standard_errors()]
    assert errors == ["1.1748e-03", "5.9004e-08", "1.8952e-13"]
    assert round(fit.summary().chi_squared.value, 4) == 1.3964
    assert round(fit(370000), 5) == 8.97232
    assert round(fit.standard_error(370000, sigma_x=200), 5) == 0.01176


def test_a_line_is_demings_whichever_way_round(rng):
    x, y, *_ = noisy(rng, lambda x: 1 + 2 * x, 50, 0.1, 0.05)
    (xx, xy), (_, yy) = np.cov(x, y)
    spread = yy - 0.25 * xx
    slope = (spread + np.sqrt(spread**2 + xy**2)) / (2 * xy)
    assert pt.fit(x, y, 1, sigma=0.05, sigma_x=0.1).coefficients()[1] == pytest.approx(slope)
    assert pt.fit(y, x, 1, sigma=0.1, sigma_x=0.05).coefficients()[1] == pytest.approx(1 / slope)


@pytest.mark.parametrize(("x_rho", "y_rho"), [(0, 0), (0.7, 0), (0, 0.7), (0.5, -0.4)])
@pytest.mark.parametrize("truth", [[1, 2], [1, 2, -0.7], [1, -4, 4], [0, 3, -6, 4]])
def test_against_brute_force(rng, truth, x_rho, y_rho):
    x, y, x_sds, y_sds = noisy(rng, lambda x: powers.polyval(x, truth), 14)
    of_x, of_y = correlated(x_sds, x_rho), correlated(y_sds, y_rho)
    fit = pt.fit(x, y, len(truth) - 1, sigma_x=pt.Covariance(of_x), noise=pt.Covariance(of_y))
    assert_matches(fit, *brute_force(x, y, of_x, of_y, truth))


@pytest.mark.parametrize("seed", range(8))
def test_a_turning_curve_whose_y_is_all_but_exact(seed):
    truth = [1, -4, 4]
    rows = noisy(np.random.default_rng(seed), lambda x: powers.polyval(x, truth), 16, 0.04, 1e-3)
    x, y, x_sds, y_sds = rows
    fit = pt.fit(x, y, 2, sigma=y_sds, sigma_x=x_sds)
    least = brute_force(x, y, np.diag(x_sds**2), np.diag(y_sds**2), truth)[2]
    assert fit.summary().chi_squared.value <= least * (1 + 1e-6)


def test_a_covariance_of_y_alone_is_generalised_least_squares(rng):
    x, _, _, sds = noisy(rng, np.exp, x_sd=0)
    matrix, design = correlated(sds, 0.6), np.vander(x, 4, increasing=True)
    y = rng.multivariate_normal(np.exp(x), matrix)
    covariance = np.linalg.inv(design.T @ np.linalg.solve(matrix, design))
    best = covariance @ design.T @ np.linalg.solve(matrix, y)
    residuals = y - design @ best
    fit = pt.fit(x, y, 3, noise=pt.Covariance(matrix))
    assert_matches(fit, best, covariance, residuals @ np.linalg.solve(matrix, residuals))


def test_an_error_that_all_x_share_moves_only_the_intercept(rng):
    x, y, _, sds = noisy(rng, lambda x: 1 + 2 * x, x_sd=0)
    plain = pt.fit(x, y, 1, sigma=sds)
    fit = pt.fit(x, y, 1, sigma=sds, sigma_x=pt.Covariance(np.full((20, 20), 0.01)))
    assert_allclose(fit.coefficients(), plain.coefficients())
    added = np.diag([0.01 * plain.coefficients()[1] ** 2, 0])
    assert_allclose(fit.covariance(), plain.covariance() + added, rtol=1e-6)


@pytest.mark.parametrize("sigma_x", [0, 1e-9])
@pytest.mark.parametrize("weighting", [{}, {"sigma": 0.02}, {"weights": "1/y"}])
def test_exact_x_gives_least_squares(rng, sigma_x, weighting):
    x, y, *_ = noisy(rng, np.exp, x_sd=0)
    plain = pt.fit(x, y, 3, noise="even", **weighting)
    fit = pt.fit(x, y, 3, sigma_x=sigma_x, **weighting)
    assert_allclose(fit.band(x, "prediction"), plain.band(x, "prediction"), rtol=1e-8)


def test_the_noise_of_y_is_estimated_without_that_of_x(rng):
    true_x = rng.uniform(0, 1, 20_000)
    x, y = rng.normal(true_x, 0.05), rng.normal(1 + 2 * true_x, 0.1)
    fit = pt.fit(x, y, 1, sigma_x=0.05)
    assert fit.noise.sd(0.5) == pytest.approx(0.1, rel=0.04)
    assert abs(fit.coefficients()[1] - 2) < 3 * fit.standard_errors()[1]
    assert abs(pt.fit(x, y, 1).coefficients()[1] - 2) > 10 * fit.standard_errors()[1]
    assert fit.summary().chi_squared is None


def test_terms_and_a_point_to_pass_through(rng):
    x, y, x_sds, y_sds = noisy(rng, lambda x: 2 * x - x * x / 2)
    matrices = np.diag(x_sds**2), np.diag(y_sds**2)
    best = brute_force(x, y, *matrices, [2, 0], lambda x, c: x * powers.polyval(x, c))[0]
    for options in ({"terms": [1, 2]}, {"constraints": [pt.Through(0, 0)]}):
        fit = pt.fit(x, y, 2, sigma=y_sds, sigma_x=x_sds, **options)
        assert_allclose(fit.coefficients(), [0, *best], atol=1e-5)


def test_a_shape_that_binds(rng):
    x, y, x_sds, y_sds = noisy(rng, lambda x: 2 * x - 0.1 * x * x, 60, 0.01, 0.02)
    stated = {"sigma": y_sds, "sigma_x": x_sds}
    fit = pt.fit(x, y, 2, shape="convex", **stated)
    assert fit.certify()
    assert_allclose(fit(x), pt.fit(x, y, 1, **stated)(x), atol=1e-5)


def test_a_spline(rng):
    def spline(x, c):
        return powers.polyval(x, c[:3]) + c[3] * np.maximum(x - 0.5, 0) ** 2

    x, y, x_sds, y_sds = noisy(rng, lambda x: spline(x, [0, 1, 1, -3]), 40)
    best = brute_force(x, y, np.diag(x_sds**2), np.diag(y_sds**2), [0, 1, 1, -3], spline)[0]
    fit = pt.fit(x, y, 2, pieces=[0.5], sigma=y_sds, sigma_x=x_sds)
    assert_allclose(fit(x), spline(x, best), atol=1e-5)


@pytest.mark.parametrize("rho", [0, 0.5])
@pytest.mark.parametrize("truth", [[1, 2], [1, 2, -1], [0, 3, -6, 5]])
def test_select_finds_the_degree_and_gives_its_fit(rng, truth, rho):
    x, y, x_sds, y_sds = noisy(rng, lambda x: powers.polyval(x, truth), 40, 0.01, 0.002)
    stated = {"sigma": y_sds, "sigma_x": pt.Covariance(correlated(x_sds, rho))}
    fit = pt.fit(x, y, "select", **stated)
    assert_allclose(fit.coefficients(), pt.fit(x, y, len(truth) - 1, **stated).coefficients())


@pytest.mark.parametrize("shape", [None, "increasing"])
def test_the_automatic_fit_gains_from_knowing_of_x(rng, shape):
    def curve(x):
        return np.tanh(8 * (x - 0.5))

    grid, errors = np.linspace(0.05, 0.95, 50), np.zeros(2)
    for _ in range(4):
        x, y, x_sds, y_sds = noisy(rng, curve, 100, 0.02, 0.01)
        fit = pt.fit(x, y, sigma=y_sds, sigma_x=x_sds, shape=shape)
        blind = pt.fit(x, y, noise="even", shape=shape)
        errors += [np.sum((each(grid) - curve(grid)) ** 2) for each in (fit, blind)]
        assert fit.certify()
    assert errors[0] < 0.7 * errors[1]


@pytest.mark.parametrize("rho", [0, 0.3])
def test_the_automatic_fit_does_not_ripple_to_get_nearer_to_the_rows(rng, rho):
    true_x, sds = np.linspace(0, 1, 100), np.full(100, 0.05)
    for _ in range(12):
        x, y = rng.normal(true_x, sds), rng.normal(0 * true_x, 0.1)
        fit = pt.fit(x, y, sigma_x=pt.Covariance(correlated(sds, rho)))
        assert np.std(fit(true_x)) < 0.04


def test_many_rows_do_not_level_the_ends_of_the_automatic_fit(rng):
    true_x, ends = rng.uniform(0, 1, 50_000), np.array([0.01, 0.03, 0.97, 0.99])
    fit = pt.fit(
        rng.normal(true_x, 0.01), rng.normal(np.exp(true_x), 0.02), sigma=0.02, sigma_x=0.01
    )
    assert fit.statistics.effective_degrees < 7
    assert (abs(fit(ends) - np.exp(ends)) < 3 * fit.standard_error(ends)).all()


@pytest.mark.parametrize("degree", [2, "select", None])
def test_units_do_not_matter(rng, degree):
    x, y, x_sds, y_sds = noisy(rng, np.exp)
    fit = pt.fit(x, y, degree, sigma=y_sds, sigma_x=x_sds)
    scaled = pt.fit(x * 1e-170, y * 1e170, degree, sigma=y_sds * 1e170, sigma_x=x_sds * 1e-170)
    assert_allclose(scaled(x * 1e-170) / 1e170, fit(x), atol=2e-4)
    errors = scaled.standard_error(x * 1e-170, 1e-172) / 1e170
    assert_allclose(errors, fit.standard_error(x, 0.01), rtol=0.02)


def test_a_log_scale_and_dates(rng):
    u, y, u_sds, y_sds = noisy(rng, np.exp)
    fit = pt.fit(u, y, 2, sigma=y_sds, sigma_x=u_sds)
    x = np.exp(u)
    logged = pt.fit(x, y, 2, sigma=y_sds, sigma_x=u_sds * x, log_x=True)
    assert_allclose(logged.standard_error(x, 0.1 * x), fit.standard_error(u, 0.1))
    expected = fit.inverse(2.0, sigma=0.02)
    found = logged.inverse(2.0, sigma=0.02)
    assert found.standard_error == pytest.approx(expected.standard_error * found.x)

    def lapse(tens_of_days):
        return (tens_of_days * 864e9).astype("m8[us]")

    dates = np.datetime64("2026-01-01") + lapse(u)
    dated = pt.fit(dates, y, 2, sigma=y_sds, sigma_x=lapse(u_sds))
    assert_allclose(dated(dates), fit(u), rtol=1e-7)
    found = dated.inverse(2.0, sigma=0.02).standard_error
    assert found / np.timedelta64(10, "D") == pytest.approx(expected.standard_error)
    with pytest.raises(pt.InputError, match="must hold durations"):
        pt.fit(dates, y, 2, sigma_x=0.1)


def test_rows_that_are_left_out_take_their_errors_with_them(rng):
    x, y, x_sds, y_sds = noisy(rng, np.exp)
    matrix, kept = correlated(y_sds, 0.5), ~np.isin(np.arange(20), [3, 7])
    left = pt.Covariance(matrix[kept][:, kept])
    expected = pt.fit(x[kept], y[kept], 2, sigma_x=x_sds[kept], noise=left)
    y[3] = x_sds[7] = np.nan
    fit = pt.fit(x, y, 2, sigma_x=x_sds, noise=pt.Covariance(matrix), missing="drop")
    assert_allclose(fit.covariance(), expected.covariance())
    assert fit.summary().rows_dropped == 2


def test_many_curves_share_the_errors(rng):
    x, y, x_sds, y_sds = noisy(rng, np.exp)
    stated = {"sigma_x": x_sds, "noise": pt.Covariance(correlated(y_sds, 0.5))}
    fits = pt.fit_many(x, np.c_[y, 2 * y], 2, **stated)
    assert_allclose(fits[1].coefficients(), pt.fit(x, 2 * y, 2, **stated).coefficients())
    with pytest.raises(pt.InputError, match="needs all the rows in memory"):
        pt.fit_batches([(x, y)], 2, sigma_x=0.1)


@pytest.mark.parametrize("degree", [2, None])
@pytest.mark.parametrize("has_matrix", [False, True])
def test_a_saved_fit_gives_the_same(rng, tmp_path, degree, has_matrix):
    x, y, x_sds, y_sds = noisy(rng, np.exp)
    noise = pt.Covariance(correlated(y_sds, 0.3)) if has_matrix else None
    fit = pt.fit(x, y, degree, sigma_x=x_sds, noise=noise)
    fit.save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert_allclose(loaded.band(x, sigma_x=0.01), fit.band(x, sigma_x=0.01))
    assert loaded.summary().description == fit.summary().description
    assert "generalised distance" in fit.summary().description
    assert loaded.summary().chi_squared == fit.summary().chi_squared


def test_both_forms_find_the_nearest_point(rng, each_form):
    basis, coefficients = Basis("legendre", 2, (0.0, 1.0)), frozen([0.3, 0.1, 0.7])
    x, y = frozen(rng.uniform(0, 1, 70)), frozen(rng.uniform(-0.2, 1, 70))
    series, sizes = (coefficients, basis.steps, basis.interval), np.ones(70)
    columns = x, y, frozen(0.1 * sizes), frozen(1e-3 * sizes)
    found = feet.linearised_at_feet(series, (-np.inf, np.inf), *columns)
    grid = np.linspace(-0.5, 1.5, 20_001)
    heights = basis.evaluate(coefficients, grid)
    distances = (grid - x[:, None]) ** 2 / 0.01 + (heights - y[:, None]) ** 2 / 1e-3
    assert_allclose(found[0], grid[distances.argmin(axis=1)], atol=1e-4)


def spoilt(*entries):
    matrix = np.eye(4)
    for row, column, value in entries:
        matrix[row, column] = value
    return matrix


INDEFINITE = [(0, 1, 0.9), (1, 0, 0.9), (0, 2, 0.9), (2, 0, 0.9), (1, 2, -0.9), (2, 1, -0.9)]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (spoilt((1, 3, 0.5)), "not symmetric: it has 0.5 at row 1, column 3"),
        (spoilt((1, 3, 2), (3, 1, 2)), "not positive definite: 2 at row 1, column 3"),
        (spoilt((2, 2, -1)), "not positive definite: the variance in row 2"),
        (spoilt((2, 2, 0)), "not positive definite: the variance in row 2"),
        (spoilt(*INDEFINITE), "not positive definite.* row 2"),
        (spoilt((1, 3, 1), (3, 1, 1)), "not positive definite.* row 3"),
        (spoilt((0, 2, np.nan)), "missing or infinite at row 0, column 2"),
        (np.eye(3), "3 by 3, but there are 4 rows"),
        (np.ones(4), "must be square"),
    ],
)
def test_a_bad_matrix_is_refused_at_its_entry(matrix, message):
    with pytest.raises(pt.InputError, match=message):
        pt.fit(range(4), [1, 3, 4, 7], 1, noise=pt.Covariance(matrix))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma_x": [1, 1, -1, 1]}, "cannot be negative, but row 2 is -1"),
        ({"sigma_x": [1, np.nan, 1, 1]}, "missing or infinite in row 1"),
        ({"sigma_x": [1, 1]}, r"shape \(2,\)"),
        ({"sigma_x": np.eye(4)}, "pt.Covariance"),
        ({"noise": np.eye(4)}, "pt.Covariance"),
        ({"sigma": pt.Covariance(np.eye(4))}, "goes in noise"),
        ({"noise": pt.Covariance(np.eye(4)), "sigma": 1}, "Leave out sigma"),
        ({"sigma_x": 1, "noise": "learned"}, "cannot go with noise"),
        ({"sigma_x": 1, "loss": "huber"}, "cannot go with loss"),
        ({"sigma_x": 1, "exact": True}, "cannot go with exact"),
        ({"noise": pt.Covariance(np.eye(4) + 1), "pieces": [1.5]}, "for one polynomial"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.fit(range(4), [1, 3, 4, 7], 1, **options)


@pytest.mark.parametrize("stated", [{"sigma_x": 0.1}, {"noise": pt.Covariance(np.eye(4) + 1)}])
def test_replicates_do_not_pass_for_distinct_x(stated):
    with pytest.raises(pt.InputError, match="needs 3 distinct x values"):
        pt.fit([0, 0, 1, 1], [1, 1.2, 3, 3.3], 2, **stated)
