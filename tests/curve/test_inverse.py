import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import polytame as pt

X = np.linspace(0, 10, 21)


@pytest.mark.parametrize("replicates", [1, 4, None])
def test_a_line_gives_fiellers_interval(rng, replicates):
    y = 3 - 2 * X + rng.normal(size=21)
    slope, height = np.polyfit(X - 5, y, 1)
    margin = stats.t.ppf(0.975, 19) ** 2 * np.sum((y - height - slope * (X - 5)) ** 2) / 19
    options = {"replicates": replicates} if replicates else {"kind": "confidence"}
    for reading in (-16.9, -7, 2.5):
        found, rise = pt.fit(X, y, 1).inverse(reading, **options), reading - height
        constant = rise**2 - margin * (1 / 21 + 1 / (replicates or np.inf))
        ends = np.roots([slope**2 - margin / np.sum((X - 5) ** 2), -2 * slope * rise, constant])
        assert_allclose([found.lower, found.upper], 5 + np.sort(ends), rtol=1e-11)
        assert found.x == pytest.approx(5 + rise / slope, rel=1e-12)


@pytest.mark.parametrize("seed", range(24))
def test_roots_and_limits_match_a_search_of_the_band(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal() * X + 2 * np.sin(rng.random() * X) + 0.3 * rng.normal(size=21)
    rule = ("polynomial", "linear", "constant")[seed % 3]
    fit = pt.fit(X, y, (None, 2, 3, 6)[seed % 4], extrapolate=rule)
    low, high = (0, 10) if seed % 2 else (-3, 12)
    grid, sigma = np.linspace(low, high, 20001), rng.uniform(0.01, 1, 20)
    readings = rng.uniform(y.min() - 1, y.max() + 1, 20)
    found = fit.inverse(readings, sigma=sigma, within=(low, high), unsolved="mark")
    for row, reading in enumerate(readings):
        count = np.count_nonzero(np.diff(fit(grid) > reading))
        if count != 1:
            assert found.status[row] == ("several roots" if count else "no root")
            continue
        lower, upper = fit.band(grid, "prediction", sigma=sigma[row])
        is_held = (lower <= reading) & (reading <= upper)
        # Past the domain, only the stretches that join it or hold the root count.
        stretches = np.cumsum(~is_held)
        is_near = ((grid >= 0) & (grid <= 10)) | (np.abs(grid - found.x[row]) < 1e-3)
        held = grid[is_held & np.isin(stretches, stretches[is_held & is_near])]
        assert_allclose([found.lower[row], found.upper[row]], held[[0, -1]], atol=1e-3)
        around = fit(found.x[row] + np.array([-1e-14, 1e-14]))  # far out, the slope can be 1e15
        assert around.min() - 1e-11 < reading < around.max() + 1e-11


@pytest.mark.parametrize("options", [{"degree": 2}, {"shape": "increasing"}])
def test_intervals_cover(rng, options):
    held = []
    for _ in range(150):
        truth = rng.uniform(0, 10, 40)
        y, readings = (x + x**2 / 9 + 0.2 * rng.normal(size=x.size) for x in (X, truth))
        found = pt.fit(X, y, **options).inverse(readings, unsolved="mark")
        held.append((found.lower <= truth) & (truth <= found.upper))
    assert 0.93 < np.mean(held) < 0.97


def test_many_readings_give_what_few_do(rng):
    fit = pt.fit(X, np.sqrt(1 + X) + 0.01 * rng.normal(size=21))
    readings = rng.uniform(1.1, 3.2, (2, 20000))
    many, few = fit.inverse(readings), fit.inverse(readings[:, -3:])
    assert_allclose(fit(many.x), readings, rtol=1e-13)
    assert_allclose([many.lower[:, -3:], many.upper[:, -3:]], [few.lower, few.upper], rtol=1e-11)


def test_no_root_and_several_are_told_apart():
    fit = pt.fit(X, (X - 5) ** 2, 2, sigma=0.1)
    with pytest.raises(pt.PolytameError, match=r"Several x give y = 4: 3, 7\. .*within"):
        fit.inverse(4)
    with pytest.raises(pt.PolytameError, match="No x gives y = -1"):
        fit.inverse(-1)
    with pytest.raises(pt.PolytameError, match="missing"):
        fit.inverse([np.nan])
    with pytest.raises(pt.PolytameError, match="constant"):
        pt.fit([0, 1], [2, 2], 0, sigma=1).inverse(2)
    found = fit.inverse([4, -1, np.nan, 49], within=(5, None), unsolved="mark")
    assert list(found.status) == ["ok", "no root", "missing", "extrapolated"]
    assert_allclose(found.x, [7, np.nan, np.nan, 12])
    assert fit.inverse(1e-9, within=(None, 5)).x == pytest.approx(5 - 1e-9**0.5, abs=1e-9)


def test_doubtful_answers_warn():
    with pytest.warns(pt.PolytameWarning, match="unbounded"):
        found = pt.fit(X, X / 100, 1, sigma=1).inverse(0.05)
    assert (found.lower, found.upper, found.status) == (-np.inf, np.inf, "unbounded")
    with pytest.warns(pt.PolytameWarning, match="extrapolation"):
        assert pt.fit(X, X, 1, sigma=0.1).inverse(20).x == pytest.approx(20)


@pytest.mark.parametrize("rule", ["constant", "raise"])
def test_a_curve_that_stops_at_its_domain(rule):
    found = pt.fit(X, X / 3, 1, sigma=0.1, extrapolate=rule).inverse([10 / 3, 4], unsolved="mark")
    assert list(found.status) == ["unbounded", "no root"]
    assert (found.x[0], found.upper[0]) == (pytest.approx(10), np.inf)


def test_noiseless_rows_give_a_point():
    found = pt.fit(X, 2 * X, 1).inverse([0, 7, 20])
    assert_allclose([found.x, found.lower, found.upper], [[0, 3.5, 10]] * 3, atol=1e-12)


def test_answers_are_in_the_users_x():
    plain = pt.fit(X, X, 1, sigma=0.1).inverse(2.5)
    logged = pt.fit(np.exp(X), X, 1, sigma=0.1, log_x=True).inverse(2.5, within=(0, 100))
    assert_allclose(np.log([logged.x, logged.lower]), [2.5, plain.lower])
    days = np.datetime64("2024-01-01") + np.arange(11)
    fit = pt.fit(days, np.arange(11), 1, sigma=0.1)
    assert fit.inverse(2.5, within=("2024-01-02", None)).x == np.datetime64("2024-01-03T12")
    masked = fit.inverse(np.ma.masked_invalid([2.5, np.nan]))
    assert masked.x.mask.tolist() == [False, True]


@pytest.mark.parametrize(
    "options",
    [{"replicates": 0}, {"replicates": 1.5}, {"within": (3, 1)}, {"within": 3}, {"unsolved": "no"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(pt.PolytameError, match=next(iter(options))):
        pt.fit(X, X, 1, sigma=1).inverse(3, **options)


def test_units_of_y_do_not_matter(rng):
    y = X + 0.01 * rng.normal(size=21)
    plain, huge = (pt.fit(X, unit * y, 9).inverse(4 * unit) for unit in (1, 1e200))
    assert_allclose([huge.x, huge.lower, huge.upper], [plain.x, plain.lower, plain.upper])


@pytest.mark.parametrize("within", [(0, 10), (1e-9, 1e9), (None, 1e9)])
def test_a_generous_range_does_not_widen_the_interval(within):
    dose, response = [0.01, 0.1, 0.3, 1, 3, 10, 30, 100], [2, 4.5, 13, 34, 66, 88, 96, 99]
    fit = pt.fit(dose, response, log_x=True, sigma=np.linspace(1, 3, 8), shape="increasing")
    found = fit.inverse(50, within=within, sigma=2)
    assert 1 < found.lower < found.x < found.upper < 3
    assert fit.band(found.lower, "prediction", sigma=2).upper == pytest.approx(50)
