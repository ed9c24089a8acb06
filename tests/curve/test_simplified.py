"""`fit.simplified()`, and the formulas that reports print."""

import re

import numpy as np
import pytest

import polytame as pt
from polytame.io.model_file.document import write_model
from polytame.models.curve.record import record_of

X = np.linspace(0, 10, 120)
DECADES = np.geomspace(0.01, 1e4, 120)
DOSES = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30], 6)
RANDOM = np.random.default_rng


def noisy(y, sd, seed=0):
    return y + sd * RANDOM(seed).normal(size=np.shape(y))


CASES = {
    "wave": lambda: pt.fit(X, noisy(np.sin(X / 2), 0.05)),
    "far from zero": lambda: pt.fit(X + 2000, noisy(np.exp(X / 4), 0.01)),
    "tiny": lambda: pt.fit(X * 1e-9, 1e-301 * noisy(X**2, 0.5)),
    "uneven noise": lambda: pt.fit(X, noisy(np.sqrt(1 + X), 0.002 + 0.02 * X)),
    "bounded": lambda: pt.fit(X, noisy(np.exp(-X), 0.01), shape="decreasing", bounds=(0, None)),
    "through": lambda: pt.fit(X, noisy(X + X**2 / 10, 0.1), constraints=[pt.Through(0, 0)]),
    "jump": lambda: pt.fit(X, noisy(3 * (X > 4) + X / 5, 0.1), shape="increasing"),
    "corner": lambda: pt.fit(X, noisy(3 * np.abs(X - 4), 0.05), shape="convex"),
    "logarithm": lambda: pt.fit(DECADES, noisy(np.log(DECADES), 0.1)),
    "log scale": lambda: pt.fit(DECADES, noisy(np.arctan(np.log(DECADES) / 5), 0.02), log_x=True),
    "zero dose": lambda: pt.fit(
        DOSES, noisy(1 / (1 + DOSES), 0.03), log_x=True, shape="decreasing"
    ),
    "uncertain x": lambda: pt.fit(noisy(X, 0.1, 1), noisy(X**2, 0.3), sigma=0.3, sigma_x=0.1),
    "binomial": lambda: pt.fit(X, RANDOM(0).binomial(20, 0.05 + 0.09 * X), noise=pt.Binomial(20)),
    "Poisson": lambda: pt.fit(
        X, RANDOM(0).poisson(5 + X**2), noise=pt.Poisson(), shape="increasing"
    ),
    "quantile": lambda: pt.fit(X, noisy(np.sqrt(1 + X), 0.1), loss=pt.Quantile(0.9)),
    "penalised": lambda: pt.fit(X, noisy(np.cos(X / 3), 0.05), penalty=pt.Roughness()),
}


@pytest.fixture(scope="module", params=CASES)
def fit(request):
    return CASES[request.param]()


def grid_of(fit):
    ends = [piece.interval for piece in fit.pieces]
    inside = [np.linspace(low, high, 200)[1:-1] for low, high in ends]
    low, high = ends[0][0], ends[-1][1]
    return np.concatenate([*inside, np.geomspace(max(low, high / 1e6), high, 200)[1:-1]])


def terms(fit):
    return sum(piece.polynomial.degree + 1 for piece in fit.pieces)


def printed(report, x):
    """The values of the formula, read from the report's text as a person would."""
    text = str(report).split("\n\n")[1].replace("\n    ", " ").replace("^", "**")
    functions = {"ln": np.log, "exp": np.exp, "max": np.maximum, "min": np.minimum}
    values = np.full(x.size, np.nan)
    for part in text.splitlines() if " from " in text else [text]:
        names, inside = {"x": x} | functions, np.full(x.size, True)
        if found := re.match(r"x from (\S+) to (\S+): (.*)", part):
            inside, part = (x >= float(found[1])) & (x <= float(found[2])), found[3]
        for line in reversed(re.split("\n|, where ", part)):
            exec(line, names)
        values = np.where(inside, names["y"], values)
    return values


def test_by_default_it_is_short_and_within_the_standard_error(fit):
    short, x = fit.simplified(), grid_of(fit)
    lower, upper = fit.band(x)
    assert isinstance(short, pt.Fit) and terms(short) <= 11 and short.certify()
    assert short.summary().constraints == fit.summary().constraints
    assert ((lower - 1e-12 * abs(lower) <= short(x)) & (short(x) <= upper)).all()
    assert (np.abs(short(x) - fit(x)) <= 1.1 * fit.standard_error(x)).all()  # a link bends it


