"""The usual laws for the size of an instrument's noise: a floor, and a power of the signal.

A few duplicates cannot show a free curve of sizes. They can choose among these, by the exact
likelihood of their variances, where that of their logarithms would waste over half of each.
"""

import math
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array

# Floors are shares of the signal's range. The power 0 is even noise, and 1 is in proportion.
_FLOORS = np.geomspace(1e-4, 0.5, 12)
_POWERS, _POWER_ODDS = np.array([0.0, 0.5, 0.75, 1.0]), np.array([1.0, 0.1, 0.1, 0.3])


class Law(NamedTuple):
    """The posterior mean and variance of each level's log variance, and the odds against even."""

    log_variances: Array
    doubts: Array
    log_odds: float


def likeliest_law(signal: Array, variances: Array, freedom: Array) -> Law | None:
    """For levels whose `variances` have so many degrees of `freedom`.

    None if even noise is likelier, or if no law fits them.
    """
    if not np.ptp(np.abs(signal)) > 0:
        return None
    heights = (np.abs(signal) - np.abs(signal).min()) / np.ptp(np.abs(signal))
    logs = _POWERS[:, None, None] * np.log(_FLOORS[:, None] ** 2 + heights**2)
    logs += np.log(variances * np.exp(-logs) @ freedom / freedom.sum())[..., None]
    deviances = (logs - np.log(variances)) @ freedom
    log_weights = np.log(_POWER_ODDS)[:, None] - deviances / 2
    weights = np.exp(log_weights - log_weights.max())
    log_odds = math.log(weights[1:].sum() + 1e-300) - math.log(weights[0].sum() + 1e-300)
    # Bartlett's test, at three standard errors.
    expected = (1 + 1 / (3 * freedom.clip(min=1))).sum() - 1
    if log_odds < 0 or deviances.min() > expected + 3 * math.sqrt(2 * expected):
        return None
    mean = np.tensordot(weights / weights.sum(), logs)
    doubts = np.tensordot(weights / weights.sum(), (logs - mean) ** 2) + 2 / freedom.sum()
    return Law(mean, doubts, log_odds)
