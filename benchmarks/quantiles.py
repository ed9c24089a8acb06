"""Quantile curves: the coverage of their bands, and times beside qgam and statsmodels."""

import functools
import warnings

import numpy as np
from peers.quantiles import fit_quantiles
from problems import random_curves
from problems.quantile_bands import HALVES, held
from problems.quantile_curves import KINDS, coverage, draw
from statsmodels.regression.quantile_regression import QuantReg
from timing import best_times, compare, heading, show

import polytame as pt

_DRAWS = 112


def _fit(degree, x, y, q, **options):
    return pt.fit(x, y, degree, loss=pt.Quantile(q), **options)


def _problem(kind, rows, q, rng):
    return draw(kind, random_curves.smooth(rng), "uniform", rows, 0.25, q, rng)


def _coverage():
    print("\n| 95% band holds | line, 200 rows | automatic, 200 rows | automatic, 1,000 rows |")
    print("|---|---|---|---|")
    line, automatic = functools.partial(_fit, 1), functools.partial(_fit, None)
    for kind in KINDS:
        shares = [coverage(automatic, kind, rows, _DRAWS) for rows in (200, 1000)]
        is_straight = kind != "skewing"  # whose quantiles are no lines
        own = (
            f"{coverage(line, kind, 200, 2 * _DRAWS, [random_curves.line]):.1%}"
            if is_straight
            else ""
        )
        print(f"| {kind} | {own} | {shares[0]:.1%} | {shares[1]:.1%} |", flush=True)


def _hard_coverage():
    settings = [("line", 200), ("automatic", 200), ("automatic", 1000), ("rising automatic", 200)]
    print("\n| 95% band holds |", *(f"{name}, {rows:,} rows |" for name, rows in settings))
    print("|---" * (1 + len(settings)) + "|")

    def fit(x, y, q, degree=None, **options):
        return _fit(degree, x, y, q, **options)

    for half, kinds in HALVES.items():
        for kind in kinds:
            shares = [held(fit, half, kind, *each, _DRAWS).mean() for each in settings]
            print(f"| {kind}, {half} |", *(f"{share:.1%} |" for share in shares), flush=True)


def _times():
    rng = np.random.default_rng(3)
    heading("quantile curves")
    problems = [_problem(kind, 200, q, rng) for kind in KINDS for q in (0.1, 0.5, 0.9)]
    theirs = np.median([fit.seconds for fit in fit_quantiles(problems, k=10)])
    tasks = [functools.partial(_fit, None, p.x, p.y, p.probability) for p in problems]
    show("automatic, 200 rows (median of 15)", "qgam", np.median(best_times(*tasks)), theirs, 5)
    for rows in (200, 100_000):
        p = _problem("skewed and widening", rows, 0.9, rng)
        peers = {"QuantReg": functools.partial(QuantReg(p.y, np.vander(2 * p.x - 1, 4)).fit, 0.9)}
        compare(f"cubic, {rows:,} rows", functools.partial(_fit, 3, p.x, p.y, 0.9), peers)
    print("\n| rows | automatic, µs a row | cubic, µs a row |\n|---|---|---|")
    for rows in (10_000, 100_000, 1_000_000):
        p = _problem("skewed and widening", rows, 0.9, rng)
        tasks = [functools.partial(_fit, degree, p.x, p.y, 0.9) for degree in (None, 3)]
        first, second = (1e6 * seconds / rows for seconds in best_times(*tasks, seconds=0.1))
        print(f"| {rows:,} | {first:.2g} | {second:.2g} |", flush=True)


def main():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        _coverage()
        _hard_coverage()
        _times()
