"""The pieces, report, plot, model file and shortened export of a fit in pieces."""

import json
import pickle
import subprocess
import sys

import databases
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pieced import decades, mixed, noise, pieced, step, waves

import polytame as pt
from polytame.functions.warps import Logarithm
from polytame.io.model_file.document import write_model
from polytame.models.curve.many.fits import Fits
from polytame.models.curve.simplify.shorten import shortened

DAYS = np.datetime64("2020-01-01") + np.arange(100)


def dated():
    y = 3.0 * (np.arange(100) > 30) + noise(100, 0.01)
    return pieced(DAYS, y, [30.5], [0, 1], "jump", [None, Logarithm(-2.0)])


def words(report):
    return " ".join(str(report).split())


def test_each_piece_has_its_interval_variable_and_polynomial():
    pieces = mixed().pieces
    assert [piece.interval for piece in pieces] == [(1e-9, 1), (1, 3), (3, 5)]
    assert [piece.variable for piece in pieces] == ["ln(x)", "x", "x"]
    for piece, powers in zip(pieces, [[0, 1], [-1, 1], [-7, 6, -1]], strict=True):
        assert_allclose(piece.polynomial.powers(), powers, atol=1e-12)
    assert_allclose(pieces[0]([[1e-3], [20]]), np.log([[1e-3], [20]]))
    assert repr(pieces[0]) == "<Piece from 1e-09 to 1: degree 1 in ln(x)>"
    assert decades(side=-1).pieces[0].variable == "-ln(-x)"


def test_pieces_take_the_user_s_own_x():
    fit = dated()
    first, second = fit.pieces
    assert first.interval == (DAYS[0], np.datetime64("2020-01-31T12:00"))
    assert first.variable == "x in days since 2020-01-01"
    assert second.variable == "ln((x in days since 2020-01-01) + 2.0)"
    assert second(DAYS[50]) == fit(DAYS[50]) == second.polynomial(np.log(52))


def test_a_plain_fit_is_one_piece():
    fit = pt.fit([0, 1, 2], [1, 3, 5], degree=1)
    (piece,) = fit.pieces
    assert (piece.interval, piece.variable, piece.polynomial) == ((0, 2), "x", fit.polynomial)


@pytest.mark.parametrize(
    "name", ["coefficients", "standard_errors", "covariance", "trusted_digits"]
)
@pytest.mark.parametrize("make", [step, decades])
def test_there_is_no_single_set_of_coefficients(make, name):
    with pytest.raises(pt.InputError, match=r"no single set.*fit\.pieces.*pieces=1"):
        getattr(make(0.1), name)()


def test_one_curve_in_pieces_leaves_the_others_their_coefficients():
    line = pt.fit([0, 1, 2], [1, 3, 5], degree=1)
    fits = Fits("x", ["a", "b"], None, {0: line, 1: step()})
    assert_allclose(fits(0.5), [2, 0.5])
    for ask, own in [(fits.coefficients, [1, 2]), (fits.standard_errors, [0, 0])]:
        with pytest.warns(pt.PolytameWarning, match=r"1 of 2 curves.*curve 1.*pieces=1"):
            assert_allclose(ask().T, [own, [np.nan] * 2], atol=1e-12)


def test_the_report_lists_the_breakpoints():
    report = step().summary()
    assert report.breakpoints == [
        {"x": 1.0, "kind": "jump", "rise": pytest.approx(4), "window": [0.98, 1.02]}
    ]
    assert report.coefficients is report.polynomial is report.trusted_digits is None
    assert "2 pieces, 5.0 effective parameters" in str(report)
    assert "1 jump +4 0.98 to 1.02" in words(report) and "jump" in report._repr_html_()
    text = words(mixed(0.01).summary())
    assert "1 smooth 3 corner" in text and "logarithm ln(x) from 1e-09 to 1" in text
    text = words(dated().summary())
    assert "2020-01-31T12:00 jump +3" in text and " 2020-01-31 to 2020-02-01" in text
    assert json.dumps(dated().summary().as_dict(), allow_nan=False)


def test_the_report_names_gaps_and_counts_many_smooth_joins():
    x = np.r_[np.linspace(0, 1, 50), np.linspace(500, 501, 50), 5000]
    fit = pt.fit(x, np.sin(5 * x) + noise(101, 0.05), pieces="auto")
    assert "gaps bridged   1 to 500; 501 to 5000\n" in str(fit.summary())
    text = str(waves(sd=0.1).summary())
    assert "39 smooth joins" in text and text.count("\n") < 20


