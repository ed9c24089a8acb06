"""What a fitted model learns from a sample of its rows, each as if it had been left out."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from polytame.arrays import Array
from polytame.models.additive.effects import Effects
from polytame.models.additive.intervals.laws import Support
from polytame.models.additive.intervals.left_out import left_out_predictions
from polytame.models.additive.intervals.limits import mean_and_variance, predictions_at
from polytame.models.additive.intervals.sample import sample_of
from polytame.models.additive.intervals.scale import features_for, fitted_scale
from polytame.models.additive.intervals.shape import score_quantiles
from polytame.models.additive.intervals.spread import Spread
from polytame.rows.chunk import Chunk
from polytame.rows.rows import Rows
from polytame.solve.evidence.posterior import sketched

Model = TypeVar("Model", bound=Effects)

_OPTIMISM, _TUNING = 0.15, 0.6  # set by the coverage of held-out rows
_DRAWS, _FEWEST_DRAWS = 2**17, 64  # for all rows together, and for each
_CLEAR_LOG_ODDS = 6.0  # for a least-squares fit to leave the textbook's intervals


def with_intervals(model: Model, rows: Rows, is_penalised: bool) -> Model:
    """The model that was fitted to these rows, with its trends and the spread of its errors."""
    sample = sample_of(rows)
    ramps = (
        end.ramp(model.function, sample.columns[end.column], sample.weights) for end in model.ends
    )
    function = replace(model.function, ramps=tuple(filter(None, ramps)))
    has_mean = not (model.family.classes or model.family.quantile)
    spread = learned_spread(model, sample, is_penalised) if has_mean else None
    return replace(model, function=function, spread=spread)


def learned_spread(model: Effects, sample: Chunk, is_penalised: bool) -> Spread | None:
    """None stands for the family's own. Least squares keeps that unless the rows refute it."""
    family, y, weights = model.family, sample.y, sample.weights
    fitted = predictions_at(_with_few_draws(model, y.size), sample.columns, sample.offset)
    noise = fitted.noise_variance(family, model.dispersion)
    left_out = left_out_predictions(model, fitted, sample)
    fitted = fitted._replace(variance=left_out.variance)
    mean, variance = mean_and_variance(model, left_out)
    errors = (y - mean) / np.sqrt(variance)
    if not errors.any():
        return None

    # Absolute errors are the steadier, but those of small counts say little of their variance.
    power, normal_size = (2, 1.0) if family.has_log_link else (1, np.sqrt(2 / np.pi))
    features = features_for(model, fitted, weights)
    matrix = features.matrix(model.columns, fitted, noise)
    scale = fitted_scale(features.blocks, matrix, np.abs(errors) ** power / normal_size, weights)
    is_least_squares = not (is_penalised or family.has_log_link)
    if is_least_squares and max(scale.log_odds, _odds_of_shape(errors, weights)) < _CLEAR_LOG_ODDS:
        return None

    support = Support.of(family, y, weights)
    law = support.law(family, mean, variance * scale.left_out ** (2 / power))
    quantiles = score_quantiles(*law.scores(y), features.ranks(fitted.predictor), weights)
    coefficients = scale.coefficients / power
    if is_penalised:
        coefficients[0] += _optimism(model)
    return Spread(features, coefficients, quantiles, support)


def _with_few_draws(model: Effects, rows: int) -> Effects:
    """Leverages take most of the time here, and among many rows a rough one does as well."""
    kept = max([1, *(each.loadings.shape[2] for each in model.absorbed)])
    return replace(model, root=sketched(model.root, kept, max(_DRAWS // rows, _FEWEST_DRAWS)))


def _optimism(model: Effects) -> float:
    """What the log of the errors' size lacks, since their rows chose the terms and the priors."""
    freedom = sum(term.freedom for term in model.terms)
    tuned = sum(min(term.freedom, 1.0) for term in model.terms)
    spare = max(model.rows - freedom, tuned, 1.0)
    return _OPTIMISM * min(freedom / model.rows, 0.5) + _TUNING * float(np.log1p(tuned / spare))


def _odds_of_shape(errors: Array, weights: Array) -> float:
    """Log-odds against normal errors: half of Jarque and Bera's statistic, less Schwarz's price."""
    second, third, fourth = (np.average(errors**k, weights=weights) for k in (2, 3, 4))
    rows = float(weights.sum())
    statistic = rows / 6 * (third**2 / second**3 + (fourth / second**2 - 3) ** 2 / 4)
    return float(statistic / 2 - np.log(rows))
