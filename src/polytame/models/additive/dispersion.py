"""A floor for the dispersion of amounts that are mostly zero, such as claims.

Pearson's statistic divides each claim by a mean that the claim has raised. So a fit to few claims
finds too little noise, smooths less, and finds less still. A ratio of sums does not run away so.
"""

import functools
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Design
from polytame.models.additive import passes
from polytame.models.additive.newton import Fitter, State
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.rows import added

_MOST_ROUNDS = 5  # they go on while each halves the floor


def least_dispersion(fitter: Fitter, state: State) -> float:
    """The share of zeros times the dispersion about a first fit, which is held to that itself."""
    design, floor = Design(fitter.columns, state.blocks), np.inf
    for _ in range(_MOST_ROUNDS):
        task = functools.partial(_sums, design, fitter.family, state.coefficients)
        squares, variances, zeros = fitter.rows_at(state).reduce(task, added).tolist()
        floor, last = max(zeros / fitter.rows * squares / variances, fitter.least_noise), floor
        if floor > 0.5 * last:
            break
        state = replace(fitter, least_noise=floor).fit(state, final=False)
    return float(floor)


def _sums(design: Design, family: Family, coefficients: Array, chunk: Chunk) -> Array:
    """Of the squared residuals, of their variances at a dispersion of 1, and of the zeros."""
    found = passes.predictors(design, coefficients, chunk)
    mean = family.link.mean(np.hstack([predictor[0] for _, _, predictor in found]))
    variances = mean**family.power / family.precisions(np.ones(mean.size), chunk.offset)
    return np.array([(chunk.y - mean) ** 2, variances, chunk.y == 0]) @ chunk.weights
