import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import polytame as pt
from polytame.kernels.deferred import IS_JIT_DISABLED

ROWS, CURVES = 40, 37


def column(values, index):
    return values[:, index] if np.ndim(values) == 2 else values


@pytest.mark.parametrize("own_x", [False, True])
@pytest.mark.parametrize("third", [None, "weights", "sigma"])
@pytest.mark.parametrize(
    "options",
    [
        {"degree": 0},
        {"degree": 4},
        {"degree": 3, "log_x": True},
        {"degree": 2, "extrapolate": "linear"},
    ],
    ids=str,
)
def test_plain_fits_equal_a_loop(own_x, third, options, rng):
    x = rng.uniform(1, 5, (ROWS, CURVES) if own_x else ROWS)
    y = rng.normal(size=(ROWS, CURVES)) + 100
    y[rng.random(y.shape) < 0.1] = np.nan
    y[:, 3] *= 1e200
    given = {third: rng.uniform(1, 2, y.shape if own_x else ROWS)} if third else {}
    if third == "sigma":
        y[:, 3] *= 1e-120
    fits, new = pt.fit_many(x, y, missing="drop", **given, **options), np.array([0.5, 3, 7])
    coefficients, errors, values = fits.coefficients(), fits.standard_errors(), fits(new)
    for index, fit in enumerate(fits):
        own = {name: column(table, index) for name, table in given.items()}
        alone = pt.fit(column(x, index), y[:, index], missing="drop", **own, **options)
        assert (fit.domain, fit.rows_used) == (alone.domain, alone.rows_used)
        assert_allclose(coefficients[:, index], alone.coefficients(), rtol=1e-8)
        assert_allclose(errors[:, index], alone.standard_errors(), rtol=1e-10)
        assert_allclose(values[:, index], alone(new), rtol=1e-11)
        assert_allclose(fit.band(new), alone.band(new), rtol=1e-10)


PENALTIES = [
    {"degree": 6, "penalty": pt.Ridge(0.1)},
    {"degree": 6, "penalty": pt.Ridge(), "basis": "chebyshev", "extrapolate": "polynomial"},
    {"degree": 8, "penalty": pt.Ridge(2.0, shrink_constant=True), "log_x": True},
    {"penalty": pt.Difference(), "domain": (0, 6), "extrapolate": "constant"},
    {"degree": 50, "penalty": pt.Roughness(2, 1e-3)},
    {"degree": 12, "penalty": pt.Roughness()},
]


@pytest.mark.filterwarnings("ignore:float64 coefficients", "ignore:The residuals are")
@pytest.mark.parametrize("third", [None, "weights", "sigma", "rule"])
@pytest.mark.parametrize("options", PENALTIES, ids=str)
def test_penalised_fits_share_one_factorisation(options, third, rng):
    x = rng.uniform(1, 5, ROWS)
    y = np.sin(np.outer(x, rng.uniform(0.5, 2, 9))) + rng.normal(0, 0.1, (ROWS, 9))
    y[:, 1] += 1e4
    y[:, 2] *= 1e-30 if third != "sigma" else 1
    y[5, 3] = x[7] = np.nan
    given = {third: rng.uniform(0.1, 0.2, ROWS)} if third else {}
    given = ({"weights": "1/x"} if third == "rule" else given) | options | {"missing": "drop"}
    fits, new = pt.fit_many(x, np.asfortranarray(y) if third else y, **given), [0.5, 2, 3, 7]
    assert list(fits.apart) == [3]
    for index, fit in enumerate(fits):
        alone = pt.fit(x, y[:, index], **given)
        assert (fit.domain, fit.rows_used) == (alone.domain, alone.rows_used)
        assert fit.alpha == pytest.approx(alone.alpha, rel=1e-7)
        assert fit.summary().r_squared == pytest.approx(alone.summary().r_squared, rel=1e-7)
        assert_allclose(fits(new)[:, index], alone(new), rtol=1e-8)
        assert_allclose(fit.band(new), alone.band(new), rtol=1e-7)
        for basis in (None, "chebyshev", "bernstein")[: 3 if alone.degree < 40 else 2]:
            expected = alone.coefficients(basis)
            margin = 1e-7 * np.abs(expected).max()
            assert_allclose(fits.coefficients(basis)[:, index], expected, atol=margin)
            assert_allclose(
                fits.standard_errors(basis)[:, index], alone.standard_errors(basis), 1e-6
            )


