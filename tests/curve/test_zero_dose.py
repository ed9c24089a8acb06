"""A control at x = 0 on a log scale."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt

DOSES = np.repeat([0, 0.5, 1, 2, 4, 8, 16, 32], 4)
NOISE = np.random.default_rng(0).normal(0, 0.1, DOSES.size)
RESPONSE = 1 + 7 / (1 + (DOSES / 4) ** 2) + NOISE
LINE = 3 + 2 * np.log(np.maximum(DOSES, 0.02)) + NOISE
DEAD = np.random.default_rng(1).binomial(50, DOSES / (DOSES + 3))
PROBES = np.array([0, 0.1, 0.49, 0.5, 3, 32])


def place(x, least=0.5):
    return np.log(np.maximum(x, x + (least - x) / np.e))


def test_the_doses_give_the_polynomial_and_a_bridge_joins_it_to_the_controls():
    fit = pt.fit(DOSES, RESPONSE, 3, log_x=True, noise="even")
    powers = np.polyfit(np.log(DOSES[4:]), RESPONSE[4:], 3)
    assert_allclose(fit.coefficients(), powers[::-1])
    ends = place(PROBES[[0, 3]])
    levels = RESPONSE[:4].mean(), np.polyval(powers, ends[1])
    assert_allclose(fit(PROBES[:3]), np.interp(place(PROBES[:3]), ends, levels))
    assert_allclose(fit(PROBES[3:]), np.polyval(powers, np.log(PROBES[3:])))
    assert fit.standard_error(0) == pytest.approx(fit.summary().residual_sd / 2)
    assert fit.pieces[0].variable == "ln(x)"


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e12])
def test_the_units_of_x_do_not_matter(unit):
    fit, other = (pt.fit(DOSES * u, RESPONSE, log_x=True, shape="decreasing") for u in (1, unit))
    assert fit(0) == pytest.approx(RESPONSE[:4].mean(), abs=0.1) and other.certify()
    assert_allclose(other.band(PROBES * unit), fit.band(PROBES), rtol=1e-4)
    assert other.inverse(4.5).x == pytest.approx(fit.inverse(4.5).x * unit, rel=1e-4, abs=0)


def test_an_inverse_reaches_the_control_and_no_farther():
    fit = pt.fit(DOSES, 3 - 2 * place(DOSES) + NOISE, 1, log_x=True)
    found = fit.inverse([fit(0), fit(0.02), fit(0.3), fit(0) + 1], unsolved="mark")
    assert_allclose(found.x, [0, 0.02, 0.3, np.nan], atol=1e-12)
    assert_allclose([found.lower[:3], found.upper[:3]], [[0] * 3, [0.5] * 3])
    assert list(found.status) == ["extrapolated"] * 3 + ["no root"]
    assert fit.inverse(fit(0.5)).status == "ok"
    with pytest.warns(pt.PolytameWarning, match="below the least dose"):
        known = fit.inverse(fit(0.2), within=(0.1, 0.4))
    assert_allclose([known.lower, known.upper], [0.1, 0.4])


def test_constraints_and_the_domain_may_name_zero():
    fit = pt.fit(DOSES, RESPONSE, 4, log_x=True, constraints=[pt.Through(0, 8)], domain=(0, 40))
    assert fit(0) == pytest.approx(8)
    assert np.isfinite(pt.fit(DOSES[4:], RESPONSE[4:], 1, log_x=True, domain=(0, 32))(0))


def test_rows_that_are_left_out_do_not_move_the_control():
    x, y = np.append(DOSES, 1e-6), np.append(RESPONSE, np.nan)
    assert pt.fit(x, y, 2, log_x=True, missing="drop").axis.least_dose == 0.5
    without = pt.fit(DOSES, RESPONSE, 2, log_x=True, weights=1.0 * (DOSES > 0))
    with pytest.raises(pt.InputError, match="hold a control"):
        without(0)


def test_negative_doses_are_refused():
    with pytest.raises(pt.InputError, match="it is -1 in row 1"):
        pt.fit([0, -1, 2, 3], [1, 2, 3, 4], 1, log_x=True, missing="drop")
    with pytest.raises(pt.InputError, match="positive x"):
        pt.fit(DOSES, RESPONSE, 2, log_x=True)(-1e-9)


@pytest.mark.parametrize("model", [{"degree": 1}, {"degree": 3}, {"penalty": pt.Roughness()}])
@pytest.mark.parametrize("domain", [None, (0, 32)])
def test_every_source_of_rows_gives_the_same_curve(domain, model, tmp_path):
    options = {"log_x": True, "domain": domain} | model
    y = RESPONSE
    whole = pt.fit(DOSES, y, **options)
    whole.save(tmp_path / "model.json")
    batches = list(zip(np.split(DOSES, 8), np.split(y, 8), strict=True))
    for fit in (
        pt.load(tmp_path / "model.json"),
        pt.fit_batches(batches, **options),
        pt.fit_batches(iter(batches[::-1]) if domain else batches[::-1], **options),
        pt.fit(da.from_array(DOSES, 4), da.from_array(y, 4), **options),
        pt.fit_many(DOSES, np.column_stack([y, NOISE]), **options)[0],
    ):
        assert_allclose(fit(PROBES), whole(PROBES))


def test_the_plot_sets_the_control_apart():
    axes = pt.fit(DOSES, RESPONSE, 3, log_x=True).plot().axes[0]
    control, first, second, third = axes.xaxis.get_transform().transform([0, 0.5, 1, 2])
    assert control < first and second - first == pytest.approx(third - second)
    assert axes.get_xticks()[0] == 0 > axes.get_xlim()[0]


@pytest.mark.parametrize("options", [{"degree": 4}, {"shape": "decreasing", "noise": "even"}])
def test_ryegrass_has_the_ed50_that_drc_gives(options, shared):
    x, y = np.loadtxt(shared / "data/lab/ryegrass.csv", delimiter=",", skiprows=1).T
    found = pt.fit(x, y, log_x=True, **options).inverse(4.137, kind="confidence")
    assert_allclose([found.x, found.lower, found.upper], [3.06, 2.67, 3.45], atol=0.25 * 0.78)
    assert found.upper - found.lower == pytest.approx(0.78, rel=0.25)


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (LINE, {"degree": 1}),
        (LINE, {"degree": 2}),
        (RESPONSE, {"degree": 4}),
        (RESPONSE, {"degree": "select"}),
        (RESPONSE, {"penalty": pt.Roughness()}),
        (RESPONSE, {"degree": 8, "penalty": pt.Difference(alpha=0.1), "extrapolate": "constant"}),
        (RESPONSE, {"degree": 2, "pieces": [4]}),
        (RESPONSE, {"degree": 3, "constraints": [pt.CoefficientBounds(0, 8.1)]}),
        (RESPONSE, {"degree": 3, "sigma": 0.1, "sigma_x": 0.01}),
        (LINE, {"degree": 3, "shape": "concave"}),
        (LINE, {"degree": 1, "constraints": [pt.Through(0.1, -1.6)]}),
        (DEAD, {"degree": "select", "noise": pt.Binomial(50)}),
        (LINE, {"degree": 1, "sigma": 0.1}),
        (LINE, {"degree": 1, "loss": "huber"}),
        (LINE, {"degree": 1, "noise": "learned"}),
        (LINE, {"degree": 1, "weights": "1/y^2"}),
        (LINE, {"degree": 1, "shape": "increasing"}),
        (LINE, {"degree": 1, "constraints": [pt.Through(1, 3)]}),
        (DEAD, {"degree": 1, "noise": pt.Binomial(50)}),
        (DEAD + 1, {"degree": 1, "noise": pt.Poisson()}),
    ],
)
def test_controls_set_their_own_level_and_do_not_bend_the_curve(y, options):
    fit, alone = (pt.fit(DOSES[k:], y[k:], log_x=True, **options) for k in (0, 4))
    assert_allclose(fit(DOSES[4:]), alone(DOSES[4:]), rtol=1e-5)
    assert_allclose(fit.band(DOSES[4:]), alone.band(DOSES[4:]), rtol=1e-3)
    assert fit(0) == pytest.approx(y[:4].mean(), abs=0.01, rel=0.15 * ("noise" in options))


def test_a_quantile_line_has_that_quantile_of_the_controls():
    x = np.repeat(DOSES, 20)
    y = np.log(np.maximum(x, 0.02)) + np.random.default_rng(2).normal(size=x.size)
    fit = pt.fit(x, y, 1, log_x=True, loss=pt.Quantile(0.9))
    assert fit(0) == pytest.approx(np.quantile(y[x == 0], 0.9), abs=0.2)
    alone = pt.fit(x[80:], y[80:], 1, log_x=True, loss=pt.Quantile(0.9))
    assert_allclose(fit.coefficients(), alone.coefficients(), rtol=1e-6)


def test_a_line_that_overshoots_the_controls_still_has_their_level():
    fit, alone = (pt.fit(DOSES[k:], RESPONSE[k:], 1, log_x=True) for k in (0, 4))
    assert_allclose(fit.coefficients(), alone.coefficients())
    assert fit(0) == pytest.approx(RESPONSE[:4].mean(), abs=1e-3) and fit(0) < fit(0.5)
    found, expected = fit.inverse(8.1, within=(0, 32)), alone.inverse(8.1)
    assert_allclose([found.x, found.upper], [expected.x, expected.upper])
    shaped = pt.fit(DOSES, RESPONSE, 1, log_x=True, shape="decreasing")
    assert (np.diff(shaped(PROBES)) <= 0).all()


def test_a_control_does_not_count_as_a_dose():
    with pytest.raises(pt.InputError, match=r"needs 3 distinct doses .* have 2"):
        pt.fit(DOSES[:12], LINE[:12], 2, log_x=True)


@pytest.mark.parametrize("level", [7.5, 9.0])
def test_a_curve_falls_from_the_level_that_a_constraint_gives_at_zero(level):
    options = {"degree": 4, "log_x": True, "shape": "decreasing"}
    fit = pt.fit(DOSES, RESPONSE, constraints=[pt.Through(0, level)], **options)
    alone = pt.fit(DOSES[4:], RESPONSE[4:], bounds=(None, level), **options)
    assert_allclose([fit(0), *fit.band(0)], level)
    assert_allclose(fit(DOSES[4:]), alone(DOSES[4:]), atol=1e-4)


def test_a_shape_may_start_below_the_least_dose():
    shape = pt.Shape("increasing", on=(0.2, 8))
    fit = pt.fit(DOSES, LINE, 4, log_x=True, constraints=[shape])
    assert fit.certify() and (np.diff(fit(PROBES[:-1])) > 0).all()


def test_the_level_at_zero_has_the_error_that_the_controls_share():
    covariance = 0.01 * np.eye(DOSES.size) + 0.04
    fit = pt.fit(DOSES, LINE, 1, log_x=True, noise=pt.Covariance(covariance))
    assert fit.standard_error(0) == pytest.approx(np.sqrt(0.01 / 4 + 0.04))


def test_a_slip_among_the_controls_widens_their_band_or_is_discounted():
    y = LINE + 40 * (np.arange(DOSES.size) == 1)
    plain, learned = (pt.fit(DOSES, y, 1, log_x=True, noise=each) for each in (None, "learned"))
    assert plain.standard_error(0) == pytest.approx(y[:4].std(ddof=1) / 2)
    assert learned(0) == pytest.approx(LINE[:4].mean(), abs=0.15)


@pytest.mark.parametrize("shape", [None, "increasing"])
def test_below_the_least_dose_the_band_holds_a_curve_that_rises_early_or_late(shape):
    fit = pt.fit(DOSES, LINE, 3, log_x=True, shape=shape)
    lower, upper = fit.band([0.1, 0.2, 0.3])
    assert_allclose([lower, upper], [[fit.band(0).lower] * 3, [fit.band(0.5).upper] * 3])


def test_a_refit_and_a_simplified_curve_keep_the_level_at_zero():
    x = np.repeat(DOSES, 5)
    y = np.where(x, np.log(x + (x == 0)), -4) + np.random.default_rng(4).normal(0, 0.05, x.size)
    y[[50, 90]] += 3
    fit = pt.fit(x, y, 4, log_x=True)
    assert fit.noise.outliers.tolist() == [50, 90] and fit.simplified(0.3).degree < 4
    for each in (fit, fit.simplified(0.3)):
        assert each(0) == pytest.approx(y[:20].mean())
        assert np.diff(each.band(0))[0] == pytest.approx(4 * 0.05 / np.sqrt(20), rel=0.2)


@pytest.mark.parametrize("extrapolate", [None, "raise"])
@pytest.mark.parametrize(("y", "degree"), [(LINE, 1), (RESPONSE, 3)])
def test_the_report_plot_and_export_keep_the_controls(y, degree, extrapolate, tmp_path):
    fit = pt.fit(DOSES, y, degree, log_x=True, extrapolate=extrapolate)
    fit.save(tmp_path / "line.json")
    for each in (fit, pt.load(tmp_path / "line.json")):
        assert "28, and 4 at x = 0" in str(each.summary()) and not each.summary().rows_dropped
        assert each(0) == each.summary().control_level == fit(0)
        assert list(each.residuals(DOSES, y).row) == list(range(4, 32))
    assert list(fit.residuals().row) == list(range(4, 32))
    axes = fit.plot().axes[0]
    drawn = [line.get_xydata() for line in axes.lines] + [c.get_offsets() for c in axes.collections]
    assert {(0, level) for level in y[:4]} <= set(map(tuple, np.vstack(drawn)))
    exec(fit.export("python", name="line"), scope := {})
    assert_allclose([scope["line"](x) for x in PROBES], fit(PROBES))


def test_lethal_doses_are_covered_above_and_below_the_least_dose():
    rng, x = np.random.default_rng(3), np.array([0, 1, 2, 4, 8, 16, 32, 64.0])
    truth, covered = np.array([54, 0.4]), []
    for _ in range(200):
        dead = rng.binomial(200, x / (x + 6))
        fit = pt.fit(x, dead, 1, noise=pt.Binomial(200), log_x=True)
        found = fit.inverse(truth / (truth + 6), unsolved="mark")
        covered.append((found.lower <= truth) & (truth <= found.upper))
        assert found.status[1] == "extrapolated"
    above, below = np.mean(covered, axis=0)
    assert 0.92 <= above <= 0.985 and below >= 0.95


def test_an_automatic_curve_does_not_claim_to_know_a_dose_below_the_least():
    fit = pt.fit(DOSES, 10 * DOSES / (DOSES + 0.02) + NOISE, log_x=True, shape="increasing")
    found = fit.inverse(5, kind="confidence", unsolved="mark")
    assert (found.status, found.lower, found.upper) == ("extrapolated", 0, pytest.approx(0.5))
