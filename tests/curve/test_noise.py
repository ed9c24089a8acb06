"""`fit.noise`, the report under learned noise, and the check of a textbook fit."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import polytame as pt
from polytame.errors import RowIndex
from polytame.io.model_file.document import write_model

pytestmark = pytest.mark.filterwarnings("ignore:The residuals are")

X = np.linspace(1, 10, 400)
SLIPS = [17, 230]


def errors(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def autoregression(size, correlation, seed=0):
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], errors(size, seed))


def slipped(y):
    y = y.copy()
    y[SLIPS] *= 10
    return y


def true_errors(x, covariance, degree=1, weights=1.0):
    """Of least-squares coefficients, when the rows have this covariance."""
    design = np.vander(x, degree + 1, increasing=True)
    weighted = design.T * weights
    influence = np.linalg.solve(weighted @ design, weighted)
    return np.sqrt(np.diag(influence @ covariance @ influence.T))


EVEN = X + 0.1 * errors(400)
GROWING = X + 0.02 * X * errors(400)
KINDS = {
    "even": EVEN,
    "growing": GROWING,
    "slips": slipped(EVEN),
    "correlated": X + 0.1 * autoregression(400, 0.7),
    "skewed": X + 0.1 * np.exp(0.7 * errors(400)),
}


@pytest.mark.parametrize("degree", [None, 1])
def test_what_is_found_is_the_truth(degree):
    found = {name: pt.fit(X, y, degree).noise for name, y in KINDS.items()}
    assert_allclose(found["even"].sd([1, 10]), 0.1, rtol=0.1)
    assert_allclose(found["growing"].sd([2, 5, 9]), [0.04, 0.1, 0.18], rtol=0.2)
    assert found["slips"].outliers.tolist() == SLIPS
    assert found["slips"].sd(5) == pytest.approx(0.1, rel=0.1)
    assert found["correlated"].correlation == pytest.approx(0.7, abs=0.1)
    assert (found["even"].correlation, found["even"].outliers.size) == (0, 0)
    words = ["even, independent", "uneven", "2 gross outliers", "correlated", "skewed to the right"]
    for noise, word in zip(found.values(), words, strict=True):
        assert word in str(noise)


def test_sd_takes_x_as_the_fit_does():
    expected = pt.fit(X, GROWING).noise.sd(X[[50, 300]])
    days = np.datetime64("2024-01-01") + np.arange(400)
    assert_allclose(pt.fit(days, GROWING).noise.sd(days[[50, 300]]), expected, rtol=1e-3)
    noise = pt.fit(np.exp(X), GROWING, log_x=True, missing="drop").noise
    assert_allclose(noise.sd(np.exp(X[[50, 300]])), expected, rtol=1e-3)
    assert noise.sd(np.full((2, 3), 5.0)).shape == (2, 3) and type(noise.sd(5)) is float
    assert np.isnan(noise.sd([5, np.nan])).tolist() == [False, True]
    assert noise.sd(np.ma.array([5, 6], mask=[0, 1])).mask.tolist() == [False, True]


def test_sd_under_weights_and_sigma():
    weighted = pt.fit(X, GROWING, 1, weights=X**-2).noise
    assert weighted.sd(5) == pytest.approx(0.02, rel=0.1) and "weight 1" in str(weighted)
    assert weighted.sd(5, weight=1 / 25) == pytest.approx(0.1, rel=0.1)
    assert pt.fit(X, EVEN, 1, sigma=0.1).noise.sd(5) == pytest.approx(0.1)
    assert pt.fit(X, GROWING, 1, sigma=0.02 * X).noise.sd(5) == pytest.approx(0.02)


@pytest.mark.parametrize("degree", [None, 1])
def test_outliers_are_counted_among_the_rows_as_given(degree):
    y = slipped(EVEN)
    y[[3, 100]] = np.nan
    weights = np.where(np.arange(400) == 8, 0, 1)
    report = pt.fit(X, y, degree, weights=weights, missing="drop").summary()
    phrases = [
        phrase
        for note in report.notes
        if note.startswith("Gross")
        for phrase in getattr(note, "phrases", [])
    ]
    assert [p.position for p in phrases if isinstance(p, RowIndex)] == report.outliers == SLIPS
    assert "row 17, row 230" in report._repr_html_()
    assert json.loads(json.dumps(report.as_dict()))["outliers"] == SLIPS


def test_a_long_list_of_outliers_is_abridged():
    x = np.linspace(1, 10, 3000)
    y = x + 0.1 * errors(3000) + 30 * (np.arange(3000) % 100 == 50)
    report = pt.fit(x, y).summary()
    assert len(report.outliers) == 30 and "and 10 more" in " ".join(report.notes)


@pytest.mark.parametrize("sigma", [None, 0.1])
@pytest.mark.parametrize("slip", [50.0, 1e8])
def test_the_figures_are_those_of_the_rows_without_their_outliers(slip, sigma):
    y = np.where(np.isin(np.arange(400), SLIPS), slip, EVEN)
    report = pt.fit(X, y, 1, sigma=sigma, noise="learned").summary()
    clean = pt.fit(np.delete(X, SLIPS), np.delete(y, SLIPS), 1, sigma=sigma).summary()
    for name in ("residual_sd", "leave_one_out_error", "standard_errors"):
        assert getattr(report, name) == pytest.approx(getattr(clean, name), rel=0.02)
    assert 1 - report.r_squared == pytest.approx(1 - clean.r_squared, rel=0.02)
    assert not report.leave_one_out_exact and 2 < min(report.trusted_digits) < 8
    if sigma:
        assert report.chi_squared.freedom == pytest.approx(396)
        assert report.chi_squared.value == pytest.approx(clean.chi_squared.value, rel=0.02)


def test_an_exact_fit_cannot_learn_its_noise():
    with pytest.raises(pt.InputError, match="Leave out noise"):
        pt.fit(X, EVEN, 1, exact=True, noise="learned")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"degree": 1},
        {"degree": 1, "noise": "even"},
        {"degree": 1, "noise": "learned"},
        {"degree": 1, "sigma": 0.02},
        {"degree": 1, "exact": True},
        {"degree": "select", "weights": "1/x"},
        {"penalty": pt.Roughness(), "shape": "increasing", "degree": 8},
    ],
)
def test_a_loaded_fit_has_the_same_noise(kind, options, tmp_path):
    fit = pt.fit(X, KINDS[kind], **options)
    unchecked = pickle.loads(pickle.dumps(fit))
    fit.save(tmp_path / "model.json")
    for copy in (pt.load(tmp_path / "model.json"), unchecked):
        assert copy.summary() == fit.summary() and str(copy.noise) == str(fit.noise)
        assert_array_equal(copy.noise.sd(X), fit.noise.sd(X))
        assert_array_equal(copy.band(X), fit.band(X))


@pytest.mark.parametrize("degree", [None, 1])
@pytest.mark.parametrize(
    "damage",
    [
        {"knots": [2.0, 1.0], "sizes": [1.0, 1.0]},
        {"knots": [1.0], "sizes": [0.0]},
        {"knots": [1.0], "sizes": [1.0, 1.0]},
        {"freedom": 0},
        {"tails": "odd"},
        {"quantiles": [0.0, 1.0]},
        {"quantiles": list(range(33, 0, -1))},
        {"correlation": 1.0},
        {"outlier_steps": [5, 0]},
        {"outlier_steps": [401]},
    ],
)
def test_damaged_noise_is_refused(degree, damage, tmp_path):
    pt.fit(X, slipped(EVEN), degree).save(path := tmp_path / "model.json")
    record = json.loads(path.read_text())["model"]
    (record["check"]["refit"] if degree else record)["learned"] |= damage
    write_model(path, "curve", record)
    with pytest.raises(pt.InputError, match="damaged"):
        pt.load(path)


@pytest.mark.parametrize("kind", KINDS)
def test_the_curve_and_its_errors_stay_the_textbook_ones(kind):
    fit, textbook = (pt.fit(X, KINDS[kind], 2, noise=noise) for noise in (None, "even"))
    assert (fit.summary().robust_standard_errors is None) == (kind == "even")
    assert textbook.summary().robust_standard_errors is None
    assert_array_equal(fit.coefficients(), textbook.coefficients())
    assert_array_equal(fit.covariance(), textbook.covariance())
    assert fit.summary().standard_errors == textbook.summary().standard_errors


def test_textbook_noise_is_seldom_rejected(rng):
    x = np.linspace(0, 1, 30)
    fits = pt.fit_many(x, x[:, None] + rng.normal(size=(30, 600)), 1, sigma=1)
    assert sum("taken as" not in fit.noise.description for fit in fits) <= 3


def test_robust_errors_are_those_of_the_true_noise():
    def robust(y, **options):
        return pt.fit(X, y, 1, **options).summary().robust_standard_errors

    growing = np.diag((0.02 * X) ** 2)
    assert_allclose(robust(GROWING), true_errors(X, growing), rtol=0.15)
    assert_allclose(robust(GROWING, weights=X), true_errors(X, growing, weights=X), rtol=0.15)
    correlated = 0.01 * 0.7 ** np.abs(np.subtract.outer(np.arange(400), np.arange(400)))
    assert_allclose(robust(KINDS["correlated"]), true_errors(X, correlated), rtol=0.2)
    slips = np.diag(np.maximum(0.01, (slipped(X) - X) ** 2))
    assert_allclose(robust(slipped(EVEN)), true_errors(X, slips), rtol=0.1)
    for sigma in (0.01, 1.0):
        assert_allclose(robust(EVEN, sigma=sigma), pt.fit(X, EVEN, 1).standard_errors())


@pytest.mark.parametrize("kind", ["growing", "slips", "correlated"])
def test_intervals_are_the_refits_widened_to_hold_the_textbook_answer(kind):
    fit, refit = (pt.fit(X, KINDS[kind], 1, noise=noise) for noise in (None, "learned"))
    for options in ({}, {"kind": "prediction"}, {"simultaneous": True}, {"derivative": 1}):
        own, (lower, upper) = (
            fit.polynomial.derivative(options.get("derivative", 0))(X),
            refit.band(X, **options),
        )
        assert_allclose(fit.band(X, **options), [np.minimum(lower, own), np.maximum(upper, own)])
    found, limits = fit.inverse([2, 5, 9]), refit.inverse([2, 5, 9])
    assert_allclose(fit(found.x), [2, 5, 9])
    assert_allclose(found.lower, np.minimum(limits.lower, found.x))
    assert_allclose(found.upper, np.maximum(limits.upper, found.x))


def test_a_reading_that_only_the_textbook_curve_reaches_keeps_its_x():
    y = 5 - (X - 10) ** 2 / 20 + 0.02 * errors(400)
    y[[350, 380]] += 40
    found = (fit := pt.fit(X, y, 2)).inverse(5.4, within=(1, 10))
    assert fit(found.x) == pytest.approx(5.4) and found.lower <= found.x <= found.upper


def test_a_rejected_sigma_is_only_a_relative_size():
    fit, estimated = pt.fit(X, GROWING, 1, sigma=0.004 * X), pt.fit(X, GROWING, 1, weights=X**-2)
    assert_allclose(fit.band(X), estimated.band(X))
    assert_allclose(
        fit.band(5, "prediction", sigma=0.02), estimated.band(5, "prediction", weight=1 / 25)
    )
    assert "reject the stated sigma" in " ".join(fit.summary().notes)


def test_toluene_has_the_intervals_of_a_variance_that_grows(shared):
    """nlme's power variance gives (99, 160) for an area of 200."""
    amount, area = np.loadtxt(
        shared / "data/lab/rl95_toluene.csv", delimiter=",", skiprows=1, unpack=True
    )
    found, textbook = (
        pt.fit(amount, area, 1, noise=n).inverse([200, 22000]) for n in (None, "even")
    )
    assert (found.lower[0], found.upper[0]) == pytest.approx((99, 160), rel=0.2)
    assert 2.7 < (found.upper - found.lower)[1] / (textbook.upper - textbook.lower)[1] < 4


