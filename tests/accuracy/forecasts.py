"""How well the automatic fit forecasts real series, beside a straight line."""

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial
from problems.real_series import forecast_suite

import polytame as pt


def forecast_scores(half: str) -> pd.DataFrame:
    """For each series, the RMSE over a least-squares line's, and what the 95% band holds."""
    scores = {}
    for problem in forecast_suite(half):
        fit, line = pt.fit(problem.x, problem.y), Polynomial.fit(problem.x, problem.y, 1)
        lower, upper = fit.band(problem.test_x, kind="prediction")
        ratio = problem.loss(fit(problem.test_x)) / problem.loss(line(problem.test_x))
        held = (lower <= problem.test_y) & (problem.test_y <= upper)
        scores[problem.name] = {"RMSE / line": np.sqrt(ratio), "coverage": held.mean()}
    return pd.DataFrame(scores).T