def test_breakpoints_far_from_zero_keep_the_digits_that_matter():
    x = 1.7e9 + np.arange(100) / 8
    fit = pieced(x, 2.0 * (x > x[30]), [x[30] + 1 / 16], 0, "jump")
    assert "1700000003.8125 jump +2 1700000003.75 to 1700000003.875" in words(fit.summary())


def test_the_report_s_formula_gives_each_piece():
    fit = mixed(0.01)
    for line, x in zip(fit.summary().formula, [1e-4, 2.0, 4.5], strict=True):
        y, t = line.split(": y = ")[1].replace("^", "**").split(", where t = ")
        assert eval(y, {"t": eval(t, {"x": x, "ln": np.log})}) == pytest.approx(fit(x), abs=1e-13)


def drawn(fit, tmp_path, **options):
    axes = fit.plot(path=tmp_path / "plot.svg", **options).axes
    return axes, *next(line for line in axes[0].lines if line.get_label() == "fit").get_data()


def test_no_line_crosses_a_jump(tmp_path):
    for fit in (step(0.01), dated()):
        y = drawn(fit, tmp_path)[2]
        assert np.isnan(y).sum() == 1 and np.nanmax(np.abs(np.diff(y))) < 0.1
    assert not np.isnan(drawn(mixed(0.01), tmp_path)[2]).any()
    assert np.isnan(drawn(mixed(0.01), tmp_path, derivative=1)[2]).sum() == 1


def test_every_cycle_is_drawn(tmp_path):
    _, x, y = drawn(waves(100), tmp_path)
    between = np.linspace(0, 200, 100_001)
    assert_allclose(np.interp(between, x, y), np.sin(2 * np.pi * between), atol=0.01)


def test_rows_that_span_decades_are_drawn_on_a_log_scale(tmp_path):
    axes, x, _ = drawn(decades(1.0), tmp_path)
    assert axes[0].get_xscale() == "log" and np.diff(np.log(x)).max() < 0.1
    axes = drawn(decades(1.0, -1), tmp_path)[0]
    assert axes[1].get_xlabel() == "−x" and axes[0].xaxis_inverted()
    x = np.r_[0, np.geomspace(1e-3, 1e3, 50)]
    axes = drawn(pieced(x, np.sqrt(x), [], 8, warps=Logarithm(-0.001)), tmp_path)[0]
    assert axes[1].get_xlabel() == "x + 0.001"
    x = np.linspace(1e-3, 1, 50)
    axes = drawn(pieced(x, np.sqrt(x), [], 8, warps=Logarithm()), tmp_path)[0]
    assert axes[0].get_xscale() == "linear"


