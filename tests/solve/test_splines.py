"""Least-squares splines, against SciPy's and against CVXPY's under constraints."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline, LSQUnivariateSpline, make_lsq_spline

import polytame as pt

RNG = np.random.default_rng(0)
X = np.r_[0, np.sort(RNG.uniform(0, 10, 298)), 10]
Y = np.sin(X) + 0.2 * X + 0.1 * RNG.normal(size=X.size)
WEIGHTS = RNG.uniform(1, 3, X.size)
KNOTS = [1.5, 2.0, 5.0, 8.5]
GRID = np.linspace(0, 10, 2000)


def knots_of(degree, inner=KNOTS, domain=(0, 10)):
    return np.pad([domain[0], *inner, domain[1]], degree, "edge").astype(float)


def design(x, degree, order=0, inner=KNOTS):
    return BSpline(knots_of(degree, inner), np.eye(len(inner) + degree + 1), degree)(x, order)


@pytest.mark.parametrize("degree", [0, 1, 2, 3, 5, 12])
def test_it_is_the_spline_of_scipy(degree):
    fit = pt.fit(X, 1000 + Y, degree, pieces=KNOTS, weights=WEIGHTS)
    # SciPy 1.14 solves normal equations, which would lose the digits under the constant.
    peer = make_lsq_spline(X, Y, knots_of(degree), degree, w=np.sqrt(WEIGHTS))
    assert_allclose(fit(GRID), 1000 + peer(GRID), rtol=1e-13)
    assert fit.statistics.effective_degrees == len(KNOTS) + degree + 1


@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("given", ["weights", "sigma"])
def test_the_bands_are_the_textbooks(degree, given):
    column = {"weights": WEIGHTS, "sigma": WEIGHTS**-0.5}[given]
    fit = pt.fit(X, Y, degree, pieces=KNOTS, noise="even", **{given: column})
    rows, at = design(X, degree), design(GRID, degree)
    variances = np.sum(at @ np.linalg.inv(rows.T * WEIGHTS @ rows) * at, axis=1)
    spare = X.size - rows.shape[1]
    scale = stats.t.ppf(0.975, spare) * np.sqrt(WEIGHTS @ (Y - fit(X)) ** 2 / spare)
    scale = stats.norm.ppf(0.975) if given == "sigma" else scale
    assert_allclose(fit.band(GRID)[1] - fit(GRID), scale * np.sqrt(variances), rtol=1e-9)


def test_many_pieces_of_many_rows(rng):
    x = np.sort(rng.uniform(0, 1, 200_000))
    y, inner = np.sin(300 * x) + rng.normal(size=x.size), np.linspace(0, 1, 2001)[1:-1]
    peer = LSQUnivariateSpline(x, y, inner, k=3)
    shuffled = rng.permutation(x.size)
    assert_allclose(pt.fit(x[shuffled], y[shuffled], 3, pieces=inner)(x), peer(x), atol=1e-10)


def test_a_row_on_a_breakpoint_belongs_to_the_step_on_its_left():
    fit = pt.fit([0, 1, 2, 3], [1, 3, 10, 20], 0, pieces=[1])
    assert_allclose(fit([0, 1, 1.001, 3]), [2, 2, 15, 15])


def test_a_piece_with_no_rows_is_set_by_its_neighbours():
    kept = (X < 1.4) | (X > 2.1)
    peer = make_lsq_spline(X[kept], Y[kept], knots_of(3), 3)
    assert_allclose(pt.fit(X[kept], Y[kept], 3, pieces=KNOTS)(GRID), peer(GRID), atol=1e-12)


def test_too_few_rows_are_refused_exactly_where_the_design_lacks_rank(rng):
    for _ in range(300):
        degree, inner = int(rng.integers(4)), np.unique(rng.integers(1, 10, 4)) + 0.5
        x = np.r_[0, 10, rng.integers(0, 11, rng.integers(2, 12))]
        rows = design(x, degree, inner=inner)
        if np.linalg.matrix_rank(rows) == rows.shape[1]:
            fit = pt.fit(x, np.sin(x), degree, pieces=inner)
            assert_allclose(fit(x), rows @ np.linalg.lstsq(rows, np.sin(x))[0], atol=1e-9)
        else:
            with pytest.raises(pt.InputError, match=r"too few distinct x values from .* fewer"):
                pt.fit(x, np.sin(x), degree, pieces=inner)


def test_dates_logarithms_and_distant_x():
    plain = pt.fit(X, Y, 3, pieces=KNOTS)(X)
    assert_allclose(
        pt.fit(np.exp(X), Y, 3, pieces=np.exp(KNOTS), log_x=True)(np.exp(X)), plain, atol=1e-11
    )
    ticks, breaks = (np.rint(np.multiply(each, 1e12)).astype(np.int64) for each in (X, KNOTS))
    for start in np.datetime64("2024-01-01", "ns"), 2**62:
        fit = pt.fit(start + ticks, Y, 3, pieces=start + breaks)
        assert_allclose(fit(start + ticks), plain, atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"shape": "increasing"}, {"loss": "huber"}], ids=str)
def test_batches_dask_and_many_give_the_same(rng, options):
    x = np.r_[0, 10, rng.uniform(0, 10, 30_000)]
    y, options = np.sin(x) + x + rng.normal(size=x.size), options | {"pieces": KNOTS}
    batches = [(x[k : k + 7000], y[k : k + 7000]) for k in range(0, x.size, 7000)]
    whole = pt.fit(x, y, 3, **options)(GRID)
    for fit in (
        pt.fit_batches(batches, 3, **options),
        pt.fit_batches(iter(batches), 3, **options),
        pt.fit(da.from_array(x, 9000), y, 3, **options),
        pt.fit_many(x, np.c_[-y, y], 3, **options)[1],
    ):
        assert_allclose(fit(GRID), whole, atol=1e-6 if "loss" in options else 1e-9)


PEAK = [pt.Shape("increasing", (None, 3)), pt.Shape("decreasing", (3, None))]


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"shape": "increasing"},
        {"shape": "convex"},
        {"shape": ("increasing", "concave"), "bounds": (None, 1.2)},
        {"bounds": (0.3, 2), "constraints": [pt.Through(4, 1), pt.Through(7, 0.2, 1)]},
        {"constraints": PEAK},
    ],
    ids=str,
)
def test_constrained_splines_are_the_optimum_and_proved(degree, options):
    cp = pytest.importorskip("cvxpy")
    fit, theta = pt.fit(X, Y, degree, pieces=KNOTS, **options), cp.Variable(5 + degree)
    grid, rules = np.union1d(GRID, [*KNOTS, 3]), []
    values = design(grid, degree) @ theta
    slopes = cp.diff(values) / np.diff(grid)
    for claim in fit.certify().claims:
        inside = (grid >= claim.interval[0] - 1e-5) & (grid <= claim.interval[1] + 1e-5)
        first, last = np.flatnonzero(inside)[[0, -1]]
        tested = (values, slopes, cp.diff(slopes))[claim.order][first : last + 1 - claim.order]
        rules.append(claim.sign * (tested - claim.level) >= 0)
    for point in (each for each in options.get("constraints", ()) if isinstance(each, pt.Through)):
        rules.append(design(point.x, degree, point.derivative) @ theta == point.y)
        assert fit.polynomial.derivative(point.derivative)(point.x) == pytest.approx(point.y)
    least = cp.Problem(cp.Minimize(cp.sum_squares(design(X, degree) @ theta - Y)), rules).solve(
        "CLARABEL"
    )
    assert fit.certify()
    assert np.square(Y - fit(X)).sum() == pytest.approx(least, rel=2e-3)
    rows = design(GRID, degree)
    assert_allclose(rows @ np.linalg.lstsq(rows, fit(GRID))[0], fit(GRID), atol=1e-9)


def test_rising_steps_are_the_isotonic_regression():
    from sklearn.isotonic import IsotonicRegression

    x = np.arange(300.0)
    fit = pt.fit(x, Y, 0, pieces=x[:-1] + 0.5, shape="increasing", sigma=0.1)
    assert_allclose(fit(x), IsotonicRegression().fit_transform(x, Y), atol=1e-8)
    assert fit.certify() and (np.diff(fit(x)) >= 0).all()


def test_a_contradiction_is_named():
    points = [pt.Through(1, 2), pt.Through(9, 1)]
    with pytest.raises(pt.InputError, match=r"No spline .*: increasing and Through\(1, 2\) and"):
        pt.fit(X, Y, 3, pieces=KNOTS, shape="increasing", bounds=(-9, 9), constraints=points)


def test_the_limit_on_constrained_pieces():
    with pytest.raises(pt.InputError, match="may have 500"):
        pt.fit(X, Y, 3, pieces=np.linspace(1, 9, 500), shape="increasing")


def test_learned_noise_and_huber_see_through_slips():
    slips = Y + 20 * (np.arange(X.size) % 37 == 5)
    clean = pt.fit(X, Y, 3, pieces=KNOTS)(X)
    learned = pt.fit(X, slips, 3, pieces=KNOTS, noise="learned")
    assert learned.noise.outliers.tolist() == list(range(5, X.size, 37))
    assert_allclose(learned(X), clean, atol=0.05)
    assert_allclose(pt.fit(X, slips, 3, pieces=KNOTS, loss="huber")(X), clean, atol=0.1)


def test_bands_allow_for_noise_that_the_check_finds(rng):
    from scipy.signal import lfilter

    truth, covered = design(X, 3) @ np.array([0, 1, 3, 2, 2.5, 1, 3, 4]), []
    for _ in range(15):
        y = truth + 0.2 * lfilter([1], [1, -0.7], rng.normal(size=X.size))
        bands = (pt.fit(X, y, 3, pieces=KNOTS, noise=noise).band(X) for noise in (None, "even"))
        covered.append([(low <= truth) & (truth <= high) for low, high in bands])
    checked, textbook = np.mean(covered, axis=(0, 2))
    assert textbook < 0.7 and checked > 0.88
