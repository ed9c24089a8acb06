"""Containers, paths and gaps that are unusual but real."""

import datetime
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polytame as pt

X = np.arange(8.0)
Y = 1 + 2 * X
DAYS = np.arange("2024-01-01", "2024-01-09", dtype="datetime64[D]")


@pytest.mark.parametrize("holder", [list, pd.Series, pl.Series])
def test_a_dated_fit_reads_text_and_nulls_in_any_container(holder):
    fit = pt.fit(DAYS, Y, degree=1, missing="drop")
    assert_allclose(fit(holder(["2024-01-03", None])), [5, np.nan])
    assert_array_equal(fit(holder([None, None])), [np.nan, np.nan])


def test_a_missing_date_is_called_missing():
    with pytest.raises(pt.InputError, match="missing"):
        pt.fit(DAYS, Y, degree=1)(pd.NaT)
    with pytest.raises(pt.InputError, match="over dates, but x holds numbers"):
        pt.fit(DAYS, Y, degree=1)(3)


def test_a_domain_of_dates_is_refused_in_dates():
    assert pt.fit(DAYS, Y, 1, domain=("2024-01-01", datetime.date(2024, 1, 31))).domain == (0, 30)
    with pytest.raises(pt.InputError, match=r"rising order.*2025-01-01"):
        pt.fit(DAYS, Y, 1, domain=("2025-01-01", "2024-01-01"))
    with pytest.raises(pt.InputError, match="pair"):
        pt.fit(DAYS, Y, 1, domain="2025-01-01")


def test_whatever_lies_under_a_mask_is_ignored():
    x = np.ma.masked_array(np.array([0, 1, "n/a", 3], object), [0, 0, 1, 0])
    assert_array_equal(pt.fit(x, [1, 3, 0, 7], degree=1).coefficients(), [1, 2])
    with pytest.raises(pt.InputError, match="no rows"):
        pt.fit(X, Y, degree=1, weights=np.ma.masked)


@pytest.mark.parametrize("holder", [list, pl.Series, lambda x: pd.Series(x, dtype="Int64")])
def test_integers_beside_a_null_are_not_rounded_silently(holder):
    x = holder([None] + [1_700_000_000_000_000_000 + 100 * k for k in range(7)])
    fit = pt.fit(x, Y, degree=1, missing="drop")
    assert_allclose(fit(x)[1:], Y[1:])


def test_floats_are_taken_as_they_are_however_large():
    x = 2.0**60 + 256 * X
    assert_allclose(pt.fit(x, Y, degree=1)(x), Y)


def test_polars_128_bit_integers():
    assert_array_equal(pt.fit(pl.Series(range(8), dtype=pl.Int128), Y, 1).coefficients(), [1, 2])


@pytest.mark.parametrize("x", [set(X), iter(X), dict(enumerate(X))])
def test_a_wrong_container_is_named(x):
    with pytest.raises(pt.InputError, match=f"not a {type(x).__name__}"):
        pt.fit(x, Y)


def test_weights_too_far_apart_give_an_error_and_no_nan():
    with pytest.raises(pt.InputError, match="orders of magnitude"):
        pt.fit(X, Y, degree=1, weights=[1e-300] * 7 + [1e300])


@pytest.mark.parametrize("path", [io.BytesIO(), 1, "", "a\0b"])
def test_a_path_must_name_a_file(path):
    fit = pt.fit(X, Y, degree=1)
    for action in (fit.save, pt.load, lambda path: fit.plot(path=path)):
        with pytest.raises(pt.InputError, match="name of a file"):
            action(path)


@pytest.mark.parametrize(("usable", "shown"), [(3, 3), (9_000, 9_000), (20_000, 2_000)])
def test_the_plot_finds_the_usable_rows_among_many_missing(tmp_path, usable, shown):
    x = np.arange(200_000.0)
    fit = pt.fit(x, np.where(x < usable, x, np.nan), degree=1, missing="drop")
    drawn = fit.plot(path=tmp_path / "a.png").axes[0].lines[1].get_xdata()
    assert np.unique(drawn).size == shown
    assert np.ptp(drawn) >= 0.99 * (usable - 1)


def test_time_axes_are_legible(tmp_path):
    times = pd.date_range("2024-03-01", periods=80, freq="7h")
    below = pt.fit(times, np.arange(80), 1).plot(path=tmp_path / "a.png").axes[1]
    boxes = [label.get_window_extent() for label in below.get_xticklabels()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    below = pt.fit(times - times[0], np.arange(80), 1).plot(path=tmp_path / "a.png").axes[1]
    assert below.get_xlabel() == "x (days)"
