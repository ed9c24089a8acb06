import os
import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.delayed import Delayed
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import polytame as pt

RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.uniform(1, 9, (2, 40_000))
Y = np.tanh(X - 5) + 0.1 * RNG.normal(size=X.size)


@pytest.mark.parametrize(
    "options",
    [
        {"degree": 7},
        {"degree": "select"},
        {},
        {"shape": "increasing"},
        {"penalty": pt.Ridge()},
        {"terms": [1, 2]},
    ],
    ids=str,
)
def test_arrays_give_the_fit_in_memory(cluster, options):
    fit = pt.fit(da.from_array(X, 2000), da.from_array(Y, 7000), weights=WEIGHTS, **options)
    whole = pt.fit(X, Y, weights=WEIGHTS, **options)
    assert_allclose(fit(X), whole(X), atol=1e-12 if fit.model.is_plain else 1e-7)
    assert fit.summary().residual_sd == pytest.approx(whole.summary().residual_sd)
    assert not fit.sample.x.size


@pytest.mark.parametrize("rows", [200, 40_000])
def test_the_noise_is_learned_with_no_row_sent_to_the_client(cluster, monkeypatch, rows):
    x, y = X[:rows], np.tanh(X - 5)[:rows] + (X * (Y - np.tanh(X - 5)))[:rows] / 5
    y[[3, 70]], y[[50, 150]] = np.nan, 40
    whole, compute, received = pt.fit(x, y, missing="drop"), Delayed.compute, []
    monkeypatch.setattr(
        Delayed, "compute", lambda self: received.append(compute(self)) or received[-1]
    )
    fit = pt.fit(da.from_array(x, rows // 5), y, missing="drop")
    assert fit.noise.outliers.tolist() == [50, 150]
    assert_allclose(fit.band(x, "prediction"), whole.band(x, "prediction"), atol=1e-7)
    sent = pickle.dumps(received)
    assert sum(value.tobytes() in sent for value in y[:200]) < 6  # the least, the greatest, NaN


def test_a_shuffled_frame_with_dates_and_gaps(cluster):
    table = pd.DataFrame({"day": pd.Timestamp("2020") + pd.to_timedelta(X**6, "min"), "level": Y})
    table.loc[::9, "level"] = np.nan
    frame = dd.from_pandas(table, npartitions=4).shuffle("level")
    fit = pt.fit(frame["day"], frame["level"], 12, sigma=0.1, missing="drop")
    whole = pt.fit(table["day"], table["level"], 12, sigma=0.1, missing="drop")
    assert (fit.names, fit.rows_used) == (("day", "level"), whole.rows_used)
    assert_allclose(fit.band(table["day"]), whole.band(table["day"]), atol=1e-9)
    with pytest.raises(pt.InputError, match=r"In partition \d .* y is NaN"):
        pt.fit(frame["day"], frame["level"], 2)


def test_a_worker_that_dies_part_way_changes_nothing(cluster, tmp_path):
    def fatal_once(block, block_id=None):
        if block_id == (5,) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return block

    y = da.from_array(Y, 4000).map_blocks(fatal_once, meta=np.empty(0))
    assert_allclose(pt.fit(da.from_array(X, 4000), y, 7)(X), pt.fit(X, Y, 7)(X), atol=1e-12)
    assert (tmp_path / "died").exists()


def test_one_weight_for_all_rows_counts_against_a_penalty(cluster):
    x, y, options = da.from_array(X[:50], 20), Y[:50], {"degree": 5, "penalty": pt.Ridge(1.0)}
    whole = pt.fit(X[:50], y, weights=100, **options)
    assert_allclose(pt.fit(x, y, weights=100, **options)(X), whole(X), atol=1e-10)
    with pytest.raises(pt.InputError, match="cannot be negative"):
        pt.fit(x, y, weights=-1, **options)


def test_rows_crowded_by_a_far_x_are_still_followed(cluster):
    x, y = np.r_[X[:400], 9999], np.r_[Y[:400], 0]
    fit = pt.fit(da.from_array(x, 150), da.from_array(y, 150))
    assert np.std(fit(X[:400]) - np.tanh(X[:400] - 5)) < 0.03


@pytest.mark.parametrize("size", [1, 2, 7])
def test_huber_finds_outliers_in_partitions_too_small_to_show_them(size, rng):
    x = np.linspace(0, 1, 42)
    y = np.sin(3 * x) + 0.05 * rng.normal(size=x.size)
    y[7::23] = 1e12
    fit = pt.fit(da.from_array(x, size), y, loss="huber")
    assert np.abs(fit(x) - np.sin(3 * x)).max() < 0.1
    assert np.abs(fit(x) - pt.fit(x, y, loss="huber")(x)).max() < 1e-3


def test_one_sigma_may_be_an_array_of_no_dimensions(rng):
    x, y = np.arange(20.0), rng.normal(size=20)
    expected = pt.fit(x, y, 1, sigma=0.5).standard_errors()
    for sigma in (
        np.array(0.5),
        da.full(4, 0.5).mean(),
        da.full(4, 0.5).to_dask_dataframe().mean(),
    ):
        fit = pt.fit(da.from_array(x, 7), y, 1, sigma=sigma)
        assert fit.standard_errors() == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "parts"), [(400, 4), (40_000, 4), (140_000, 70)])
@pytest.mark.parametrize("kind", ["growing", "correlated"])
def test_a_given_degree_has_its_noise_checked_as_in_memory(cluster, rows, parts, kind, rng):
    x, noise = np.linspace(1, 9, rows), rng.normal(size=rows)
    y = x + 0.1 * (x * noise if kind == "growing" else lfilter([1], [1, -0.8], noise))
    fit, whole = pt.fit(da.from_array(x, rows // parts), y, 1), pt.fit(x, y, 1)
    assert {"growing": "uneven", "correlated": "correlated"}[kind] in fit.noise.description
    widths = [np.diff(each.band([1.5, 8.5]), axis=0) for each in (fit, whole)]
    assert_allclose(*widths, rtol=1e-6 if rows == 400 else 0.25)
    assert not fit.sample.x.size


def test_the_check_places_outliers_among_all_the_rows(cluster):
    y = X[:200] + Y[:200] - np.tanh(X[:200] - 5)
    y[[3, 70]], y[[50, 150]] = np.nan, 40
    fit = pt.fit(da.from_array(X[:200], 40), y, 1, missing="drop")
    assert fit.noise.outliers.tolist() == [50, 150]
