import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import polytame as pt
from polytame.cli import main
from polytame.io.model_file.document import checksum


@pytest.fixture
def rows(rng):
    table = pd.DataFrame({"load": rng.uniform(0, 600, 120), "temp": rng.uniform(-20, 80, 120)})
    truth = 0.01 * table.load + 1e-5 * table.load * table.temp
    return table, (truth + 0.005 * rng.normal(size=120)).rename("volts")


def test_bands_and_the_report_are_the_textbooks(rows):
    (table, y), fit = rows, pt.fit(*rows, 2)
    design = np.prod(table.to_numpy()[:, None] ** fit.exponents, axis=2)
    leverages = np.square(np.linalg.qr(design).Q).sum(axis=1)
    residuals = y - fit(table)
    sd, t = np.sqrt(residuals @ residuals / 114), stats.t.ppf(0.95, 114)
    for options, reach in [
        ({}, t * np.sqrt(leverages)),
        ({"kind": "prediction"}, t * np.sqrt(1 + leverages)),
        ({"kind": "prediction", "weight": 4}, t * np.sqrt(0.25 + leverages)),
        ({"simultaneous": True}, np.sqrt(6 * stats.f.ppf(0.9, 6, 114) * leverages)),
    ]:
        band = fit.band(table, level=0.9, **options)
        assert_allclose(band, fit(table) + np.outer([-sd, sd], reach), atol=1e-10)
    assert_allclose(fit.standard_error(table), sd * np.sqrt(leverages))
    report = fit.summary()
    assert report.residual_sd == pytest.approx(sd) == fit.noise.sd([1, 2])
    assert report.leave_one_out_error**2 == pytest.approx(
        np.mean((residuals / (1 - leverages)) ** 2)
    )
    rounded = eval(report.rounded_formula[0].split("=")[1].replace("^", "**"), dict(table))
    assert (abs(rounded - fit(table)) < 0.05 * fit.standard_error(table)).all()


def test_learned_noise_reaches_the_bands_and_the_report(rng):
    table = rng.uniform(0, 1, (3000, 2))
    sd = 0.01 + 0.1 * table[:, 1]
    y = table.prod(axis=1) + sd * rng.normal(size=3000)
    y[7] += 9
    fit = pt.fit(table[:1000], y[:1000], 2, noise="learned")
    lower, upper = fit.band(table[1000:], "prediction")
    is_inside, is_quiet = (lower < y[1000:]) & (y[1000:] < upper), table[1000:, 1] < 0.3
    assert_allclose([is_inside[is_quiet].mean(), is_inside[~is_quiet].mean()], 0.95, atol=0.03)
    assert np.median(fit.noise.sd(table) / sd) == pytest.approx(1, abs=0.1)
    assert fit.noise.outliers.tolist() == fit.summary().outliers == [7]
    assert "uneven along x1" in str(fit.summary())


OPTIONS = [
    {"degree": "select", "sigma": 0.005},
    {"degree": 0},
    {"degree": (3, 0), "extrapolate": "linear"},
    {"degree": 4, "penalty": pt.Roughness()},
    {"shape": {"load": "increasing"}},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_saved_or_exported_surface_is_the_same(rows, tmp_path, options):
    table, y = rows
    y[3] += 0 if options.get("degree") else 5
    fit, new = pt.fit(table, y, **options), table * 1.1 - 9
    fit.save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert_array_equal(loaded(new), fit(new))
    assert_array_equal(loaded.band(new, "prediction"), fit.band(new, "prediction"))
    assert loaded.summary().as_dict() == fit.summary().as_dict()
    assert loaded.certify()
    exec(fit.export("python", name="f"), names := {})
    assert_allclose([names["f"](*row) for row in new.to_numpy()], fit(new), rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record["function"]["blocks"][0]["orders"][0].__setitem__(0, 2),
        lambda record: record["domain"].pop(),
        lambda record: record["domain"][0].__setitem__(0, -5.0),
        lambda record: record.update(spread=[[1.0]]),
    ],
)
def test_a_damaged_file_is_refused(rows, tmp_path, damage):
    pt.fit(*rows, 2).save(path := tmp_path / "model.json")
    damage((document := json.loads(path.read_text()))["model"])
    path.write_text(json.dumps(document | {"sha256": checksum(document["model"])}))
    with pytest.raises(pt.InputError, match="damaged"):
        pt.load(path)


def test_extrapolation_can_be_refused(rows):
    with pytest.raises(pt.InputError, match="temp = 99 is outside the domain"):
        pt.fit(*rows, 1, extrapolate="raise")([300, 99])


def test_the_plot_shows_the_residuals_over_the_chosen_columns(rows, tmp_path):
    table, y = rows[0].assign(age=np.arange(120) % 7), rows[1]
    fit = pt.fit(table, y, 2)
    contours, *_, below = fit.plot(columns=("temp", 0), path=tmp_path / "a.svg").axes[:3]
    assert (contours.get_xlabel(), contours.get_title()) == ("temp", "at age = 3")
    assert_allclose(below.collections[0].get_offsets(), np.c_[fit(table), y - fit(table)])


def test_an_automatic_surface_reports_a_short_formula_within_its_error(rows):
    table, fit = rows[0], pt.fit(*rows)
    short = fit.summary().simplified
    values = eval(short.formula[0].split("=")[1].replace("^", "**"), dict(table))
    assert short.degree <= 3
    assert (abs(values - fit(table)) <= 1.05 * fit.standard_error(table)).all()


def test_the_report_is_a_page_in_which_names_stay_text(tmp_path):
    a, b = np.mgrid[0:6, 0:4].reshape(2, -1)
    table = pd.DataFrame({"<b>a": a, "b": b, "y": a * b + np.sin(7 * a + b) / 100})
    table.to_csv(tmp_path / "rows.csv", index=False)
    pt.fit(table[["<b>a", "b"]], table["y"], 2).report(tmp_path / "own.html", title="Sensor 7")
    options = ["--surface", "--x", "<b>a", "--x", "b", "--y", "y", "--degree", "2"]
    page = ["--report", str(tmp_path / "command.html"), "--title", "Sensor 7"]
    assert main(["fit", str(tmp_path / "rows.csv"), *options, *page]) == 0
    for name in ("own.html", "command.html"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert all(part in text for part in ("Sensor 7", "&lt;b&gt;a", "standard error", "svg"))
        assert "<b>a" not in text
