"""The automatic fit on pieces under constraints, against known curves and isotonic regression."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.isotonic import IsotonicRegression

import polytame as pt
from polytame.solve.constraints import projection, windows

X = np.linspace(0, 10, 600)


def noisy(truth, sd, seed=0):
    return truth + sd * np.random.default_rng(seed).normal(size=truth.size)


def shaped(x, y, pieces="auto", **options):
    fit = pt.fit(x, y, pieces=pieces, noise="even", **options)
    assert fit.certify()
    return fit


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def steps_at_joins(fit):
    breakpoints = fit.polynomial.breakpoints
    return fit(np.nextafter(breakpoints, np.inf)) - fit(breakpoints)


def kinds_of(fit):
    return [each["kind"] for each in fit.summary().as_dict()["breakpoints"]]


def test_rising_steps_stay_sharp():
    truth = np.floor(X / 2.6)
    fit = shaped(X, noisy(truth, 0.1), shape="increasing")
    assert kinds_of(fit) == ["jump"] * 3
    assert np.abs(fit(X) - truth).max() < 0.04


@pytest.mark.parametrize("shape", ["increasing", "convex", ("increasing", "convex")])
def test_a_corner_stays_sharp(shape):
    truth = 0.1 * X + np.maximum(X - 4, 0)
    fit = shaped(X, noisy(truth, 0.03), shape=shape)
    assert kinds_of(fit) == ["corner"]
    assert rms(fit(X) - truth) < 0.006


@pytest.mark.parametrize("shape", ["increasing", ("increasing", "concave")])
def test_a_saturation_over_eight_decades(shape):
    x = np.geomspace(1e-4, 1e4, 400)
    truth = x / (1 + x)
    fit = shaped(x, noisy(truth, 0.03), shape=shape, bounds=(0, 1))
    assert rms(fit(x) - truth) < 0.007
    grid = np.geomspace(1e-4, 1e4, 300)
    slopes = np.diff(fit(grid)) / np.diff(grid)
    assert (slopes >= 0).all()
    assert "concave" not in shape or (np.diff(slopes) <= 1e-9 * slopes[1:]).all()


def test_points_and_slopes_refer_to_x_through_a_logarithm():
    x = np.geomspace(1e-4, 1e4, 400)
    points = [pt.Through(1, 0.5), pt.Through(1, 0.25, 1), pt.Through(1, -0.25, 2)]
    fit = shaped(x, noisy(x / (1 + x), 0.03), constraints=points)
    assert fit.pieces[0].variable != "x"
    low, middle, high = fit([0.999, 1, 1.001])
    found = middle, (high - low) / 2e-3, (high - 2 * middle + low) / 1e-6
    assert_allclose(found, [0.5, 0.25, -0.25], rtol=1e-5)
    assert np.ptp(fit.band(1.0)) < 1e-8


@pytest.mark.filterwarnings("ignore:The rows contradict")
def test_a_jump_against_the_shape_gives_the_isotonic_regression():
    y = noisy(X / 3 - (X > 5), 0.05)
    fit = shaped(X, y, shape="increasing")
    assert rms(fit(X) - IsotonicRegression().fit_transform(X, y)) < 0.025
    assert "jump" not in kinds_of(fit) and (steps_at_joins(fit) >= 0).all()


def test_falling_steps_give_their_mean():
    y = noisy(-np.floor(X), 0.05)
    assert_allclose(shaped(X, y, shape="increasing")(X), y.mean(), atol=1e-3)


def test_a_convex_curve_loses_its_jumps():
    cp = pytest.importorskip("cvxpy")
    y, values = noisy(np.floor(X / 3) ** 2, 0.05), cp.Variable(X.size)
    cp.Problem(cp.Minimize(cp.sum_squares(values - y)), [cp.diff(values, 2) >= 0]).solve("CLARABEL")
    fit = shaped(X, y, shape="convex")
    assert rms(fit(X) - y) < 1.05 * rms(values.value - y)
    assert np.abs(steps_at_joins(fit)).max() < 1e-12


@pytest.mark.parametrize("points", [[], [pt.Through(3000, 0.02)]], ids=str)
def test_a_gap_is_bridged_in_shape(points):
    x = np.r_[X[::6], 1e4 + X[::6]]
    truth = np.tanh(x - 5) + np.tanh(x - 1e4 - 5)
    fit = shaped(x, noisy(truth, 0.05), shape="increasing", constraints=points)
    assert rms(fit(x) - truth) < 0.025
    assert np.abs(fit(np.linspace(10, 1e4, 50))).max() < 0.08
    assert all(fit(point.x) == pytest.approx(point.y) for point in points)


def test_a_peak_may_lie_in_a_gap():
    x = np.r_[X[::6], 1e4 + X[::6]]
    truth = np.where(x < 20, x, 1e4 + 15 - x)
    peak = [pt.Shape("increasing", (None, 5000)), pt.Shape("decreasing", (5000, None))]
    assert rms(shaped(x, noisy(truth, 0.05), constraints=peak)(x) - truth) < 0.03


def test_bounds_that_clip_do_not_count_as_noise():
    truth = np.floor(X / 2.6)
    y = noisy(truth, 0.1)
    free, fit = shaped(X, y), shaped(X, y, bounds=(0.5, 2.5))
    assert_allclose(fit(X), truth.clip(0.5, 2.5), atol=0.05)
    assert fit.noise.sd(4.0) == pytest.approx(free.noise.sd(4.0))
    assert_allclose(fit.band(4.0), free.band(4.0), atol=2e-3)


def test_a_long_wave_under_bounds_is_projected_a_few_pieces_at_a_time(monkeypatch):
    x, sizes, nearest = np.linspace(0, 100, 10_000), [], projection.Distance.nearest

    def counted(distance, *arguments):
        sizes.append(distance.centre.size)
        return nearest(distance, *arguments)

    monkeypatch.setattr(projection.Distance, "nearest", counted)
    truth = np.sin(20 * x)
    fit = shaped(x, noisy(truth, 0.05), np.arange(1, 100), bounds=(-1, 1))
    assert len(fit.pieces) == 100 and rms(fit(x) - truth) < 0.025
    assert max(sizes) <= 520 and len(sizes) < 300


@pytest.mark.parametrize("trend", [6.5, 3, -1])
def test_windows_come_near_the_whole_projection(monkeypatch, trend):
    """The trend lets the wave rise throughout, in places, or nowhere."""
    y, fits = noisy(np.sin(6 * X) + trend * X, 0.05), []
    for terms in (70, 1000):
        monkeypatch.setattr(windows, "_TERMS", terms)
        fits.append(shaped(X, y, [1.5, 3, 4.5, 6, 7.5, 9], shape="increasing")(X))
    assert rms(fits[0] - fits[1]) < 0.002 + 0.03 * rms(fits[1] - y)


def test_pieces_that_leave_no_room_give_way_to_one_polynomial():
    """In a logarithm, a convex rise magnifies its margins by as many decades as x spans."""
    x = np.geomspace(1e-9, 1e9, 200)
    y = noisy(np.log10(x) / 18, 0.01)
    options = {"shape": ("increasing", "convex")}
    assert rms(shaped(x, y, **options)(x) - y) < 1.02 * rms(shaped(x, y, 1, **options)(x) - y)


def test_a_contradiction_is_named():
    points = [pt.Through(1, 2), pt.Through(9, 1)]
    with pytest.raises(pt.InputError, match=r"contradictory constraints: increasing and Through"):
        pt.fit(X, noisy(X, 0.1), pieces=[5], shape="increasing", constraints=points)


@pytest.mark.parametrize("seed", range(30))
def test_random_curves_keep_their_shapes_in_floats(seed):
    rng = np.random.default_rng(seed)
    t = np.sort(rng.uniform(0, 1, 150))
    x = rng.choice([-1, 1]) * [t, 1e6**t, t + 1e4 * (t > 0.5)][seed % 3]
    parts = [t > 0.3, np.abs(t - 0.6), np.tanh(40 * t - 30), t * t]
    y = noisy(rng.normal(size=4) @ np.array(parts) + rng.choice([0, 1e5]), 0.03, seed)
    shape, bounds = rng.choice(["increasing", "decreasing", "concave"]), np.quantile(y, [0.1, 1])
    pieces, degree = [("auto", None), (x[[30, 70, 120]], None), (x[20:-9:20], 3)][rng.integers(3)]
    fit = shaped(x, y, pieces, degree=degree, shape=str(shape), bounds=tuple(bounds))
    x = np.sort(x)
    values, rounding = fit(x), 1e-14 * np.abs(y).max()
    assert bounds[0] <= fit.polynomial(x).min() and fit.polynomial(x).max() <= bounds[1]
    if shape == "concave":
        chords = values[:-2] + (values[2:] - values[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        assert (values[1:-1] >= chords - rounding).all()
    else:
        sign = 1 if shape == "increasing" else -1
        assert (sign * np.diff(values) >= -rounding).all()
        assert len(fit.pieces) == 1 or (sign * steps_at_joins(fit) >= 0).all()


def test_many_pieces_that_all_deny_the_shape_pool_into_their_mean():
    x = np.linspace(0, 1, 2000)
    y = noisy(-x - np.floor(x * 19.999), 0.02)
    fit = shaped(x, y, list(np.arange(1, 20) / 19.999), shape="increasing")
    assert np.abs(fit(x) - y.mean()).max() < 0.01 * y.std()
