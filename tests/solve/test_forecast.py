"""What an automatic fit predicts beyond its rows, and how sure it is of that."""

import json
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pieced import decades, noise, pieced, step, waves

import polytame as pt
from polytame.io.model_file.document import checksum

X = np.linspace(0, 10, 400)
# A trend and a season, which at both ends is far from the trend and heading steeply on.
SEASONAL = 2 * X + 3 * np.sin(2 * np.pi * X + 0.8) + noise(400, 0.1)
BEYOND = np.r_[-np.geomspace(300, 1e-3, 60), 10 + np.geomspace(1e-3, 300, 60)]


@pytest.fixture(scope="module")
def seasonal():
    return pt.fit(X, SEASONAL)


def holds(band, values):
    return (band.lower <= values) & (values <= band.upper)


def test_the_trend_is_followed_and_not_the_last_wiggle(seasonal):
    far = np.array([-2.5, -1.0, 11.0, 12.5])
    assert_allclose(seasonal(far), 2 * far, atol=1.5)
    readings = 2 * BEYOND + 3 * np.sin(2 * np.pi * BEYOND + 0.8)
    assert holds(seasonal.band(BEYOND), readings).all()
    assert np.ptp(seasonal.band(12.5)) < 30  # the tangent is out by over 30


def test_the_report_gives_the_slopes_of_the_trend(seasonal):
    report = seasonal.summary()
    assert_allclose(report.trend_slopes, (seasonal([-1e3, 1001]) - seasonal([-1001, 1e3])))
    assert "trend (its slope settles at" in repr(report)
    assert pt.fit(X, SEASONAL, extrapolate="linear").summary().trend_slopes is None


def test_a_stated_rule_keeps_its_meaning(seasonal):
    tangent = seasonal(10.0) + 2.5 * seasonal.polynomial.derivative()(10.0)
    linear = pt.fit(X, SEASONAL, extrapolate="linear")
    assert linear(12.5) == pytest.approx(tangent)
    assert linear.band(12.5).lower < 25 < tangent
    assert pt.fit(X, SEASONAL, extrapolate="constant")(12.5) == seasonal(10.0)
    assert pt.fit(X, SEASONAL, extrapolate="trend")(12.5) == seasonal(12.5)
    with pytest.raises(pt.InputError, match="extrapolate"):
        pt.fit(X, SEASONAL, 3, extrapolate="trend")


def test_a_noisy_line_goes_on_as_that_line_with_about_its_textbook_band():
    far, moves, widths = np.array([-2.5, 12.5]), [], []
    for seed in range(30):
        y = 1 + 0.5 * X + noise(400, 0.5, seed)
        fit, line = pt.fit(X, y), pt.fit(X, y, 1, noise="even")
        width = np.ptp(line.band(far), axis=0)
        moves.append(np.abs(fit(far) - line(far)) / width)
        widths.append(np.ptp(fit.band(far), axis=0) / width)
    assert np.median(moves) < 0.05
    assert 1 <= np.median(widths) < 1.4


@pytest.mark.parametrize("count", [2, 3, 50])
def test_an_exact_line_goes_on_exactly(count):
    x = np.linspace(0, 10, count)
    assert_allclose(pt.fit(x, 3 - 2 * x)(BEYOND), 3 - 2 * BEYOND, rtol=1e-10)
    assert_allclose(pt.fit(x, np.full(count, 7.0))(BEYOND), 7.0, rtol=1e-12)
    assert not pt.fit(x, 0 * x)(BEYOND).any()


def test_two_levels_of_x_go_on_along_the_line_through_their_means():
    assert_allclose(pt.fit([0, 0, 1, 1], [0, 1, 2, 3])([-1, 3]), [-1.5, 6.5])


@pytest.mark.parametrize(
    "curve", [lambda x: x + 0.02 * x**2, lambda x: np.exp(x / 4), lambda x: np.log(x + 4)]
)
def test_a_precise_calibration_goes_on_along_its_tangents(curve):
    fit = pt.fit(X, curve(X) + noise(400, 1e-5))
    ends, steps = np.array([0.0, 10.0]), np.array([-0.1, 0.1])
    slopes = (curve(ends + 1e-6) - curve(ends - 1e-6)) / 2e-6
    assert_allclose((fit(ends + steps) - fit(ends)) / steps, slopes, rtol=0.005)
    for reach in (1, 5, 20):
        assert holds(fit.band(ends + reach * steps), curve(ends + reach * steps)).all()