def test_lack_of_fit_is_not_taken_for_uneven_noise():
    y = (X / 9) ** 2 + 0.03 * errors(400)
    fit, textbook = (pt.fit(X, y, 1, noise=noise) for noise in (None, "even"))
    assert_array_equal(fit.band(X), textbook.band(X))
    assert "may miss structure" in str(fit.summary())


def test_dask_fits_are_checked_too():
    import dask.array

    x, y = (dask.array.from_array(column, 100) for column in (X, GROWING))
    assert "uneven" in str(pt.fit(x, y, 1).summary())
    assert_allclose(pt.fit(x, y, 1, sigma=0.01).band(X), pt.fit(X, GROWING, 1, sigma=0.01).band(X))


def test_exact_data_do_not_reject_a_stated_sigma():
    assert pt.fit(X, 2 * X, 1, sigma=0.5).noise.sd(3) == 0.5


def test_a_large_fit_scales_what_its_sample_shows():
    x = np.linspace(1, 10, 50_000)
    design = np.vander(x, 2, increasing=True)
    influence = np.linalg.solve(design.T @ design, design.T)
    growing = pt.fit(x, x + 0.02 * x * errors(x.size), 1).summary()
    expected = np.linalg.norm(influence * 0.02 * x, axis=1)
    assert_allclose(growing.robust_standard_errors, expected, rtol=0.1)
    for correlation in (0.8, 0.99):
        fit = pt.fit(x, x + autoregression(x.size, correlation), 1)
        expected = np.linalg.norm(influence, axis=1) * np.sqrt(
            (1 + correlation) / (1 - correlation)
        )
        assert_allclose(fit.summary().robust_standard_errors, expected, rtol=0.25)
    slips = pt.fit(x, x + 0.1 * errors(x.size) + 30 * (np.arange(x.size) % 97 == 0), 1).noise
    assert slips.outliers.size == 0 and "gross outliers, in a sample of 2,000" in str(slips)


