"""The highest mean that a model under a log link predicts.

Its effects multiply, so values that each occur in training, but never together, can give a mean
far above anything seen. Only the rows at the top say whether the product still holds there.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.function import Function
from polytame.models.additive.column import extends
from polytame.models.additive.effects import Effects
from polytame.models.additive.intervals.limits import predictions_at
from polytame.models.additive.newton import Fitter
from polytame.rows.chunk import Chunk

_EVENTS_A_STEP = 8.0  # the top may be passed by its own size for every so many events behind it


class _Top(NamedTuple):
    """The `row` of highest `predictor`, and the highest rate that any row shows."""

    predictor: float
    row: Chunk
    rate: float


def with_ceiling(model: Effects, fitter: Fitter) -> Function:
    """The model's function. One that is plain, or follows a tangent, goes on rising."""
    function = model.function
    is_plain = not fitter.penalised or any(map(extends, model.columns))
    if is_plain or not model.family.has_log_link or len(model.terms) < 2:
        return function
    usual_exposure = fitter.mean_target / math.exp(fitter.null_intercepts[0, 0])
    top = fitter.table.chunks.reduce(functools.partial(_top, function, usual_exposure), _highest)
    # The log of a count of n has a variance of 1/n.
    (variance,) = predictions_at(model, top.row.columns, np.zeros(1)).variance.tolist()
    supported = math.log1p(1 / (_EVENTS_A_STEP * variance)) if variance else math.inf
    ceiling = max(top.predictor + supported, math.log(top.rate))
    return replace(function, bounds=(-math.inf, ceiling))


def lowered_to(room: float, contributions: Array) -> Array:
    """Rows by terms, whose positive ones shrink alike where they add up to more than `room`."""
    rises = np.maximum(contributions, 0.0)
    excesses = np.maximum(contributions.sum(axis=1, keepdims=True) - room, 0.0)
    shares = excesses / np.maximum(rises.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray(contributions - shares * rises)


def _top(function: Function, usual_exposure: float, chunk: Chunk) -> _Top:
    predictor = function.predictor(*chunk.columns, cache=chunk.cache)
    # One event in a short exposure is no sign of a high rate.
    rates = chunk.y / np.maximum(np.exp(chunk.offset), usual_exposure)
    place = predictor.argmax()
    return _Top(predictor[place], chunk.taking(np.array([place])), rates.max())


def _highest(parts: Sequence[_Top]) -> _Top:
    top = max(parts, key=lambda part: part.predictor)
    return top._replace(rate=max(part.rate for part in parts))
