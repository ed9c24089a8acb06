import cmath
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest

import polytame as pt


def exp_series(order, rate=1):
    return [Fraction(rate) ** k / math.factorial(k) for k in range(order + 1)]


def exact(value):
    return Fraction(*value.as_integer_ratio())


def check(series, truth, digits):
    """Every error is covered, and every non-zero coefficient has the digits."""
    for value, error, true in zip(series.coefficients, series.errors, truth, strict=True):
        miss = abs(exact(value) - Fraction(true))
        assert miss <= exact(error)
        assert miss <= abs(Fraction(true)) / 10**digits


SINC = [1, 0, Fraction(-1, 6), 0, Fraction(1, 120)]
COS_SQRT = [Fraction((-1) ** k, math.factorial(2 * k)) for k in range(4)]
RUNGE = [0 if k % 2 else (-25) ** (k // 2) for k in range(20)]


def log_series(at, order):
    return [math.log(at)] + [-(Fraction(-at) ** -k) / k for k in range(1, order + 1)]


@pytest.mark.parametrize(
    ("f", "at", "truth", "digits"),
    [
        (math.exp, 0, exp_series(8), 8),
        (cmath.exp, 0, exp_series(19), 14),
        (np.exp, 0, exp_series(100), 12),
        (mpmath.exp, 0, exp_series(30), 15),
        (lambda x: np.exp(x[:]), 0, exp_series(19), 14),
        (lambda x: np.exp(np.real(x)), 0, exp_series(8), 8),
        (lambda x: math.exp(np.add(x, 0)), 0, exp_series(8), 8),
        (lambda x: (mpmath.exp(x) + math.exp(x)) / 2, 0, exp_series(8), 8),
        (lambda x: np.exp(np.float32(x)), 0, exp_series(3), 3),
        (lambda x: math.exp(1000 * x), 0, exp_series(8, 1000), 7),
        (lambda x: math.exp(x / 1e6), 0, exp_series(8, Fraction(1, 10**6)), 7),
        (lambda x: math.exp(x - 1e6), 1e6, exp_series(8), 7),
        (lambda x: 1e300 * math.exp(x), 0, [exact(1e300) * c for c in exp_series(4)], 9),
        (lambda x: 1 / (1 + 25 * x * x), 0, RUNGE, 12),
        (math.log, 1e-30, log_series(1e-30, 4), 6),
        (np.log, 1e40, log_series(1e40, 4), 10),
        (lambda x: math.cos(math.sqrt(x)), 0, COS_SQRT, 7),
        (lambda x: np.cos(np.sqrt(np.real(-x))), 0, [abs(c) for c in COS_SQRT], 7),
        (lambda x: math.sin(x) / x, 0, SINC, 11),
        (lambda x: (x - math.sin(x)) / x**3, 0, [Fraction(1, 6), 0, Fraction(-1, 120)], 9),
        (lambda x: (1 - math.cos(x)) / x if x else 0, 0, [0, 0.5, 0, Fraction(-1, 24)], 11),
        (lambda x: x**3 - 2 * x, 2, [4, 10, 6, 1, 0, 0], 13),
        (lambda x: x**20, 0, [0] * 20 + [1], 12),
        (lambda x: abs(x) ** 2, 0, [0, 0, 1, 0], 13),
        (abs, -1e-9, [1e-9, -1, 0], 12),
        (lambda x: 0, 5, [0, 0], 15),
        (lambda x: 2.5, 5, [2.5, 0], 15),
    ],
)
def test_float64(f, at, truth, digits):
    series = pt.taylor(f, at, len(truth) - 1)
    assert series.coefficients.dtype == series.errors.dtype == np.float64
    check(series, truth, digits)


@pytest.mark.parametrize("method", ["joint", "nested"])
@pytest.mark.parametrize(
    ("f", "at", "truth"),
    [
        (mpmath.exp, 0, exp_series(12)),
        (mpmath.exp, 0, [1]),
        (lambda x: mpmath.exp(x / 10**30), 0, exp_series(8, Fraction(1, 10**30))),
        (lambda x: mpmath.exp(x * 10**30), 0, exp_series(8, 10**30)),
        (lambda x: mpmath.exp(x - 10**40), 10**40, exp_series(5)),
        (lambda x: 1 / (1 + 25 * x * x), 0, RUNGE),
        (lambda x: 1 / x, "0.1", [10, -100, 1000]),
        (lambda x: 1 / x, Decimal("1e-200"), [10**200, -(10**400)]),
        (lambda x: 1 / x, Fraction(1, 3), [3, -9, 27]),
        (mpmath.sin, mpmath.pi, [0, -1, 0, Fraction(1, 6)]),
        (lambda x: mpmath.sin(x) / x, 0, SINC),
        (lambda x: mpmath.cos(math.sqrt(x) * 0 + mpmath.sqrt(x)), 0, COS_SQRT),
        (lambda x: x**3 - 2 * x, 2, [4, 10, 6, 1, 0, 0]),
        (lambda x: x**20, 0, [0] * 6),
        (lambda x: 2.5, 0, [2.5, 0]),
    ],
)
def test_digits(f, at, truth, method):
    check(pt.taylor(f, at, len(truth) - 1, digits=40, method=method), truth, 40)


def test_order_60_to_100_digits():
    check(pt.taylor(mpmath.exp, 0, 60, digits=100), exp_series(60), 100)


def test_nested_in_float64():
    check(pt.taylor(math.exp, 0, 3, method="nested"), exp_series(3), 3)


@pytest.mark.parametrize("convert", [float, complex])
def test_errors_cover_random_poles(rng, convert):
    for _ in range(15):
        pole, weight = 10 ** rng.uniform(-3, 1), 10 ** rng.uniform(-9, 0)
        series = pt.taylor(lambda x, p=pole, w=weight: 1 + w / (p - convert(x)), 0, 12)
        truth = [(k == 0) + exact(weight) / exact(pole) ** (k + 1) for k in range(13)]
        check(series, truth, -1)


@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("order", [1, 6])
@pytest.mark.parametrize(
    "f",
    [
        abs,
        lambda x: abs(x) ** 3,
        lambda x: 1 / (2 - x) + abs(x) ** 3,
        lambda x: 1 / (2 - x) + abs(x) ** 2.5,
        lambda x: 1 + x * abs(x),
        lambda x: 1 + abs(x) ** 7,
        lambda x: 1 + x + abs(x) / 10**8,
        lambda x: x**0.5,
        lambda x: 1 + x**1.5,
        lambda x: 1 / x,
        lambda x: 1 + 1e-8 / x,
        lambda x: x + (x.real > 0),
    ],
)
def test_no_series(f, order, digits):
    with pytest.raises(pt.InputError, match="No Taylor series"):
        pt.taylor(f, 0, order, digits)


@pytest.mark.parametrize(
    "f",
    [
        math.exp,
        cmath.exp,
        np.exp,
        lambda x: mpmath.mpf(math.cos(x)),
        lambda x: x + math.exp(x),
        lambda x: mpmath.exp(float(x)),
        lambda x: mpmath.exp(x) + math.sin(x) / 1000,
    ],
)
@pytest.mark.parametrize("at", [0, 1.5])
def test_hidden_float64_is_refused(f, at):
    with pytest.raises(pt.InputError, match="More digits were asked for"):
        pt.taylor(f, at, 4, digits=30)


def test_precision_is_left_alone_even_on_failure():
    def interrupted(x):
        raise KeyboardInterrupt

    flint_precision = flint.ctx.prec
    with mpmath.workprec(77):
        pt.taylor(mpmath.exp, 0, 3, digits=50)
        with pytest.raises(KeyboardInterrupt):
            pt.taylor(interrupted, 0, 3, digits=50)
        assert (mpmath.mp.prec, flint.ctx.prec) == (77, flint_precision)


def test_threads_with_different_digits():
    wanted = [20, 200, None, 90] * 6
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda digits: pt.taylor(mpmath.exp, 0, 15, digits), wanted))
    for series, digits in zip(results, wanted, strict=True):
        check(series, exp_series(15), digits or 15)
    assert mpmath.mp.prec == 53