def test_batches_are_checked_like_arrays():
    y = slipped(EVEN)
    batches = [(X[part], y[part]) for part in np.array_split(np.arange(400), 3)]
    assert pt.fit_batches(iter(batches), 1, domain=(1, 10)).noise.outliers.tolist() == SLIPS
    y[3] = np.nan
    noise = pt.fit_batches([(X, y)], 1, missing="drop").noise
    assert noise.outliers.size == 0 and "2 gross outliers" in str(noise)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"degree": 1},
        {"degree": 1, "noise": "learned"},
        {"degree": 1, "sigma": 0.03 * X},
        {"degree": 2, "weights": "1/x", "log_x": True},
    ],
)
def test_many_curves_each_have_the_noise_of_their_own_fit(options):
    table = np.column_stack(list(KINDS.values()))
    table[3, 2] = np.nan
    for fit, y in zip(pt.fit_many(X, table, missing="drop", **options), table.T, strict=True):
        alone = pt.fit(X, y, missing="drop", **options)
        assert str(fit.noise) == str(alone.noise)
        assert_allclose(fit(X), alone(X))
        assert_allclose(fit.band(X), alone.band(X), rtol=1e-6)
        assert fit.summary().residual_sd == pytest.approx(alone.summary().residual_sd)


def test_many_curves_do_not_trust_rows_that_were_overwritten():
    table = np.column_stack([GROWING, EVEN])
    fits = pt.fit_many(X, table, 1)
    taken = fits[0]
    table[:] = slipped(EVEN)[:, None]
    assert "uneven" in str(taken.noise) and "no rows were kept" in str(fits[1].noise)
