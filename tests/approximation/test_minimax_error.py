import math

import numpy as np
import pytest
from mpmath import mp
from remez import least_error

import polytame as pt

TARGET = 1e-4

# Each function takes its library, NumPy or mpmath.
CASES = {
    "exp": (lambda m, x: m.exp(x), (0, 1), 6, {}),
    "relative": (lambda m, x: m.exp(x), (-3, 5), 7, {"relative": True}),
    "negative": (lambda m, x: -m.sqrt(x), (0.01, 1), 5, {"relative": True}),
    "even": (lambda m, x: m.cos(x), (-2, 2), 4, {}),
    "odd": (lambda m, x: m.sin(x), (-3, 3), 5, {}),
    "runge": (lambda m, x: 1 / (1 + 25 * x * x), (-1, 1), 10, {}),
    "kink": (lambda m, x: abs(x - 0.3), (-1, 1), 7, {"marks": [0.3]}),
    "steep end": (lambda m, x: m.sqrt(x), (0, 1), 6, {}),
    "cusp": (lambda m, x: abs(x - 0.3) ** 0.25, (0, 1), 4, {"marks": [0.3]}),
    "far": (lambda m, x: m.sin(x), (1e9, 1e9 + 2), 6, {}),
    "bump": (
        lambda m, x: m.exp(x) + 0.01 * m.exp(-(((x - 0.4321) / 1e-4) ** 2)),
        (0, 1),
        3,
        {"marks": 0.4321 + 5e-5 * np.arange(-12, 13)},
    ),
}


def dense_error(fit, f, relative=False, marks=()):
    x = np.r_[np.linspace(*fit.domain, 100_004), marks]
    return np.abs((fit(x) - f(x)) / (f(x) if relative else 1)).max()


@pytest.mark.parametrize("name", CASES)
def test_the_error_is_that_of_a_precise_remez_and_is_truly_stated(name):
    f, domain, degree, options = CASES[name]
    fit = pt.approximate(lambda x: f(np, x), domain, degree, relative="relative" in options)
    least = least_error(lambda x: f(mp, x), domain, range(degree + 1), **options)
    assert fit.worst_error == pytest.approx(least, rel=TARGET)
    measured = dense_error(fit, lambda x: f(np, x), **options)
    assert least * (1 - TARGET) <= measured <= fit.worst_error * (1 + 1e-7)


@pytest.mark.parametrize("degree", [0, 1, 7, 30])
def test_closed_forms(degree):
    power = pt.approximate(lambda x: x ** (degree + 1), (-1, 1), degree)
    assert power.worst_error == pytest.approx(2.0**-degree, rel=TARGET)
    a = 1.1  # Chebyshev's own example
    least = (a - math.sqrt(a * a - 1)) ** degree / (a * a - 1)
    fit = pt.approximate(lambda x: 1 / (x - a), (-1, 1), degree)
    assert fit.worst_error == pytest.approx(least, rel=TARGET)


def test_a_high_degree_nears_bernsteins_constant():
    assert 200 * pt.approximate(abs, (-1, 1), 200).worst_error == pytest.approx(
        0.280169, rel=TARGET
    )


def test_symmetry_is_kept_exactly():
    for f, absent in ((np.cos, 1), (np.sin, 0), (abs, 1), (np.arctan, 0)):
        for degree in (4, 5, 9):
            assert not pt.approximate(f, (-2, 2), degree).coefficients()[absent::2].any()


def test_more_peaks_than_terms_and_jumps():
    assert pt.approximate(lambda x: np.sin(99 * x), (0, 1), 9).worst_error == pytest.approx(1)
    assert pt.approximate(lambda x: x > 0.3, (0, 1), 5).worst_error == pytest.approx(0.5)


@pytest.mark.parametrize("domain", [(-1.5, 1.5), (0, 1.5), (-1.5, 0), (-0.4, 1.5), (1e-12, 1.5)])
def test_terms_remove_the_zero_of_sin(domain):
    fit = pt.approximate(np.sin, domain, relative=True, terms=[1, 3, 5, 7])
    assert fit.worst_error == pytest.approx(SINE, rel=TARGET)
    assert not fit.coefficients()[::2].any()
    x = np.geomspace(1e-200, 1.5, 999) * np.sign(sum(domain) or 1)
    exec(fit.export("python"), names := {})
    for values in (fit(x), np.array([names["curve"](each) for each in x.tolist()])):
        assert np.abs(values / np.sin(x) - 1).max() <= fit.worst_error * (1 + 1e-7)


SINE = least_error(mp.sin, (1e-9, 1.5), [1, 3, 5, 7], relative=True)


