"""What a fit would have predicted for a training row without it, by one Newton step."""

import functools
from collections.abc import Mapping

import numpy as np

from polytame.arrays import Array
from polytame.functions.inputs import CategoryInput
from polytame.models.additive.effects import Effects
from polytame.models.additive.intervals.spread import Predictions
from polytame.models.additive.output.deviance import LeftOut
from polytame.rows.chunk import Chunk

_LONGEST_MOVE = 2.0  # of a log mean, beyond which one Newton step is no guide
_FEW_LEVELS = 50  # among so few, a row's own y would sort it within its level, and in reverse


def left_out_predictions(model: Effects, fitted: Predictions, rows: Chunk) -> Predictions:
    family, mean = model.family, model.family.link.mean(fitted.predictor)
    noise = fitted.noise_variance(family, model.dispersion)
    trust = 1.0 if rows.trust is None else rows.trust
    pulls = left_out_pulls(trust * fitted.variance / noise, rows.weights)
    if family.has_log_link:
        moves = (pulls * (rows.y / mean - 1)).clip(-_LONGEST_MOVE, _LONGEST_MOVE)
    else:
        moves = pulls * (rows.y - mean)
    variance = fitted.variance * (1 + pulls)
    return fitted._replace(predictor=fitted.predictor - moves, variance=variance)


def left_out_pulls(relative_variances: Array, weights: Array) -> Array:
    """h/(1 − h) for a row of leverage h: how far it drew the fit, over its residual.

    A few copies of a row are left out together. Many repeats are independent rows.
    """
    leverages = np.minimum(relative_variances * np.minimum(weights, 2.0), 0.98)
    return np.asarray(leverages / (1 - leverages))


def left_out_of_levels(model: Effects) -> LeftOut:
    """Takes each row's own pull out of its effects in the columns of many levels."""
    variances = {each.column: each.conditional[0] for each in model.absorbed}
    for term in model.terms:
        index, *others = term.columns
        column = model.columns[index]
        is_unabsorbed = not others and index not in variances
        if is_unabsorbed and isinstance(column, CategoryInput) and column.levels[_FEW_LEVELS:]:
            effect = model.effect(term, np.array(column.levels, object))
            variances[index] = effect.standard_errors**2
    return functools.partial(_without_own_pull, model, variances)


def _without_own_pull(
    model: Effects, variances: Mapping[int, Array], predictor: Array, chunk: Chunk
) -> Array:
    if not variances:
        return predictor
    variance = np.zeros(chunk.y.size)
    for index, own in variances.items():
        variance += own[model.columns[index].codes(chunk.columns[index]).astype(np.intp)]
    fitted = Predictions(chunk.columns, predictor + chunk.offset, chunk.offset, variance)
    return left_out_predictions(model, fitted, chunk).predictor - chunk.offset
