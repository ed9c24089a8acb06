"""The peer's solver, against a general one."""

import cvxpy as cp
import numpy as np
import pytest
from peers.trend_filter import ORDERS, TrendFilter, differences


@pytest.mark.parametrize("order", ORDERS)
def test_the_trend_filter_agrees_with_cvxpy(order):
    rng = np.random.default_rng(order)
    x = np.cumsum(rng.uniform(0.2, 2, 150))
    y = np.sin(x / 20) + (x > 70) + 0.1 * rng.normal(size=150)
    smoother = TrendFilter(x, y, order)
    strength = smoother.greatest_strength() / 300
    curve = cp.Variable(150)
    penalty = strength * cp.norm1(differences(x, order) @ curve)
    cp.Problem(cp.Minimize(cp.sum_squares(y - curve) / 2 + penalty)).solve(cp.CLARABEL)
    assert smoother.fit(strength) == pytest.approx(curve.value, abs=1e-4)
    assert differences(x, order) @ x**order == pytest.approx(0, abs=1e-9)
