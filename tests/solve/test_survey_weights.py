"""Weights that say how much a row counts, and not how precise it is."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt


def surveyed(count, seed=0, power=0.0):
    rng = np.random.default_rng(seed)
    x, weights = rng.uniform(size=count), 300 * rng.lognormal(0, 1.2, count)
    return x, x + 0.1 * (weights / 300) ** (-power / 2) * rng.normal(size=count), weights


@pytest.mark.parametrize("options", [{}, {"degree": 1}, {"shape": "increasing"}], ids=str)
@pytest.mark.parametrize("power", [0.0, 0.5, 1.0])
def test_the_band_covers_the_curve_whatever_the_weights_mean(options, power):
    held = []
    for seed in range(150):
        x, y, weights = surveyed(400, seed, power)
        low, high = pt.fit(x, y, weights=weights, **options).band(x)
        held.append((low < x) & (x < high))
    assert 0.9 < np.mean(held) < 0.995


@pytest.mark.parametrize("count", [1_000, 30_000])
def test_robust_errors_are_those_of_the_sandwich(count):
    x, y, weights = surveyed(count)
    design = np.column_stack([np.ones(count), x])
    influences = np.linalg.solve(design.T * weights @ design, design.T * weights)
    expected = 0.1 * np.linalg.norm(influences, axis=1)
    learned = pt.fit(x, y, 1, weights=weights, noise="learned")
    assert_allclose(learned.coefficients(), influences @ y, atol=1e-9)
    assert_allclose(learned.standard_errors(), expected, rtol=0.07)
    robust = pt.fit(x, y, 1, weights=weights).summary().robust_standard_errors
    assert_allclose(robust, expected, rtol=0.07 if count == 1_000 else 0.5)


def test_the_curve_is_that_of_the_population(rng):
    x, is_rare = rng.uniform(size=4000), rng.random(4000) < 0.5
    y, weights = x + 0.1 * is_rare + 0.1 * rng.normal(size=4000), np.where(is_rare, 1, 19)
    assert pt.fit(x, y, weights=weights)(0.5) == pytest.approx(0.5 + 0.1 / 20, abs=0.008)


@pytest.mark.parametrize("degree", [None, 1])
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_reading_has_the_noise_that_was_found(degree, unit, tmp_path):
    x, y, weights = surveyed(1000)
    pt.fit(x, y, degree, weights=unit * weights).save(tmp_path / "model.json")
    fit = pt.load(tmp_path / "model.json")
    assert "unrelated to the weights" in fit.noise.description
    assert "Its SD is 0.1" in str(fit.noise) or "Its SD is 0.09" in str(fit.noise)
    assert_allclose([fit.noise.sd(0.5, weight=weight) for weight in (1, 1e4)], 0.1, rtol=0.07)
    assert np.diff(fit.band(0.5, "prediction")).item() == pytest.approx(0.392, rel=0.07)


@pytest.mark.parametrize("count", [500, 30_000])
@pytest.mark.parametrize("source", ["memory", "batches", "dask"])
def test_slips_and_codes_are_left_out_but_heavy_rows_are_not(count, source):
    x, y, weights = surveyed(count)
    y[3], y[[10, 200]], y[[20, 21]] = np.nan, [9, -4], -9999
    if source == "batches":
        parts = zip(*(np.split(column, 5) for column in (x, y, weights)), strict=True)
        fit = pt.fit_batches(parts, missing="drop")
    else:
        given = da.from_array(x, count // 5) if source == "dask" else x
        fit = pt.fit(given, y, weights=weights, missing="drop")
    assert fit.noise.outliers.tolist() == [10, 20, 21, 200]
    assert np.abs(fit(x) - x).max() < 2.5 / np.sqrt(count)
