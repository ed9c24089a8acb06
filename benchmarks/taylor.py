"""Digits, error estimates and speed of `pt.taylor`, against series from ball arithmetic."""

import cmath
import math
from fractions import Fraction
from types import SimpleNamespace

import flint
import mpmath
import numpy as np
from timing import compare, heading

import polytame as pt

# Each takes a module of functions, so that one formula serves every kind of number.
CASES = {
    "exp": (lambda m, x: m.exp(x), 0),
    "exp at 30": (lambda m, x: m.exp(x), 30),
    "exp(1000x)": (lambda m, x: m.exp(1000 * x), 0),
    "exp(x/1e6)": (lambda m, x: m.exp(x / 10**6), 0),
    "exp(sin x)": (lambda m, x: m.exp(m.sin(x)), 0),
    "exp(exp x)": (lambda m, x: m.exp(m.exp(x)), 0.5),
    "exp(-x²)": (lambda m, x: m.exp(-x * x), 0.3),
    "exp(-1/x)": (lambda m, x: m.exp(-1 / x), 0.25),
    "sin": (lambda m, x: m.sin(x), 0),
    "sin at 1e6": (lambda m, x: m.sin(x), 1e6),
    "sin(50x)": (lambda m, x: m.sin(50 * x), 0.125),
    "sin(1/x)": (lambda m, x: m.sin(1 / x), 0.1),
    "cos at 1e-9": (lambda m, x: m.cos(x), 1e-9),
    "cos(x²)": (lambda m, x: m.cos(x * x), 1),
    "tan": (lambda m, x: m.tan(x), 0),
    "tan at 1.5": (lambda m, x: m.tan(x), 1.5),
    "atan": (lambda m, x: m.atan(x), 0),
    "atan at 7": (lambda m, x: m.atan(x), 7),
    "log": (lambda m, x: m.log(x), 1),
    "log at 1e-8": (lambda m, x: m.log(x), 1e-8),
    "log at 1e6": (lambda m, x: m.log(x), 1e6),
    "log(1+x)": (lambda m, x: m.log(1 + x), 0),
    "log(cos x)": (lambda m, x: m.log(m.cos(x)), 0),
    "x log x": (lambda m, x: x * m.log(x), 0.01),
    "x^x": (lambda m, x: m.exp(x * m.log(x)), 2),
    "sqrt at 0.001": (lambda m, x: m.sqrt(x), 0.001),
    "sqrt(1-x²)": (lambda m, x: m.sqrt(1 - x * x), 0.9),
    "sqrt(x²+1e-6)": (lambda m, x: m.sqrt(x * x + 1e-6), 0),
    "1/(1-x)": (lambda m, x: 1 / (1 - x), 0),
    "1/(1-x) at 0.999": (lambda m, x: 1 / (1 - x), 0.999),
    "Runge": (lambda m, x: 1 / (1 + 25 * x * x), 0),
    "Runge at 0.4": (lambda m, x: 1 / (1 + 25 * x * x), 0.4),
    "logistic": (lambda m, x: 1 / (1 + m.exp(-20 * x)), 0.1),
    "weak pole": (lambda m, x: m.exp(x) + 1e-8 / (x - 0.3), 0),
    "offset": (lambda m, x: 10**8 + m.sin(x), 1),
    "cubic": (lambda m, x: x**3 - 2 * x + 1, 2),
    "1+x^10": (lambda m, x: 1 + x**10, 0),
    "sin(x)/x": (lambda m, x: m.sin(x) / x, 0),
    "x/(exp x-1)": (lambda m, x: x / (m.exp(x) - 1), 0),
    "(1-cos x)/x²": (lambda m, x: (1 - m.cos(x)) / (x * x), 0),
}
_NAMES = ("exp", "sin", "cos", "tan", "atan", "log", "sqrt")
_SERIES = SimpleNamespace(**{name: getattr(flint.arb_series, name) for name in _NAMES})
KINDS = {
    "real only": lambda formula: lambda x: formula(math, float(x)),
    "complex": lambda formula: lambda x: formula(np, x),
    "50 digits": lambda formula: lambda x: formula(mpmath, x),
}


def truth(formula, at, order):
    saved = flint.ctx.prec, flint.ctx.cap
    flint.ctx.prec, flint.ctx.cap = 2000, order + 4
    try:
        series = formula(_SERIES, flint.arb_series([at, 1]))
        pairs = [series[k].mid().man_exp() for k in range(order + 1)]
    finally:
        flint.ctx.prec, flint.ctx.cap = saved
    return [int(mantissa) * Fraction(2) ** int(exponent) for mantissa, exponent in pairs]


def misses(series, true):
    return [abs(_exact(value) - t) for value, t in zip(series.coefficients, true, strict=True)]


def least_digits(series, true):
    worst = max(miss / abs(t) for miss, t in zip(misses(series, true), true, strict=True) if t)
    return -math.log10(worst) if worst else math.inf


def _exact(value):
    return Fraction(*value.as_integer_ratio())


def _report(what, figure, target):
    print(f"| {what} | {figure:.4g} | {target}{' missed' if figure < target else ''} |", flush=True)


def main():
    print("\n| Taylor coefficients | ours | target |\n|---|---|---|")
    for what, f, name, order, digits, target in (
        ("math.exp", math.exp, "exp", 8, None, 6),
        ("cmath.exp", cmath.exp, "exp", 19, None, 12),
        ("1/(1-x)", lambda x: 1 / (1 - x), "1/(1-x)", 19, None, 12),
        ("np.tan", np.tan, "tan", 19, None, 12),
        ("mpmath.exp", mpmath.exp, "exp", 60, 100, 100),
    ):
        figure = least_digits(pt.taylor(f, 0, order, digits), truth(*CASES[name], order))
        _report(f"{what}: fewest digits among {order + 1} coefficients", figure, target)
    for kind, adapt in KINDS.items():
        covered = []
        for formula, at in CASES.values():
            series = pt.taylor(adapt(formula), at, 15, 50 if kind == "50 digits" else None)
            pairs = zip(misses(series, truth(formula, at, 15)), series.errors, strict=True)
            covered += [miss <= _exact(error) + Fraction(1, 10**500) for miss, error in pairs]
        _report(f"{kind}: % of errors covered, {len(CASES)} functions", 100 * np.mean(covered), 99)

    heading("order 60 at 100 digits")
    for name in ("exp", "exp(sin x)", "log", "Runge"):
        formula, at = CASES[name]
        f = KINDS["50 digits"](formula)
        peer = mpmath.workdps(100)(lambda f=f, at=at: mpmath.taylor(f, at, 60))
        compare(name, lambda f=f, at=at: pt.taylor(f, at, 60, 100), {"mpmath.taylor": peer}, 2)
