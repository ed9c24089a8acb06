import math
import tracemalloc

import numpy as np
import pytest
from numpy.polynomial import chebyshev, legendre, polynomial
from scipy.stats import binom
from threadpoolctl import threadpool_limits

import polytame as pt
from polytame.studies import bias_variance, kinked, trade_off

VANDERS = {
    "power": polynomial.polyvander,
    "chebyshev": chebyshev.chebvander,
    "legendre": legendre.legvander,
    "bernstein": lambda x, d: binom.pmf(np.arange(d + 1), d, (x[:, None] + 1) / 2),
}
GRID = np.linspace(-1, 1, 1000)


def measured(curves, truth):
    return np.mean((np.mean(curves, axis=0) - truth) ** 2), np.var(curves, axis=0).mean()


def pairs(study):
    return np.c_[study.table["bias2"], study.table["variance"]]


@pytest.mark.parametrize(("degree", "n"), [(20, 40), (20, 8), (0, 2), (35, 70)])
def test_equals_a_loop_of_stacked_least_squares(degree, n):
    alphas, expected = [1e-8, 1e-3, 100], []
    samples = np.random.default_rng(5).uniform(-1, 1, (12, n))
    values = kinked(samples) + np.random.default_rng([5, 1]).normal(0, 0.1, samples.shape)
    for vander in VANDERS.values():
        for alpha in alphas:
            fits = []
            for x, y in zip(samples, values, strict=True):
                stacked = np.vstack([vander(x, degree), math.sqrt(alpha) * np.eye(degree + 1)])
                fits.append(np.linalg.lstsq(stacked, np.r_[y, np.zeros(degree + 1)])[0])
            expected.append(measured(fits @ vander(GRID, degree).T, kinked(GRID)))
    study = bias_variance(kinked, degree, n, list(VANDERS), alphas, 12, 0.1, seed=5)
    np.testing.assert_allclose(pairs(study), expected, rtol=1e-8)


@pytest.mark.parametrize("kind", [pt.Ridge, pt.Difference, pt.Roughness])
def test_other_penalties_equal_the_librarys_fits(kind):
    domain, alphas, bases = (2, 7), [1e-3, 5.0, 0, None, 0.1], ["legendre", "bernstein"]
    samples, grid = np.random.default_rng(0).uniform(*domain, (4, 30)), np.linspace(*domain, 1000)
    fitters = [
        {"degree": 6, "basis": basis, "penalty": kind(alpha=alpha), "domain": domain}
        for basis in bases
        for alpha in alphas
    ]
    expected = [
        measured([pt.fit(x, np.sin(x), **options)(grid) for x in samples], np.sin(grid))
        for options in [*fitters, {}]
    ]
    study = bias_variance(math.sin, 6, 30, [*bases, "automatic"], alphas, 4, 0, kind(), 0, domain)
    np.testing.assert_allclose(pairs(study), expected, rtol=1e-7, atol=1e-20)
    np.testing.assert_equal(study.table["alpha"][:5], [1e-3, 5, 0, np.nan, 0.1])


def test_published_figures():
    table = bias_variance(bases="bernstein", alphas=[23.18, 100]).table
    assert np.all(abs(table["bias2"] - [0.594, 0.648]) < 5e-4 + 3 * table["bias2_se"])
    assert np.all(abs(table["variance"] - [29e-5, 18e-6]) < 3 * table["variance_se"])
    best = bias_variance().summary
    assert np.all(abs(best["error"] - [0.0066, 0.032, 0.011, 0.0009]) < 3 * best["error_se"])


def test_standard_errors_match_the_scatter_between_seeds():
    tables = [bias_variance(kinked, 5, 30, "power", 1, 200, seed=k).table for k in range(150)]
    for name in ("bias2", "variance", "error"):
        claimed = np.mean([table[f"{name}_se"] for table in tables])
        assert claimed == pytest.approx(np.std([table[name] for table in tables]), rel=0.2)


def test_batches_and_threads_change_nothing(monkeypatch):
    options = {"degree": 60, "alphas": [1e-4, 1], "repeats": 130, "noise": 0.2}
    with threadpool_limits(2):
        whole = bias_variance(**options)
    with pt.threads(1), threadpool_limits(1):
        np.testing.assert_array_equal(pairs(bias_variance(**options)), pairs(whole))
    monkeypatch.setattr(trade_off, "_BATCH_ENTRIES", 20_000)
    np.testing.assert_allclose(pairs(bias_variance(**options)), pairs(whole), rtol=1e-11)


def test_memory_is_flat():
    def peak(repeats):
        tracemalloc.start()
        bias_variance(bases="power", repeats=repeats)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(300) * 1.1 > peak(3000)


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_units_of_y_do_not_matter(scale):
    plain = bias_variance(alphas=1, repeats=9).table
    scaled = bias_variance(lambda x: scale * kinked(x), alphas=1, repeats=9).table
    for name in ("error", "error_se"):
        np.testing.assert_allclose(scaled[name], scale**2 * plain[name], rtol=1e-9)


def test_pictures_show_the_tables_numbers(tmp_path):
    study, path = bias_variance(bases="legendre", alphas=[0.01, 1], repeats=120), tmp_path / "a.png"
    bias2, variance = study.plot("along-x", alpha=0.9, path=path).axes[0].lines
    np.testing.assert_allclose(
        [bias2.get_ydata().mean(), variance.get_ydata().mean()], pairs(study)[1]
    )
    assert len(study.plot("fits", path=path).axes[0].lines) == 102
    np.testing.assert_array_equal(study.plot(path=path).axes[0].lines[0].get_xydata(), pairs(study))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"f": np.sqrt}, "fails at x = -1"),
        ({"f": math.log}, "fails at x = -1"),
        ({"f": np.ma.log}, "fails at x = -1"),
        ({"f": "x"}, "must be a function"),
        ({"alphas": [0], "n": 10}, "21 coefficients are free"),
        ({"alphas": [-1]}, "alpha must be"),
        ({"alphas": []}, "has none"),
        ({"bases": ["fourier"]}, "bases must be one of"),
        ({"repeats": 1}, "at least 2"),
        ({"repeats": 10**9}, "above the limit"),
        ({"noise": -1}, "standard deviation"),
        ({"domain": (1, 1 + 1e-15)}, "too few float64"),
        ({"domain": (-1e308, 1e308)}, "wider than"),
        ({"seed": -1}, "seed must be"),
        ({"penalty": "ridge"}, "penalty must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(pt.InputError, match=message):
        bias_variance(**options)
