"""Inputs that break other fitting tools."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polytame as pt

K = np.arange(10)
PARABOLA = (K - 4.0) ** 2
DAYS = np.datetime64("2024-02-25") + K


@pytest.mark.parametrize(
    "x",
    [
        DAYS,
        DAYS.astype("M8[ns]"),
        DAYS.tolist(),
        DAYS.astype("M8[s]").tolist(),
        pd.Series(DAYS),
        pd.DatetimeIndex(DAYS, tz="UTC").tz_convert("Asia/Tokyo"),
        list(pd.DatetimeIndex(DAYS, tz="UTC").tz_convert("Asia/Tokyo")),
        pl.Series(DAYS),
        pl.Series(DAYS.astype("M8[us]")).dt.replace_time_zone("UTC"),
    ],
)
def test_dates_keep_their_origin_and_unit(x):
    fit = pt.fit(x, PARABOLA, degree=2)
    assert_array_equal(fit.coefficients(), [16, -8, 1])
    assert fit.axis.meaning == "days since 2024-02-25"
    assert_allclose(fit(x), PARABOLA, atol=1e-13)
    assert fit("2024-03-10T12:00") == pytest.approx(10.5**2)


def test_dates_far_apart_do_not_overflow_nanoseconds():
    x = np.array(["1700-01-01", "1950-01-01", "2250-01-01"], "M8[D]")
    days = (x - x[0]).astype(float)
    fit = pt.fit(x.astype("M8[ns]"), 2 * days, degree=1)
    assert_allclose(fit.coefficients(), [0, 2], atol=1e-9)
    later = np.datetime64("3000-01-01")
    assert fit(later) == pytest.approx(2 * (later - x[0]).astype(float))


@pytest.mark.parametrize(
    "x", [K.astype("m8[m]"), [datetime.time(0, k) for k in K], pd.to_timedelta(K, "min")]
)
def test_durations_and_times_of_day_count_seconds(x):
    assert_allclose(pt.fit(x, 1 + 120 * K, degree=1).coefficients(), [1, 2])


def test_dates_and_numbers_are_never_confused():
    with pytest.raises(pt.InputError, match="over dates"):
        pt.fit(DAYS, PARABOLA, degree=2)(3)
    with pytest.raises(pt.InputError, match="over numbers"):
        pt.fit(K, PARABOLA, degree=2)(DAYS)


def test_timestamps():
    x = 1700000000 + 60 * K
    assert_allclose(pt.fit(x, PARABOLA, degree=2)(x[[0, 4, 9]]), [16, 0, 25], atol=1e-13)


@pytest.mark.parametrize(("degree", "expected"), [(3, 166.57), (4, 166.57), (5, 0), (8, 0)])
def test_residual_sums_of_a_quintic(degree, expected):
    x = np.arange(101)
    y = (x - 50) ** 2 / 100 + ((x - 50) / 25) ** 5
    residuals = y - pt.fit(x, y, degree=degree)(x)
    assert residuals @ residuals == pytest.approx(expected, rel=1e-4, abs=1e-24)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "g", "i2", "u8", object])
def test_years_of_any_type(dtype):
    x = np.arange(2000, 2021)
    fit = pt.fit(x.astype(dtype), ((x - 2010) ** 2).astype(dtype), degree=2)
    assert_allclose(fit(np.array([2000, 2010], dtype)), [100, 0], atol=1e-13)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", ["x", "y", "weights", "sigma"])
def test_missing_values_are_named_or_dropped(column, bad):
    data = {"x": np.arange(6.0), "y": 1 + 2 * np.arange(6.0)}
    data.setdefault(column, np.ones(6))[[2, 4]] = bad
    with pytest.raises(pt.InputError, match=f"{column} .*row 2"):
        pt.fit(**data, degree=1)
    if column in "xy" or not bad < 0:
        fit = pt.fit(**data, degree=1, missing="drop")
        assert (fit.coefficients().tolist(), fit.rows_used) == ([1, 2], 4)


@pytest.mark.parametrize(
    "y", [[1, 3, None, 7], pd.Series([1, 3, None, 7], dtype="Int64"), pl.Series([1, 3, None, 7])]
)
def test_nulls_are_missing(y):
    with pytest.raises(pt.InputError, match="row 2"):
        pt.fit(range(4), y, degree=1)
    assert_array_equal(pt.fit(range(4), y, degree=1, missing="drop").coefficients(), [1, 2])


def test_masked_rows_and_zero_weights_are_left_out():
    y = np.ma.masked_equal([1, 3, -999, 7, 9], -999)
    assert_array_equal(pt.fit(range(5), y, degree=1).coefficients(), [1, 2])
    fit = pt.fit([0, 1, 99], [1, 3, np.nan], degree=1, weights=[1, 2, 0])
    assert (fit.coefficients().tolist(), fit.domain) == ([1, 2], (0, 1))


def test_sigma_and_weights():
    x, y, sigma = range(4), [0, 1, 1, 4], np.array([1, 1, 0.5, 2])
    for options in ({"sigma": sigma}, {"weights": sigma**-2}):
        assert_array_equal(pt.fit(x, y, degree=1, **options).coefficients(), [-6 / 101, 66 / 101])


def test_known_uncertainties_are_not_rescaled():
    fit = pt.fit(range(4), [1, 3, 5, 7], degree=1, sigma=0.5)
    assert fit.standard_errors()[1] == pytest.approx((1 / 20) ** 0.5, rel=1e-14)


@pytest.mark.parametrize("degree", [2, "select", None])
def test_tiny_x(degree):
    x, y = np.arange(1, 6) * 1e-100, [1, 4, 9, 16, 25]
    assert_allclose(pt.fit(x, y, degree=degree)(x), y, rtol=1e-6)


def test_coefficients_are_in_the_users_x():
    x = np.arange(10, 14)
    assert_array_equal(pt.fit(x, 1 + 2 * x, degree=1).coefficients(), [1, 2])
    assert_array_equal(pt.fit(x - 9, 3 * (x - 9) ** 2, terms=[2]).coefficients(), [0, 0, 3])


@pytest.mark.parametrize("degree", [3, 7])
def test_the_printed_formula_gives_the_fit(degree):
    fit = pt.fit(range(2000, 2011), [3, 4, 6, 5, 7, 9, 8, 11, 14, 13, 17], degree=degree)
    names = {"x": 2005}
    for line in reversed(fit.summary().formula):
        exec(line.replace("^", "**"), names)
    assert names["y"] == pytest.approx(fit(2005), rel=1e-8)
    assert degree != 3 or fit(2005) == pytest.approx(8.107226107, abs=1e-9)


def test_powers_that_cannot_hold_the_curve_are_flagged(rng):
    x = rng.uniform(0, 1, 500)
    fit = pt.fit(x, np.sin(90 * x), degree=60)
    with pytest.warns(pt.PolytameWarning, match="fit.polynomial holds it"):
        assert len(fit.coefficients()) == 61
    assert "cannot hold" in str(fit.summary())
    assert_allclose(fit.polynomial(x), fit(x))


def test_ridge_leaves_a_constant_alone():
    fit = pt.fit(K, np.full(10, 100), degree=20, basis="bernstein", penalty=pt.Ridge(0.1))
    assert_allclose(fit(K), 100, rtol=1e-14)


def test_constant_x_gives_only_the_mean():
    assert pt.fit([5, 5, 5], [1, 2, 6], degree=0)(5) == 3


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([5, 5, 5], [1, 2, 3], {"degree": 1}, "x does not vary"),
        ([5], [1], {}, "x does not vary"),
        ([1, 1, 2, 2, 3, 3], range(6), {"degree": 4}, "5 distinct x values, but there are 3"),
        ([], [], {}, "no rows"),
        ([np.nan], [1], {"missing": "drop"}, "no rows"),
        ([1, 2], [1, 2, 3], {}, "x has 2 values but y has 3"),
        (np.ones((2, 2, 2)), [1, 2], {}, "shape"),
        ([[1, 2], [3]], [1, 2], {}, "uneven"),
        (["1", "2"], [1, 2], {}, "row 0 is the str '1'"),
        ([1, 2], [1, 2j], {}, "complex"),
        ([1, 2], DAYS[:2], {}, "only x may hold dates"),
        ([1, datetime.date(2020, 1, 1)], [1, 2], {}, "mixes"),
        ([1, 2], [1, 1e308], {}, "at most"),
        (2**60 + K, K, {"log_x": True}, "would round"),
        (K, K, {"weights": K - 1}, "cannot be negative, but row 0"),
        (K, K, {"sigma": K}, "must be positive, but row 0"),
        (K, K, {"sigma": 1, "weights": 1}, "not both"),
        (K, K, {"degree": 10**9}, "limit"),
        (K, K, {"degree": -1}, "degree"),
        (K, K, {"degree": 2.5}, "degree"),
        (K, K, {"degree": "best"}, "select"),
        (K, K, {"basis": "fourier"}, "basis"),
        (K, K, {"domain": (0, 5)}, "outside the domain"),
        (K, K, {"missing": "omit"}, "drop"),
        (K, K, {"extrapolate": "clip"}, "constant"),
        (K, K, {"penalty": 0.1}, "Ridge"),
        (K, K, {"terms": []}, "at least one"),
        (K, K, {"terms": [3], "degree": 2}, "goes past"),
        ([-1, 1, 1], [1, 2, 3], {"terms": [0, 2]}, "determine only 1"),
        ([0, 0, 1], [1, 2, 3], {"penalty": pt.Roughness(3, 1.0)}, "lower order"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, message):
    with pytest.raises(pt.PolytameError, match=message) as caught:
        pt.fit(x, y, **options)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("degree", [1, None])
def test_no_standard_errors_are_invented_without_spare_rows(degree):
    fit = pt.fit([0, 1], [1, 3], degree)
    with pytest.raises(pt.InputError, match="estimate the noise"):
        fit.standard_errors()
    assert fit.summary().standard_errors is None
