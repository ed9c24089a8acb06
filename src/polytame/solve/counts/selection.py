"""The lowest degree that no higher one improves on, by an analysis of deviance."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.solve.constraints.constrainer import Contradiction
from polytame.solve.counts.fitting import solve_counts
from polytame.solve.counts.scoring import CountRows, Solver
from polytame.solve.selection import SEARCHES, p_values_against_higher
from polytame.solve.solution import Candidate, Solution, selection_threshold
from polytame.summary.passes import distinct_points

_LOOK_AHEAD = 4  # each degree takes a fit of its own
_KNOWN = 1e9  # degrees of freedom that make an F test a chi-squared one


def select_for_counts(solver_at: Callable[[int], Solver], counts: CountRows) -> Solution:
    rows, fits = counts.rows, dict[int, Solution]()
    level, distinct = selection_threshold(rows.count), len(distinct_points(rows, SEARCHES[-1] + 1))
    top = min(max(rows.count - 2, 1), distinct - 1)
    for degree in range(SEARCHES[-1] + 1):
        try:
            fits[degree] = solve_counts(solver_at(degree), counts, adapts=False)
        except Contradiction:
            if degree == SEARCHES[-1]:
                raise
            continue
        candidates = _candidates(fits, rows.count)
        chosen = next(each.degree for each in candidates if each.p_value >= level)
        if degree >= min(top, chosen + _LOOK_AHEAD):
            break
    return replace(fits[chosen], candidates=tuple(c for c in candidates if c.degree <= chosen + 3))


def _candidates(fits: dict[int, Solution], rows: int) -> list[Candidate]:
    degrees = np.array(list(fits))
    deviances, dispersions, freedoms = np.transpose(
        [
            (each.residual_sum, each.noise_variance, min(each.counts.freedom, _KNOWN))
            for each in fits.values()
            if each.counts is not None
        ]
    )
    p_values = p_values_against_higher(degrees, deviances, dispersions, freedoms)
    return [
        Candidate(degree, math.sqrt(deviance / max(rows - degree - 1, 1)), float(p_value))
        for degree, deviance, p_value in zip(fits, deviances, p_values, strict=True)
    ]
