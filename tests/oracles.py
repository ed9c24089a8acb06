"""Independent truth, in rational arithmetic."""

from fractions import Fraction

import flint
import numpy as np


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