@pytest.mark.parametrize("make", [step, decades, mixed, waves])
def test_a_loaded_model_gives_the_same_bits(make, tmp_path):
    fit = make(sd=0.05)
    fit.save(tmp_path / "model.json")
    x = np.linspace(fit.domain[0] - 1, fit.domain[1] + 1, 3001)
    for copy in (pt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert copy.polynomial == fit.polynomial and copy.summary() == fit.summary()
        assert np.array_equal(copy(x), fit(x))
        for options in ({"kind": "prediction"}, {"derivative": 1, "simultaneous": True}):
            assert np.array_equal(copy.band(x, **options), fit.band(x, **options))


def test_a_hundred_pieces_make_a_small_file(tmp_path):
    x = np.sort(np.random.default_rng(1).uniform(0, 200, 20_000))
    y = np.sin(2 * np.pi * x) + noise(x.size, 0.1)
    fit = pt.fit(x, y, pieces=list(range(2, 200, 2)), noise="even")
    fit.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 1.5e6
    assert np.array_equal(pt.load(tmp_path / "model.json").band(x), fit.band(x))


def test_a_compacted_covariance_keeps_the_bands():
    fit = waves(100, 64, 0.1)
    x = np.linspace(0, 200, 51_201)[513:1025]
    design = np.polynomial.chebyshev.chebvander(x - 3, 64)
    errors = np.linalg.norm(np.linalg.qr(design)[0], axis=1) * fit.statistics.noise_sd
    assert_allclose(np.diff(fit.band(x), axis=0)[0], 2 * 1.96 * errors, rtol=1e-4)


def test_loading_and_predicting_need_no_compiler(tmp_path):
    mixed(extrapolate="linear").save(tmp_path / "model.json")
    script = (
        "import sys, polytame as pt; print(*pt.load(sys.argv[1])([1, 4, 6]).round(9) + 0.0,"
        "*{'numba', 'scipy'}.intersection(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.json"])
    assert printed.split() == [b"0.0", b"1.0", b"-6.0"]


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("pieces", []),
        ("joins", []),
        ("joins 0 kind", "hinge"),
        ("joins 0 window", [4.0, 5.0]),
        ("pieces 1 interval", [1.5, 3.0]),
        ("pieces 1 interval", [3.0, 1.0]),
        ("pieces 1 basis degree", 2),
        ("pieces 1 basis name", "newton"),
        ("pieces 1 basis domain", [0.0, 3.0]),
        ("pieces 0 warp", None),
        ("pieces 0 warp type", "Affine"),
        ("pieces 0 warp side", 0),
        ("pieces 0 warp origin", 0.5),
        ("spread shape", [7, 2]),
        ("spread shape", [2**40, 2**40]),
        ("spread float64", "AAAA"),
        ("diagnostics trusted_digits", [1.0] * 7),
    ],
)
def test_each_field_is_checked(place, value, tmp_path):
    mixed(0.01).save(path := tmp_path / "model.json")
    field = record = json.loads(path.read_text())["model"]
    *steps, last = [int(step) if step.isdigit() else step for step in place.split()]
    if place.startswith(("pieces", "joins")):
        field = record["function"]["inputs"][0]["factors"]["own"]["basis"]
    for key in steps:
        field = field[key]
    field[last] = value
    write_model(path, "curve", record)
    with pytest.raises(pt.InputError, match="damaged"):
        pt.load(path)


def exported(fit, **options):
    names = {}
    exec(fit.export("python", **options), names)
    return names["curve"]


@pytest.mark.parametrize("tolerance", [1e-8, 1e-2, 10])
def test_a_shortened_export_stays_within_the_tolerance_and_joined(tolerance):
    fit, x = waves(5), np.linspace(0, 10, 5001)
    curve = exported(fit, tolerance=tolerance)
    stated = float(fit.export("c", tolerance=tolerance).split("is within ")[1].split()[0])
    assert stated / 1.1 < np.abs(curve(x) - fit(x)).max() <= stated <= tolerance
    assert_allclose(curve(np.nextafter([2.0, 4.0], 9)), curve(np.array([2.0, 4.0])), atol=1e-12)
    assert "Not shortened" in step().export("c", tolerance=1e-9)


@pytest.mark.parametrize(
    ("shape", "truth"),
    [("increasing", lambda x: x * x + (x > 0.5)), ("convex", lambda x: x * x + np.abs(x - 0.3))],
)
def test_a_shortened_curve_is_proved_across_its_joins(shape, truth):
    x = np.linspace(0, 1, 300)
    point = [pt.Through(0.8, truth(0.8))]
    fit = pt.fit(x, truth(x) + noise(300, 0.005), shape=shape, constraints=point, pieces="auto")
    short, error = shortened(fit, 0.01)
    assert short.polynomial.frame.size < fit.polynomial.frame.size and short.function.certify()
    assert np.abs(short(x) - fit(x)).max() <= error <= 0.01
    assert short(0.8) == pytest.approx(truth(0.8), abs=1e-9)


def test_a_piece_in_a_logarithm_is_shortened_in_it():
    x = np.geomspace(1e-6, 1e6, 400)
    fit = pieced(x, np.log(x) ** 2, [], 20, warps=Logarithm())
    assert "from 21 coefficients to 3" in fit.export("sql", tolerance=1e-9)
    assert_allclose(exported(fit, tolerance=1e-9)(x), np.log(x) ** 2, atol=1e-9)


@pytest.mark.parametrize("name", ["sqlite", "duckdb"])
def test_many_pieces_are_looked_up_by_bisection(name):
    fit, x = waves(70, 22), np.linspace(-1, 141, 150)
    assert_allclose(exported(fit)(x), fit(x), atol=1e-12)
    assert max(len(line) - len(line.lstrip()) for line in fit.export("c").split("\n")) <= 4 * 12
    with databases.opened(name) as database:
        assert_allclose(database.evaluate(fit.export("sql"), "x", x.tolist()), fit(x), atol=1e-12)
    with pytest.raises(pt.InputError, match=r"8,192.*tolerance="):
        fit.export("excel")
