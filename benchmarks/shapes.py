"""Speed and reliability of constrained fits."""

import warnings
from functools import partial

import cvxpy as cp
import numpy as np
from random_problems import random_problem
from timing import best_times, compare, heading

import polytame as pt

CURVES = {
    "sigmoid": lambda u: 1 / (1 + np.exp(-20 * (u - 0.4))),
    "root": np.sqrt,
    "wave": lambda u: u + 0.3 * np.sin(12 * u),
}


def draw(curve, rows):
    rng = np.random.default_rng(rows)
    x = rng.random(rows)
    return x, curve(x) + 0.1 * rng.normal(size=rows)


def with_cvxpy(x, y, degree):
    a = cp.Variable(degree + 1)
    misfit = cp.sum_squares(pt.vander(x, degree, "bernstein") @ a - y)
    cp.Problem(cp.Minimize(misfit), [cp.diff(a) >= 0]).solve()


def failures(count):
    failed = 0
    for seed in range(count):
        x, y, options = random_problem(seed)
        try:
            with warnings.catch_warnings(action="ignore", category=pt.PolytameWarning):
                failed += not pt.fit(x, y, **options).certify()
        except pt.PolytameError:
            failed += 1
    return failed


def main():
    heading("increasing, degree 20, with its proof")
    for name, curve in CURVES.items():
        x, y = draw(curve, 1000)
        ours = partial(pt.fit, x, y, 20, shape="increasing")
        compare(f"1,000 rows, {name}", ours, {"CVXPY": partial(with_cvxpy, x, y, 20)}, 20)
    x, y = draw(lambda u: np.clip(6 * u - 3, -1, 1), 1000)
    ours = partial(pt.fit, x, y, 20, shape="increasing")
    compare("1,000 rows, clipped line", ours, {"CVXPY": partial(with_cvxpy, x, y, 20)}, 30)
    x, y = draw(CURVES["sigmoid"], 10**6)
    print("\n| 10⁶ rows | added by `shape=` (target 25 ms) |\n|---|---|")
    for name, degree in [("degree 20", 20), ("automatic", None)]:
        free = partial(pt.fit, x, y, degree)
        without, shaped = best_times(free, partial(free, shape="increasing"))
        print(f"| {name} | {(shaped - without) * 1e3:.2g} ms |")
    print(f"\nFailed or unproved, of 2,000 random problems: {failures(2000)}")
