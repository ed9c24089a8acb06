"""What simplifying an automatic fit costs, in accuracy and in time."""

import numpy as np
from problems import curves
from timing import compare, heading

import polytame as pt
from polytame.models.curve.report.short import short_formula_of

_EVERY = 5  # of each suite's problems


def main():
    print("\n| simplified | squared error over the fit's | worst | median terms | report has it |")
    print("|---|---|---|---|---|")
    _accuracy("standard suite", curves.standard_suite())
    _accuracy("wider suite", curves.wider_suite())
    _accuracy("rising suite, increasing", curves.rising_suite(), shape="increasing")
    heading("formulas")
    for rows in (25, 200, 100_000):
        _speed(rows)


def _accuracy(name, suite, **options):
    ratios, terms, printed = [], [], []
    for problem in suite[::_EVERY]:
        fit = pt.fit(problem.x, problem.y, **options)
        short = fit.simplified()
        ratios.append(problem.loss(short(problem.test_x)) / problem.loss(fit(problem.test_x)))
        terms.append(sum(piece.polynomial.degree + 1 for piece in short.pieces))
        printed.append(fit.summary().simplified is not None)
    errors = f"{np.exp(np.mean(np.log(ratios))):.2f} | {max(ratios):.2f}"
    print(f"| {name} | {errors} | {np.median(terms):g} | {np.mean(printed):.0%} |", flush=True)


def _speed(rows):
    x = np.linspace(0, 3, rows)
    y = np.exp(x) + np.random.default_rng(0).normal(0, 0.05, rows)
    fit, fitting = pt.fit(x, y), {"the fit itself": lambda: pt.fit(x, y)}

    def report():
        short_formula_of.cache_clear()
        return str(fit.summary())

    compare(f"report, {rows:,} rows", report, fitting)
    compare(f"simplified(0.01), {rows:,} rows", lambda: fit.simplified(0.01), fitting)
