"""Gaussian priors on the coefficients of blocks.

The log-variances in a block are linear in a few hyperparameters, its `settings`: a level, and rates
of decay with order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.space import Block, size_of, spans
from polytame.models.additive.column import POLYNOMIAL_SCALES

# The mean and standard deviation of each setting's hyperprior. These are empirical.
_LEVEL, _RANK_LEVEL, _PAIR_LEVEL = -3.0, -4.5, -5.0
_LEVEL_SD, _SHARED_SD = 1.6, 2.0
_DECAYS = {"own": (4.0, 1.2), "rank": (2.4, 0.8)}
_PAIR_DECAY, _RADIAL_DECAY = (0.8, 0.4), (2.0, 0.5)
_CENTRE_WEIGHT = 0.25  # beside one other class's settings


def features(block: Block) -> Array:
    """Functions by settings."""
    smooth = [scale in POLYNOMIAL_SCALES for _, scale in block.factors]
    orders = block.orders[:, smooth].astype(float)
    parts = [np.ones(block.size), *-np.log(orders.T)]
    if sum(smooth) == 2:
        parts.append(-0.5 * np.log((orders**2).mean(axis=1)))
    return np.column_stack(parts)


def hyperprior_moments(block: Block) -> Array:
    """The prior means of a block's settings, and their standard deviations."""
    decays = [_DECAYS[scale] for _, scale in block.factors if scale in POLYNOMIAL_SCALES]
    if len(decays) == 2:
        decays = [_PAIR_DECAY, _PAIR_DECAY, _RADIAL_DECAY]
    (_, scale), *partner = block.factors
    level = _PAIR_LEVEL if partner else _RANK_LEVEL if scale == "rank" else _LEVEL
    return np.array([(level, _LEVEL_SD), *decays]).T


def level_hyperprior() -> tuple[float, float]:
    """The mean and standard deviation of the level of a column's block, taken alone."""
    return _LEVEL, float(np.hypot(_LEVEL_SD, _SHARED_SD))


class Hyperprior(NamedTuple):
    """Log-variances are features·settings, where the settings are normal about `centre`."""

    features: Array
    centre: Array
    precision: Array
    places: list[slice]


def hyperprior_of(blocks: Sequence[Block]) -> Hyperprior:
    moments = [hyperprior_moments(block) for block in blocks]
    ends = np.cumsum([each.shape[1] for each in moments])
    places = [slice(end - b.shape[1], end) for b, end in zip(moments, ends, strict=True)]
    centre, deviations = np.hstack([np.empty((2, 0)), *moments])
    matrix = np.zeros((size_of(blocks), centre.size))
    kinds: dict[tuple[str, ...], list[int]] = {}
    for block, span, place in zip(blocks, spans(blocks), places, strict=True):
        matrix[span, place] = features(block)
        kinds.setdefault(tuple(sorted(s for _, s in block.factors)), []).append(place.start)
    precision = np.diag(deviations**-2)
    # Blocks of one kind share part of their level, so many idle columns quieten each other.
    for levels in kinds.values():
        shared = _LEVEL_SD**-4 / (_SHARED_SD**-2 + len(levels) * _LEVEL_SD**-2)
        precision[np.ix_(levels, levels)] -= shared
    return Hyperprior(matrix, centre, precision, places)


def pooled_centre(centre: Array, others: Array) -> Array:
    """Where one class's settings are expected, given those of the `others`, a row for each."""
    return np.asarray(centre + (others - centre).sum(axis=0) / (len(others) + _CENTRE_WEIGHT))
