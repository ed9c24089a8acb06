"""Isotonic regression and Platt scaling."""

import numpy as np
from problems.problem import Problem
from scipy.special import logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression


def isotonic(problem: Problem) -> np.ndarray:
    model = IsotonicRegression(out_of_bounds="clip").fit(problem.x, problem.y)
    return _clipped(model.predict(problem.test_x))


def platt(problem: Problem) -> np.ndarray:
    scores, new = problem.x, problem.test_x
    if scores.min() >= 0 and scores.max() <= 1:
        scores, new = logit(_clipped(scores)), logit(_clipped(new))
    model = LogisticRegression(C=1e6).fit(scores[:, None], problem.y)
    return _clipped(model.predict_proba(new[:, None])[:, 1])


def _clipped(probabilities: np.ndarray) -> np.ndarray:
    """Spare the peers an infinite loss where they answer 0 or 1."""
    return np.clip(probabilities, 1e-6, 1 - 1e-6)
