"""A control at x = 0 on a log scale."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt

DOSES = np.repeat([0, 0.5, 1, 2, 4, 8, 16, 32], 4)
NOISE = np.random.default_rng(0).normal(0, 0.1, DOSES.size)
RESPONSE = 1 + 7 / (1 + (DOSES / 4) ** 2) + NOISE
PROBES = np.array([0, 0.1, 0.49, 0.5, 3, 32])


def place(x, least=0.5):
    return np.log(np.maximum(x, least)) + np.minimum(x / least - 1, 0)


def test_the_scale_is_the_logarithm_and_below_the_least_dose_its_tangent():
    fit = pt.fit(DOSES, RESPONSE, 3, log_x=True)
    powers = np.polyfit(place(DOSES), RESPONSE, 3)
    assert_allclose(fit.coefficients(), powers[::-1])
    assert_allclose(fit(PROBES), np.polyval(powers, place(PROBES)))
    assert fit.pieces[0].interval[0] == 0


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
    assert found.lower[1] == 0 < found.lower[2] < 0.3 < found.upper[2] < 0.5
    assert list(found.status[2:]) == ["ok", "no root"]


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


@pytest.mark.parametrize("domain", [None, (0, 32)])
def test_every_source_of_rows_gives_the_same_curve(domain, tmp_path):
    options = {"degree": 3, "log_x": True, "domain": domain}
    whole = pt.fit(DOSES, RESPONSE, **options)
    whole.save(tmp_path / "model.json")
    batches = list(zip(np.split(DOSES, 8), np.split(RESPONSE, 8), strict=True))
    for fit in (
        pt.load(tmp_path / "model.json"),
        pt.fit_batches(batches, **options),
        pt.fit_batches(iter(batches[::-1]) if domain else batches[::-1], **options),
        pt.fit(da.from_array(DOSES, 4), da.from_array(RESPONSE, 4), **options),
        pt.fit_many(DOSES, np.column_stack([RESPONSE, NOISE]), **options)[0],
    ):
        assert_allclose(fit(PROBES), whole(PROBES))


def test_the_plot_sets_the_control_apart():
    axes = pt.fit(DOSES, RESPONSE, 3, log_x=True).plot().axes[0]
    control, first, second, third = axes.xaxis.get_transform().transform([0, 0.5, 1, 2])
    assert control < first and second - first == pytest.approx(third - second)
    assert axes.get_xticks()[0] == 0 > axes.get_xlim()[0]


@pytest.mark.parametrize(
    "options", [{"degree": "select"}, {"shape": "decreasing", "noise": "even"}]
)
def test_ryegrass_has_the_ed50_that_drc_gives(options, shared):
    x, y = np.loadtxt(shared / "data/lab/ryegrass.csv", delimiter=",", skiprows=1).T
    found = pt.fit(x, y, log_x=True, **options).inverse(4.137, kind="confidence")
    assert_allclose([found.x, found.lower, found.upper], [3.06, 2.67, 3.45], atol=0.25 * 0.78)
    assert found.upper - found.lower == pytest.approx(0.78, rel=0.25)


def test_the_report_of_a_line_says_where_the_controls_pull_it():
    line, cubic = (pt.fit(DOSES, RESPONSE, degree, log_x=True).summary() for degree in (1, 3))
    assert "as a dose of 0.184 would" in " ".join(line.notes)
    logit_line = pt.fit([0, 1, 2, 4], [0, 3, 9, 16], 1, noise=pt.Binomial(20), log_x=True)
    assert "as a dose of 0.368 would" in " ".join(logit_line.summary().notes)
    assert "controls" not in " ".join(cubic.notes)
    assert line.variable == "u = ln(max(x, 0.5)) + min(x/0.5 - 1, 0)"
