"""How the prediction intervals of additive models hold on rows that were held out."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from problems.problem import Problem
from suites import additive_estimator


class Coverage(NamedTuple):
    """`fifths` go by rising prediction. `score` is Gneiting and Raftery's interval score."""

    fifths: np.ndarray
    score: float
    rows: int


def coverage_of(y, predicted, lower, upper, level) -> Coverage:
    misses = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    fifths = np.array_split(np.argsort(predicted, kind="stable"), 5)
    score = np.mean(upper - lower + 2 / (1 - level) * misses)
    return Coverage(np.array([np.mean(misses[rows] == 0) for rows in fifths]), score, len(y))


def coverage_by_fifth(problems: list[Problem], level: float = 0.9) -> dict[str, Coverage]:
    """For each table of numbers or counts, with the held-out rows of all its splits together."""
    found = defaultdict(list)
    for problem in problems:
        if problem.family not in ("binomial", "multinomial"):
            model = additive_estimator(problem).fit(problem.x, problem.y)
            limits = model.predict_interval(problem.test_x, level)
            found[problem.name].append([problem.test_y, model.predict(problem.test_x), *limits])
    return {name: coverage_of(*np.hstack(parts), level) for name, parts in found.items()}