@pytest.mark.parametrize("curve", [np.sqrt, np.log1p, lambda x: x + np.sin(2 * x) / 4, np.negative])
def test_a_curve_that_never_turns_does_not_turn_beyond_its_ends(curve):
    x = np.linspace(0.01, 10, 30)
    for seed in range(10):
        fit = pt.fit(x, curve(x) + noise(30, 0.02, seed))
        steps = np.diff(fit(np.sort(np.r_[BEYOND, x])))
        assert (steps * steps[70] > 0).all()


def test_values_and_bands_have_no_step(seasonal):
    for lines in seasonal.function.tangents.stages():
        at = np.array(lines.domain)
        past = np.nextafter(at, [-np.inf, np.inf])
        assert_allclose(seasonal(past), seasonal(at), rtol=1e-12)
        assert_allclose(seasonal.band(past), seasonal.band(at), rtol=1e-9)


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize(
    ("shapes", "y"),
    [
        (["increasing"], X + np.sin(5 * X) / 5 + 3 * (X > 9.8)),
        (["convex"], np.abs(X - 1) + np.maximum(X - 9.5, 0) * 6),
        (["increasing", "concave"], np.minimum(np.sqrt(X), 3)),
    ],
)
def test_shapes_and_bounds_hold_beyond_the_rows(shapes, y, flip):
    names = [{"increasing": "decreasing"}.get(s, s) for s in shapes] if flip < 0 else shapes
    fit = pt.fit(flip * X, y + noise(400, 0.05), shape=names, bounds=(-500, 500))
    x = np.linspace(-30, 40, 1401)
    steps = np.diff(fit(flip * x))
    assert "increasing" not in shapes or steps.min() >= 0
    assert "convex" not in shapes or np.diff(steps).min() > -1e-10
    assert "concave" not in shapes or np.diff(steps).max() < 1e-10
    assert np.abs(fit([-1e9, 1e9])).max() <= 500
    assert holds(fit.band(flip * x), fit(flip * x)).all()


def test_slips_do_not_bend_the_forecast():
    y = X + noise(400, 0.2)
    slipped = y + 50 * np.isin(np.arange(400), [0, 5, 390, 398])
    assert_allclose(pt.fit(X, slipped)([-2.5, 12.5]), pt.fit(X, y)([-2.5, 12.5]), atol=0.03)


def test_order_units_and_direction_do_not_matter(seasonal, rng):
    order, expected = rng.permutation(400), np.array([seasonal(BEYOND), *seasonal.band(BEYOND)])
    for stretch, scale in [(1, 1), (-1, 1), (1e-90, -1e200), (3e90, 1e-200)]:
        fit, x = pt.fit(stretch * (X[order] + 7), scale * SEASONAL[order]), stretch * (BEYOND + 7)
        found = [fit(x) / scale, *np.sort(np.array(fit.band(x)) / scale, axis=0)]
        assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


def test_every_way_of_giving_rows_forecasts_alike(seasonal):
    fits = [
        pt.fit_batches([(X[k::3], SEASONAL[k::3]) for k in range(3)]),
        pt.fit(da.from_array(X, 150), da.from_array(SEASONAL, 150)),
        pt.fit_many(X, np.c_[X, SEASONAL])[1],
        pickle.loads(pickle.dumps(pt.fit(X, SEASONAL))),
    ]
    for fit in fits:
        assert_allclose(fit(BEYOND), seasonal(BEYOND), rtol=1e-6)


def test_the_trend_is_saved_and_exported(seasonal, tmp_path):
    seasonal.save(tmp_path / "model.json")
    loaded, exported = pt.load(tmp_path / "model.json"), {}
    assert_array_equal(loaded(BEYOND), seasonal(BEYOND))
    assert_array_equal(loaded.band(BEYOND), seasonal.band(BEYOND))
    exec(loaded.export("python"), exported)
    assert_allclose([exported["curve"](x) for x in BEYOND], seasonal(BEYOND), rtol=1e-12)
    exec(loaded.export("python", tolerance=0.05), exported)
    assert_allclose([exported["curve"](x) for x in BEYOND], seasonal(BEYOND), atol=0.05)


