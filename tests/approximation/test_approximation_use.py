import math
import pickle

import numpy as np
import pytest

import polytame as pt


@pytest.mark.parametrize(
    ("f", "domain", "options", "message"),
    [
        (np.tan, (0, 2), {}, "pole at x = 1.570796326794"),
        (np.tan, (0, np.pi / 2), {}, "pole at x = 1.570796326794"),
        (lambda x: np.log(abs(x * x - 2)), (0, 2), {}, "pole at x = 1.41421356237"),
        (lambda x: np.exp(x) + 1e-12 / (x * x - 2), (0, 2), {}, "pole at x = 1.41421356237"),
        (lambda x: 1 / x, (-1, 2), {}, r"at x = 0\b"),
        (lambda x: 1 / (x - 0.3), (-1, 2), {}, r"infinite at x = 0.3\b"),
        (np.log, (0, 1), {}, r"infinite at x = 0\b"),
        (np.arcsin, (0, 2), {}, "NaN at x = 1.000.* as far as 2"),
        (math.sqrt, (-1, 0), {}, r"no value at x = -1 \(math domain error"),
        (lambda x: (x + 0j) ** 0.5, (-1, 0), {}, "not real at x = -1"),
        (lambda x: None, (0, 1), {}, "one number, but gave None"),
        (np.sin, (-1, 2), {"relative": True}, "zero at x = 0, .*terms"),
        (np.sin, (1, 4), {"relative": True}, "zero at x = 3.14159265358979"),
        (lambda x: (x * x - 2) ** 2, (1, 4), {"relative": True}, "zero at x = 1.41421356237"),
        (np.sin, (0, 4), {"relative": True, "terms": [1, 3]}, "zero at x = 3.14159"),
        (np.cos, (-1, 1), {"relative": True, "terms": [1, 3]}, r"vanishes like x\^1"),
        (np.exp, (0, 1), {"degree": None, "tolerance": 1e-18}, "float64"),
        (np.exp, (0, 1), {"degree": None, "tolerance": 4e-16}, "float64"),
        (np.exp, (0, 1), {"tolerance": 4e-16}, "float64"),
        (np.exp, (0, 60), {"degree": None, "tolerance": 1e-6, "relative": True}, "pieces do"),
        (abs, (-1, 1), {"degree": None, "tolerance": 1e-6}, "by degree 200.* 0.0014.*pieces"),
        (np.sin, (0, 1), {"degree": None, "tolerance": 1e-9, "terms": [1, 3]}, "add terms"),
        (np.exp, (0, 1), {"degree": 0, "tolerance": 1e-9}, "4,096 pieces"),
        (np.sign, (-1, 1), {"tolerance": 1e-3}, "one float to the next"),
        (np.exp, (0, 1), {"degree": None}, "Give a degree"),
        (np.exp, (0, 1), {"degree": 201}, "limit of 200"),
        (np.exp, (0, 1), {"tolerance": 0}, "above 0"),
        (np.exp, (0, 1), {"terms": [1, 5]}, "goes past"),
        (np.exp, (0, 1), {"terms": [1, 3], "tolerance": 0.1}, "one polynomial"),
        (np.exp, (0, 1), {"relative": "no"}, "True or False"),
        (np.exp, (1, 0), {}, "low < high"),
        ("exp(x)", (0, 1), {}, "must be a function"),
    ],
)
def test_refusals(f, domain, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.approximate(f, domain, **{"degree": 3} | options)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.tanh(1e12 * (x - 0.3)),
        lambda x: 1 / (1 + (1e9 * (x - 0.3)) ** 2),
        lambda x: 1 - abs(x - 0.3) ** 0.1,
        lambda x: np.log(x + 1e-30),
        lambda x: np.exp(np.float32(x)),
        lambda x: (x + 1e8) - 1e8,
    ],
)
def test_steep_and_noisy_functions_have_no_pole(f):
    fit, x = pt.approximate(f, (0, 1), 2), np.r_[0.3, np.linspace(0, 1, 999)]
    assert np.abs(fit(x) - f(x)).max() <= fit.worst_error * 1.001


@pytest.fixture(
    scope="module",
    params=[{"degree": 5}, {"degree": 2, "tolerance": 1e-4}, {"terms": [2, 4], "relative": True}],
)
def fit(request):
    return pt.approximate(lambda x: np.sin(x) ** 2, (0, 1), **request.param)


def test_it_is_a_fit_that_saves_and_exports(fit, tmp_path):
    fit.save(tmp_path / "model.json")
    x = np.linspace(-0.5, 1.5, 101)
    for copy in (pt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert isinstance(copy, pt.Fit) and np.array_equal(copy(x), fit(x))
        assert copy.summary() == fit.summary()
    assert fit.summary().as_dict()["worst_error"] == fit.worst_error
    for tolerance in (None,) if fit.accuracy.relative else (None, 0.01):
        exec(fit.export("python", tolerance=tolerance), names := {})
        inside = [names["curve"](each) for each in x[25:75]]
        assert inside == pytest.approx(fit(x[25:75]), abs=tolerance or 1e-14)
    assert all(fit.export(language) for language in ("c", "sql", "excel", "latex"))


def test_source_states_the_error(fit):
    assert fit.summary().stated_error in fit.export("c")


def test_an_error_that_is_all_rounding_is_owned_up_to():
    with pytest.warns(pt.PolytameWarning, match="pieces"):
        fit = pt.approximate(np.exp, (0, 25), 40, relative=True)
    x = np.linspace(0, 25, 200_001)
    assert np.abs(fit(x) / np.exp(x) - 1).max() <= fit.worst_error


def test_statistics_do_not_apply(fit):
    names = "band standard_error standard_errors covariance inverse residuals detection_limits"
    for name in [*names.split(), "trusted_digits", "simplified", "noise"]:
        with pytest.raises(pt.InputError, match="not apply to an approximation"):
            getattr(fit, name)(0.5)


def test_the_plot_and_page_show_the_error(tmp_path):
    fit = pt.approximate(np.exp, (0, 1), 3, name="<exp>")
    x, errors = fit.plot(path=tmp_path / "error.png").axes[1].lines[0].get_data()
    assert errors == pytest.approx(fit(x) - np.exp(x))
    assert np.abs(errors).max() == pytest.approx(fit.worst_error)
    fit.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "0.000544792 (absolute)" in page and "<exp>" not in page


def test_a_formula_keeps_to_the_stated_error():
    fit = pt.approximate(np.sin, (20, 21), tolerance=1e-7)
    first, *mapping = fit.summary().formula
    names = {"x": (x := np.linspace(20, 21, 999))}
    exec("\n".join([*mapping, first]).replace("^", "**"), names)
    assert np.abs(names["y"] - np.sin(x)).max() <= fit.worst_error * 1.001
    with pytest.warns(pt.PolytameWarning):
        fit.coefficients()
