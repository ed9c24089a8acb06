"""Binomial and Poisson curves, against statsmodels, closed forms and direct optimisation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from problems.count_curves import draw_counts
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit
from scipy.stats import binom, poisson

import polytame as pt

DOSES = np.array([1.0, 2, 4, 8, 16, 32])
DEAD = np.array([2, 3, 8, 14, 17, 20])
OF_20 = pt.Binomial(20)


def sample(rng, family, rows=80, dispersion=1.0):
    x, sizes = np.sort(rng.uniform(-1, 2, rows)), rng.integers(10, 40, rows)
    mean = (expit if family == "binomial" else np.exp)(0.3 + x - 0.4 * x * x)
    noise = (pt.Binomial if family == "binomial" else pt.Poisson)(sizes)
    return x, draw_counts(rng, family, mean, sizes, dispersion), noise


def glm(x, counts, noise, degree):
    family = sm.families.Binomial() if noise.name == "binomial" else sm.families.Poisson()
    design = np.vander(x, degree + 1, increasing=True)
    return sm.GLM(counts / noise.size, design, family, var_weights=noise.size).fit(tol=1e-13)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize(("rows", "dispersion"), [(80, 1), (80, 4), (30_000, 4)])
def test_a_plain_fit_is_the_generalised_linear_model(rng, each_form, family, rows, dispersion):
    x, counts, noise = sample(rng, family, rows, dispersion)
    fit, theirs = pt.fit(x, counts, 2, noise=noise), glm(x, counts, noise, 2)
    scale = theirs.pearson_chi2 / theirs.df_resid if dispersion > 1 else 1.0
    found = fit.summary().counts
    assert fit.coefficients() == pytest.approx(theirs.params, rel=1e-7)
    assert fit.standard_errors() == pytest.approx(theirs.bse * np.sqrt(scale), rel=1e-4)
    assert fit(x) == pytest.approx(theirs.fittedvalues, rel=1e-7)
    assert (found.deviance, found.dispersion) == pytest.approx((theirs.deviance, scale))
    assert found.null_deviance == pytest.approx(theirs.null_deviance)
    errors = theirs.get_prediction().se_mean * np.sqrt(scale)
    assert fit.standard_error(x) == pytest.approx(errors, rel=1e-4)


def test_the_budworm_reference(shared):
    table = pd.read_csv(shared / "data/lab/budworm_m.csv")
    fit = pt.fit(table.dose, table.numdead, 1, noise=pt.Binomial(table.total), log_x=True)
    found = fit.inverse(0.9)
    assert round(found.x, 1) == 15.8
    assert (found.lower, found.upper) == pytest.approx((9.8, 25.5), abs=0.25 * 15.7)
    assert found.upper - found.lower == pytest.approx(15.7, rel=0.25)
    # The reference is the delta method's, in ln dose.
    limits = found.x * np.exp(np.array([-1.96, 1.96]) * found.standard_error / found.x)
    assert limits.round(1).tolist() == [9.8, 25.5]


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_an_inverse_interval_is_that_of_the_profile_likelihood(level):
    def deviance(log_dose):
        design, offset = np.log(DOSES) - log_dose, np.full(6, logit(level))
        outcomes = np.c_[DEAD, 20 - DEAD]
        return sm.GLM(outcomes, design, sm.families.Binomial(), offset=offset).fit().deviance

    found = pt.fit(DOSES, DEAD, 1, noise=OF_20, log_x=True).inverse(level)
    best = np.log(found.x)
    excess = lambda at: deviance(at) - deviance(best) - 1.96**2  # noqa: E731
    limits = np.exp([brentq(excess, best - 2, best), brentq(excess, best, best + 2)])
    assert (found.lower, found.upper) == pytest.approx(limits, rel=0.015)


@pytest.mark.parametrize(
    ("dead", "trials"), [([0, 0, 0, 9, 9, 9], 9), ([0, 0, 4, 9, 9, 9], 9), ([0, 0, 1, 1, 1, 1], 1)]
)
def test_separated_counts_get_firths_estimate(dead, trials):
    design = np.c_[np.ones(6), np.log(DOSES)]

    def penalised(coefficients):
        p = expit(design @ coefficients)
        information = design.T * (trials * p * (1 - p)) @ design
        return -binom.logpmf(dead, trials, p).sum() - np.linalg.slogdet(information)[1] / 2

    fit = pt.fit(DOSES, dead, 1, noise=pt.Binomial(trials), log_x=True)
    best = minimize(
        penalised, [-2, 2], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12}
    )
    assert fit.coefficients() == pytest.approx(best.x, rel=1e-4)
    assert fit.summary().counts.separated and "Firth" in str(fit.summary())


@pytest.mark.parametrize(
    "options",
    [
        *({}, {"shape": "increasing"}, {"degree": "select"}, {"degree": 3}),
        *({"penalty": pt.Roughness()}, {"pieces": [0.3]}, {"degree": 2, "shape": "increasing"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("noise", [pt.Binomial(), OF_20, pt.Poisson()], ids=repr)
def test_separated_and_empty_counts_give_finite_answers(options, noise):
    x = np.linspace(0, 1, 40)
    for counts in (np.zeros(40), (x > 0.5) * noise.size, (x == 1) * noise.size):
        fit = pt.fit(x, counts, noise=noise, **options)
        lower, upper = fit.band(x)
        assert ((lower >= 0) & (lower <= fit(x)) & (fit(x) <= upper) & (upper < np.inf)).all()
        assert 0 < fit(0.1) < 0.15
        assert fit(1.0) >= 0.999 * fit(0.1) or not counts.any()


@pytest.mark.parametrize("options", [{"degree": 1}, {}, {"shape": "increasing"}], ids=str)
def test_an_ld50_may_be_anywhere_in_a_leap_from_none_to_all(options, tmp_path):
    fit = pt.fit(DOSES, 80 * (DOSES > 5), noise=pt.Binomial(80), log_x=True, **options)
    fit.save(tmp_path / "leap.json")
    for each in (fit, fit.simplified(), pt.load(tmp_path / "leap.json")):
        found, (lower, upper) = each.inverse(0.5), each.band([4, 4.01, 7.99, 8])
        assert (found.lower, found.upper) == pytest.approx((4, 8))
        assert upper[0] < 0.1 and upper[1] > 0.99 and lower[2] < 0.01 and lower[3] > 0.9
    assert "from x = 4 to 8" in " ".join(str(fit.summary()).split())


def test_counts_may_leap_downwards_but_not_past_a_mixed_row():
    falling = pt.fit(DOSES, [20, 20, 0, 0, 0, 0], 1, noise=OF_20).inverse(0.5)
    assert (falling.lower, falling.upper) == pytest.approx((2, 4))
    for dead in ([0, 0, 9, 20, 20, 20], [0, 0, 20, 20, 0, 0], [20] * 6):
        assert "leap" not in str(pt.fit(DOSES, dead, noise=OF_20).summary())


def test_a_constraint_gives_the_constrained_maximum_of_the_likelihood():
    x, dead = np.linspace(0, 1, 6), np.array([2, 9, 16, 18, 17, 12])
    fit = pt.fit(x, dead, 2, noise=OF_20, shape="increasing")
    best = minimize(
        lambda c: -binom.logpmf(dead, 20, expit(np.polyval(c[::-1], x))).sum(),
        [0, 1, 0],
        constraints={"type": "ineq", "fun": lambda c: [c[1], c[1] + 2 * c[2]]},
        tol=1e-12,
    )
    assert fit.certify() and fit.coefficients() == pytest.approx(best.x, rel=1e-4)


@pytest.mark.parametrize("degree", [None, 3])
def test_bounds_and_points_are_probabilities(degree):
    point = [pt.Through(4, 0.4)]
    fit = pt.fit(DOSES, DEAD, degree, noise=OF_20, log_x=True, bounds=(0.1, 0.9), constraints=point)
    x = np.geomspace(1e-3, 1e3, 200)
    assert all(((each >= 0.1) & (each <= 0.9)).all() for each in (fit(x), *fit.band(x)))
    assert fit(4) == pytest.approx(0.4)
    assert fit.summary().constraints == ["bounds(0.1, 0.9)", "Through(4, 0.4)"]
    assert pt.fit(DOSES, DEAD, 1, noise=OF_20, bounds=(0, 1)).summary().constraints == []


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("dispersion", [1, 4])
def test_select_finds_the_degree(rng, family, dispersion):
    samples = [sample(rng, family, 200, dispersion) for _ in range(40)]
    degrees = [pt.fit(x, counts, "select", noise=noise).degree for x, counts, noise in samples]
    assert degrees.count(2) >= 35


def test_outcomes_one_by_one_give_the_fit_of_their_totals():
    x = np.repeat(DOSES, 20)
    outcomes = np.tile(np.arange(20), 6) < np.repeat(DEAD, 20)
    single = pt.fit(x, outcomes, 1, noise=pt.Binomial(), log_x=True).inverse(0.5)
    totals = pt.fit(DOSES, DEAD, 1, noise=OF_20, log_x=True).inverse(0.5)
    assert (single.x, single.lower) == pytest.approx((totals.x, totals.lower), rel=1e-5)


@pytest.mark.parametrize("degree", [None, 2])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_exposure_does_not_matter(rng, degree, unit):
    x, counts, noise = sample(rng, "poisson")
    fit = pt.fit(x, counts, degree, noise=noise)
    scaled = pt.fit(x, counts, degree, noise=pt.Poisson(noise.exposure * unit))
    assert np.array(scaled.band(x)) * unit == pytest.approx(np.array(fit.band(x)), rel=1e-5)


@pytest.mark.parametrize("noise", [pt.Binomial(30), pt.Poisson(30)], ids=repr)
def test_a_prediction_band_has_the_quantiles_of_a_new_count(rng, noise):
    x, at = rng.random(9000), np.linspace(0, 1, 50)
    fit = pt.fit(x, draw_counts(rng, noise.name, noise.link.mean(5 * x - 4), 30), 1, noise=noise)
    assert fit.summary().counts.dispersion == 1
    for size in (30, 100):
        law = binom(size, fit(at)) if noise.name == "binomial" else poisson(size * fit(at))
        errors = size * np.array(fit.band(at, "prediction", weight=size)) - law.ppf(
            [[0.025], [0.975]]
        )
        assert np.abs(errors).max() < 1.001 and np.abs(errors).mean() < 0.1
        assert fit.noise.sd(at, weight=size) == pytest.approx(law.std() / size)


def test_a_control_goes_on_the_log_scale():
    doses, dead = np.r_[0, DOSES], np.r_[0, DEAD]
    fit = pt.fit(doses, dead, noise=OF_20, log_x=True, shape="increasing")
    assert 0 < fit(0) < fit(1) and fit.inverse(0.5).x == pytest.approx(4.9, rel=0.05)
    assert fit.plot().axes[1].get_ylabel() == "residual / SD"


@pytest.mark.parametrize("degree", [None, 2, "select"])
def test_a_saved_curve_gives_the_same_answers(rng, tmp_path, degree):
    x, counts, noise = sample(rng, "binomial", dispersion=3)
    fit = pt.fit(x, counts, degree, noise=noise, bounds=(0.01, None))
    fit.save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert np.array_equal(loaded.band(x), fit.band(x)) and np.array_equal(loaded(x), fit(x))
    assert loaded.inverse(0.5, within=(-1, 1)).upper == fit.inverse(0.5, within=(-1, 1)).upper
    assert str(loaded.summary()) == str(fit.summary())


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_tolerance_is_in_probabilities_or_rates(rng, family):
    x, counts, noise = sample(rng, family)
    fit, names = pt.fit(x, counts, noise=noise), {}
    exec(fit.export("python", tolerance=0.01), names)
    assert 0 < np.abs(names["curve"](x) - fit(x)).max() <= 0.01


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_short_formula_gives_the_mean(rng, tmp_path, family):
    x, counts, noise = sample(rng, family)
    fit = pt.fit(x, counts, noise=noise)
    stated, names = fit.summary().simplified, {"x": x, "exp": np.exp}
    exec("\n".join(stated.rounded_formula[::-1]).replace("^", "**"), names)
    assert np.abs(names["y"] - fit(x)).max() <= stated.error
    fit.simplified().save(tmp_path / "short.json")
    short = pt.load(tmp_path / "short.json")
    assert np.array(short.band(x)) == pytest.approx(np.array(fit.band(x)))
    assert short.standard_error(x) == pytest.approx(fit.standard_error(x), rel=0.1)
    limits = [each.inverse(fit(0.0), within=(-1, 1)).lower for each in (short, fit)]
    assert limits[0] == pytest.approx(limits[1])
    deviance = fit.summary().counts.deviance
    assert short.summary().counts.deviance == pytest.approx(deviance, abs=3)


@pytest.mark.parametrize("degree", [None, 2])
def test_batches_dask_and_many_curves_give_the_same_fit(rng, degree):
    import dask.array as da

    x, counts, noise = sample(rng, "binomial", 12_000)
    fit = pt.fit(x, counts, degree, noise=noise)
    batches = (tuple(each[k::4] for each in (x, counts, noise.trials)) for k in range(4))
    lazy_x, lazy_counts, lazy_trials = (da.from_array(v, 6000) for v in (x, counts, noise.trials))
    others = [
        pt.fit_batches(batches, degree, noise=pt.Binomial()),
        pt.fit(lazy_x, lazy_counts, degree, noise=pt.Binomial(lazy_trials)),
        pt.fit_many(x, np.c_[counts, counts], degree, noise=noise)[1],
    ]
    for other in others:
        assert np.array(other.band(x)) == pytest.approx(np.array(fit.band(x)), rel=2e-4)


def test_rows_without_trials_or_values_are_left_out():
    whole = pt.fit(DOSES, DEAD, 1, noise=OF_20)
    dead = np.ma.masked_equal(np.r_[DEAD, 0, 1, np.nan, -99], -99)
    trials = pt.Binomial([20] * 6 + [0, np.nan, 20, 20])
    fit = pt.fit(np.r_[DOSES, 3, 3, 3, 3], dead, 1, noise=trials, missing="drop")
    assert fit.rows_used == 6 and fit.coefficients() == pytest.approx(whole.coefficients())


@pytest.mark.parametrize(
    ("counts", "noise", "words"),
    [
        ([1, 2, 21], OF_20, "more successes than trials"),
        ([1, 0, 2], pt.Binomial(), "Give the number of trials"),
        ([1, 2, -1], OF_20, "cannot be negative"),
        ([1, 2, -1], pt.Poisson(), "cannot be negative"),
        ([0, 1, 0.35], OF_20, "not a proportion"),
        ([1, 2, 2], pt.Binomial([5, 5, 5.5]), "trials must be whole"),
        ([1, 2, 2], pt.Binomial([5, 5, np.nan]), "trials must be finite"),
        ([1, 2, 2], pt.Poisson([5, 5, -1]), "exposure cannot be negative"),
        ([1, 2, 2], pt.Poisson([5, 5, 0]), "need some exposure"),
        ([1, 2, np.nan], OF_20, "y is NaN"),
        ([1, 2, np.inf], pt.Poisson(), "y is inf"),
    ],
)
def test_a_bad_count_is_named(counts, noise, words):
    with pytest.raises(pt.InputError, match=words) as caught:
        pt.fit([1, 2, 3], counts, 1, noise=noise)
    assert caught.value.row == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": np.ones(6)}, "weights cannot go with"),
        ({"weights": "1/x"}, "weights cannot go with"),
        ({"sigma": 1}, "sigma cannot go with"),
        ({"sigma_x": 1}, "cannot go with"),
        ({"exact": True}, "exact cannot go with"),
        ({"loss": "huber"}, "likelihood"),
        ({"bounds": (1, None)}, "between 0 and 1"),
        ({"constraints": [pt.Through(0, 0)]}, "between 0 and 1"),
        ({"noise": "binomial"}, "pt.Binomial"),
        ({"noise": pt.Poisson}, "pt.Poisson"),
        ({"noise": pt.Binomial([20, 20])}, "trials has 2"),
    ],
)
def test_options_that_have_no_meaning_are_refused(options, words):
    with pytest.raises(pt.InputError, match=words):
        pt.fit(DOSES, DEAD, 1, **{"noise": OF_20} | options)


def test_an_inverse_takes_a_probability():
    fit = pt.fit(DOSES, DEAD, 1, noise=OF_20, log_x=True, bounds=(None, 0.99))
    with pytest.raises(pt.InputError, match=r"between 0 and 1.*but it is 50"):
        fit.inverse(50)
    with pytest.raises(pt.InputError, match=r"No x gives y = 0.999: .* and 0.9"):
        fit.inverse(0.999)
    found = fit.inverse([0, 0.5, 1, np.nan], unsolved="mark")
    assert found.status.tolist() == ["no root", "ok", "no root", "missing"]
    observed = fit.inverse(0.5, weight=20)
    assert observed.lower < found.lower[1] < found.upper[1] < observed.upper


def test_select_does_not_take_a_steep_rise_for_overdispersion():
    assert pt.fit(range(5), [0, 0, 10, 10, 10], "select", noise=pt.Binomial(10)).degree == 1


def test_a_lone_peak_is_not_taken_for_overdispersion():
    counts = np.array([0, 0, 0, 20181, 20195, 0, 0, 0])
    assert pt.fit(range(8), counts, noise=pt.Poisson())(range(8)) == pytest.approx(counts, abs=50)


def test_narrow_lines_and_jumps_get_pieces(rng):
    x = np.linspace(0, 1, 600)
    for rates in (10 + 1000 * np.exp(-(((x - 0.4) / 0.005) ** 2)), 1e4 * (1 + (x > 0.4))):
        fit = pt.fit(x, rng.poisson(rates), noise=pt.Poisson())
        assert len(fit.pieces) > 1 and np.sum((fit(x) - rates) ** 2 / rates) < 30


def test_the_printed_report_has_pearsons_statistic():
    deaths = pt.fit(range(1, 7), [1, 4, 9, 13, 18, 20], 1, noise=pt.Binomial(20))
    expected = 20 * deaths(range(1, 7))
    pearson = (([1, 4, 9, 13, 18, 20] - expected) ** 2 / (expected * (1 - expected / 20))).sum()
    assert f"{pearson:.5g} on 4 degrees of freedom" in repr(deaths.summary())
