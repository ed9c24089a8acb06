"""Residuals as a first-order autoregression."""

import math
from collections.abc import Iterable

import numpy as np

from polytame.arrays import Array

COLOURED = 1.7  # a ratio of variances


def innovations(residuals: Array, correlation: float) -> Array:
    """Scaled to the residuals' own variance."""
    if not correlation:
        return residuals
    later = (residuals[1:] - correlation * residuals[:-1]) / math.sqrt(1 - correlation**2)
    return np.append(residuals[0], later)


def lag_one(residuals: Array) -> float:
    return float(residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300))


def correlation_of(inflation: float) -> float:
    """Between neighbouring rows, in the autoregression that inflates a mean's variance so much."""
    return (inflation - 1) / (inflation + 1)


def are_white(batch_variances: Iterable[float]) -> bool:
    """Whether batches of each length show about the same variance for one row."""
    variances = list(batch_variances)
    return bool(max(variances) < COLOURED * min(variances))
