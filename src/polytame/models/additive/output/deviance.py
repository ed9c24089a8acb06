"""How well a model fits rows: its deviance, and actual over expected."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.function import Function
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.rows import added
from polytame.rows.table import TableRows

LeftOut = Callable[[Array, Chunk], Array]  # from the fitted predictor, at unit exposure

_GROUPS = 5
_BINS, _REACH = 4096, 8.0  # of the predictor, and their half-width in its standard deviations


@dataclass(frozen=True)
class Balance:
    """The totals of rows whose predicted rates are alike."""

    exposure: float
    actual: float
    expected: float


@dataclass(frozen=True)
class Training:
    """The fit to the training rows. A deviance is None where it is infinite.

    Under a log link, `fifths` split the exposure by rising predicted rate. Rows of one rate stay
    together, so there may be fewer than five.
    """

    deviance: float | None
    null_deviance: float | None
    fifths: tuple[Balance, ...]


class Deviance(NamedTuple):
    """The sum over some rows, and that of their weights times their exposures."""

    total: float
    exposure: float


def deviance_of(family: Family, predictor: Array, chunk: Chunk) -> Deviance:
    """`predictor` is outputs by rows, at unit exposure."""
    y, weights = family.targets(chunk.y), family.precisions(chunk.weights, chunk.offset)
    deviances = family.expanded(y, predictor + chunk.offset, weights).deviance
    total = (deviances - weights * family.saturated_deviance(y)).sum()
    return Deviance(max(float(total), 0.0), float(chunk.weights @ np.exp(chunk.offset)))


def predictor_at(function: Function, chunk: Chunk) -> Array:
    """Outputs by rows."""
    return np.atleast_2d(function.predictor(*chunk.columns, cache=chunk.cache).T)


def training_of(
    table: TableRows,
    family: Family,
    function: Function,
    null_intercepts: Array,
    spread: float,
    left_out: LeftOut | None,
) -> Training:
    """One pass over the rows. `spread` is at least the predictor's standard deviation.

    Fifths need `left_out`, since a claim in a rare level would sort itself into the dearest.
    """
    task = functools.partial(_sums, family, function, null_intercepts, spread or 1.0, left_out)
    weight, *deviances, bins = table.chunks.reduce(task, added)
    scale = table.total_weight / weight  # the fit may have rescaled the user's weights
    fitted, null = (scale * each if math.isfinite(each) else None for each in deviances)
    return Training(fitted, null, _fifths(scale * bins))


def _sums(
    family: Family,
    function: Function,
    null_intercepts: Array,
    spread: float,
    left_out: LeftOut | None,
    chunk: Chunk,
) -> tuple[float, float, float, Array]:
    predictor, bins = predictor_at(function, chunk), np.zeros((4, 0))
    if left_out:
        log_rates = left_out(predictor[0], chunk)
        distances = (log_rates - null_intercepts[0]) / (_REACH * spread)
        places = (0.5 * (_BINS - 1) * (1 + distances.clip(-1, 1))).astype(np.intp)
        means = (family.link.mean(each + chunk.offset) for each in (log_rates, predictor[0]))
        amounts = np.exp(chunk.offset), chunk.y, *means
        bins = np.array([np.bincount(places, chunk.weights * each, _BINS) for each in amounts])
    fitted, null = (deviance_of(family, each, chunk) for each in (predictor, null_intercepts))
    return float(chunk.weights.sum()), fitted.total, null.total, bins


def _fifths(bins: Array) -> tuple[Balance, ...]:
    bins, fitted = bins[:3, bins[0] > 0], bins[3].sum()
    bins[2] *= fitted / (bins[2].sum() or 1.0)  # the fifths add up to the model's own total
    middles = (np.cumsum(bins[0]) - bins[0] / 2) / bins[0].sum()
    groups = np.minimum(_GROUPS * middles, _GROUPS - 1).astype(int)
    return tuple(Balance(*bins[:, groups == k].sum(axis=1).tolist()) for k in np.unique(groups))
