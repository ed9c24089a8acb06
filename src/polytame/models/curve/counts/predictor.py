"""On its link's scale, a curve for counts is a weighted least-squares fit to working rows."""

import functools
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.links import IDENTITY
from polytame.kernels.blas import serial_blas
from polytame.models.curve.state import Curve
from polytame.solve.counts.families import CountFamily

_SKEWNESS_KNOTS = 129


def family_of(curve: Curve) -> CountFamily:
    assert curve.model.count_family is not None
    return curve.model.count_family


@functools.lru_cache(maxsize=4)  # bands and inverses keep their tables for each curve
def predictor_of(curve: Curve) -> Curve:
    """The curve of the log-odds or log rate, for whatever works on any fit by least squares."""
    assert curve.counts is not None
    family, evidence = family_of(curve), curve.evidence
    if (sample := curve.sample) is not None and sample.x.size:
        values = curve.polynomial(sample.x)
        means = family.link.mean(values)
        variances = family.variance(means)
        working = values + (sample.y - means) / variances
        evidence = sample._replace(y=working, weights=sample.weights * variances, run=None)
    counts = curve.counts
    if counts.skewness is None:
        counts = replace(counts, skewness=_skewness(curve))
    function = replace(curve.function, link=IDENTITY)
    check = curve.check
    if check is not None and check.refit is not None:  # the original of a simplified curve
        check = check._replace(refit=predictor_of(check.refit))
    return replace(curve, function=function, evidence=evidence, counts=counts, check=check)


def means_of(curve: Curve, predictors: Array) -> Array:
    """An open side of a band stays open."""
    family = family_of(curve)
    means = np.where(predictors == np.inf, family.highest_mean, family.link.mean(predictors))
    return np.where(predictors == -np.inf, 0.0, means)


@serial_blas()
def _skewness(curve: Curve) -> Array:
    """At even steps over the domain, the third derivative of the profile log-likelihood of the
    predictor there, in its standard errors. It is 0 for a fit that kept no rows."""
    family, sample, frame = family_of(curve), curve.sample, curve.polynomial.frame
    if sample is None or not sample.x.size:
        return np.zeros(2)
    directions = frame.combined(curve.spread, np.linspace(*frame.domain, _SKEWNESS_KNOTS))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300
    moves = frame.combined(curve.spread, sample.x) @ directions.T
    means = family.link.mean(curve.polynomial(sample.x))
    cumulants = sample.weights * family.variance(means) * family.variance_slope(means)
    thinning = curve.statistics.rows_used / sample.x.size
    return np.asarray(-thinning * cumulants @ (moves * moves * moves))
