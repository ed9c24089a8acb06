import json

import numpy as np
import pytest
from scipy import stats

import polytame as pt


@pytest.fixture
def rows(rng):
    x = np.linspace(1, 3, 30)
    return x, x**2 + 0.1 * rng.normal(size=30)


@pytest.mark.parametrize("penalty", [None, pt.Ridge(0.3)])
def test_leave_one_out_equals_refitting(rows, rng, penalty):
    (x, y), weights = rows, rng.uniform(1, 40, 30)
    options = {"degree": 4, "penalty": penalty, "domain": (1, 3)}
    errors = [
        y[row] - pt.fit(x, y, weights=weights * (x != x[row]), **options)(x[row])
        for row in range(30)
    ]
    report = pt.fit(x, y, weights=weights, **options).summary()
    assert report.leave_one_out_error == pytest.approx(np.mean(weights * np.square(errors)) ** 0.5)
    assert report.leave_one_out_exact
    assert "estimate" not in str(report)


def test_leave_one_out_past_the_kept_rows_is_an_estimate(rng):
    x, y = rng.random(12000), rng.normal(size=12000)
    basis = np.linalg.qr(pt.vander(x, 40, "chebyshev"))[0]
    errors = (y - basis @ (y @ basis)) / (1 - np.square(basis).sum(axis=1))
    report = pt.fit(x, y, 40).summary()
    assert report.leave_one_out_error == pytest.approx(np.mean(errors**2) ** 0.5, rel=1e-3)
    assert "(an estimate)" in str(report)


def test_a_row_that_holds_a_coefficient_cannot_be_left_out():
    assert pt.fit([0, 0, 0, 1], [1, 2, 3, 4], 1).summary().leave_one_out_error is None


def test_chi_squared_warns_on_either_side(rows):
    x, y = rows
    sigma = np.linspace(0.08, 0.12, 30)
    fit = pt.fit(x, y, 2, sigma=sigma)
    value, check = np.sum(((y - fit(x)) / sigma) ** 2), fit.summary().chi_squared
    assert (check.value, check.p_value) == pytest.approx((value, stats.chi2.sf(value, 27)))
    for factor, message in [(0.3, "too small"), (4, "too large")]:
        with pytest.warns(pt.PolytameWarning, match=message):
            assert message in pt.fit(x, y, 2, sigma=factor * sigma).summary().notes[0]


def test_the_selection_table_is_on_the_scale_of_the_fit(rows):
    report = pt.fit(*rows, "select", weights=np.full(30, 50)).summary()
    assert report.candidates[2]["residual_sd"] == pytest.approx(report.residual_sd)
    assert "chosen: 2" in str(report)
    assert json.loads(json.dumps(report.as_dict(), allow_nan=False)) == report.as_dict()


def test_an_automatic_report_is_short(rows):
    report = pt.fit(*rows).summary()
    assert len(str(report)) < 700
    assert len(report.polynomial["coefficients"]) == report.degree + 1 > 60


def test_the_formula_names_a_log_scale(rows):
    fit = pt.fit(*rows, 2, log_x=True)
    names = {"x": 2.0, "ln": np.log}
    for line in reversed(fit.summary().formula):
        exec(line.replace("^", "**"), names)
    assert names["y"] == pytest.approx(fit(2.0))
    assert "x^2" not in str(fit.summary())


def test_the_loss_and_the_worst_error_are_told(rows):
    x, y = rows
    fit = pt.fit(x, y, 2, loss="minimax")
    assert fit.summary().worst_error == pytest.approx(np.abs(y - fit(x)).max())
    assert "Huber" in str(pt.fit(x, y, loss="huber").summary())


def test_names_stay_text_in_html(rows):
    page = pt.fit(*rows, "select", names=("<script>", "a&b")).summary()._repr_html_()
    assert "a&amp;b against &lt;script&gt;" in page
    assert page.count("<table>") == 3


def test_the_heading_names_the_automatic_fit_and_its_loss():
    x = np.linspace(0, 1, 20)
    y = x + np.sin(50 * x) / 10
    report = pt.fit(x, y).summary()
    heading = f"y against x: automatic fit, {report.effective_degrees:.1f} effective parameters\n"
    assert str(report).startswith(heading)
    robust = str(pt.fit(x, y, loss="huber").summary())
    assert "automatic fit with Huber loss" in robust and "Outliers count less" in robust


def test_a_fit_that_keeps_no_rows_gives_no_leave_one_out_error():
    import dask.array

    x, y = map(dask.array.from_array, ([0, 1, 2, 3, 4, 5, 30], [1, 3, 2, 5, 4, 7, 9]))
    assert pt.fit(x, y, 2).summary().leave_one_out_error is None


@pytest.mark.parametrize(
    "options",
    [
        {"terms": [1]},
        {"terms": [1], "exact": True},
        {"terms": [1], "shape": "increasing"},
        *(
            {"constraints": [pt.Through(0, 0)]} | more
            for more in (
                {},
                {"degree": 1},
                {"terms": [1]},
                {"degree": "select"},
                {"degree": 1, "loss": "minimax"},
                {"degree": 2, "shape": "increasing"},
                {"degree": 3, "penalty": pt.Ridge(0.1)},
            )
        ),
    ],
)
def test_r_squared_through_the_origin_is_uncentred_and_says_so(options, tmp_path):
    x, y = np.arange(60, 66), np.array([131, 130.5, 132, 131.5, 133, 132])
    weights = np.array([1, 2, 1, 3, 1, 2])
    fit = pt.fit(x, y, weights=weights, **options)
    fit.save(tmp_path / "model.json")
    for report in (fit.summary(), pt.load(tmp_path / "model.json").summary()):
        assert 1 - report.r_squared == pytest.approx(weights @ (y - fit(x)) ** 2 / (weights @ y**2))
        assert "(uncentred)" in str(report)
    assert "uncentred" not in str(pt.fit(x, y, 1).summary())