def test_heavy_rows_do_not_blur_the_light_ones(rng):
    x, y = np.linspace(0, 1, 12), rng.normal(size=(12, 3))
    options = {"degree": 8, "penalty": pt.Ridge(1e-3), "weights": np.where(x == x[7], 1e20, 1)}
    fits = pt.fit_many(x, y, **options)
    assert not fits.apart
    assert_allclose(fits(x).T, [pt.fit(x, each, **options)(x) for each in y.T], atol=1e-11)


def test_a_shared_ridge_has_its_closed_form(rng):
    x, y = np.linspace(-1, 1, 30), rng.normal(size=(30, 5001))
    design = np.polynomial.chebyshev.chebvander(x, 6)
    expected = design @ np.linalg.solve(design.T @ design + 3 * np.eye(7), design.T @ y)
    fits = pt.fit_many(x, y, 6, basis="chebyshev", penalty=pt.Ridge(3.0, shrink_constant=True))
    assert_allclose(fits(x), expected, atol=1e-13)


@pytest.mark.parametrize("penalty", [pt.Ridge(), pt.Difference(2, 1e-3), pt.Roughness()], ids=str)
def test_penalised_curves_with_no_noise_or_of_extreme_size(penalty):
    x = np.linspace(0, 3, 25)
    y = np.column_stack([0 * x, 0 * x + 0.1, 2 * x, np.exp(x), 1e200 * x**2, 1e-200 * np.sin(x)])
    fits = pt.fit_many(x, y, penalty=penalty)
    for index, each in enumerate(y.T):
        alone, margin = pt.fit(x, each, penalty=penalty), 1e-9 * np.abs(each).max()
        assert_allclose(fits(x + 0.01)[:-1, index], alone(x + 0.01)[:-1], atol=margin, rtol=0)
        assert (fits[index].summary().r_squared is None) == (index < 2)
    with pytest.raises(pt.InputError, match="outside"):
        pt.fit_many(x, y[:, 2:4], penalty=penalty, extrapolate="raise")(4)


def test_the_order_of_a_table_in_memory_does_not_matter(rng):
    x, y = rng.random(70), rng.normal(size=(70, 101))
    for options in ({}, {"penalty": pt.Ridge(1.0)}):
        by_rows = pt.fit_many(x, y, 4, **options).coefficients()
        for other in (np.asfortranarray(y), np.repeat(y, 2, axis=1)[:, ::2]):
            assert_allclose(pt.fit_many(x, other, 4, **options).coefficients(), by_rows, rtol=1e-12)


def test_threads_share_out_many_curves(rng):
    x, y = np.linspace(0, 1, 30), rng.normal(size=(30, 20_001))
    assert_allclose(pt.fit_many(x, y, 3).coefficients(), np.polyfit(x, y, 3)[::-1], atol=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"degree": "select"},
        {"degree": 5, "shape": "increasing"},
        {"penalty": pt.Ridge()},
        {"degree": 25},
    ],
    ids=str,
)
def test_other_fits_equal_a_loop(options, rng):
    x, y = rng.random(ROWS), rng.normal(size=(ROWS, 3)).cumsum(axis=0)
    expected = np.column_stack([pt.fit(x, each, **options)(x) for each in y.T])
    assert_allclose(pt.fit_many(x, y, **options)(x), expected, atol=1e-10)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_name_their_curves(frame):
    fits = pt.fit_many([0, 1, 2], frame({"a": [1, 3, 5], "b": [2.0, 1.0, 0.0]}), 1)
    assert [fit.names[1] for fit in fits] == ["a", "b"]
    assert_allclose(fits(3), [7, -1])


