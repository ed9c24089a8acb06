"""Limits for probabilities, rates and new counts, from those of the predictor."""

from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option, RowIndex
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.counts.predictor import family_of
from polytame.models.curve.intervals.readings import positive
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.state import Curve
from polytame.solve.counts.families import Binomial


def new_sizes(curve: Curve, weight: Any, sigma: Any, shape: tuple[int, ...]) -> Array:
    """The trials or exposure of each new count, or one for all."""
    name = family_of(curve).size_name
    way = "Give its ", name, " with ", Option("weight", "VALUE", quote=""), "."
    if sigma is not None:
        raise InputError("A new count has no ", Option("sigma"), ". ", *way)
    if weight is not None:
        return positive(weight, "weight", shape).reshape(-1)
    if (common := common_weight(curve)) is None:
        raise InputError(f"The fitted rows differ in {name}, so a new count's is unknown. ", *way)
    return np.array([common])


def count_sds(curve: Curve, means: Array, sizes: Array) -> Array:
    """Of new counts, each over its size."""
    return np.asarray(noise_sd(curve) * np.sqrt(family_of(curve).variance(means) / sizes))


def count_limits(
    curve: Curve, means: Array, confidence: Array, sizes: Array, score: float
) -> Array:
    """Whole counts, over their sizes, by the Cornish–Fisher expansion at ±`score`.

    `confidence` has a row for each limit of the means. The third cumulant is a negative binomial's.
    """
    family, sides = family_of(curve), np.array([[-1.0], [1.0]])
    skew = (2 * noise_sd(curve) ** 2 - 1) * family.variance_slope(means) * (score**2 - 1) / 6
    scatter = np.maximum(score * count_sds(curve, means, sizes) + sides * skew / sizes, 0.0)
    limits = means + sides * np.hypot(scatter, confidence - means)
    return np.asarray(np.clip(np.rint(limits * sizes) / sizes, 0.0, family.highest_mean) + 0.0)


def predictors_at(curve: Curve, levels: Array, unsolved: str) -> Array:
    """Where the curve can never be, they are as large as a float can be."""
    family = family_of(curve)
    is_beyond = np.isfinite(levels) & ((levels <= 0) | (levels >= family.highest_mean))
    if unsolved == "raise" and is_beyond.any():
        allowed = "between 0 and 1, such as 0.5 for the LD50" if family is Binomial else "above 0"
        raise InputError(
            f"y must be a {family.mean_name} {allowed}, but it is {levels[is_beyond][0]:g} at ",
            RowIndex(is_beyond.argmax(), "position"),
            ".",
        )
    with np.errstate(all="ignore"):
        predictors = np.log(levels / (1 - levels) if family is Binomial else levels)
    return np.where(is_beyond, np.finfo(float).max, predictors)


def predictor_sds(curve: Curve, predictors: Array, sizes: Array) -> Array:
    """Of the predictors of new counts, by the delta method."""
    means = family_of(curve).link.mean(np.nan_to_num(predictors))
    return np.asarray(count_sds(curve, means, sizes) / family_of(curve).variance(means))
