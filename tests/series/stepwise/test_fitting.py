"""Both methods against rational arithmetic and against their known limits."""

import decimal
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
from oracles import rational_fit

import polytame as pt

RNG = np.random.default_rng(0)
DESIGNS = {
    "even": np.linspace(-1, 1, 40),
    "offset": 1000 + RNG.uniform(0, 10, 40),
    "tiny": RNG.uniform(-1e-20, 2e-20, 40),
    "clusters": np.repeat([0.0, 1.0], 20) + RNG.normal(0, 1e-5, 40),
    "outlier": np.r_[RNG.uniform(0, 1, 39), 1e4],
}
POWERS = [lambda x: 1, lambda x: x, lambda x: x**2, lambda x: x**3]


def fraction(number):
    sign, mantissa, exponent, _ = number._mpf_
    return (-1) ** sign * int(mantissa) * Fraction(2) ** exponent


def narrow_exp(half_width="1e-10", count=201, digits=100):
    with mpmath.workdps(digits):
        x = [mpmath.mpf(half_width) * (2 * k + 1 - count) / count for k in range(count)]
        return x, [mpmath.exp(point) for point in x]


def one_pass_by_rows(x, y, size, sweeps, low=-math.inf, high=math.inf):
    x, residual = (np.array([Fraction(value) for value in column]) for column in (x, y))
    coefficients, history, errors = [Fraction(0)] * size, [], []
    for k in list(range(size)) * sweeps:
        value = coefficients[k] + residual @ x**k / (x**k @ x**k)
        value = Fraction(min(max(value, low), high))
        residual, coefficients[k] = residual - (value - coefficients[k]) * x**k, value
        history.append([float(each) for each in coefficients])
        errors.append(math.sqrt(residual @ residual / len(x)))
    return history, errors


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("name", DESIGNS)
def test_orthogonal_is_the_joint_fit_at_every_step(name, digits):
    x, rng = DESIGNS[name], np.random.default_rng(1)
    y, weights = rng.normal(size=x.size), rng.uniform(0.1, 900, x.size)
    steps = pt.stepwise(x, y, 6, digits=digits, weights=weights)
    for k in range(7):
        truth, fitted = rational_fit(x, y, range(k + 1), weights)
        np.testing.assert_allclose(steps.history[k].astype(float), np.pad(truth, (0, 6 - k)), 1e-14)
        error = math.sqrt(np.average((y - fitted) ** 2, weights=weights))
        assert float(steps.errors[k]) == pytest.approx(error, rel=1e-13)
    np.testing.assert_allclose(steps(x).astype(float), fitted, atol=1e-11)


def test_every_digit_asked_for_is_right():
    x = [10**12 + Fraction(k, 7) for k in range(12)]
    y = [Fraction(1, k + 3) for k in range(12)]
    design = flint.fmpq_mat([[flint.fmpq(*(v**k).as_integer_ratio()) for k in range(9)] for v in x])
    values = flint.fmpq_mat([[flint.fmpq(*v.as_integer_ratio())] for v in y])
    truth = (design.transpose() * design).solve(design.transpose() * values).entries()
    for found, true in zip(pt.stepwise(x, y, 8, digits=80).coefficients, truth, strict=True):
        assert abs(fraction(found) / Fraction(int(true.p), int(true.q)) - 1) < 1e-80


def test_precision_rises_for_points_that_nearly_coincide():
    x = [0, Fraction(1, 10**90), Fraction(2, 10**90), 1]
    steps = pt.stepwise(x, [0, 1, 0, 0], 3, digits=20)
    assert float(steps.coefficients[3]) == pytest.approx(1e180, rel=1e-15)


@pytest.mark.parametrize("functions", [None, POWERS])
@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("bounds", [(-math.inf, math.inf), (0.25, 1.125)])
def test_one_pass_is_the_classical_formula(bounds, digits, functions):
    x = np.arange(-3, 9) / 8
    steps = pt.stepwise(
        x, np.exp(x), 3, "one-pass", digits, sweeps=3, bounds=bounds, functions=functions
    )
    history, errors = one_pass_by_rows(x, np.exp(x), 4, 3, *bounds)
    np.testing.assert_allclose(steps.history.astype(float), history, 1e-12)
    np.testing.assert_allclose(steps.errors.astype(float), errors, 1e-12)


def test_sweeps_converge_to_the_bounded_optimum():
    from scipy.optimize import lsq_linear

    x = np.linspace(-1, 1, 50)
    y, high = np.exp(2 * x), [np.inf, 1.5, np.inf, 9]
    best = lsq_linear(np.vander(x, 4, True), y, (0, high), "bvls").x
    steps = pt.stepwise(x, y, 3, "one-pass", sweeps=200, bounds=(0, [None, 1.5, None, 9]))
    np.testing.assert_allclose(steps.coefficients, best, 1e-12)
    assert len(repr(steps).splitlines()) < 12


