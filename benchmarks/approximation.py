"""`pt.approximate` beside a 40-digit Remez and NumPy's Chebyshev interpolant."""

import functools
import sys

import numpy as np
from mpmath import mp
from numpy.polynomial import Chebyshev
from remez import least_error
from timing import best_times

import polytame as pt

# Each function takes its library, NumPy or mpmath. Then come the domain, degree and options.
SEEN = {
    "exp": (lambda m, x: m.exp(x), (0, 1), 6, {}),
    "exp, relative": (lambda m, x: m.exp(x), (-3, 5), 7, {"relative": True}),
    "Runge": (lambda m, x: 1 / (1 + 25 * x * x), (-1, 1), 20, {}),
    "kink": (lambda m, x: abs(x - 0.3), (-1, 1), 15, {"marks": [0.3]}),
    "square root": (lambda m, x: m.sqrt(x), (0, 1), 10, {}),
    "sin near 1e9": (lambda m, x: m.sin(x), (1e9, 1e9 + 2), 6, {}),
}
UNSEEN = {
    "log": (lambda m, x: m.log(x), (1, 2), 11, {}),
    "tanh": (lambda m, x: m.tanh(5 * x), (-1, 1), 25, {}),
    "tan": (lambda m, x: m.tan(x), (0.1, 1.5), 12, {"relative": True}),
    "inverse root": (lambda m, x: x**-0.5, (1e-3, 1), 14, {"relative": True}),
    "semicircle": (lambda m, x: m.sqrt(1 - x * x), (-1, 1), 12, {}),
    "chirp": (lambda m, x: m.sin(x * x) * m.exp(-x), (0, 6), 16, {}),
    "two kinks": (lambda m, x: abs(x * x - 0.25), (-1, 2), 9, {"marks": [-0.5, 0.5]}),
    "thermistor": (lambda m, x: 1 / (3e-3 + m.log(x / (4096 - x)) / 3950), (50, 4000), 13, {}),
}


def main():
    print("\n| function | degree | error over the least, less 1 | interpolant's error | time |")
    print("|---|---|---|---|---|")
    for name, case in (UNSEEN if "--unseen" in sys.argv else SEEN).items():
        _row(name, *case)
    print("\n| search | result | time |\n|---|---|---|")
    for f, degree, tolerance in ((np.exp, None, 1e-7), (np.sqrt, 3, 1e-7), (np.sin, 1, 1e-6)):
        search = functools.partial(pt.approximate, f, (0, 1), degree, tolerance)
        fit, (seconds,) = search(), best_times(search)
        result = f"{len(fit.pieces)} of degree {fit.degree}"
        print(f"| {f.__name__} to {tolerance:g} | {result} | {seconds * 1e3:.0f} ms |")


def _row(name, function, domain, degree, options):
    f, relative = functools.partial(function, np), "relative" in options
    least = least_error(functools.partial(function, mp), domain, range(degree + 1), **options)
    ours = functools.partial(pt.approximate, f, domain, degree, relative=relative)
    x = np.r_[np.linspace(*domain, 10**6 + 1), options.get("marks", [])]
    error, interpolated = (
        np.abs((curve(x) - f(x)) / (f(x) if relative else 1)).max() / least
        for curve in (ours(), Chebyshev.interpolate(f, degree, domain))
    )
    (seconds,) = best_times(ours)
    print(f"| {name} | {degree} | {error - 1:.0e} | {interpolated:.2f}× | {seconds * 1e3:.1f} ms |")
