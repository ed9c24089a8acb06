"""mgcv, told the axis on which each curve is smooth."""

import numpy as np
from problems.piecewise_curves import ToldProblem
from problems.problem import Problem

from peers.noise_models import fit_standardised


def fit_on_told_axis(problems: list[ToldProblem]) -> list[np.ndarray]:
    """REML with k up to 100, against ln x or on each cluster apart where that is right."""
    clusters = [_clusters(problem) for problem in problems]
    fits = iter(fit_standardised([each for own in clusters for each in own], "gam", most_k=100))
    return [np.concatenate([next(fits).predictions for _ in own]) for own in clusters]


def _clusters(problem: ToldProblem) -> list[Problem]:
    parts = []
    for cluster in np.unique(problem.cluster):
        own = problem.cluster == cluster
        axis = (problem.axis[own] - problem.axis[own].min()) / np.ptp(problem.axis[own])
        parts.append(Problem(problem.name, axis, problem.y[own], axis, problem.test_y[own]))
    return parts
