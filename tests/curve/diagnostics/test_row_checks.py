import warnings

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import polytame as pt
from polytame.models.curve.diagnostics.examination import findings_of
from polytame.models.curve.diagnostics.rows import given_rows
from polytame.special import f_tail

X = np.arange(8.0)
WOBBLE = np.array([0.1, -0.1, 0.05, 0.08, -0.12, 0.02, -0.06, 0.04])


def test_the_f_distribution(rng):
    for _ in range(200):
        first, second = 0.5 + 10 ** rng.uniform(-2, 4, 2)
        value = stats.f.isf(10 ** rng.uniform(-9, -0.001), first, second)
        assert f_tail(value, first, second) == pytest.approx(stats.f.sf(value, first, second), 1e-6)


def test_massarts_line_lacks_fit(shared):
    x, y = np.loadtxt(shared / "data/lab/massart97ex3.csv", delimiter=",", skiprows=1).T
    report = pt.fit(x, y, 1).summary()
    test = report.lack_of_fit
    assert (round(test.f, 1), test.freedom, test.pure_error_freedom) == (14.2, 4, 24)
    assert "F = 14.2" in str(report) and "lacks fit" in str(report)


@pytest.mark.parametrize("repeats", [3, 2_000])
def test_lack_of_fit_is_the_analysis_of_variance_against_the_means(rng, repeats):
    x, weights = np.tile(X, repeats), rng.uniform(1, 4, 8 * repeats)
    y = x + rng.normal(size=x.size) / np.sqrt(weights)
    fit = pt.fit(x, y, 2, weights=weights)
    test = fit.summary().lack_of_fit
    if repeats > 3:
        assert test.sample == 2_000 and test.p_value > 0.01
        return
    means = sm.WLS(y, 1.0 * (x[:, None] == X), weights).fit()
    expected = means.compare_f_test(sm.WLS(y, np.vander(x, 3), weights).fit())
    assert (test.f, test.p_value, test.freedom) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("x", "y", "degree"),
    [(X, WOBBLE, 1), (np.tile(X, 2), np.tile(WOBBLE, 2), 1), (X // 4, WOBBLE, 1)],
    ids=["no replicates", "copies", "a parameter for each level"],
)
def test_lack_of_fit_needs_replicates_that_differ(x, y, degree):
    assert pt.fit(x, y, degree).summary().lack_of_fit is None


def test_copied_rows_add_no_lack_of_fit_to_an_automatic_fit(rng):
    x = np.repeat(np.arange(15.0), 2)
    y = x + rng.normal(size=30)
    once, again = (pt.fit(np.tile(x, n), np.tile(y, n)).summary().lack_of_fit for n in (1, 4))
    assert again.p_value == pytest.approx(once.p_value, rel=1e-3)


@pytest.mark.parametrize("weighting", ["none", "weights", "rule"])
def test_residuals_and_leverages_are_the_textbooks(rng, weighting):
    x = rng.uniform(1, 9, 30)
    weights = {"none": np.ones(30), "weights": rng.uniform(1, 900, 30), "rule": 1 / x}[weighting]
    y, roots = x**2 + rng.normal(size=30) / np.sqrt(weights), np.sqrt(weights)
    given = {"weights": weights} if weighting == "weights" else {}
    fit = pt.fit(x, y, 2, **given, **({"weights": "1/x"} if weighting == "rule" else {}))
    peer = sm.OLS(y * roots, np.vander(x, 3) * roots[:, None]).fit().get_influence()
    for table in (fit.residuals(), fit.residuals(x, y, **given)):
        assert table.leverage == pytest.approx(peer.hat_matrix_diag)
        assert table.standardised == pytest.approx(peer.resid_studentized_internal)
        assert table.fit == pytest.approx(fit(x)) and table.residual == pytest.approx(y - fit(x))
        assert (table.x == x).all() and (table.row == np.arange(30)).all()


def test_an_influential_row_is_named_with_its_pull(tmp_path):
    x, y = np.append(np.nan, X), np.append(0, X + WOBBLE + 2 * (X == 7))
    fit = pt.fit(x, y, 1, missing="drop")
    (found,) = fit.summary().influential_rows
    assert found.row == 8
    assert found.pull == pytest.approx(fit(7) - pt.fit(x[1:-1], y[1:-1], 1)(7))
    assert "row 8 (counting from 0)" in str(fit.summary()).replace("\n", " ")
    fit.save(tmp_path / "model")
    loaded = pt.load(tmp_path / "model")
    assert loaded.summary() == fit.summary()
    assert list(loaded.residuals(x, y).flag) == [""] * 7 + ["influential"]


@pytest.mark.parametrize("options", [{}, {"degree": 1, "loss": "huber"}])
def test_an_outlier_that_the_fit_resists_has_no_influence(rng, options):
    x = np.arange(40.0)
    fit = pt.fit(x, x + rng.normal(size=40) + 50 * (x == 35), **options)
    assert list(fit.residuals().flag) == ["outlier" * (row == 35) for row in range(40)]
    assert fit.summary().influential_rows == []


def test_a_lone_far_row_has_high_leverage():
    x = np.append(X, 700)
    fit = pt.fit(x, x + np.append(WOBBLE, 0), 1)
    assert fit.residuals().flag[-1] == "high leverage"
    assert "no other row can check" in str(fit.summary()).replace("\n", " ")


def test_clean_tables_raise_few_alarms(rng):
    """Cook's distance is above 1 in about a quarter of the first kind."""
    x, alarms = np.repeat(X, 3), 0
    for _ in range(100):
        alarms += bool(pt.fit(X[:6], rng.normal(size=6), 1).summary().influential_rows)
        report = pt.fit(x, x + rng.normal(size=24), 2).summary()
        alarms += bool(report.influential_rows) + report.lack_of_fit.is_significant
    assert alarms <= 7


def test_precise_automatic_fits_raise_few_alarms(rng):
    x = np.linspace(0.09, 0.93, 25)
    tables = np.log(x / (1 - x)) + rng.normal(0, 0.002, (40, 25))
    assert sum(bool(pt.fit(x, y).summary().influential_rows) for y in tables) <= 1


def test_noise_on_a_large_constant_is_not_taken_for_rounding():
    hertz = 1e7 + 1e-4 * (X + WOBBLE + 2 * (X == 7))
    assert pt.fit(X, hertz, 1).residuals().flag[-1] == "influential"


@pytest.mark.parametrize("options", [{}, {"degree": 4}, {"degree": 4, "shape": "increasing"}])
def test_exact_rows_have_no_flags(options):
    x = np.linspace(0, 1, 30)
    assert not any(pt.fit(x, 1000 + x**3 / 3, **options).residuals().flag)


def test_rows_that_were_not_kept_must_be_given_again(rng):
    x, y = rng.normal(size=(2, 12_000))
    x[11_111], y[11_111] = 60, 40
    fit = pt.fit(x, y, 1)
    assert "not checked" in str(fit.summary())
    table = fit.residuals(x, y)
    assert list(table.row[table.flag == "influential"]) == [11_111]
    assert table.leverage.sum() == pytest.approx(2)
    for rows, message in [((), "Give them again"), ((x[1:], y[1:]), "same rows"), ((x,), "both")]:
        with pytest.raises(pt.InputError, match=message):
            fit.residuals(*rows)
    with pytest.raises(pt.InputError, match="no weights"):
        fit.residuals(x, y, sigma=1)


def test_counts_have_the_residuals_of_a_glm(rng):
    dose, trials = np.array([0.5, 1, 2, 4, 8, 16, 32]), rng.integers(20, 40, 7)
    dead = rng.binomial(trials, dose / (dose + 4))
    fit = pt.fit(dose, dead, 1, noise=pt.Binomial(trials), log_x=True)
    design, outcomes = np.vander(np.log(dose), 2), np.c_[dead, trials - dead]
    peer = sm.GLM(outcomes, design, sm.families.Binomial()).fit()
    leverages = peer.get_influence().hat_matrix_diag
    for table in (fit.residuals(), fit.residuals(dose, dead, weights=trials)):
        assert (table.y == dead).all() and (table.x == dose).all()
        assert table.fit == pytest.approx(trials * peer.fittedvalues, rel=1e-5)
        assert table.leverage == pytest.approx(leverages, rel=1e-3)
        expected = peer.resid_pearson / np.sqrt(1 - leverages)
        assert table.standardised == pytest.approx(expected, abs=1e-3)


def test_sparse_counts_raise_few_alarms_and_a_wrong_count_is_found(rng):
    x, alarms = np.linspace(0, 1, 60), 0
    for _ in range(40):
        events = rng.poisson(np.exp(5 * x - 4))
        alarms += (pt.fit(x, events, 1, noise=pt.Poisson()).residuals().flag != "").any()
    assert alarms <= 2
    events = rng.poisson(np.exp(2 + 2 * x)) + 150 * (x == 1)
    assert [
        each.row for each in pt.fit(x, events, 1, noise=pt.Poisson()).summary().influential_rows
    ] == [59]


def test_uncertain_x_enters_the_residuals():
    stated = {"sigma": 0.05 + X / 100, "sigma_x": 0.03}
    fit = pt.fit(X, 3 * X + WOBBLE, 1, **stated)
    chi_squared = fit.summary().chi_squared.value
    for table in (fit.residuals(), fit.residuals(X, 3 * X + WOBBLE, **stated)):
        assert table.standardised**2 @ (1 - table.leverage) == pytest.approx(chi_squared, rel=1e-4)
        assert table.leverage.sum() == pytest.approx(2, rel=1e-2)


def test_correlated_rows_are_standardised_exactly_and_have_no_leverage():
    covariance, design = 0.01 * np.eye(8) + 1.0, np.vander(X, 2)
    fit = pt.fit(X, X + WOBBLE, 1, noise=pt.Covariance(covariance))
    explained = design @ np.linalg.solve(design.T @ np.linalg.solve(covariance, design), design.T)
    table = fit.residuals()
    sds = np.sqrt(np.diag(covariance - explained))
    assert table.standardised == pytest.approx(table.residual / sds)
    assert np.isnan(table.leverage).all() and fit.summary().influential_rows is None


@pytest.mark.parametrize("loss", ["minimax", pt.Quantile(0.5)])
def test_fits_that_a_few_rows_settle_have_plain_residuals(loss):
    fit = pt.fit(X, X + WOBBLE, 1, loss=loss)
    table = fit.residuals()
    assert table.residual == pytest.approx(X + WOBBLE - fit(X))
    assert np.isnan([table.leverage, table.standardised]).all() and not any(table.flag)
    assert fit.summary().influential_rows is None


def test_a_plot_of_given_rows_standardises_by_their_sigma(rng, tmp_path):
    x, sigma = np.linspace(0, 1, 50), rng.uniform(0.1, 5, 50)
    y = x + sigma * rng.normal(size=50)
    fit = pt.fit(x, y, 1, sigma=sigma, noise="even")
    below = fit.plot(x, y, sigma=sigma, path=tmp_path / "plot.svg").axes[1]
    assert below.get_ylabel() == "residual / SD"
    assert below.lines[0].get_ydata() == pytest.approx((y - fit(x)) / sigma)


def contradictions(*rows, **options):
    fit = pt.fit(*rows, **options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = fit.summary().contradicted_shapes
    assert len(caught) == len(found)
    return found


@pytest.mark.parametrize("degree", [None, 5])
@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"shape": "increasing"}, "increasing"),
        ({"shape": "decreasing"}, "decreasing"),
        ({"shape": "convex"}, "convex"),
        ({"bounds": (None, 0.8)}, "at most 0.8"),
        ({"shape": "concave"}, None),
        ({"constraints": [pt.Shape("increasing", on=(0, 1.5))], "bounds": (0, 1)}, None),
    ],
)
def test_an_arch_contradicts_only_what_it_is_not(rng, degree, options, name):
    x = np.linspace(0, 3, 60)
    found = contradictions(x, np.sin(x) + rng.normal(0, 0.05, 60), degree, **options)
    assert [each.shape for each in found] == [name] * bool(name)


