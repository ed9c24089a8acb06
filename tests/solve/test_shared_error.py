"""An error that all the replicates of a level share."""

import numpy as np
import pytest
from scipy import stats

import polytame as pt


def replicated(curve, levels, replicates, shared_sd, seed, sd=0.05):
    rng, x = np.random.default_rng(seed), np.linspace(0, 1, levels)
    y = np.repeat(curve(x) + shared_sd * rng.normal(size=levels), replicates)
    return np.repeat(x, replicates), y + sd * rng.normal(size=y.size)


def line(x):
    return 1 + 2 * x


def saturation(x):
    return 3 * x / (x + 0.2)


@pytest.mark.parametrize(
    ("levels", "replicates"), [(8, 30), (12, 10), (30, 3), (20, 1000), (12, [2, 60] * 6)]
)
@pytest.mark.parametrize(("curve", "degree"), [(line, None), (saturation, None), (line, 1)])
def test_the_band_covers_the_curve(levels, replicates, curve, degree):
    held, errors = [], []
    for seed in range(40):
        x, y = replicated(curve, levels, replicates, 0.1, seed)
        fit, x = pt.fit(x, y, degree), np.unique(x)
        low, high = fit.band(x)
        held.append((low < curve(x)) & (curve(x) < high))
        errors.append((fit(x) - curve(x)) ** 2)
    assert np.mean(held) > 0.87
    # Where there are many levels, the curve also errs far less than their means do.
    assert np.mean(errors) < (0.6 if levels >= 20 else 1.25) * 0.1**2


@pytest.mark.parametrize("replicates", [10, 2000])
def test_a_line_has_the_band_and_errors_of_a_line_through_the_means(replicates):
    x, y = replicated(line, 10, replicates, 0.2, 0)
    fit = pt.fit(x, y, 1, noise="learned")
    means = stats.linregress(np.unique(x), y.reshape(10, -1).mean(axis=1))
    half_width = stats.t.ppf(0.975, 8) * means.intercept_stderr
    assert np.diff(fit.band(0.0)).item() / 2 == pytest.approx(half_width, rel=0.05)
    robust = pt.fit(x, y, 1).summary().robust_standard_errors
    np.testing.assert_allclose(robust, [means.intercept_stderr, means.stderr], rtol=0.1)


@pytest.mark.parametrize("levels", [5, 8, 12, 20])
@pytest.mark.parametrize(
    "curve",
    [
        saturation,
        lambda x: np.tanh(10 * (x - 0.45)),
        lambda x: x + np.exp(-((x - 0.4) ** 2) / 0.01),
    ],
)
def test_a_real_curve_keeps_its_detail(levels, curve):
    for seed in range(5):
        x, y = replicated(curve, levels, 10, 0.0, seed, sd=0.02)
        assert np.abs(pt.fit(x, y)(x) - curve(x)).max() < 0.025


def test_the_share_is_reported_saved_and_kept_by_a_mean_of_readings(tmp_path):
    pt.fit(*replicated(line, 100, 10, 0.1, 1)).save(tmp_path / "model.json")
    fit = pt.load(tmp_path / "model.json")
    assert fit.noise.shared == pytest.approx(0.1**2 / (0.1**2 + 0.05**2), abs=0.08)
    assert fit.noise.correlation == 0
    assert "partly shared by replicates" in str(fit.noise)
    one, many = (fit.inverse(2.0, replicates=count) for count in (1, 100))
    assert 0.75 < (many.upper - many.lower) / (one.upper - one.lower) < 1


# Hourly counts of a commuters' service: a quiet night and two rush hours.
HOURS = np.arange(24.0)
PROFILE = 10 + sum(
    height * np.exp(-(((HOURS - hour) / width) ** 2))
    for height, hour, width in [(350, 8, 1.1), (220, 14, 5), (280, 17.5, 1.3)]
)


@pytest.mark.parametrize("replicates", [100, 700])
@pytest.mark.parametrize("is_proportional", [False, True])
def test_a_pattern_among_levels_is_no_shared_error(replicates, is_proportional, rng):
    sds = 0.6 * PROFILE if is_proportional else np.full(24, 50.0)
    y = (PROFILE + sds * rng.normal(size=(replicates, 24))).ravel()
    fit = pt.fit(np.tile(HOURS, replicates), y)
    assert fit.noise.shared == 0
    assert np.ptp(fit.band(8.0)) < 1.5 * 2 * 1.96 * sds[8] / np.sqrt(replicates)


@pytest.mark.parametrize("shape", [None, "increasing"])
def test_the_band_is_no_wilder_between_levels_than_at_them(shape):
    ratios = []
    for seed in range(10):
        fit = pt.fit(*replicated(saturation, 12, 30, 0.1, seed), shape=shape)
        widths = np.ptp(fit.band(np.linspace(0, 1, 23)), axis=0)
        ratios.append(widths[1::2].mean() / widths[::2].mean())
    assert np.median(ratios) < 1.5
