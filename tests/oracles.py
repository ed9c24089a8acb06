"""Independent truth, in rational arithmetic."""

import csv
import json
from fractions import Fraction

import flint
import numpy as np

import polytame as pt


def _rational(value):
    return flint.fmpq(*Fraction(value).as_integer_ratio())


def rational_fit(x, y, powers, weights=None):
    """Exact least-squares coefficients of the given powers, and the fitted values."""
    x, y = np.asarray(x).tolist(), np.asarray(y).tolist()
    weights = [1] * len(x) if weights is None else np.asarray(weights).tolist()
    rows = [[_rational(value) ** power for power in powers] for value in x]
    design = flint.fmpq_mat(rows)
    weighted = flint.fmpq_mat(
        [[entry * _rational(w) for entry in row] for row, w in zip(rows, weights, strict=True)]
    ).transpose()
    solution = (weighted * design).solve(weighted * flint.fmpq_mat([[_rational(v)] for v in y]))
    return tuple(
        np.array([int(value.p) / int(value.q) for value in column.entries()])
        for column in (solution, design * solution)
    )


def correct_digits(values, truths):
    """Relative to each truth, or absolute where that is zero; at most 16."""
    pairs = zip(map(Fraction, values), map(Fraction, truths), strict=True)
    return -np.log10([max(float(abs(a - b) / (abs(b) or 1)), 1e-16) for a, b in pairs])


def nist_problem(shared, name):
    """x and y as printed, the powers to fit, and the certified results."""
    folder = shared / "data/nist"
    certified = json.loads((folder / "certified.json").read_text())[name]
    rows = list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))
    terms = list(range(not certified["intercept"], certified["degree"] + 1))
    return [row["x"] for row in rows], [row["y"] for row in rows], terms, certified


def digit_claims(seeds):
    """Trusted and correct digits, for ill-conditioned decimal problems rounded to float64."""
    claimed, actual = [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        degree = int(rng.integers(1, 13))
        rows, start = degree + int(rng.choice([1, 5, 40, 300])), rng.choice([-0.5, 0, 1, 30, 2000])
        points = (start + rng.random(rows) ** rng.choice([1, 3])) * 10.0 ** rng.integers(-3, 4)
        x = [Fraction(f"{point:.14e}") for point in points] * int(rng.choice([1, 1, 4]))
        powers = [
            Fraction(f"{c:.3f}") / max(x) ** k for k, c in enumerate(rng.normal(size=degree + 1))
        ]
        noise = rng.choice([0, 1e-9, 1e-3, 1.0]) * rng.normal(size=len(x))
        y = [
            Fraction(
                round((sum(c * v**k for k, c in enumerate(powers)) + Fraction(e)) * 10**40), 10**40
            )
            for v, e in zip(x, noise, strict=True)
        ]
        fit = pt.fit(np.array(x, float), np.array(y, float), degree)
        truth = rational_fit(x, y, range(degree + 1))[0]
        claimed += fit.trusted_digits().tolist()
        actual += np.maximum(correct_digits(fit.summary().coefficients, truth), 0).tolist()
    return np.array(claimed), np.array(actual)
