"""Links: from the mean of y to the linear predictor, and back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from polytame.arrays import EPSILON, Array

_LONGEST_LOG = 300.0
_LONGEST_LOG_ODDS = 36.0  # so that no probability rounds to 0 or 1


@dataclass(frozen=True)
class Link:
    name: Literal["identity", "log", "logit"]

    def predictor(self, mean: Array) -> Array:
        if self.name == "logit":
            mean = np.clip(mean, EPSILON, 1 - EPSILON)
            return np.asarray(np.log(mean / (1 - mean)))
        return np.log(mean) if self.name == "log" else mean

    def mean(self, predictor: Array) -> Array:
        if self.name == "logit":
            log_odds = np.clip(predictor, -_LONGEST_LOG_ODDS, _LONGEST_LOG_ODDS)
            return np.asarray(1 / (1 + np.exp(-log_odds)))
        if self.name == "log":
            return np.asarray(np.exp(np.clip(predictor, -_LONGEST_LOG, _LONGEST_LOG)))
        return predictor


IDENTITY, LOG, LOGIT = Link("identity"), Link("log"), Link("logit")