def test_a_dip_is_located(rng):
    x = np.linspace(0, 1, 100)
    y = x - 0.4 * np.exp(-(((x - 0.5) / 0.05) ** 2)) + rng.normal(0, 0.03, 100)
    (found,) = contradictions(x, y, 3, shape="increasing")
    assert 0.3 < float(found.start) < 0.45 < float(found.end) < 0.6


def test_exact_rows_are_judged_exactly():
    assert contradictions(X, -X, shape="increasing")
    assert not contradictions(X, 0.1 * X, shape=("increasing", "convex"))


def test_a_degree_that_is_too_low_is_not_blamed_on_the_shape(rng):
    x = np.linspace(0, 1, 60)
    assert not contradictions(x, (x > 0.5) + rng.normal(0, 0.02, 60), 6, shape="increasing")


def test_a_flat_curve_is_seldom_blamed(rng):
    x = np.linspace(0, 1, 30)
    tables = rng.normal(size=(60, 30))
    assert sum(len(contradictions(x, y, 2, shape="increasing")) for y in tables) <= 3


@pytest.mark.parametrize("kind", ["counts", "quantile", "uncertain x", "zero dose"])
def test_other_kinds_of_fit_test_their_shapes(rng, kind):
    x = np.repeat(np.arange(10.0), 30)
    y, options = {
        "counts": (rng.binomial(5, 0.1 + x / 12), {"noise": pt.Binomial(5)}),
        # The mean falls while the quantile rises.
        "quantile": ((1 + x) * rng.normal(size=300) - x / 4, {"loss": pt.Quantile(0.9)}),
        "uncertain x": (x + rng.normal(size=300), {"sigma_x": 0.5}),
        "zero dose": (x + rng.normal(size=300), {"log_x": True}),
    }[kind]
    assert contradictions(x, y, 2, shape="decreasing", **options)
    assert not contradictions(x, y, 2, shape="increasing", **options)


@pytest.mark.parametrize(("levels", "repeats"), [(20, 10_000), (200_000, 2)])
def test_lack_of_fit_among_many_rows_keeps_the_replicates_together(rng, levels, repeats):
    x = np.repeat(np.linspace(0, 1, levels), repeats)
    y = x + 0.2 * np.sin(20 * x) + 0.2 * rng.normal(size=x.size)
    fit, order = pt.fit(x, y, 1), rng.permutation(x.size)
    tests = [
        findings_of(fit, given_rows(fit, x[rows], y[rows])).lack_of_fit
        for rows in (slice(None), order)
    ]
    table = (y - fit(x)).reshape(levels, repeats)
    between = repeats * np.square(table.mean(axis=1)).sum() / (levels - 2)
    expected = between / table.var(axis=1, ddof=1).mean()
    assert tests[0].f == pytest.approx(tests[1].f)
    assert tests[0].f == pytest.approx(expected, rel=1e-9 if levels == 20 else 0.03)
    assert tests[0].sample == (None if levels == 20 else pytest.approx(2**17, rel=0.05))
