"""Correct digits, the honesty of `trusted_digits`, and the cost of exact fits."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from fitting import noisy_curve
from oracles import correct_digits, digit_claims, nist_problem
from timing import compare, heading

import polytame as pt

SHARED = Path(__file__).parents[2] / "shared"
NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", *(f"Wampler{k}" for k in range(1, 6))]


def nist():
    print("\n| NIST set, least correct digits | coefficients | standard errors | `np.polyfit` |")
    print("|---|---|---|---|")
    for name in NIST:
        x, y, terms, certified = nist_problem(SHARED, name)
        x, y, truth = np.array(x, float), np.array(y, float), certified["coefficients"]
        fit, peer = pt.fit(x, y, terms=terms), "-"
        ours = correct_digits(fit.coefficients()[terms], truth).min()
        errors = correct_digits(fit.standard_errors()[terms], certified["standard_errors"]).min()
        if 0 in terms:
            peer = f"{correct_digits(np.polyfit(x, y, terms[-1])[::-1], truth).min():.1f}"
        print(f"| {name} | {ours:.1f} | {errors:.1f} | {peer} |")


def main():
    if SHARED.is_dir():
        with warnings.catch_warnings(action="ignore"):
            nist()
    claimed, actual = digit_claims(range(1000, 2000))
    print(
        f"\n`trusted_digits` on {claimed.size:,} coefficients: overstated by at most "
        f"{(claimed - actual).max():.2f}; understated by {np.median(actual - claimed):.2f} (median)"
    )
    heading("`exact=True`, degree 10")
    for rows in (10**4, 10**5):
        x, y = noisy_curve(rows)
        peer = {"`np.polyfit`": partial(np.polyfit, x, y, 10)}
        compare(f"{rows:,} rows", partial(pt.fit, x, y, 10, exact=True), peer, 0.01)