def test_result_prints_and_pickles_with_its_digits():
    series = pickle.loads(pickle.dumps(pt.taylor(mpmath.exp, 0, 3, digits=30)))
    check(series, exp_series(3), 30)
    assert "0.1" + "6" * 28 + "7" in repr(series)


def test_the_point_keeps_its_digits_through_pickle():
    with mpmath.workdps(40):
        third = mpmath.mpf(1) / 3
    assert pickle.loads(pickle.dumps(pt.taylor(mpmath.exp, third, 1, digits=30))).at == third


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("exp", 0, 3), "must be a function"),
        ((math.exp, math.nan, 3), "at must be"),
        ((math.exp, 1j, 3), "at must be"),
        ((math.exp, None, 3), "at must be"),
        ((math.exp, 0, -1), "order must be"),
        ((math.exp, 0, 501), "limit of 500"),
        ((math.exp, 0, 3, 0), "digits must be"),
        ((math.exp, 0, 3, 2001), "limit of 2,000"),
        ((mpmath.exp, 0, 500, 2000), "order 100 or less, or 400 digits"),
        ((mpmath.exp, 0, 60, 2000, "nested"), "limit of 12,000"),
        ((math.exp, 0, 3, None, "best"), "method must be"),
        ((math.log, -1, 3), "no real, finite values.*domain"),
        ((mpmath.log, -1, 3, 20), "not real"),
        ((math.log, 1e-200, 3), "too large for float64"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(pt.InputError, match=message):
        pt.taylor(*arguments)