@pytest.mark.parametrize("share", [0.1, 0.003])
def test_a_tolerance_is_kept_and_its_error_is_stated(fit, share):
    x = grid_of(fit)
    tolerance = share * np.ptp(fit(x))
    short = fit.simplified(tolerance)
    error = np.abs(short(x) - fit(x)).max()
    assert error <= tolerance and short.certify() and terms(short) < terms(fit)
    assert (
        np.abs(printed(short.summary(), x) - fit(x)).max() <= short.summary().simplification_error
    )


def test_the_printed_formula_is_within_its_stated_error(fit):
    report, x = fit.summary(), grid_of(fit)
    stated = float(re.search(r"formula error +at most (\S+)", str(report))[1])
    assert 0.5 * stated <= np.abs(printed(report, x) - fit(x)).max() <= stated
    assert stated == report.simplified.error and len(str(report)) < 1200


def test_it_keeps_the_bands_and_saves_and_exports(fit, tmp_path):
    short, x = fit.simplified(), grid_of(fit)
    short.save(tmp_path / "short.json")
    fit.save(tmp_path / "whole.json")
    loaded, names = pt.load(tmp_path / "short.json"), {}
    assert np.array_equal(loaded(x), short(x)) and str(loaded.summary()) == str(short.summary())
    assert np.array_equal(pt.load(tmp_path / "whole.json").simplified()(x), short(x))
    np.testing.assert_allclose(loaded.band(x), fit.band(x), rtol=1e-9, atol=0)
    exec(short.export("python"), names)
    np.testing.assert_allclose(names["curve"](x), short(x), rtol=0, atol=1e-11 * np.ptp(short(x)))


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_a_polynomial_is_found_with_the_errors_of_least_squares(degree):
    y = noisy((X - 4) ** degree, 0.3)
    short, plain = pt.fit(X, y).simplified(), pt.fit(X, y, degree)
    errors = plain.standard_errors()
    assert short.degree == degree
    assert (np.abs(short.coefficients() - plain.coefficients()) < 0.5 * errors).all()
    assert short.standard_errors() == pytest.approx(errors, rel=0.15)


def test_the_default_costs_little_accuracy():
    errors = np.zeros(2)
    for seed, truth in enumerate([X, np.exp(X / 5), np.sin(X), np.log1p(X)] * 3):
        fit = pt.fit(X, noisy(truth, 0.05, seed))
        errors += [np.mean((each(X) - truth) ** 2) for each in (fit.simplified(), fit)]
    assert errors[0] < 1.1 * errors[1]


def test_pieces_give_way_to_one_polynomial_where_that_is_shorter():
    fit = pt.fit(X, noisy(X**2, 0.1), pieces=[3, 7])
    assert fit.simplified(0.5).coefficients() == pytest.approx([0, 0, 1], abs=0.1)
    assert len(CASES["jump"]().simplified(0.5).pieces) == 2


def test_its_statistics_and_inverse_are_its_own():
    y = noisy(np.sqrt(1 + X), 0.01)
    short = pt.fit(X, y, 6).simplified(0.05)
    report, found = short.summary(), short.inverse(2.5)
    assert report.method == "simplified" and report.effective_degrees == short.degree + 1 == 3
    assert report.residual_sd == pytest.approx(np.linalg.norm(y - short(X)) / np.sqrt(X.size - 3))
    assert short(found.x) == pytest.approx(2.5) and found.lower < 5.25 < found.upper


def test_statistics_that_its_rows_cannot_tell_are_the_original_s():
    fit = pt.fit(X, noisy(np.sqrt(1 + X), 0.02), 6, sigma=0.01, sigma_x=0.08)
    report = fit.simplified(0.05).summary()
    assert report.chi_squared == fit.summary().chi_squared and "those of the fit" in str(report)


@pytest.mark.parametrize("width", [1e-2, 1e-4])
def test_the_formula_holds_among_tight_clusters(width):
    x = np.add.outer([0, 1.1, 3.3, 4], np.linspace(0, width, 10)).ravel()
    fit = pt.fit(x, noisy(np.sin(x), 0.1), 7, noise="even")
    assert (np.abs(printed(fit.summary(), x) - fit(x)) <= 0.1 * fit.standard_error(x)).all()
    assert (np.abs(fit.simplified()(x) - fit(x)) <= fit.standard_error(x)).all()


def test_standard_uncertainties_count_the_formula_s_own_error():
    fit = pt.fit(X, noisy(np.sqrt(1 + X), 0.01), 6, sigma=0.01)
    line = fit.simplified(0.5)
    expected = np.hypot(fit.standard_error(X), line(X) - fit(X))
    assert line.standard_error(X) == pytest.approx(expected)
    found = line.inverse(line(X[60]), kind="confidence")
    assert found.standard_error == pytest.approx(expected[60] / line.coefficients()[1])