def test_one_of_many_reports_and_saves(tmp_path, rng):
    x, y = rng.uniform(10, 11, ROWS), rng.normal(size=(ROWS, 2))
    fit, alone = pickle.loads(pickle.dumps(pt.fit_many(x, y, 3)))[-1], pt.fit(x, y[:, 1], 3)
    assert fit.summary().r_squared == pytest.approx(alone.summary().r_squared)
    assert (fit.trusted_digits() <= alone.trusted_digits() + 0.5).all()
    fit.save(tmp_path / "model.json")
    assert pt.load(tmp_path / "model.json").summary() == fit.summary()


def test_missing_values_and_failures_name_their_column():
    x, y = [0, 1, 2], np.array([[1, np.nan], [3, np.nan], [5, 4]])
    with pytest.raises(pt.InputError, match=r"Column 1 .* NaN in row 0"):
        pt.fit_many(x, y, 0)
    assert_allclose(pt.fit_many(x, np.ma.masked_invalid(y), 0).coefficients(), [[3, 4]])
    with pytest.raises(pt.InputError, match=r"Column 1 .* does not vary"):
        pt.fit_many(x, y, 1, missing="drop")
    fits = pt.fit_many(x, y, 1, missing="drop", failed="skip")
    assert fits[1] is None
    assert_allclose(fits.coefficients(), [[1, np.nan], [2, np.nan]])
    with pytest.raises(pt.InputError, match=r"give Y\.T"):
        pt.fit_many(x, y.T, 1)
    with pytest.raises(pt.InputError, match="cannot be negative"):
        pt.fit_many(x, y, 1, weights=[1, -1, 1], missing="drop")


@pytest.mark.parametrize(
    ("dated", "domain"),
    [(False, (-10, 50)), (True, None), (True, ("2023-12-25", "2024-03-01"))],
)
def test_domains_and_dates_are_fitted_together(dated, domain, rng):
    x = rng.permutation(ROWS) + (np.datetime64("2024-01-01") if dated else 0)
    y = np.where(rng.random((ROWS, 9)) < 0.3, np.nan, rng.normal(size=(ROWS, 9)))
    fits = pt.fit_many(x, y, 3, domain=domain, missing="drop")
    loop = [pt.fit(x, each, 3, domain=domain, missing="drop") for each in y.T]
    assert IS_JIT_DISABLED or not fits.apart
    assert [(fit.axis, fit.domain) for fit in fits] == [(fit.axis, fit.domain) for fit in loop]
    assert_allclose(fits(x).T, [fit(x) for fit in loop], atol=1e-12)
    assert_allclose(fits.coefficients().T, [fit.coefficients() for fit in loop], rtol=1e-9)
    for basis in (None, "power", "chebyshev", "legendre", "bernstein"):
        assert_allclose(fits.standard_errors(basis).T, [fit.standard_errors(basis) for fit in loop])


def test_only_a_curves_own_faults_are_skipped():
    x, y = np.array([[0, 0], [1, 1], [2, 3]]), np.array([[1, 1], [3, 2], [5, 4]])
    fits = pt.fit_many(x, y, 1, domain=(0, 2), failed="skip")
    assert_allclose(fits.coefficients(), [[1, np.nan], [2, np.nan]])
    assert fits([]).shape == (0, 2)
    for options in ({"domain": "wide"}, {"domain": (2, 0)}, {"domain": 2}, {"shpe": "convex"}):
        with pytest.raises(pt.InputError, match=next(iter(options))):
            pt.fit_many(x, y, 1, failed="skip", **options)
    with pytest.raises(pt.InputError, match="x "):
        pt.fit_many(None, y, 1)


def test_a_curve_with_no_spare_row_has_no_standard_errors():
    fits = pt.fit_many([0, 1, 2], [[0, 0], [1, 1], [0, np.nan]], 1, missing="drop")
    assert_allclose(fits.standard_errors(), [[(5 / 9) ** 0.5, np.nan], [3**-0.5, np.nan]])


@pytest.mark.parametrize("scale", [1e-55, 1e55])
def test_coefficients_survive_where_powers_of_x_leave_float64(scale, rng):
    x, y = rng.uniform(-1, 1, ROWS) * scale, rng.normal(size=(ROWS, 1)) * scale
    fits, alone = pt.fit_many(x, y, 6), pt.fit(x, y, 6)
    assert_allclose(fits.coefficients()[:, 0], alone.coefficients())
