"""Links: from the mean of y to the linear predictor, and back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from polytame.arrays import EPSILON, Array

_LARGEST_LOG = 300.0
_LARGEST_LOG_ODDS = 36.0  # so that no probability rounds to 0 or 1
KNEES = (-69.0, 20.0)  # of the tapered logit


@dataclass(frozen=True)
class Link:
    """The tapered logit is the logit between two knees. Past them its mean creeps, so that floats
    remain for ever larger log-odds. The softmax has the classes along the last axis."""

    name: Literal["identity", "log", "logit", "tapered logit", "softmax"]

    @property
    def limit(self) -> float:
        """The size of a predictor past which the mean stays as it is."""
        return {"log": _LARGEST_LOG, "logit": _LARGEST_LOG_ODDS}.get(self.name, np.inf)

    def predictor(self, mean: Array) -> Array:
        if self.name == "softmax":
            logs = np.log(np.maximum(mean, EPSILON))
            return np.asarray(logs - logs.mean(axis=-1, keepdims=True))
        if self.name in ("logit", "tapered logit"):
            mean = np.clip(mean, EPSILON, 1 - EPSILON)
            return np.asarray(np.log(mean / (1 - mean)))
        return np.log(mean) if self.name == "log" else mean

    def mean(self, predictor: Array) -> Array:
        if self.name == "softmax":
            return np.asarray(np.exp(np.maximum(log_softmax(predictor), -_LARGEST_LOG_ODDS)))
        if self.name == "logit":
            log_odds = np.minimum(np.maximum(predictor, -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS)
            return np.asarray(1 / (1 + np.exp(-log_odds)))
        if self.name == "log":
            return np.asarray(
                np.exp(np.minimum(np.maximum(predictor, -_LARGEST_LOG), _LARGEST_LOG))
            )
        return _tapered_mean(predictor) if self.name == "tapered logit" else predictor


IDENTITY, LOG, LOGIT = Link("identity"), Link("log"), Link("logit")
TAPERED_LOGIT, SOFTMAX = Link("tapered logit"), Link("softmax")


def log_softmax(predictor: Array) -> Array:
    below = predictor - predictor.max(axis=-1, keepdims=True)
    # An exponential that underflows is slow.
    total = np.exp(np.maximum(below, -_LARGEST_LOG)).sum(axis=-1, keepdims=True)
    return np.asarray(below - np.log(total))


def _tapered_mean(log_odds: Array) -> Array:
    within = np.clip(log_odds, *KNEES)
    excess = np.minimum(np.abs(log_odds - within), 1e308)
    log_odds = within + np.copysign(np.log1p(np.log1p(excess)), log_odds)
    rarer = 1 / (1 + np.exp(np.abs(log_odds)))
    return np.asarray(np.where(log_odds < 0, rarer, 1 - rarer))
