"""The sweep by Givens rotations, against a fresh least-squares fit of every run."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import cholesky, solve_triangular, toeplitz

from polytame.arrays import frozen
from polytame.kernels.solvers.segments import MOST_TERMS, leading_costs, scan_statistic


def cheapest(u, y, roots, correlation, price):
    root = cholesky(toeplitz(correlation ** np.arange(u.size)), lower=True)
    t = 2 * (u - u[0]) / (np.ptp(u) or 1) - 1
    columns = np.column_stack([y, chebvander(t, MOST_TERMS - 1)]) * roots[:, None]
    white = solve_triangular(root, columns, lower=True)
    costs = []
    for terms in range(1, MOST_TERMS + 1):
        design = white[:, 1 : terms + 1]
        residuals = white[:, 0] - design @ np.linalg.lstsq(design, white[:, 0])[0]
        costs.append(residuals @ residuals + price * terms)
    return min(costs)


@pytest.mark.parametrize("correlation", [0.0, 0.7])
def test_each_leading_run_has_the_cost_of_its_best_polynomial(rng, correlation):
    u, roots = np.sort(rng.random(60)), rng.uniform(10, 30, 60)
    y = np.sin(9 * u) + rng.normal(size=60) / roots
    costs, _ = leading_costs(frozen(u), frozen(y), frozen(roots), correlation, 6.0)
    expected = [cheapest(u[:n], y[:n], roots[:n], correlation, 6.0) for n in range(1, 61)]
    assert costs == pytest.approx(expected, rel=1e-6)


def test_the_scan_finds_the_window_that_stands_out_most(rng):
    residuals = rng.normal(size=40)
    windows = [residuals[k : k + w] for w in (2, 4, 8, 16, 32) for k in range(1, 41 - w)]
    expected = max(window.sum() ** 2 / window.size for window in windows)
    assert scan_statistic(frozen(residuals), 0.0) == pytest.approx(expected)