def test_terms_where_the_error_need_not_alternate():
    fit = pt.approximate(np.cos, (-1, 2), terms=[0, 2, 4])
    assert fit.worst_error == pytest.approx(least_error(mp.cos, (0, 2), [0, 2, 4]), rel=TARGET)
    # No odd polynomial can touch the even part.
    odd = pt.approximate(np.exp, (-1, 1), terms=[1, 3])
    assert odd.worst_error == pytest.approx(math.cosh(1), rel=TARGET)


@pytest.mark.parametrize("seed", range(8))
def test_random_functions_equioscillate(seed):
    """By de la Vallée Poussin's theorem, that proves the error to be least."""
    random = np.random.default_rng(seed)
    (a, b, c), degree = random.uniform(0.2, 3, 3), int(random.integers(0, 25))

    def f(x):
        return np.sin(3 * a * x) + np.abs(x - b / 4) ** c

    fit, x = pt.approximate(f, (0, 1), degree), np.sort(np.r_[np.linspace(0, 1, 200_001), b / 4])
    errors = f(x) - fit(x)
    signs = np.sign(errors[np.abs(errors) > fit.worst_error * (1 - TARGET)])
    assert np.count_nonzero(np.diff(signs)) >= degree + 1
    assert np.abs(errors).max() <= fit.worst_error * (1 + 1e-7)


@pytest.mark.parametrize("scale", [1e-290, 1e290])
def test_units_do_not_matter(scale):
    for options in ({"degree": 4}, {"terms": [0, 1, 3]}):
        fit = pt.approximate(lambda x: scale * np.exp(x / scale), (0, scale), **options)
        plain = pt.approximate(np.exp, (0, 1), **options)
        assert fit.worst_error / scale == pytest.approx(plain.worst_error)


def test_functions_of_one_float():
    expected = pt.approximate(np.exp, (0, 1), 3).worst_error
    for f in (math.exp, lambda x: mp.exp(x) if x else 1):
        assert pt.approximate(f, (0, 1), 3).worst_error == pytest.approx(expected)
    assert pt.approximate(lambda x: max(x, 0), (-1, 1), 2).worst_error == pytest.approx(1 / 16)
    assert pt.approximate(lambda x: 0, (0, 1), tolerance=1e-300).worst_error == 0


@pytest.mark.parametrize(
    ("f", "tolerance"), [(np.exp, 1e-7), (np.exp, 1e-14), (np.cos, 1e-6), (abs, 0.01), (abs, 9)]
)
def test_the_lowest_degree(f, tolerance):
    fit = pt.approximate(f, (-1, 1), tolerance=tolerance)
    assert dense_error(fit, f) <= tolerance
    assert not fit.degree or pt.approximate(f, (-1, 1), fit.degree - 1).worst_error > tolerance


def test_the_fewest_terms():
    fit = pt.approximate(np.sin, (0, 1.5), None, 1.01 * SINE, True, terms=range(1, 20, 2))
    assert fit.summary().terms == [1, 3, 5, 7]


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_the_fewest_pieces_of_a_power(degree):
    """On a width h, the next power's error is 2·(h/4)^(degree + 1) wherever that lies."""
    for count, slack in ((7, 1.005), (8, 0.995)):
        tolerance = 2 * (1 / 28) ** (degree + 1) * slack
        fit = pt.approximate(lambda x: x ** (degree + 1), (0, 1), degree, tolerance)
        assert len(fit.pieces) == count
        assert fit.worst_error == pytest.approx(2 * (0.25 / count) ** (degree + 1), rel=0.01)


@pytest.mark.parametrize(
    ("f", "domain", "degree", "relative", "count"),
    [
        (lambda x: abs(x - 0.3), (0, 1), 1, False, 2),
        (np.floor, (0.5, 3.5), 0, False, 4),
        (np.floor, (0, 3), 1, False, 4),
        (lambda x: x >= 0, (-1, 2), 2, False, 2),
        (np.sqrt, (0, 1), 3, False, None),
        (np.cbrt, (-1, 1), 5, False, None),
        (np.exp, (0, 100), 8, True, None),
        (np.sin, (1e9, 1e9 + 9), 4, False, None),
    ],
)
def test_pieces_meet_the_tolerance_on_both_sides_of_each_join(f, domain, degree, relative, count):
    fit = pt.approximate(f, domain, degree, 1e-5, relative)
    joins = fit.polynomial.breakpoints
    measured = dense_error(fit, f, relative, np.r_[joins, np.nextafter(joins, np.inf)])
    assert measured <= fit.worst_error * (1 + 1e-6) + 1e-15 and fit.worst_error <= 1e-5
    assert count in (None, len(fit.pieces))