def test_errors_add_up_when_it_is_simplified_again():
    fit = CASES["wave"]()
    twice = fit.simplified(0.01).simplified(0.2)
    assert np.abs(twice(X) - fit(X)).max() <= twice.summary().simplification_error < 0.22


def test_a_fit_that_cannot_be_shortened_is_returned():
    fit = pt.fit(X, noisy(X, 0.1), 1)
    assert fit.simplified() is fit and fit.simplified(1e-6) is fit


def test_with_no_uncertainty_a_tolerance_is_asked_for():
    fit = pt.fit([0, 1, 2], [0, 1, 2.01], 2)
    with pytest.raises(pt.InputError, match=r"uncertainty is unknown.* tolerance"):
        fit.simplified()
    assert fit.simplified(0.01).degree == 1


def test_a_model_file_with_another_original_is_refused(tmp_path):
    record, donor = (record_of(CASES[name]().simplified()) for name in ("wave", "far from zero"))
    write_model(tmp_path / "m.json", "curve", record | {"simplification": donor["simplification"]})
    with pytest.raises(pt.InputError, match="original"):
        pt.load(tmp_path / "m.json")


def test_the_thermometer_of_the_gum(shared):
    x, y = np.loadtxt(shared / "data" / "lab" / "gum_h3.csv", delimiter=",", skiprows=1).T
    fit = pt.fit(x - 20, y, 1)
    assert "-0.1712(29)" in str(fit.summary()) and "0.00218(67)" in str(fit.summary())
    assert fit.summary().as_dict()["coefficients"] == fit.coefficients().tolist()
    assert repr(fit.coefficients().tolist()[1]) in fit.summary().formula[0]


@pytest.mark.parametrize(("offset", "degree"), [(0, 1), (0, 9), (2000, 2), (2000, 8), (1e9, 3)])
@pytest.mark.parametrize("sd", [1.0, 1e-9])
def test_a_rounded_formula_reproduces_the_curve(offset, degree, sd):
    x = X + offset
    fit = pt.fit(x, noisy((X / 5 - 1) ** degree, sd), degree, noise="even")
    reach = fit.band(x).upper - fit(x)
    assert (np.abs(printed(fit.summary(), x) - fit(x)) <= 0.03 * reach).all()
    assert len(fit.summary().rounded_formula[0]) < len(fit.summary().formula[0])


def test_exact_rows_give_round_numbers():
    assert "\ny = 1 - 0.5*x^2 + 0.1*x^3\n" in str(pt.fit(X, 1 - X**2 / 2 + X**3 / 10).summary())


def test_a_pinned_coefficient_has_no_brackets():
    assert CASES["through"]().summary().simplified.rounded_coefficients[0] == "0"


def test_a_curve_with_no_short_formula_says_so():
    report = pt.fit(X, noisy(np.sin(4 * X), 0.05)).summary()
    assert report.simplified is None and "No short formula" in str(report)


def test_select_states_the_threshold_that_it_used():
    for rows, threshold in [(8, 1 / 32), (120, 0.01)]:
        report = pt.fit(X[:rows], noisy(X[:rows] ** 2, 0.01), "select").summary()
        passing = [row["degree"] for row in report.candidates if row["p_value"] >= threshold]
        assert report.selection_threshold == threshold and report.degree == passing[0]
        assert f"at least {threshold:.3g}" in str(report)


def test_the_trusted_digits_of_a_minimax_fit_are_many_and_true():
    # The best approximation to x⁸ leaves T₈ / 128, and these rows hold its extremes.
    t = np.cos(np.pi * np.arange(81) / 80)
    x, best = 500 * (t + 1), np.polynomial.Chebyshev.basis(8).convert(kind=np.polynomial.Polynomial)
    best = (np.polynomial.Polynomial([0] * 8 + [1e-4]) - 1e-4 * best / 128) + [1, 1]
    truth = best(np.polynomial.Polynomial([-1, 1 / 500])).coef[:7]
    fit = pt.fit(x, 1e-4 * t**8 + 1 + t, 6, loss="minimax")
    correct = -np.log10(np.abs(fit.coefficients() / truth - 1) + 1e-16)
    assert (fit.trusted_digits() <= correct).all() and fit.trusted_digits().min() > 5
    assert "trusted" not in str(fit.summary())


def test_the_plot_carries_the_formula(tmp_path):
    fit = pt.fit(X, noisy(2 - X**2, 0.1))
    caption = fit.plot(path=tmp_path / "fit.svg").get_suptitle()
    plain = caption.replace("·", "*").replace("²", "^2").replace("−", "-")
    short = fit.summary().simplified
    assert plain == f"{short.rounded_formula[0]}, within {short.error:g} of the fit"
    assert not fit.plot(path=tmp_path / "slope.svg", derivative=1).get_suptitle()
