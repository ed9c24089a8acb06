"""The distribution of y, and the link from the linear predictor to its mean."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError

POWERS = {"gaussian": 0.0, "poisson": 1.0, "gamma": 2.0}
_LONGEST_LOG = 300.0


@dataclass(frozen=True)
class Family:
    """ "gaussian"; "poisson", "gamma" or "tweedie", with a log link and variance ∝ mean^`power`;
    or "binomial", where y is the index of one of `classes` classes.

    Two classes have one output, the log-odds of the second. More have one each, against the rest.
    """

    name: str
    power: float = 0.0
    classes: int = 0

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def has_log_link(self) -> bool:
        return self.power > 0

    def targets(self, y: Array) -> Array:
        """Outputs by rows."""
        if self.classes:
            return np.asarray(y == np.arange(self.classes)[-self.outputs :, None], float)
        if self.has_log_link and (y.min() < 0 or (y.min() == 0 and self.name == "gamma")):
            needed = "positive" if self.name == "gamma" else "zero or more"
            raise InputError(
                f"family={self.name!r} needs y to be {needed}, but it holds {y.min():g}. "
                "Use another family."
            )
        return y[None]

    def link(self, mean: Array) -> Array:
        if self.classes:
            mean = np.clip(mean, EPSILON, 1 - EPSILON)
            return np.asarray(np.log(mean / (1 - mean)))
        if self.has_log_link and not mean.all():
            raise InputError(f"family={self.name!r} needs some y above zero, but all are zero.")
        return np.log(mean) if self.has_log_link else mean

    def mean(self, predictor: Array) -> Array:
        """For classes, each output's own probability, which is never 0 or 1."""
        if self.classes:
            return np.asarray(1 / (1 + np.exp(-np.clip(predictor, -36, 36))))
        if self.has_log_link:
            return np.asarray(np.exp(np.clip(predictor, -_LONGEST_LOG, _LONGEST_LOG)))
        return predictor

    def local(self, y: Array, predictor: Array) -> tuple[Array, Array, Array]:
        """Each row's deviance (up to a constant), score and information.

        The score is minus half the deviance's slope in the predictor, and the information is half
        its expected curvature.
        """
        mean = self.mean(predictor)
        if self.classes:
            deviance = 2 * np.logaddexp(0, predictor * (1 - 2 * y))
            return deviance, y - mean, np.maximum(mean * (1 - mean), 1e-12)
        if not self.has_log_link:
            return (y - mean) ** 2, y - mean, np.ones_like(mean)
        slope = mean ** (1 - self.power)
        first = predictor if self.power == 1 else slope / (1 - self.power)
        second = predictor if self.power == 2 else mean * slope / (2 - self.power)
        return 2 * (second - y * first), (y - mean) * slope, mean * slope