@pytest.mark.parametrize(
    "trends",
    [
        [],
        [{"bends": [], "slopes": [1]}],
        [{"bends": [1], "slopes": [1]}] * 2,
        [{"bends": [2, 1], "slopes": [1, 2, 3]}] * 2,
    ],
)
def test_a_file_with_a_broken_trend_is_refused(seasonal, trends, tmp_path):
    seasonal.save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["model"]["function"]["trends"] = trends
    path.write_text(json.dumps(document | {"sha256": checksum(document["model"])}))
    with pytest.raises(pt.InputError, match="trends"):
        pt.load(path)


@pytest.mark.filterwarnings("ignore:.*rests on extrapolation")
def test_inverse_and_the_band_of_the_slope_follow_the_trend():
    fit = pt.fit(X, X + np.sin(5 * X + 0.3) / 20 + noise(400, 0.003))
    x = np.array([-1.0, 10.05, 11.0])
    found = fit.inverse(fit(x))
    assert_allclose(found.x, x, rtol=1e-9)
    assert_allclose(fit.band(found.lower[1:], kind="prediction").upper, fit(x[1:]), rtol=1e-6)
    slopes = (fit(x + 1e-7) - fit(x)) / 1e-7
    assert_allclose(np.mean(fit.band(x, derivative=1), axis=0), slopes, rtol=1e-5)
    assert holds(fit.band(x[[0, 2]], derivative=1), 1.0).all()


@pytest.mark.parametrize("cycles", [20, 40, 80, 1000])
def test_a_wave_goes_on_about_its_mean(cycles):
    fit, x = waves(cycles // 2, 16, sd=0.05), cycles + np.geomspace(0.01, cycles / 4, 200)
    assert np.abs(fit(x[x > cycles + 3])).max() < 0.3
    assert holds(fit.band(x), np.sin(2 * np.pi * x)).mean() > 0.95


def test_an_end_piece_is_followed_on_its_own_scale():
    assert step()(2.01) == pytest.approx(4 + 2.01**2, abs=1e-3)
    u = np.log(0.9e-6)
    assert decades(1e-3)(0.9e-6) == pytest.approx(u * u + 40 * u, abs=0.15)
    x = np.r_[np.linspace(0, 1, 50), np.linspace(2, 1e5, 50)]
    fit = pieced(x, np.minimum(x, 1) + noise(100, 1e-3), [1.0], 1, "corner")
    assert fit(-0.1) == pytest.approx(-0.1, abs=0.01)


def test_carbon_dioxide_five_years_ahead(shared):
    rows = pd.read_csv(shared / "data/wild/co2_daily_dates.csv", parse_dates=["date"])
    known, later = rows[rows.date <= "2020-08-09"], rows[rows.date > "2020-08-09"]
    fit = pt.fit(known.date, known.value)
    assert np.sqrt(np.mean((fit(later.date) - later.value) ** 2)) < 4
    band = fit.band(later.date, kind="prediction")
    assert holds(band, later.value).mean() > 0.95
    assert np.ptp(band, axis=0).max() < 40


@pytest.mark.parametrize("rate", [0.05, 0.15])
def test_steady_growth_keeps_about_its_end_slope(rate):
    x, shares = np.arange(60.0), []
    for seed in range(10):
        fit = pt.fit(x, 10 * np.exp(rate * x) * (1 + noise(60, 0.05, seed)))
        shares.append((fit([60.0, 65.0]) - fit(59.0)) / [1, 6] / (fit(59.0) - fit(58.0)))
    assert (np.median(shares, axis=0) > 0.85).all()


def test_a_short_table_of_vapour_pressure_goes_on_rising():
    celsius = np.arange(0.0, 341, 20)
    fit = pt.fit(celsius, np.round(np.exp(18 - 7150 / (celsius + 273.15)), 2))
    assert (fit(350.0) - fit(340.0)) / 10 > 0.75 * (fit(340.0) - fit(339.0))
