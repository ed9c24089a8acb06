"""The size of a fit's errors: a log-linear model of them, shrunk by its evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.inputs import CategoryInput, Input
from polytame.functions.space import Block, spans
from polytame.models.additive.column import rank_scale
from polytame.models.additive.effects import Effects
from polytame.models.additive.intervals.left_out import left_out_pulls
from polytame.models.additive.intervals.spread import (
    OWN_FEATURES,
    PREDICTOR_DEGREE,
    Predictions,
    ScaleFeatures,
)
from polytame.solve.evidence.hierarchical import HierarchicalPrior
from polytame.summary.summary import NormalEquations

_MOST_COLUMNS, _COLUMN_DEGREE, _MOST_LEVELS = 16, 6, 8
_KNOTS = 33
_TUNING_STEPS = (3, 0, 2, 0)  # of the priors, in each step of Fisher's scoring
_LARGEST_RESIDUAL = 15.0  # over the expected size, so that one slip cannot shape the model
# The means of the log-variances' hyperpriors, and the SDs of all. These are empirical.
_COLUMN_LEVEL, _PREDICTOR_LEVEL, _LEVERAGE_LEVEL, _EXPOSURE_LEVEL = -5.0, -3.0, -1.0, -4.0
_LEVEL_SD, _DECAY, _DECAY_SD = 2.0, 2.0, 0.5


class ScaleFit(NamedTuple):
    """`left_out` is each row's expected size, as fitted without it.

    `log_odds` are against a size that is the same for all.
    """

    coefficients: Array
    left_out: Array
    log_odds: float


def features_for(model: Effects, rows: Predictions, weights: Array) -> ScaleFeatures:
    """Of the predictor, and of the columns that matter most to it."""
    order = np.argsort(rows.predictor)
    below = np.cumsum(weights[order]) - weights[order] / 2
    evenly = np.linspace(0, 1, _KNOTS)
    knots = np.interp(evenly * weights.sum(), below, rows.predictor[order])
    # Predictions within their own errors of each other are not to be told apart.
    knots += (2 * evenly - 1) * np.sqrt(np.average(rows.variance, weights=weights))
    singles = [term for term in model.terms if len(term.columns) == 1]
    singles = sorted(singles, key=lambda term: -term.importance)[:_MOST_COLUMNS]
    indices = sorted(term.columns[0] for term in singles)
    blocks = [block for k in indices for block in _blocks_of(k, model.columns[k])]
    return ScaleFeatures(knots, tuple(blocks), (float(rows.offset.min()), float(rows.offset.max())))


def fitted_scale(blocks: Sequence[Block], matrix: Array, sizes: Array, weights: Array) -> ScaleFit:
    """A Gamma regression of `sizes`, not all zero, on the `matrix` of some `ScaleFeatures`.

    Under a log link its information is constant, so one Gram matrix serves every step.
    """
    rooted = matrix * np.sqrt(weights)[:, None]
    gram, rows = rooted.T @ rooted, float(weights.sum())
    features, centre, precision = _hyperprior(blocks)
    coefficients, settings = np.zeros(len(gram)), centre
    coefficients[0] = np.log(np.average(sizes, weights=weights))
    log_odds = 0.0
    for step, tuning in enumerate(_TUNING_STEPS):
        residuals = np.minimum(sizes * np.exp(-matrix @ coefficients), _LARGEST_RESIDUAL) - 1
        squares = float(weights @ residuals**2)
        sums = NormalEquations(coefficients, gram, weights * residuals @ matrix, squares, rows=rows)
        prior = HierarchicalPrior(features, centre, precision, settings, tuning, 1.0, None, 1e-6)
        posterior = prior.condition(sums)
        if not step:
            even = HierarchicalPrior(features, centre, precision, centre, 0, 1e-20, None, 1e-6)
            log_odds = posterior.log_evidence - even.condition(sums).log_evidence
        coefficients, settings = posterior.mean, posterior.settings
    log_sizes = matrix @ coefficients
    variances = np.square(matrix @ posterior.root).sum(axis=1) / posterior.noise_variance
    residuals = np.minimum(sizes * np.exp(-log_sizes), _LARGEST_RESIDUAL) - 1
    pulls = left_out_pulls(variances, weights) * residuals
    return ScaleFit(coefficients, np.exp(log_sizes - pulls.clip(-1, 1)), log_odds)


def _blocks_of(index: int, column: Input) -> list[Block]:
    if isinstance(column, CategoryInput):
        sizes = {"levels": min(len(column.levels), _MOST_LEVELS)}
    else:
        degree = min(rank_scale(column).knots.size - 1, _COLUMN_DEGREE)
        sizes = {"rank": degree, "missing": int(0 < column.missing_share < 1)}
    orders = {scale: np.arange(1, size + 1)[:, None] for scale, size in sizes.items() if size}
    return [Block(((index, scale),), own) for scale, own in orders.items()]


def _hyperprior(blocks: Sequence[Block]) -> tuple[Array, Array, Array]:
    """Features of the log-variances, and the centre and precision of their settings.

    Each block has a level about one that all share, and polynomials share a decay with order.
    """
    places = spans(blocks)
    first = places[-1].stop if places else 0
    features = np.zeros((first + OWN_FEATURES, 5 + len(blocks)))
    features[:first, 0] = 1.0
    waves = slice(first, first + PREDICTOR_DEGREE)
    features[waves, 1] = features[-2, 2] = features[-1, 3] = 1.0
    features[waves, 4] = -np.log(np.arange(1, PREDICTOR_DEGREE + 1))
    for index, (block, place) in enumerate(zip(blocks, places, strict=True), 5):
        features[place, index] = 1.0
        if block.factors[0][1] == "rank":
            features[place, 4] = -np.log(block.orders[:, 0])
    levels = [_COLUMN_LEVEL, _PREDICTOR_LEVEL, _LEVERAGE_LEVEL, _EXPOSURE_LEVEL]
    deviations = np.full(features.shape[1], _LEVEL_SD)
    deviations[4] = _DECAY_SD
    return features, np.r_[levels, _DECAY, np.zeros(len(blocks))], np.diag(deviations**-2)