def test_one_pass_misses_the_taylor_coefficients():
    misses = []
    for count in (201, 2001):
        a = pt.stepwise(*narrow_exp(count=count), 4, "one-pass", 100).coefficients.astype(float)
        misses.append(abs(a / [1, 1, 2 / 9, 2 / 75, 2 / 35 * 1e20] - 1).max())
    assert misses[1] < min(1e-5, misses[0] / 50)


def test_orthogonal_finds_the_taylor_coefficients():
    steps = pt.stepwise(*narrow_exp(), 12, digits=100, stop_early=True)
    assert steps.stop in (8, 9)  # x⁹/9! is the last term above the data's rounding
    for k, value in enumerate(steps.coefficients[:9]):
        assert abs(fraction(value) * math.factorial(k) - 1) < 10.0 ** -(93 - 10 * k - k // 2 * 1.5)


def test_data_may_have_more_digits_than_the_result():
    steps = pt.stepwise(*narrow_exp(count=30, digits=300), 20, digits=18)
    for k, value in enumerate(steps.coefficients):
        assert abs(fraction(value) * math.factorial(k) - 1) < 1e-18


def test_a_million_floats_give_eight_coefficients():
    x = np.linspace(-1, 1, 10**6)
    steps = pt.stepwise(x, np.exp(x), 20, stop_early=True)
    np.testing.assert_allclose(steps.coefficients[:8], 1 / np.cumprod([1, *range(1, 8)]), 1e-8)


@pytest.mark.parametrize("digits", [None, 40])
def test_functions(digits):
    library = mpmath if digits else math
    with mpmath.workdps(40):
        x = [mpmath.mpf(k) / 7 for k in range(30)]
        y = [2 + 3 * mpmath.sin(v) - mpmath.exp(v) / 4 for v in x]
        expected = 2 + 3 * mpmath.sin(5) - mpmath.exp(5) / 4
    functions = [lambda x: 1.0, library.sin, library.exp, library.cos]
    steps = pt.stepwise(x, y, functions=functions, digits=digits)
    tolerance = 1e-38 if digits else 1e-13
    assert abs(steps.coefficients - [2, 3, -0.25, 0]).max() < tolerance
    assert abs(steps(5) - expected) < 100 * tolerance


def test_functions_over_many_blocks_with_gaps():
    x = np.linspace(-1, 2, 40_000)
    y, sigma = np.where(x < 0.3, np.nan, np.cos(9 * x)), 2 + x
    options = {"sigma": sigma, "missing": "drop"}
    by_functions = pt.stepwise(x, y, functions=POWERS, **options)
    by_powers = pt.stepwise(x, y, 3, **options)
    np.testing.assert_allclose(by_functions.history, by_powers.history, 1e-11)
    np.testing.assert_allclose(by_functions.errors, by_powers.errors, 1e-12)


def test_stopping_rule_looks_past_idle_steps():
    x, stops = np.linspace(-1, 1, 200), []
    for seed in range(40):
        y = x**5 - x + np.random.default_rng(seed).normal(0, 0.01, x.size)
        stops.append(pt.stepwise(x, y, 10).stop)
    assert min(stops) == 5 and stops.count(5) >= 37
    early = pt.stepwise(x, y, 10, stop_early=True)
    assert early.history.shape == (early.stop + 1,) * 2
    np.testing.assert_allclose(early(x), pt.fit(x, y, early.stop)(x), atol=1e-14)


@pytest.mark.parametrize("method", ["orthogonal", "one-pass"])
@pytest.mark.parametrize("digits", [None, 25])
@pytest.mark.parametrize("level", [0.0, 3.0, 1e-200, 1e200])
def test_constant_y(level, digits, method):
    steps = pt.stepwise([1, 2, 4, 7, 9], [level] * 5, 2, method, digits)
    assert steps.coefficients.astype(float).tolist() == [level, 0, 0]
    assert steps.stop == 0 and steps.errors.max() <= 1e-20 * level


@pytest.mark.parametrize("digits", [None, 25])
def test_shapes_masks_and_pickling(digits):
    y = np.ma.masked_array([1, 4, 99, 10, 0, 16], [0, 0, 1, 0, 0, 0])
    steps = pt.stepwise(range(6), y, 1, digits=digits, weights=[1, 1, 1, 1, 0, 1])
    assert (
        float(steps(2)) == pytest.approx(7) and np.shape(steps(2)) == () and steps([]).shape == (0,)
    )
    np.testing.assert_allclose(steps([[0, 1], [2, 3]]).astype(float), [[1, 4], [7, 10]])
    assert steps(y).mask.tolist() == y.mask.tolist()
    thirds = pt.stepwise([0, 3], [0, 1], 1, digits=digits)
    slope = thirds.coefficients[1]
    assert pickle.loads(pickle.dumps(thirds)).coefficients[1] == slope
    with pytest.raises(pt.InputError, match="position 1"):
        steps([0, np.nan])


def test_dates():
    days = np.arange("2024-01-01", "2024-01-06", dtype="M8[D]")
    assert pt.stepwise(days, [1, 3, 5, 7, 9], 1)("2024-01-11") == pytest.approx(21)


def test_warns_when_float_coefficients_lose_the_curve():
    x = 1e6 + np.arange(20.0)
    steps = pt.stepwise(x, np.sin(x / 5), 6)
    np.testing.assert_allclose(steps(x), pt.fit(x, np.sin(x / 5), 6)(x), atol=1e-14)
    with pytest.warns(pt.PolytameWarning, match="hold only about"):
        _ = steps.coefficients


def test_threads_leave_every_precision_alone():
    def slope(digits):
        with decimal.localcontext(prec=3, traps=[decimal.Inexact, decimal.FloatOperation]):
            steps = pt.stepwise(range(1, 60), [1] * 59, functions=[mpmath.sqrt], digits=digits)
            assert repr(steps) and steps.band(1) and steps.intervals()
            return steps.coefficients[0]

    before, asked = (mpmath.mp.prec, flint.ctx.prec), [20, 200, 50, 100] * 3
    with ThreadPoolExecutor(4) as pool:
        slopes = list(pool.map(slope, asked))
    assert (mpmath.mp.prec, flint.ctx.prec) == before
    with mpmath.workdps(220):
        truth = sum(map(mpmath.sqrt, range(60))) / sum(range(60))
        assert all(abs(s / truth - 1) < 10.0**-d for s, d in zip(slopes, asked, strict=True))


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [1, 2]}, "x has 4 values but y has 2"),
        ({"y": [1, 2, np.nan, 4]}, "y is NaN in row 2"),
        ({"y": [1, 2, "a", 4]}, "real numbers"),
        ({"x": [], "y": []}, "empty"),
        ({"x": [1, 1, 2, 2]}, "needs 3 distinct x values"),
        ({"x": [1, 1, 1, 1]}, "needs 3 distinct x values"),
        ({"weights": [1, -1, 1, 1]}, "cannot be negative"),
        ({"degree": None}, "needs a degree"),
        ({"degree": 101}, "limit of 100"),
        ({"digits": 10**6}, "limit of 1,000"),
        ({"digits": 0}, "at least 1"),
        ({"method": "nested"}, "method must be"),
        ({"sweeps": 2}, "one-pass"),
        ({"method": "one-pass", "sweeps": 10**6}, "limit"),
        ({"method": "one-pass", "bounds": (1, 0)}, "contradicts"),
        ({"method": "one-pass", "bounds": ([0, 0], 1)}, "3 numbers"),
        ({"method": "one-pass", "bounds": (np.nan, 1)}, "finite"),
        ({"functions": POWERS}, "needs 3 functions"),
        ({"functions": np.sin}, "list of functions"),
        ({"functions": [*POWERS[:2], lambda x: 3 * x - 1000]}, r"functions\[2\] is zero or a"),
        ({"functions": [*POWERS[:2], lambda x: 1 / x]}, "finite at every x"),
    ],
)
def test_bad_input(change, message, digits):
    given = {"x": [0, 1, 2, 3], "y": [1, 2, 4, 8], "degree": 2, "digits": digits}
    with pytest.raises(pt.InputError, match=message):
        pt.stepwise(**given | change)


@pytest.mark.parametrize(
    ("function", "digits", "message"),
    [
        (math.sin, 30, "only 16 digits"),
        (np.sin, 30, "mpmath.sin"),
        (lambda x: x - x.mean(), None, "depends on the others"),
    ],
)
def test_functions_that_would_mislead_are_refused(function, digits, message):
    with pytest.raises(pt.InputError, match=message):
        pt.stepwise([1, 2, 3], [1, 2, 4], functions=[function], digits=digits)


def test_work_that_would_take_minutes_is_refused():
    x = np.linspace(0, 1, 300)
    for shift, digits in [(1e9, None), (0, 1000)]:
        with pytest.raises(pt.InputError, match="takes too long"):
            pt.stepwise(x + shift, x, 100, digits=digits)
